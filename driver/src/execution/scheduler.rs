//! Runs submitted batches, one at a time, since a single dispatch already fills every core.
//!
//! A batch runs on the device's own thread, or on an application thread that would otherwise sleep
//! without a time limit. That saves two wake-ups for the common submit-then-wait.

use super::Executor;
use super::command::Commands;
use crate::error::{Error, Result, catch};
use crate::fallible;
use crate::log::Log;
use crate::object::sync::{Counter, Fence, Point};
use crate::physical::limits::QUEUE_COUNT;
use ash::vk;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use wavejit::guest::Worker;

/// The timeout that never ends.
pub const FOREVER: u64 = u64::MAX;
/// How long a thread that spins on a fence may be put to sleep, leaving its core to the dispatch.
const SPINNER_NAP_NANOS: u64 = 1_000_000;

#[derive(Default)]
pub struct Batch {
    pub waits: Vec<Point>,
    pub commands: Vec<Commands>,
    pub signals: Vec<Point>,
}

impl Batch {
    fn only_signals(&self) -> bool {
        self.waits.is_empty() && self.commands.iter().all(|commands| commands.is_empty())
    }
}

#[derive(Default)]
struct State {
    queues: [VecDeque<Batch>; QUEUE_COUNT],
    /// The queue whose batch is running.
    running: Option<usize>,
    /// Queues take turns, starting after this one.
    last_run: usize,
    thread: Option<Worker>,
    stopping: bool,
}

impl State {
    fn is_ready(&self, queue: usize) -> bool {
        self.queues[queue].front().is_some_and(|batch| batch.waits.iter().all(Point::is_reached))
    }

    fn next_ready(&self) -> Option<usize> {
        let mut turns = (1..=QUEUE_COUNT).map(|step| (self.last_run + step) % QUEUE_COUNT);
        turns.find(|&queue| self.running.is_none() && self.is_ready(queue))
    }

    fn is_idle(&self, queue: usize) -> bool {
        self.queues[queue].is_empty() && self.running != Some(queue)
    }
}

pub struct Scheduler {
    executor: Executor,
    pub log: Arc<Log>,
    /// The simulator starts threads, which must not inherit the signal mask of an application's thread.
    is_simulated: bool,
    state: Mutex<State>,
    /// Wakes the device's thread.
    work: Condvar,
    /// Wakes whoever waits for a counter or an idle queue.
    progress: Condvar,
    lost: AtomicBool,
}

impl Scheduler {
    pub fn new(executor: Executor, log: Arc<Log>, is_simulated: bool) -> Arc<Self> {
        let (state, work, progress, lost) = Default::default();
        Arc::new(Self { executor, log, is_simulated, state, work, progress, lost })
    }

    pub fn check_alive(&self) -> Result<()> {
        if self.lost.load(Ordering::Acquire) { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
    }

    pub fn submit(self: &Arc<Self>, queue: usize, mut batches: Vec<Batch>, fence: Option<&Fence>) -> Result<()> {
        self.check_alive()?;
        fallible::check_reserve()?;
        if let Some(fence) = fence {
            match batches.last_mut() {
                Some(last) => last.signals.push(fence.point()),
                None => batches.push(Batch { signals: vec![fence.point()], ..Batch::default() }),
            }
        }
        let mut state = self.state.lock();
        // Waking a thread would take far longer than this.
        if state.is_idle(queue) && batches.iter().all(Batch::only_signals) {
            batches.iter().flat_map(|batch| &batch.signals).for_each(Point::signal);
            drop(state);
            self.wake_all();
            return Ok(());
        }
        if state.thread.is_none() {
            state.thread = Some(self.start_thread()?);
        }
        state.queues[queue].try_reserve(batches.len())?;
        state.queues[queue].extend(batches);
        self.offer_work(&state);
        Ok(())
    }

    /// Sets a counter from the host, and wakes whoever waits for it.
    pub fn set(&self, counter: &Counter, value: u64) {
        counter.set(value);
        self.wake_all();
    }

    pub fn signal(&self, point: &Point) {
        point.signal();
        self.wake_all();
    }

    fn wake_all(&self) {
        self.offer_work(&self.state.lock());
        self.progress.notify_all();
    }

    /// Fails with `VK_TIMEOUT` if `done` does not hold in time.
    pub fn wait(&self, timeout_nanos: u64, done: impl Fn() -> bool) -> Result<()> {
        self.wait_for_state(timeout_nanos, |_| done())
    }

    pub fn wait_idle(&self, queues: impl Iterator<Item = usize> + Clone) -> Result<()> {
        self.wait_for_state(FOREVER, |state| queues.clone().all(|queue| state.is_idle(queue)))
    }

    /// Whether the fence is signalled.
    pub fn poll(&self, fence: &Fence) -> Result<bool> {
        if !fence.counter.is_set() && fence.polls.is_spinning() {
            // A timeout and a lost device are both found again below.
            let _ = self.wait(SPINNER_NAP_NANOS, || fence.counter.is_set());
        }
        self.check_alive()?;
        let signalled = fence.counter.is_set();
        if !signalled {
            fence.polls.note_miss();
        }
        Ok(signalled)
    }

    /// Ends the device's thread, after the batch that it is running.
    pub fn stop(&self) {
        let thread = {
            let mut state = self.state.lock();
            state.stopping = true;
            // Ends a wait for an event that nobody will set.
            self.lost.store(true, Ordering::Release);
            state.thread.take()
        };
        self.work.notify_one();
        self.progress.notify_all();
        drop(thread);
    }

    fn start_thread(self: &Arc<Self>) -> Result<Worker> {
        let scheduler = self.clone();
        Worker::spawn("wavejit-queue", move || scheduler.serve()).map_err(|error| {
            Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("cannot start the queue's thread: {error}"))
        })
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.stopping {
            if !self.run_next(&mut state) {
                self.work.wait(&mut state);
            }
        }
    }

    fn offer_work(&self, state: &State) {
        if state.next_ready().is_some() {
            self.work.notify_one();
        }
    }

    fn wait_for_state(&self, timeout_nanos: u64, done: impl Fn(&State) -> bool) -> Result<()> {
        let deadline = (timeout_nanos != FOREVER).then(|| Instant::now() + Duration::from_nanos(timeout_nanos));
        let mut state = self.state.lock();
        while self.check_alive().is_ok() && !done(&state) {
            match deadline {
                Some(deadline) if Instant::now() >= deadline => return Err(vk::Result::TIMEOUT.into()),
                Some(deadline) => _ = self.progress.wait_until(&mut state, deadline),
                None if !self.is_simulated && self.run_next(&mut state) => {}
                None => self.progress.wait(&mut state),
            }
        }
        self.offer_work(&state);
        self.check_alive()
    }

    /// Runs a batch if one is ready and no other thread is running one.
    fn run_next(&self, state: &mut MutexGuard<'_, State>) -> bool {
        let Some(queue) = state.next_ready() else { return false };
        let Some(batch) = state.queues[queue].pop_front() else { return false };
        (state.running, state.last_run) = (Some(queue), queue);
        MutexGuard::unlocked(state, || self.run(batch));
        state.running = None;
        self.progress.notify_all();
        true
    }

    fn run(&self, batch: Batch) {
        batch.waits.iter().for_each(Point::end_wait);
        let run_commands = || {
            self.check_alive()?;
            let wait_for = |event: &Counter| self.wait(FOREVER, || event.is_set());
            self.executor.run_batch(&batch.commands, &wait_for)
        };
        match catch(run_commands) {
            Ok(()) => batch.signals.iter().for_each(Point::signal),
            Err(error) => {
                self.log.report(&error.within("the device is lost"));
                self.lost.store(true, Ordering::Release);
            }
        }
    }
}
