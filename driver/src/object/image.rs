//! Images and their views. The library decides where the texels of each plane lie.

use super::memory::Region;
use super::rows::Rows;
use super::texels::Texels;
use crate::error::{Error, Result};
use crate::physical::limits::{IMAGE_BYTES, SAMPLE_COUNTS};
use crate::physical::storage::{BLOCK_TEXELS, Codec, Storage};
use crate::wj::{self, ImageDescriptor, ImageShape};
use ash::vk::{self, ImageAspectFlags as Aspect};
use std::sync::OnceLock;

pub struct Image {
    pub storage: Storage,
    extent: vk::Extent3D,
    layers: u32,
    levels: u32,
    samples: u32,
    planes: Vec<Plane>,
    size: u64,
    region: OnceLock<Region>,
}

struct Plane {
    shape: ImageShape,
    texel_bytes: u64,
    /// How many of the image's texels, each way, one of the plane's stands for.
    block: u32,
    /// How it is decoded from the first plane.
    codec: Option<Codec>,
    offset: u64,
}

/// The default is the null view.
#[derive(Default)]
pub struct ImageView {
    pub sampled: ImageDescriptor,
    pub storage: ImageDescriptor,
    pub attachment: Attachment,
}

/// What rendering to a view reaches: its first level, in every aspect that the image has.
#[derive(Clone, Default)]
pub struct Attachment {
    pub color: Option<Texels>,
    pub depth: Option<Texels>,
    pub stencil: Option<Texels>,
}

impl Image {
    pub fn new(info: &vk::ImageCreateInfo<'_>) -> Result<Self> {
        let storage = storage_of(info.format)?;
        if !SAMPLE_COUNTS.contains(info.samples) || info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING) {
            return Err(Error::unsupported("sparse images, or sample counts other than 1 and 4"));
        }
        let (extent, layers, levels, samples) =
            (info.extent, info.array_layers, info.mip_levels, info.samples.as_raw());
        let (mut planes, mut size) = (Vec::new(), 0);
        let is_mutable = info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT);
        let other_sign = Storage::of_other_sign(info.format).filter(|_| is_mutable);
        let other_plane = other_sign.and_then(|other| Some((other.planes().last()?, other.codec())));
        for (format, codec) in storage.planes().map(|format| (format, storage.codec())).chain(other_plane) {
            let (block, codec) = if codec.is_some() && planes.is_empty() { (BLOCK_TEXELS, None) } else { (1, codec) };
            let shape = ImageShape {
                format: format.as_raw() as u32,
                width: extent.width.div_ceil(block),
                height: extent.height.div_ceil(block),
                slices: extent.depth.max(layers),
                levels,
                samples,
                ..Default::default()
            };
            let texel_bytes = wj::format_info(format).map_or(0, |info| info.texel_bytes.into());
            planes.push(Plane { shape, texel_bytes, block, codec, offset: size });
            size += wj::image_layout(&shape, 0)?.image_bytes;
        }
        if size > IMAGE_BYTES {
            let message = format!("an image of {size} bytes is past the limit of {IMAGE_BYTES}");
            return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message));
        }
        Ok(Self { storage, extent, layers, levels, samples, planes, size, region: OnceLock::new() })
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        vk::MemoryRequirements { size: self.size, alignment: wj::IMAGE_ALIGNMENT as u64, memory_type_bits: 1 }
    }

    pub fn bind(&self, memory: &Region, offset: u64) -> Result<()> {
        self.region.set(memory.slice(offset, self.size)?).map_err(|_| Error::misuse("the image already has memory"))
    }

    pub fn region(&self) -> Result<&Region> {
        self.region.get().ok_or_else(|| Error::misuse("the image has no memory bound"))
    }

    /// Resolves `VK_REMAINING_MIP_LEVELS`.
    pub fn count_levels(&self, base: u32, count: u32) -> u32 {
        if count == vk::REMAINING_MIP_LEVELS { self.levels.saturating_sub(base) } else { count }
    }

    /// Resolves `VK_REMAINING_ARRAY_LAYERS`.
    pub fn count_layers(&self, base: u32, count: u32) -> u32 {
        if count == vk::REMAINING_ARRAY_LAYERS { self.layers.saturating_sub(base) } else { count }
    }

    /// Each of these aspects that the image has, alone.
    pub fn each_aspect(&self, aspects: Aspect) -> impl Iterator<Item = Aspect> {
        let present = aspects & self.storage.aspects();
        [Aspect::COLOR, Aspect::DEPTH, Aspect::STENCIL].into_iter().filter(move |&aspect| present.contains(aspect))
    }

    /// A whole level as copies see it: a compressed one has a texel for each block.
    pub fn stored(&self, aspect: Aspect, level: u32) -> Result<Texels> {
        self.texels(self.stored_plane(aspect), level)
    }

    /// A whole level as shaders and blits see it.
    pub fn decoded(&self, aspect: Aspect, level: u32) -> Result<Texels> {
        self.texels(self.decoded_plane(aspect), level)
    }

    /// A whole level of each plane that has to follow a change of the blocks.
    pub fn decodings(&self, level: u32) -> impl Iterator<Item = (Codec, Result<Texels>)> {
        self.planes.iter().filter_map(move |plane| Some((plane.codec?, self.texels(plane, level))))
    }

    pub fn subresource(&self, part: vk::ImageSubresource) -> Result<vk::SubresourceLayout> {
        let plane = self.stored_plane(part.aspect_mask);
        let (layout, [_, height, depth]) =
            (wj::image_layout(&plane.shape, part.mip_level)?, self.level_size(part.mip_level));
        let deeper_slices = if self.extent.depth > 1 { depth - 1 } else { 0 };
        Ok(vk::SubresourceLayout {
            offset: plane.offset + layout.offset + u64::from(part.array_layer) * layout.slice_pitch,
            size: u64::from(deeper_slices) * layout.slice_pitch + u64::from(height) * layout.row_pitch,
            row_pitch: layout.row_pitch,
            array_pitch: layout.slice_pitch,
            depth_pitch: layout.slice_pitch,
        })
    }

    pub fn view(&self, info: &vk::ImageViewCreateInfo<'_>) -> Result<ImageView> {
        let mut range = info.subresource_range;
        range.level_count = self.count_levels(range.base_mip_level, range.level_count);
        // The layers of a 2D view of a 3D image are its slices.
        if range.layer_count == vk::REMAINING_ARRAY_LAYERS && info.view_type != vk::ImageViewType::TYPE_3D {
            range.layer_count = self.level_size(range.base_mip_level)[2].saturating_sub(range.base_array_layer);
        }
        range.layer_count = self.count_layers(range.base_array_layer, range.layer_count);
        let storage = storage_of(info.format)?;
        let plane = match storage.codec() {
            None => self.storage.codec().is_none().then(|| self.stored_plane(range.aspect_mask)),
            codec => self.planes.iter().find(|plane| plane.codec == codec),
        };
        let plane = plane.ok_or_else(|| Error::unsupported("a view that decodes an image's blocks another way"))?;
        let format = match storage {
            Storage::Color(format) | Storage::Compressed { decoded: format, .. } => format,
            Storage::DepthStencil { .. } => vk::Format::from_raw(plane.shape.format as i32),
        };
        let (info, address) = (info.subresource_range(range).format(format), self.region()?.address() + plane.offset);
        let describe = |for_storage: bool| wj::image_descriptor(&plane.shape, address, &info, for_storage);
        Ok(ImageView {
            sampled: describe(false)?,
            storage: describe(true)?,
            attachment: self.attachment(format, range)?,
        })
    }

    fn attachment(&self, format: vk::Format, range: vk::ImageSubresourceRange) -> Result<Attachment> {
        let layers = |aspect: Aspect| {
            let level = self.each_aspect(aspect).next().map(|aspect| self.decoded(aspect, range.base_mip_level));
            level
                .map(|level| level?.clipped([0, 0, range.base_array_layer], [u32::MAX, u32::MAX, range.layer_count]))
                .transpose()
        };
        Ok(Attachment {
            color: layers(Aspect::COLOR)?.map(|texels| Texels { format, ..texels }),
            depth: layers(Aspect::DEPTH)?,
            stencil: layers(Aspect::STENCIL)?,
        })
    }

    fn stored_plane(&self, aspect: Aspect) -> &Plane {
        &self.planes[if aspect == Aspect::STENCIL { self.planes.len() - 1 } else { 0 }]
    }

    fn decoded_plane(&self, aspect: Aspect) -> &Plane {
        if self.storage.codec().is_some() { &self.planes[1] } else { self.stored_plane(aspect) }
    }

    /// Width, height, and depth or layers.
    fn level_size(&self, level: u32) -> [u32; 3] {
        let vk::Extent3D { width, height, depth } = self.extent;
        let [width, height, depth] = [width, height, depth].map(|size| size.checked_shr(level).unwrap_or(0).max(1));
        [width, height, depth.max(self.layers)]
    }

    fn texels(&self, plane: &Plane, level: u32) -> Result<Texels> {
        let (layout, [width, height, depth]) = (wj::image_layout(&plane.shape, level)?, self.level_size(level));
        let region = self.region()?.slice(plane.offset + layout.offset, vk::WHOLE_SIZE)?;
        Ok(Texels {
            format: vk::Format::from_raw(plane.shape.format as i32),
            texel_bytes: plane.texel_bytes,
            samples: self.samples,
            size: [width.div_ceil(plane.block), height.div_ceil(plane.block), depth],
            rows: Rows { region, row_pitch: layout.row_pitch, slice_pitch: layout.slice_pitch },
        })
    }
}

fn storage_of(format: vk::Format) -> Result<Storage> {
    let message = || format!("VkFormat {} is not supported", format.as_raw());
    Storage::of(format).ok_or_else(|| Error::new(vk::Result::ERROR_FORMAT_NOT_SUPPORTED, message()))
}
