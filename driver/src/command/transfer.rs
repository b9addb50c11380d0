//! Copies and fills. Buffers and images are both boxes of rows, so one loop serves each.

use super::Command;
use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::memory::Region;
use ash::vk;

/// A fill writes about this many bytes at a time.
const FILL_CHUNK_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Shape {
    pub row_bytes: u64,
    pub rows: u64,
    /// Depth slices, or array layers.
    pub slices: u64,
}

impl Shape {
    fn row(bytes: u64) -> Self {
        Self { row_bytes: bytes, rows: 1, slices: 1 }
    }

    fn of_texels(image: &Image, extent: vk::Extent3D, layers: &vk::ImageSubresourceLayers) -> Self {
        let layers = image.count_layers(layers.base_array_layer, layers.layer_count);
        Self {
            row_bytes: u64::from(extent.width) * image.texel_bytes(),
            rows: extent.height.into(),
            slices: extent.depth.max(layers).into(),
        }
    }

    fn each_row(self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.slices).flat_map(move |slice| (0..self.rows).map(move |row| (slice, row)))
    }
}

/// Rows in memory, from the first byte of `region`.
pub struct Rows {
    pub region: Region,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Rows {
    fn of_buffer(buffer: &Buffer, offset: u64, size: u64) -> Result<Self> {
        Ok(Self { region: buffer.region()?.slice(offset, size)?, row_pitch: 0, slice_pitch: 0 })
    }

    fn offset(&self, (slice, row): (u64, u64)) -> u64 {
        slice.saturating_mul(self.slice_pitch).saturating_add(row.saturating_mul(self.row_pitch))
    }

    fn holding(self, shape: Shape) -> Result<Self> {
        let last_row = self.offset((shape.slices.saturating_sub(1), shape.rows.saturating_sub(1)));
        self.region.locate(last_row, shape.row_bytes)?;
        Ok(self)
    }
}

pub struct Copy {
    source: Rows,
    target: Rows,
    shape: Shape,
}

impl Copy {
    fn command(source: Rows, target: Rows, shape: Shape) -> Result<Command> {
        Ok(Command::Copy(Self { source: source.holding(shape)?, target: target.holding(shape)?, shape }))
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
    shape: Shape,
    pattern: Vec<u8>,
}

impl Fill {
    fn command(target: Rows, shape: Shape, pattern: Vec<u8>) -> Result<Command> {
        Ok(Command::Fill(Self { target: target.holding(shape)?, shape, pattern }))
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

pub fn copy_buffer(source: &Buffer, target: &Buffer, copy: &vk::BufferCopy) -> Result<Command> {
    let source = Rows::of_buffer(source, copy.src_offset, copy.size)?;
    Copy::command(source, Rows::of_buffer(target, copy.dst_offset, copy.size)?, Shape::row(copy.size))
}

pub fn fill_buffer(buffer: &Buffer, offset: u64, size: u64, value: u32) -> Result<Command> {
    let target = Rows::of_buffer(buffer, offset, size)?;
    let whole_words = Shape::row(target.region.size() / 4 * 4);
    Fill::command(target, whole_words, value.to_le_bytes().into())
}

pub fn copy_image(source: &Image, target: &Image, copy: &vk::ImageCopy) -> Result<Command> {
    if source.texel_bytes() != target.texel_bytes() {
        return Err(Error::misuse("a copy between images needs texels of one size"));
    }
    Copy::command(
        source.rows(&copy.src_subresource, copy.src_offset)?,
        target.rows(&copy.dst_subresource, copy.dst_offset)?,
        Shape::of_texels(source, copy.extent, &copy.src_subresource),
    )
}

pub fn copy_buffer_to_image(buffer: &Buffer, image: &Image, copy: &vk::BufferImageCopy) -> Result<Command> {
    let (in_buffer, in_image, shape) = buffer_and_image(buffer, image, copy)?;
    Copy::command(in_buffer, in_image, shape)
}

pub fn copy_image_to_buffer(image: &Image, buffer: &Buffer, copy: &vk::BufferImageCopy) -> Result<Command> {
    let (in_buffer, in_image, shape) = buffer_and_image(buffer, image, copy)?;
    Copy::command(in_image, in_buffer, shape)
}

fn buffer_and_image(buffer: &Buffer, image: &Image, copy: &vk::BufferImageCopy) -> Result<(Rows, Rows, Shape)> {
    // Zero means tightly packed, and any other value is at least the extent.
    let row_pitch = u64::from(copy.buffer_row_length.max(copy.image_extent.width)) * image.texel_bytes();
    let slice_pitch = u64::from(copy.buffer_image_height.max(copy.image_extent.height)).saturating_mul(row_pitch);
    Ok((
        Rows { row_pitch, slice_pitch, ..Rows::of_buffer(buffer, copy.buffer_offset, vk::WHOLE_SIZE)? },
        image.rows(&copy.image_subresource, copy.image_offset)?,
        Shape::of_texels(image, copy.image_extent, &copy.image_subresource),
    ))
}

/// One command for each mip level. `color` is the bits of a `VkClearColorValue`.
pub fn clear_image(image: &Image, color: [u32; 4], range: &vk::ImageSubresourceRange) -> Result<Vec<Command>> {
    let texel = image.encode(color)?;
    let clear_level = |step: u32| {
        let layers = vk::ImageSubresourceLayers {
            aspect_mask: range.aspect_mask,
            mip_level: range.base_mip_level + step,
            base_array_layer: range.base_array_layer,
            layer_count: range.layer_count,
        };
        let rows = image.rows(&layers, vk::Offset3D::default())?;
        Fill::command(rows, Shape::of_texels(image, image.extent(layers.mip_level), &layers), texel.clone())
    };
    (0..image.count_levels(range.base_mip_level, range.level_count)).map(clear_level).collect()
}
