//! An instance and a device with nearly everything enabled.

use ash::prelude::VkResult;
use ash::{amd, ext, khr, vk};
use std::ffi::{CStr, c_void};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex};

pub static LOADER: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load() }.unwrap());

static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// What the debug messenger has heard.
pub fn messages() -> String {
    MESSAGES.lock().unwrap().join("\n")
}

unsafe extern "system" fn hear(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    let data = unsafe { &*data };
    if unsafe { data.message_id_name_as_c_str() } != Some(c"Loader Message") {
        MESSAGES
            .lock()
            .unwrap()
            .push(format!("{severity:?}: {}", unsafe { CStr::from_ptr(data.p_message) }.to_string_lossy()));
    }
    vk::FALSE
}

pub fn instance() -> ash::Instance {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    use vk::DebugUtilsMessageTypeFlagsEXT as Kind;
    unsafe {
        let loader = &*LOADER;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let extensions = [
            ext::debug_utils::NAME,
            ext::headless_surface::NAME,
            khr::surface::NAME,
            khr::wayland_surface::NAME,
            khr::xcb_surface::NAME,
        ]
        .map(CStr::as_ptr);
        let info =
            vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&extensions);
        let instance = loader.create_instance(&info, None).unwrap();
        let messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::ERROR | Severity::WARNING | Severity::INFO)
            .message_type(Kind::GENERAL | Kind::VALIDATION)
            .pfn_user_callback(Some(hear));
        ext::debug_utils::Instance::new(loader, &instance).create_debug_utils_messenger(&messenger, None).unwrap();
        instance
    }
}

pub struct Gpu {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queues: [vk::Queue; 2],
    pub pool: vk::CommandPool,
    /// Those that are enabled.
    pub extensions: Vec<&'static CStr>,
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

impl Gpu {
    pub fn open() -> Self {
        Self::with_robustness(false)
    }

    pub fn with_robustness(robust: bool) -> Self {
        let instance = instance();
        unsafe {
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut executables = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
            let mut identifiers = vk::PhysicalDeviceShaderModuleIdentifierFeaturesEXT::default();
            let mut per_pipeline = vk::PhysicalDevicePipelineRobustnessFeaturesEXT::default();
            let mut feedback = vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default();
            let mut libraries = vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default();
            let mut dynamic_input = vk::PhysicalDeviceVertexInputDynamicStateFeaturesEXT::default();
            let mut dynamic_blending = vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT::default();
            let mut clocks = vk::PhysicalDeviceShaderClockFeaturesKHR::default();
            let mut barycentrics = vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR::default();
            let mut provoking = vk::PhysicalDeviceProvokingVertexFeaturesEXT::default();
            let mut wide_texels = vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT::default();
            let mut all = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut v11)
                .push_next(&mut v12)
                .push_next(&mut executables)
                .push_next(&mut identifiers)
                .push_next(&mut per_pipeline)
                .push_next(&mut feedback)
                .push_next(&mut clocks)
                .push_next(&mut barycentrics)
                .push_next(&mut provoking)
                .push_next(&mut wide_texels)
                .push_next(&mut libraries)
                .push_next(&mut dynamic_input)
                .push_next(&mut dynamic_blending);
            instance.get_physical_device_features2(physical, &mut all);
            instance.get_physical_device_features2(
                physical,
                &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut v13),
            );
            all.features.robust_buffer_access = robust.into();
            v13.robust_image_access = robust.into();
            let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default()
                .robust_buffer_access2(robust)
                .robust_image_access2(robust)
                .null_descriptor(robust);

            let extensions = [
                ext::calibrated_timestamps::NAME,
                ext::external_memory_host::NAME,
                ext::pipeline_robustness::NAME,
                ext::robustness2::NAME,
                ext::shader_module_identifier::NAME,
                khr::pipeline_executable_properties::NAME,
                khr::push_descriptor::NAME,
                khr::swapchain::NAME,
                ext::transform_feedback::NAME,
                amd::shader_trinary_minmax::NAME,
                khr::shader_clock::NAME,
                ext::extended_dynamic_state3::NAME,
                ext::graphics_pipeline_library::NAME,
                ext::vertex_input_dynamic_state::NAME,
                khr::pipeline_library::NAME,
                khr::fragment_shader_barycentric::NAME,
                ext::provoking_vertex::NAME,
                ext::shader_image_atomic_int64::NAME,
            ];
            let offered = instance.enumerate_device_extension_properties(physical).unwrap();
            let is_offered = |name: &&CStr| offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name));
            let extensions: Vec<_> = extensions.into_iter().filter(is_offered).collect();
            let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0; 2])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
            let info = info.push_next(&mut all).push_next(&mut v13).push_next(&mut robustness);
            let device = instance.create_device(physical, &info, None).unwrap();
            let pool = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let pool = device.create_command_pool(&pool, None).unwrap();
            Self {
                queues: [0, 1].map(|index| device.get_device_queue(0, index)),
                instance,
                physical,
                device,
                pool,
                extensions,
            }
        }
    }

    pub fn name(&self) -> String {
        let properties = unsafe { self.instance.get_physical_device_properties(self.physical) };
        properties.device_name_as_c_str().unwrap().to_str().unwrap().into()
    }

    pub fn try_record(
        &self,
        level: vk::CommandBufferLevel,
        body: impl FnOnce(vk::CommandBuffer),
    ) -> VkResult<vk::CommandBuffer> {
        unsafe {
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(self.pool).level(level).command_buffer_count(1);
            let commands = self.allocate_command_buffers(&info)?[0];
            let inheritance = vk::CommandBufferInheritanceInfo::default();
            self.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance))?;
            body(commands);
            self.end_command_buffer(commands).map(|()| commands)
        }
    }

    pub fn record(&self, body: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        self.try_record(vk::CommandBufferLevel::PRIMARY, body).unwrap_or_else(|error| panic!("{error}: {}", messages()))
    }

    pub fn submit(&self, commands: vk::CommandBuffer) -> vk::Fence {
        unsafe {
            let fence = self.create_fence(&Default::default(), None).unwrap();
            self.queue_submit(self.queues[0], &[vk::SubmitInfo::default().command_buffers(&[commands])], fence)
                .unwrap();
            fence
        }
    }

    pub fn try_run(&self, body: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        unsafe { self.wait_for_fences(&[self.submit(self.record(body))], true, u64::MAX) }
    }

    pub fn run(&self, body: impl FnOnce(vk::CommandBuffer)) {
        self.try_run(body).unwrap_or_else(|error| panic!("{error}: {}", messages()));
    }

    pub fn transition(
        &self,
        commands: vk::CommandBuffer,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) {
        let all = vk::PipelineStageFlags2::ALL_COMMANDS;
        let barrier =
            vk::ImageMemoryBarrier2::default().src_stage_mask(all).dst_stage_mask(all).old_layout(from).new_layout(to);
        let barrier = [barrier.image(image).subresource_range(range)];
        unsafe { self.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&barrier)) };
    }

    pub fn barrier(&self, commands: vk::CommandBuffer) {
        let (stages, access) =
            (vk::PipelineStageFlags2::ALL_COMMANDS, vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE);
        let all = vk::MemoryBarrier2::default().src_stage_mask(stages).dst_stage_mask(stages);
        let all = [all.src_access_mask(access).dst_access_mask(access)];
        unsafe { self.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().memory_barriers(&all)) };
    }
}
