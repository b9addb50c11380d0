//! A Vulkan device with one queue for everything.

use crate::Result;
use ash::khr::push_descriptor;
use ash::vk;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use std::cell::RefCell;

pub struct Gpu {
    pub name: String,
    pub device: ash::Device,
    pub push_descriptor: push_descriptor::Device,
    family: u32,
    /// Taken, and so dropped, before the device is destroyed.
    allocator: Option<RefCell<Allocator>>,
    instance: ash::Instance,
    _loader: ash::Entry,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        // SAFETY: each call is given complete structures, and handles that the one before made.
        unsafe {
            let loader = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let devices = instance.enumerate_physical_devices().unwrap_or_default();
            let physical_device = *devices.first().ok_or("there is no Vulkan device")?;
            let name =
                instance.get_physical_device_properties(physical_device).device_name_as_c_str()?.to_str()?.into();
            let families = instance.get_physical_device_queue_family_properties(physical_device);
            let family = families
                .iter()
                .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS));
            let family = family.ok_or("the device has no queue for both compute and graphics")? as u32;

            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let mut features = vk::PhysicalDeviceVulkan13Features::default()
                .pipeline_creation_cache_control(true)
                .dynamic_rendering(true)
                .synchronization2(true);
            let extensions = [push_descriptor::NAME.as_ptr()];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical_device, &info, None)?;
            let allocator = Allocator::new(&AllocatorCreateDesc {
                instance: instance.clone(),
                device: device.clone(),
                physical_device,
                debug_settings: Default::default(),
                buffer_device_address: false,
                allocation_sizes: Default::default(),
            })?;
            let push_descriptor = push_descriptor::Device::new(&instance, &device);
            Ok(Self {
                name,
                device,
                push_descriptor,
                family,
                allocator: Some(allocator.into()),
                instance,
                _loader: loader,
            })
        }
    }

    pub fn allocator(&self) -> &RefCell<Allocator> {
        self.allocator.as_ref().expect("only `drop` takes the allocator")
    }

    /// Runs the commands that `record` writes, and makes their results visible to the host and to later commands.
    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let device = &self.device;
        // SAFETY: the command buffer goes through its states in order, and is idle when its pool is destroyed.
        unsafe {
            let pool = device
                .create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(self.family), None)?;
            let one_buffer = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&one_buffer)?;
            device.begin_command_buffer(commands[0], &Default::default())?;
            record(commands[0]);
            let written = vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
            let (all, host) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(commands[0], all, all | host, Default::default(), &[written], &[], &[]);
            device.end_command_buffer(commands[0])?;

            let queue = device.get_device_queue(self.family, 0);
            device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())?;
            device.queue_wait_idle(queue)?;
            device.destroy_command_pool(pool, None);
        }
        Ok(())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.allocator = None;
        // SAFETY: every other object borrows the `Gpu`, so they are all gone.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
