//! Reading a graphics pipeline's fixed-function state. Which of its pointers may be read depends on the rest of it.

use crate::api::arguments::{array, optional_array};
use crate::api::handle::Handle;
use crate::chain::find;
use crate::error::Result;
use crate::object::draw_state::{DepthBias, DrawState};
use ash::vk::{self, DynamicState as Dynamic, FALSE};

/// The attachments that a pipeline is made for.
pub struct Formats {
    pub view_mask: u32,
    pub colors: Vec<vk::Format>,
    pub depth: vk::Format,
    pub stencil: vk::Format,
}

pub unsafe fn formats(info: &vk::GraphicsPipelineCreateInfo<'_>, rasterizes: bool) -> Result<Formats> {
    let Some(pass) = info.render_pass.get_optional() else {
        let rendering = find::<vk::PipelineRenderingCreateInfo<'_>>(info.p_next).copied().unwrap_or_default();
        let colors =
            array(rendering.p_color_attachment_formats, if rasterizes { rendering.color_attachment_count } else { 0 });
        let (depth, stencil) = (rendering.depth_attachment_format, rendering.stencil_attachment_format);
        return Ok(Formats { view_mask: rendering.view_mask, colors: colors.to_vec(), depth, stencil });
    };
    let subpass = pass.subpass(info.subpass)?;
    let depth_stencil = pass.format(subpass.depth_stencil);
    Ok(Formats {
        view_mask: subpass.view_mask,
        colors: subpass.colors.iter().map(|&attachment| pass.format(attachment)).collect(),
        depth: depth_stencil,
        stencil: depth_stencil,
    })
}

pub unsafe fn dynamic<'a>(info: &vk::GraphicsPipelineCreateInfo<'a>) -> &'a [Dynamic] {
    info.p_dynamic_state.as_ref().map_or(&[], |dynamic| array(dynamic.p_dynamic_states, dynamic.dynamic_state_count))
}

/// Whether anything after the vertex shader can run.
pub unsafe fn rasterizes(info: &vk::GraphicsPipelineCreateInfo<'_>) -> bool {
    dynamic(info).contains(&Dynamic::RASTERIZER_DISCARD_ENABLE)
        || info.p_rasterization_state.as_ref().is_some_and(|state| state.rasterizer_discard_enable == FALSE)
}

pub unsafe fn read(info: &vk::GraphicsPipelineCreateInfo<'_>, formats: &Formats) -> DrawState {
    let mut state = DrawState { samples: 1, sample_mask: u32::MAX, ..DrawState::default() };
    if let Some(input) = info.p_vertex_input_state.as_ref() {
        for binding in array(input.p_vertex_binding_descriptions, input.vertex_binding_description_count) {
            state.strides[binding.binding as usize] = binding.stride;
        }
    }
    if let Some(assembly) = info.p_input_assembly_state.as_ref() {
        (state.topology, state.restarts) = (assembly.topology, assembly.primitive_restart_enable != FALSE);
    }
    info.p_rasterization_state.as_ref().inspect(|given| read_rasterization(&mut state, given));
    if rasterizes(info) {
        info.p_viewport_state.as_ref().inspect(|given| read_viewports(&mut state, given, dynamic(info)));
        info.p_multisample_state.as_ref().inspect(|given| read_multisampling(&mut state, given));
        if [formats.depth, formats.stencil] != [vk::Format::UNDEFINED; 2] {
            info.p_depth_stencil_state.as_ref().inspect(|given| read_tests(&mut state, given));
        }
        if formats.colors.iter().any(|&format| format != vk::Format::UNDEFINED) {
            info.p_color_blend_state.as_ref().inspect(|given| read_blending(&mut state, given));
        }
    }
    state
}

unsafe fn read_rasterization(state: &mut DrawState, given: &vk::PipelineRasterizationStateCreateInfo<'_>) {
    let clip = find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT<'_>>(given.p_next);
    let provoking = find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT<'_>>(given.p_next);
    state.discards = given.rasterizer_discard_enable != FALSE;
    state.clamps_depth = given.depth_clamp_enable != FALSE;
    state.clips_depth = clip.map_or(!state.clamps_depth, |clip| clip.depth_clip_enable != FALSE);
    state.provoking_last =
        provoking.is_some_and(|mode| mode.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX);
    (state.polygon_mode, state.line_width) = (given.polygon_mode, given.line_width);
    (state.cull_mode, state.front_face) = (given.cull_mode, given.front_face);
    state.has_depth_bias = given.depth_bias_enable != FALSE;
    state.depth_bias = DepthBias {
        constant: given.depth_bias_constant_factor,
        clamp: given.depth_bias_clamp,
        slope: given.depth_bias_slope_factor,
    };
}

unsafe fn read_viewports(state: &mut DrawState, given: &vk::PipelineViewportStateCreateInfo<'_>, dynamic: &[Dynamic]) {
    state.viewport_count = given.viewport_count as usize;
    if !dynamic.contains(&Dynamic::VIEWPORT) {
        copy(&mut state.viewports, optional_array(given.p_viewports, given.viewport_count));
    }
    if !dynamic.contains(&Dynamic::SCISSOR) {
        copy(&mut state.scissors, optional_array(given.p_scissors, given.scissor_count));
    }
    let control = find::<vk::PipelineViewportDepthClipControlCreateInfoEXT<'_>>(given.p_next);
    state.depth_from_minus_one = control.is_some_and(|control| control.negative_one_to_one != FALSE);
}

unsafe fn read_multisampling(state: &mut DrawState, given: &vk::PipelineMultisampleStateCreateInfo<'_>) {
    state.samples = given.rasterization_samples.as_raw();
    state.sample_mask = given.p_sample_mask.as_ref().copied().unwrap_or(u32::MAX);
    state.min_sample_shading = if given.sample_shading_enable == FALSE { 0.0 } else { given.min_sample_shading };
    state.alpha_to_coverage = given.alpha_to_coverage_enable != FALSE;
    state.alpha_to_one = given.alpha_to_one_enable != FALSE;
}

fn read_tests(state: &mut DrawState, given: &vk::PipelineDepthStencilStateCreateInfo<'_>) {
    state.tests_depth = given.depth_test_enable != FALSE;
    state.writes_depth = given.depth_write_enable != FALSE;
    state.depth_compare = given.depth_compare_op;
    state.tests_bounds = given.depth_bounds_test_enable != FALSE;
    state.depth_bounds = [given.min_depth_bounds, given.max_depth_bounds];
    state.tests_stencil = given.stencil_test_enable != FALSE;
    state.stencil = [given.front, given.back];
}

unsafe fn read_blending(state: &mut DrawState, given: &vk::PipelineColorBlendStateCreateInfo<'_>) {
    state.logic_op = (given.logic_op_enable != FALSE).then_some(given.logic_op);
    copy(&mut state.blends, optional_array(given.p_attachments, given.attachment_count));
    state.blend_constants = given.blend_constants;
}

fn copy<T: Copy>(target: &mut [T], source: &[T]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target = *source);
}
