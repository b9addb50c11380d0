//! The threads that help a caller with its dispatch.
//!
//! The caller puts its work on offer and starts on it. Helpers that are awake join in; the caller then withdraws the
//! offer, and waits only for those who joined. So a helper that is asleep or descheduled delays nobody.

use super::work::Work;
use super::workspace::Workspace;
use crate::guest::Worker;
use crossbeam_utils::CachePadded;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

/// How long a thread spins before it sleeps: a few times the cost of a wake-up, and longer than the usual gap
/// between two dispatches of one command buffer.
pub const SPIN_TIME: Duration = Duration::from_micros(150);

// The fields of `Offer::state`.
const JOINED: u32 = 0xfff;
const OPEN: u32 = 1 << 12;
const CALLER_SLEEPS: u32 = 1 << 13;
const SERIAL_UNIT: u32 = 1 << 14;

pub const MAX_HELPERS: usize = JOINED as usize;

pub struct Helpers {
    shared: Arc<Shared>,
    size: usize,
    /// Empty until the first wake-up.
    threads: Vec<Worker>,
}

#[derive(Default)]
struct Shared {
    offer: CachePadded<Offer>,
    awake: AtomicU32,
    /// Helpers sleep on this.
    alarm: AtomicU32,
    stopping: AtomicBool,
}

#[derive(Default)]
struct Offer {
    state: AtomicU32,
    work: AtomicPtr<Work<'static>>,
}

impl Helpers {
    pub fn new(size: usize) -> Self {
        Self { shared: Arc::default(), size, threads: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_awake(&self) -> bool {
        self.shared.awake.load(SeqCst) as usize >= self.size
    }

    pub fn wake(&mut self) {
        while self.threads.len() < self.size {
            let shared = self.shared.clone();
            match Worker::spawn("wavejit-run", move || shared.help()) {
                Ok(helper) => self.threads.push(helper),
                Err(_) => self.size = self.threads.len(),
            }
        }
        self.shared.ring_alarm();
    }

    /// Keeps the work on offer while `body` runs, and returns once no helper has a part of it.
    ///
    /// # Safety
    /// As for `Work::run`.
    pub unsafe fn offering(&mut self, work: &Work, body: impl FnOnce(&mut Self)) {
        struct Withdraw(Arc<Shared>);
        impl Drop for Withdraw {
            fn drop(&mut self) {
                self.0.offer.withdraw();
            }
        }
        let _withdraw = Withdraw(self.shared.clone());
        let offer = &self.shared.offer;
        offer.work.store(ptr::from_ref(work).cast_mut().cast(), SeqCst);
        offer.state.store(serial(offer.state.load(SeqCst)).wrapping_add(SERIAL_UNIT) | OPEN, SeqCst);
        body(self);
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        self.shared.stopping.store(true, SeqCst);
        self.shared.ring_alarm();
    }
}

fn serial(state: u32) -> u32 {
    state & !(SERIAL_UNIT - 1)
}

impl Offer {
    fn withdraw(&self) {
        if self.state.fetch_and(!OPEN, SeqCst) & JOINED == 0 || spin_until(|| self.state.load(SeqCst) & JOINED == 0) {
            return;
        }
        loop {
            let state = self.state.fetch_or(CALLER_SLEEPS, SeqCst) | CALLER_SLEEPS;
            if state & JOINED == 0 {
                return;
            }
            atomic_wait::wait(&self.state, state);
        }
    }

    /// Runs chunks until there are none, if the offer is still open. Returns the serial that it has seen.
    fn take_part(&self, workspace: &mut Workspace) -> u32 {
        let state = match self.state.fetch_update(SeqCst, SeqCst, |state| (state & OPEN != 0).then_some(state + 1)) {
            Ok(state) => state,
            Err(state) => return serial(state),
        };
        // SAFETY: the work stays alive until all who joined have left.
        let work = unsafe { &*self.work.load(SeqCst) };
        // Without a workspace, this thread leaves the work to the others.
        if let Ok(workspace) = workspace.reserve(work.code, work.routines) {
            for chunk in work.chunks((state & JOINED) as usize + 1) {
                // SAFETY: the promise made to `offering`.
                unsafe { work.run(chunk, workspace) };
            }
        }
        if self.state.fetch_sub(1, SeqCst) & (CALLER_SLEEPS | JOINED) == CALLER_SLEEPS | 1 {
            atomic_wait::wake_one(&self.state);
        }
        serial(state)
    }
}

impl Shared {
    fn ring_alarm(&self) {
        self.alarm.fetch_add(1, SeqCst);
        atomic_wait::wake_all(&self.alarm);
    }

    fn help(&self) {
        let (mut workspace, mut seen) = (Workspace::default(), 0);
        loop {
            self.awake.fetch_add(1, SeqCst);
            while spin_until(|| serial(self.offer.state.load(SeqCst)) != seen) {
                seen = self.offer.take_part(&mut workspace);
            }
            workspace.trim();
            // A caller offers before it looks who is awake, so either it sees this or we see its offer.
            let alarm = self.alarm.load(SeqCst);
            self.awake.fetch_sub(1, SeqCst);
            if self.stopping.load(SeqCst) {
                return;
            }
            if serial(self.offer.state.load(SeqCst)) == seen {
                atomic_wait::wait(&self.alarm, alarm);
            }
        }
    }
}

/// Returns false if `SPIN_TIME` passes first.
fn spin_until(ready: impl Fn() -> bool) -> bool {
    const SPINS_BETWEEN_YIELDS: u32 = 128;
    let mut start = None;
    loop {
        for _ in 0..SPINS_BETWEEN_YIELDS {
            if ready() {
                return true;
            }
            hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME {
            return ready();
        }
        // With more threads than cores, the one that we wait for may need this core.
        thread::yield_now();
    }
}
