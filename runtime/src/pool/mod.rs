//! The threads that compile in the background, and the queues that feed them.
//!
//! A `Task` is one compile; each `Job` is one caller's interest in it. Whoever claims a task runs it, be that a
//! worker or a thread that waits for it. Queues hold only hints, which are skipped once their task is claimed.

mod callbacks;
mod job;
#[cfg(test)]
mod tests;

pub use job::{Callback, Job};

use crate::guest::{self, Lock, Locked, Section, ThreadId, Worker, contain_panic};
use crate::{Binary, Error, ErrorKind, Key, Request, Result};
use crossbeam_queue::SegQueue;
use job::Ticket;
use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Warm-up.
    Low,
    #[default]
    Normal,
    /// Needed now.
    High,
}

const PRIORITIES: usize = Priority::High as usize + 1;

/// The work that the pool schedules.
pub trait Producer: Send + Sync {
    fn produce(&self, request: &Request, key: Option<&Key>) -> Result<Binary>;

    fn note_shared(&self);
}

pub struct Pool(Arc<Shared>);

struct Shared {
    producer: Arc<dyn Producer>,
    queue_limit: usize,
    queues: [SegQueue<TaskId>; PRIORITIES],
    /// Changes when there is news for idle workers, or for the thread that shuts the pool down. They sleep on it.
    news: AtomicU32,
    /// Set under the lock.
    stopping: AtomicBool,
    state: Lock<State>,
}

/// Equal requests have one id, if they have a key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TaskId {
    Key(Key),
    Serial(u64),
}

struct Task {
    request: Arc<Request>,
    priority: Priority,
    claimed: bool,
    tickets: Vec<Arc<Ticket>>,
}

#[derive(Default)]
struct State {
    generation: u32,
    tasks: HashMap<TaskId, Task>,
    /// Unclaimed tasks, by priority.
    waiting: [usize; PRIORITIES],
    serial: u64,
    /// `None` until the cores have been counted.
    max_workers: Option<usize>,
    workers: Vec<Worker>,
    idle_workers: usize,
    /// The threads that run a task now, be they ours or waiters.
    runners: Vec<ThreadId>,
}

impl Pool {
    pub fn new(producer: Arc<dyn Producer>, max_workers: Option<usize>, queue_limit: usize) -> Self {
        let state = Lock::new(State { generation: guest::generation(), max_workers, ..State::default() });
        let (queues, news, stopping) = Default::default();
        Self(Arc::new(Shared { producer, queue_limit, queues, news, stopping, state }))
    }

    pub fn check_open(&self) -> Result<()> {
        let closed = || Error::new(ErrorKind::Cancelled, "the runtime is being destroyed");
        if self.0.stopping.load(SeqCst) { Err(closed()) } else { Ok(()) }
    }

    /// Produces the binary without waking a worker.
    pub fn run_here(&self, request: Request, key: Key) -> Result<Binary> {
        let (id, ticket) = (TaskId::Key(key), Arc::new(Ticket::new(None)));
        let mut state = self.0.lock();
        self.0.enrol(&mut state, id, request, Priority::Low, &ticket);
        let claim = state.claim(id);
        drop(state);
        if let Some(request) = claim {
            self.0.run(id, &request);
        }
        ticket.wait()
    }

    pub fn submit(
        &self,
        request: Request,
        key: Option<Key>,
        priority: Priority,
        callback: Option<Callback>,
    ) -> Result<Job> {
        let ticket = Arc::new(Ticket::new(callback));
        let mut state = self.0.lock();
        self.check_open()?;
        state.serial += 1;
        let id = key.map_or(TaskId::Serial(state.serial), TaskId::Key);
        if !state.tasks.contains_key(&id) && state.waiting[priority as usize] >= self.0.queue_limit {
            drop(state);
            return Err(Error::new(ErrorKind::Busy, format!("{} jobs are waiting already", self.0.queue_limit)));
        }
        state.tasks.try_reserve(1).map_err(|_| guest::memory::exhausted())?;
        let mut claim = None;
        if self.0.enrol(&mut state, id, request, priority, &ticket) {
            if self.0.find_worker(&mut state) {
                self.0.queues[priority as usize].push(id);
            } else {
                claim = state.claim(id);
            }
        }
        drop(state);
        if let Some(request) = claim {
            self.0.run(id, &request);
        }
        Ok(Job::new(ticket, Arc::downgrade(&self.0), id))
    }

    /// Cancels what has not started and waits for what has, so that no callback and no log line comes afterwards.
    pub fn shut_down(&self) {
        let mut state = self.0.lock();
        self.0.stopping.store(true, SeqCst);
        let abandoned: Vec<_> = state.tasks.extract_if(|_, task| !task.claimed).map(|(_, task)| task.tickets).collect();
        let workers = mem::take(&mut state.workers);
        drop(state);
        self.0.wake_all();
        abandoned.iter().flatten().for_each(Ticket::cancel);
        callbacks::catch_up();
        self.0.wait_for_other_runners();
        drop(workers);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shut_down();
    }
}

impl State {
    fn claim(&mut self, id: TaskId) -> Option<Arc<Request>> {
        let task = self.tasks.get_mut(&id).filter(|task| !task.claimed)?;
        task.claimed = true;
        self.runners.push(ThreadId::current());
        self.waiting[task.priority as usize] -= 1;
        Some(task.request.clone())
    }
}

impl Shared {
    /// A forked child starts afresh: the threads stayed with the parent, and so do their tasks and callbacks.
    fn lock(&self) -> Locked<'_, State> {
        let mut state = self.state.lock();
        if state.generation != guest::generation() {
            let fresh = State { generation: guest::generation(), max_workers: state.max_workers, ..State::default() };
            mem::forget(mem::replace(&mut *state, fresh));
        }
        state
    }

    /// Adds a ticket to the task, which may be new. Returns whether it now belongs in the queue of `priority`.
    fn enrol(&self, state: &mut State, id: TaskId, request: Request, priority: Priority, ticket: &Arc<Ticket>) -> bool {
        let Some(task) = state.tasks.get_mut(&id) else {
            let tickets = vec![ticket.clone()];
            state.tasks.insert(id, Task { request: Arc::new(request), priority, claimed: false, tickets });
            state.waiting[priority as usize] += 1;
            return true;
        };
        self.producer.note_shared();
        task.tickets.push(ticket.clone());
        if !task.request.has_all_modules() && request.has_all_modules() {
            task.request = Arc::new(request);
        }
        let overtakes = !task.claimed && priority > task.priority;
        if overtakes {
            state.waiting[mem::replace(&mut task.priority, priority) as usize] -= 1;
            state.waiting[priority as usize] += 1;
        }
        overtakes
    }

    /// Wakes or starts a worker if that would help. Returns whether there is any.
    fn find_worker(self: &Arc<Self>, state: &mut State) -> bool {
        if state.idle_workers > 0 {
            self.news.fetch_add(1, SeqCst);
            atomic_wait::wake_one(&self.news);
        }
        let short_handed = state.waiting.iter().sum::<usize>() > state.idle_workers;
        if short_handed && state.workers.len() < *state.max_workers.get_or_insert_with(guest::cores) {
            let shared = self.clone();
            state.workers.extend(Worker::spawn("wavejit-compile", move || shared.work()).ok());
        }
        !state.workers.is_empty()
    }

    fn work(&self) {
        loop {
            if let Some(id) = self.next_hint() {
                self.help_with(id);
                continue;
            }
            // Hints are pushed under the lock, so none can slip in between this look and the sleep.
            let mut state = self.lock();
            if self.stopping.load(SeqCst) {
                return;
            }
            if self.queues.iter().all(SegQueue::is_empty) {
                let news = self.news.load(SeqCst);
                state.idle_workers += 1;
                drop(state);
                atomic_wait::wait(&self.news, news);
                self.lock().idle_workers -= 1;
            }
        }
    }

    fn next_hint(&self) -> Option<TaskId> {
        let _section = Section::enter();
        self.queues.iter().rev().find_map(SegQueue::pop)
    }

    /// Runs the task, unless someone else has claimed it.
    fn help_with(&self, id: TaskId) {
        let claim = self.lock().claim(id);
        if let Some(request) = claim {
            self.run(id, &request);
        }
    }

    /// Runs a task that this thread has claimed, and its callbacks.
    fn run(&self, id: TaskId, request: &Arc<Request>) {
        let key = if let TaskId::Key(key) = &id { Some(key) } else { None };
        let result = contain_panic(|| self.producer.produce(request, key));
        let mut state = self.lock();
        // Meanwhile, a request with the module itself may have joined one with only its digest.
        let better = state.tasks.get(&id).map(|task| &task.request).filter(|latest| !Arc::ptr_eq(latest, request));
        if let Some(request) = better.filter(|_| result.is_err()).cloned() {
            drop(state);
            return self.run(id, &request);
        }
        let tickets = state.tasks.remove(&id).map_or_else(Vec::new, |task| task.tickets);
        drop(state);
        tickets.iter().for_each(|ticket| ticket.finish(result.clone()));

        let mut state = self.lock();
        let position = state.runners.iter().position(|&runner| runner == ThreadId::current());
        position.map(|position| state.runners.swap_remove(position));
        if self.stopping.load(SeqCst) {
            self.wake_all();
        }
    }

    fn wake_all(&self) {
        self.news.fetch_add(1, SeqCst);
        atomic_wait::wake_all(&self.news);
    }

    /// A callback may shut the pool down, so its own thread does not count.
    fn wait_for_other_runners(&self) {
        loop {
            let news = self.news.load(SeqCst);
            if self.lock().runners.iter().all(|&runner| runner == ThreadId::current()) {
                return;
            }
            atomic_wait::wait(&self.news, news);
        }
    }

    /// Takes the ticket off its task, and drops a task that nobody wants. Returns whether the ticket was there.
    fn withdraw(&self, id: TaskId, ticket: &Arc<Ticket>) -> bool {
        let state = &mut *self.lock();
        let Some(task) = state.tasks.get_mut(&id) else { return false };
        let found = task.tickets.extract_if(.., |other| Arc::ptr_eq(other, ticket)).count() > 0;
        if task.tickets.is_empty() && !task.claimed {
            state.waiting[task.priority as usize] -= 1;
            state.tasks.remove(&id);
        }
        found
    }
}
