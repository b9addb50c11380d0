//! Segment files: their names, their order of use, and appending to one that no other process has.
//!
//! Segments come in pairs, one for entries and one for their modules, since modules outlive a compiler's entries.

use super::index::Location;
use crate::cache::files::{Access, File, Folder, Listed};
use crate::cache::format::Format;
use crate::cache::format::record::{Marker, Record, SEGMENT_HEADER_BYTES, segment_marker};
use rustix::fs::Timespec;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::{Duration, SystemTime};

/// The number of the pair, and in the top bit whether this is its segment of modules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SegmentId(pub u32);

impl SegmentId {
    const MODULES: u32 = 1 << 31;

    pub fn number(self) -> u32 {
        self.0 & !Self::MODULES
    }

    pub fn holds_modules(self) -> bool {
        self.0 & Self::MODULES != 0
    }

    pub fn sibling(self) -> Self {
        Self(self.0 ^ Self::MODULES)
    }

    pub fn name(self) -> String {
        format!("{:08x}.{}", self.number(), if self.holds_modules() { "mod" } else { "seg" })
    }

    pub fn from_name(name: &str) -> Option<Self> {
        let id = Self(u32::from_str_radix(name.split_once('.')?.0, 16).ok()?);
        [id, id.sibling()].into_iter().find(|id| id.name() == name)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub id: SegmentId,
    pub bytes: u64,
    /// The last append or hit. Modules count as used whenever the entries of their pair are.
    pub used: Timespec,
}

/// The least recently used first.
pub fn segments_among(files: &[Listed]) -> Vec<Segment> {
    let by_id: HashMap<_, _> =
        files.iter().filter_map(|file| Some((SegmentId::from_name(&file.name)?, file))).collect();
    let segment = |(&id, file): (&SegmentId, &&Listed)| {
        let entries = by_id.get(&id.sibling()).filter(|_| id.holds_modules()).unwrap_or(file);
        Segment { id, bytes: file.bytes, used: file.modified.max(entries.modified) }
    };
    let mut segments: Vec<_> = by_id.iter().map(segment).collect();
    segments.sort_by_key(|segment| (segment.used, segment.id.number(), segment.id.holds_modules()));
    segments
}

/// A segment that this process holds the lock of.
pub struct OwnSegment {
    pub id: SegmentId,
    file: File,
    marker: Marker,
    end: u64,
}

impl OwnSegment {
    /// Takes a number above those of `others`. Numbers also follow the clock, so that none comes back after all
    /// segments have been deleted.
    pub fn create(folder: &Folder, format: Format, others: &[Segment], for_modules: bool) -> io::Result<Self> {
        const START_OF_2020: Duration = Duration::from_secs(1_577_836_800);
        let seconds = (SystemTime::UNIX_EPOCH + START_OF_2020).elapsed().map_or(0, |time| time.as_secs());
        let unused = others.iter().map(|segment| segment.id.number() + 1).max().unwrap_or(0);
        for number in unused.max(seconds.min(u64::from(SegmentId::MODULES / 2)) as u32)..SegmentId::MODULES {
            let id = if for_modules { SegmentId(number).sibling() } else { SegmentId(number) };
            match Self::create_as(folder, format, id) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                result => return result,
            }
        }
        Err(io::Error::other("there are no segment numbers left"))
    }

    pub fn create_as(folder: &Folder, format: Format, id: SegmentId) -> io::Result<Self> {
        let file = folder.open(&id.name(), Access::CreateNew)?;
        // If the file system has no locks, nobody can adopt the segment either.
        let _ = file.try_lock();
        let marker = RandomState::new().hash_one(id).to_le_bytes();
        if let Err(error) = file.write_at(&[format.segment_magic(), marker].concat(), 0) {
            // On a full disk, every attempt would leave an empty file.
            let _ = folder.remove(&id.name());
            return Err(error);
        }
        Ok(Self { id, file, marker, end: SEGMENT_HEADER_BYTES as u64 })
    }

    /// Takes over a segment whose writer has ended, cleanly or not.
    pub fn adopt(folder: &Folder, id: SegmentId) -> Option<Self> {
        let file = folder.open_trusted(&id.name(), Access::Write).ok()?;
        let marker = segment_marker(&file.read_vec(0, SEGMENT_HEADER_BYTES).ok()?)?;
        file.try_lock().ok()?;
        Some(Self { id, end: file.size().ok()??, file, marker })
    }

    pub fn record_bytes(&self) -> u64 {
        self.end.saturating_sub(SEGMENT_HEADER_BYTES as u64)
    }

    /// Whether the segment is still there, as this process left it.
    pub fn is_intact(&self) -> io::Result<bool> {
        Ok(self.file.size()? == Some(self.end))
    }

    pub fn append(&mut self, record: &mut Record) -> io::Result<Location> {
        let bytes = record.marked(self.marker);
        if let Err(error) = self.file.write_at(bytes, self.end) {
            // If even this fails, readers skip the torn record.
            let _ = self.file.truncate(self.end);
            return Err(error);
        }
        let location = Location { segment: self.id, offset: self.end as u32, bytes: bytes.len() as u32 };
        self.end += bytes.len() as u64;
        Ok(location)
    }
}
