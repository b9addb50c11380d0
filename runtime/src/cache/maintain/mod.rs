//! What the `wavejit cache` commands do to a cache. Other processes may use it meanwhile.

pub mod catalog;
mod find;
mod prune;

pub use super::files::Writers;
pub use find::{is_pack, is_user_folder};
pub use prune::prune;

use super::files::{Access, Folder, unless_missing};
use super::format::Format;
use super::format::entry::Entry;
use super::format::pack::write_pack;
use super::format::record::{Name, Record};
use super::store::Store;
use super::store::bound::{DEFAULT_BOUND, recorded_bound};
use super::store::index::{INDEX_NAME, Index};
use super::store::segment::segments_among;
use crate::{Error, Result};
use catalog::Catalog;
use find::own_folders;
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

/// The bound that the folder keeps for programs that state none.
pub fn bound(cache: &Path) -> u64 {
    let files = Folder::open_private(cache, Format::CURRENT).and_then(|folder| folder.list());
    files.map_or(DEFAULT_BOUND, |files| recorded_bound(&files))
}

/// Counts the records that no index of this user's leads to.
pub fn count_missing(cache: &Path, names: impl IntoIterator<Item = Name>) -> Result<usize> {
    in_cache(cache, || {
        let mut missing: Vec<Name> = names.into_iter().collect();
        for (_, folder) in own_folders(cache)? {
            let Some(index) = unless_missing(Index::open(&folder, Access::Read))? else { continue };
            let present: HashSet<_> = segments_among(&folder.list()?).iter().map(|segment| segment.id).collect();
            let mut not_here = Vec::new();
            for name in missing {
                let found = index.find(&name.1, |slot| Ok(present.get(&slot.location.segment)))?;
                not_here.extend(found.is_none().then_some(name));
            }
            missing = not_here;
        }
        Ok(missing.len())
    })
}

/// Makes the cache if need be, and says why if it cannot be used.
///
/// Entries of `sources` may be in that very cache. The new ones must evict those, so they lose their claim to be
/// rescued, and their recipes stay readable when they go.
pub fn prepare_to_warm(cache: &Path, stated_bound: Option<u64>, sources: &mut Catalog) -> Result<()> {
    in_cache(cache, || Store::open(cache, stated_bound))?;
    sources.hold(cache)?;
    in_cache(cache, || {
        let mut held = sources.held_entries().peekable();
        if held.peek().is_none() {
            return Ok(());
        }
        let index = Index::open(&Folder::open_private(cache, Format::CURRENT)?, Access::Write)?;
        let forget_hit = |(_, key): &Name| index.find(key, |slot| index.forget_hit(&slot).map(Some)).map(drop);
        held.try_for_each(forget_hit)
    })
}

/// Copies in what the cache lacks, and returns how many entries that was.
pub fn merge(cache: &Path, stated_bound: Option<u64>, sources: &Catalog, keep_recipes: bool) -> Result<usize> {
    in_cache(cache, || {
        // Caches come back from other machines with other owners, but nobody can vouch for what everyone can change.
        sources.check_writers(Writers::SomeOthers)?;
        let store = Store::open(cache, stated_bound)?;
        let mut added = 0;
        for entry in sources.entries() {
            let modules = sources.modules_of(&sources.records[&entry]).filter(|_| keep_recipes).unwrap_or_default();
            for name in modules.iter().chain([&entry]) {
                if let Ok(Some((_, slot))) = store.find(name)
                    && store.note_use(&slot)?
                {
                    continue;
                }
                // A source that is in use may have evicted it.
                if let Some(record) = unless_missing(read(sources, name, keep_recipes))? {
                    store.put(record)?;
                    added += usize::from(*name == entry);
                }
            }
        }
        Ok(added)
    })
}

/// The same records give the same bytes, in whatever order they were stored.
pub fn pack(catalog: &Catalog, keep_recipes: bool, out: &mut impl Write) -> io::Result<()> {
    catalog.check_writers(Writers::OnlyUs)?;
    let used: HashSet<&Name> =
        catalog.records.values().filter_map(|entry| catalog.modules_of(entry)).flatten().collect();
    let names = || catalog.records.keys().filter(|name| name.0.is_entry() || keep_recipes && used.contains(name));
    let table = names().map(|name| Ok((*name, read(catalog, name, keep_recipes)?.bytes().len() as u32)));
    write_pack(out, &table.collect::<io::Result<Vec<_>>>()?, names().map(|name| read(catalog, name, keep_recipes)))
}

/// Removes this user's records and indexes, and nothing else. The bound stays.
pub fn clear(cache: &Path) -> Result<()> {
    in_cache(cache, || {
        for (_, folder) in own_folders(cache)? {
            for segment in segments_among(&folder.list()?) {
                folder.remove(&segment.id.name())?;
            }
            folder.remove(INDEX_NAME)?;
        }
        Ok(())
    })
}

fn read(catalog: &Catalog, name: &Name, keep_recipes: bool) -> io::Result<Record> {
    let record = catalog.read(name)?;
    let stripped = Entry::of(&record).filter(|_| !keep_recipes).map(|entry| entry.record_without_recipe(&name.1));
    stripped.unwrap_or(Ok(record))
}

fn in_cache<T>(cache: &Path, body: impl FnOnce() -> io::Result<T>) -> Result<T> {
    body().map_err(|cause| Error::system(cache.display(), cause))
}
