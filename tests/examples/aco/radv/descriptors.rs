//! A descriptor set as RADV lays it out, with its descriptors for buffers and samplers.
//!
//! Without a GPU it cannot make images, so their layouts and descriptors are the runtime's.

use ash::vk;
use wavejit_runtime::vulkan::{Image, ImageView, TexelFormat};
use wavejit_tests::harness::bytes;

use super::Radv;
use crate::Result;
use crate::gpu::Heap;
use crate::pipeline::{Resource, Texture};

/// Of a buffer's descriptor, and a sampler's.
const SMALL_BYTES: usize = 16;
const COMBINED_BYTES: usize = 96;

pub struct Set {
    pub address: u64,
    /// Each binding's offset and size. A sampler takes the last 16 bytes of its binding.
    pub bindings: Vec<(u32, u32)>,
}

impl Radv {
    pub(super) fn set_layout(&self, resources: &[Resource]) -> Result<vk::DescriptorSetLayout> {
        let binding = |(resource, number): (&Resource, u32)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(resource.descriptor_type())
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings = Vec::from_iter(resources.iter().zip(0..).map(binding));
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT)
            .bindings(&bindings);
        // SAFETY: the structures are valid.
        Ok(unsafe { self.device.create_descriptor_set_layout(&info, None) }?)
    }

    pub fn write_set(&self, resources: &[Resource], heap: &mut Heap) -> Result<Set> {
        let layout = self.set_layout(resources)?;
        let (mut bytes, mut bindings) = (vec![0; COMBINED_BYTES * resources.len()], Vec::new());
        for (resource, number) in resources.iter().zip(0..) {
            // SAFETY: the layout has this binding.
            let offset = unsafe { self.descriptors.get_descriptor_set_layout_binding_offset(layout, number) };
            let descriptor = self.describe(resource, heap)?;
            bytes[offset as usize..][..descriptor.len()].copy_from_slice(&descriptor);
            bindings.push((offset as u32, descriptor.len() as u32));
        }
        Ok(Set { address: heap.add(&bytes).address, bindings })
    }

    fn describe(&self, resource: &Resource, heap: &mut Heap) -> Result<Vec<u8>> {
        let get = |ty: vk::DescriptorType, data: vk::DescriptorDataEXT| {
            let mut descriptor = vec![0; SMALL_BYTES];
            // SAFETY: the data and the size are those of the type.
            unsafe {
                self.descriptors.get_descriptor(&vk::DescriptorGetInfoEXT::default().ty(ty).data(data), &mut descriptor)
            };
            descriptor
        };
        match resource {
            Resource::Storage(buffer) | Resource::Uniform(buffer) => {
                let range = vk::DescriptorAddressInfoEXT::default().address(buffer.address).range(buffer.bytes as u64);
                Ok(get(resource.descriptor_type(), vk::DescriptorDataEXT { p_storage_buffer: &range }))
            }
            Resource::Sampled(texture, info) => {
                // SAFETY: the structure is valid.
                let sampler = unsafe { self.device.create_sampler(info, None) }?;
                let mut descriptor = image(texture, false, heap)?;
                descriptor.resize(COMBINED_BYTES - SMALL_BYTES, 0);
                descriptor.extend(get(vk::DescriptorType::SAMPLER, vk::DescriptorDataEXT { p_sampler: &sampler }));
                Ok(descriptor)
            }
            Resource::StorageImage(texture) => image(texture, true, heap),
        }
    }
}

/// Puts the texels in `heap`, and returns their descriptor.
fn image(texture: &Texture, storage: bool, heap: &mut Heap) -> Result<Vec<u8>> {
    let Texture { format, view, size: [width, height, third], levels, samples, texel } = *texture;
    let format = TexelFormat::new(format.as_raw() as u32)?;
    let image = Image { format, width, height, slices: third * samples, levels };
    let mut texels = vec![0; image.layout(0)?.slice_pitch as usize * image.slices as usize];
    for level in 0..levels {
        let (layout, [width, height]) = (image.layout(level)?, [width, height].map(|size| (size >> level).max(1)));
        for (z, y) in (0..image.slices).flat_map(|z| (0..height).map(move |y| (z, y))) {
            let row = Vec::from_iter((0..width).flat_map(|x| texel([x, y, z, level])));
            let start = layout.offset + u64::from(z) * layout.slice_pitch + u64::from(y) * layout.row_pitch;
            texels[start as usize..][..row.len()].copy_from_slice(&row);
        }
    }
    let layers = if view == vk::ImageViewType::TYPE_3D { 1 } else { third };
    let view_type = view.as_raw() as u32;
    let view = ImageView { view_type, format, swizzle: [0; 4], base_level: 0, levels, base_layer: 0, layers, storage };
    let address = heap.add(&texels).address;
    let words = if samples == 1 {
        image.descriptor(address, &view)
    } else {
        image.multisampled_descriptor(address, &view, samples)
    };
    Ok(bytes(words?))
}
