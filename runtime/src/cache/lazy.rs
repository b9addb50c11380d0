//! Files that are opened when needed, and again in a forked child or after a failure.

use crate::guest::{self, Lock};
use std::io;
use std::sync::Arc;

pub struct Lazy<T>(Lock<State<T>>);

enum State<T> {
    Closed,
    /// A forked child would share its parent's file locks, and may have closed the descriptors.
    Open {
        value: Arc<T>,
        generation: u32,
    },
    Failed(io::ErrorKind),
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(Lock::new(State::Closed))
    }
}

impl<T> Lazy<T> {
    /// Each call tries again, since a shortage passes. A failure like the one before it is `None`, to spare the log.
    pub fn get(&self, open: impl FnOnce() -> io::Result<T>) -> io::Result<Option<Arc<T>>> {
        let (mut state, now) = (self.0.lock(), guest::generation());
        if let State::Open { value, generation } = &*state
            && *generation == now
        {
            return Ok(Some(value.clone()));
        }
        match open().map(Arc::new) {
            Ok(value) => {
                *state = State::Open { value: value.clone(), generation: now };
                Ok(Some(value))
            }
            Err(error) if matches!(*state, State::Failed(kind) if kind == error.kind()) => Ok(None),
            Err(error) => {
                *state = State::Failed(error.kind());
                Err(error)
            }
        }
    }

    pub fn close(&self) {
        *self.0.lock() = State::Closed;
    }
}
