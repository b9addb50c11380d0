//! What the `wavejit cache` commands do to a cache. Other processes may use it meanwhile.

use super::catalog::{Catalog, Source};
use super::entry::Entry;
use super::files::{Folder, unless_missing};
use super::index::{Index, Location};
use super::pack::write_pack;
use super::record::{Kind, Name, Record, SEGMENT_HEADER_BYTES};
use super::segment::{OwnSegment, segment_name};
use super::store::Store;
use crate::{Error, Key, Result};
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

/// Makes the cache if need be, and says why if it cannot be used.
pub fn create(cache: &Path) -> Result<()> {
    with_store(cache, u64::MAX, |_| Ok(()))
}

/// Counts the keys that a lookup would miss.
pub fn count_missing(cache: &Path, keys: impl Iterator<Item = Key>) -> Result<usize> {
    let mut keys = keys.peekable();
    if keys.peek().is_none() {
        return Ok(0);
    }
    with_store(cache, u64::MAX, |store| {
        keys.map(|key| Ok(usize::from(store.find(&(Kind::Entry, key))?.is_none()))).sum()
    })
}

/// Copies in what the cache lacks, and returns how many entries that was.
pub fn merge(cache: &Path, bound: u64, sources: &Catalog, keep_recipes: bool) -> Result<usize> {
    with_store(cache, bound, |store| {
        let mut added = 0;
        for (entry, listing) in sources.records.iter().filter(|(name, _)| name.0 == Kind::Entry) {
            for name in sources.module_of(listing).filter(|_| keep_recipes).iter().chain([entry]) {
                if store.find(name)?.is_none() {
                    store.put(read(sources, name, keep_recipes)?)?;
                    added += usize::from(name == entry);
                }
            }
        }
        Ok(added)
    })
}

/// The same records give the same bytes, in whatever order they were stored.
pub fn pack(catalog: &Catalog, keep_recipes: bool, out: &mut impl Write) -> io::Result<()> {
    let used: HashSet<Name> = catalog.records.values().filter_map(|listing| catalog.module_of(listing)).collect();
    let names = || catalog.records.keys().filter(|name| name.0 == Kind::Entry || keep_recipes && used.contains(name));
    let table = names().map(|name| Ok((*name, read(catalog, name, keep_recipes)?.bytes().len() as u32)));
    write_pack(out, &table.collect::<io::Result<Vec<_>>>()?, names().map(|name| read(catalog, name, keep_recipes)))
}

/// Rewrites the cache without damage, copies and unused modules, keeps the newest entries that fit in `bound`, and
/// rebuilds the index. It needs one segment's worth of free disk.
pub fn prune(cache: &Path, bound: u64) -> Result<()> {
    with_store(cache, bound, |store| {
        let mut catalog = Catalog::default();
        catalog.add_folder(Folder::open_private(cache)?)?;
        // Four slots a record, at the least, so that no bucket overflows.
        let index_bytes = Index::size_within(catalog.records.len() as u64 * 256).min(store.budget.index);
        rewrite(store, &catalog, newest_that_fit(&catalog, bound.saturating_sub(index_bytes)))?;
        reindex(store, cache, index_bytes)
    })
}

/// In the order of their age.
fn newest_that_fit(catalog: &Catalog, mut room: u64) -> Vec<Name> {
    let age = |name: &Name| (catalog.records[name].file, catalog.records[name].extent.start);
    let mut entries: Vec<Name> = catalog.entry_keys().map(|key| (Kind::Entry, key)).collect();
    entries.sort_by_key(age);

    let mut kept = HashSet::new();
    for entry in entries.into_iter().rev() {
        let module = catalog.module_of(&catalog.records[&entry]).filter(|module| !kept.contains(module));
        let needed = module.into_iter().chain([entry]);
        let bytes: usize = needed.clone().map(|name| catalog.records[&name].extent.len() + SEGMENT_HEADER_BYTES).sum();
        if let Some(left) = room.checked_sub(bytes as u64) {
            room = left;
            kept.extend(needed);
        }
    }
    let mut kept: Vec<_> = kept.into_iter().collect();
    kept.sort_by_key(age);
    kept
}

/// Moves the records to new segments. Each old one goes as soon as it is done with, so a kill loses nothing.
fn rewrite(store: &Store, catalog: &Catalog, kept: Vec<Name>) -> io::Result<()> {
    let ids = catalog.files.iter().filter_map(|file| if let Source::Segment(_, id) = file { Some(*id) } else { None });
    let (mut newest, mut own) = (ids.clone().max(), None::<OwnSegment>);
    let mut kept = kept.into_iter().peekable();
    for (file, id) in ids.enumerate() {
        while let Some(name) = kept.next_if(|name| catalog.records[name].file == file) {
            let Some(mut record) = unless_missing(catalog.read(&name))? else { continue };
            let segment =
                match own.take().filter(|own| own.can_take(record.bytes().len() as u64, store.budget.one_segment)) {
                    Some(segment) => segment,
                    None => OwnSegment::create(&store.folder, newest)?,
                };
            newest = Some(segment.id);
            let location = own.insert(segment).append(&mut record)?;
            store.index.insert(&name.1, location, id, store.budget.index)?;
        }
        store.folder.remove(&segment_name(id))?;
    }
    Ok(())
}

fn reindex(store: &Store, cache: &Path, index_bytes: u64) -> io::Result<()> {
    // Records that others append from here on index themselves.
    store.index.trim(0)?;
    let mut catalog = Catalog::default();
    catalog.add_folder(Folder::open_private(cache)?)?;
    for (name, listing) in &catalog.records {
        if let Source::Segment(_, segment) = catalog.files[listing.file] {
            let location =
                Location { segment, offset: listing.extent.start as u32, bytes: listing.extent.len() as u32 };
            store.index.insert(&name.1, location, 0, index_bytes)?;
        }
    }
    Ok(())
}

fn read(catalog: &Catalog, name: &Name, keep_recipes: bool) -> io::Result<Record> {
    let record = catalog.read(name)?;
    let stripped = Entry::parse(record.payload()).filter(|_| name.0 == Kind::Entry && !keep_recipes);
    Ok(stripped.map(|entry| entry.record_without_recipe(&name.1)).unwrap_or(record))
}

fn with_store<T>(cache: &Path, bound: u64, body: impl FnOnce(&Store) -> io::Result<T>) -> Result<T> {
    Store::open(cache, bound).and_then(|store| body(&store)).map_err(|cause| Error::system(cache.display(), cause))
}
