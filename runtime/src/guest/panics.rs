//! Keeping our panics to ourselves.

use crate::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::thread;

thread_local! {
    static CONTAINING_PANICS: Cell<bool> = const { Cell::new(false) };
}

/// Turns a panic into an error, and prints nothing. Panics elsewhere still reach the hook that was there.
pub fn contain_panic<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOKED: Once = Once::new();
    if !thread::panicking() {
        HOOKED.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !CONTAINING_PANICS.get() {
                    previous(panic);
                }
            }));
        });
    }
    let outer = CONTAINING_PANICS.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    CONTAINING_PANICS.set(outer);
    result.unwrap_or_else(|payload| {
        if let Some(error) = payload.downcast_ref::<Error>() {
            return Err(error.clone());
        }
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::new(ErrorKind::Internal, format!("internal error: {}", text.unwrap_or("a panic"))))
    })
}

/// Leaves the nearest `contain_panic` with this error, from code that cannot return one.
pub fn unwind_with(error: Error) -> ! {
    panic::resume_unwind(Box::new(error))
}
