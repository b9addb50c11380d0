//! Rids a cache of damage, copies, unused modules and its least recently used entries, and mends its index.
//!
//! It drops only what it has seen and decided against, and a record is indexed in its new segment before the old one
//! goes. So others may write meanwhile, and a kill loses nothing.

use super::catalog::{Catalog, Source};
use super::find::own_folders;
use super::{Writers, in_cache};
use crate::cache::files::{Access, File, Folder, unless_missing};
use crate::cache::format::Format;
use crate::cache::format::entry::Entry;
use crate::cache::format::record::{Name, Record, SEGMENT_HEADER_BYTES, scan};
use crate::cache::store::bound::Budget;
use crate::cache::store::index::{INDEX_NAME, Index, Location};
use crate::cache::store::segment::{OwnSegment, Segment, SegmentId, segments_among};
use crate::{Key, Result};
use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

/// Sixteen slots, so that the index has four or more for a record even when it is rounded down to a whole level.
const INDEX_BYTES_PER_RECORD: u64 = 256;

pub fn prune(cache: &Path, bound: u64) -> Result<()> {
    in_cache(cache, || {
        let mut folders = Vec::new();
        for (format, folder) in own_folders(cache)? {
            // Two prunes might each drop the copy that the other keeps.
            folder.lock();
            folders.push(Pruner::new(format, folder.into(), bound)?);
        }
        let overhead =
            |pruner: &Pruner| pruner.index_bytes + (pruner.catalog.files.len() * SEGMENT_HEADER_BYTES) as u64;
        let room = bound.saturating_sub(folders.iter().map(overhead).sum());
        keep_what_fits(&mut folders, room);
        folders.iter_mut().try_for_each(Pruner::run)
    })
}

/// Chooses among the entries of all folders, the most recently used first.
fn keep_what_fits(folders: &mut [Pruner], mut room: u64) {
    let mut entries = Vec::new();
    for (folder, Pruner { catalog, .. }) in folders.iter().enumerate() {
        let used = |name: &Name| segment_of(&catalog.files[catalog.records[name].file]).used;
        entries.extend(catalog.entries().into_iter().map(|name| (used(&name), folder, name)));
    }
    entries.sort_by_key(|&(used, ..)| used);
    for (_, folder, entry) in entries.into_iter().rev() {
        let Pruner { catalog, kept, .. } = &mut folders[folder];
        let is_trusted = |name: &&Name| catalog.files[catalog.records[*name].file].writers == Writers::OnlyUs;
        if !is_trusted(&&entry) {
            continue;
        }
        let modules = catalog.modules_of(&catalog.records[&entry]).unwrap_or_default();
        let needed: Vec<_> =
            modules.iter().filter(|name| !kept.contains(*name)).chain([&entry]).filter(is_trusted).collect();
        let bytes: usize = needed.iter().map(|&name| catalog.records[name].extent.len()).sum();
        if let Some(left) = room.checked_sub(bytes as u64) {
            room = left;
            kept.extend(needed);
        }
    }
}

fn segment_of(source: &Source) -> Segment {
    source.segment.as_ref().expect("a folder has only segments").1
}

struct Pruner {
    format: Format,
    folder: Arc<Folder>,
    index: Index,
    /// The most that the index may come to.
    index_bytes: u64,
    catalog: Catalog,
    kept: HashSet<Name>,
    /// The modules of the entries that others have written since the catalog was made.
    newly_needed: HashSet<Name>,
    /// How far each segment has been searched for those.
    searched: HashMap<SegmentId, u64>,
}

/// The records of one segment that go to a new one.
#[derive(Default)]
struct Move {
    /// Their offsets in the old segment.
    chosen: HashSet<usize>,
    waiting: Vec<Record>,
    written: Vec<(Key, Location)>,
    to: Option<OwnSegment>,
}

impl Pruner {
    fn new(format: Format, folder: Arc<Folder>, bound: u64) -> io::Result<Self> {
        let mut catalog = Catalog::default();
        catalog.add_folder(folder.clone())?;
        if let Some(index) = unless_missing(folder.open(INDEX_NAME, Access::Read))?
            && index.writers()? != Writers::OnlyUs
        {
            folder.remove(INDEX_NAME)?;
        }
        let index = Index::open(&folder, Access::WriteOrCreate)?;
        let ample = Index::size_within(catalog.records.len() as u64 * INDEX_BYTES_PER_RECORD);
        let index_bytes = ample.max(index.size()?).min(Budget::new(bound).index);
        let searched = catalog.files.iter().map(|file| (segment_of(file).id, file.sound_bytes as u64)).collect();
        Ok(Self {
            format,
            folder,
            index,
            index_bytes,
            catalog,
            kept: HashSet::new(),
            newly_needed: HashSet::new(),
            searched,
        })
    }

    fn run(&mut self) -> io::Result<()> {
        let mut kept_in = vec![Vec::new(); self.catalog.files.len()];
        self.kept.iter().for_each(|name| kept_in[self.catalog.records[name].file].push(*name));
        let kept_bytes = |file: usize| kept_in[file].iter().map(|name| self.catalog.records[name].extent.len()).sum();
        let mut files: Vec<(usize, usize)> = (0..kept_in.len()).map(|file| (kept_bytes(file), file)).collect();
        // What frees space for nothing goes first, in case the disk is full.
        files.sort();

        let mut untouched = Vec::new();
        for (kept_bytes, file) in files {
            let source = &self.catalog.files[file];
            let is_all_kept = kept_bytes > 0 && kept_bytes + SEGMENT_HEADER_BYTES == source.sound_bytes;
            if is_all_kept && self.catalog.damage.iter().all(|damage| damage.path != source.path) {
                untouched.push(file);
            } else {
                self.rewrite(file)?;
            }
        }
        self.index.shrink(self.index_bytes, |segment| self.is_gone(segment))?;
        for name in untouched.into_iter().flat_map(|file| &kept_in[file]) {
            let listing = &self.catalog.records[name];
            let (segment, extent) = (segment_of(&self.catalog.files[listing.file]).id, &listing.extent);
            self.lead_to(&name.1, Location { segment, offset: extent.start as u32, bytes: extent.len() as u32 })?;
        }
        if self.segments()?.is_empty() {
            self.folder.remove(INDEX_NAME)?;
        }
        Ok(())
    }

    fn rewrite(&mut self, file: usize) -> io::Result<()> {
        let segment = segment_of(&self.catalog.files[file]);
        let Some(old) = unless_missing(self.folder.open(&segment.id.name(), Access::Read))? else { return Ok(()) };
        let mut moving = Move::default();
        self.choose(file, &old, &mut moving)?;
        match self.write(&segment, &mut moving) {
            // The rest waits in memory, for the space that the old segment frees.
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {}
            result => result?,
        }
        self.folder.remove(&segment.id.name())?;
        // A writer that appends after this sees that its segment is gone, and writes the record again.
        self.choose(file, &old, &mut moving)?;
        drop(old);
        self.write(&segment, &mut moving)?;
        // That writer may also have been slower than we in filling the slot.
        moving.written.iter().try_for_each(|(key, location)| self.lead_to(key, *location))?;
        let dated = moving.to.map(|new| self.folder.set_modified(&new.id.name(), segment.used));
        unless_missing(dated.unwrap_or(Ok(()))).map(drop)
    }

    /// Adds the records that are to be kept, or were written after the catalog was made, and are not yet chosen.
    fn choose(&mut self, file: usize, old: &File, moving: &mut Move) -> io::Result<()> {
        if self.catalog.files[file].writers != Writers::OnlyUs {
            return Ok(());
        }
        self.search_for_new_entries()?;
        let bytes = old.read_whole()?;
        for (extent, record) in scan(&bytes) {
            let Some(record) = record else { continue };
            let name = record.name();
            let is_listed_copy =
                self.catalog.records.get(&name).is_some_and(|at| at.file == file && at.extent == extent);
            let is_wanted = self.kept.contains(&name) || self.newly_needed.contains(&name);
            let is_new = extent.start >= self.catalog.files[file].sound_bytes;
            if (is_listed_copy && is_wanted || is_new) && moving.chosen.insert(extent.start) {
                moving.waiting.push(record.copied()?);
            }
        }
        Ok(())
    }

    fn search_for_new_entries(&mut self) -> io::Result<()> {
        for segment in self.segments()?.into_iter().filter(|segment| !segment.id.holds_modules()) {
            let searched = self.searched.entry(segment.id).or_default();
            if segment.bytes > *searched
                && let Some(file) = unless_missing(self.folder.open(&segment.id.name(), Access::Read))?
            {
                for (extent, record) in scan(&file.read_whole()?) {
                    if let Some(record) = record.filter(|_| extent.start as u64 >= *searched) {
                        self.newly_needed.extend(Entry::of(&record).iter().flat_map(Entry::modules));
                        *searched = extent.end as u64;
                    }
                }
            }
        }
        Ok(())
    }

    fn write(&self, old: &Segment, moving: &mut Move) -> io::Result<()> {
        for record in &mut moving.waiting[moving.written.len()..] {
            let new = match moving.to.take() {
                Some(new) => new,
                None => OwnSegment::create(&self.folder, self.format, &self.segments()?, old.id.holds_modules())?,
            };
            let (key, location) = (record.name().1, moving.to.insert(new).append(record)?);
            moving.written.push((key, location));
            self.lead_to(&key, location)?;
        }
        Ok(())
    }

    /// Sees to it that the index leads to this copy of a record.
    fn lead_to(&self, key: &Key, location: Location) -> io::Result<()> {
        if self.index.slot_of(key, location)?.is_none() {
            // Others may have let the index grow meanwhile.
            let size = self.index.size()?;
            let _ = self.index.insert(key, location, size, |segment| self.is_gone(segment))?
                || self.index.insert(key, location, size.max(self.index_bytes), |_| true)?;
        }
        Ok(())
    }

    fn is_gone(&self, segment: SegmentId) -> bool {
        self.folder.look_up(&segment.name()).is_ok_and(|file| file.is_none())
    }

    fn segments(&self) -> io::Result<Vec<Segment>> {
        Ok(segments_among(&self.folder.list()?))
    }
}
