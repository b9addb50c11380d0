//! Entry points by name.

use super::command::{bind, buffer as command_buffer, dispatch, draw, feedback, rendering, state, transfer};
use super::guard::destroy;
use super::handle::Handle;
use super::pipeline::{cache, create, executable, shader};
use super::window::{surface, swapchain};
use super::{buffer, debug, descriptor, descriptor_update, device, image, instance, memory, physical};
use super::{query, queue, render_pass, sync};
use ash::vk;
use std::ffi::{CStr, c_char};
use std::mem;

/// Finds a function by the name of its type in ash, which also checks its signature.
/// Each `| vendor::extension` offers it under that vendor's suffix, where `$has` holds for the extension.
macro_rules! typed {
    ($name:ident, $has:expr; $($signature:ident $(| $vendor:ident::$extension:ident)* => $function:expr,)*) => {
        let (stem, suffix) = split_vendor($name);
        $(
            let (own_stem, own_suffix) = split_vendor(&stringify!($signature)["PFN_".len()..]);
            if stem == own_stem {
                let function: vk::$signature = $function;
                let is_offered = suffix.is_empty() && own_suffix.is_empty()
                    $(|| suffix.eq_ignore_ascii_case(stringify!($vendor)) && $has(ash::$vendor::$extension::NAME))*;
                return erase(function as *const ()).filter(|_| is_offered);
            }
        )*
    };
}

fn split_vendor(name: &str) -> (&str, &str) {
    name.split_at(name.strip_suffix("KHR").or(name.strip_suffix("EXT")).unwrap_or(name).len())
}

/// An instance does not know which extensions its devices will enable.
fn any_extension(_: &CStr) -> bool {
    true
}

unsafe fn erase(function: *const ()) -> vk::PFN_vkVoidFunction {
    mem::transmute(function)
}

pub unsafe extern "system" fn get_instance_proc_addr(_: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let name = CStr::from_ptr(name).to_str().ok()?;
    instance(name).or_else(|| physical_device(name)).or_else(|| device(name, &any_extension))
}

unsafe extern "system" fn get_device_proc_addr(handle: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let enabled = &handle.get_optional()?.extensions;
    device(CStr::from_ptr(name).to_str().ok()?, &|extension| enabled.contains(&extension))
}

unsafe fn instance(name: &str) -> vk::PFN_vkVoidFunction {
    typed! { name, any_extension;
        PFN_vkGetInstanceProcAddr => get_instance_proc_addr,
        PFN_vkEnumerateInstanceVersion => instance::enumerate_version,
        PFN_vkEnumerateInstanceExtensionProperties => instance::enumerate_extensions,
        PFN_vkCreateInstance => instance::create,
        PFN_vkDestroyInstance => instance::destroy,
        PFN_vkEnumeratePhysicalDevices => instance::enumerate_devices,
        PFN_vkEnumeratePhysicalDeviceGroups => instance::enumerate_device_groups,
        PFN_vkCreateDebugUtilsMessengerEXT | ext::debug_utils => debug::create_messenger,
        PFN_vkDestroyDebugUtilsMessengerEXT | ext::debug_utils => debug::destroy_messenger,
        PFN_vkCreateXcbSurfaceKHR | khr::xcb_surface => surface::create_xcb,
        PFN_vkCreateXlibSurfaceKHR | khr::xlib_surface => surface::create_xlib,
        PFN_vkCreateWaylandSurfaceKHR | khr::wayland_surface => surface::create_wayland,
        PFN_vkCreateHeadlessSurfaceEXT | ext::headless_surface => surface::create_headless,
        PFN_vkDestroySurfaceKHR | khr::surface => surface::destroy,
    }
    None
}

pub unsafe fn physical_device(name: &str) -> vk::PFN_vkVoidFunction {
    typed! { name, any_extension;
        PFN_vkCreateDevice => device::create,
        PFN_vkEnumerateDeviceExtensionProperties => physical::enumerate_extensions,
        PFN_vkEnumerateDeviceLayerProperties => physical::enumerate_layers,
        PFN_vkGetPhysicalDeviceToolProperties => physical::tools,
        PFN_vkGetPhysicalDeviceFeatures => physical::features,
        PFN_vkGetPhysicalDeviceFeatures2 | khr::get_physical_device_properties2 => physical::features2,
        PFN_vkGetPhysicalDeviceProperties => physical::properties,
        PFN_vkGetPhysicalDeviceProperties2 | khr::get_physical_device_properties2 => physical::properties2,
        PFN_vkGetPhysicalDeviceMemoryProperties => physical::memory,
        PFN_vkGetPhysicalDeviceMemoryProperties2 | khr::get_physical_device_properties2 => physical::memory2,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties => physical::queue_families,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties2 | khr::get_physical_device_properties2 => physical::queue_families2,
        PFN_vkGetPhysicalDeviceFormatProperties => physical::format,
        PFN_vkGetPhysicalDeviceFormatProperties2 | khr::get_physical_device_properties2 => physical::format2,
        PFN_vkGetPhysicalDeviceImageFormatProperties => physical::image_format,
        PFN_vkGetPhysicalDeviceImageFormatProperties2 | khr::get_physical_device_properties2 => physical::image_format2,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties => physical::sparse_image_format,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 | khr::get_physical_device_properties2 => physical::sparse_image_format2,
        PFN_vkGetPhysicalDeviceExternalBufferProperties | khr::external_memory_capabilities => physical::external_buffer,
        PFN_vkGetPhysicalDeviceExternalFenceProperties | khr::external_fence_capabilities => physical::external_fence,
        PFN_vkGetPhysicalDeviceExternalSemaphoreProperties | khr::external_semaphore_capabilities => physical::external_semaphore,
        PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR | khr::calibrated_timestamps | ext::calibrated_timestamps => physical::time_domains,
        PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR | khr::cooperative_matrix => physical::cooperative_matrices,

        PFN_vkGetPhysicalDeviceXcbPresentationSupportKHR | khr::xcb_surface => surface::xcb_support,
        PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR | khr::xlib_surface => surface::xlib_support,
        PFN_vkGetPhysicalDeviceWaylandPresentationSupportKHR | khr::wayland_surface => surface::wayland_support,
        PFN_vkGetPhysicalDeviceSurfaceSupportKHR | khr::surface => surface::support,
        PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR | khr::surface => surface::capabilities,
        PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR | khr::get_surface_capabilities2 => surface::capabilities2,
        PFN_vkGetPhysicalDeviceSurfaceFormatsKHR | khr::surface => surface::formats,
        PFN_vkGetPhysicalDeviceSurfaceFormats2KHR | khr::get_surface_capabilities2 => surface::formats2,
        PFN_vkGetPhysicalDeviceSurfacePresentModesKHR | khr::surface => surface::present_modes,
        PFN_vkGetPhysicalDevicePresentRectanglesKHR | khr::swapchain => surface::present_rectangles,
    }
    None
}

unsafe fn device(name: &str, has: &dyn Fn(&CStr) -> bool) -> vk::PFN_vkVoidFunction {
    typed! { name, has;
        PFN_vkGetDeviceProcAddr => get_device_proc_addr,
        PFN_vkDestroyDevice => device::destroy,
        PFN_vkGetDeviceGroupPeerMemoryFeatures => device::peer_memory_features,
        PFN_vkCreatePrivateDataSlot | ext::private_data => device::create_private_data_slot,
        PFN_vkDestroyPrivateDataSlot | ext::private_data => destroy,
        PFN_vkSetPrivateData | ext::private_data => device::set_private_data,
        PFN_vkGetPrivateData | ext::private_data => device::get_private_data,

        PFN_vkGetDeviceQueue => queue::get,
        PFN_vkGetDeviceQueue2 => queue::get2,
        PFN_vkQueueSubmit => queue::submit,
        PFN_vkQueueSubmit2 | khr::synchronization2 => queue::submit2,
        PFN_vkQueueBindSparse => queue::bind_sparse,
        PFN_vkQueueWaitIdle => queue::wait_idle,
        PFN_vkDeviceWaitIdle => queue::wait_all_idle,

        PFN_vkAllocateMemory => memory::allocate,
        PFN_vkFreeMemory => destroy,
        PFN_vkMapMemory => memory::map,
        PFN_vkUnmapMemory => memory::unmap,
        PFN_vkFlushMappedMemoryRanges => memory::flush_or_invalidate,
        PFN_vkInvalidateMappedMemoryRanges => memory::flush_or_invalidate,
        PFN_vkGetDeviceMemoryCommitment => memory::commitment,
        PFN_vkGetDeviceMemoryOpaqueCaptureAddress | khr::buffer_device_address => memory::capture_address,
        PFN_vkGetMemoryHostPointerPropertiesEXT | ext::external_memory_host => memory::host_pointer_properties,

        PFN_vkCreateBuffer => buffer::create,
        PFN_vkDestroyBuffer => destroy,
        PFN_vkGetBufferMemoryRequirements => buffer::requirements,
        PFN_vkGetBufferMemoryRequirements2 | khr::get_memory_requirements2 => buffer::requirements2,
        PFN_vkGetDeviceBufferMemoryRequirements | khr::maintenance4 => buffer::requirements_before_creation,
        PFN_vkBindBufferMemory => buffer::bind,
        PFN_vkBindBufferMemory2 | khr::bind_memory2 => buffer::bind2,
        PFN_vkGetBufferDeviceAddress | khr::buffer_device_address => buffer::address,
        PFN_vkGetBufferOpaqueCaptureAddress | khr::buffer_device_address => buffer::capture_address,
        PFN_vkCreateBufferView => buffer::create_view,
        PFN_vkDestroyBufferView => destroy,

        PFN_vkCreateImage => image::create,
        PFN_vkDestroyImage => destroy,
        PFN_vkGetImageMemoryRequirements => image::requirements,
        PFN_vkGetImageMemoryRequirements2 | khr::get_memory_requirements2 => image::requirements2,
        PFN_vkGetDeviceImageMemoryRequirements | khr::maintenance4 => image::requirements_before_creation,
        PFN_vkGetImageSparseMemoryRequirements => image::sparse_requirements,
        PFN_vkGetImageSparseMemoryRequirements2 | khr::get_memory_requirements2 => image::sparse_requirements2,
        PFN_vkGetDeviceImageSparseMemoryRequirements | khr::maintenance4 => image::sparse_requirements_before_creation,
        PFN_vkBindImageMemory => image::bind,
        PFN_vkBindImageMemory2 | khr::bind_memory2 => image::bind2,
        PFN_vkGetImageSubresourceLayout => image::subresource_layout,
        PFN_vkCreateImageView => image::create_view,
        PFN_vkDestroyImageView => destroy,
        PFN_vkCreateSampler => image::create_sampler,
        PFN_vkDestroySampler => destroy,
        PFN_vkCreateSamplerYcbcrConversion => image::create_conversion,
        PFN_vkDestroySamplerYcbcrConversion => image::destroy_conversion,

        PFN_vkCreateFence => sync::create_fence,
        PFN_vkDestroyFence => destroy,
        PFN_vkResetFences => sync::reset_fences,
        PFN_vkGetFenceStatus => sync::fence_status,
        PFN_vkWaitForFences => sync::wait_for_fences,
        PFN_vkCreateSemaphore => sync::create_semaphore,
        PFN_vkDestroySemaphore => destroy,
        PFN_vkGetSemaphoreCounterValue | khr::timeline_semaphore => sync::semaphore_value,
        PFN_vkWaitSemaphores | khr::timeline_semaphore => sync::wait_for_semaphores,
        PFN_vkSignalSemaphore | khr::timeline_semaphore => sync::signal_semaphore,
        PFN_vkCreateEvent => sync::create_event,
        PFN_vkDestroyEvent => destroy,
        PFN_vkGetEventStatus => sync::event_status,
        PFN_vkSetEvent => sync::put_event::<true>,
        PFN_vkResetEvent => sync::put_event::<false>,
        PFN_vkCmdSetEvent => sync::cmd_put_event::<true, _>,
        PFN_vkCmdSetEvent2 | khr::synchronization2 => sync::cmd_set_event2,
        PFN_vkCmdResetEvent => sync::cmd_put_event::<false, _>,
        PFN_vkCmdResetEvent2 | khr::synchronization2 => sync::cmd_put_event::<false, _>,
        PFN_vkCmdWaitEvents => sync::cmd_wait_events,
        PFN_vkCmdWaitEvents2 | khr::synchronization2 => sync::cmd_wait_events2,
        PFN_vkCmdPipelineBarrier => sync::cmd_barrier,
        PFN_vkCmdPipelineBarrier2 | khr::synchronization2 => sync::cmd_barrier2,

        PFN_vkCreateQueryPool => query::create_pool,
        PFN_vkDestroyQueryPool => destroy,
        PFN_vkResetQueryPool | ext::host_query_reset => query::reset,
        PFN_vkGetQueryPoolResults => query::results,
        PFN_vkCmdResetQueryPool => query::cmd_reset,
        PFN_vkCmdBeginQuery => query::cmd_begin,
        PFN_vkCmdEndQuery => query::cmd_end,
        PFN_vkCmdBeginQueryIndexedEXT | ext::transform_feedback => query::cmd_begin_in_stream,
        PFN_vkCmdEndQueryIndexedEXT | ext::transform_feedback => query::cmd_end_in_stream,
        PFN_vkCmdWriteTimestamp => query::cmd_write_timestamp,
        PFN_vkCmdWriteTimestamp2 | khr::synchronization2 => query::cmd_write_timestamp,
        PFN_vkCmdCopyQueryPoolResults => query::cmd_copy_results,
        PFN_vkGetCalibratedTimestampsKHR | khr::calibrated_timestamps | ext::calibrated_timestamps => query::calibrated_timestamps,

        PFN_vkCreateDescriptorSetLayout => descriptor::create_set_layout,
        PFN_vkDestroyDescriptorSetLayout => destroy,
        PFN_vkGetDescriptorSetLayoutSupport | khr::maintenance3 => descriptor::set_layout_support,
        PFN_vkCreatePipelineLayout => descriptor::create_pipeline_layout,
        PFN_vkDestroyPipelineLayout => destroy,
        PFN_vkCreateDescriptorPool => descriptor::create_pool,
        PFN_vkDestroyDescriptorPool => destroy,
        PFN_vkResetDescriptorPool => descriptor::reset_pool,
        PFN_vkAllocateDescriptorSets => descriptor::allocate_sets,
        PFN_vkFreeDescriptorSets => descriptor::free_sets,
        PFN_vkUpdateDescriptorSets => descriptor_update::update_sets,
        PFN_vkCreateDescriptorUpdateTemplate | khr::descriptor_update_template => descriptor_update::create_template,
        PFN_vkDestroyDescriptorUpdateTemplate | khr::descriptor_update_template => destroy,
        PFN_vkUpdateDescriptorSetWithTemplate | khr::descriptor_update_template => descriptor_update::update_set_with_template,
        PFN_vkCmdPushDescriptorSetKHR | khr::push_descriptor => descriptor_update::cmd_push,
        PFN_vkCmdPushDescriptorSetWithTemplateKHR | khr::push_descriptor => descriptor_update::cmd_push_with_template,

        PFN_vkCreateShaderModule => shader::create_module,
        PFN_vkDestroyShaderModule => destroy,
        PFN_vkGetShaderModuleIdentifierEXT | ext::shader_module_identifier => shader::module_identifier,
        PFN_vkGetShaderModuleCreateInfoIdentifierEXT | ext::shader_module_identifier => shader::code_identifier,
        PFN_vkCreateComputePipelines => create::compute,
        PFN_vkCreateGraphicsPipelines => create::graphics,
        PFN_vkDestroyPipeline => destroy,
        PFN_vkCreatePipelineCache => cache::create,
        PFN_vkDestroyPipelineCache => destroy,
        PFN_vkGetPipelineCacheData => cache::data,
        PFN_vkMergePipelineCaches => cache::merge,
        PFN_vkGetPipelineExecutablePropertiesKHR | khr::pipeline_executable_properties => executable::properties,
        PFN_vkGetPipelineExecutableStatisticsKHR | khr::pipeline_executable_properties => executable::statistics,
        PFN_vkGetPipelineExecutableInternalRepresentationsKHR | khr::pipeline_executable_properties => executable::representations,

        PFN_vkCreateCommandPool => command_buffer::create_pool,
        PFN_vkDestroyCommandPool => destroy,
        PFN_vkResetCommandPool => command_buffer::reset_pool,
        PFN_vkTrimCommandPool | khr::maintenance1 => command_buffer::trim_pool,
        PFN_vkAllocateCommandBuffers => command_buffer::allocate,
        PFN_vkFreeCommandBuffers => command_buffer::free,
        PFN_vkBeginCommandBuffer => command_buffer::begin,
        PFN_vkEndCommandBuffer => command_buffer::end,
        PFN_vkResetCommandBuffer => command_buffer::reset,
        PFN_vkCmdExecuteCommands => command_buffer::cmd_execute,
        PFN_vkCmdSetDeviceMask => command_buffer::cmd_set_device_mask,

        PFN_vkCmdBindPipeline => bind::cmd_pipeline,
        PFN_vkCmdBindDescriptorSets => bind::cmd_sets,
        PFN_vkCmdPushConstants => bind::cmd_push_constants,
        PFN_vkCmdBindIndexBuffer => bind::cmd_index_buffer,
        PFN_vkCmdBindVertexBuffers => bind::cmd_vertex_buffers,
        PFN_vkCmdBindVertexBuffers2 | ext::extended_dynamic_state => bind::cmd_vertex_buffers2,

        PFN_vkCmdDispatch => dispatch::cmd_dispatch,
        PFN_vkCmdDispatchBase => dispatch::cmd_dispatch_base,
        PFN_vkCmdDispatchIndirect => dispatch::cmd_dispatch_indirect,

        PFN_vkCmdCopyBuffer => transfer::cmd_copy_buffer,
        PFN_vkCmdCopyBuffer2 | khr::copy_commands2 => transfer::cmd_copy_buffer2,
        PFN_vkCmdCopyImage => transfer::cmd_copy_image,
        PFN_vkCmdCopyImage2 | khr::copy_commands2 => transfer::cmd_copy_image2,
        PFN_vkCmdCopyBufferToImage => transfer::cmd_copy_buffer_to_image,
        PFN_vkCmdCopyBufferToImage2 | khr::copy_commands2 => transfer::cmd_copy_buffer_to_image2,
        PFN_vkCmdCopyImageToBuffer => transfer::cmd_copy_image_to_buffer,
        PFN_vkCmdCopyImageToBuffer2 | khr::copy_commands2 => transfer::cmd_copy_image_to_buffer2,
        PFN_vkCmdUpdateBuffer => transfer::cmd_update_buffer,
        PFN_vkCmdFillBuffer => transfer::cmd_fill_buffer,
        PFN_vkCmdClearColorImage => transfer::cmd_clear_color,
        PFN_vkCmdClearDepthStencilImage => transfer::cmd_clear_depth_stencil,
        PFN_vkCmdBlitImage => transfer::cmd_blit,
        PFN_vkCmdBlitImage2 | khr::copy_commands2 => transfer::cmd_blit2,
        PFN_vkCmdResolveImage => transfer::cmd_resolve,
        PFN_vkCmdResolveImage2 | khr::copy_commands2 => transfer::cmd_resolve2,

        PFN_vkCreateRenderPass => render_pass::create,
        PFN_vkCreateRenderPass2 | khr::create_renderpass2 => render_pass::create2,
        PFN_vkDestroyRenderPass => destroy,
        PFN_vkGetRenderAreaGranularity => render_pass::granularity,
        PFN_vkCreateFramebuffer => render_pass::create_framebuffer,
        PFN_vkDestroyFramebuffer => destroy,
        PFN_vkCmdBeginRenderPass => rendering::cmd_begin_pass,
        PFN_vkCmdBeginRenderPass2 | khr::create_renderpass2 => rendering::cmd_begin_pass2,
        PFN_vkCmdNextSubpass => rendering::cmd_next_subpass,
        PFN_vkCmdNextSubpass2 | khr::create_renderpass2 => rendering::cmd_next_subpass2,
        PFN_vkCmdEndRenderPass => rendering::cmd_end,
        PFN_vkCmdEndRenderPass2 | khr::create_renderpass2 => rendering::cmd_end_pass2,
        PFN_vkCmdBeginRendering | khr::dynamic_rendering => rendering::cmd_begin,
        PFN_vkCmdEndRendering | khr::dynamic_rendering => rendering::cmd_end,
        PFN_vkCmdClearAttachments => rendering::cmd_clear_attachments,

        PFN_vkCmdDraw => draw::cmd_draw,
        PFN_vkCmdDrawIndexed => draw::cmd_draw_indexed,
        PFN_vkCmdDrawIndirect => draw::cmd_draw_indirect::<false>,
        PFN_vkCmdDrawIndexedIndirect => draw::cmd_draw_indirect::<true>,
        PFN_vkCmdDrawIndirectCount | khr::draw_indirect_count => draw::cmd_draw_counted::<false>,
        PFN_vkCmdDrawIndexedIndirectCount | khr::draw_indirect_count => draw::cmd_draw_counted::<true>,
        PFN_vkCmdDrawIndirectByteCountEXT | ext::transform_feedback => draw::cmd_draw_captured,
        PFN_vkCmdBindTransformFeedbackBuffersEXT | ext::transform_feedback => feedback::cmd_bind_buffers,
        PFN_vkCmdBeginTransformFeedbackEXT | ext::transform_feedback => feedback::cmd_begin,
        PFN_vkCmdEndTransformFeedbackEXT | ext::transform_feedback => feedback::cmd_end,

        PFN_vkCmdSetPrimitiveTopology | ext::extended_dynamic_state => state::topology,
        PFN_vkCmdSetPrimitiveRestartEnable | ext::extended_dynamic_state2 => state::primitive_restart,
        PFN_vkCmdSetViewport => state::viewports,
        PFN_vkCmdSetViewportWithCount | ext::extended_dynamic_state => state::all_viewports,
        PFN_vkCmdSetScissor => state::scissors,
        PFN_vkCmdSetScissorWithCount | ext::extended_dynamic_state => state::all_scissors,
        PFN_vkCmdSetRasterizerDiscardEnable | ext::extended_dynamic_state2 => state::rasterizer_discard,
        PFN_vkCmdSetCullMode | ext::extended_dynamic_state => state::cull_mode,
        PFN_vkCmdSetFrontFace | ext::extended_dynamic_state => state::front_face,
        PFN_vkCmdSetLineWidth => state::line_width,
        PFN_vkCmdSetDepthBiasEnable | ext::extended_dynamic_state2 => state::depth_bias_enable,
        PFN_vkCmdSetDepthBias => state::depth_bias,
        PFN_vkCmdSetDepthTestEnable | ext::extended_dynamic_state => state::depth_test,
        PFN_vkCmdSetDepthWriteEnable | ext::extended_dynamic_state => state::depth_write,
        PFN_vkCmdSetDepthCompareOp | ext::extended_dynamic_state => state::depth_compare,
        PFN_vkCmdSetDepthBoundsTestEnable | ext::extended_dynamic_state => state::depth_bounds_test,
        PFN_vkCmdSetDepthBounds => state::depth_bounds,
        PFN_vkCmdSetStencilTestEnable | ext::extended_dynamic_state => state::stencil_test,
        PFN_vkCmdSetStencilCompareMask => state::stencil_compare_mask,
        PFN_vkCmdSetStencilWriteMask => state::stencil_write_mask,
        PFN_vkCmdSetStencilReference => state::stencil_reference,
        PFN_vkCmdSetStencilOp | ext::extended_dynamic_state => state::stencil_ops,
        PFN_vkCmdSetBlendConstants => state::blend_constants,
        PFN_vkCmdSetVertexInputEXT | ext::vertex_input_dynamic_state => state::vertex_input,
        PFN_vkCmdSetLogicOpEXT | ext::extended_dynamic_state2 => state::logic_op,
        PFN_vkCmdSetDepthClipNegativeOneToOneEXT | ext::extended_dynamic_state3 => state::depth_from_minus_one,
        PFN_vkCmdSetDepthClipEnableEXT | ext::extended_dynamic_state3 => state::depth_clip,
        PFN_vkCmdSetDepthClampEnableEXT | ext::extended_dynamic_state3 => state::depth_clamp,
        PFN_vkCmdSetProvokingVertexModeEXT | ext::extended_dynamic_state3 => state::provoking_vertex,
        PFN_vkCmdSetPolygonModeEXT | ext::extended_dynamic_state3 => state::polygon_mode,
        PFN_vkCmdSetSampleMaskEXT | ext::extended_dynamic_state3 => state::sample_mask,
        PFN_vkCmdSetAlphaToCoverageEnableEXT | ext::extended_dynamic_state3 => state::alpha_to_coverage,
        PFN_vkCmdSetAlphaToOneEnableEXT | ext::extended_dynamic_state3 => state::alpha_to_one,
        PFN_vkCmdSetLogicOpEnableEXT | ext::extended_dynamic_state3 => state::logic_op_enable,
        PFN_vkCmdSetColorBlendEnableEXT | ext::extended_dynamic_state3 => state::blend_enables,
        PFN_vkCmdSetColorWriteMaskEXT | ext::extended_dynamic_state3 => state::write_masks,
        PFN_vkCmdSetColorBlendEquationEXT | ext::extended_dynamic_state3 => state::blend_equations,
        PFN_vkCmdSetPatchControlPointsEXT | ext::extended_dynamic_state2 => state::never_dynamic,
        PFN_vkCmdSetTessellationDomainOriginEXT | ext::extended_dynamic_state3 => state::never_dynamic,
        PFN_vkCmdSetRasterizationSamplesEXT | ext::extended_dynamic_state3 => state::never_dynamic,
        PFN_vkCmdSetRasterizationStreamEXT | ext::extended_dynamic_state3 => state::never_dynamic,

        PFN_vkCreateSwapchainKHR | khr::swapchain => swapchain::create,
        PFN_vkDestroySwapchainKHR | khr::swapchain => swapchain::destroy,
        PFN_vkGetSwapchainImagesKHR | khr::swapchain => swapchain::images,
        PFN_vkAcquireNextImageKHR | khr::swapchain => swapchain::acquire,
        PFN_vkAcquireNextImage2KHR | khr::swapchain => swapchain::acquire2,
        PFN_vkQueuePresentKHR | khr::swapchain => swapchain::present,
        PFN_vkGetDeviceGroupPresentCapabilitiesKHR | khr::swapchain => swapchain::group_capabilities,
        PFN_vkGetDeviceGroupSurfacePresentModesKHR | khr::swapchain => swapchain::group_modes,
    }
    None
}
