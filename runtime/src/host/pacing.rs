//! Decides, from the time that work takes, whether the helpers are worth sharing it with and worth waking.

use super::helpers::{Helpers, SPIN_TIME};
use super::work::Work;
use super::workspace::Reserved;
use std::ops::Range;
use std::time::Instant;

/// Work that is worth a wake-up, which costs the caller microseconds and takes tens of them to act.
const WAKE_NANOS: u64 = 100_000;
/// Work that is worth moving to another core's cache, and so the least that a chunk should take.
pub const CHUNK_NANOS: u64 = 2_000;

pub struct Pacer {
    helpers: Helpers,
    /// Work done alone in the present run of dispatches. Many small ones are worth a wake-up too.
    unshared_nanos: u64,
    last_end: Instant,
}

/// The caller's own part in one dispatch.
struct Share<'a> {
    work: &'a Work<'a>,
    chunks: &'a mut dyn Iterator<Item = Range<u64>>,
    workspace: Reserved,
    start: Instant,
    groups_done: u64,
    nanos_per_group: u64,
}

impl Pacer {
    pub fn new(count: usize) -> Self {
        Self { helpers: Helpers::new(count), unshared_nanos: 0, last_end: Instant::now() }
    }

    pub fn threads(&self) -> u64 {
        self.helpers.size() as u64 + 1
    }

    /// Takes a guess at the nanoseconds that a workgroup needs, and returns a better one.
    ///
    /// # Safety
    /// As for `Work::run`.
    pub unsafe fn run(&mut self, work: &Work, workspace: Reserved, nanos_per_group: u64) -> u64 {
        let chunks = &mut work.chunks(0);
        let mut share = Share { work, chunks, workspace, start: Instant::now(), groups_done: 0, nanos_per_group };
        if share.start - self.last_end > SPIN_TIME {
            self.unshared_nanos = 0;
        }
        // A shader that was too quick to share gets one chunk to show that this time it is not.
        if share.is_tiny() && share.run_chunk() {
            share.measure();
        }
        if share.is_tiny() {
            while share.run_chunk() {}
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.helpers.offering(work, |helpers| share.run_beside(helpers, &mut self.unshared_nanos)) };
        }
        self.last_end = Instant::now();
        share.nanos_per_group
    }
}

impl Share<'_> {
    fn run_beside(&mut self, helpers: &mut Helpers, unshared_nanos: &mut u64) {
        if !helpers.is_awake() {
            while unshared_nanos.saturating_add(self.total_nanos()) < WAKE_NANOS {
                if !self.run_chunk() {
                    *unshared_nanos += self.total_nanos();
                    return;
                }
                self.measure();
            }
            helpers.wake();
        }
        *unshared_nanos = 0;
        while self.run_chunk() {}
        self.measure();
    }

    /// Returns false if none was left.
    fn run_chunk(&mut self) -> bool {
        let Some(chunk) = self.chunks.next() else { return false };
        self.groups_done += chunk.end - chunk.start;
        // SAFETY: only `Pacer::run` makes a share, from what its caller vouches for.
        unsafe { self.work.run(chunk, self.workspace) };
        true
    }

    fn measure(&mut self) {
        if let Some(nanos) = (self.start.elapsed().as_nanos() as u64).checked_div(self.groups_done) {
            self.nanos_per_group = nanos.max(1);
        }
    }

    fn total_nanos(&self) -> u64 {
        self.nanos_per_group.saturating_mul(self.work.groups)
    }

    fn is_tiny(&self) -> bool {
        self.total_nanos() < 2 * CHUNK_NANOS
    }
}
