//! Makes room, by unlinking the segments that were used least recently.
//!
//! The folder of format 1 beside ours counts toward the bound, and is evicted in the same order.

use super::Store;
use super::index::{INDEX_NAME, Location};
use super::segment::{Segment, segments_among};
use crate::cache::files::{Access, Folder, Listed, unless_missing};
use crate::cache::format::Format;
use crate::cache::format::entry::Entry;
use crate::cache::format::record::{Record, scan};
use std::io;

/// Records that had hits in the segments that were evicted. They are written again, as if new.
#[derive(Default)]
pub struct Rescue {
    pub records: Vec<Record>,
    /// Keeps the pause of one write short.
    pub bytes_left: u64,
}

/// Evicts until the segments take at most `room` bytes, and returns those that are left.
pub fn evict(store: &Store, files: &[Listed], room: u64, rescue: &mut Rescue) -> io::Result<Vec<Segment>> {
    let earlier = store.folder.path.parent().and_then(|cache| Folder::open_private(cache, Format::One).ok());
    let mut earlier_files = earlier.as_ref().map_or(Ok(Vec::new()), Folder::list)?;
    let earlier_segments = segments_among(&earlier_files);
    let last_use = earlier_segments.last().map(|segment| segment.used);
    earlier_files.retain(|file| file.name == INDEX_NAME);
    let earlier_files = (earlier_segments.iter())
        .map(|segment| Listed { name: segment.id.name(), bytes: segment.bytes, modified: segment.used })
        .chain(earlier_files.into_iter().map(|index| Listed { modified: last_use.unwrap_or_default(), ..index }));

    let segments = segments_among(files);
    let mut total: u64 = segments.iter().map(|segment| segment.bytes).sum();
    total += earlier_files.clone().map(|file| file.bytes).sum::<u64>();
    let (mut segments, mut earlier_files) = (segments.into_iter().peekable(), earlier_files.peekable());
    while total > room {
        let is_older = |file: &Listed| segments.peek().is_none_or(|segment| file.modified <= segment.used);
        if let Some((folder, file)) = earlier.as_ref().zip(earlier_files.next_if(is_older)) {
            folder.remove(&file.name)?;
            total -= file.bytes;
        } else if let Some(segment) = segments.next() {
            evict_segment(store, &segment, rescue)?;
            total -= segment.bytes;
        }
    }
    Ok(segments.collect())
}

fn evict_segment(store: &Store, segment: &Segment, rescue: &mut Rescue) -> io::Result<()> {
    // Rescuing nearly all of a segment would make no room, and of all segments it has waited longest for a use.
    let most_bytes = rescue.bytes_left.min(segment.bytes / 8 * 7);
    // A segment that cannot be read must still go.
    let hit = records_with_hits(store, segment, most_bytes).unwrap_or_default();
    // Of several processes that evict it at once, one rescues.
    if store.folder.remove(&segment.id.name())? {
        rescue.bytes_left -= hit.iter().map(|record| record.bytes().len() as u64).sum::<u64>();
        rescue.records.extend(hit);
    }
    Ok(())
}

/// As many as fit in `room`.
fn records_with_hits(store: &Store, segment: &Segment, mut room: u64) -> io::Result<Vec<Record>> {
    let file = unless_missing(store.folder.open_trusted(&segment.id.name(), Access::Read))?;
    let bytes = file.filter(|_| room > 0).map_or(Ok(Vec::new()), |file| file.read_whole())?;
    let mut records = Vec::new();
    for (extent, record) in scan(&bytes) {
        let location = Location { segment: segment.id, offset: extent.start as u32, bytes: extent.len() as u32 };
        if let Some(record) = record.filter(|_| extent.len() as u64 <= room)
            && !Entry::of(&record).is_some_and(|entry| entry.is_stale())
            && store.index.slot_of(&record.name().1, location)?.is_some_and(|slot| slot.was_hit)
        {
            room -= extent.len() as u64;
            records.push(record.copied()?);
        }
    }
    Ok(records)
}
