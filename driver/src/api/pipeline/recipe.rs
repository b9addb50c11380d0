//! Reading a `VkGraphicsPipelineCreateInfo`. Which of its pointers may be read depends on the rest of it.

use super::shader;
use crate::api::arguments::{array, optional_array};
use crate::api::handle::Handle;
use crate::api::owners::Device;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::object::draw_state::{DepthBias, DrawState, Fragment, Input, Output, Raster, part_of};
use crate::object::pipeline::{Formats, Recipe};
use crate::wj;
use ash::vk::{
    self, DynamicState as Dynamic, FALSE, GraphicsPipelineLibraryFlagsEXT as Parts, ShaderStageFlags as Stages,
};

type Info<'a> = vk::GraphicsPipelineCreateInfo<'a>;

/// `libraries_rasterize` is false if one of the pipeline's libraries discards every primitive.
pub unsafe fn read(device: &Device, info: &Info<'_>, parts: Parts, libraries_rasterize: bool) -> Result<Recipe> {
    let dynamic =
        info.p_dynamic_state.as_ref().map_or(&[][..], |given| array(given.p_dynamic_states, given.dynamic_state_count));
    let dynamic = dynamic.iter().copied().filter(|&state| parts.intersects(part_of(state))).collect();
    let mut recipe = Recipe { parts, dynamic, ..Recipe::default() };
    recipe.state.output.sample_mask = u32::MAX;
    if parts.contains(Parts::VERTEX_INPUT_INTERFACE) {
        read_input(&mut recipe.state.input, info, &recipe.dynamic);
    }
    if parts.contains(Parts::PRE_RASTERIZATION_SHADERS) {
        info.p_rasterization_state.as_ref().inspect(|given| read_rasterization(&mut recipe.state.raster, given));
        let missing = || Error::misuse("the pipeline has no vertex shader");
        recipe.vertex = Some(stage(device, info, Stages::VERTEX)?.ok_or_else(missing)?);
    }
    let live = if libraries_rasterize && recipe.rasterizes() { parts } else { Parts::empty() };
    if parts.intersects(!Parts::VERTEX_INPUT_INTERFACE) {
        recipe.formats = formats(info, live.contains(Parts::FRAGMENT_OUTPUT_INTERFACE))?;
    }
    if live.contains(Parts::PRE_RASTERIZATION_SHADERS) {
        info.p_viewport_state
            .as_ref()
            .inspect(|given| read_viewports(&mut recipe.state.raster, given, &recipe.dynamic));
    }
    if live.intersects(Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE) {
        info.p_multisample_state
            .as_ref()
            .inspect(|given| read_multisampling(&mut recipe.state, given, &recipe.dynamic));
    }
    if live.contains(Parts::FRAGMENT_SHADER) {
        recipe.fragment = stage(device, info, Stages::FRAGMENT)?;
        let knows_formats =
            parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) || info.render_pass.get_optional().is_some();
        if !knows_formats || [recipe.formats.depth, recipe.formats.stencil] != [vk::Format::UNDEFINED; 2] {
            info.p_depth_stencil_state.as_ref().inspect(|given| read_tests(&mut recipe.state.fragment, given));
        }
    }
    if recipe.formats.colors.iter().any(|&format| format != vk::Format::UNDEFINED) {
        info.p_color_blend_state
            .as_ref()
            .inspect(|given| read_blending(&mut recipe.state.output, given, &recipe.dynamic));
    }
    Ok(recipe)
}

unsafe fn stage(device: &Device, info: &Info<'_>, wanted: Stages) -> Result<Option<wj::Shader>> {
    let stages = array(info.p_stages, info.stage_count);
    if stages.iter().any(|stage| ![Stages::VERTEX, Stages::FRAGMENT].contains(&stage.stage)) {
        return Err(Error::unsupported("graphics stages other than vertex and fragment"));
    }
    let found = stages.iter().find(|stage| stage.stage == wanted);
    found.map(|stage| shader::read(device, stage, info.layout, info.p_next)).transpose()
}

unsafe fn formats(info: &Info<'_>, has_output: bool) -> Result<Formats> {
    let Some(pass) = info.render_pass.get_optional() else {
        let rendering = find::<vk::PipelineRenderingCreateInfo<'_>>(info.p_next).copied().unwrap_or_default();
        if !has_output {
            return Ok(Formats { view_mask: rendering.view_mask, ..Formats::default() });
        }
        let colors = array(rendering.p_color_attachment_formats, rendering.color_attachment_count).to_vec();
        let (depth, stencil) = (rendering.depth_attachment_format, rendering.stencil_attachment_format);
        return Ok(Formats { view_mask: rendering.view_mask, colors, depth, stencil });
    };
    let subpass = pass.subpass(info.subpass)?;
    let colors = subpass.colors.iter().filter(|_| has_output).map(|&attachment| pass.format(attachment)).collect();
    let depth_stencil = pass.format(subpass.depth_stencil);
    Ok(Formats { view_mask: subpass.view_mask, colors, depth: depth_stencil, stencil: depth_stencil })
}

unsafe fn read_input(state: &mut Input, info: &Info<'_>, dynamic: &[Dynamic]) {
    if let Some(assembly) = info.p_input_assembly_state.as_ref() {
        (state.topology, state.restarts) = (assembly.topology, assembly.primitive_restart_enable != FALSE);
    }
    if dynamic.contains(&Dynamic::VERTEX_INPUT_EXT) {
        return;
    }
    let given = info.p_vertex_input_state.as_ref().copied().unwrap_or_default();
    let divisors =
        find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR<'_>>(given.p_next).copied().unwrap_or_default();
    let divisors = array(divisors.p_vertex_binding_divisors, divisors.vertex_binding_divisor_count);
    let binding =
        |&vk::VertexInputBindingDescription { binding, stride, input_rate }: &vk::VertexInputBindingDescription| {
            state.strides[binding as usize] = stride;
            let divisor = divisors.iter().find(|stated| stated.binding == binding).map_or(1, |stated| stated.divisor);
            wj::VertexBinding { binding, input_rate: input_rate.as_raw() as u32, divisor }
        };
    state.bindings = array(given.p_vertex_binding_descriptions, given.vertex_binding_description_count)
        .iter()
        .map(binding)
        .collect();
    state.attributes = array(given.p_vertex_attribute_descriptions, given.vertex_attribute_description_count).into();
}

unsafe fn read_rasterization(state: &mut Raster, given: &vk::PipelineRasterizationStateCreateInfo<'_>) {
    let clip = find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT<'_>>(given.p_next);
    let provoking = find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT<'_>>(given.p_next);
    state.discards = given.rasterizer_discard_enable != FALSE;
    state.clamps_depth = given.depth_clamp_enable != FALSE;
    state.clips_depth = clip.map(|clip| clip.depth_clip_enable != FALSE);
    state.provoking_vertex = provoking.map_or_else(Default::default, |given| given.provoking_vertex_mode);
    (state.polygon_mode, state.line_width) = (given.polygon_mode, given.line_width);
    (state.cull_mode, state.front_face) = (given.cull_mode, given.front_face);
    state.has_depth_bias = given.depth_bias_enable != FALSE;
    state.depth_bias = DepthBias {
        constant: given.depth_bias_constant_factor,
        clamp: given.depth_bias_clamp,
        slope: given.depth_bias_slope_factor,
    };
}

unsafe fn read_viewports(state: &mut Raster, given: &vk::PipelineViewportStateCreateInfo<'_>, dynamic: &[Dynamic]) {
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

unsafe fn read_multisampling(
    state: &mut DrawState,
    given: &vk::PipelineMultisampleStateCreateInfo<'_>,
    dynamic: &[Dynamic],
) {
    state.fragment.min_sample_shading =
        if given.sample_shading_enable == FALSE { 0.0 } else { given.min_sample_shading };
    state.output.samples = given.rasterization_samples.as_raw();
    if !dynamic.contains(&Dynamic::SAMPLE_MASK_EXT) {
        state.output.sample_mask = given.p_sample_mask.as_ref().copied().unwrap_or(u32::MAX);
    }
    state.output.alpha_to_coverage = given.alpha_to_coverage_enable != FALSE;
    state.output.alpha_to_one = given.alpha_to_one_enable != FALSE;
}

fn read_tests(state: &mut Fragment, given: &vk::PipelineDepthStencilStateCreateInfo<'_>) {
    state.tests_depth = given.depth_test_enable != FALSE;
    state.writes_depth = given.depth_write_enable != FALSE;
    state.depth_compare = given.depth_compare_op;
    state.tests_bounds = given.depth_bounds_test_enable != FALSE;
    state.depth_bounds = [given.min_depth_bounds, given.max_depth_bounds];
    state.tests_stencil = given.stencil_test_enable != FALSE;
    state.stencil = [given.front, given.back];
}

unsafe fn read_blending(state: &mut Output, given: &vk::PipelineColorBlendStateCreateInfo<'_>, dynamic: &[Dynamic]) {
    (state.has_logic_op, state.logic_op) = (given.logic_op_enable != FALSE, given.logic_op);
    let pieces = [Dynamic::COLOR_BLEND_ENABLE_EXT, Dynamic::COLOR_BLEND_EQUATION_EXT, Dynamic::COLOR_WRITE_MASK_EXT];
    if !pieces.iter().all(|piece| dynamic.contains(piece)) {
        copy(&mut state.blends, optional_array(given.p_attachments, given.attachment_count));
    }
    state.blend_constants = given.blend_constants;
}

fn copy<T: Copy>(target: &mut [T], source: &[T]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target = *source);
}
