//! Pipeline libraries and dynamic state.

use crate::arguments::{borrow, hand_out};
use crate::binary::wj_binary;
use crate::graphics::{read_state, wj_pipeline_state};
use crate::runtime::wj_runtime;
use crate::status::{guard, wj_status};

/// Makes a pipeline of stages that were compiled as libraries or with dynamic state. It compiles no shader, only a
/// prolog and an epilog the first time that it meets their state, and takes microseconds: call it at the draw if need
/// be. `state` is the whole pipeline's, with the current values of what is dynamic. `fragment` is null if `vertex`
/// has both stages, or if there is no fragment shader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_link(
    runtime: *const wj_runtime,
    vertex: *const wj_binary,
    fragment: *const wj_binary,
    state: *const wj_pipeline_state,
    binary: *mut *mut wj_binary,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        hand_out(binary, "binary", || {
            let (vertex, fragment) = (&borrow(vertex, "vertex")?.0, fragment.as_ref().map(|fragment| &fragment.0));
            borrow(runtime, "runtime")?.0.link(vertex, fragment, &read_state(state)?).map(wj_binary)
        })
    })
}
