//! Running x86-64 code in this process.

use crate::arguments::{borrow, invalid, size_tagged, tagged};
use crate::binary::wj_binary;
use crate::layout::wj_root_block;
use crate::runtime::wj_runtime;
use crate::status::{guard, wj_status};
use wavejit_runtime::Grid;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_dispatch_info {
    pub struct_size: usize,
    /// Its `group_counts` are what the shader reads as `NumWorkgroups`, so fill them in too.
    pub root: *const wj_root_block,
    /// The id of the first workgroup.
    pub base: [u32; 3],
    pub count: [u32; 3],
}
size_tagged!(wj_dispatch_info);

/// Runs the workgroups on this thread and, where that pays, on the runtime's, and returns when all have ended.
/// The shader is native code in your process: all that it can reach from the root block must be valid. Code that this
/// CPU cannot run is `WJ_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_dispatch(
    runtime: *const wj_runtime,
    binary: *const wj_binary,
    info: *const wj_dispatch_info,
) -> wj_status {
    // SAFETY: the header's contract, with the promise above.
    guard(|| unsafe {
        let wj_dispatch_info { root, base, count, .. } = tagged(info, "info")?;
        if root.is_null() {
            return Err(invalid("`root` is null"));
        }
        borrow(runtime, "runtime")?.0.dispatch(&borrow(binary, "binary")?.0, root.cast(), Grid { base, count })
    })
}
