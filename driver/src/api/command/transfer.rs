//! Copies, blits, resolves, fills and clears. The "2" commands differ only in how their regions are spelled.

use crate::api::arguments::{array, bytes};
use crate::api::guard::record;
use crate::api::handle::Handle;
use crate::error::Result;
use crate::execution::Command;
use crate::execution::transfer::{self, ClearValue, Transfers, Update};
use crate::fallible;
use crate::object::image::Image;
use ash::vk;
use std::ffi::c_void;

unsafe fn record_copies<S: Handle, T: Handle, R>(
    commands: vk::CommandBuffer,
    (source, target): (S, T),
    regions: impl IntoIterator<Item = R>,
    lower: impl Fn(&S::Object, &T::Object, &R) -> Result<Transfers>,
) {
    record(commands, |recorder| {
        regions.into_iter().try_for_each(|region| recorder.push_transfers(lower(source.get(), target.get(), &region)?))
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
        let bytes = fallible::copy(bytes(data, target.size() as usize))?;
        recorder.push(Command::Transfer(Box::new(Update { target, bytes })))
    });
}

pub unsafe extern "system" fn cmd_fill_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    size: vk::DeviceSize,
    value: u32,
) {
    record(commands, |recorder| recorder.push_transfers(transfer::fill_buffer(buffer.get(), offset, size, value)?));
}

unsafe fn record_clears(
    commands: vk::CommandBuffer,
    image: vk::Image,
    value: ClearValue,
    ranges: &[vk::ImageSubresourceRange],
) {
    record(commands, |recorder| {
        ranges.iter().try_for_each(|range| recorder.push_transfers(transfer::clear_image(image.get(), value, range)?))
    });
}

pub unsafe extern "system" fn cmd_clear_color(
    commands: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    color: *const vk::ClearColorValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    record_clears(commands, image, ClearValue((*color).uint32), array(ranges, count));
}

pub unsafe extern "system" fn cmd_clear_depth_stencil(
    commands: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    value: *const vk::ClearDepthStencilValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    record_clears(
        commands,
        image,
        ClearValue([(*value).depth.to_bits(), (*value).stencil, 0, 0]),
        array(ranges, count),
    );
}

pub unsafe extern "system" fn cmd_blit(
    commands: vk::CommandBuffer,
    source: vk::Image,
    _: vk::ImageLayout,
    target: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageBlit,
    filter: vk::Filter,
) {
    let blit =
        |source: &Image, target: &Image, region: &vk::ImageBlit| transfer::blit_image(source, target, region, filter);
    record_copies(commands, (source, target), array(regions, count).iter().copied(), blit);
}

pub unsafe extern "system" fn cmd_blit2(commands: vk::CommandBuffer, info: *const vk::BlitImageInfo2<'_>) {
    let (info, any) = (&*info, vk::ImageLayout::GENERAL);
    for &vk::ImageBlit2 { src_subresource, src_offsets, dst_subresource, dst_offsets, .. } in
        array(info.p_regions, info.region_count)
    {
        let region = vk::ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets };
        cmd_blit(commands, info.src_image, any, info.dst_image, any, 1, &region, info.filter);
    }
}

pub unsafe extern "system" fn cmd_resolve(
    commands: vk::CommandBuffer,
    source: vk::Image,
    _: vk::ImageLayout,
    target: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageResolve,
) {
    record_copies(commands, (source, target), array(regions, count).iter().copied(), transfer::resolve_image);
}

pub unsafe extern "system" fn cmd_resolve2(commands: vk::CommandBuffer, info: *const vk::ResolveImageInfo2<'_>) {
    let info = &*info;
    let regions = array(info.p_regions, info.region_count).iter().map(|region| {
        let vk::ImageResolve2 { src_subresource, src_offset, dst_subresource, dst_offset, extent, .. } = *region;
        vk::ImageResolve { src_subresource, src_offset, dst_subresource, dst_offset, extent }
    });
    record_copies(commands, (info.src_image, info.dst_image), regions, transfer::resolve_image);
}
