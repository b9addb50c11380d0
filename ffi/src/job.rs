//! Compiling in the background.

use crate::arguments::{borrow, choose, hand_out, release};
use crate::binary::wj_binary;
use crate::request::{read_request, wj_request};
use crate::runtime::{UserPointer, wj_runtime};
use crate::status::{guard, report, wj_status};
use std::ffi::c_void;
use std::ptr;
use wavejit_runtime::{Callback, Job, Priority};

/// A submitted request. In the child of a `fork`, a job that had not finished counts as cancelled.
pub struct wj_job(Job);

pub const WJ_PRIORITY_NORMAL: u32 = 0;
/// Needed now: overtakes the others.
pub const WJ_PRIORITY_HIGH: u32 = 1;
/// Warm-up.
pub const WJ_PRIORITY_LOW: u32 = 2;

/// Hears how a job ended, on whichever thread ended it and with no lock held. It owns `binary`; where that is null,
/// `wj_last_error` says why. It must not wait for a job. It may submit more: callbacks never nest, so those of jobs
/// that end at once run after it has returned.
pub type wj_job_callback = Option<unsafe extern "C" fn(user: *mut c_void, status: wj_status, binary: *mut wj_binary)>;

/// Does what `wj_compile` does on one of the runtime's threads. `callback` may be null. If this call succeeds, it runs
/// exactly once, before the job counts as finished and perhaps before this call returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_submit(
    runtime: *const wj_runtime,
    request: *const wj_request,
    priority: u32,
    callback: wj_job_callback,
    user: *mut c_void,
    job: *mut *mut wj_job,
) -> wj_status {
    let user = UserPointer(user);
    let callback = callback.map(|callback| -> Callback {
        Box::new(move |result| {
            let (status, binary) = match result {
                Ok(binary) => (wj_status::WJ_OK, Box::into_raw(Box::new(wj_binary(binary.clone())))),
                Err(error) => (report(error), ptr::null_mut()),
            };
            // SAFETY: the header lets any thread make this call.
            unsafe { callback(user.get(), status, binary) }
        })
    });
    let submit = || {
        let priority = choose(priority, &[Priority::Normal, Priority::High, Priority::Low], "priority")?;
        // SAFETY: the header's contract.
        unsafe { borrow(runtime, "runtime")?.0.submit(read_request(request)?, priority, callback).map(wj_job) }
    };
    // SAFETY: the header's contract.
    guard(|| unsafe { hand_out(job, "job", submit) })
}

/// Whether `wj_job_wait` would return at once, as it would for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_job_poll(job: *const wj_job) -> bool {
    // SAFETY: the header's contract.
    unsafe { job.as_ref() }.is_none_or(|job| job.0.is_finished())
}

/// Returns the job's result, as often as asked. If no thread has started the job, this one runs it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_job_wait(job: *const wj_job, binary: *mut *mut wj_binary) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { hand_out(binary, "binary", || borrow(job, "job")?.0.wait().map(wj_binary)) })
}

/// Ends the job with `WJ_CANCELLED`, unless it is ending already. Equal jobs go on, and so does a compile that has
/// started.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_job_cancel(job: *const wj_job) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { borrow(job, "job") }.map(|job| job.0.cancel()))
}

/// Does not cancel the job.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_job_release(job: *mut wj_job) {
    // SAFETY: the header's contract.
    unsafe { release(job) }
}
