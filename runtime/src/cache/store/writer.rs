//! Appends records to this process's pair of segments, and keeps the bound as it does.

use super::Store;
use super::bound::{Budget, record_bound, recorded_bound};
use super::evict::{Rescue, evict};
use super::index::{Index, Location};
use super::segment::{OwnSegment, Segment, SegmentId};
use crate::Key;
use crate::cache::files::Folder;
use crate::cache::format::Format;
use crate::cache::format::entry::Entry;
use crate::cache::format::record::{Kind, Record, SEGMENT_HEADER_BYTES};
use std::collections::HashSet;
use std::io::{self, ErrorKind};

/// The most that one write rescues from eviction.
const MAX_RESCUED_PAIRS: u64 = 4;
/// `prune` may unlink the segment under a write, which is then repeated.
const MAX_ATTEMPTS: usize = 3;

#[derive(Default)]
pub struct Writer {
    pair: Option<Pair>,
    /// As of the last measurement, like `present`.
    budget: Budget,
    present: HashSet<SegmentId>,
    allowance: u64,
    rescue: Rescue,
}

impl Writer {
    pub fn put(&mut self, store: &Store, record: Record) -> io::Result<()> {
        self.rescue = Rescue { records: Vec::new(), bytes_left: u64::MAX };
        self.write(store, record)?;
        while let Some(rescued) = self.rescue.records.pop() {
            for module in Entry::of(&rescued).iter().flat_map(Entry::modules) {
                store.note_use_of(&module)?;
            }
            self.write(store, rescued)?;
        }
        Ok(())
    }

    fn write(&mut self, store: &Store, mut record: Record) -> io::Result<()> {
        let ((kind, key), bytes) = (record.name(), record.bytes().len() as u64);
        for _ in 0..MAX_ATTEMPTS {
            let mut pair = self.take_pair(store, bytes)?;
            self.allowance -= bytes;
            let location = pair.segment_for(kind).append(&mut record);
            let indexed = location.and_then(|location| self.index(store, &key, location));
            let segment = self.pair.insert(pair).segment_for(kind);
            indexed?;
            if segment.is_intact()? {
                break;
            }
        }
        // Other writers may have counted on the same room.
        if bytes > self.budget.allowance { self.make_room(store, 0).map(drop) } else { Ok(()) }
    }

    /// Returns a pair with room for `bytes`, and sees to it that the allowance covers them.
    fn take_pair(&mut self, store: &Store, bytes: u64) -> io::Result<Pair> {
        let capacity = self.budget.one_pair;
        if let Some(pair) = self.pair.take_if(|pair| bytes <= self.allowance && pair.can_take(bytes, capacity)) {
            return Ok(pair);
        }
        let segments = self.make_room(store, bytes + 2 * SEGMENT_HEADER_BYTES as u64)?;
        let capacity = self.budget.one_pair;
        self.allowance = self.budget.allowance.max(bytes);
        let may_fit = |segment: &&Segment| !segment.id.holds_modules() && segment.bytes + bytes <= capacity;
        // Appending makes a pair count as new, which must not put off the eviction of an old one.
        let recent = segments.iter().rev().scan(self.budget.all_files / 4, |newer_bytes_allowed, segment| {
            *newer_bytes_allowed = newer_bytes_allowed.checked_sub(segment.bytes)?;
            Some(segment)
        });
        let abandoned = recent.filter(may_fit).filter_map(|entries| Pair::adopt(&store.folder, entries));
        match self.pair.take().into_iter().chain(abandoned).find(|pair| pair.can_take(bytes, capacity)) {
            Some(pair) => Ok(pair),
            None => Pair::create(&store.folder, &segments),
        }
    }

    /// Measures the cache, evicts until `bytes` more fit, and returns the segments that are left.
    fn make_room(&mut self, store: &Store, bytes: u64) -> io::Result<Vec<Segment>> {
        let files = store.folder.list()?;
        let bound = store.stated_bound.unwrap_or_else(|| recorded_bound(&files));
        let budget = Budget::new(bound);
        if bytes > budget.one_record {
            let message = format!("a record of {bytes} bytes is too large for the cache's size bound");
            return Err(io::Error::new(ErrorKind::FileTooLarge, message));
        }
        record_bound(&store.folder, &files, bound)?;
        self.budget = budget;
        self.rescue.bytes_left = self.rescue.bytes_left.min(MAX_RESCUED_PAIRS * budget.one_pair);

        let index_bytes = store.index.size()?.min(budget.index);
        let segments = evict(store, &files, budget.all_files.saturating_sub(index_bytes + bytes), &mut self.rescue)?;
        store.forget_segments();
        self.present = segments.iter().map(|segment| segment.id).collect();
        store.index.shrink(budget.index, |segment| !self.present.contains(&segment))?;
        Ok(segments)
    }

    fn index(&mut self, store: &Store, key: &Key, location: Location) -> io::Result<()> {
        // Other processes may have made segments since the last measurement.
        let is_gone = |segment: SegmentId| {
            let is_gone = !self.present.contains(&segment) && store.has_segment(segment).is_ok_and(|has| !has);
            if !is_gone {
                self.present.insert(segment);
            }
            is_gone
        };
        let size = store.index.size()?;
        if store.index.insert(key, location, size, is_gone)? {
            return Ok(());
        }
        let larger = Index::size_covering(size + 1).min(self.budget.index).max(size);
        if larger > size {
            self.make_room(store, larger - size)?;
        }
        store.index.insert(key, location, larger, |_| true).map(drop)
    }
}

struct Pair {
    entries: OwnSegment,
    modules: OwnSegment,
}

impl Pair {
    fn create(folder: &Folder, others: &[Segment]) -> io::Result<Self> {
        let entries = OwnSegment::create(folder, Format::CURRENT, others, false)?;
        // A pruning process may have taken the sibling's name.
        let modules = OwnSegment::create_as(folder, Format::CURRENT, entries.id.sibling())
            .or_else(|_| OwnSegment::create(folder, Format::CURRENT, others, true))
            .inspect_err(|_| _ = folder.remove(&entries.id.name()))?;
        Ok(Self { entries, modules })
    }

    fn adopt(folder: &Folder, entries: &Segment) -> Option<Self> {
        let modules = entries.id.sibling();
        Some(Self { entries: OwnSegment::adopt(folder, entries.id)?, modules: OwnSegment::adopt(folder, modules)? })
    }

    /// An empty pair has room for anything.
    fn can_take(&self, bytes: u64, capacity: u64) -> bool {
        let held = self.entries.record_bytes() + self.modules.record_bytes();
        let is_intact = |segment: &OwnSegment| segment.is_intact().unwrap_or(false);
        (held == 0 || held + bytes <= capacity) && is_intact(&self.entries) && is_intact(&self.modules)
    }

    fn segment_for(&mut self, kind: Kind) -> &mut OwnSegment {
        if kind.is_entry() { &mut self.entries } else { &mut self.modules }
    }
}
