//! The fixed-function state of a draw, in Vulkan's own terms and in the four parts of a pipeline library.
//! A pipeline gives it, less what commands set.

use crate::physical::limits::{COLOR_ATTACHMENTS, VERTEX_BINDINGS, VIEWPORTS};
use crate::wj;
use ash::vk::{self, DynamicState as Dynamic, GraphicsPipelineLibraryFlagsEXT as Parts};
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct DrawState {
    pub input: Input,
    pub raster: Raster,
    pub fragment: Fragment,
    pub output: Output,
}

#[derive(Clone, Default)]
pub struct Input {
    pub bindings: Arc<[wj::VertexBinding]>,
    pub attributes: Arc<[vk::VertexInputAttributeDescription]>,
    pub strides: [u32; VERTEX_BINDINGS],
    pub topology: vk::PrimitiveTopology,
    pub restarts: bool,
}

#[derive(Clone, Default)]
pub struct Raster {
    pub viewport_count: usize,
    pub viewports: [vk::Viewport; VIEWPORTS],
    pub scissors: [vk::Rect2D; VIEWPORTS],
    pub depth_from_minus_one: bool,
    pub discards: bool,
    /// Unless it is stated, depth is clipped when it is not clamped.
    pub clips_depth: Option<bool>,
    pub clamps_depth: bool,
    pub provoking_vertex: vk::ProvokingVertexModeEXT,
    pub polygon_mode: vk::PolygonMode,
    pub cull_mode: vk::CullModeFlags,
    pub front_face: vk::FrontFace,
    pub line_width: f32,
    pub has_depth_bias: bool,
    pub depth_bias: DepthBias,
}

#[derive(Clone, Copy, Default)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
}

#[derive(Clone, Default)]
pub struct Fragment {
    pub min_sample_shading: f32,
    pub tests_depth: bool,
    pub writes_depth: bool,
    pub depth_compare: vk::CompareOp,
    pub tests_bounds: bool,
    pub depth_bounds: [f32; 2],
    pub tests_stencil: bool,
    /// For front faces, and for back faces.
    pub stencil: [vk::StencilOpState; 2],
}

#[derive(Clone, Default)]
pub struct Output {
    /// 0 in a library that does not know.
    pub samples: u32,
    pub sample_mask: u32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub has_logic_op: bool,
    pub logic_op: vk::LogicOp,
    pub blends: [vk::PipelineColorBlendAttachmentState; COLOR_ATTACHMENTS],
    pub blend_constants: [f32; 4],
}

/// A row says which fields a dynamic state covers. `each` is for fields of an array's elements.
macro_rules! dynamic_states {
    ($($flag:ident $part:ident { $($($state:ident)|+ => $($field:ident),* $([each $array:ident: $($member:ident),+])?;)* })*) => {
        impl DrawState {
            /// Takes one piece from what commands have set.
            pub fn take(&mut self, piece: Dynamic, set: &Self) {
                match piece {
                    $($($(Dynamic::$state)|+ => {
                        $(self.$part.$field.clone_from(&set.$part.$field);)*
                        $(for (own, set) in self.$part.$array.iter_mut().zip(&set.$part.$array) {
                            $(own.$member = set.$member;)+
                        })?
                    })*)*
                    _ => {}
                }
            }

            pub fn take_parts(&mut self, parts: Parts, library: &Self) {
                $(if parts.contains(Parts::$flag) {
                    self.$part = library.$part.clone();
                })*
            }
        }

        /// None, for a state of an extension that is not on offer.
        pub fn part_of(piece: Dynamic) -> Parts {
            match piece {
                $($($(Dynamic::$state)|+)|* => Parts::$flag,)*
                _ => Parts::empty(),
            }
        }
    };
}

dynamic_states! {
    VERTEX_INPUT_INTERFACE input {
        VERTEX_INPUT_EXT => bindings, attributes, strides;
        VERTEX_INPUT_BINDING_STRIDE => strides;
        PRIMITIVE_TOPOLOGY => topology;
        PRIMITIVE_RESTART_ENABLE => restarts;
    }
    PRE_RASTERIZATION_SHADERS raster {
        VIEWPORT => viewports;
        VIEWPORT_WITH_COUNT => viewports, viewport_count;
        SCISSOR | SCISSOR_WITH_COUNT => scissors;
        DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT => depth_from_minus_one;
        RASTERIZER_DISCARD_ENABLE => discards;
        DEPTH_CLIP_ENABLE_EXT => clips_depth;
        DEPTH_CLAMP_ENABLE_EXT => clamps_depth;
        PROVOKING_VERTEX_MODE_EXT => provoking_vertex;
        POLYGON_MODE_EXT => polygon_mode;
        CULL_MODE => cull_mode;
        FRONT_FACE => front_face;
        LINE_WIDTH => line_width;
        DEPTH_BIAS_ENABLE => has_depth_bias;
        DEPTH_BIAS => depth_bias;
    }
    FRAGMENT_SHADER fragment {
        DEPTH_TEST_ENABLE => tests_depth;
        DEPTH_WRITE_ENABLE => writes_depth;
        DEPTH_COMPARE_OP => depth_compare;
        DEPTH_BOUNDS_TEST_ENABLE => tests_bounds;
        DEPTH_BOUNDS => depth_bounds;
        STENCIL_TEST_ENABLE => tests_stencil;
        STENCIL_COMPARE_MASK => [each stencil: compare_mask];
        STENCIL_WRITE_MASK => [each stencil: write_mask];
        STENCIL_REFERENCE => [each stencil: reference];
        STENCIL_OP => [each stencil: fail_op, pass_op, depth_fail_op, compare_op];
    }
    FRAGMENT_OUTPUT_INTERFACE output {
        SAMPLE_MASK_EXT => sample_mask;
        ALPHA_TO_COVERAGE_ENABLE_EXT => alpha_to_coverage;
        ALPHA_TO_ONE_ENABLE_EXT => alpha_to_one;
        LOGIC_OP_ENABLE_EXT => has_logic_op;
        LOGIC_OP_EXT => logic_op;
        COLOR_BLEND_ENABLE_EXT => [each blends: blend_enable];
        COLOR_BLEND_EQUATION_EXT => [each blends: src_color_blend_factor, dst_color_blend_factor, color_blend_op,
            src_alpha_blend_factor, dst_alpha_blend_factor, alpha_blend_op];
        COLOR_WRITE_MASK_EXT => [each blends: color_write_mask];
        BLEND_CONSTANTS => blend_constants;
    }
}
