//! How a call reports failure.

use crate::arguments::c_array;
use std::cell::Cell;
use std::ffi::c_char;
use wavejit_runtime::guest::contain_panic;
use wavejit_runtime::{Error, ErrorKind, Result};

/// Later versions may add errors.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum wj_status {
    WJ_OK = 0,
    /// An argument is null, undersized or wrong, or the request contradicts its module.
    WJ_INVALID_ARGUMENT = 1,
    /// The module is not valid SPIR-V.
    WJ_INVALID_MODULE = 2,
    /// Valid, but not implemented: fall back to another compiler.
    WJ_UNSUPPORTED = 3,
    /// Past one of the documented limits.
    WJ_LIMIT_EXCEEDED = 4,
    /// No cache has the binary, and the call may not or cannot compile it.
    WJ_NOT_FOUND = 5,
    WJ_CANCELLED = 6,
    /// The queue is full: submit later, or call `wj_compile`.
    WJ_BUSY = 7,
    /// Serialized data is damaged, or comes from another compiler.
    WJ_BAD_DATA = 8,
    /// The system refused memory or a mapping.
    WJ_SYSTEM_ERROR = 9,
    /// A fault in wavejit. Only this call or job fails.
    WJ_INTERNAL_ERROR = 10,
}

const MESSAGE_BYTES: usize = 1024;

thread_local! {
    // An array, because a destructor would outlive `dlclose`.
    static LAST_ERROR: Cell<[c_char; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
}

/// Why this thread's last failed call failed, in UTF-8; never null. The library owns the text, which lasts until the
/// thread's next call. A fault in a module is named with its word offset.
#[unsafe(no_mangle)]
pub extern "C" fn wj_last_error() -> *const c_char {
    LAST_ERROR.with(|message| message.as_ptr().cast_const().cast())
}

/// Runs the body of an exported function.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> wj_status {
    contain_panic(body).map_or_else(|error| report(&error), |()| wj_status::WJ_OK)
}

#[cold]
pub(crate) fn report(error: &Error) -> wj_status {
    LAST_ERROR.set(c_array(&error.to_string()));
    status_of(error)
}

pub(crate) fn status_of(error: &Error) -> wj_status {
    match error.kind() {
        ErrorKind::InvalidArgument => wj_status::WJ_INVALID_ARGUMENT,
        ErrorKind::InvalidModule => wj_status::WJ_INVALID_MODULE,
        ErrorKind::Unsupported => wj_status::WJ_UNSUPPORTED,
        ErrorKind::LimitExceeded => wj_status::WJ_LIMIT_EXCEEDED,
        ErrorKind::NotFound => wj_status::WJ_NOT_FOUND,
        ErrorKind::Cancelled => wj_status::WJ_CANCELLED,
        ErrorKind::Busy => wj_status::WJ_BUSY,
        ErrorKind::BadData => wj_status::WJ_BAD_DATA,
        ErrorKind::System => wj_status::WJ_SYSTEM_ERROR,
        _ => wj_status::WJ_INTERNAL_ERROR,
    }
}
