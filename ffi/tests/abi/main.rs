//! The C ABI, called as an embedder would.
#![allow(clippy::undocumented_unsafe_blocks, reason = "every call of the ABI is unsafe")]

mod arguments;
mod caching;
mod database;
mod dispatch;
mod graphics;
mod header;
mod layouts;
mod machine;
#[cfg(target_arch = "x86_64")]
mod native_links;
mod radv;
mod reflection;

use std::ffi::CStr;
use std::ptr;
use wavejit::wj_status::*;
use wavejit::*;

/// Writes `index * FACTOR + bias` for each invocation.
const FILL: &str = "#version 450
    layout(local_size_x = 32) in;
    layout(constant_id = 3) const uint FACTOR = 1;
    layout(push_constant) uniform Push { uint bias; };
    layout(binding = 0) buffer Out { uint values[]; };
    void main() { values[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x * FACTOR + bias; }";

fn spirv(glsl: &str) -> Vec<u8> {
    wavejit_test_tools::glsl_for("vulkan1.0", "comp", glsl)
}

fn last_error() -> String {
    unsafe { CStr::from_ptr(wj_last_error()) }.to_str().unwrap().to_owned()
}

#[track_caller]
fn ok(status: wj_status) {
    assert_eq!(status, WJ_OK, "{}", last_error());
}

/// A handle that releases itself.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        unsafe { self.1(self.0) }
    }
}

fn make<T>(
    release: unsafe extern "C" fn(*mut T),
    call: impl FnOnce(*mut *mut T) -> wj_status,
) -> Result<Owned<T>, wj_status> {
    let mut handle = ptr::dangling_mut();
    let status = call(&mut handle);
    assert_eq!(handle.is_null(), status != WJ_OK);
    if status == WJ_OK { Ok(Owned(handle, release)) } else { Err(status) }
}

fn runtime(info: wj_runtime_info) -> Owned<wj_runtime> {
    make(wj_runtime_destroy, |out| unsafe { wj_runtime_create(&info, out) }).unwrap()
}

fn module(spirv: &[u8]) -> Owned<wj_module> {
    make(wj_module_release, |out| unsafe { wj_module_create(spirv.as_ptr().cast(), spirv.len(), out) }).unwrap()
}

fn request(module: &Owned<wj_module>, target: u32) -> wj_request {
    wj_request { module: module.0, target, ..Default::default() }
}

type Way = unsafe extern "C" fn(*const wj_runtime, *const wj_request, *mut *mut wj_binary) -> wj_status;

fn obtain(way: Way, runtime: &Owned<wj_runtime>, request: &wj_request) -> Result<Owned<wj_binary>, wj_status> {
    make(wj_binary_release, |out| unsafe { way(runtime.0, request, out) })
}

#[track_caller]
fn compile(runtime: &Owned<wj_runtime>, request: &wj_request) -> Owned<wj_binary> {
    obtain(wj_compile, runtime, request).unwrap_or_else(|_| panic!("{}", last_error()))
}

fn query(binary: &Owned<wj_binary>) -> (wj_binary_info, &[u8]) {
    let mut info = wj_binary_info::default();
    ok(unsafe { wj_binary_query(binary.0, &mut info) });
    (info, unsafe { std::slice::from_raw_parts(info.code, (info.code_bytes + info.constant_bytes) as usize) })
}

fn counters(runtime: &Owned<wj_runtime>) -> wj_counters {
    let mut counters = wj_counters::default();
    ok(unsafe { wj_runtime_counters(runtime.0, &mut counters) });
    counters
}
