//! The calls that return a request's result on the caller's thread.

use crate::arguments::{borrow, choose, hand_out, invalid, write};
use crate::binary::wj_binary;
use crate::request::{read_request, wj_request};
use crate::runtime::wj_runtime;
use crate::status::{guard, wj_status};
use std::ffi::{c_char, c_void};
use wavejit_runtime::guest::memory;
use wavejit_runtime::{Binary, Error, ErrorKind, Listing, Request, Result, Runtime};

/// Finds the binary in a cache, shares an equal compile in flight, or compiles it on this thread. Wakes no other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_compile(
    runtime: *const wj_runtime,
    request: *const wj_request,
    binary: *mut *mut wj_binary,
) -> wj_status {
    // SAFETY: the header's contract.
    unsafe { obtain(runtime, request, binary, Runtime::compile) }
}

/// Compiles on this thread with no hashing and no cache, for drivers that have their own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_compile_direct(
    runtime: *const wj_runtime,
    request: *const wj_request,
    binary: *mut *mut wj_binary,
) -> wj_status {
    // SAFETY: the header's contract.
    unsafe { obtain(runtime, request, binary, Runtime::compile_direct) }
}

/// Looks in the caches, and never compiles: a miss is `WJ_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_lookup(
    runtime: *const wj_runtime,
    request: *const wj_request,
    binary: *mut *mut wj_binary,
) -> wj_status {
    let miss = || Error::new(ErrorKind::NotFound, "no cache has the binary");
    // SAFETY: the header's contract.
    unsafe { obtain(runtime, request, binary, |runtime, request| runtime.lookup(request).ok_or_else(miss)) }
}

/// Writes `WJ_HASH_BYTES` that name the request's binary, for this compiler and the runtime's disabled passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_request_key(
    runtime: *const wj_runtime,
    request: *const wj_request,
    key: *mut u8,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { write(key, &borrow(runtime, "runtime")?.0.key(read_request(request)?), "key") })
}

pub const WJ_LISTING_ASSEMBLY: u32 = 0;
pub const WJ_LISTING_IR: u32 = 1;

/// Compiles the request anew and, before returning, lends `receive` the `WJ_LISTING_*` text: `length` bytes and a
/// NUL, once for each stage of the binary. The text is for people; its form is not stable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_listing(
    runtime: *const wj_runtime,
    request: *const wj_request,
    listing: u32,
    receive: Option<unsafe extern "C" fn(user: *mut c_void, text: *const c_char, length: usize)>,
    user: *mut c_void,
) -> wj_status {
    guard(|| {
        let receive = receive.ok_or_else(|| invalid("`receive` is null"))?;
        let listing = choose(listing, &[Listing::Assembly, Listing::Ir], "listing")?;
        // SAFETY: the header's contract.
        let texts = unsafe { borrow(runtime, "runtime")?.0.stage_listings(read_request(request)?, listing) }?;
        for mut text in texts {
            text.try_reserve_exact(1).map_err(|_| memory::exhausted())?;
            text.push('\0');
            // SAFETY: the caller's function, with a text that outlives the call.
            unsafe { receive(user, text.as_ptr().cast(), text.len() - 1) };
        }
        Ok(())
    })
}

unsafe fn obtain(
    runtime: *const wj_runtime,
    request: *const wj_request,
    binary: *mut *mut wj_binary,
    way: impl FnOnce(&Runtime, Request) -> Result<Binary>,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        hand_out(binary, "binary", || way(&borrow(runtime, "runtime")?.0, read_request(request)?).map(wj_binary))
    })
}
