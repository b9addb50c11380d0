//! Pipeline libraries and dynamic state.

use crate::arguments::{borrow, hand_out, release, tagged};
use crate::binary::wj_binary;
use crate::graphics::{read_state, wj_pipeline_state};
use crate::layout::read_layout;
use crate::request::{numbered_stage, read_options, wj_request};
use crate::runtime::wj_runtime;
use crate::status::{guard, wj_status};
use wavejit_runtime::Interface;

/// A vertex input or fragment output library. It never changes.
pub struct wj_interface(Interface);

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

/// Makes the vertex input library of the request's `state`, or for `WJ_STAGE_FRAGMENT` its fragment output library.
/// The request has no module, and is otherwise like those of the shaders that will be linked with it. On a GPU this
/// compiles the prolog for one that reads every attribute, or the epilog for one that writes every attachment and
/// no depth.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_interface_create(
    runtime: *const wj_runtime,
    request: *const wj_request,
    library: *mut *mut wj_interface,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        hand_out(library, "library", || {
            let (runtime, given) = (&borrow(runtime, "runtime")?.0, tagged(request, "request")?);
            let layout = (!given.layout.is_null()).then(|| read_layout(given.layout)).transpose()?;
            let (stage, arguments) = (numbered_stage(given.stage)?, layout.and_then(|layout| layout.arguments));
            runtime
                .interface(stage, &read_options(&given)?, arguments.as_ref(), read_state(given.state)?)
                .map(wj_interface)
        })
    })
}

/// Binaries that were linked with it do not need it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_interface_release(library: *mut wj_interface) {
    // SAFETY: the header's contract.
    unsafe { release(library) }
}

/// Like `wj_link`, with the state in two libraries. Any shaders will do; for those that the libraries expect, nothing
/// is compiled or looked up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_link_libraries(
    runtime: *const wj_runtime,
    input: *const wj_interface,
    vertex: *const wj_binary,
    fragment: *const wj_binary,
    output: *const wj_interface,
    binary: *mut *mut wj_binary,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        hand_out(binary, "binary", || {
            let (vertex, fragment) = (&borrow(vertex, "vertex")?.0, fragment.as_ref().map(|fragment| &fragment.0));
            let (input, output) = (&borrow(input, "input")?.0, &borrow(output, "output")?.0);
            borrow(runtime, "runtime")?.0.link_libraries(input, vertex, fragment, output).map(wj_binary)
        })
    })
}
