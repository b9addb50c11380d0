//! One process's view of a cache folder: records by name, within a size bound.
//!
//! A hit copies nothing, so it can evict nothing. It dates its segment and marks its slot, and `evict` goes by those.

pub mod bound;
mod evict;
pub mod index;
pub mod segment;
mod writer;

use super::files::{Access, File, Folder, unless_missing};
use super::format::record::{MAX_RECORD_BYTES, Name, Record};
use crate::guest::Lock;
use bound::{record_bound, recorded_bound};
use index::{Index, Location, Slot};
use rustix::time::{ClockId, clock_gettime};
use segment::SegmentId;
use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use writer::Writer;

/// Descriptors are the host's to spend, and an open segment keeps its disk space after eviction.
const MAX_OPEN_SEGMENTS: usize = 16;

pub struct Store {
    folder: Folder,
    index: Index,
    /// `None` goes by the folder's own.
    stated_bound: Option<u64>,
    /// Why nothing can be written, if so.
    read_only: Option<ErrorKind>,
    /// Oldest opening first.
    open_segments: Lock<Vec<(SegmentId, Arc<File>)>>,
    /// The second in which this process last dated each. Once a second is enough.
    dated: Lock<HashMap<SegmentId, i64>>,
    writer: Lock<Writer>,
}

impl Store {
    /// A larger bound becomes the folder's at once, and a smaller one with the first write.
    pub fn open(cache: &Path, stated_bound: Option<u64>) -> io::Result<Self> {
        let folder = Folder::open_or_create_private(cache)?;
        let (index, read_only) = match Index::open(&folder, Access::WriteOrCreate) {
            Err(refusal) if matches!(refusal.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
                let kind = refusal.kind();
                (Index::open(&folder, Access::Read).map_err(|_| refusal)?, Some(kind))
            }
            index => (index?, None),
        };
        if let Some(bound) = stated_bound
            && let Ok(files) = folder.list()
            && bound > recorded_bound(&files)
        {
            // Hits do not depend on it, and a write tries again.
            let _ = record_bound(&folder, &files, bound);
        }
        let (open_segments, dated, writer) = Default::default();
        Ok(Self { folder, index, stated_bound, read_only, open_segments, dated, writer })
    }

    pub fn is_removed(&self) -> io::Result<bool> {
        self.index.is_removed()
    }

    /// Reads and checks a record, which does not count as a use.
    pub fn find(&self, name: &Name) -> io::Result<Option<(Record, Slot)>> {
        self.index.find(&name.1, |slot| {
            Ok(self.read(slot.location)?.filter(|record| record.name() == *name).map(|record| (record, slot)))
        })
    }

    /// Puts the record's eviction off. Returns whether its segment is still there.
    pub fn note_use(&self, slot: &Slot) -> io::Result<bool> {
        if self.read_only.is_some() {
            return Ok(true);
        }
        let (segment, now) = (slot.location.segment, clock_gettime(ClockId::Realtime));
        if self.dated.lock().get(&segment) != Some(&now.tv_sec) {
            if unless_missing(self.folder.set_modified(&segment.name(), now))?.is_none() {
                return Ok(false);
            }
            self.dated.lock().insert(segment, now.tv_sec);
        }
        self.index.note_hit(slot).map(|()| true)
    }

    /// The same for a record that has not been read.
    pub fn note_use_of(&self, name: &Name) -> io::Result<bool> {
        Ok(self.index.find(&name.1, |slot| Ok(self.note_use(&slot)?.then_some(())))?.is_some())
    }

    /// Whether the index leads to a segment that is there.
    pub fn has(&self, name: &Name) -> io::Result<bool> {
        Ok(self.index.find(&name.1, |slot| Ok(self.has_segment(slot.location.segment)?.then_some(())))?.is_some())
    }

    fn has_segment(&self, id: SegmentId) -> io::Result<bool> {
        Ok(self.folder.look_up(&id.name())?.is_some())
    }

    /// Every process can find the record once this returns.
    pub fn put(&self, record: Record) -> io::Result<()> {
        match self.read_only {
            Some(kind) => Err(kind.into()),
            None => self.writer.lock().put(self, record),
        }
    }

    fn read(&self, Location { segment, offset, bytes }: Location) -> io::Result<Option<Record>> {
        match self.open_segment(segment)? {
            Some(file) if bytes as usize <= MAX_RECORD_BYTES => {
                file.read_vec(offset.into(), bytes as usize).map(Record::check)
            }
            _ => Ok(None),
        }
    }

    fn open_segment(&self, id: SegmentId) -> io::Result<Option<Arc<File>>> {
        if let Some((_, file)) = self.open_segments.lock().iter().find(|open| open.0 == id) {
            return Ok(Some(file.clone()));
        }
        let file = unless_missing(self.folder.open_trusted(&id.name(), Access::Read))?.map(Arc::new);
        let mut open = self.open_segments.lock();
        open.extend(file.clone().map(|file| (id, file)));
        if open.len() > MAX_OPEN_SEGMENTS {
            open.remove(0);
        }
        Ok(file)
    }

    /// Some may have been evicted.
    fn forget_segments(&self) {
        self.open_segments.lock().clear();
        self.dated.lock().clear();
    }
}
