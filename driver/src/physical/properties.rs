//! The property structures that extend `VkPhysicalDeviceProperties2`.

use super::limits::{BUFFER_OFFSET_ALIGNMENT, DESCRIPTORS, DYNAMIC_BUFFERS, INLINE_BLOCK_BYTES, INLINE_BLOCKS};
use super::{PhysicalDevice, c_text, limits};
use crate::chain::OutChain;
use ash::vk::{self, ShaderFloatControlsIndependence as Independence, ShaderStageFlags as Stages, TRUE};

/// Writes an extension's structure, and sets the same fields in the core version's.
macro_rules! promoted {
    ($chain:ident, $core:ident, $structure:ident { $($field:ident: $value:expr,)* }) => {
        $($core.$field = $value;)*
        $chain.put(vk::$structure { $($field: $core.$field,)* ..Default::default() });
    };
}

impl PhysicalDevice {
    pub fn extended_properties(&self, chain: &mut OutChain) {
        self.vulkan_1_1(chain);
        self.vulkan_1_2(chain);
        self.vulkan_1_3(chain);
        extensions(chain);
    }

    fn vulkan_1_1(&self, chain: &mut OutChain) {
        use vk::SubgroupFeatureFlags as Ops;
        let mut core = vk::PhysicalDeviceVulkan11Properties {
            subgroup_size: self.target.default_subgroup_size(),
            subgroup_supported_stages: Stages::COMPUTE | Stages::VERTEX | Stages::FRAGMENT,
            subgroup_supported_operations: Ops::BASIC
                | Ops::VOTE
                | Ops::ARITHMETIC
                | Ops::BALLOT
                | Ops::SHUFFLE
                | Ops::SHUFFLE_RELATIVE
                | Ops::CLUSTERED
                | Ops::QUAD
                | Ops::ROTATE_KHR
                | Ops::ROTATE_CLUSTERED_KHR,
            ..Default::default()
        };
        chain.put(vk::PhysicalDeviceSubgroupProperties {
            subgroup_size: core.subgroup_size,
            supported_stages: core.subgroup_supported_stages,
            supported_operations: core.subgroup_supported_operations,
            ..Default::default()
        });
        promoted! { chain, core, PhysicalDeviceIDProperties {
            device_uuid: uuid(&self.target.name()),
            driver_uuid: uuid(concat!("wavejit ", env!("CARGO_PKG_VERSION"))),
        }}
        promoted! { chain, core, PhysicalDeviceMaintenance3Properties {
            max_per_set_descriptors: DESCRIPTORS,
            max_memory_allocation_size: self.memory_bytes,
        }}
        promoted! { chain, core, PhysicalDevicePointClippingProperties {} }
        promoted! { chain, core, PhysicalDeviceMultiviewProperties {
            max_multiview_view_count: 16,
            max_multiview_instance_index: u32::MAX,
        }}
        promoted! { chain, core, PhysicalDeviceProtectedMemoryProperties {} }
        chain.put(core);
    }

    fn vulkan_1_2(&self, chain: &mut OutChain) {
        let mut core = vk::PhysicalDeviceVulkan12Properties::default()
            .framebuffer_integer_color_sample_counts(limits::SAMPLE_COUNTS);
        promoted! { chain, core, PhysicalDeviceDriverProperties {
            driver_name: c_text("wavejit"),
            driver_info: c_text(concat!(env!("CARGO_PKG_VERSION"), ", not certified")),
            // Zero would be the truth, but it makes wgpu ignore the device.
            conformance_version: vk::ConformanceVersion::default().major(1),
        }}
        let [half, single, double] = self.target.float_controls();
        promoted! { chain, core, PhysicalDeviceFloatControlsProperties {
            denorm_behavior_independence: self.target.denormal_independence(),
            rounding_mode_independence: Independence::NONE,
            shader_signed_zero_inf_nan_preserve_float16: half.keeps_specials.into(),
            shader_signed_zero_inf_nan_preserve_float32: single.keeps_specials.into(),
            shader_signed_zero_inf_nan_preserve_float64: double.keeps_specials.into(),
            shader_denorm_preserve_float16: half.keeps_denormals.into(),
            shader_denorm_preserve_float32: single.keeps_denormals.into(),
            shader_denorm_preserve_float64: double.keeps_denormals.into(),
            shader_denorm_flush_to_zero_float16: half.flushes_denormals.into(),
            shader_denorm_flush_to_zero_float32: single.flushes_denormals.into(),
            shader_denorm_flush_to_zero_float64: double.flushes_denormals.into(),
            shader_rounding_mode_rte_float16: half.rounds_to_even.into(),
            shader_rounding_mode_rte_float32: single.rounds_to_even.into(),
            shader_rounding_mode_rte_float64: double.rounds_to_even.into(),
            shader_rounding_mode_rtz_float16: half.rounds_to_zero.into(),
            shader_rounding_mode_rtz_float32: single.rounds_to_zero.into(),
            shader_rounding_mode_rtz_float64: double.rounds_to_zero.into(),
        }}
        promoted! { chain, core, PhysicalDeviceDescriptorIndexingProperties {
            max_update_after_bind_descriptors_in_all_pools: u32::MAX,
            robust_buffer_access_update_after_bind: TRUE,
            max_per_stage_descriptor_update_after_bind_samplers: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_uniform_buffers: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_buffers: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_sampled_images: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_images: DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_input_attachments: DESCRIPTORS,
            max_per_stage_update_after_bind_resources: DESCRIPTORS,
            max_descriptor_set_update_after_bind_samplers: DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers: DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers_dynamic: DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_storage_buffers: DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_buffers_dynamic: DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_sampled_images: DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_images: DESCRIPTORS,
            max_descriptor_set_update_after_bind_input_attachments: DESCRIPTORS,
        }}
        promoted! { chain, core, PhysicalDeviceTimelineSemaphoreProperties {
            max_timeline_semaphore_value_difference: u64::MAX,
        }}
        promoted! { chain, core, PhysicalDeviceDepthStencilResolveProperties {
            supported_depth_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
            supported_stencil_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
            independent_resolve_none: TRUE,
            independent_resolve: TRUE,
        }}
        promoted! { chain, core, PhysicalDeviceSamplerFilterMinmaxProperties {
            filter_minmax_single_component_formats: TRUE,
        }}
        chain.put(core);
    }

    fn vulkan_1_3(&self, chain: &mut OutChain) {
        let mut core = vk::PhysicalDeviceVulkan13Properties::default()
            .max_inline_uniform_total_size(INLINE_BLOCKS * INLINE_BLOCK_BYTES);
        let sizes = self.target.subgroup_sizes();
        promoted! { chain, core, PhysicalDeviceSubgroupSizeControlProperties {
            min_subgroup_size: *sizes.start(),
            max_subgroup_size: *sizes.end(),
            max_compute_workgroup_subgroups: limits::INVOCATIONS / sizes.start(),
            required_subgroup_size_stages: Stages::COMPUTE,
        }}
        promoted! { chain, core, PhysicalDeviceInlineUniformBlockProperties {
            max_inline_uniform_block_size: INLINE_BLOCK_BYTES,
            max_per_stage_descriptor_inline_uniform_blocks: INLINE_BLOCKS,
            max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
            max_descriptor_set_inline_uniform_blocks: INLINE_BLOCKS,
            max_descriptor_set_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
        }}
        promoted! { chain, core, PhysicalDeviceShaderIntegerDotProductProperties {
            integer_dot_product4x8_bit_packed_unsigned_accelerated: vk::TRUE,
            integer_dot_product4x8_bit_packed_signed_accelerated: vk::TRUE,
            integer_dot_product4x8_bit_packed_mixed_signedness_accelerated: vk::TRUE,
        }}
        promoted! { chain, core, PhysicalDeviceTexelBufferAlignmentProperties {
            storage_texel_buffer_offset_alignment_bytes: BUFFER_OFFSET_ALIGNMENT,
            uniform_texel_buffer_offset_alignment_bytes: BUFFER_OFFSET_ALIGNMENT,
        }}
        promoted! { chain, core, PhysicalDeviceMaintenance4Properties {
            max_buffer_size: self.memory_bytes,
        }}
        chain.put(core);
    }
}

fn extensions(chain: &mut OutChain) {
    chain.put(
        vk::PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT::default()
            .graphics_pipeline_library_fast_linking(true)
            .graphics_pipeline_library_independent_interpolation_decoration(true),
    );
    chain.put(vk::PhysicalDeviceFragmentShaderBarycentricPropertiesKHR::default());
    chain.put(vk::PhysicalDeviceExtendedDynamicState3PropertiesEXT::default());
    chain.put(
        vk::PhysicalDeviceCooperativeMatrixPropertiesKHR::default()
            .cooperative_matrix_supported_stages(Stages::COMPUTE),
    );
    chain.put(
        vk::PhysicalDeviceTransformFeedbackPropertiesEXT::default()
            .max_transform_feedback_streams(1)
            .max_transform_feedback_buffers(limits::FEEDBACK_BUFFERS as u32)
            .max_transform_feedback_buffer_size(limits::BUFFER_RANGE.into())
            .max_transform_feedback_stream_data_size(512)
            .max_transform_feedback_buffer_data_size(512)
            .max_transform_feedback_buffer_data_stride(2048)
            .transform_feedback_queries(true)
            .transform_feedback_draw(true),
    );
    chain.put(vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT::default().max_vertex_attrib_divisor(u32::MAX));
    chain.put(vk::PhysicalDeviceProvokingVertexPropertiesEXT::default().provoking_vertex_mode_per_pipeline(true));
    chain.put(vk::PhysicalDevicePushDescriptorPropertiesKHR::default().max_push_descriptors(limits::PUSH_DESCRIPTORS));
    chain.put(
        vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default()
            .min_imported_host_pointer_alignment(limits::BUFFER_ALIGNMENT),
    );
    chain.put(
        vk::PhysicalDeviceRobustness2PropertiesEXT::default()
            .robust_storage_buffer_access_size_alignment(4)
            .robust_uniform_buffer_access_size_alignment(4),
    );
    chain.put(
        vk::PhysicalDevicePipelineRobustnessPropertiesEXT::default()
            .default_robustness_storage_buffers(vk::PipelineRobustnessBufferBehaviorEXT::DISABLED)
            .default_robustness_uniform_buffers(vk::PipelineRobustnessBufferBehaviorEXT::DISABLED)
            .default_robustness_vertex_inputs(vk::PipelineRobustnessBufferBehaviorEXT::DISABLED)
            .default_robustness_images(vk::PipelineRobustnessImageBehaviorEXT::DISABLED),
    );
    chain.put(
        vk::PhysicalDeviceShaderModuleIdentifierPropertiesEXT::default()
            .shader_module_identifier_algorithm_uuid(uuid("wavejit digest 1")),
    );
}

/// A name, cut or padded to the size of a UUID.
fn uuid(name: &str) -> [u8; vk::UUID_SIZE] {
    std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0))
}
