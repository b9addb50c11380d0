//! Fills and clears.

use super::{Transfer, Transfers};
use crate::error::Result;
use crate::object::buffer::Buffer;
use crate::object::image::Image;
use crate::object::rows::{Extent, Rows};
use crate::object::texels::Texels;
use crate::wj;
use ash::vk::{self, ImageAspectFlags as Aspect};
use std::ops::Range;

/// A fill writes about this many bytes at a time.
const CHUNK_BYTES: u64 = 4096;

/// The bits of a `VkClearValue`.
#[derive(Clone, Copy, Default)]
pub struct ClearValue(pub [u32; 4]);

struct Fill {
    target: Rows,
    extent: Extent,
    pattern: Vec<u8>,
}

impl Transfer for Fill {
    fn extent(&self) -> Extent {
        self.extent
    }

    fn run(&self, rows: Range<u64>) -> Result<()> {
        let Self { target, extent, pattern } = self;
        let chunk = pattern.repeat((extent.row_bytes.min(CHUNK_BYTES) as usize / pattern.len()).max(1));
        for row in extent.in_each_slice(rows) {
            for start in (0..extent.row_bytes).step_by(chunk.len()) {
                let bytes = chunk.len().min((extent.row_bytes - start) as usize);
                target.region.write(target.offset(row) + start, &chunk[..bytes]);
            }
        }
        Ok(())
    }
}

pub fn fill_buffer(buffer: &Buffer, offset: u64, size: u64, value: u32) -> Result<Transfers> {
    let region = buffer.region()?.slice(offset, size)?;
    let whole_words = Extent::row(region.size() / 4 * 4);
    Ok(vec![Box::new(Fill { target: Rows::single(region), extent: whole_words, pattern: value.to_le_bytes().into() })])
}

pub fn clear(texels: Texels, aspect: Aspect, ClearValue(value): ClearValue) -> Result<Box<dyn Transfer>> {
    let color = if aspect == Aspect::STENCIL { [value[1] & 0xff, 0, 0, 0] } else { value };
    let mut pattern = vec![0; texels.texel_bytes as usize];
    wj::pack(texels.format, &[color], &mut pattern)?;
    Ok(Box::new(Fill { extent: texels.extent(), target: texels.rows, pattern }))
}

pub fn clear_image(image: &Image, value: ClearValue, range: &vk::ImageSubresourceRange) -> Result<Transfers> {
    let mut fills = Vec::new();
    for aspect in image.each_aspect(range.aspect_mask) {
        for step in 0..image.count_levels(range.base_mip_level, range.level_count) {
            let level = image.stored(aspect, range.base_mip_level + step)?;
            // A 3D image has one layer, which holds all its slices.
            let layers =
                if image.count_layers(0, vk::REMAINING_ARRAY_LAYERS) == 1 { u32::MAX } else { range.layer_count };
            fills.push(clear(
                level.clipped([0, 0, range.base_array_layer], [u32::MAX, u32::MAX, layers])?,
                aspect,
                value,
            )?);
        }
    }
    Ok(fills)
}
