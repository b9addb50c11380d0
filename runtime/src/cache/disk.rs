//! Binaries, recipes and modules in a store that is opened when first needed.

use super::entry::Entry;
use super::record::{Kind, Record};
use super::store::{Found, Store};
use crate::guest::{self, Lock};
use crate::{Binary, Key, Request};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub struct DiskCache {
    pub path: PathBuf,
    bound: u64,
    keep_recipes: bool,
    opened: Lock<Option<Opened>>,
}

struct Opened {
    /// A forked child would share its parent's file locks, so it opens the store anew.
    generation: u32,
    /// `None` if it could not be opened.
    store: Option<Arc<Store>>,
}

impl DiskCache {
    pub fn new(path: PathBuf, bound: u64, keep_recipes: bool) -> Self {
        // The host may change its working folder before the first compile.
        Self { path: std::path::absolute(&path).unwrap_or(path), bound, keep_recipes, opened: Lock::default() }
    }

    /// A hit stands even if carrying it forward fails, so errors go to `report`.
    pub fn find(&self, key: &Key, report: impl Fn(io::Error)) -> Option<Binary> {
        let store = self.store().map_err(&report).ok()??;
        let Found { record, cold } = store.find(&(Kind::Entry, *key)).map_err(&report).ok()??;
        let entry = Entry::parse(record.payload())?;
        let (binary, module_digest) = (entry.binary()?, entry.module_digest());
        if cold {
            let module = module_digest.map_or(Ok(()), |digest| keep_module(&store, digest, None));
            module.and(store.put(record)).unwrap_or_else(report);
        }
        Some(binary)
    }

    pub fn put(&self, key: &Key, request: &Request, binary: &Binary) -> io::Result<()> {
        // Someone may have deleted the cache to start afresh.
        if self.store()?.map_or(Ok(false), |store| store.index.is_removed())? {
            *self.opened.lock() = None;
        }
        let Some(store) = self.store()? else { return Ok(()) };
        let recipe = self.keep_recipes.then_some(request);
        // The module goes first, so that a kill leaves no recipe without one.
        let module = recipe.map_or(Ok(()), |_| keep_module(&store, request.module.digest(), request.module.bytes()));
        store.put(Entry::record(key, recipe, binary)).and(module)
    }

    /// Fails once, and is `None` from then on.
    fn store(&self) -> io::Result<Option<Arc<Store>>> {
        let (mut opened, generation) = (self.opened.lock(), guest::generation());
        if let Some(opened) = opened.as_ref().filter(|opened| opened.generation == generation) {
            return Ok(opened.store.clone());
        }
        let opened = opened.insert(Opened { generation, store: None });
        opened.store = Some(Arc::new(Store::open(&self.path, self.bound)?));
        Ok(opened.store.clone())
    }
}

/// Sees to it that the module is there once, and not about to be evicted.
fn keep_module(store: &Store, digest: Key, spirv: Option<&[u8]>) -> io::Result<()> {
    let name = (Kind::Module, digest);
    match (store.find(&name)?, spirv) {
        (Some(Found { record, cold: true }), _) => store.put(record),
        (None, Some(spirv)) => store.put(Record::new(name, |payload| payload.extend_from_slice(spirv))),
        _ => Ok(()),
    }
}
