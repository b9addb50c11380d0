//! A graphics pipeline's state.

use crate::arguments::{items, known_flags, size_tagged, tagged, write};
use crate::status::{guard, wj_status};
use wavejit_runtime::guest::memory;
use wavejit_runtime::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding, attribute_bytes};
use wavejit_runtime::{Error, ErrorKind, Result};

/// A vertex buffer's binding. Its stride is not in the code.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_vertex_binding {
    pub binding: u32,
    /// A `VkVertexInputRate`.
    pub input_rate: u32,
    /// For the instance rate: 1, unless the pipeline states another.
    pub divisor: u32,
}

/// A `VkVertexInputAttributeDescription`, field for field.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_vertex_attribute {
    pub location: u32,
    pub binding: u32,
    pub format: u32,
    pub offset: u32,
}

/// An attachment's format, and then its `VkPipelineColorBlendAttachmentState`, field for field.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_color_attachment {
    /// `VK_FORMAT_UNDEFINED` where the location has none.
    pub format: u32,
    pub blend_enable: u32,
    /// The source's factor, the destination's, and the operation.
    pub color_blend: [u32; 3],
    pub alpha_blend: [u32; 3],
    pub write_mask: u32,
}

pub const WJ_STATE_RASTERIZER_DISCARD: u32 = 1;
pub const WJ_STATE_ALPHA_TO_COVERAGE: u32 = 2;
pub const WJ_STATE_ALPHA_TO_ONE: u32 = 4;
pub const WJ_STATE_LOGIC_OP: u32 = 8;

/// The parts of a `VkGraphicsPipelineCreateInfo` that can change code. Give them as Vulkan does, and leave zero what
/// the pipeline lacks. Only what changes the target's code enters the key, which is then that of `wavejit warm`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_pipeline_state {
    pub struct_size: usize,
    pub vertex_bindings: *const wj_vertex_binding,
    pub vertex_binding_count: usize,
    pub vertex_attributes: *const wj_vertex_attribute,
    pub vertex_attribute_count: usize,
    /// By location.
    pub colors: *const wj_color_attachment,
    pub color_count: usize,
    /// `VkDynamicState`s.
    pub dynamic_states: *const u32,
    pub dynamic_state_count: usize,
    /// `WJ_STATE_*`.
    pub flags: u32,
    pub topology: u32,
    pub polygon_mode: u32,
    pub view_mask: u32,
    /// `rasterizationSamples`. 0 counts as 1, or in a library with no output state as not known.
    pub samples: u32,
    /// 0 unless `sampleShadingEnable` is set.
    pub min_sample_shading: f32,
    /// With `WJ_STATE_LOGIC_OP`.
    pub logic_op: u32,
    /// A format that lacks the aspect counts as none, so a subpass gives its attachment's format for both.
    pub depth_format: u32,
    pub stencil_format: u32,
    /// For a library, the `VkGraphicsPipelineLibraryFlagsEXT` whose state this has; 0 for a whole pipeline.
    pub library_parts: u32,
}
size_tagged!(wj_pipeline_state);

/// Writes the size of a vertex attribute of this `VkFormat`, or gives `WJ_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_attribute_format_query(format: u32, bytes: *mut u32) -> wj_status {
    let unsupported = || Error::new(ErrorKind::Unsupported, format!("no attribute can have VkFormat {format}"));
    // SAFETY: the header's contract.
    guard(|| unsafe { write(bytes, &[attribute_bytes(format).ok_or_else(unsupported)?], "bytes") })
}

pub(crate) unsafe fn read_state(state: *const wj_pipeline_state) -> Result<PipelineState> {
    // SAFETY: the header's contract.
    let given = unsafe { tagged(state, "state") }?;
    // SAFETY: likewise.
    let (bindings, attributes, colors, dynamic_states) = unsafe {
        (
            items(given.vertex_bindings, given.vertex_binding_count, "vertex_bindings")?,
            items(given.vertex_attributes, given.vertex_attribute_count, "vertex_attributes")?,
            items(given.colors, given.color_count, "colors")?,
            items(given.dynamic_states, given.dynamic_state_count, "dynamic_states")?,
        )
    };
    known_flags(given.flags, 2 * WJ_STATE_LOGIC_OP - 1, "state")?;
    let has = |flag: u32| given.flags & flag != 0;

    let mut state = PipelineState::default();
    state.vertex_bindings = memory::mapped(bindings, |&wj_vertex_binding { binding, input_rate, divisor }| {
        VertexBinding { binding, input_rate, divisor }
    })?;
    state.vertex_attributes =
        memory::mapped(attributes, |&wj_vertex_attribute { location, binding, format, offset }| VertexAttribute {
            location,
            binding,
            format,
            offset,
        })?;
    state.colors = memory::mapped(colors, |color| ColorAttachment {
        format: color.format,
        blend_enable: color.blend_enable != 0,
        color_blend: color.color_blend,
        alpha_blend: color.alpha_blend,
        write_mask: color.write_mask,
    })?;
    state.dynamic_states = memory::copied(dynamic_states)?;
    state.library_parts = given.library_parts;
    state.topology = given.topology;
    state.polygon_mode = given.polygon_mode;
    state.rasterizer_discard = has(WJ_STATE_RASTERIZER_DISCARD);
    state.view_mask = given.view_mask;
    state.samples = given.samples;
    state.min_sample_shading = given.min_sample_shading;
    state.alpha_to_coverage = has(WJ_STATE_ALPHA_TO_COVERAGE);
    state.alpha_to_one = has(WJ_STATE_ALPHA_TO_ONE);
    state.logic_op = has(WJ_STATE_LOGIC_OP).then_some(given.logic_op);
    state.depth_format = given.depth_format;
    state.stencil_format = given.stencil_format;
    Ok(state)
}

/// The reverse of `read_state`. The arrays last as long as `body` runs.
#[doc(hidden)]
pub fn with_c_state<T>(state: &PipelineState, body: impl FnOnce(&wj_pipeline_state) -> T) -> T {
    let bindings: Vec<_> = (state.vertex_bindings.iter())
        .map(|&VertexBinding { binding, input_rate, divisor }| wj_vertex_binding { binding, input_rate, divisor })
        .collect();
    let attributes: Vec<_> = (state.vertex_attributes.iter())
        .map(|&VertexAttribute { location, binding, format, offset }| wj_vertex_attribute {
            location,
            binding,
            format,
            offset,
        })
        .collect();
    let color = |&ColorAttachment { format, blend_enable, color_blend, alpha_blend, write_mask }: &ColorAttachment| {
        wj_color_attachment { format, blend_enable: blend_enable.into(), color_blend, alpha_blend, write_mask }
    };
    let colors: Vec<_> = state.colors.iter().map(color).collect();
    let flags = [
        (state.rasterizer_discard, WJ_STATE_RASTERIZER_DISCARD),
        (state.alpha_to_coverage, WJ_STATE_ALPHA_TO_COVERAGE),
        (state.alpha_to_one, WJ_STATE_ALPHA_TO_ONE),
        (state.logic_op.is_some(), WJ_STATE_LOGIC_OP),
    ];
    body(&wj_pipeline_state {
        struct_size: size_of::<wj_pipeline_state>(),
        vertex_bindings: bindings.as_ptr(),
        vertex_binding_count: bindings.len(),
        vertex_attributes: attributes.as_ptr(),
        vertex_attribute_count: attributes.len(),
        colors: colors.as_ptr(),
        color_count: colors.len(),
        dynamic_states: state.dynamic_states.as_ptr(),
        dynamic_state_count: state.dynamic_states.len(),
        flags: flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, flag)| flag).sum(),
        topology: state.topology,
        polygon_mode: state.polygon_mode,
        view_mask: state.view_mask,
        samples: state.samples,
        min_sample_shading: state.min_sample_shading,
        logic_op: state.logic_op.unwrap_or(0),
        depth_format: state.depth_format,
        stencil_format: state.stencil_format,
        library_parts: state.library_parts,
    })
}
