//! The state of a graphics pipeline that can change its code.

use ash::vk;
use std::sync::Arc;
use wavejit::*;

pub use wavejit::{wj_color_attachment as ColorAttachment, wj_vertex_binding as VertexBinding};

pub struct GraphicsState {
    pub bindings: Arc<[VertexBinding]>,
    pub attributes: Arc<[vk::VertexInputAttributeDescription]>,
    pub colors: Vec<ColorAttachment>,
    pub dynamic: Vec<vk::DynamicState>,
    /// Empty for a whole pipeline.
    pub library_parts: vk::GraphicsPipelineLibraryFlagsEXT,
    pub discards: bool,
    pub topology: vk::PrimitiveTopology,
    pub polygon_mode: vk::PolygonMode,
    pub view_mask: u32,
    pub samples: u32,
    pub min_sample_shading: f32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub logic_op: Option<vk::LogicOp>,
    pub depth_format: vk::Format,
    pub stencil_format: vk::Format,
}

impl GraphicsState {
    /// Its pointers last as long as `self`.
    pub(super) fn describe(&self) -> wj_pipeline_state {
        wj_pipeline_state {
            vertex_bindings: self.bindings.as_ptr(),
            vertex_binding_count: self.bindings.len(),
            vertex_attributes: self.attributes.as_ptr().cast(),
            vertex_attribute_count: self.attributes.len(),
            colors: self.colors.as_ptr(),
            color_count: self.colors.len(),
            dynamic_states: self.dynamic.as_ptr().cast(),
            dynamic_state_count: self.dynamic.len(),
            library_parts: self.library_parts.as_raw(),
            flags: u32::from(self.discards) * WJ_STATE_RASTERIZER_DISCARD
                + u32::from(self.alpha_to_coverage) * WJ_STATE_ALPHA_TO_COVERAGE
                + u32::from(self.alpha_to_one) * WJ_STATE_ALPHA_TO_ONE
                + u32::from(self.logic_op.is_some()) * WJ_STATE_LOGIC_OP,
            topology: self.topology.as_raw() as u32,
            polygon_mode: self.polygon_mode.as_raw() as u32,
            view_mask: self.view_mask,
            samples: self.samples,
            min_sample_shading: self.min_sample_shading,
            logic_op: self.logic_op.unwrap_or_default().as_raw() as u32,
            depth_format: self.depth_format.as_raw() as u32,
            stencil_format: self.stencil_format.as_raw() as u32,
            ..Default::default()
        }
    }

    /// Tells apart the states that one pipeline's draws can have.
    pub fn key(&self) -> Vec<u32> {
        let plain = self.describe();
        let mut key = vec![plain.flags, plain.topology, plain.polygon_mode, plain.logic_op, self.bindings.len() as u32];
        key.extend(
            self.colors
                .iter()
                .flat_map(|color| [[color.blend_enable, color.write_mask, 0], color.color_blend, color.alpha_blend])
                .flatten(),
        );
        key.extend(self.bindings.iter().flat_map(|given| [given.binding, given.input_rate, given.divisor]));
        key.extend(
            self.attributes
                .iter()
                .flat_map(|given| [given.location, given.binding, given.format.as_raw() as u32, given.offset]),
        );
        key
    }
}
