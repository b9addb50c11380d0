//! The extensions on offer.

use crate::wj::Target;
use ash::vk;
use spirv::Capability;
use std::ffi::CStr;

/// A name and its revision.
pub type Extension = (&'static CStr, u32);

macro_rules! extensions {
    ($($vendor:ident::$name:ident),* $(,)?) => {
        &[$((ash::$vendor::$name::NAME, ash::$vendor::$name::SPEC_VERSION)),*]
    };
}

pub const INSTANCE: &[Extension] = extensions![
    ext::debug_utils,
    ext::headless_surface,
    khr::external_fence_capabilities,
    khr::external_memory_capabilities,
    khr::external_semaphore_capabilities,
    khr::get_physical_device_properties2,
    khr::get_surface_capabilities2,
    khr::surface,
    khr::wayland_surface,
    khr::xcb_surface,
    khr::xlib_surface
];

/// Core features are listed under their old names too, because programs look for those.
const DEVICE: &[Extension] = extensions![
    amd::shader_trinary_minmax,
    ext::calibrated_timestamps,
    ext::depth_clip_control,
    ext::depth_clip_enable,
    ext::descriptor_indexing,
    ext::extended_dynamic_state,
    ext::extended_dynamic_state2,
    ext::extended_dynamic_state3,
    ext::external_memory_host,
    ext::graphics_pipeline_library,
    ext::host_query_reset,
    ext::image_robustness,
    ext::index_type_uint8,
    ext::inline_uniform_block,
    ext::load_store_op_none,
    ext::pipeline_creation_cache_control,
    ext::pipeline_creation_feedback,
    ext::pipeline_robustness,
    ext::primitive_topology_list_restart,
    ext::private_data,
    ext::provoking_vertex,
    ext::robustness2,
    ext::sampler_filter_minmax,
    ext::scalar_block_layout,
    ext::separate_stencil_usage,
    ext::shader_atomic_float,
    ext::shader_atomic_float2,
    ext::shader_demote_to_helper_invocation,
    ext::shader_module_identifier,
    ext::shader_stencil_export,
    ext::shader_viewport_index_layer,
    ext::subgroup_size_control,
    ext::texel_buffer_alignment,
    ext::vertex_attribute_divisor,
    ext::vertex_input_dynamic_state,
    khr::_16bit_storage,
    khr::_8bit_storage,
    khr::bind_memory2,
    khr::buffer_device_address,
    khr::calibrated_timestamps,
    khr::copy_commands2,
    khr::create_renderpass2,
    khr::dedicated_allocation,
    khr::depth_stencil_resolve,
    khr::descriptor_update_template,
    khr::draw_indirect_count,
    khr::driver_properties,
    khr::dynamic_rendering,
    khr::external_fence,
    khr::external_memory,
    khr::external_semaphore,
    khr::format_feature_flags2,
    khr::get_memory_requirements2,
    khr::image_format_list,
    khr::imageless_framebuffer,
    khr::maintenance1,
    khr::maintenance2,
    khr::maintenance3,
    khr::maintenance4,
    khr::multiview,
    khr::pipeline_executable_properties,
    khr::pipeline_library,
    khr::push_descriptor,
    khr::relaxed_block_layout,
    khr::sampler_mirror_clamp_to_edge,
    khr::separate_depth_stencil_layouts,
    khr::shader_atomic_int64,
    khr::shader_clock,
    khr::shader_draw_parameters,
    khr::shader_float16_int8,
    khr::shader_float_controls,
    khr::shader_integer_dot_product,
    khr::shader_maximal_reconvergence,
    khr::shader_non_semantic_info,
    khr::shader_subgroup_extended_types,
    khr::shader_subgroup_rotate,
    khr::shader_subgroup_uniform_control_flow,
    khr::shader_terminate_invocation,
    khr::spirv_1_4,
    khr::storage_buffer_storage_class,
    khr::swapchain,
    khr::swapchain_mutable_format,
    khr::synchronization2,
    khr::timeline_semaphore,
    khr::uniform_buffer_standard_layout,
    khr::variable_pointers,
    khr::vulkan_memory_model,
    khr::workgroup_memory_explicit_layout,
    khr::zero_initialize_workgroup_memory
];

/// These are on offer where the target has the SPIR-V capability.
const OPTIONAL: &[(Capability, &[Extension])] = &[
    (Capability::ComputeDerivativeGroupQuadsKHR, extensions![nv::compute_shader_derivatives]),
    (Capability::CooperativeMatrixKHR, extensions![khr::cooperative_matrix]),
    (Capability::FragmentBarycentricKHR, extensions![khr::fragment_shader_barycentric]),
    (Capability::Int64ImageEXT, extensions![ext::shader_image_atomic_int64]),
    (Capability::QuadControlKHR, extensions![khr::shader_quad_control]),
    (Capability::TransformFeedback, extensions![ext::transform_feedback]),
];

pub fn of_device(target: Target) -> Vec<Extension> {
    let optional = OPTIONAL.iter().filter(|(needed, _)| target.has(*needed)).flat_map(|(_, offered)| *offered);
    DEVICE.iter().chain(optional).copied().collect()
}

pub fn properties((name, spec_version): Extension) -> vk::ExtensionProperties {
    vk::ExtensionProperties { extension_name: super::c_text(&name.to_string_lossy()), spec_version }
}
