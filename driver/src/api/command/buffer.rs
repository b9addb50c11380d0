//! Command pools and the life cycle of command buffers.

use crate::api::arguments::{Allocator, array, objects};
use crate::api::guard::{best_effort, create, on_device, record, status};
use crate::api::handle::{Handle, Pool, handles};
use crate::execution::{Command, CommandBuffer};
use crate::fallible;
use ash::vk;

handles! {
    CommandPool => Pool<vk::CommandBuffer>,
}

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    _: *const vk::CommandPoolCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::CommandPool,
) -> vk::Result {
    create(device, out, |_| Ok(Pool::new(usize::MAX)))
}

pub unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    _: vk::CommandPoolResetFlags,
) -> vk::Result {
    on_device(device, |_| {
        pool.get().for_each(CommandBuffer::reset);
        Ok(())
    })
}

/// A pool holds no spare memory.
pub unsafe extern "system" fn trim_pool(_: vk::Device, _: vk::CommandPool, _: vk::CommandPoolTrimFlags) {}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    let info = &*info;
    on_device(device, |device| {
        info.command_pool
            .get()
            .allocate(info.command_buffer_count, out, |_| Ok(CommandBuffer::new(device.log().clone())))
    })
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    buffers: *const vk::CommandBuffer,
) {
    best_effort(device, |_| {
        pool.get().free(array(buffers, count));
        Ok(())
    });
}

pub unsafe extern "system" fn begin(
    commands: vk::CommandBuffer,
    _: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    let commands = commands.get();
    status(&commands.log, || fallible::check_reserve().map(|()| commands.begin()))
}

pub unsafe extern "system" fn end(commands: vk::CommandBuffer) -> vk::Result {
    let commands = commands.get();
    status(&commands.log, || commands.end())
}

pub unsafe extern "system" fn reset(commands: vk::CommandBuffer, _: vk::CommandBufferResetFlags) -> vk::Result {
    commands.get().reset();
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn cmd_execute(
    commands: vk::CommandBuffer,
    count: u32,
    secondaries: *const vk::CommandBuffer,
) {
    record(commands, |recorder| {
        objects(secondaries, count).try_for_each(|secondary| recorder.push(Command::Execute(secondary.commands()?)))
    });
}

/// A group has one device.
pub unsafe extern "system" fn cmd_set_device_mask(_: vk::CommandBuffer, _: u32) {}
