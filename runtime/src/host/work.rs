//! The workgroups of one dispatch, and how the threads that run it share them out.
//!
//! Each thread starts on a stretch of its own, so its claims meet no other's and its reads stay ahead in the processor's
//! prefetcher. The caller takes the stretches in order, so a workgroup that waits for an earlier one does not wait for ever.

use super::executable::Entry;
use super::routines::Routines;
use super::workspace::Reserved;
use crate::{Error, Metadata, Result};
use crossbeam_utils::CachePadded;
use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// More threads than this start together in a stretch.
pub const MAX_STRETCHES: usize = 8;

/// The workgroups from id `base`, `count` of them along each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    pub base: [u32; 3],
    pub count: [u32; 3],
}

impl Grid {
    pub(super) fn groups(&self) -> Result<u64> {
        let fits = self.base.iter().zip(self.count).all(|(base, count)| base.checked_add(count).is_some());
        let groups = self.count.iter().try_fold(1u64, |product, &count| product.checked_mul(count.into()));
        groups.filter(|_| fits).ok_or_else(|| Error::invalid(format!("the workgroup ids of {self:?} overflow")))
    }
}

pub struct Work<'a> {
    pub entry: Entry,
    pub root: *const u8,
    pub code: &'a Metadata,
    pub routines: &'a Arc<Routines>,
    pub grid: Grid,
    pub groups: u64,
    /// From 1 to `MAX_STRETCHES`.
    pub stretches: usize,
    /// A chunk is this fraction of what is left of its stretch, so that chunks shrink and all threads end together.
    pub chunk_divisor: u64,
    pub min_chunk: u64,
    /// By stretch.
    pub claimed: [CachePadded<AtomicU64>; MAX_STRETCHES],
}

impl Work<'_> {
    /// Claims one chunk after another. The caller is thread 0.
    pub fn chunks(&self, thread: usize) -> impl Iterator<Item = Range<u64>> {
        (thread..thread + self.stretches).flat_map(move |turn| iter::from_fn(move || self.claim(turn % self.stretches)))
    }

    fn claim(&self, stretch: usize) -> Option<Range<u64>> {
        let longest = self.groups.div_ceil(self.stretches as u64);
        let first = longest * stretch as u64;
        let length = self.groups.saturating_sub(first).min(longest);
        let end = |start: u64| {
            let left = length - start;
            start + (left / self.chunk_divisor).max(self.min_chunk).min(left)
        };
        let start =
            self.claimed[stretch].fetch_update(Relaxed, Relaxed, |start| (start < length).then(|| end(start))).ok()?;
        Some(first + start..first + end(start))
    }

    /// # Safety
    /// `root` is as `Runtime::dispatch` demands, and `workspace` is this thread's own, reserved for `code`.
    pub unsafe fn run(&self, chunk: Range<u64>, workspace: Reserved) {
        let Grid { base, count: [width, height, _] } = self.grid;
        let row = chunk.start / u64::from(width);
        let mut x = (chunk.start % u64::from(width)) as u32;
        let (mut y, mut z) = ((row % u64::from(height)) as u32, (row / u64::from(height)) as u32);
        let mut left = chunk.end - chunk.start;
        while left > 0 {
            let count = left.min(u64::from(width - x)) as u32;
            // SAFETY: the caller's promise.
            unsafe { (self.entry)(self.root, workspace.for_call(), base[0] + x, base[1] + y, base[2] + z, count) };
            left -= u64::from(count);
            (x, y, z) = if y + 1 < height { (0, y + 1, z) } else { (0, 0, z + 1) };
        }
    }
}
