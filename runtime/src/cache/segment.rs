//! Segment files: listing them, and appending to one that no other process has.

use super::files::{Access, File, Folder};
use super::index::Location;
use super::record::{Marker, Record, SEGMENT_HEADER_BYTES, SEGMENT_MAGIC, segment_marker};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::{Duration, SystemTime};

#[derive(Clone, Copy, Debug)]
pub struct Listed {
    pub id: u32,
    pub bytes: u64,
}

pub fn segment_name(id: u32) -> String {
    format!("{id:08x}.seg")
}

/// Oldest first.
pub fn list_segments(folder: &Folder) -> io::Result<Vec<Listed>> {
    let listed = |(name, bytes): (String, u64)| {
        let id = u32::from_str_radix(name.strip_suffix(".seg")?, 16).ok()?;
        (name == segment_name(id)).then_some(Listed { id, bytes })
    };
    let mut segments: Vec<_> = folder.list()?.into_iter().filter_map(listed).collect();
    segments.sort_by_key(|segment| segment.id);
    Ok(segments)
}

/// A segment that this process holds the lock of.
pub struct OwnSegment {
    pub id: u32,
    file: File,
    marker: Marker,
    end: u64,
}

impl OwnSegment {
    /// Ids also follow the clock, so that none comes back after all segments have been deleted.
    pub fn create(folder: &Folder, newest: Option<u32>) -> io::Result<Self> {
        const START_OF_2020: Duration = Duration::from_secs(1_577_836_800);
        let seconds = (SystemTime::UNIX_EPOCH + START_OF_2020).elapsed().map_or(0, |time| time.as_secs());
        let first = newest.unwrap_or(0).saturating_add(1).max(seconds.min(u64::from(u32::MAX / 2)) as u32);
        for id in first..u32::MAX {
            let file = match folder.open(&segment_name(id), Access::CreateNew) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                result => result?,
            };
            // If the file system has no locks, nobody can adopt the segment either.
            let _ = file.try_lock();
            let marker = RandomState::new().hash_one(id).to_le_bytes();
            if let Err(error) = file.write_at(&[*SEGMENT_MAGIC, marker].concat(), 0) {
                // On a full disk, every attempt would leave an empty file.
                let _ = folder.remove(&segment_name(id));
                return Err(error);
            }
            return Ok(Self { id, file, marker, end: SEGMENT_HEADER_BYTES as u64 });
        }
        Err(io::Error::other("there are no segment ids left"))
    }

    /// Takes over a segment whose writer has ended, cleanly or not.
    pub fn adopt(folder: &Folder, id: u32) -> Option<Self> {
        let file = folder.open(&segment_name(id), Access::Write).ok()?;
        let marker = segment_marker(&file.read_vec(0, SEGMENT_HEADER_BYTES).ok()?)?;
        file.try_lock().ok()?;
        Some(Self { id, end: file.size().ok()??, file, marker })
    }

    /// Whether the segment is still there, and has room. An empty one has room for anything.
    pub fn can_take(&self, bytes: u64, capacity: u64) -> bool {
        let has_room = self.end == SEGMENT_HEADER_BYTES as u64 || self.end + bytes <= capacity;
        has_room && self.file.size().is_ok_and(|size| size == Some(self.end))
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
