//! The threads that help the caller. One that is asleep or descheduled delays nobody: the caller offers its work,
//! starts on it, and at the end waits only for those who have joined.

use crate::lock;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};
use std::{hint, io};

/// Starts a thread of this name. The embedder decides what signals it takes; its floating-point mode must be the default.
/// Dropping the result waits for the thread to end.
pub type Spawn = fn(name: &str, body: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Send>>;

/// It takes the thread's number; the caller's is 0.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// How long a thread polls before it sleeps: longer than the gap between two phases of a batch.
const POLL_TIME: Duration = Duration::from_micros(100);
const SPINS_BETWEEN_POLLS: u32 = 32;

pub struct Threads {
    shared: Arc<Shared>,
    wanted: usize,
    spawn: Spawn,
    helpers: Vec<Box<dyn Send>>,
}

#[derive(Default)]
struct Shared {
    offer: Mutex<Offer>,
    changed: Condvar,
}

#[derive(Default)]
struct Offer {
    work: Option<Work<'static>>,
    serial: u64,
    joined: usize,
    sleepers: usize,
    stopping: bool,
    panic: Option<Box<dyn Any + Send>>,
}

/// Those below `count` that no other thread has taken.
pub struct Numbers<'a> {
    next: &'a AtomicUsize,
    count: usize,
}

impl Iterator for Numbers<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&number| number < self.count)
    }
}

impl Threads {
    pub fn new(helpers: usize, spawn: Spawn) -> Self {
        Self { shared: Arc::default(), wanted: helpers, spawn, helpers: Vec::new() }
    }

    /// Deals out the numbers below `count` to whichever thread is free. `work` takes the thread's number too.
    pub fn share<E: Send>(
        &mut self,
        count: usize,
        work: impl Fn(usize, &mut Numbers) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let (next, failure) = (AtomicUsize::new(0), Mutex::new(None));
        let work = |thread: usize| {
            if let Err(error) = work(thread, &mut Numbers { next: &next, count }) {
                next.store(count, Relaxed);
                lock(&failure).get_or_insert(error);
            }
        };
        if count > 1 {
            self.run(&work)
        } else {
            work(0)
        }
        lock(&failure).take().map_or(Ok(()), Err)
    }

    /// Runs `work` on this thread, and on each helper that comes in time.
    #[allow(unsafe_code, reason = "the helpers outlive the work that they borrow")]
    fn run(&mut self, work: Work) {
        self.start_helpers();
        // SAFETY: the reference is withdrawn below, panic or not, and this returns only once no helper holds a copy.
        let lent = unsafe { std::mem::transmute::<Work, Work<'static>>(work) };
        self.shared.change(|offer| (offer.work, offer.serial) = (Some(lent), offer.serial + 1));
        let own = catch_unwind(AssertUnwindSafe(|| work(0)));
        lock(&self.shared.offer).work = None;
        let helpers = self.shared.wait_until(|offer| offer.joined == 0).panic.take();
        if let Some(panic) = own.err().or(helpers) {
            resume_unwind(panic);
        }
    }

    fn start_helpers(&mut self) {
        while self.helpers.len() < self.wanted && self.helpers.try_reserve(1).is_ok() {
            let (shared, number) = (self.shared.clone(), self.helpers.len() + 1);
            match (self.spawn)("wavejit-raster", Box::new(move || shared.help(number))) {
                Ok(helper) => self.helpers.push(helper),
                Err(_) => self.wanted = self.helpers.len(),
            }
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.shared.change(|offer| offer.stopping = true);
        self.helpers.clear();
    }
}

impl Shared {
    fn help(&self, number: usize) {
        let mut seen = 0;
        loop {
            let mut offer = self.wait_until(|offer| offer.stopping || offer.serial != seen);
            if offer.stopping {
                return;
            }
            seen = offer.serial;
            let Some(work) = offer.work else { continue };
            offer.joined += 1;
            drop(offer);
            let panic = catch_unwind(AssertUnwindSafe(|| work(number))).err();
            self.change(|offer| (offer.joined, offer.panic) = (offer.joined - 1, offer.panic.take().or(panic)));
        }
    }

    fn change(&self, change: impl FnOnce(&mut Offer)) {
        let mut offer = lock(&self.offer);
        change(&mut offer);
        let has_sleepers = offer.sleepers > 0;
        drop(offer);
        if has_sleepers {
            self.changed.notify_all();
        }
    }

    fn wait_until(&self, ready: impl Fn(&Offer) -> bool) -> MutexGuard<'_, Offer> {
        let start = Instant::now();
        while start.elapsed() < POLL_TIME {
            if let Some(offer) = self.offer.try_lock().ok().filter(|offer| ready(offer)) {
                return offer;
            }
            (0..SPINS_BETWEEN_POLLS).for_each(|_| hint::spin_loop());
            // With more threads than cores, the one that we wait for may need this core.
            thread::yield_now();
        }
        let mut offer = lock(&self.offer);
        offer.sleepers += 1;
        let mut offer = self.changed.wait_while(offer, |offer| !ready(offer)).unwrap_or_else(PoisonError::into_inner);
        offer.sleepers -= 1;
        offer
    }
}
