//! The memory that a program may touch. A GPU address is a host address, unless the caller chooses another.
//!
//! Every access is atomic, since workgroups on several threads may race.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

/// A set of allowed address ranges.
#[derive(Default)]
pub struct Memory {
    /// By their starts.
    ranges: BTreeMap<u64, Range>,
    owned: Vec<Vec<Block>>,
}

#[derive(Clone, Copy)]
struct Range {
    end: u64,
    /// What to add to get a host address. A multiple of 256.
    to_host: u64,
}

/// A descriptor holds the low 48 bits of an address. The rest repeat the top one.
pub(crate) fn full_address(bits: u64) -> u64 {
    ((bits << 16) as i64 >> 16) as u64
}

/// Images and code need this alignment.
#[repr(align(256))]
struct Block {
    _words: [AtomicU32; 64],
}

impl Memory {
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets programs read and write `bytes` bytes at `start`. Ranges must not overlap.
    ///
    /// # Safety
    /// The range must not start at null and must stay valid for reads and writes until `self` is dropped, and no
    /// Rust reference to it may be in use during a run.
    pub unsafe fn allow(&mut self, start: *mut u8, bytes: usize) {
        let start = start.expose_provenance() as u64;
        self.ranges.insert(start, Range { end: start + bytes as u64, to_host: 0 });
    }

    /// Copies `contents` into a new buffer, aligned to 256 and owned by `self`, and returns its address.
    pub fn allocate(&mut self, contents: &[u8]) -> u64 {
        let host = self.own(contents.len());
        self.fill(host, host, contents);
        host
    }

    /// The same at an address that the caller chooses, such as one in the upper half that real drivers use.
    ///
    /// # Panics
    /// If the address is not a multiple of 256.
    pub fn allocate_at(&mut self, address: u64, contents: &[u8]) {
        assert!(address.is_multiple_of(align_of::<Block>() as u64), "{address:#x} is not aligned");
        let host = self.own(contents.len());
        self.fill(address, host, contents);
    }

    fn own(&mut self, bytes: usize) -> u64 {
        // The spare block keeps buffers apart, so that an overrun never lands in a neighbour.
        let zeros = |_| Block { _words: [const { AtomicU32::new(0) }; 64] };
        self.owned.push((0..=bytes / size_of::<Block>()).map(zeros).collect());
        self.owned[self.owned.len() - 1].as_ptr().expose_provenance() as u64
    }

    fn fill(&mut self, start: u64, host: u64, contents: &[u8]) {
        let end = start.saturating_add(contents.len() as u64);
        self.ranges.insert(start, Range { end, to_host: host.wrapping_sub(start) });
        self.write(start, contents);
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
        let cells = self.region(address).cells(address, bytes);
        cells.unwrap_or_else(|| panic!("{bytes} bytes at {address:#x} are outside every allowed range"))
    }

    /// The only range that could hold `address`, or an empty one.
    #[inline(never)]
    pub(crate) fn region(&self, address: u64) -> Region<'_> {
        let (&start, &range) = self.ranges.range(..=address).next_back().unwrap_or((&1, &Range { end: 0, to_host: 0 }));
        Region { start, range, memory: PhantomData }
    }
}

/// One allowed range. It borrows its `Memory`, and so stays valid.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    start: u64,
    range: Range,
    memory: PhantomData<&'a Memory>,
}

/// An integer that can be shared between threads.
///
/// # Safety
/// Every bit pattern must be valid, and all of it must be mutable through a shared reference.
pub(crate) unsafe trait Cell {}
// SAFETY: an atomic integer.
unsafe impl Cell for AtomicU8 {}
// SAFETY: an atomic integer.
unsafe impl Cell for AtomicU16 {}
// SAFETY: an atomic integer.
unsafe impl Cell for AtomicU32 {}
// SAFETY: an atomic integer.
unsafe impl Cell for AtomicU64 {}

impl<'a> Region<'a> {
    /// `count` cells at `address`, if they are aligned and inside the range.
    #[inline(always)]
    pub fn cells<T: Cell>(self, address: u64, count: usize) -> Option<&'a [T]> {
        let end = address.checked_add(count.checked_mul(size_of::<T>())? as u64)?;
        let valid = address >= self.start && end <= self.range.end && address.is_multiple_of(size_of::<T>() as u64);
        let host = address.wrapping_add(self.range.to_host) as usize;
        // SAFETY: the cells are aligned and in an allowed range, which `allocate` or the caller of `allow` keeps valid.
        valid.then(|| unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(host), count) })
    }
}
