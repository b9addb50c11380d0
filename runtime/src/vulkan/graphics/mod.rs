//! A graphics pipeline's state, reduced to what changes its code on one target.
//!
//! The driver and `wavejit warm` both come through here, so their keys agree. What Vulkan says to ignore, and what the
//! target's code does not depend on, is left at its default, so that such pipelines share a binary.

mod input;
mod output;
#[cfg(test)]
mod tests;

pub use input::{VertexAttribute, VertexBinding};
pub use output::ColorAttachment;

use crate::{Error, Result, Stage, Target};
use wavejit_compiler::State;
use wavejit_compiler::state::MAX_COLORS;

/// The parts of a `VkGraphicsPipelineCreateInfo` that can change code. What a pipeline lacks stays at its default.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PipelineState {
    pub vertex_bindings: Vec<VertexBinding>,
    pub vertex_attributes: Vec<VertexAttribute>,
    pub topology: u32,
    pub polygon_mode: u32,
    pub rasterizer_discard: bool,
    /// Of the subpass, or of `VkPipelineRenderingCreateInfo`, as the formats are.
    pub view_mask: u32,
    /// `rasterizationSamples`. 0 counts as 1, or in a library with no output state as not known.
    pub samples: u32,
    /// 0 unless `sampleShadingEnable` is set.
    pub min_sample_shading: f32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// By location.
    pub colors: Vec<ColorAttachment>,
    /// The `VkLogicOp`, if it is enabled.
    pub logic_op: Option<u32>,
    /// A format that lacks the aspect counts as none, so a subpass gives its attachment's format for both.
    pub depth_format: u32,
    pub stencil_format: u32,
    /// `VkDynamicState`s, in any order.
    pub dynamic_states: Vec<u32>,
    /// For a library, the `VkGraphicsPipelineLibraryFlagsEXT` whose state this has; 0 for a whole pipeline.
    pub library_parts: u32,
}

/// The bits of `VkGraphicsPipelineLibraryFlagsEXT`.
pub(crate) mod part {
    pub const VERTEX_INPUT: u32 = 1;
    pub const PRE_RASTERIZATION: u32 = 2;
    pub const FRAGMENT_SHADER: u32 = 4;
    pub const FRAGMENT_OUTPUT: u32 = 8;
    pub const ALL: u32 = 15;
}

/// The `VkDynamicState`s that concern code.
mod dynamic {
    pub const PRIMITIVE_TOPOLOGY: u32 = 1_000_267_002;
    pub const VERTEX_INPUT: u32 = 1_000_352_000;
    pub const RASTERIZER_DISCARD_ENABLE: u32 = 1_000_377_001;
    pub const LOGIC_OP: u32 = 1_000_377_003;
    pub const POLYGON_MODE: u32 = 1_000_455_004;
    pub const RASTERIZATION_SAMPLES: u32 = 1_000_455_005;
    pub const ALPHA_TO_COVERAGE_ENABLE: u32 = 1_000_455_007;
    pub const ALPHA_TO_ONE_ENABLE: u32 = 1_000_455_008;
    pub const LOGIC_OP_ENABLE: u32 = 1_000_455_009;
    pub const COLOR_BLEND_ENABLE: u32 = 1_000_455_010;
    pub const COLOR_BLEND_EQUATION: u32 = 1_000_455_011;
    pub const COLOR_WRITE_MASK: u32 = 1_000_455_012;
    pub const COLOR_BLEND_ADVANCED: u32 = 1_000_455_018;
}

impl PipelineState {
    /// If not, a fragment shader never runs.
    pub(crate) fn may_rasterize(&self) -> bool {
        self.known().may_rasterize()
    }

    pub(crate) fn leaves_samples_open(&self) -> bool {
        self.known().leaves_samples_open()
    }

    /// For compiling these shaders.
    pub(crate) fn derive(&self, target: Target, has_vertex_shader: bool, has_fragment_shader: bool) -> Result<State> {
        let known = self.known();
        let needed = u32::from(has_vertex_shader) * part::PRE_RASTERIZATION
            + u32::from(has_fragment_shader) * part::FRAGMENT_SHADER;
        if known.parts > part::ALL || !known.has(needed) {
            return Err(Error::invalid(format!(
                "a library with the parts {:#x} cannot have these stages",
                known.parts
            )));
        }
        known.derive(target, has_vertex_shader, has_fragment_shader)
    }

    /// For a prolog or an epilog, when nothing of its side is left open.
    pub(crate) fn derive_side(&self, stage: Stage, target: Target, has_shader: bool) -> Result<State> {
        if stage == Stage::Vertex {
            return Ok(State { attributes: Some(input::attributes(self)?), ..State::default() });
        }
        let mut state = State { colors: Some([None; MAX_COLORS]), ..State::default() };
        output::derive(Known { given: self, parts: part::ALL, dynamic_states: &[] }, target, has_shader, &mut state)?;
        Ok(state)
    }

    fn known(&self) -> Known<'_> {
        let parts = if self.library_parts == 0 { part::ALL } else { self.library_parts };
        Known { given: self, parts, dynamic_states: &self.dynamic_states }
    }
}

/// A state, and how much of it holds.
#[derive(Clone, Copy)]
struct Known<'a> {
    given: &'a PipelineState,
    parts: u32,
    dynamic_states: &'a [u32],
}

impl Known<'_> {
    fn derive(self, target: Target, has_vertex_shader: bool, has_fragment_shader: bool) -> Result<State> {
        let mut state = State {
            attributes: Some(Vec::new()),
            draws_points: false,
            multiview: self.given.view_mask != 0,
            linked_later: !has_vertex_shader || !self.has(part::FRAGMENT_SHADER),
            colors: Some([None; MAX_COLORS]),
            ..State::default()
        };
        if has_vertex_shader {
            state.needs_prolog = !self.has(part::VERTEX_INPUT) || self.is_dynamic(dynamic::VERTEX_INPUT);
            state.attributes = (!state.needs_prolog).then(|| input::attributes(self.given)).transpose()?;
            state.draws_points = self.may_rasterize() && self.may_draw_points()?;
        }
        if self.has(part::FRAGMENT_SHADER) && (!has_vertex_shader || self.may_rasterize()) {
            output::derive(self, target, has_fragment_shader, &mut state)?;
        }
        Ok(state)
    }

    fn may_rasterize(self) -> bool {
        !self.given.rasterizer_discard || self.is_dynamic(dynamic::RASTERIZER_DISCARD_ENABLE)
    }

    fn leaves_samples_open(self) -> bool {
        self.is_dynamic(dynamic::RASTERIZATION_SAMPLES) || (self.given.samples == 0 && !self.has(part::FRAGMENT_OUTPUT))
    }

    fn may_draw_points(self) -> Result<bool> {
        const POINT_LIST: u32 = 0;
        const PATCH_LIST: u32 = 10;
        const POLYGONS_AS_POINTS: u32 = 2;
        let is_dynamic = self.is_dynamic(dynamic::PRIMITIVE_TOPOLOGY) || self.is_dynamic(dynamic::POLYGON_MODE);
        match self.given.topology {
            _ if is_dynamic || !self.has(part::VERTEX_INPUT) => Ok(true),
            topology @ ..PATCH_LIST => Ok(topology == POINT_LIST || self.given.polygon_mode == POLYGONS_AS_POINTS),
            PATCH_LIST => Err(Error::invalid("a patch list needs tessellation shaders")),
            other => Err(Error::invalid(format!("{other} is not a VkPrimitiveTopology"))),
        }
    }

    fn has(self, parts: u32) -> bool {
        self.parts & parts == parts
    }

    fn is_dynamic(self, state: u32) -> bool {
        self.dynamic_states.contains(&state)
    }
}
