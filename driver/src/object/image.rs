//! Images and their views. The library decides where the texels lie.

use super::memory::Region;
use super::rows::Rows;
use crate::error::{Error, Result};
use crate::physical::limits::IMAGE_BYTES;
use crate::wj::{self, ImageDescriptor, ImageShape};
use ash::vk;
use std::sync::OnceLock;

pub struct Image {
    shape: ImageShape,
    depth: u32,
    layers: u32,
    texel_bytes: u64,
    size: u64,
    region: OnceLock<Region>,
}

/// The default is the null view.
#[derive(Clone, Copy, Default)]
pub struct ImageView {
    pub sampled: ImageDescriptor,
    pub storage: ImageDescriptor,
}

impl Image {
    pub fn new(info: &vk::ImageCreateInfo<'_>) -> Result<Self> {
        let format = wj::format_info(info.format).ok_or_else(|| {
            Error::new(
                vk::Result::ERROR_FORMAT_NOT_SUPPORTED,
                format!("VkFormat {} is not supported", info.format.as_raw()),
            )
        })?;
        if info.samples != vk::SampleCountFlags::TYPE_1 || info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING) {
            return Err(Error::unsupported("multisampled or sparse images"));
        }
        let (vk::Extent3D { width, height, depth }, layers) = (info.extent, info.array_layers);
        let shape = ImageShape {
            format: info.format.as_raw() as u32,
            width,
            height,
            slices: depth.max(layers),
            levels: info.mip_levels,
            ..Default::default()
        };
        let size = wj::image_layout(&shape, 0)?.image_bytes;
        if size > IMAGE_BYTES {
            let message = format!("an image of {size} bytes is past the limit of {IMAGE_BYTES}");
            return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message));
        }
        Ok(Self { shape, depth, layers, texel_bytes: format.texel_bytes.into(), size, region: OnceLock::new() })
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        vk::MemoryRequirements { size: self.size, alignment: wj::IMAGE_ALIGNMENT as u64, memory_type_bits: 1 }
    }

    pub fn bind(&self, memory: &Region, offset: u64) -> Result<()> {
        self.region.set(memory.slice(offset, self.size)?).map_err(|_| Error::misuse("the image already has memory"))
    }

    fn region(&self) -> Result<&Region> {
        self.region.get().ok_or_else(|| Error::misuse("the image has no memory bound"))
    }

    pub fn texel_bytes(&self) -> u64 {
        self.texel_bytes
    }

    pub fn extent(&self, level: u32) -> vk::Extent3D {
        let shrink = |size: u32| size.checked_shr(level).unwrap_or(0).max(1);
        vk::Extent3D { width: shrink(self.shape.width), height: shrink(self.shape.height), depth: shrink(self.depth) }
    }

    /// Resolves `VK_REMAINING_MIP_LEVELS`.
    pub fn count_levels(&self, base: u32, count: u32) -> u32 {
        if count == vk::REMAINING_MIP_LEVELS { self.shape.levels.saturating_sub(base) } else { count }
    }

    /// Resolves `VK_REMAINING_ARRAY_LAYERS`.
    pub fn count_layers(&self, base: u32, count: u32) -> u32 {
        if count == vk::REMAINING_ARRAY_LAYERS { self.layers.saturating_sub(base) } else { count }
    }

    pub fn encode(&self, color: [u32; 4]) -> Result<Vec<u8>> {
        Ok(wj::encode_color(&self.shape, color)?[..self.texel_bytes as usize].to_vec())
    }

    pub fn subresource(&self, level: u32, layer: u32) -> Result<vk::SubresourceLayout> {
        let (layout, extent) = (wj::image_layout(&self.shape, level)?, self.extent(level));
        Ok(vk::SubresourceLayout {
            offset: layout.offset + u64::from(layer) * layout.slice_pitch,
            size: u64::from(extent.depth - 1) * layout.slice_pitch + u64::from(extent.height) * layout.row_pitch,
            row_pitch: layout.row_pitch,
            array_pitch: layout.slice_pitch,
            depth_pitch: layout.slice_pitch,
        })
    }

    /// The rows that start at one texel.
    pub fn rows(&self, layers: &vk::ImageSubresourceLayers, texel: vk::Offset3D) -> Result<Rows> {
        let layout = self.subresource(layers.mip_level, layers.base_array_layer)?;
        let [x, y, z] = [texel.x, texel.y, texel.z].map(|coordinate| u64::from(coordinate as u32));
        let offset = layout.offset + z * layout.depth_pitch + y * layout.row_pitch + x * self.texel_bytes;
        let region = self.region()?.slice(offset, vk::WHOLE_SIZE)?;
        Ok(Rows { region, row_pitch: layout.row_pitch, slice_pitch: layout.depth_pitch })
    }

    pub fn view(&self, info: &vk::ImageViewCreateInfo<'_>) -> Result<ImageView> {
        let range = info.subresource_range;
        let range = range
            .level_count(self.count_levels(range.base_mip_level, range.level_count))
            .layer_count(self.count_layers(range.base_array_layer, range.layer_count));
        let (info, address) = (info.subresource_range(range), self.region()?.address());
        let describe = |for_storage: bool| wj::image_descriptor(&self.shape, address, &info, for_storage);
        Ok(ImageView { sampled: describe(false)?, storage: describe(true)? })
    }
}
