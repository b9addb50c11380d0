//! The JSON of graphics pipelines and render passes, as far as it bears on code.

use super::damaged;
use super::objects::{Chain, Extension, Hash, RecordedStage};
use crate::Result;
use crate::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding, part};
use serde::Deserialize;

/// Fossilize leaves out the states that Vulkan ignores.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GraphicsPipeline {
    flags: u64,
    pub layout: Hash,
    pub render_pass: Hash,
    pub subpass: usize,
    pub stages: Vec<RecordedStage>,
    vertex_input_state: VertexInput,
    input_assembly_state: InputAssembly,
    rasterization_state: Rasterization,
    multisample_state: Option<Multisample>,
    color_blend_state: ColorBlend,
    dynamic_state: Dynamic,
    pub p_next: Chain,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VertexInput {
    bindings: Vec<Binding>,
    attributes: Vec<Attribute>,
    p_next: Chain,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Binding {
    binding: u32,
    input_rate: u32,
}

#[derive(Deserialize)]
struct Attribute {
    location: u32,
    binding: u32,
    format: u32,
    offset: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Divisors {
    vertex_binding_divisors: Vec<Divisor>,
}

#[derive(Deserialize)]
struct Divisor {
    binding: u32,
    divisor: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InputAssembly {
    topology: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rasterization {
    rasterizer_discard_enable: u32,
    polygon_mode: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Multisample {
    rasterization_samples: u32,
    sample_shading_enable: u32,
    min_sample_shading: f32,
    alpha_to_coverage_enable: u32,
    alpha_to_one_enable: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ColorBlend {
    logic_op_enable: u32,
    logic_op: u32,
    attachments: Vec<BlendAttachment>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BlendAttachment {
    blend_enable: u32,
    src_color_blend_factor: u32,
    dst_color_blend_factor: u32,
    color_blend_op: u32,
    src_alpha_blend_factor: u32,
    dst_alpha_blend_factor: u32,
    alpha_blend_op: u32,
    color_write_mask: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Dynamic {
    dynamic_state: Vec<u32>,
}

/// A `VkPipelineRenderingCreateInfo`, which a subpass comes down to as well.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rendering {
    view_mask: u32,
    color_attachment_formats: Vec<u32>,
    depth_attachment_format: u32,
    stencil_attachment_format: u32,
}

#[derive(Deserialize)]
struct CreateFlags {
    flags: u64,
}

#[derive(Deserialize)]
struct LibraryParts {
    flags: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Libraries {
    libraries: Vec<Hash>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Multiview {
    view_masks: Vec<u32>,
}

macro_rules! structure_types {
    ($($name:ident = $number:literal,)*) => {$(
        impl Extension for $name {
            const TYPE: u64 = $number;
        }
    )*};
}

structure_types! {
    Rendering = 1_000_044_002,
    Multiview = 1_000_053_000,
    Divisors = 1_000_190_001,
    Libraries = 1_000_290_000,
    LibraryParts = 1_000_320_002,
    CreateFlags = 1_000_470_005,
}

impl GraphicsPipeline {
    pub fn is_library(&self) -> Result<bool> {
        const LIBRARY: u64 = 0x800;
        Ok(self.p_next.find()?.map_or(self.flags, |CreateFlags { flags }| flags) & LIBRARY != 0)
    }

    pub fn libraries(&self) -> Result<Vec<Hash>> {
        Ok(self.p_next.find::<Libraries>()?.unwrap_or_default().libraries)
    }

    /// The parts that it describes itself, and does not take from libraries.
    pub fn own_parts(&self) -> Result<u32> {
        Ok(match self.p_next.find()? {
            Some(LibraryParts { flags }) => flags & part::ALL,
            None if self.is_library()? || !self.libraries()?.is_empty() => 0,
            None => part::ALL,
        })
    }

    /// Fills in the state that belongs to `parts`.
    pub fn describe(&self, parts: u32, rendering: &Rendering, state: &mut PipelineState) -> Result<()> {
        let has = |wanted: u32| parts & wanted != 0;
        state.dynamic_states.extend(self.dynamic_state.dynamic_state.iter().filter(|_| has(part::ALL)));
        if has(part::VERTEX_INPUT) {
            self.describe_vertex_input(state)?;
        }
        if has(part::PRE_RASTERIZATION) {
            state.rasterizer_discard = self.rasterization_state.rasterizer_discard_enable != 0;
            state.polygon_mode = self.rasterization_state.polygon_mode;
        }
        if has(part::PRE_RASTERIZATION | part::FRAGMENT_SHADER) {
            state.view_mask = rendering.view_mask;
        }
        if let Some(given) =
            self.multisample_state.as_ref().filter(|_| has(part::FRAGMENT_SHADER | part::FRAGMENT_OUTPUT))
        {
            state.samples = given.rasterization_samples;
            state.min_sample_shading = if given.sample_shading_enable != 0 { given.min_sample_shading } else { 0.0 };
            state.alpha_to_coverage = given.alpha_to_coverage_enable != 0;
            state.alpha_to_one = given.alpha_to_one_enable != 0;
        }
        if has(part::FRAGMENT_OUTPUT) {
            self.describe_output(rendering, state);
        }
        Ok(())
    }

    fn describe_vertex_input(&self, state: &mut PipelineState) -> Result<()> {
        /// More than any device has, and few enough to search.
        const MAX_DIVISORS: usize = 256;
        let VertexInput { bindings, attributes, p_next } = &self.vertex_input_state;
        let divisors = p_next.find::<Divisors>()?.unwrap_or_default().vertex_binding_divisors;
        let binding = |&Binding { binding, input_rate }: &Binding| {
            let stated = divisors.iter().take(MAX_DIVISORS).find(|stated| stated.binding == binding);
            VertexBinding { binding, input_rate, divisor: stated.map_or(1, |stated| stated.divisor) }
        };
        let attribute = |&Attribute { location, binding, format, offset }: &Attribute| VertexAttribute {
            location,
            binding,
            format,
            offset,
        };
        state.vertex_bindings = bindings.iter().map(binding).collect();
        state.vertex_attributes = attributes.iter().map(attribute).collect();
        state.topology = self.input_assembly_state.topology;
        Ok(())
    }

    fn describe_output(&self, rendering: &Rendering, state: &mut PipelineState) {
        let ColorBlend { logic_op_enable, logic_op, attachments } = &self.color_blend_state;
        let color = |(location, &format): (usize, &u32)| {
            let blend: BlendAttachment = attachments.get(location).copied().unwrap_or_default();
            ColorAttachment {
                format,
                blend_enable: blend.blend_enable != 0,
                color_blend: [blend.src_color_blend_factor, blend.dst_color_blend_factor, blend.color_blend_op],
                alpha_blend: [blend.src_alpha_blend_factor, blend.dst_alpha_blend_factor, blend.alpha_blend_op],
                write_mask: blend.color_write_mask,
            }
        };
        state.colors = rendering.color_attachment_formats.iter().enumerate().map(color).collect();
        state.logic_op = (*logic_op_enable != 0).then_some(*logic_op);
        (state.depth_format, state.stencil_format) =
            (rendering.depth_attachment_format, rendering.stencil_attachment_format);
    }
}

/// A `VkRenderPassCreateInfo` or `VkRenderPassCreateInfo2`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RenderPass {
    attachments: Vec<Attachment>,
    subpasses: Vec<Subpass>,
    p_next: Chain,
}

#[derive(Deserialize)]
struct Attachment {
    format: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Subpass {
    view_mask: Option<u32>,
    color_attachments: Vec<Reference>,
    depth_stencil_attachment: Option<Reference>,
}

#[derive(Deserialize)]
struct Reference {
    attachment: u32,
}

impl RenderPass {
    pub fn rendering(&self, number: usize) -> Result<Rendering> {
        const UNUSED: u32 = u32::MAX;
        let subpass = self.subpasses.get(number).ok_or_else(|| damaged(format!("it has no subpass {number}")))?;
        let format = |&Reference { attachment }: &Reference| match self.attachments.get(attachment as usize) {
            Some(attachment) => Ok(attachment.format),
            None if attachment == UNUSED => Ok(0),
            None => Err(damaged(format!("it has no attachment {attachment}"))),
        };
        let view_masks = self.p_next.find::<Multiview>()?.unwrap_or_default().view_masks;
        let depth_stencil = subpass.depth_stencil_attachment.as_ref().map_or(Ok(0), format)?;
        Ok(Rendering {
            view_mask: subpass.view_mask.or(view_masks.get(number).copied()).unwrap_or(0),
            color_attachment_formats: subpass.color_attachments.iter().map(format).collect::<Result<_>>()?,
            depth_attachment_format: depth_stencil,
            stencil_attachment_format: depth_stencil,
        })
    }
}
