//! All that a graphics pipeline, or a library of some of its parts, is made from.

use crate::object::draw_state::{DrawState, part_of};
use crate::wj::{self, GraphicsState, Request, Shader, Target};
use ash::vk::{self, DynamicState as Dynamic, GraphicsPipelineLibraryFlagsEXT as Parts};

pub const ALL_PARTS: Parts = Parts::from_raw(0xf);

/// These are in a prolog or an epilog.
const LINKED_STATES: [Dynamic; 8] = [
    Dynamic::VERTEX_INPUT_EXT,
    Dynamic::ALPHA_TO_COVERAGE_ENABLE_EXT,
    Dynamic::ALPHA_TO_ONE_ENABLE_EXT,
    Dynamic::LOGIC_OP_ENABLE_EXT,
    Dynamic::LOGIC_OP_EXT,
    Dynamic::COLOR_BLEND_ENABLE_EXT,
    Dynamic::COLOR_BLEND_EQUATION_EXT,
    Dynamic::COLOR_WRITE_MASK_EXT,
];

#[derive(Clone, Default)]
pub struct Recipe {
    pub parts: Parts,
    pub state: DrawState,
    pub dynamic: Vec<Dynamic>,
    pub formats: Formats,
    pub vertex: Option<Shader>,
    pub fragment: Option<Shader>,
}

/// The attachments that a pipeline is made for. A format that lacks its aspect counts as none.
#[derive(Clone, Default)]
pub struct Formats {
    pub view_mask: u32,
    pub colors: Vec<vk::Format>,
    pub depth: vk::Format,
    pub stencil: vk::Format,
}

impl Recipe {
    /// Whether anything after the vertex shader can run, as far as is known.
    pub fn rasterizes(&self) -> bool {
        !self.state.raster.discards || self.dynamic.contains(&Dynamic::RASTERIZER_DISCARD_ENABLE)
    }

    pub fn links_at_draw(&self) -> bool {
        self.dynamic.iter().any(|state| LINKED_STATES.contains(state))
    }

    pub fn include(&mut self, library: &Self) {
        self.parts |= library.parts;
        self.state.take_parts(library.parts, &library.state);
        self.dynamic.extend(library.dynamic.iter().filter(|&&state| library.parts.intersects(part_of(state))));
        let view_mask = self.formats.view_mask | library.formats.view_mask;
        if library.parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) {
            self.formats.clone_from(&library.formats);
        }
        self.formats.view_mask = view_mask;
        self.vertex = self.vertex.take().or_else(|| library.vertex.clone());
        self.fragment = self.fragment.take().or_else(|| library.fragment.clone());
    }

    /// `None` if it has no shader.
    pub fn request(&self, state: GraphicsState, target: Target) -> Option<Request> {
        let mut shaders = self.vertex.iter().chain(self.fragment.iter().filter(|_| self.rasterizes())).cloned();
        Some(Request { first: shaders.next()?, fragment: shaders.next(), state: Some(state), target })
    }

    /// What the compiler is told, when the draw's state is `state`.
    pub fn code_state(&self, DrawState { input, raster, fragment, output }: &DrawState) -> GraphicsState {
        let color = |(format, blend): (&vk::Format, &vk::PipelineColorBlendAttachmentState)| {
            let equation = |source: vk::BlendFactor, target: vk::BlendFactor, op: vk::BlendOp| {
                [source.as_raw(), target.as_raw(), op.as_raw()].map(i32::cast_unsigned)
            };
            wj::ColorAttachment {
                format: format.as_raw() as u32,
                blend_enable: blend.blend_enable,
                color_blend: equation(blend.src_color_blend_factor, blend.dst_color_blend_factor, blend.color_blend_op),
                alpha_blend: equation(blend.src_alpha_blend_factor, blend.dst_alpha_blend_factor, blend.alpha_blend_op),
                write_mask: blend.color_write_mask.as_raw(),
            }
        };
        GraphicsState {
            bindings: input.bindings.clone(),
            attributes: input.attributes.clone(),
            colors: self.formats.colors.iter().zip(&output.blends).map(color).collect(),
            dynamic: self.dynamic.clone(),
            library_parts: Parts::empty(),
            discards: !self.rasterizes(),
            topology: input.topology,
            polygon_mode: raster.polygon_mode,
            view_mask: self.formats.view_mask,
            samples: output.samples,
            min_sample_shading: fragment.min_sample_shading,
            alpha_to_coverage: output.alpha_to_coverage,
            alpha_to_one: output.alpha_to_one,
            logic_op: output.has_logic_op.then_some(output.logic_op),
            depth_format: self.formats.depth,
            stencil_format: self.formats.stencil,
        }
    }
}
