//! Dynamic state.

use crate::api::arguments::array;
use crate::api::guard::record;
use crate::object::draw_state::{DepthBias, DrawState};
use ash::vk::{self, Bool32, FALSE, StencilFaceFlags as Faces};

/// Each row is a command's arguments, and what it does to the state.
macro_rules! setters {
    ($state:ident; $($name:ident($($argument:ident: $type:ty),*) => $body:expr;)*) => {
        $(pub unsafe extern "system" fn $name(commands: vk::CommandBuffer, $($argument: $type),*) {
            record(commands, |recorder| {
                let $state = recorder.dynamic_state();
                $body;
                Ok(())
            });
        })*
    };
}

setters! { state;
    topology(topology: vk::PrimitiveTopology) => state.topology = topology;
    primitive_restart(enable: Bool32) => state.restarts = enable != FALSE;

    viewports(first: u32, count: u32, viewports: *const vk::Viewport) => {
        state.viewports[first as usize..][..count as usize].copy_from_slice(array(viewports, count));
    };
    all_viewports(count: u32, viewports: *const vk::Viewport) => {
        state.viewport_count = count as usize;
        state.viewports[..count as usize].copy_from_slice(array(viewports, count));
    };
    scissors(first: u32, count: u32, scissors: *const vk::Rect2D) => {
        state.scissors[first as usize..][..count as usize].copy_from_slice(array(scissors, count));
    };
    all_scissors(count: u32, scissors: *const vk::Rect2D) => {
        state.scissors[..count as usize].copy_from_slice(array(scissors, count));
    };

    rasterizer_discard(enable: Bool32) => state.discards = enable != FALSE;
    cull_mode(mode: vk::CullModeFlags) => state.cull_mode = mode;
    front_face(face: vk::FrontFace) => state.front_face = face;
    line_width(width: f32) => state.line_width = width;
    depth_bias_enable(enable: Bool32) => state.has_depth_bias = enable != FALSE;
    depth_bias(constant: f32, clamp: f32, slope: f32) => state.depth_bias = DepthBias { constant, clamp, slope };

    depth_test(enable: Bool32) => state.tests_depth = enable != FALSE;
    depth_write(enable: Bool32) => state.writes_depth = enable != FALSE;
    depth_compare(op: vk::CompareOp) => state.depth_compare = op;
    depth_bounds_test(enable: Bool32) => state.tests_bounds = enable != FALSE;
    depth_bounds(min: f32, max: f32) => state.depth_bounds = [min, max];

    stencil_test(enable: Bool32) => state.tests_stencil = enable != FALSE;
    stencil_compare_mask(faces: Faces, mask: u32) => each(state, faces).for_each(|face| face.compare_mask = mask);
    stencil_write_mask(faces: Faces, mask: u32) => each(state, faces).for_each(|face| face.write_mask = mask);
    stencil_reference(faces: Faces, value: u32) => each(state, faces).for_each(|face| face.reference = value);
    stencil_ops(faces: Faces, fail: vk::StencilOp, pass: vk::StencilOp, depth_fail: vk::StencilOp, op: vk::CompareOp) => {
        each(state, faces).for_each(|face| *face = face.fail_op(fail).pass_op(pass).depth_fail_op(depth_fail).compare_op(op));
    };

    blend_constants(constants: *const [f32; 4]) => state.blend_constants = *constants;
}

fn each(state: &mut DrawState, faces: Faces) -> impl Iterator<Item = &mut vk::StencilOpState> {
    let named = state.stencil.iter_mut().zip([Faces::FRONT, Faces::BACK]);
    named.filter(move |(_, name)| faces.contains(*name)).map(|(face, _)| face)
}
