//! The hash table, shared by all processes, that says where a record probably is.
//!
//! It is only a hint: a reader checks the record that it leads to. So it needs no checksum, and readers no lock.
//! It grows without rehashing, by levels that are each four times the last. A key has one bucket in every level.

use super::segment::SegmentId;
use crate::Key;
use crate::cache::files::{Access, File, Folder};
use crate::codec::Codec;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub const INDEX_NAME: &str = "index";

const SLOT_BYTES: usize = 16;
/// The top byte of the offset, which no segment is large enough to need.
const HIT_BYTE: usize = 11;
const BUCKET_BYTES: usize = 16 * SLOT_BYTES;
const HEADER_BYTES: u64 = BUCKET_BYTES as u64;
const FIRST_LEVEL_BUCKETS: u64 = 16;
const MAX_LEVELS: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub segment: SegmentId,
    pub offset: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    /// Where in the file it is.
    position: u64,
    tag: u32,
    pub location: Location,
    /// Whether the record has been used since it was written.
    pub was_hit: bool,
}

impl Slot {
    fn parse(position: u64, slot: &[u8]) -> Self {
        let [tag, segment, offset, bytes]: [u32; 4] = Codec::take(&mut { slot }).unwrap_or_default();
        let location = Location { segment: SegmentId(segment), offset: offset & 0xff_ffff, bytes };
        Self { position, tag, location, was_hit: slot[HIT_BYTE] != 0 }
    }

    fn is_empty(&self) -> bool {
        self.location.bytes == 0
    }
}

/// The first two words of a key.
#[derive(Clone, Copy)]
struct Hash {
    tag: u32,
    bucket: u32,
}

impl From<&Key> for Hash {
    fn from(key: &Key) -> Self {
        let [tag, bucket] = [0, 1].map(|word| u32::from_le_bytes(key.as_chunks().0[word]));
        Self { tag, bucket }
    }
}

pub struct Index {
    file: File,
    /// How many the file reached into when it was last measured.
    levels: AtomicU32,
}

impl Index {
    pub fn open(folder: &Folder, access: Access) -> io::Result<Self> {
        Ok(Self { file: folder.open_trusted(INDEX_NAME, access)?, levels: AtomicU32::new(0) })
    }

    /// The size of the most levels that fit in `bytes`, or else of one.
    pub fn size_within(bytes: u64) -> u64 {
        (1..=MAX_LEVELS).map(level_start).take_while(|&end| end <= bytes).last().unwrap_or(level_start(1))
    }

    /// The size of the fewest levels that cover `bytes`.
    pub fn size_covering(bytes: u64) -> u64 {
        level_start(levels_reached(bytes).max(1))
    }

    /// What the file comes to as the levels that it has begun fill up.
    pub fn size(&self) -> io::Result<u64> {
        Ok(level_start(self.measure()?.max(1)))
    }

    pub fn is_removed(&self) -> io::Result<bool> {
        Ok(self.file.size()?.is_none())
    }

    /// Returns the first of the key's slots that `accept` makes something of.
    pub fn find<T>(&self, key: &Key, mut accept: impl FnMut(Slot) -> io::Result<Option<T>>) -> io::Result<Option<T>> {
        let hash = Hash::from(key);
        let mut search = |levels: Range<u32>| {
            // Most slots are in the last levels.
            for level in levels.rev() {
                for slot in self.bucket(level, hash.bucket)?.filter(|slot| slot.tag == hash.tag && !slot.is_empty()) {
                    if let Some(found) = accept(slot)? {
                        return Ok(Some(found));
                    }
                }
            }
            Ok(None)
        };
        let known = self.levels.load(Relaxed);
        match search(0..known) {
            Ok(None) => search(known..self.measure()?),
            result => result,
        }
    }

    /// The slot that leads to this very copy of a record.
    pub fn slot_of(&self, key: &Key, location: Location) -> io::Result<Option<Slot>> {
        self.find(key, |slot| Ok((slot.location == location).then_some(slot)))
    }

    /// It takes no lock: at worst, another record passes for used.
    pub fn note_hit(&self, slot: &Slot) -> io::Result<()> {
        if slot.was_hit { Ok(()) } else { self.file.write_at(&[1], slot.position + HIT_BYTE as u64) }
    }

    pub fn forget_hit(&self, slot: &Slot) -> io::Result<()> {
        if slot.was_hit { self.file.write_at(&[0], slot.position + HIT_BYTE as u64) } else { Ok(()) }
    }

    /// Takes the key's old slot, else an empty one, else the oldest that `may_take` gives up, all within the first
    /// `size` bytes. Returns whether there was one.
    pub fn insert(
        &self,
        key: &Key,
        location: Location,
        size: u64,
        may_take: impl FnMut(SegmentId) -> bool,
    ) -> io::Result<bool> {
        self.insert_hashed(key.into(), location, size, may_take)
    }

    /// Gives up the levels beyond `size`. Their slots move down, as far as there are places for them.
    pub fn shrink(&self, size: u64, mut is_gone: impl FnMut(SegmentId) -> bool) -> io::Result<()> {
        let levels = levels_reached(size)..self.measure()?;
        for level in levels.clone() {
            // A bucket's number decides the key's bucket in each smaller level.
            for bucket in 0..buckets_of(level) as u32 {
                for Slot { tag, location, .. } in self.bucket(level, bucket)?.filter(|slot| !slot.is_empty()) {
                    if !is_gone(location.segment) {
                        self.insert_hashed(Hash { tag, bucket }, location, size, &mut is_gone)?;
                    }
                }
            }
        }
        if levels.is_empty() { Ok(()) } else { self.file.truncate(size) }
    }

    fn insert_hashed(
        &self,
        hash: Hash,
        location: Location,
        size: u64,
        mut may_take: impl FnMut(SegmentId) -> bool,
    ) -> io::Result<bool> {
        let mut slots = Vec::new();
        for level in 0..levels_reached(size).min(self.measure()? + 1) {
            slots.extend(self.bucket(level, hash.bucket)?);
        }
        let is_own = |slot: &Slot| slot.tag == hash.tag && !slot.is_empty();
        slots.sort_by_key(|slot| (!is_own(slot), !slot.is_empty(), slot.location.segment.number()));

        let mut bytes = Vec::with_capacity(SLOT_BYTES);
        [hash.tag, location.segment.0, location.offset, location.bytes].put(&mut bytes);
        for slot in slots.iter().filter(|slot| is_own(slot) || slot.is_empty() || may_take(slot.location.segment)) {
            // Another process may be after the same slot. Whoever loses takes the next, and nobody waits.
            let replace = || -> io::Result<bool> {
                let now = Slot::parse(slot.position, &self.read::<SLOT_BYTES>(slot.position)?);
                let unchanged = (now.tag, now.location) == (slot.tag, slot.location);
                if unchanged { self.file.write_at(&bytes, slot.position).map(|()| true) } else { Ok(false) }
            };
            if self.file.with_locked(slot.position..slot.position + SLOT_BYTES as u64, replace).unwrap_or(Ok(false))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn measure(&self) -> io::Result<u32> {
        let levels = levels_reached(self.file.size()?.unwrap_or(0));
        self.levels.store(levels, Relaxed);
        Ok(levels)
    }

    fn bucket(&self, level: u32, hash: u32) -> io::Result<impl Iterator<Item = Slot> + use<>> {
        let start = level_start(level) + u64::from(hash) % buckets_of(level) * BUCKET_BYTES as u64;
        let bucket = self.read::<BUCKET_BYTES>(start)?;
        Ok((0..BUCKET_BYTES).step_by(SLOT_BYTES).map(move |at| Slot::parse(start + at as u64, &bucket[at..])))
    }

    /// Past its end the file reads as zeros.
    fn read<const N: usize>(&self, position: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.file.read_at(&mut bytes, position)?;
        Ok(bytes)
    }
}

fn buckets_of(level: u32) -> u64 {
    FIRST_LEVEL_BUCKETS << (2 * level)
}

fn level_start(level: u32) -> u64 {
    HEADER_BYTES + (buckets_of(level) - FIRST_LEVEL_BUCKETS) / 3 * BUCKET_BYTES as u64
}

fn levels_reached(size: u64) -> u32 {
    (0..MAX_LEVELS).take_while(|&level| level_start(level) < size).count() as u32
}
