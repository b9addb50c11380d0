//! Binaries, recipes and modules in a store that is opened when first needed.

use super::format::entry::Entry;
use super::format::record::{Kind, Record};
use super::lazy::Lazy;
use super::store::Store;
use crate::{Binary, Key, Module, Request};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub struct DiskCache {
    pub path: PathBuf,
    stated_bound: Option<u64>,
    keep_recipes: bool,
    store: Lazy<Store>,
}

impl DiskCache {
    pub fn new(path: PathBuf, stated_bound: Option<u64>, keep_recipes: bool) -> Self {
        // The host may change its working folder before the first compile.
        Self { path: std::path::absolute(&path).unwrap_or(path), stated_bound, keep_recipes, store: Lazy::default() }
    }

    /// A hit stands even if noting it fails, so errors go to `report`.
    pub fn find(&self, key: &Key, request: &Request, report: impl Fn(io::Error)) -> Option<Binary> {
        let store = self.store().map_err(&report).ok()??;
        let Some((record, slot)) = store.find(&(Kind::Entry, *key)).map_err(&report).ok()? else {
            self.close_if_removed(&store).unwrap_or_else(report);
            return None;
        };
        let entry = Entry::of(&record)?;
        let binary = entry.binary()?;
        let note_use = || {
            store.note_use(&slot)?;
            for module in request.modules().filter(|_| entry.has_recipe()) {
                // A module that went before its entry comes back, so that what is in use can be refilled.
                if !store.note_use_of(&(Kind::Module, module.digest()))? && self.keep_recipes {
                    put_module(&store, module)?;
                }
            }
            Ok(())
        };
        note_use().unwrap_or_else(report);
        Some(binary)
    }

    pub fn put(&self, key: &Key, request: &Request, binary: &Binary) -> io::Result<()> {
        self.store()?.map_or(Ok(()), |store| self.close_if_removed(&store))?;
        let Some(store) = self.store()? else { return Ok(()) };
        let recipe = self.keep_recipes.then_some(request);
        // Modules go first, so that a kill leaves no recipe without them. The binary is of use even if they fail.
        let modules = || recipe.into_iter().flat_map(Request::modules);
        let kept = modules().try_for_each(|module| keep_module(&store, module));
        store.put(Entry::record(key, recipe, binary)?).and(kept)?;
        for module in modules() {
            // Until now it looked unused to `prune`.
            if !store.has(&(Kind::Module, module.digest()))? {
                put_module(&store, module)?;
            }
        }
        Ok(())
    }

    /// Someone may have deleted the cache to start afresh.
    fn close_if_removed(&self, store: &Store) -> io::Result<()> {
        if store.is_removed()? {
            self.store.close();
        }
        Ok(())
    }

    fn store(&self) -> io::Result<Option<Arc<Store>>> {
        self.store.get(|| Store::open(&self.path, self.stated_bound))
    }
}

/// Sees to it that a sound copy of the module is there, and not about to be evicted.
fn keep_module(store: &Store, module: &Module) -> io::Result<()> {
    match store.find(&(Kind::Module, module.digest())) {
        Ok(Some((_, slot))) if store.note_use(&slot)? => Ok(()),
        _ => put_module(store, module),
    }
}

fn put_module(store: &Store, module: &Module) -> io::Result<()> {
    module.bytes().map_or(Ok(()), |spirv| store.put(Record::new((Kind::Module, module.digest()), &[spirv])?))
}
