//! Buffers of words, and images.

use super::Gpu;
use ash::vk::{self, BufferUsageFlags as Usage};

pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    words: *mut [u32],
}

impl Buffer {
    pub fn read(&self) -> Vec<u32> {
        unsafe { (*self.words).to_vec() }
    }

    pub fn read_floats(&self) -> Vec<f32> {
        self.read().into_iter().map(f32::from_bits).collect()
    }

    pub fn range(&self, offset: u64, range: u64) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset, range }
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        self.range(0, vk::WHOLE_SIZE)
    }
}

pub struct Image {
    pub handle: vk::Image,
    pub format: vk::Format,
    pub memory: vk::DeviceMemory,
}

impl Image {
    pub const ALL: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        base_mip_level: 0,
        level_count: vk::REMAINING_MIP_LEVELS,
        base_array_layer: 0,
        layer_count: vk::REMAINING_ARRAY_LAYERS,
    };

    /// It is 3D if it has depth.
    pub fn info(
        format: vk::Format,
        [width, height, depth]: [u32; 3],
        levels: u32,
        layers: u32,
    ) -> vk::ImageCreateInfo<'static> {
        use vk::ImageUsageFlags as Usage;
        vk::ImageCreateInfo::default()
            .image_type(if depth > 1 { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D })
            .format(format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(levels)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED)
    }

    pub fn aspects_of(format: vk::Format) -> vk::ImageAspectFlags {
        use vk::{Format, ImageAspectFlags as Aspect};
        match format {
            Format::D16_UNORM | Format::D32_SFLOAT => Aspect::DEPTH,
            Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => Aspect::DEPTH | Aspect::STENCIL,
            _ => Aspect::COLOR,
        }
    }

    pub fn aspects(&self) -> vk::ImageAspectFlags {
        Self::aspects_of(self.format)
    }

    pub fn layers(mip_level: u32, base_array_layer: u32, layer_count: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers {
            aspect_mask: vk::ImageAspectFlags::COLOR,
            mip_level,
            base_array_layer,
            layer_count,
        }
    }

    pub fn region(layers: vk::ImageSubresourceLayers, [width, height, depth]: [u32; 3]) -> vk::BufferImageCopy {
        vk::BufferImageCopy::default().image_subresource(layers).image_extent(vk::Extent3D { width, height, depth })
    }
}

impl Gpu {
    fn allocate(&self, size: u64) -> vk::DeviceMemory {
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        unsafe {
            self.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size).push_next(&mut flags), None)
        }
        .unwrap()
    }

    pub fn buffer(&self, contents: &[u32]) -> Buffer {
        let feedback = Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        let usage = Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | if self.extensions.contains(&ash::ext::transform_feedback::NAME) { feedback } else { Usage::empty() }
            | Usage::INDEX_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::SHADER_DEVICE_ADDRESS;
        unsafe {
            let info = vk::BufferCreateInfo::default().size(size_of_val(contents) as u64).usage(usage);
            let handle = self.create_buffer(&info, None).unwrap();
            let memory = self.allocate(self.get_buffer_memory_requirements(handle).size);
            self.bind_buffer_memory(handle, memory, 0).unwrap();
            let first = self.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap().cast::<u32>();
            first.copy_from(contents.as_ptr(), contents.len());
            Buffer { handle, memory, words: std::ptr::slice_from_raw_parts_mut(first, contents.len()) }
        }
    }

    /// Linear, and for storage too.
    pub fn image(&self, format: vk::Format, size: [u32; 3], levels: u32, layers: u32) -> Image {
        let info = Image::info(format, size, levels, layers).tiling(vk::ImageTiling::LINEAR);
        self.image_of(if format == vk::Format::B8G8R8A8_UNORM {
            info
        } else {
            info.usage(info.usage | vk::ImageUsageFlags::STORAGE)
        })
    }

    /// In the general layout.
    pub fn image_of(&self, info: vk::ImageCreateInfo) -> Image {
        unsafe {
            let handle = self.create_image(&info, None).unwrap();
            let memory = self.allocate(self.get_image_memory_requirements(handle).size);
            self.bind_image_memory(handle, memory, 0).unwrap();
            let range = Image::ALL.aspect_mask(Image::aspects_of(info.format));
            self.run(|commands| {
                self.transition(commands, handle, range, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL)
            });
            Image { handle, format: info.format, memory }
        }
    }

    pub fn view(
        &self,
        image: &Image,
        kind: vk::ImageViewType,
        range: vk::ImageSubresourceRange,
    ) -> vk::DescriptorImageInfo {
        let info = vk::ImageViewCreateInfo::default().image(image.handle).view_type(kind).format(image.format);
        let view = unsafe { self.create_image_view(&info.subresource_range(range), None) }.unwrap();
        vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL)
    }

    pub fn upload(&self, image: &Image, region: vk::BufferImageCopy, words: &[u32]) {
        let source = self.buffer(words).handle;
        self.run(|commands| unsafe {
            self.cmd_copy_buffer_to_image(commands, source, image.handle, vk::ImageLayout::GENERAL, &[region]);
            self.barrier(commands);
        });
    }

    /// For formats of four bytes.
    pub fn download(&self, image: &Image, region: vk::BufferImageCopy) -> Vec<u32> {
        let vk::Extent3D { width, height, depth } = region.image_extent;
        let target = self.buffer(&vec![0; (width * height * depth * region.image_subresource.layer_count) as usize]);
        self.run(|commands| unsafe {
            self.barrier(commands);
            self.cmd_copy_image_to_buffer(commands, image.handle, vk::ImageLayout::GENERAL, target.handle, &[region]);
        });
        target.read()
    }
}
