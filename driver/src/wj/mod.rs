//! Safe wrappers of wavejit's C ABI, which is all of wavejit that the driver's compile path may use.

mod binary;
mod format;
mod request;
mod resources;
mod root;
mod runtime;
mod shading;
mod state;
mod target;

pub use binary::Binary;
pub use format::*;
pub use request::*;
pub use resources::*;
pub use root::{DYNAMIC_BUFFERS, Root};
pub use runtime::{Interface, Job, Key, Runtime};
pub use shading::*;
pub use state::*;
pub use target::{Target, compiler_uuid};
pub use wavejit::{WJ_MAX_LAYOUT_SETS as MAX_SETS, WJ_PUSH_CONSTANT_BYTES as PUSH_CONSTANT_BYTES};
pub use wavejit::{
    wj_binary_info as BinaryInfo, wj_binding as Binding, wj_capture as Capture, wj_spec_value as SpecValue,
};

use crate::error::{Error, Result};
use ash::vk;
use std::ffi::CStr;
use std::ptr;
use wavejit::{wj_last_error, wj_status};

#[inline]
fn check(status: wj_status) -> Result<()> {
    let code = match status {
        wj_status::WJ_OK => return Ok(()),
        wj_status::WJ_NOT_FOUND => return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into()),
        wj_status::WJ_SYSTEM_ERROR => vk::Result::ERROR_OUT_OF_HOST_MEMORY,
        _ => vk::Result::ERROR_UNKNOWN,
    };
    // SAFETY: the text is never null, and lasts until this thread's next call.
    Err(Error::new(code, unsafe { CStr::from_ptr(wj_last_error()) }.to_string_lossy()))
}

/// Makes a call that fills in a value.
fn output<T: Default>(call: impl FnOnce(&mut T) -> wj_status) -> Result<T> {
    let mut value = T::default();
    check(call(&mut value)).map(|()| value)
}

/// One of the library's objects, released when this is dropped.
struct Owned<T> {
    object: *mut T,
    release: unsafe extern "C" fn(*mut T),
}

// SAFETY: the header lets any threads use an object, at once too.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: likewise.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    /// `create` is a call that hands out an object, for which `release` is the counterpart.
    fn new(release: unsafe extern "C" fn(*mut T), create: impl FnOnce(&mut *mut T) -> wj_status) -> Result<Self> {
        let mut object = ptr::null_mut();
        check(create(&mut object)).map(|()| Self { object, release })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the object's only owner.
        unsafe { (self.release)(self.object) }
    }
}
