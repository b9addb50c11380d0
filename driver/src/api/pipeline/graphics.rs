//! What a graphics pipeline asks of the compiler, and what it keeps for its draws.

use super::draw_state::{self, Formats};
use super::shader;
use crate::api::arguments::array;
use crate::api::handle::Handle;
use crate::api::owners::Device;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::object::draw_state::DrawState;
use crate::object::pipeline::{Attribute, Graphics};
use crate::wj::{self, GraphicsState, Request};
use ash::vk::{self, ShaderStageFlags as Stages};
use std::sync::Arc;

pub unsafe fn describe<'a>(
    device: &Device,
    info: &vk::GraphicsPipelineCreateInfo<'a>,
) -> Result<(Request<'a>, Graphics)> {
    let stages = array(info.p_stages, info.stage_count);
    if stages.iter().any(|stage| ![Stages::VERTEX, Stages::FRAGMENT].contains(&stage.stage)) {
        return Err(Error::unsupported("graphics stages other than vertex and fragment"));
    }
    let read = |wanted: Stages| {
        stages
            .iter()
            .find(|stage| stage.stage == wanted)
            .map(|stage| shader::read(device, stage, info.p_next))
            .transpose()
    };
    let rasterizes = draw_state::rasterizes(info);
    let vertex = read(Stages::VERTEX)?.ok_or_else(|| Error::misuse("the pipeline has no vertex shader"))?;
    let fragment = if rasterizes { read(Stages::FRAGMENT)? } else { None };
    let formats = draw_state::formats(info, rasterizes)?;
    let state = draw_state::read(info, &formats);
    let for_code = code_state(info, &state, &formats);
    let graphics = Graphics {
        state: Arc::new(state),
        dynamic: for_code.dynamic.to_vec(),
        attributes: for_code.attributes.iter().map(attribute).collect::<Result<_>>()?,
        fetches_robustly: vertex.fetches_robustly(),
    };
    let (bindings, target) = (&info.layout.get().bindings, device.physical.target);
    Ok((Request { first: vertex, fragment, state: Some(for_code), bindings, target }, graphics))
}

fn attribute(
    &vk::VertexInputAttributeDescription { location, binding, format, offset }: &vk::VertexInputAttributeDescription,
) -> Result<Attribute> {
    let bytes = wj::attribute_bytes(format)
        .ok_or_else(|| Error::unsupported(&format!("attributes of VkFormat {}", format.as_raw())))?;
    Ok(Attribute { location, binding, end: offset + bytes })
}

unsafe fn code_state<'a>(
    info: &vk::GraphicsPipelineCreateInfo<'a>,
    state: &DrawState,
    formats: &Formats,
) -> GraphicsState<'a> {
    let input = info.p_vertex_input_state.as_ref().copied().unwrap_or_default();
    let divisors =
        find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR<'_>>(input.p_next).copied().unwrap_or_default();
    let divisors = array(divisors.p_vertex_binding_divisors, divisors.vertex_binding_divisor_count);
    let binding = |given: &vk::VertexInputBindingDescription| wj::VertexBinding {
        binding: given.binding,
        input_rate: given.input_rate.as_raw() as u32,
        divisor: divisors.iter().find(|stated| stated.binding == given.binding).map_or(1, |stated| stated.divisor),
    };
    let color = |(format, blend): (&vk::Format, &vk::PipelineColorBlendAttachmentState)| wj::ColorAttachment {
        format: format.as_raw() as u32,
        blend_enable: blend.blend_enable,
        color_blend: [
            blend.src_color_blend_factor.as_raw(),
            blend.dst_color_blend_factor.as_raw(),
            blend.color_blend_op.as_raw(),
        ]
        .map(i32::cast_unsigned),
        alpha_blend: [
            blend.src_alpha_blend_factor.as_raw(),
            blend.dst_alpha_blend_factor.as_raw(),
            blend.alpha_blend_op.as_raw(),
        ]
        .map(i32::cast_unsigned),
        write_mask: blend.color_write_mask.as_raw(),
    };
    let plain = wj::PlainState {
        flags: u32::from(state.discards) * wj::WJ_STATE_RASTERIZER_DISCARD
            + u32::from(state.alpha_to_coverage) * wj::WJ_STATE_ALPHA_TO_COVERAGE
            + u32::from(state.alpha_to_one) * wj::WJ_STATE_ALPHA_TO_ONE
            + u32::from(state.logic_op.is_some()) * wj::WJ_STATE_LOGIC_OP,
        topology: state.topology.as_raw() as u32,
        polygon_mode: state.polygon_mode.as_raw() as u32,
        view_mask: formats.view_mask,
        samples: state.samples,
        min_sample_shading: state.min_sample_shading,
        logic_op: state.logic_op.unwrap_or_default().as_raw() as u32,
        depth_format: formats.depth.as_raw() as u32,
        stencil_format: formats.stencil.as_raw() as u32,
        ..Default::default()
    };
    GraphicsState {
        plain,
        bindings: array(input.p_vertex_binding_descriptions, input.vertex_binding_description_count)
            .iter()
            .map(binding)
            .collect(),
        attributes: array(input.p_vertex_attribute_descriptions, input.vertex_attribute_description_count),
        colors: formats.colors.iter().zip(&state.blends).map(color).collect(),
        dynamic: draw_state::dynamic(info),
    }
}
