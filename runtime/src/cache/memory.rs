//! The binaries used most recently, within a bound.
//!
//! There are two generations of half the bound each. A hit moves a binary to the young one; when that is full, it
//! becomes the old one.

use crate::{Binary, Key, can_run};
use std::collections::HashMap;
use std::mem;

/// Roughly the metadata, the statistics and a slot in a map that may be half empty.
const ENTRY_OVERHEAD: usize = 768;
const PAGE_BYTES: usize = 4096;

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
        let bytes: u64 = binary.stages().map(footprint).sum();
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

/// Code that can run here is copied to pages of its own by its first use, and keeps them.
fn footprint(binary: &Binary) -> u64 {
    let bytes = binary.bytes().len();
    let executable = if can_run(binary.metadata().target) { bytes.next_multiple_of(PAGE_BYTES) } else { 0 };
    (bytes + executable + ENTRY_OVERHEAD) as u64
}
