//! Buffers and images.

use crate::Result;
use crate::gpu::Gpu;
use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use std::mem;

struct Memory<'a> {
    gpu: &'a Gpu,
    allocation: Allocation,
}

impl<'a> Memory<'a> {
    fn new(gpu: &'a Gpu, requirements: vk::MemoryRequirements, location: MemoryLocation, linear: bool) -> Result<Self> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let wanted = AllocationCreateDesc { name: "example", requirements, location, linear, allocation_scheme };
        Ok(Self { gpu, allocation: gpu.allocator().borrow_mut().allocate(&wanted)? })
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        let freed = self.gpu.allocator().borrow_mut().free(mem::take(&mut self.allocation));
        freed.expect("the allocation is this allocator's");
    }
}

/// Words that the host can read and write.
pub struct Buffer<'a> {
    pub handle: vk::Buffer,
    words: usize,
    memory: Memory<'a>,
}

impl<'a> Buffer<'a> {
    pub fn new(gpu: &'a Gpu, usage: vk::BufferUsageFlags, words: &[u32]) -> Result<Self> {
        let info = vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage);
        // SAFETY: the memory meets the buffer's own requirements, and lives as long as it.
        let mut buffer = unsafe {
            let handle = gpu.device.create_buffer(&info, None)?;
            let memory =
                Memory::new(gpu, gpu.device.get_buffer_memory_requirements(handle), MemoryLocation::GpuToCpu, true)?;
            gpu.device.bind_buffer_memory(handle, memory.allocation.memory(), memory.allocation.offset())?;
            Self { handle, words: words.len(), memory }
        };
        let bytes = buffer.memory.allocation.mapped_slice_mut().ok_or("the buffer is not mapped")?;
        bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_ne_bytes());
        Ok(buffer)
    }

    pub fn read(&self) -> Result<Vec<u32>> {
        let bytes = self.memory.allocation.mapped_slice().ok_or("the buffer is not mapped")?;
        Ok(bytes.as_chunks().0[..self.words].iter().map(|&word| u32::from_ne_bytes(word)).collect())
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: `Gpu::run` waits for its commands, so nothing uses the buffer.
        unsafe { self.memory.gpu.device.destroy_buffer(self.handle, None) };
    }
}

/// A 2D image in the general layout, with its view.
pub struct Image<'a> {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    extent: vk::Extent3D,
    memory: Memory<'a>,
}

impl<'a> Image<'a> {
    pub fn new(
        gpu: &'a Gpu,
        format: vk::Format,
        [width, height]: [u32; 2],
        samples: vk::SampleCountFlags,
        usage: Usage,
    ) -> Result<Self> {
        let (device, extent) = (&gpu.device, vk::Extent3D { width, height, depth: 1 });
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(format).extent(extent);
        let aspect = if usage.contains(Usage::DEPTH_STENCIL_ATTACHMENT) { Aspect::DEPTH } else { Aspect::COLOR };
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect).level_count(1).layer_count(1);
        // SAFETY: the memory meets the image's own requirements, and lives as long as it.
        unsafe {
            let handle =
                device.create_image(&info.mip_levels(1).array_layers(1).samples(samples).usage(usage), None)?;
            let memory =
                Memory::new(gpu, device.get_image_memory_requirements(handle), MemoryLocation::GpuOnly, false)?;
            device.bind_image_memory(handle, memory.allocation.memory(), memory.allocation.offset())?;
            let general = vk::ImageMemoryBarrier2::default().dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
            let general = [general.new_layout(vk::ImageLayout::GENERAL).image(handle).subresource_range(range)];
            gpu.run(|commands| {
                device.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&general))
            })?;
            let view = vk::ImageViewCreateInfo::default().image(handle).view_type(vk::ImageViewType::TYPE_2D);
            let view = device.create_image_view(&view.format(format).subresource_range(range), None)?;
            Ok(Self { handle, view, extent, memory })
        }
    }

    /// For a copy of all its colours, to or from a buffer.
    pub fn whole(&self) -> vk::BufferImageCopy {
        let layer = vk::ImageSubresourceLayers::default().aspect_mask(Aspect::COLOR).layer_count(1);
        vk::BufferImageCopy::default().image_subresource(layer).image_extent(self.extent)
    }
}

impl Drop for Image<'_> {
    fn drop(&mut self) {
        // SAFETY: `Gpu::run` waits for its commands, so nothing uses the image.
        unsafe {
            self.memory.gpu.device.destroy_image_view(self.view, None);
            self.memory.gpu.device.destroy_image(self.handle, None);
        }
    }
}
