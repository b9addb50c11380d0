//! What a runtime has done so far.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Runs of the compiler that gave a binary.
    pub compiled: u64,
    /// Runs of the compiler that gave an error.
    pub failed: u64,
    pub memory_hits: u64,
    pub disk_hits: u64,
    pub pack_hits: u64,
    /// Requests that joined an equal one in flight.
    pub shared: u64,
    /// Reads and writes of the disk cache that failed.
    pub disk_errors: u64,
}

#[derive(Clone, Copy)]
pub enum Event {
    Compiled,
    Failed,
    MemoryHit,
    DiskHit,
    PackHit,
    Shared,
    DiskError,
}

#[derive(Default)]
pub struct Tally([AtomicU64; Event::DiskError as usize + 1]);

impl Tally {
    /// Returns how often the event had happened before.
    pub fn count(&self, event: Event) -> u64 {
        self.0[event as usize].fetch_add(1, Ordering::Relaxed)
    }

    pub fn read(&self) -> Counters {
        let total = |event: Event| self.0[event as usize].load(Ordering::Relaxed);
        Counters {
            compiled: total(Event::Compiled),
            failed: total(Event::Failed),
            memory_hits: total(Event::MemoryHit),
            disk_hits: total(Event::DiskHit),
            pack_hits: total(Event::PackHit),
            shared: total(Event::Shared),
            disk_errors: total(Event::DiskError),
        }
    }
}
