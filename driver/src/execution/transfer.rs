//! Copies and fills. Buffers and images are both boxes of rows, so one loop serves each.

use crate::error::{Error, Result};
use crate::object::buffer::Buffer;
use crate::object::image::Image;
use crate::object::rows::{Extent, Rows};
use ash::vk;

/// A fill writes about this many bytes at a time.
const FILL_CHUNK_BYTES: u64 = 4096;

pub struct Copy {
    source: Rows,
    target: Rows,
    shape: Extent,
}

impl Copy {
    fn new(source: Rows, target: Rows, shape: Extent) -> Result<Self> {
        Ok(Self { source: source.holding(shape)?, target: target.holding(shape)?, shape })
    }

    pub fn run(&self) {
        let Self { source, target, shape } = self;
        for row in shape.each_row() {
            target.region.copy(target.offset(row), &source.region, source.offset(row), shape.row_bytes);
        }
    }
}

pub struct Fill {
    target: Rows,
    shape: Extent,
    pattern: Vec<u8>,
}

impl Fill {
    fn new(target: Rows, shape: Extent, pattern: Vec<u8>) -> Result<Self> {
        Ok(Self { target: target.holding(shape)?, shape, pattern })
    }

    pub fn run(&self) {
        let Self { target, shape, pattern } = self;
        let chunk = pattern.repeat((shape.row_bytes.min(FILL_CHUNK_BYTES) as usize / pattern.len()).max(1));
        for row in shape.each_row() {
            for start in (0..shape.row_bytes).step_by(chunk.len()) {
                let bytes = chunk.len().min((shape.row_bytes - start) as usize);
                target.region.write(target.offset(row) + start, &chunk[..bytes]);
            }
        }
    }
}

pub fn copy_buffer(source: &Buffer, target: &Buffer, copy: &vk::BufferCopy) -> Result<Copy> {
    let source = rows_of_buffer(source, copy.src_offset, copy.size)?;
    Copy::new(source, rows_of_buffer(target, copy.dst_offset, copy.size)?, Extent::row(copy.size))
}

pub fn fill_buffer(buffer: &Buffer, offset: u64, size: u64, value: u32) -> Result<Fill> {
    let target = rows_of_buffer(buffer, offset, size)?;
    let whole_words = Extent::row(target.region.size() / 4 * 4);
    Fill::new(target, whole_words, value.to_le_bytes().into())
}

pub fn copy_image(source: &Image, target: &Image, copy: &vk::ImageCopy) -> Result<Copy> {
    if source.texel_bytes() != target.texel_bytes() {
        return Err(Error::misuse("a copy between images needs texels of one size"));
    }
    Copy::new(
        source.rows(&copy.src_subresource, copy.src_offset)?,
        target.rows(&copy.dst_subresource, copy.dst_offset)?,
        extent_of_texels(source, copy.extent, &copy.src_subresource),
    )
}

pub fn copy_buffer_to_image(buffer: &Buffer, image: &Image, copy: &vk::BufferImageCopy) -> Result<Copy> {
    let (in_buffer, in_image, shape) = buffer_and_image(buffer, image, copy)?;
    Copy::new(in_buffer, in_image, shape)
}

pub fn copy_image_to_buffer(image: &Image, buffer: &Buffer, copy: &vk::BufferImageCopy) -> Result<Copy> {
    let (in_buffer, in_image, shape) = buffer_and_image(buffer, image, copy)?;
    Copy::new(in_image, in_buffer, shape)
}

fn buffer_and_image(buffer: &Buffer, image: &Image, copy: &vk::BufferImageCopy) -> Result<(Rows, Rows, Extent)> {
    // Zero means tightly packed, and any other value is at least the extent.
    let row_pitch = u64::from(copy.buffer_row_length.max(copy.image_extent.width)) * image.texel_bytes();
    let slice_pitch = u64::from(copy.buffer_image_height.max(copy.image_extent.height)).saturating_mul(row_pitch);
    Ok((
        Rows { row_pitch, slice_pitch, ..rows_of_buffer(buffer, copy.buffer_offset, vk::WHOLE_SIZE)? },
        image.rows(&copy.image_subresource, copy.image_offset)?,
        extent_of_texels(image, copy.image_extent, &copy.image_subresource),
    ))
}

/// One command for each mip level. `color` is the bits of a `VkClearColorValue`.
pub fn clear_image(image: &Image, color: [u32; 4], range: &vk::ImageSubresourceRange) -> Result<Vec<Fill>> {
    let texel = image.encode(color)?;
    let clear_level = |step: u32| {
        let layers = vk::ImageSubresourceLayers {
            aspect_mask: range.aspect_mask,
            mip_level: range.base_mip_level + step,
            base_array_layer: range.base_array_layer,
            layer_count: range.layer_count,
        };
        let rows = image.rows(&layers, vk::Offset3D::default())?;
        Fill::new(rows, extent_of_texels(image, image.extent(layers.mip_level), &layers), texel.clone())
    };
    (0..image.count_levels(range.base_mip_level, range.level_count)).map(clear_level).collect()
}

fn rows_of_buffer(buffer: &Buffer, offset: u64, size: u64) -> Result<Rows> {
    buffer.region()?.slice(offset, size).map(Rows::single)
}

fn extent_of_texels(image: &Image, extent: vk::Extent3D, layers: &vk::ImageSubresourceLayers) -> Extent {
    let layers = image.count_layers(layers.base_array_layer, layers.layer_count);
    Extent {
        row_bytes: u64::from(extent.width) * image.texel_bytes(),
        rows: extent.height.into(),
        slices: extent.depth.max(layers).into(),
    }
}
