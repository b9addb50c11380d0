//! Dynamic state.

use crate::api::arguments::array;
use crate::api::guard::record;
use crate::object::draw_state::{DepthBias, DrawState, Input};
use crate::wj;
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
    vertex_input(binding_count: u32, bindings: *const vk::VertexInputBindingDescription2EXT<'_>, attribute_count: u32, attributes: *const vk::VertexInputAttributeDescription2EXT<'_>) => {
        set_input(&mut state.input, array(bindings, binding_count), array(attributes, attribute_count));
    };
    topology(topology: vk::PrimitiveTopology) => state.input.topology = topology;
    primitive_restart(enable: Bool32) => state.input.restarts = enable != FALSE;

    viewports(first: u32, count: u32, viewports: *const vk::Viewport) => {
        state.raster.viewports[first as usize..][..count as usize].copy_from_slice(array(viewports, count));
    };
    all_viewports(count: u32, viewports: *const vk::Viewport) => {
        state.raster.viewport_count = count as usize;
        state.raster.viewports[..count as usize].copy_from_slice(array(viewports, count));
    };
    scissors(first: u32, count: u32, scissors: *const vk::Rect2D) => {
        state.raster.scissors[first as usize..][..count as usize].copy_from_slice(array(scissors, count));
    };
    all_scissors(count: u32, scissors: *const vk::Rect2D) => {
        state.raster.scissors[..count as usize].copy_from_slice(array(scissors, count));
    };

    rasterizer_discard(enable: Bool32) => state.raster.discards = enable != FALSE;
    depth_from_minus_one(enable: Bool32) => state.raster.depth_from_minus_one = enable != FALSE;
    depth_clip(enable: Bool32) => state.raster.clips_depth = Some(enable != FALSE);
    depth_clamp(enable: Bool32) => state.raster.clamps_depth = enable != FALSE;
    provoking_vertex(mode: vk::ProvokingVertexModeEXT) => state.raster.provoking_vertex = mode;
    polygon_mode(mode: vk::PolygonMode) => state.raster.polygon_mode = mode;
    cull_mode(mode: vk::CullModeFlags) => state.raster.cull_mode = mode;
    front_face(face: vk::FrontFace) => state.raster.front_face = face;
    line_width(width: f32) => state.raster.line_width = width;
    depth_bias_enable(enable: Bool32) => state.raster.has_depth_bias = enable != FALSE;
    depth_bias(constant: f32, clamp: f32, slope: f32) => state.raster.depth_bias = DepthBias { constant, clamp, slope };

    depth_test(enable: Bool32) => state.fragment.tests_depth = enable != FALSE;
    depth_write(enable: Bool32) => state.fragment.writes_depth = enable != FALSE;
    depth_compare(op: vk::CompareOp) => state.fragment.depth_compare = op;
    depth_bounds_test(enable: Bool32) => state.fragment.tests_bounds = enable != FALSE;
    depth_bounds(min: f32, max: f32) => state.fragment.depth_bounds = [min, max];

    stencil_test(enable: Bool32) => state.fragment.tests_stencil = enable != FALSE;
    stencil_compare_mask(faces: Faces, mask: u32) => each(state, faces).for_each(|face| face.compare_mask = mask);
    stencil_write_mask(faces: Faces, mask: u32) => each(state, faces).for_each(|face| face.write_mask = mask);
    stencil_reference(faces: Faces, value: u32) => each(state, faces).for_each(|face| face.reference = value);
    stencil_ops(faces: Faces, fail: vk::StencilOp, pass: vk::StencilOp, depth_fail: vk::StencilOp, op: vk::CompareOp) => {
        each(state, faces).for_each(|face| *face = face.fail_op(fail).pass_op(pass).depth_fail_op(depth_fail).compare_op(op));
    };

    sample_mask(_samples: vk::SampleCountFlags, mask: *const vk::SampleMask) => state.output.sample_mask = *mask;
    alpha_to_coverage(enable: Bool32) => state.output.alpha_to_coverage = enable != FALSE;
    alpha_to_one(enable: Bool32) => state.output.alpha_to_one = enable != FALSE;
    logic_op_enable(enable: Bool32) => state.output.has_logic_op = enable != FALSE;
    logic_op(op: vk::LogicOp) => state.output.logic_op = op;
    blend_enables(first: u32, count: u32, enables: *const Bool32) => {
        blends(state, first).zip(array(enables, count)).for_each(|(blend, &enable)| blend.blend_enable = enable);
    };
    write_masks(first: u32, count: u32, masks: *const vk::ColorComponentFlags) => {
        blends(state, first).zip(array(masks, count)).for_each(|(blend, &mask)| blend.color_write_mask = mask);
    };
    blend_equations(first: u32, count: u32, equations: *const vk::ColorBlendEquationEXT) => {
        blends(state, first).zip(array(equations, count)).for_each(|(blend, equation)| set_equation(blend, equation));
    };
    blend_constants(constants: *const [f32; 4]) => state.output.blend_constants = *constants;
}

/// An extension has all of its commands, even for a state that it does not offer. No pipeline takes such a one from them.
pub unsafe extern "system" fn never_dynamic<Value>(_: vk::CommandBuffer, _: Value) {}

fn each(state: &mut DrawState, faces: Faces) -> impl Iterator<Item = &mut vk::StencilOpState> {
    let named = state.fragment.stencil.iter_mut().zip([Faces::FRONT, Faces::BACK]);
    named.filter(move |(_, name)| faces.contains(*name)).map(|(face, _)| face)
}

fn blends(state: &mut DrawState, first: u32) -> impl Iterator<Item = &mut vk::PipelineColorBlendAttachmentState> {
    state.output.blends.iter_mut().skip(first as usize)
}

fn set_equation(blend: &mut vk::PipelineColorBlendAttachmentState, equation: &vk::ColorBlendEquationEXT) {
    *blend = blend
        .src_color_blend_factor(equation.src_color_blend_factor)
        .dst_color_blend_factor(equation.dst_color_blend_factor)
        .color_blend_op(equation.color_blend_op)
        .src_alpha_blend_factor(equation.src_alpha_blend_factor)
        .dst_alpha_blend_factor(equation.dst_alpha_blend_factor)
        .alpha_blend_op(equation.alpha_blend_op);
}

fn set_input(
    input: &mut Input,
    bindings: &[vk::VertexInputBindingDescription2EXT<'_>],
    attributes: &[vk::VertexInputAttributeDescription2EXT<'_>],
) {
    let binding = |given: &vk::VertexInputBindingDescription2EXT<'_>| {
        input.strides[given.binding as usize] = given.stride;
        wj::VertexBinding {
            binding: given.binding,
            input_rate: given.input_rate.as_raw() as u32,
            divisor: given.divisor,
        }
    };
    let attribute = |given: &vk::VertexInputAttributeDescription2EXT<'_>| {
        let vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. } = *given;
        vk::VertexInputAttributeDescription { location, binding, format, offset }
    };
    input.bindings = bindings.iter().map(binding).collect();
    input.attributes = attributes.iter().map(attribute).collect();
}
