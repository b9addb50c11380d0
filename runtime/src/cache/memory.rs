//! The binaries used most recently, within a bound.
//!
//! There are two generations of half the bound each. A hit moves a binary to the young one; when that is full, it
//! becomes the old one.

use crate::{Binary, Key};
use std::collections::HashMap;
use std::mem;

/// Roughly the metadata, the statistics and a slot in the map.
const ENTRY_OVERHEAD: u64 = 384;

pub struct MemoryCache {
    generation_bytes: u64,
    young_bytes: u64,
    young: HashMap<Key, Binary>,
    old: HashMap<Key, Binary>,
}

impl MemoryCache {
    pub fn new(bound: u64) -> Self {
        Self { generation_bytes: bound / 2, young_bytes: 0, young: HashMap::new(), old: HashMap::new() }
    }

    pub fn find(&mut self, key: &Key) -> Option<Binary> {
        if let Some(binary) = self.young.get(key) {
            return Some(binary.clone());
        }
        let binary = self.old.remove(key)?;
        self.insert(key, &binary);
        Some(binary)
    }

    pub fn insert(&mut self, key: &Key, binary: &Binary) {
        let bytes = binary.bytes().len() as u64 + ENTRY_OVERHEAD;
        if bytes > self.generation_bytes {
            return;
        }
        if self.young_bytes + bytes > self.generation_bytes {
            self.old = mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        if self.young.insert(*key, binary.clone()).is_none() {
            self.young_bytes += bytes;
        }
    }
}
