//! The memory that a program may touch. A GPU address is a host address.
//!
//! All of the crate's `unsafe` is here. Every access is a relaxed atomic, since workgroups on several threads may race.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

/// A set of allowed address ranges.
#[derive(Default)]
pub struct Memory {
    /// The end of each range, by its start.
    ranges: BTreeMap<u64, u64>,
    owned: Vec<Box<[Block]>>,
}

/// Images and code need this alignment.
#[repr(align(256))]
struct Block([AtomicU32; 64]);

impl Memory {
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets programs read and write `bytes` bytes at `start`. Ranges must not overlap.
    ///
    /// # Safety
    /// The range must stay valid for reads and writes until it is revoked or `self` is dropped,
    /// and no Rust reference to it may be in use during a run.
    pub unsafe fn allow(&mut self, start: *mut u8, bytes: usize) {
        let start = start.expose_provenance() as u64;
        self.ranges.insert(start, start + bytes as u64);
    }

    /// Takes back the range that starts at `start`.
    pub fn revoke(&mut self, start: *mut u8) {
        self.ranges.remove(&(start.addr() as u64));
    }

    /// Copies `contents` into a new buffer, aligned to 256 and owned by `self`, and returns its address.
    pub fn allocate(&mut self, contents: &[u8]) -> u64 {
        // The spare block keeps buffers apart, so that an overrun never lands in a neighbour.
        let blocks: Box<[Block]> =
            (0..=contents.len() / 256).map(|_| Block([const { AtomicU32::new(0) }; 64])).collect();
        self.owned.push(blocks);
        let start = self.owned[self.owned.len() - 1].as_ptr().expose_provenance() as u64;
        self.ranges.insert(start, start + contents.len() as u64);
        self.write(start, contents);
        start
    }

    /// # Panics
    /// If the bytes are not inside one allowed range.
    pub fn read(&self, address: u64, bytes: usize) -> Vec<u8> {
        self.expect_bytes(address, bytes).iter().map(|byte| byte.load(Relaxed)).collect()
    }

    /// # Panics
    /// If the bytes are not inside one allowed range.
    pub fn write(&self, address: u64, contents: &[u8]) {
        for (byte, &value) in self.expect_bytes(address, contents.len()).iter().zip(contents) {
            byte.store(value, Relaxed);
        }
    }

    fn expect_bytes(&self, address: u64, bytes: usize) -> &[AtomicU8] {
        let inside = self.ranges.range(..=address).next_back().is_some_and(|(_, &end)| address + bytes as u64 <= end);
        assert!(inside, "{bytes} bytes at {address:#x} are outside every allowed range");
        // SAFETY: the bytes are in an allowed range, which `allocate` or the caller of `allow` keeps valid.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address as usize), bytes) }
    }
}
