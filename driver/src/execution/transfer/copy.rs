//! Copies. Buffers and images are both boxes of rows, so one loop serves them all.

use super::decompress::Decompress;
use super::{Transfer, Transfers};
use crate::error::{Error, Result};
use crate::object::buffer::Buffer;
use crate::object::image::Image;
use crate::object::rows::{Extent, Rows};
use crate::object::texels::Texels;
use crate::physical::storage::BLOCK_TEXELS;
use ash::vk::{self, ImageAspectFlags as Aspect};
use std::ops::Range;

struct Copy {
    source: Rows,
    target: Rows,
    extent: Extent,
}

impl Transfer for Copy {
    fn extent(&self) -> Extent {
        self.extent
    }

    fn run(&self, rows: Range<u64>) -> Result<()> {
        let Self { source, target, extent } = self;
        for row in extent.in_each_slice(rows) {
            target.region.copy(target.offset(row), &source.region, source.offset(row), extent.row_bytes);
        }
        Ok(())
    }
}

fn copy(source: Rows, target: Rows, extent: Extent) -> Result<Box<dyn Transfer>> {
    Ok(Box::new(Copy { source: source.holding(extent)?, target: target.holding(extent)?, extent }))
}

/// One image's side of a copy or a resolve. Coordinates count blocks if the image is compressed.
pub(super) struct Place<'a> {
    image: &'a Image,
    layers: vk::ImageSubresourceLayers,
    origin: [u32; 3],
    block: u32,
}

impl<'a> Place<'a> {
    pub fn new(image: &'a Image, layers: vk::ImageSubresourceLayers, vk::Offset3D { x, y, z }: vk::Offset3D) -> Self {
        let block = if image.storage.codec().is_some() { BLOCK_TEXELS } else { 1 };
        let origin = [x as u32 / block, y as u32 / block, layers.base_array_layer.saturating_add(z as u32)];
        Self { image, layers, origin, block }
    }

    pub fn size(&self, extent: vk::Extent3D) -> [u32; 3] {
        let layers = self.image.count_layers(self.layers.base_array_layer, self.layers.layer_count);
        [extent.width.div_ceil(self.block), extent.height.div_ceil(self.block), extent.depth.max(layers)]
    }

    pub fn texels(&self, aspect: Aspect, size: [u32; 3]) -> Result<Texels> {
        self.image.stored(aspect, self.layers.mip_level)?.part(self.origin, size)
    }

    /// Copies to this place, and brings what shaders read up to date.
    fn receive(&self, source: Rows, target: Texels) -> Result<Transfers> {
        let mut transfers = vec![copy(source, target.rows.clone(), target.extent())?];
        for (codec, level) in self.image.decodings(self.layers.mip_level) {
            let in_texels = |[x, y, z]: [u32; 3]| [x * BLOCK_TEXELS, y * BLOCK_TEXELS, z];
            let decoded = level?.clipped(in_texels(self.origin), in_texels(target.size))?;
            transfers.push(Box::new(Decompress { codec, blocks: target.clone(), decoded }));
        }
        Ok(transfers)
    }
}

pub fn copy_buffer(source: &Buffer, target: &Buffer, region: &vk::BufferCopy) -> Result<Transfers> {
    let row = |buffer: &Buffer, offset: u64| buffer.region()?.slice(offset, region.size).map(Rows::single);
    Ok(vec![copy(row(source, region.src_offset)?, row(target, region.dst_offset)?, Extent::row(region.size))?])
}

pub fn copy_image(source: &Image, target: &Image, region: &vk::ImageCopy) -> Result<Transfers> {
    let from = Place::new(source, region.src_subresource, region.src_offset);
    let to = Place::new(target, region.dst_subresource, region.dst_offset);
    let (size, mut transfers) = (from.size(region.extent), Vec::new());
    for aspect in source.each_aspect(region.src_subresource.aspect_mask) {
        let (source, target) = (from.texels(aspect, size)?, to.texels(aspect, size)?);
        if (source.texel_bytes, source.samples) != (target.texel_bytes, target.samples) {
            return Err(Error::misuse("a copy between images needs texels of one size, and equal sample counts"));
        }
        transfers.extend(to.receive(source.rows, target)?);
    }
    Ok(transfers)
}

pub fn copy_buffer_to_image(buffer: &Buffer, image: &Image, region: &vk::BufferImageCopy) -> Result<Transfers> {
    let place = Place::new(image, region.image_subresource, region.image_offset);
    let (in_buffer, in_image) = buffer_and_image(buffer, &place, region)?;
    place.receive(in_buffer, in_image)
}

pub fn copy_image_to_buffer(image: &Image, buffer: &Buffer, region: &vk::BufferImageCopy) -> Result<Transfers> {
    let place = Place::new(image, region.image_subresource, region.image_offset);
    let (in_buffer, in_image) = buffer_and_image(buffer, &place, region)?;
    Ok(vec![copy(in_image.rows.clone(), in_buffer, in_image.extent())?])
}

fn buffer_and_image(buffer: &Buffer, place: &Place<'_>, region: &vk::BufferImageCopy) -> Result<(Rows, Texels)> {
    let texels = place.texels(region.image_subresource.aspect_mask, place.size(region.image_extent))?;
    // Zero means tightly packed, and any other value is at least the extent.
    let blocks = |given: u32, least: u32| u64::from(given.div_ceil(place.block).max(least));
    let row_pitch = blocks(region.buffer_row_length, texels.size[0]) * texels.texel_bytes;
    let slice_pitch = blocks(region.buffer_image_height, texels.size[1]).saturating_mul(row_pitch);
    let region = buffer.region()?.slice(region.buffer_offset, vk::WHOLE_SIZE)?;
    Ok((Rows { region, row_pitch, slice_pitch }, texels))
}
