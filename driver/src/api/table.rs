//! Entry points by name.

use super::guard::destroy;
use super::{buffer, command_buffer, debug, descriptor, descriptor_update, device, dispatch, executable, graphics};
use super::{image, instance, loader, memory, physical, pipeline, query, queue, sync, transfer};
use ash::vk;
use std::mem;

/// Finds a function by the name of its type in ash, which also checks its signature.
/// `| KHR` adds the same name with that vendor's suffix.
macro_rules! typed {
    ($name:ident; $($signature:ident $(| $vendor:ident)? => $function:expr,)*) => {
        $(
            let own = &stringify!($signature)["PFN_".len()..];
            if $name == own $(|| $name.strip_suffix(stringify!($vendor)) == Some(own.trim_end_matches("KHR")))? {
                let function: vk::$signature = $function;
                return erase(function as *const ());
            }
        )*
    };
}

/// Finds one of the functions that stand in for many.
macro_rules! stand_ins {
    ($name:ident; $($function:path => { $($alias:ident)+ })*) => {
        match $name {
            $($(stringify!($alias))|+ => erase($function as *const ()),)*
            _ => None,
        }
    };
}

unsafe fn erase(function: *const ()) -> vk::PFN_vkVoidFunction {
    mem::transmute(function)
}

pub unsafe fn instance(name: &str) -> vk::PFN_vkVoidFunction {
    typed! { name;
        PFN_vkGetInstanceProcAddr => loader::get_instance_proc_addr,
        PFN_vkEnumerateInstanceVersion => instance::enumerate_version,
        PFN_vkEnumerateInstanceExtensionProperties => instance::enumerate_extensions,
        PFN_vkCreateInstance => instance::create,
        PFN_vkDestroyInstance => instance::destroy,
        PFN_vkEnumeratePhysicalDevices => instance::enumerate_devices,
        PFN_vkEnumeratePhysicalDeviceGroups => instance::enumerate_device_groups,
        PFN_vkCreateDebugUtilsMessengerEXT => debug::create_messenger,
        PFN_vkDestroyDebugUtilsMessengerEXT => debug::destroy_messenger,
    }
    None
}

pub unsafe fn physical_device(name: &str) -> vk::PFN_vkVoidFunction {
    typed! { name;
        PFN_vkCreateDevice => device::create,
        PFN_vkEnumerateDeviceExtensionProperties => physical::enumerate_extensions,
        PFN_vkEnumerateDeviceLayerProperties => physical::enumerate_layers,
        PFN_vkGetPhysicalDeviceToolProperties => physical::tools,
        PFN_vkGetPhysicalDeviceFeatures => physical::features,
        PFN_vkGetPhysicalDeviceFeatures2 | KHR => physical::features2,
        PFN_vkGetPhysicalDeviceProperties => physical::properties,
        PFN_vkGetPhysicalDeviceProperties2 | KHR => physical::properties2,
        PFN_vkGetPhysicalDeviceMemoryProperties => physical::memory,
        PFN_vkGetPhysicalDeviceMemoryProperties2 | KHR => physical::memory2,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties => physical::queue_families,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties2 | KHR => physical::queue_families2,
        PFN_vkGetPhysicalDeviceFormatProperties => physical::format,
        PFN_vkGetPhysicalDeviceFormatProperties2 | KHR => physical::format2,
        PFN_vkGetPhysicalDeviceImageFormatProperties => physical::image_format,
        PFN_vkGetPhysicalDeviceImageFormatProperties2 | KHR => physical::image_format2,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties => physical::sparse_image_format,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 | KHR => physical::sparse_image_format2,
        PFN_vkGetPhysicalDeviceExternalBufferProperties | KHR => physical::external_buffer,
        PFN_vkGetPhysicalDeviceExternalFenceProperties | KHR => physical::external_fence,
        PFN_vkGetPhysicalDeviceExternalSemaphoreProperties | KHR => physical::external_semaphore,
        PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR | EXT => physical::time_domains,
        PFN_vkGetPhysicalDeviceSurfaceSupportKHR => graphics::surface_support,
    }
    stand_ins! { name;
        graphics::presentation_support => { vkGetPhysicalDeviceXlibPresentationSupportKHR }
        graphics::refuse_surface => {
            vkGetPhysicalDeviceSurfaceCapabilitiesKHR vkGetPhysicalDeviceSurfaceFormatsKHR
            vkGetPhysicalDeviceSurfacePresentModesKHR vkGetPhysicalDevicePresentRectanglesKHR
        }
    }
}

pub unsafe fn device(name: &str) -> vk::PFN_vkVoidFunction {
    typed! { name;
        PFN_vkGetDeviceProcAddr => loader::get_device_proc_addr,
        PFN_vkDestroyDevice => device::destroy,
        PFN_vkGetDeviceGroupPeerMemoryFeatures => device::peer_memory_features,
        PFN_vkCreatePrivateDataSlot | EXT => device::create_private_data_slot,
        PFN_vkDestroyPrivateDataSlot | EXT => destroy,
        PFN_vkSetPrivateData | EXT => device::set_private_data,
        PFN_vkGetPrivateData | EXT => device::get_private_data,

        PFN_vkGetDeviceQueue => queue::get,
        PFN_vkGetDeviceQueue2 => queue::get2,
        PFN_vkQueueSubmit => queue::submit,
        PFN_vkQueueSubmit2 | KHR => queue::submit2,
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
        PFN_vkGetDeviceMemoryOpaqueCaptureAddress | KHR => memory::capture_address,
        PFN_vkGetMemoryHostPointerPropertiesEXT => memory::host_pointer_properties,

        PFN_vkCreateBuffer => buffer::create,
        PFN_vkDestroyBuffer => destroy,
        PFN_vkGetBufferMemoryRequirements => buffer::requirements,
        PFN_vkGetBufferMemoryRequirements2 | KHR => buffer::requirements2,
        PFN_vkGetDeviceBufferMemoryRequirements | KHR => buffer::requirements_before_creation,
        PFN_vkBindBufferMemory => buffer::bind,
        PFN_vkBindBufferMemory2 | KHR => buffer::bind2,
        PFN_vkGetBufferDeviceAddress | KHR => buffer::address,
        PFN_vkGetBufferOpaqueCaptureAddress | KHR => buffer::capture_address,
        PFN_vkCreateBufferView => buffer::create_view,
        PFN_vkDestroyBufferView => destroy,

        PFN_vkCreateImage => image::create,
        PFN_vkDestroyImage => destroy,
        PFN_vkGetImageMemoryRequirements => image::requirements,
        PFN_vkGetImageMemoryRequirements2 | KHR => image::requirements2,
        PFN_vkGetDeviceImageMemoryRequirements | KHR => image::requirements_before_creation,
        PFN_vkGetImageSparseMemoryRequirements => image::sparse_requirements,
        PFN_vkGetImageSparseMemoryRequirements2 | KHR => image::sparse_requirements2,
        PFN_vkGetDeviceImageSparseMemoryRequirements | KHR => image::sparse_requirements_before_creation,
        PFN_vkBindImageMemory => image::bind,
        PFN_vkBindImageMemory2 | KHR => image::bind2,
        PFN_vkGetImageSubresourceLayout => image::subresource_layout,
        PFN_vkCreateImageView => image::create_view,
        PFN_vkDestroyImageView => destroy,
        PFN_vkCreateSampler => image::create_sampler,
        PFN_vkDestroySampler => destroy,

        PFN_vkCreateFence => sync::create_fence,
        PFN_vkDestroyFence => destroy,
        PFN_vkResetFences => sync::reset_fences,
        PFN_vkGetFenceStatus => sync::fence_status,
        PFN_vkWaitForFences => sync::wait_for_fences,
        PFN_vkCreateSemaphore => sync::create_semaphore,
        PFN_vkDestroySemaphore => destroy,
        PFN_vkGetSemaphoreCounterValue | KHR => sync::semaphore_value,
        PFN_vkWaitSemaphores | KHR => sync::wait_for_semaphores,
        PFN_vkSignalSemaphore | KHR => sync::signal_semaphore,
        PFN_vkCreateEvent => sync::create_event,
        PFN_vkDestroyEvent => destroy,
        PFN_vkGetEventStatus => sync::event_status,
        PFN_vkSetEvent => sync::put_event::<true>,
        PFN_vkResetEvent => sync::put_event::<false>,
        PFN_vkCmdSetEvent => sync::cmd_put_event::<true, _>,
        PFN_vkCmdSetEvent2 | KHR => sync::cmd_set_event2,
        PFN_vkCmdResetEvent => sync::cmd_put_event::<false, _>,
        PFN_vkCmdResetEvent2 | KHR => sync::cmd_put_event::<false, _>,
        PFN_vkCmdWaitEvents => sync::cmd_wait_events,
        PFN_vkCmdWaitEvents2 | KHR => sync::cmd_wait_events2,
        PFN_vkCmdPipelineBarrier => sync::cmd_barrier,
        PFN_vkCmdPipelineBarrier2 | KHR => sync::cmd_barrier2,

        PFN_vkCreateQueryPool => query::create_pool,
        PFN_vkDestroyQueryPool => destroy,
        PFN_vkResetQueryPool | EXT => query::reset,
        PFN_vkGetQueryPoolResults => query::results,
        PFN_vkCmdResetQueryPool => query::cmd_reset,
        PFN_vkCmdWriteTimestamp => query::cmd_write_timestamp,
        PFN_vkCmdWriteTimestamp2 | KHR => query::cmd_write_timestamp,
        PFN_vkCmdCopyQueryPoolResults => query::cmd_copy_results,
        PFN_vkGetCalibratedTimestampsKHR | EXT => query::calibrated_timestamps,

        PFN_vkCreateDescriptorSetLayout => descriptor::create_set_layout,
        PFN_vkDestroyDescriptorSetLayout => destroy,
        PFN_vkGetDescriptorSetLayoutSupport | KHR => descriptor::set_layout_support,
        PFN_vkCreatePipelineLayout => descriptor::create_pipeline_layout,
        PFN_vkDestroyPipelineLayout => destroy,
        PFN_vkCreateDescriptorPool => descriptor::create_pool,
        PFN_vkDestroyDescriptorPool => destroy,
        PFN_vkResetDescriptorPool => descriptor::reset_pool,
        PFN_vkAllocateDescriptorSets => descriptor::allocate_sets,
        PFN_vkFreeDescriptorSets => descriptor::free_sets,
        PFN_vkUpdateDescriptorSets => descriptor_update::update_sets,
        PFN_vkCreateDescriptorUpdateTemplate | KHR => descriptor_update::create_template,
        PFN_vkDestroyDescriptorUpdateTemplate | KHR => destroy,
        PFN_vkUpdateDescriptorSetWithTemplate | KHR => descriptor_update::update_set_with_template,
        PFN_vkCmdPushDescriptorSetKHR => descriptor_update::cmd_push,
        PFN_vkCmdPushDescriptorSetWithTemplateKHR => descriptor_update::cmd_push_with_template,

        PFN_vkCreateShaderModule => pipeline::create_module,
        PFN_vkDestroyShaderModule => destroy,
        PFN_vkGetShaderModuleIdentifierEXT => pipeline::module_identifier,
        PFN_vkGetShaderModuleCreateInfoIdentifierEXT => pipeline::code_identifier,
        PFN_vkCreateComputePipelines => pipeline::create_pipelines,
        PFN_vkDestroyPipeline => destroy,
        PFN_vkCreatePipelineCache => pipeline::create_cache,
        PFN_vkDestroyPipelineCache => destroy,
        PFN_vkGetPipelineCacheData => pipeline::cache_data,
        PFN_vkMergePipelineCaches => pipeline::merge_caches,
        PFN_vkGetPipelineExecutablePropertiesKHR => executable::properties,
        PFN_vkGetPipelineExecutableStatisticsKHR => executable::statistics,
        PFN_vkGetPipelineExecutableInternalRepresentationsKHR => executable::representations,

        PFN_vkCreateCommandPool => command_buffer::create_pool,
        PFN_vkDestroyCommandPool => destroy,
        PFN_vkResetCommandPool => command_buffer::reset_pool,
        PFN_vkTrimCommandPool | KHR => command_buffer::trim_pool,
        PFN_vkAllocateCommandBuffers => command_buffer::allocate,
        PFN_vkFreeCommandBuffers => command_buffer::free,
        PFN_vkBeginCommandBuffer => command_buffer::begin,
        PFN_vkEndCommandBuffer => command_buffer::end,
        PFN_vkResetCommandBuffer => command_buffer::reset,
        PFN_vkCmdExecuteCommands => command_buffer::cmd_execute,
        PFN_vkCmdSetDeviceMask => command_buffer::cmd_set_device_mask,

        PFN_vkCmdBindPipeline => dispatch::cmd_bind_pipeline,
        PFN_vkCmdBindDescriptorSets => dispatch::cmd_bind_sets,
        PFN_vkCmdPushConstants => dispatch::cmd_push_constants,
        PFN_vkCmdDispatch => dispatch::cmd_dispatch,
        PFN_vkCmdDispatchBase => dispatch::cmd_dispatch_base,
        PFN_vkCmdDispatchIndirect => dispatch::cmd_dispatch_indirect,

        PFN_vkCmdCopyBuffer => transfer::cmd_copy_buffer,
        PFN_vkCmdCopyBuffer2 | KHR => transfer::cmd_copy_buffer2,
        PFN_vkCmdCopyImage => transfer::cmd_copy_image,
        PFN_vkCmdCopyImage2 | KHR => transfer::cmd_copy_image2,
        PFN_vkCmdCopyBufferToImage => transfer::cmd_copy_buffer_to_image,
        PFN_vkCmdCopyBufferToImage2 | KHR => transfer::cmd_copy_buffer_to_image2,
        PFN_vkCmdCopyImageToBuffer => transfer::cmd_copy_image_to_buffer,
        PFN_vkCmdCopyImageToBuffer2 | KHR => transfer::cmd_copy_image_to_buffer2,
        PFN_vkCmdUpdateBuffer => transfer::cmd_update_buffer,
        PFN_vkCmdFillBuffer => transfer::cmd_fill_buffer,
        PFN_vkCmdClearColorImage => transfer::cmd_clear_image,

        PFN_vkCreateGraphicsPipelines => graphics::create_pipelines,
    }
    stand_ins! { name;
        graphics::refuse_creation => {
            vkCreateRenderPass vkCreateRenderPass2 vkCreateFramebuffer vkCreateSamplerYcbcrConversion
            vkCreateSwapchainKHR
        }
        graphics::refuse_call => {
            vkGetSwapchainImagesKHR vkAcquireNextImageKHR vkAcquireNextImage2KHR
            vkGetDeviceGroupPresentCapabilitiesKHR vkGetDeviceGroupSurfacePresentModesKHR
        }
        graphics::refuse_present => { vkQueuePresentKHR }
        graphics::ignore => {
            vkDestroyRenderPass vkDestroyFramebuffer vkDestroySamplerYcbcrConversion vkDestroySwapchainKHR
            vkGetRenderAreaGranularity
        }
        graphics::refuse_command => {
            vkCmdSetViewport vkCmdSetScissor vkCmdSetLineWidth vkCmdSetDepthBias vkCmdSetBlendConstants
            vkCmdSetDepthBounds vkCmdSetStencilCompareMask vkCmdSetStencilWriteMask vkCmdSetStencilReference
            vkCmdBindIndexBuffer vkCmdBindVertexBuffers vkCmdDraw vkCmdDrawIndexed vkCmdDrawIndirect
            vkCmdDrawIndexedIndirect vkCmdBlitImage vkCmdClearDepthStencilImage vkCmdClearAttachments
            vkCmdResolveImage vkCmdBeginQuery vkCmdEndQuery vkCmdBeginRenderPass vkCmdNextSubpass vkCmdEndRenderPass
            vkCmdDrawIndirectCount vkCmdDrawIndexedIndirectCount vkCmdBeginRenderPass2 vkCmdNextSubpass2
            vkCmdEndRenderPass2 vkCmdBlitImage2 vkCmdBlitImage2KHR vkCmdResolveImage2 vkCmdResolveImage2KHR
            vkCmdBeginRendering vkCmdEndRendering vkCmdSetCullMode vkCmdSetFrontFace vkCmdSetPrimitiveTopology
            vkCmdSetViewportWithCount vkCmdSetScissorWithCount vkCmdBindVertexBuffers2 vkCmdSetDepthTestEnable
            vkCmdSetDepthWriteEnable vkCmdSetDepthCompareOp vkCmdSetDepthBoundsTestEnable vkCmdSetStencilTestEnable
            vkCmdSetStencilOp vkCmdSetRasterizerDiscardEnable vkCmdSetDepthBiasEnable vkCmdSetPrimitiveRestartEnable
        }
    }
}
