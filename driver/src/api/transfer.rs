//! Copies, fills and clears. The "2" commands differ only in how their regions are spelled.

use super::arguments::{array, bytes};
use super::guard::record;
use super::handle::Handle;
use crate::error::Result;
use crate::execution::{Command, transfer};
use crate::fallible;
use ash::vk;
use std::ffi::c_void;

unsafe fn record_copies<S: Handle, T: Handle, R>(
    commands: vk::CommandBuffer,
    (source, target): (S, T),
    regions: impl IntoIterator<Item = R>,
    lower: fn(&S::Object, &T::Object, &R) -> Result<transfer::Copy>,
) {
    record(commands, |recorder| {
        regions
            .into_iter()
            .try_for_each(|region| recorder.push(Command::Copy(lower(source.get(), target.get(), &region)?)))
    });
}

pub unsafe extern "system" fn cmd_copy_buffer(
    commands: vk::CommandBuffer,
    source: vk::Buffer,
    target: vk::Buffer,
    count: u32,
    regions: *const vk::BufferCopy,
) {
    record_copies(commands, (source, target), array(regions, count).iter().copied(), transfer::copy_buffer);
}

pub unsafe extern "system" fn cmd_copy_buffer2(commands: vk::CommandBuffer, info: *const vk::CopyBufferInfo2<'_>) {
    let info = &*info;
    let regions = array(info.p_regions, info.region_count).iter().map(|region| {
        let vk::BufferCopy2 { src_offset, dst_offset, size, .. } = *region;
        vk::BufferCopy { src_offset, dst_offset, size }
    });
    record_copies(commands, (info.src_buffer, info.dst_buffer), regions, transfer::copy_buffer);
}

pub unsafe extern "system" fn cmd_copy_image(
    commands: vk::CommandBuffer,
    source: vk::Image,
    _: vk::ImageLayout,
    target: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageCopy,
) {
    record_copies(commands, (source, target), array(regions, count).iter().copied(), transfer::copy_image);
}

pub unsafe extern "system" fn cmd_copy_image2(commands: vk::CommandBuffer, info: *const vk::CopyImageInfo2<'_>) {
    let info = &*info;
    let regions = array(info.p_regions, info.region_count).iter().map(|region| {
        let vk::ImageCopy2 { src_subresource, src_offset, dst_subresource, dst_offset, extent, .. } = *region;
        vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }
    });
    record_copies(commands, (info.src_image, info.dst_image), regions, transfer::copy_image);
}

fn buffer_image_copy(region: &vk::BufferImageCopy2<'_>) -> vk::BufferImageCopy {
    vk::BufferImageCopy {
        buffer_offset: region.buffer_offset,
        buffer_row_length: region.buffer_row_length,
        buffer_image_height: region.buffer_image_height,
        image_subresource: region.image_subresource,
        image_offset: region.image_offset,
        image_extent: region.image_extent,
    }
}

pub unsafe extern "system" fn cmd_copy_buffer_to_image(
    commands: vk::CommandBuffer,
    source: vk::Buffer,
    target: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    record_copies(commands, (source, target), array(regions, count).iter().copied(), transfer::copy_buffer_to_image);
}

pub unsafe extern "system" fn cmd_copy_buffer_to_image2(
    commands: vk::CommandBuffer,
    info: *const vk::CopyBufferToImageInfo2<'_>,
) {
    let info = &*info;
    let regions = array(info.p_regions, info.region_count).iter().map(buffer_image_copy);
    record_copies(commands, (info.src_buffer, info.dst_image), regions, transfer::copy_buffer_to_image);
}

pub unsafe extern "system" fn cmd_copy_image_to_buffer(
    commands: vk::CommandBuffer,
    source: vk::Image,
    _: vk::ImageLayout,
    target: vk::Buffer,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    record_copies(commands, (source, target), array(regions, count).iter().copied(), transfer::copy_image_to_buffer);
}

pub unsafe extern "system" fn cmd_copy_image_to_buffer2(
    commands: vk::CommandBuffer,
    info: *const vk::CopyImageToBufferInfo2<'_>,
) {
    let info = &*info;
    let regions = array(info.p_regions, info.region_count).iter().map(buffer_image_copy);
    record_copies(commands, (info.src_image, info.dst_buffer), regions, transfer::copy_image_to_buffer);
}

pub unsafe extern "system" fn cmd_update_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    size: vk::DeviceSize,
    data: *const c_void,
) {
    record(commands, |recorder| {
        let target = buffer.get().region()?.slice(offset, size)?;
        recorder.push(Command::Update { bytes: fallible::copy(bytes(data, target.size() as usize))?.into(), target })
    });
}

pub unsafe extern "system" fn cmd_fill_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    size: vk::DeviceSize,
    value: u32,
) {
    record(commands, |recorder| {
        recorder.push(Command::Fill(transfer::fill_buffer(buffer.get(), offset, size, value)?))
    });
}

pub unsafe extern "system" fn cmd_clear_image(
    commands: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    color: *const vk::ClearColorValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    record(commands, |recorder| {
        for range in array(ranges, count) {
            let fills = transfer::clear_image(image.get(), (*color).uint32, range)?;
            fills.into_iter().try_for_each(|fill| recorder.push(Command::Fill(fill)))?;
        }
        Ok(())
    });
}
