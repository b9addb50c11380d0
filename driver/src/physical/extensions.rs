//! The extensions on offer.

use ash::vk;
use std::ffi::CStr;

/// A name and its revision.
pub type Extension = (&'static CStr, u32);

macro_rules! extensions {
    ($($vendor:ident::$name:ident),* $(,)?) => {
        &[$((ash::$vendor::$name::NAME, ash::$vendor::$name::SPEC_VERSION)),*]
    };
}

/// Device groups are offered only as core. Given the extension, `vulkaninfo` asks for a swapchain and reports errors.
const INSTANCE: &[Extension] = extensions![
    ext::debug_utils,
    khr::external_fence_capabilities,
    khr::external_memory_capabilities,
    khr::external_semaphore_capabilities,
    khr::get_physical_device_properties2,
];

/// Core features are listed under their old names too, because programs look for those.
const DEVICE: &[Extension] = extensions![
    amd::shader_trinary_minmax,
    ext::calibrated_timestamps,
    ext::descriptor_indexing,
    ext::external_memory_host,
    ext::host_query_reset,
    ext::image_robustness,
    ext::inline_uniform_block,
    ext::pipeline_creation_cache_control,
    ext::pipeline_creation_feedback,
    ext::pipeline_robustness,
    ext::private_data,
    ext::robustness2,
    ext::sampler_filter_minmax,
    ext::scalar_block_layout,
    ext::shader_atomic_float,
    ext::shader_atomic_float2,
    ext::shader_module_identifier,
    ext::subgroup_size_control,
    ext::texel_buffer_alignment,
    khr::_16bit_storage,
    khr::_8bit_storage,
    khr::bind_memory2,
    khr::buffer_device_address,
    khr::calibrated_timestamps,
    khr::copy_commands2,
    khr::dedicated_allocation,
    khr::descriptor_update_template,
    khr::driver_properties,
    khr::external_fence,
    khr::external_memory,
    khr::external_semaphore,
    khr::format_feature_flags2,
    khr::get_memory_requirements2,
    khr::image_format_list,
    khr::maintenance1,
    khr::maintenance2,
    khr::maintenance3,
    khr::maintenance4,
    khr::pipeline_executable_properties,
    khr::push_descriptor,
    khr::relaxed_block_layout,
    khr::sampler_mirror_clamp_to_edge,
    khr::shader_atomic_int64,
    khr::shader_clock,
    khr::shader_float16_int8,
    khr::shader_float_controls,
    khr::shader_integer_dot_product,
    khr::shader_maximal_reconvergence,
    khr::shader_non_semantic_info,
    khr::shader_subgroup_extended_types,
    khr::shader_subgroup_rotate,
    khr::shader_subgroup_uniform_control_flow,
    khr::spirv_1_4,
    khr::storage_buffer_storage_class,
    khr::synchronization2,
    khr::timeline_semaphore,
    khr::uniform_buffer_standard_layout,
    khr::variable_pointers,
    khr::vulkan_memory_model,
    khr::workgroup_memory_explicit_layout,
    khr::zero_initialize_workgroup_memory,
];

const CLAIMED_INSTANCE: &[Extension] = extensions![
    ext::headless_surface,
    khr::get_surface_capabilities2,
    khr::surface,
    khr::wayland_surface,
    khr::xcb_surface,
    khr::xlib_surface,
];
const CLAIMED_DEVICE: &[Extension] = extensions![
    ext::depth_clip_control,
    ext::depth_clip_enable,
    ext::extended_dynamic_state,
    ext::extended_dynamic_state2,
    ext::index_type_uint8,
    ext::load_store_op_none,
    ext::primitive_topology_list_restart,
    ext::provoking_vertex,
    ext::separate_stencil_usage,
    ext::shader_demote_to_helper_invocation,
    ext::shader_stencil_export,
    ext::shader_viewport_index_layer,
    ext::vertex_attribute_divisor,
    khr::create_renderpass2,
    khr::depth_stencil_resolve,
    khr::draw_indirect_count,
    khr::dynamic_rendering,
    khr::imageless_framebuffer,
    khr::multiview,
    khr::separate_depth_stencil_layouts,
    khr::shader_draw_parameters,
    khr::shader_terminate_invocation,
    khr::swapchain,
    khr::swapchain_mutable_format,
];

const NATIVE: &[Extension] = extensions![ext::transform_feedback];

pub fn of_instance(claims_graphics: bool) -> Vec<Extension> {
    [INSTANCE, if claims_graphics { CLAIMED_INSTANCE } else { &[] }].concat()
}

pub fn of_device(claims_graphics: bool, is_native: bool) -> Vec<Extension> {
    [
        DEVICE,
        if claims_graphics { CLAIMED_DEVICE } else { &[] },
        if claims_graphics && is_native { NATIVE } else { &[] },
    ]
    .concat()
}

pub fn properties((name, spec_version): Extension) -> vk::ExtensionProperties {
    vk::ExtensionProperties { extension_name: super::c_text(&name.to_string_lossy()), spec_version }
}
