//! Fences, semaphores and events.

use super::arguments::{Allocator, array, objects};
use super::guard::{create, on_device, record};
use super::handle::{Handle, handles};
use crate::chain::find;
use crate::error::Result;
use crate::execution::{Command, Recorder};
use crate::object::sync::{Counter, Fence, Semaphore};
use ash::vk;
use std::sync::Arc;

handles! {
    Fence => Fence,
    Semaphore => Semaphore,
    Event => Arc<Counter>,
}

fn all_or_any(wants_all: bool, mut conditions: impl Iterator<Item = bool>) -> bool {
    if wants_all { conditions.all(|holds| holds) } else { conditions.any(|holds| holds) }
}

pub unsafe extern "system" fn create_fence(
    device: vk::Device,
    info: *const vk::FenceCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Fence,
) -> vk::Result {
    create(device, out, |_| Ok(Fence::new((*info).flags.contains(vk::FenceCreateFlags::SIGNALED))))
}

pub unsafe extern "system" fn reset_fences(device: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
    on_device(device, |_| {
        objects(fences, count).for_each(|fence| fence.counter.set(0));
        Ok(())
    })
}

pub unsafe extern "system" fn fence_status(device: vk::Device, fence: vk::Fence) -> vk::Result {
    on_device(
        device,
        |device| if device.scheduler.poll(fence.get())? { Ok(()) } else { Err(vk::Result::NOT_READY.into()) },
    )
}

pub unsafe extern "system" fn wait_for_fences(
    device: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    wants_all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    let done = || all_or_any(wants_all != vk::FALSE, objects(fences, count).map(|fence| fence.counter.is_set()));
    on_device(device, |device| device.scheduler.wait(timeout, done))
}

pub unsafe extern "system" fn create_semaphore(
    device: vk::Device,
    info: *const vk::SemaphoreCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Semaphore,
) -> vk::Result {
    let kind = find::<vk::SemaphoreTypeCreateInfo<'_>>((*info).p_next);
    let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
    create(device, out, |_| Ok(timeline.map_or_else(Semaphore::binary, |kind| Semaphore::timeline(kind.initial_value))))
}

pub unsafe extern "system" fn semaphore_value(
    device: vk::Device,
    semaphore: vk::Semaphore,
    out: *mut u64,
) -> vk::Result {
    on_device(device, |device| {
        out.write(semaphore.get().counter.get());
        device.scheduler.check_alive()
    })
}

pub unsafe extern "system" fn wait_for_semaphores(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo<'_>,
    timeout: u64,
) -> vk::Result {
    let info = &*info;
    let done = || {
        let points = objects(info.p_semaphores, info.semaphore_count).zip(array(info.p_values, info.semaphore_count));
        let reached = points.map(|(semaphore, &value)| semaphore.counter.get() >= value);
        all_or_any(!info.flags.contains(vk::SemaphoreWaitFlags::ANY), reached)
    };
    on_device(device, |device| device.scheduler.wait(timeout, done))
}

pub unsafe extern "system" fn signal_semaphore(
    device: vk::Device,
    info: *const vk::SemaphoreSignalInfo<'_>,
) -> vk::Result {
    on_device(device, |device| {
        device.scheduler.set(&(*info).semaphore.get().counter, (*info).value);
        Ok(())
    })
}

pub unsafe extern "system" fn create_event(
    device: vk::Device,
    _: *const vk::EventCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Event,
) -> vk::Result {
    create(device, out, |_| Ok(Counter::new(0)))
}

pub unsafe extern "system" fn event_status(device: vk::Device, event: vk::Event) -> vk::Result {
    on_device(device, |device| -> Result<()> {
        device.scheduler.check_alive()?;
        Err(if event.get().is_set() { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET }.into())
    })
}

pub unsafe extern "system" fn put_event<const SET: bool>(device: vk::Device, event: vk::Event) -> vk::Result {
    on_device(device, |device| {
        device.scheduler.set(event.get(), SET.into());
        Ok(())
    })
}

/// Stages mean nothing here, whichever type they come in: the command waits for everything.
pub unsafe extern "system" fn cmd_put_event<const SET: bool, Stages>(
    commands: vk::CommandBuffer,
    event: vk::Event,
    _: Stages,
) {
    record(commands, |recorder| recorder.push(Command::SetEvent { event: event.get().clone(), set: SET }));
}

pub unsafe extern "system" fn cmd_set_event2(
    commands: vk::CommandBuffer,
    event: vk::Event,
    _: *const vk::DependencyInfo<'_>,
) {
    cmd_put_event::<true, u32>(commands, event, 0);
}

pub unsafe extern "system" fn cmd_wait_events(
    commands: vk::CommandBuffer,
    count: u32,
    events: *const vk::Event,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: u32,
    _: *const vk::MemoryBarrier<'_>,
    _: u32,
    _: *const vk::BufferMemoryBarrier<'_>,
    _: u32,
    _: *const vk::ImageMemoryBarrier<'_>,
) {
    cmd_wait_events2(commands, count, events, std::ptr::null());
}

pub unsafe extern "system" fn cmd_wait_events2(
    commands: vk::CommandBuffer,
    count: u32,
    events: *const vk::Event,
    _: *const vk::DependencyInfo<'_>,
) {
    record(commands, |recorder| {
        objects(events, count).try_for_each(|event| recorder.push(Command::WaitEvent(event.clone())))
    });
}

/// Every barrier waits for everything, and an image has one layout.
pub unsafe extern "system" fn cmd_barrier(
    commands: vk::CommandBuffer,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    _: u32,
    _: *const vk::MemoryBarrier<'_>,
    _: u32,
    _: *const vk::BufferMemoryBarrier<'_>,
    _: u32,
    _: *const vk::ImageMemoryBarrier<'_>,
) {
    record(commands, Recorder::barrier);
}

pub unsafe extern "system" fn cmd_barrier2(commands: vk::CommandBuffer, _: *const vk::DependencyInfo<'_>) {
    record(commands, Recorder::barrier);
}
