//! The fixed-function state of a draw, in Vulkan's own terms. A pipeline gives it, less the parts that commands set.

use crate::physical::limits::{COLOR_ATTACHMENTS, VERTEX_BINDINGS, VIEWPORTS};
use ash::vk::{self, DynamicState as Dynamic};

#[derive(Clone, Default)]
pub struct DrawState {
    pub strides: [u32; VERTEX_BINDINGS],
    pub topology: vk::PrimitiveTopology,
    pub restarts: bool,

    pub viewport_count: usize,
    pub viewports: [vk::Viewport; VIEWPORTS],
    pub scissors: [vk::Rect2D; VIEWPORTS],
    pub depth_from_minus_one: bool,

    pub discards: bool,
    pub clips_depth: bool,
    pub clamps_depth: bool,
    pub provoking_last: bool,
    pub polygon_mode: vk::PolygonMode,
    pub cull_mode: vk::CullModeFlags,
    pub front_face: vk::FrontFace,
    pub line_width: f32,
    pub has_depth_bias: bool,
    pub depth_bias: DepthBias,

    pub samples: u32,
    pub sample_mask: u32,
    pub min_sample_shading: f32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,

    pub tests_depth: bool,
    pub writes_depth: bool,
    pub depth_compare: vk::CompareOp,
    pub tests_bounds: bool,
    pub depth_bounds: [f32; 2],
    pub tests_stencil: bool,
    /// For front faces, and for back faces.
    pub stencil: [vk::StencilOpState; 2],

    pub logic_op: Option<vk::LogicOp>,
    pub blends: [vk::PipelineColorBlendAttachmentState; COLOR_ATTACHMENTS],
    pub blend_constants: [f32; 4],
}

#[derive(Clone, Copy, Default)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
}

impl DrawState {
    /// Takes one part from what commands have set.
    pub fn take(&mut self, part: Dynamic, set: &Self) {
        let faces = self.stencil.iter_mut().zip(set.stencil);
        match part {
            Dynamic::VERTEX_INPUT_BINDING_STRIDE => self.strides = set.strides,
            Dynamic::PRIMITIVE_TOPOLOGY => self.topology = set.topology,
            Dynamic::PRIMITIVE_RESTART_ENABLE => self.restarts = set.restarts,
            Dynamic::VIEWPORT => self.viewports = set.viewports,
            Dynamic::VIEWPORT_WITH_COUNT => (self.viewports, self.viewport_count) = (set.viewports, set.viewport_count),
            Dynamic::SCISSOR | Dynamic::SCISSOR_WITH_COUNT => self.scissors = set.scissors,
            Dynamic::RASTERIZER_DISCARD_ENABLE => self.discards = set.discards,
            Dynamic::CULL_MODE => self.cull_mode = set.cull_mode,
            Dynamic::FRONT_FACE => self.front_face = set.front_face,
            Dynamic::LINE_WIDTH => self.line_width = set.line_width,
            Dynamic::DEPTH_BIAS_ENABLE => self.has_depth_bias = set.has_depth_bias,
            Dynamic::DEPTH_BIAS => self.depth_bias = set.depth_bias,
            Dynamic::DEPTH_TEST_ENABLE => self.tests_depth = set.tests_depth,
            Dynamic::DEPTH_WRITE_ENABLE => self.writes_depth = set.writes_depth,
            Dynamic::DEPTH_COMPARE_OP => self.depth_compare = set.depth_compare,
            Dynamic::DEPTH_BOUNDS_TEST_ENABLE => self.tests_bounds = set.tests_bounds,
            Dynamic::DEPTH_BOUNDS => self.depth_bounds = set.depth_bounds,
            Dynamic::STENCIL_TEST_ENABLE => self.tests_stencil = set.tests_stencil,
            Dynamic::STENCIL_COMPARE_MASK => faces.for_each(|(face, set)| face.compare_mask = set.compare_mask),
            Dynamic::STENCIL_WRITE_MASK => faces.for_each(|(face, set)| face.write_mask = set.write_mask),
            Dynamic::STENCIL_REFERENCE => faces.for_each(|(face, set)| face.reference = set.reference),
            Dynamic::STENCIL_OP => faces.for_each(|(face, set)| {
                let vk::StencilOpState { compare_mask, write_mask, reference, .. } = *face;
                *face = vk::StencilOpState { compare_mask, write_mask, reference, ..set };
            }),
            Dynamic::BLEND_CONSTANTS => self.blend_constants = set.blend_constants,
            // The others belong to extensions that are not on offer.
            _ => {}
        }
    }
}
