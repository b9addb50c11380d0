//! One caller's handle on a compile.

use super::{Shared, TaskId, callbacks};
use crate::guest::{self, Lock, contain_panic};
use crate::{Binary, Error, ErrorKind, Result};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Weak};

/// Hears how a job ended. It must not wait for a job.
pub type Callback = Box<dyn FnOnce(&Result<Binary>) + Send>;

/// A submitted request. Dropping the handle does not cancel it, and the handle may outlive the runtime.
pub struct Job {
    ticket: Arc<Ticket>,
    task: Option<(Weak<Shared>, TaskId)>,
}

impl Job {
    pub(super) fn new(ticket: Arc<Ticket>, pool: Weak<Shared>, id: TaskId) -> Self {
        Self { ticket, task: Some((pool, id)) }
    }

    pub(crate) fn finished(binary: Binary, callback: Option<Callback>) -> Self {
        let ticket = Arc::new(Ticket::new(callback));
        ticket.finish(Ok(binary));
        Self { ticket, task: None }
    }

    /// Whether `wait` would return at once.
    pub fn is_finished(&self) -> bool {
        self.ticket.phase.load(SeqCst) == FINISHED || self.ticket.is_lost_in_fork()
    }

    /// If no thread has started the job, this one runs it.
    pub fn wait(&self) -> Result<Binary> {
        if self.ticket.is_lost_in_fork() {
            return Err(cancelled());
        }
        if let Some((pool, id)) = self.unfinished_task() {
            pool.help_with(id);
        }
        if !self.is_finished() {
            callbacks::catch_up();
        }
        self.ticket.wait()
    }

    /// Ends the job as cancelled, unless it is ending already. A compile that has started goes on into the cache.
    pub fn cancel(&self) {
        if self.unfinished_task().is_some_and(|(pool, id)| pool.withdraw(id, &self.ticket)) {
            self.ticket.cancel();
        }
    }

    fn unfinished_task(&self) -> Option<(Arc<Shared>, TaskId)> {
        let (pool, id) = self.task.as_ref().filter(|_| !self.is_finished())?;
        Some((pool.upgrade()?, *id))
    }
}

const PENDING: u32 = 0;
const AWAITED: u32 = 1;
const FINISHED: u32 = 2;

/// Where a job's result arrives.
pub(super) struct Ticket {
    generation: u32,
    /// Waiters sleep on this.
    phase: AtomicU32,
    callback: Lock<Option<Callback>>,
    result: Lock<Option<Result<Binary>>>,
}

impl Ticket {
    pub fn new(callback: Option<Callback>) -> Self {
        let (callback, result) = (Lock::new(callback), Lock::new(None));
        Self { generation: guest::generation(), phase: AtomicU32::new(PENDING), callback, result }
    }

    /// A job that was unfinished at a fork is the parent's.
    pub fn is_lost_in_fork(&self) -> bool {
        self.generation != guest::generation() && self.phase.load(SeqCst) != FINISHED
    }

    pub fn finish(self: &Arc<Self>, result: Result<Binary>) {
        let has_callback = self.callback.lock().is_some();
        if has_callback { callbacks::deliver(self, result) } else { self.call_back_and_publish(result) }
    }

    pub fn call_back_and_publish(&self, result: Result<Binary>) {
        let callback = self.callback.lock().take();
        if let Some(callback) = callback {
            // The job has its result, whatever becomes of the callback.
            let _ = contain_panic(|| {
                callback(&result);
                Ok(())
            });
        }
        *self.result.lock() = Some(result);
        if self.phase.swap(FINISHED, SeqCst) == AWAITED {
            atomic_wait::wake_all(&self.phase);
        }
    }

    pub fn cancel(self: &Arc<Self>) {
        self.finish(Err(cancelled()));
    }

    pub fn wait(&self) -> Result<Binary> {
        while self.phase.fetch_max(AWAITED, SeqCst) != FINISHED {
            atomic_wait::wait(&self.phase, AWAITED);
        }
        self.result.lock().clone().expect("a finished job has a result")
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the job was cancelled")
}
