//! Draws.

use crate::api::guard::record;
use crate::api::handle::Handle;
use crate::execution::command::{Counts, IndirectDraws, Span};
use ash::vk;

pub unsafe extern "system" fn cmd_draw(
    commands: vk::CommandBuffer,
    count: u32,
    instances: u32,
    base_vertex: u32,
    first_instance: u32,
) {
    let span = Span { count, instances, first_index: 0, base_vertex, first_instance };
    record(commands, |recorder| recorder.draw(false, Counts::Direct(span)));
}

pub unsafe extern "system" fn cmd_draw_indexed(
    commands: vk::CommandBuffer,
    count: u32,
    instances: u32,
    first_index: u32,
    vertex_offset: i32,
    first_instance: u32,
) {
    let span = Span { count, instances, first_index, base_vertex: vertex_offset as u32, first_instance };
    record(commands, |recorder| recorder.draw(true, Counts::Direct(span)));
}

pub unsafe extern "system" fn cmd_draw_indirect<const INDEXED: bool>(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    count: u32,
    stride: u32,
) {
    cmd_draw_counted::<INDEXED>(commands, buffer, offset, vk::Buffer::null(), 0, count, stride);
}

pub unsafe extern "system" fn cmd_draw_counted<const INDEXED: bool>(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    count_buffer: vk::Buffer,
    count_offset: vk::DeviceSize,
    max_count: u32,
    stride: u32,
) {
    record(commands, |recorder| {
        let records = buffer.get().region()?.slice(offset, vk::WHOLE_SIZE)?;
        let count = count_buffer.get_optional().map(|buffer| buffer.word(count_offset)).transpose()?;
        recorder.draw(INDEXED, Counts::Indirect(Box::new(IndirectDraws { records, stride, max_count, count })))
    });
}

pub unsafe extern "system" fn cmd_draw_captured(
    commands: vk::CommandBuffer,
    instances: u32,
    first_instance: u32,
    counter_buffer: vk::Buffer,
    counter_offset: vk::DeviceSize,
    skipped_bytes: u32,
    stride: u32,
) {
    record(commands, |recorder| {
        let (span, counter) =
            (Span { instances, first_instance, ..Span::default() }, counter_buffer.get().word(counter_offset)?);
        recorder.draw(false, Counts::Captured { span, counter: Box::new(counter), skipped_bytes, stride })
    });
}
