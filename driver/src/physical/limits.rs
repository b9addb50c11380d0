//! The device's limits.

use crate::wj;
use ash::vk;
use wavejit_raster::MAX_WIDTH;

pub const QUEUE_COUNT: usize = 4;
const PAGE_BYTES: usize = 4096;
/// A cache line, so that an aligned vector never spans two.
pub const BUFFER_ALIGNMENT: u64 = 64;
/// Sets are plain memory, so this only keeps their byte offsets well inside 32 bits.
pub const DESCRIPTORS: u32 = 1 << 20;
/// Of each kind, uniform and storage.
pub const DYNAMIC_BUFFERS: u32 = wj::DYNAMIC_BUFFERS as u32 / 2;
pub const INLINE_BLOCKS: u32 = 64;
pub const INLINE_BLOCK_BYTES: u32 = 1 << 16;
pub const PUSH_DESCRIPTORS: u32 = 32;
pub const INVOCATIONS: u32 = 1024;
pub const BUFFER_OFFSET_ALIGNMENT: u64 = 16;
/// Native code may index a buffer with signed 32-bit offsets.
pub const BUFFER_RANGE: u32 = (1 << 31) - 16;
pub const IMAGE_EXTENT: u32 = 16384;
pub const IMAGE_EXTENT_3D: u32 = 2048;
pub const IMAGE_LAYERS: u32 = 2048;
pub const IMAGE_BYTES: u64 = 1 << 31;
pub const SAMPLE_COUNTS: vk::SampleCountFlags =
    vk::SampleCountFlags::from_raw(vk::SampleCountFlags::TYPE_1.as_raw() | vk::SampleCountFlags::TYPE_4.as_raw());
/// And as many attributes.
pub const VERTEX_BINDINGS: usize = 32;
pub const VIEWPORTS: usize = 16;
pub const COLOR_ATTACHMENTS: usize = 8;
pub const FEEDBACK_BUFFERS: usize = 4;

pub fn limits() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: IMAGE_EXTENT,
        max_image_dimension2_d: IMAGE_EXTENT,
        max_image_dimension3_d: IMAGE_EXTENT_3D,
        max_image_dimension_cube: IMAGE_EXTENT,
        max_image_array_layers: IMAGE_LAYERS,
        max_texel_buffer_elements: BUFFER_RANGE / 16,
        max_uniform_buffer_range: BUFFER_RANGE,
        max_storage_buffer_range: BUFFER_RANGE,
        max_push_constants_size: wj::PUSH_CONSTANT_BYTES as u32,
        max_memory_allocation_count: u32::MAX,
        max_sampler_allocation_count: DESCRIPTORS,
        buffer_image_granularity: 1,
        max_bound_descriptor_sets: wj::MAX_SETS as u32,
        max_per_stage_descriptor_samplers: DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: DESCRIPTORS,
        max_per_stage_descriptor_storage_images: DESCRIPTORS,
        max_per_stage_resources: DESCRIPTORS,
        max_descriptor_set_samplers: DESCRIPTORS,
        max_descriptor_set_uniform_buffers: DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_storage_buffers: DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_sampled_images: DESCRIPTORS,
        max_descriptor_set_storage_images: DESCRIPTORS,
        max_compute_shared_memory_size: 64 << 10,
        max_compute_work_group_count: [(1 << 31) - 1, 65535, 65535],
        max_compute_work_group_invocations: INVOCATIONS,
        max_compute_work_group_size: [INVOCATIONS; 3],
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 8,
        max_sampler_lod_bias: 15.0,
        max_sampler_anisotropy: 16.0,
        min_memory_map_alignment: PAGE_BYTES,
        min_texel_buffer_offset_alignment: BUFFER_OFFSET_ALIGNMENT,
        min_uniform_buffer_offset_alignment: BUFFER_OFFSET_ALIGNMENT,
        min_storage_buffer_offset_alignment: BUFFER_OFFSET_ALIGNMENT,
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: SAMPLE_COUNTS,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        discrete_queue_priorities: 2,
        optimal_buffer_copy_offset_alignment: 1,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: 64,
        ..graphics_limits()
    }
}

fn graphics_limits() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_per_stage_descriptor_input_attachments: DESCRIPTORS,
        max_descriptor_set_input_attachments: DESCRIPTORS,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_vertex_input_attributes: VERTEX_BINDINGS as u32,
        max_vertex_input_bindings: VERTEX_BINDINGS as u32,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: 128,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
        max_viewports: VIEWPORTS as u32,
        max_viewport_dimensions: [IMAGE_EXTENT; 2],
        viewport_bounds_range: [-32768.0, 32767.0],
        viewport_sub_pixel_bits: 8,
        sub_pixel_precision_bits: 8,
        point_size_range: [1.0, MAX_WIDTH],
        line_width_range: [1.0, MAX_WIDTH],
        point_size_granularity: 1.0 / 128.0,
        line_width_granularity: 1.0 / 128.0,
        standard_sample_locations: vk::TRUE,
        max_fragment_input_components: 128,
        min_interpolation_offset: -0.5,
        max_interpolation_offset: 0.5,
        sub_pixel_interpolation_offset_bits: 8,
        max_fragment_output_attachments: COLOR_ATTACHMENTS as u32,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: DESCRIPTORS,
        max_sample_mask_words: 1,
        max_color_attachments: COLOR_ATTACHMENTS as u32,
        max_framebuffer_width: IMAGE_EXTENT,
        max_framebuffer_height: IMAGE_EXTENT,
        max_framebuffer_layers: IMAGE_LAYERS,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        ..Default::default()
    }
}
