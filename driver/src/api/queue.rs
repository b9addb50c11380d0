//! Queues and submission.

use super::arguments::{array, objects, optional_array};
use super::guard::{on_device, status};
use super::handle::{Handle, Owned};
use crate::chain::find;
use crate::error::{Error, Result};
use crate::execution::Batch;
use crate::object::sync::Point;
use crate::physical::limits::QUEUE_COUNT;
use ash::vk;
use std::iter;

pub unsafe extern "system" fn get(device: vk::Device, _family: u32, index: u32, out: *mut vk::Queue) {
    out.write(device.get().queues.get(index as usize).map_or(vk::Queue::null(), Owned::handle));
}

pub unsafe extern "system" fn get2(device: vk::Device, info: *const vk::DeviceQueueInfo2<'_>, out: *mut vk::Queue) {
    get(device, (*info).queue_family_index, (*info).queue_index, out);
}

unsafe fn submit_batches(
    queue: vk::Queue,
    batches: impl Iterator<Item = Result<Batch>>,
    fence: vk::Fence,
) -> vk::Result {
    let queue = queue.get();
    let submit = || queue.scheduler.submit(queue.index, batches.collect::<Result<_>>()?, fence.get_optional());
    status(&queue.scheduler.log, submit)
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // A batch with only binary semaphores need not give values.
    let points = |semaphores: &[vk::Semaphore], values: *const u64, count: u32| -> Vec<Point> {
        let values = optional_array(values, count).iter().chain(iter::repeat(&0));
        semaphores.iter().zip(values).map(|(semaphore, &value)| semaphore.get().point(value)).collect()
    };
    let batch = |info: &vk::SubmitInfo<'_>| {
        let timeline = find::<vk::TimelineSemaphoreSubmitInfo<'_>>(info.p_next).copied().unwrap_or_default();
        let waits = array(info.p_wait_semaphores, info.wait_semaphore_count);
        let signals = array(info.p_signal_semaphores, info.signal_semaphore_count);
        let commands = objects(info.p_command_buffers, info.command_buffer_count).map(|buffer| buffer.commands());
        Ok(Batch {
            waits: points(waits, timeline.p_wait_semaphore_values, timeline.wait_semaphore_value_count),
            commands: commands.collect::<Result<_>>()?,
            signals: points(signals, timeline.p_signal_semaphore_values, timeline.signal_semaphore_value_count),
        })
    };
    submit_batches(queue, array(infos, count).iter().map(batch), fence)
}

pub unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let point = |info: &vk::SemaphoreSubmitInfo<'_>| info.semaphore.get().point(info.value);
    let batch = |info: &vk::SubmitInfo2<'_>| {
        let buffers = array(info.p_command_buffer_infos, info.command_buffer_info_count);
        Ok(Batch {
            waits: array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count).iter().map(point).collect(),
            commands: buffers.iter().map(|info| info.command_buffer.get().commands()).collect::<Result<_>>()?,
            signals: array(info.p_signal_semaphore_infos, info.signal_semaphore_info_count).iter().map(point).collect(),
        })
    };
    submit_batches(queue, array(infos, count).iter().map(batch), fence)
}

pub unsafe extern "system" fn bind_sparse(
    queue: vk::Queue,
    _: u32,
    _: *const vk::BindSparseInfo<'_>,
    _: vk::Fence,
) -> vk::Result {
    status(&queue.get().scheduler.log, || Err(Error::unsupported("sparse binding")))
}

pub unsafe extern "system" fn wait_idle(queue: vk::Queue) -> vk::Result {
    let queue = queue.get();
    status(&queue.scheduler.log, || queue.scheduler.wait_idle(iter::once(queue.index)))
}

pub unsafe extern "system" fn wait_all_idle(device: vk::Device) -> vk::Result {
    on_device(device, |device| device.scheduler.wait_idle(0..QUEUE_COUNT))
}
