//! The features on offer. A feature structure is a header and then booleans, so each is kept as a bit set.

use crate::wj::Target;
use ash::vk::{self, TaggedStructure};
use spirv::Capability;
use std::mem::offset_of;

#[derive(Clone, Copy)]
pub struct FeatureSet {
    pub structure: vk::StructureType,
    pub name: &'static str,
    /// The number of booleans in the structure.
    pub count: usize,
    supported: u64,
}

impl FeatureSet {
    pub fn supports(&self, index: usize) -> bool {
        self.supported >> index & 1 != 0
    }
}

const HEADER_BYTES: usize = size_of::<vk::BaseOutStructure>();
const BOOL_BYTES: usize = size_of::<vk::Bool32>();

macro_rules! bits {
    ($structure:ident, $start:expr, { $($field:ident),* $(,)? }) => {
        0 $(| 1 << ((offset_of!(vk::$structure, $field) - $start) / BOOL_BYTES))*
    };
}

/// Each row turns on its features in each of its structures: an extension's, and the core version's.
macro_rules! feature_sets {
    ($($($structure:ident),+ => $fields:tt)*) => {
        &[$($(FeatureSet {
            structure: vk::$structure::STRUCTURE_TYPE,
            name: stringify!($structure),
            count: (offset_of!(vk::$structure, _marker) - HEADER_BYTES) / BOOL_BYTES,
            supported: bits!($structure, HEADER_BYTES, $fields),
        },)+)*]
    };
}

const BASE: u64 = bits!(PhysicalDeviceFeatures, 0, {
    robust_buffer_access, image_cube_array, shader_image_gather_extended, shader_storage_image_extended_formats,
    shader_storage_image_read_without_format, shader_storage_image_write_without_format,
    shader_uniform_buffer_array_dynamic_indexing, shader_sampled_image_array_dynamic_indexing,
    shader_storage_buffer_array_dynamic_indexing, shader_storage_image_array_dynamic_indexing,
    shader_float64, shader_int64, shader_int16,
    full_draw_index_uint32, multi_draw_indirect, draw_indirect_first_instance, vertex_pipeline_stores_and_atomics,
    shader_clip_distance, shader_cull_distance, multi_viewport, depth_clamp, depth_bias_clamp, fill_mode_non_solid,
    wide_lines, large_points, sample_rate_shading, variable_multisample_rate, fragment_stores_and_atomics, alpha_to_one,
    depth_bounds, independent_blend, dual_src_blend, logic_op, occlusion_query_precise, inherited_queries,
    sampler_anisotropy, texture_compression_bc, shader_storage_image_multisample, shader_resource_min_lod,
});

const SETS: &[FeatureSet] = feature_sets! {
    PhysicalDeviceVulkan11Features, PhysicalDevice16BitStorageFeatures => {
        storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16,
    }
    PhysicalDeviceVulkan11Features, PhysicalDeviceVariablePointersFeatures => {
        variable_pointers_storage_buffer, variable_pointers,
    }
    PhysicalDeviceVulkan11Features, PhysicalDevice16BitStorageFeatures => { storage_input_output16 }
    PhysicalDeviceVulkan11Features, PhysicalDeviceMultiviewFeatures => { multiview }
    PhysicalDeviceVulkan11Features, PhysicalDeviceShaderDrawParametersFeatures => { shader_draw_parameters }

    PhysicalDeviceVulkan12Features => {
        sampler_mirror_clamp_to_edge, sampler_filter_minmax, descriptor_indexing, subgroup_broadcast_dynamic_id,
    }
    PhysicalDeviceVulkan12Features, PhysicalDevice8BitStorageFeatures => {
        storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8,
    }
    PhysicalDeviceVulkan12Features, PhysicalDeviceShaderAtomicInt64Features => {
        shader_buffer_int64_atomics, shader_shared_int64_atomics,
    }
    PhysicalDeviceVulkan12Features, PhysicalDeviceShaderFloat16Int8Features => { shader_float16, shader_int8 }
    PhysicalDeviceVulkan12Features, PhysicalDeviceDescriptorIndexingFeatures => {
        shader_uniform_texel_buffer_array_dynamic_indexing, shader_storage_texel_buffer_array_dynamic_indexing,
        shader_uniform_buffer_array_non_uniform_indexing, shader_sampled_image_array_non_uniform_indexing,
        shader_storage_buffer_array_non_uniform_indexing, shader_storage_image_array_non_uniform_indexing,
        shader_uniform_texel_buffer_array_non_uniform_indexing, shader_storage_texel_buffer_array_non_uniform_indexing,
        descriptor_binding_uniform_buffer_update_after_bind, descriptor_binding_sampled_image_update_after_bind,
        descriptor_binding_storage_image_update_after_bind, descriptor_binding_storage_buffer_update_after_bind,
        descriptor_binding_uniform_texel_buffer_update_after_bind,
        descriptor_binding_storage_texel_buffer_update_after_bind, descriptor_binding_update_unused_while_pending,
        descriptor_binding_partially_bound, descriptor_binding_variable_descriptor_count, runtime_descriptor_array,
    }
    PhysicalDeviceVulkan12Features, PhysicalDeviceScalarBlockLayoutFeatures => { scalar_block_layout }
    PhysicalDeviceVulkan12Features, PhysicalDeviceUniformBufferStandardLayoutFeatures => { uniform_buffer_standard_layout }
    PhysicalDeviceVulkan12Features, PhysicalDeviceShaderSubgroupExtendedTypesFeatures => { shader_subgroup_extended_types }
    PhysicalDeviceVulkan12Features, PhysicalDeviceHostQueryResetFeatures => { host_query_reset }
    PhysicalDeviceVulkan12Features, PhysicalDeviceTimelineSemaphoreFeatures => { timeline_semaphore }
    PhysicalDeviceVulkan12Features, PhysicalDeviceBufferDeviceAddressFeatures => { buffer_device_address }
    PhysicalDeviceVulkan12Features, PhysicalDeviceVulkanMemoryModelFeatures => {
        vulkan_memory_model, vulkan_memory_model_device_scope, vulkan_memory_model_availability_visibility_chains,
    }
    PhysicalDeviceVulkan12Features => { draw_indirect_count, shader_output_viewport_index, shader_output_layer }
    PhysicalDeviceVulkan12Features, PhysicalDeviceDescriptorIndexingFeatures => {
        shader_input_attachment_array_dynamic_indexing, shader_input_attachment_array_non_uniform_indexing,
    }
    PhysicalDeviceVulkan12Features, PhysicalDeviceImagelessFramebufferFeatures => { imageless_framebuffer }
    PhysicalDeviceVulkan12Features, PhysicalDeviceSeparateDepthStencilLayoutsFeatures => { separate_depth_stencil_layouts }

    PhysicalDeviceVulkan13Features, PhysicalDeviceImageRobustnessFeatures => { robust_image_access }
    PhysicalDeviceVulkan13Features, PhysicalDeviceInlineUniformBlockFeatures => {
        inline_uniform_block, descriptor_binding_inline_uniform_block_update_after_bind,
    }
    PhysicalDeviceVulkan13Features, PhysicalDevicePipelineCreationCacheControlFeatures => {
        pipeline_creation_cache_control,
    }
    PhysicalDeviceVulkan13Features, PhysicalDevicePrivateDataFeatures => { private_data }
    PhysicalDeviceVulkan13Features, PhysicalDeviceSubgroupSizeControlFeatures => {
        subgroup_size_control, compute_full_subgroups,
    }
    PhysicalDeviceVulkan13Features, PhysicalDeviceSynchronization2Features => { synchronization2 }
    PhysicalDeviceVulkan13Features, PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures => {
        shader_zero_initialize_workgroup_memory,
    }
    PhysicalDeviceVulkan13Features, PhysicalDeviceShaderIntegerDotProductFeatures => { shader_integer_dot_product }
    PhysicalDeviceVulkan13Features, PhysicalDeviceMaintenance4Features => { maintenance4 }
    PhysicalDeviceVulkan13Features, PhysicalDeviceDynamicRenderingFeatures => { dynamic_rendering }
    PhysicalDeviceVulkan13Features, PhysicalDeviceShaderDemoteToHelperInvocationFeatures => {
        shader_demote_to_helper_invocation,
    }
    PhysicalDeviceVulkan13Features, PhysicalDeviceShaderTerminateInvocationFeatures => { shader_terminate_invocation }

    PhysicalDeviceDepthClipControlFeaturesEXT => { depth_clip_control }
    PhysicalDeviceDepthClipEnableFeaturesEXT => { depth_clip_enable }
    PhysicalDeviceExtendedDynamicStateFeaturesEXT => { extended_dynamic_state }
    PhysicalDeviceExtendedDynamicState2FeaturesEXT => { extended_dynamic_state2, extended_dynamic_state2_logic_op }
    PhysicalDeviceExtendedDynamicState3FeaturesEXT => {
        extended_dynamic_state3_depth_clamp_enable, extended_dynamic_state3_depth_clip_enable,
        extended_dynamic_state3_depth_clip_negative_one_to_one, extended_dynamic_state3_provoking_vertex_mode,
        extended_dynamic_state3_polygon_mode, extended_dynamic_state3_sample_mask,
        extended_dynamic_state3_alpha_to_coverage_enable, extended_dynamic_state3_alpha_to_one_enable,
        extended_dynamic_state3_logic_op_enable, extended_dynamic_state3_color_blend_enable,
        extended_dynamic_state3_color_blend_equation, extended_dynamic_state3_color_write_mask,
    }
    PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT => { graphics_pipeline_library }
    PhysicalDeviceVertexInputDynamicStateFeaturesEXT => { vertex_input_dynamic_state }
    PhysicalDeviceIndexTypeUint8FeaturesKHR => { index_type_uint8 }
    PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT => { primitive_topology_list_restart }
    PhysicalDeviceProvokingVertexFeaturesEXT => { provoking_vertex_last }
    PhysicalDeviceVertexAttributeDivisorFeaturesKHR => {
        vertex_attribute_instance_rate_divisor, vertex_attribute_instance_rate_zero_divisor,
    }
    PhysicalDevicePipelineExecutablePropertiesFeaturesKHR => { pipeline_executable_info }
    PhysicalDevicePipelineRobustnessFeaturesEXT => { pipeline_robustness }
    PhysicalDeviceRobustness2FeaturesEXT => { robust_buffer_access2, robust_image_access2, null_descriptor }
    PhysicalDeviceShaderAtomicFloatFeaturesEXT => {
        shader_buffer_float32_atomics, shader_buffer_float32_atomic_add,
        shader_shared_float32_atomics, shader_shared_float32_atomic_add,
        shader_image_float32_atomics, shader_image_float32_atomic_add,
    }
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT => {
        shader_buffer_float32_atomic_min_max, shader_shared_float32_atomic_min_max, shader_image_float32_atomic_min_max,
    }
    PhysicalDeviceShaderClockFeaturesKHR => { shader_subgroup_clock, shader_device_clock }
    PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR => { shader_maximal_reconvergence }
    PhysicalDeviceShaderModuleIdentifierFeaturesEXT => { shader_module_identifier }
    PhysicalDeviceShaderSubgroupRotateFeaturesKHR => { shader_subgroup_rotate, shader_subgroup_rotate_clustered }
    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR => { shader_subgroup_uniform_control_flow }
    PhysicalDeviceTexelBufferAlignmentFeaturesEXT => { texel_buffer_alignment }
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR => {
        workgroup_memory_explicit_layout, workgroup_memory_explicit_layout_scalar_block_layout,
        workgroup_memory_explicit_layout8_bit_access, workgroup_memory_explicit_layout16_bit_access,
    }

    // A structure of the core must be filled in even if none of its features is on.
    PhysicalDeviceProtectedMemoryFeatures, PhysicalDeviceSamplerYcbcrConversionFeatures,
    PhysicalDeviceTextureCompressionASTCHDRFeatures => {}
};

/// These are on where the target has the SPIR-V capability.
#[rustfmt::skip]
const OPTIONAL_SETS: &[(Capability, &[FeatureSet])] = &[
    (Capability::ComputeDerivativeGroupQuadsKHR, feature_sets! {
        PhysicalDeviceComputeShaderDerivativesFeaturesNV => { compute_derivative_group_quads, compute_derivative_group_linear }
    }),
    (Capability::CooperativeMatrixKHR, feature_sets! { PhysicalDeviceCooperativeMatrixFeaturesKHR => { cooperative_matrix } }),
    (Capability::FragmentBarycentricKHR, feature_sets! {
        PhysicalDeviceFragmentShaderBarycentricFeaturesKHR => { fragment_shader_barycentric }
    }),
    (Capability::Int64ImageEXT, feature_sets! { PhysicalDeviceShaderImageAtomicInt64FeaturesEXT => { shader_image_int64_atomics } }),
    (Capability::QuadControlKHR, feature_sets! { PhysicalDeviceShaderQuadControlFeaturesKHR => { shader_quad_control } }),
    (Capability::TransformFeedback, feature_sets! { PhysicalDeviceTransformFeedbackFeaturesEXT => { transform_feedback } }),
];

/// The features of `VkPhysicalDeviceFeatures`.
pub const BASE_SET: FeatureSet = FeatureSet {
    structure: vk::PhysicalDeviceFeatures2::STRUCTURE_TYPE,
    name: "PhysicalDeviceFeatures",
    count: size_of::<vk::PhysicalDeviceFeatures>() / BOOL_BYTES,
    supported: BASE,
};

/// `None` if the structure is not a feature structure that this driver knows.
pub fn of_structure(structure: vk::StructureType, target: Target) -> Option<FeatureSet> {
    let optional = OPTIONAL_SETS.iter().flat_map(|&(needed, sets)| {
        sets.iter().map(move |&set| if target.has(needed) { set } else { FeatureSet { supported: 0, ..set } })
    });
    let sets = SETS.iter().copied().chain([BASE_SET]).chain(optional).filter(|set| set.structure == structure);
    sets.reduce(|all, set| FeatureSet { supported: all.supported | set.supported, ..all })
}
