//! The hash table, shared by all processes, that says where a record probably is.
//!
//! It is only a hint: a reader checks the record that it leads to. So it needs no checksum, and readers no lock.
//! It grows without rehashing, by levels that are each four times the last. A key has one bucket in every level.

use super::files::{Access, File, Folder};
use crate::Key;
use crate::codec::Codec;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub const INDEX_NAME: &str = "index";

const SLOT_BYTES: usize = 16;
const BUCKET_BYTES: usize = 16 * SLOT_BYTES;
/// It holds one word: the id of the oldest segment that is not about to be evicted.
const HEADER_BYTES: u64 = BUCKET_BYTES as u64;
const FIRST_LEVEL_BUCKETS: u64 = 16;
const MAX_LEVELS: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub segment: u32,
    pub offset: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot {
    /// Where in the file it is.
    position: u64,
    /// The first word of the key.
    tag: u32,
    location: Location,
}

impl Slot {
    fn parse(position: u64, mut bytes: &[u8]) -> Self {
        let [tag, segment, offset, bytes] = Codec::take(&mut bytes).unwrap_or_default();
        Self { position, tag, location: Location { segment, offset, bytes } }
    }

    fn is_for(&self, key: &Key) -> bool {
        self.tag == tag(key) && self.location.bytes != 0
    }
}

pub struct Index {
    file: File,
    /// How many the file reached into when it was last measured.
    levels: AtomicU32,
}

impl Index {
    pub fn open(folder: &Folder, access: Access) -> io::Result<Self> {
        let index = Self { file: folder.open(INDEX_NAME, access)?, levels: AtomicU32::new(0) };
        index.measure()?;
        Ok(index)
    }

    /// The size of the most levels that fit in `bytes`, or else of one.
    pub fn size_within(bytes: u64) -> u64 {
        (1..=MAX_LEVELS).map(level_start).take_while(|&end| end <= bytes).last().unwrap_or(level_start(1))
    }

    /// Returns the first of the key's locations that `accept` makes something of.
    pub fn find<T>(
        &self,
        key: &Key,
        mut accept: impl FnMut(Location) -> io::Result<Option<T>>,
    ) -> io::Result<Option<T>> {
        let mut search = |levels: std::ops::Range<u32>| {
            // Most slots are in the last levels.
            for level in levels.rev() {
                for slot in self.bucket(level, key)?.filter(|slot| slot.is_for(key)) {
                    if let Some(found) = accept(slot.location)? {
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

    /// Takes the key's old slot, else a free one, else the one that leads to the oldest record. A slot is free if
    /// its segment is older than `oldest_segment`.
    pub fn insert(&self, key: &Key, location: Location, oldest_segment: u32, max_bytes: u64) -> io::Result<()> {
        let levels = (0..=self.measure()?).take_while(|&level| level_start(level + 1) <= max_bytes);
        let mut slots = Vec::new();
        for level in levels {
            slots.extend(self.bucket(level, key)?);
        }
        slots.sort_by_key(|slot| match slot.location {
            _ if slot.is_for(key) => (0, 0),
            Location { segment, bytes, .. } if bytes == 0 || segment < oldest_segment => (1, 0),
            Location { segment, .. } => (2, segment),
        });

        let mut bytes = Vec::with_capacity(SLOT_BYTES);
        [tag(key), location.segment, location.offset, location.bytes].put(&mut bytes);
        for slot in slots {
            // Another process may be after the same slot. Whoever loses takes the next, and nobody waits.
            let replace = || -> io::Result<bool> {
                let unchanged = Slot::parse(slot.position, &self.read::<SLOT_BYTES>(slot.position)?) == slot;
                if unchanged { self.file.write_at(&bytes, slot.position).map(|()| true) } else { Ok(false) }
            };
            if self.file.with_locked(slot.position..slot.position + SLOT_BYTES as u64, replace).unwrap_or(Ok(false))? {
                break;
            }
        }
        Ok(())
    }

    /// Forgets what lies beyond `bytes`.
    pub fn trim(&self, bytes: u64) -> io::Result<()> {
        if self.file.size()?.is_some_and(|size| size > bytes) { self.file.truncate(bytes) } else { Ok(()) }
    }

    pub fn is_removed(&self) -> io::Result<bool> {
        Ok(self.file.size()?.is_none())
    }

    pub fn first_warm_segment(&self) -> io::Result<u32> {
        self.read(0).map(u32::from_le_bytes)
    }

    pub fn set_first_warm_segment(&self, id: u32) -> io::Result<()> {
        self.file.write_at(&id.to_le_bytes(), 0)
    }

    fn measure(&self) -> io::Result<u32> {
        let size = self.file.size()?.unwrap_or(0);
        let levels = (0..MAX_LEVELS).take_while(|&level| level_start(level) < size).count() as u32;
        self.levels.store(levels, Relaxed);
        Ok(levels)
    }

    fn bucket(&self, level: u32, key: &Key) -> io::Result<impl Iterator<Item = Slot> + use<>> {
        let hash = u32::from_le_bytes([key[4], key[5], key[6], key[7]]);
        let start = level_start(level) + u64::from(hash) % (FIRST_LEVEL_BUCKETS << (2 * level)) * BUCKET_BYTES as u64;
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

fn tag(key: &Key) -> u32 {
    u32::from_le_bytes([key[0], key[1], key[2], key[3]])
}

fn level_start(level: u32) -> u64 {
    HEADER_BYTES + FIRST_LEVEL_BUCKETS * ((1 << (2 * level)) - 1) / 3 * BUCKET_BYTES as u64
}
