//! `VK_EXT_transform_feedback`.

use crate::api::arguments::{array, objects, optional_array};
use crate::api::guard::record;
use crate::api::handle::Handle;
use crate::error::Result;
use crate::execution::command::{Command, FeedbackRegions};
use ash::vk;

pub unsafe extern "system" fn cmd_bind_buffers(
    commands: vk::CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const vk::DeviceSize,
    sizes: *const vk::DeviceSize,
) {
    record(commands, |recorder| {
        for (index, (buffer, &offset)) in objects(buffers, count).zip(array(offsets, count)).enumerate() {
            let size = optional_array(sizes, count).get(index).copied().unwrap_or(vk::WHOLE_SIZE);
            recorder.feedback_buffers[first as usize + index] = Some(buffer.region()?.slice(offset, size)?);
        }
        Ok(())
    });
}

unsafe fn counters(
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const vk::DeviceSize,
) -> Result<FeedbackRegions> {
    let mut counters = FeedbackRegions::default();
    for (index, buffer) in optional_array(buffers, count).iter().enumerate() {
        let offset = optional_array(offsets, count).get(index).copied().unwrap_or(0);
        counters[first as usize + index] = buffer.get_optional().map(|buffer| buffer.word(offset)).transpose()?;
    }
    Ok(counters)
}

pub unsafe extern "system" fn cmd_begin(
    commands: vk::CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const vk::DeviceSize,
) {
    record(commands, |recorder| {
        let regions = [recorder.feedback_buffers.clone(), counters(first, count, buffers, offsets)?];
        recorder.push(Command::BeginFeedback(Box::new(regions)))
    });
}

pub unsafe extern "system" fn cmd_end(
    commands: vk::CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const vk::DeviceSize,
) {
    record(commands, |recorder| {
        recorder.push(Command::EndFeedback { counters: Box::new(counters(first, count, buffers, offsets)?) })
    });
}
