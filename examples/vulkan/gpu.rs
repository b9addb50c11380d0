//! A Vulkan device with a compute queue, and buffers on it.

use crate::Result;
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use std::cell::RefCell;
use std::mem;

pub struct Gpu {
    pub name: String,
    pub device: ash::Device,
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
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let family = family.ok_or("the device has no compute queue")? as u32;

            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let mut features = vk::PhysicalDeviceVulkan13Features::default().pipeline_creation_cache_control(true);
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            let device = instance.create_device(physical_device, &info, None)?;
            let allocator = Allocator::new(&AllocatorCreateDesc {
                instance: instance.clone(),
                device: device.clone(),
                physical_device,
                debug_settings: Default::default(),
                buffer_device_address: false,
                allocation_sizes: Default::default(),
            })?;
            Ok(Self { name, device, family, allocator: Some(allocator.into()), instance, _loader: loader })
        }
    }

    fn allocator(&self) -> &RefCell<Allocator> {
        self.allocator.as_ref().expect("only `drop` takes the allocator")
    }

    /// Runs the commands that `record` writes, and makes their results visible to the host.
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
            let to_host = vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::SHADER_WRITE)
                .dst_access_mask(vk::AccessFlags::HOST_READ);
            let (shader, host) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(commands[0], shader, host, Default::default(), &[to_host], &[], &[]);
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

/// A storage buffer that the host can read.
pub struct Buffer<'a> {
    gpu: &'a Gpu,
    pub handle: vk::Buffer,
    words: usize,
    allocation: Allocation,
}

impl<'a> Buffer<'a> {
    pub fn new(gpu: &'a Gpu, words: usize) -> Result<Self> {
        let info = vk::BufferCreateInfo::default().size(4 * words as u64).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        // SAFETY: the memory meets the buffer's own requirements, and lives as long as it.
        unsafe {
            let handle = gpu.device.create_buffer(&info, None)?;
            let allocation = gpu.allocator().borrow_mut().allocate(&AllocationCreateDesc {
                name: "picture",
                requirements: gpu.device.get_buffer_memory_requirements(handle),
                location: MemoryLocation::GpuToCpu,
                linear: true,
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            })?;
            gpu.device.bind_buffer_memory(handle, allocation.memory(), allocation.offset())?;
            Ok(Self { gpu, handle, words, allocation })
        }
    }

    pub fn read(&self) -> Result<Vec<u32>> {
        let bytes = self.allocation.mapped_slice().ok_or("the buffer is not mapped")?;
        Ok(bytes.as_chunks().0[..self.words].iter().map(|&word| u32::from_ne_bytes(word)).collect())
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: `Gpu::run` waits for its commands, so nothing uses the buffer.
        unsafe { self.gpu.device.destroy_buffer(self.handle, None) };
        self.gpu
            .allocator()
            .borrow_mut()
            .free(mem::take(&mut self.allocation))
            .expect("the allocation is this allocator's");
    }
}
