//! Fences, semaphores and events. Each is a counter that someone sets and others wait for.

use crate::host;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A thread that polls a fence again within this time is taken to be spinning.
const SPIN_INTERVAL_NANOS: u64 = 100_000;

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn new(value: u64) -> Arc<Self> {
        Arc::new(Self(AtomicU64::new(value)))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Release);
    }

    pub fn is_set(&self) -> bool {
        self.get() != 0
    }
}

/// A value for a counter to reach.
pub struct Point {
    counter: Arc<Counter>,
    value: u64,
    /// A binary semaphore, which a wait resets.
    binary: bool,
}

impl Point {
    pub fn is_reached(&self) -> bool {
        self.counter.get() >= self.value
    }

    pub fn signal(&self) {
        self.counter.set(self.value);
    }

    pub fn end_wait(&self) {
        if self.binary {
            self.counter.set(0);
        }
    }
}

pub struct Semaphore {
    pub counter: Arc<Counter>,
    binary: bool,
}

impl Semaphore {
    pub fn binary() -> Self {
        Self { counter: Counter::new(0), binary: true }
    }

    pub fn timeline(value: u64) -> Self {
        Self { counter: Counter::new(value), binary: false }
    }

    /// A binary semaphore ignores `value`.
    pub fn point(&self, value: u64) -> Point {
        Point { counter: self.counter.clone(), value: if self.binary { 1 } else { value }, binary: self.binary }
    }
}

pub struct Fence {
    pub counter: Arc<Counter>,
    pub polls: Polls,
}

impl Fence {
    pub fn new(signalled: bool) -> Self {
        Self { counter: Counter::new(signalled.into()), polls: Polls::default() }
    }

    pub fn point(&self) -> Point {
        Point { counter: self.counter.clone(), value: 1, binary: false }
    }
}

/// When the last fruitless poll of a fence returned.
#[derive(Default)]
pub struct Polls(AtomicU64);

impl Polls {
    pub fn is_spinning(&self) -> bool {
        host::timestamp().saturating_sub(self.0.load(Ordering::Relaxed)) < SPIN_INTERVAL_NANOS
    }

    pub fn note_miss(&self) {
        self.0.store(host::timestamp(), Ordering::Relaxed);
    }
}
