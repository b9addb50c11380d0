//! One process's view of a cache folder: records by name, within a size bound.

use super::budget::Budget;
use super::files::{Access, File, Folder, unless_missing};
use super::index::{Index, Location};
use super::record::{MAX_RECORD_BYTES, Name, Record};
use super::segment::{Listed, OwnSegment, list_segments, segment_name};
use crate::guest::Lock;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Descriptors are the host's to spend, and an open segment keeps its disk space after eviction.
const MAX_OPEN_SEGMENTS: usize = 16;

pub struct Store {
    pub(super) folder: Folder,
    pub(super) index: Index,
    pub(super) budget: Budget,
    /// Why nothing can be written, if so.
    read_only: Option<io::ErrorKind>,
    first_warm_segment: AtomicU32,
    /// Oldest opening first.
    open_segments: Lock<Vec<(u32, Arc<File>)>>,
    writer: Lock<Writer>,
}

#[derive(Default)]
struct Writer {
    segment: Option<OwnSegment>,
    allowance: u64,
    oldest_segment: u32,
}

pub struct Found {
    pub record: Record,
    /// Whether it will soon be evicted, unless it is put again.
    pub cold: bool,
}

impl Store {
    /// The cost does not depend on what the cache holds.
    pub fn open(cache: &Path, bound: u64) -> io::Result<Self> {
        let folder = Folder::open_private(cache)?;
        let (index, read_only) = match Index::open(&folder, Access::WriteOrCreate) {
            Ok(index) => (index, None),
            Err(refusal) => {
                let kind = refusal.kind();
                (Index::open(&folder, Access::Read).map_err(|_| refusal)?, Some(kind))
            }
        };
        Ok(Self {
            first_warm_segment: AtomicU32::new(if read_only.is_some() { 0 } else { index.first_warm_segment()? }),
            folder,
            index,
            budget: Budget::new(bound),
            read_only,
            open_segments: Lock::default(),
            writer: Lock::default(),
        })
    }

    pub fn find(&self, name: &Name) -> io::Result<Option<Found>> {
        self.index.find(&name.1, |location| {
            let record = self.read(location)?.filter(|record| record.name() == *name);
            Ok(record.map(|record| Found { record, cold: location.segment < self.first_warm_segment.load(Relaxed) }))
        })
    }

    /// Every process can find the record once this returns.
    pub fn put(&self, mut record: Record) -> io::Result<()> {
        let bytes = record.bytes().len() as u64;
        if let Some(kind) = self.read_only {
            return Err(kind.into());
        }
        if bytes > self.budget.one_record {
            let message = format!("a record of {bytes} bytes is too large for the cache's size bound");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let writer = &mut *self.writer.lock();
        let usable = |segment: &OwnSegment| {
            segment.id >= self.first_warm_segment.load(Relaxed) && segment.can_take(bytes, self.budget.one_segment)
        };
        let segment = match writer.segment.take_if(|segment| bytes <= writer.allowance && usable(segment)) {
            Some(segment) => segment,
            None => {
                let listed = self.make_room(bytes)?;
                writer.allowance = self.budget.allowance.max(bytes);
                writer.oldest_segment = listed.first().map_or(0, |oldest| oldest.id);
                let own = writer.segment.take().filter(usable);
                let roomy = listed.iter().rev().filter(|segment| segment.bytes + bytes <= self.budget.one_segment);
                let abandoned = roomy.filter_map(|segment| OwnSegment::adopt(&self.folder, segment.id));
                match own.into_iter().chain(abandoned).find(usable) {
                    Some(segment) => segment,
                    None => OwnSegment::create(&self.folder, listed.last().map(|newest| newest.id))?,
                }
            }
        };
        writer.allowance -= bytes;
        let location = writer.segment.insert(segment).append(&mut record)?;
        self.index.insert(&record.name().1, location, writer.oldest_segment, self.budget.index)?;
        // Other writers may have counted on the same room.
        if bytes > self.budget.allowance { self.make_room(0).map(drop) } else { Ok(()) }
    }

    /// Evicts the oldest segments until `bytes` more fit, and returns the rest.
    fn make_room(&self, bytes: u64) -> io::Result<Vec<Listed>> {
        let mut listed = list_segments(&self.folder)?;
        let older_than_the_newest = |limit: u64, listed: &[Listed]| {
            let totals = listed.iter().rev().scan(bytes, |total, segment| {
                *total += segment.bytes;
                Some(*total)
            });
            listed.len() - totals.take_while(|&total| total <= limit).count()
        };
        let evicted = older_than_the_newest(self.budget.segments, &listed);
        for segment in listed.drain(..evicted) {
            self.folder.remove(&segment_name(segment.id))?;
        }
        self.open_segments.lock().clear();
        self.index.trim(self.budget.index)?;

        let cold = older_than_the_newest(self.budget.warm, &listed);
        let first_warm = listed[..cold].last().map_or(0, |segment| segment.id.saturating_add(1));
        self.first_warm_segment.store(first_warm, Relaxed);
        self.index.set_first_warm_segment(first_warm)?;
        Ok(listed)
    }

    fn read(&self, Location { segment, offset, bytes }: Location) -> io::Result<Option<Record>> {
        match self.open_segment(segment)? {
            Some(file) if bytes as usize <= MAX_RECORD_BYTES => {
                file.read_vec(offset.into(), bytes as usize).map(Record::check)
            }
            _ => Ok(None),
        }
    }

    fn open_segment(&self, id: u32) -> io::Result<Option<Arc<File>>> {
        if let Some((_, file)) = self.open_segments.lock().iter().find(|open| open.0 == id) {
            return Ok(Some(file.clone()));
        }
        let file = unless_missing(self.folder.open(&segment_name(id), Access::Read))?.map(Arc::new);
        let mut open = self.open_segments.lock();
        open.extend(file.clone().map(|file| (id, file)));
        if open.len() > MAX_OPEN_SEGMENTS {
            open.remove(0);
        }
        Ok(file)
    }
}
