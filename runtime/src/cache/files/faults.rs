//! Lets tests fail this thread's I/O calls. Outside tests it compiles to nothing.

#[cfg(not(test))]
pub use absent::*;
#[cfg(test)]
pub use present::*;

#[cfg(not(test))]
mod absent {
    pub fn inject() -> std::io::Result<()> {
        Ok(())
    }

    pub fn torn_length(length: usize) -> usize {
        length
    }
}

#[cfg(test)]
mod present {
    use std::cell::{Cell, RefCell};
    use std::io;
    use std::ops::Range;

    thread_local! {
        static CALLS: Cell<usize> = const { Cell::new(0) };
        static FAILING: RefCell<Option<(io::ErrorKind, Range<usize>)>> = const { RefCell::new(None) };
    }

    /// Runs `body` with the calls of these numbers failing, and returns how many it made.
    pub fn failing(calls: Range<usize>, body: impl FnOnce()) -> usize {
        failing_with(io::ErrorKind::StorageFull, calls, body)
    }

    pub fn failing_with(kind: io::ErrorKind, calls: Range<usize>, body: impl FnOnce()) -> usize {
        CALLS.set(0);
        FAILING.set(Some((kind, calls)));
        body();
        FAILING.set(None);
        CALLS.get()
    }

    pub fn inject() -> io::Result<()> {
        let call = CALLS.replace(CALLS.get() + 1);
        FAILING.with_borrow(|failing| match failing {
            Some((kind, calls)) if calls.contains(&call) => Err((*kind).into()),
            _ => Ok(()),
        })
    }

    /// Writes become two calls, so that a failure can fall between the halves.
    pub fn torn_length(length: usize) -> usize {
        if FAILING.with_borrow(Option::is_some) { length / 2 } else { length }
    }
}
