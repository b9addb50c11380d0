//! Queries, and calibrated timestamps.

use super::arguments::{Allocator, write_all};
use super::guard::{best_effort, create, on_device, record};
use super::handle::{Handle, handles};
use crate::error::Result;
use crate::execution::FOREVER;
use crate::execution::command::{Command, QueryAction};
use crate::host;
use crate::object::memory::Region;
use crate::object::query::QueryPool;
use ash::vk;
use std::ffi::c_void;
use std::iter;
use std::sync::Arc;

handles! {
    QueryPool => Arc<QueryPool>,
}

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::QueryPoolCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::QueryPool,
) -> vk::Result {
    create(device, out, |_| QueryPool::new((*info).query_type, (*info).query_count).map(Arc::new))
}

pub unsafe extern "system" fn reset(device: vk::Device, pool: vk::QueryPool, first: u32, count: u32) {
    best_effort(device, |_| pool.get().range(first, count).map(|queries| pool.get().reset(queries)));
}

pub unsafe extern "system" fn results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    out: *mut c_void,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    on_device(device, |device| {
        let (pool, out) = (pool.get(), Region::import(out.cast(), size as u64));
        let queries = pool.range(first, count)?;
        let must_wait = flags.contains(vk::QueryResultFlags::WAIT);
        device.scheduler.wait(FOREVER, || !must_wait || pool.are_available(queries.clone()))?;
        if pool.write_results(queries, &out, stride, flags) { Ok(()) } else { Err(vk::Result::NOT_READY.into()) }
    })
}

unsafe fn command(pool: vk::QueryPool, first: u32, count: u32, action: QueryAction) -> Result<Command> {
    Ok(Command::Query { pool: pool.get().clone(), queries: pool.get().range(first, count)?, action })
}

pub unsafe extern "system" fn cmd_reset(commands: vk::CommandBuffer, pool: vk::QueryPool, first: u32, count: u32) {
    record(commands, |recorder| recorder.push(command(pool, first, count, QueryAction::Reset)?));
}

/// Every count is precise.
pub unsafe extern "system" fn cmd_begin(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    query: u32,
    _: vk::QueryControlFlags,
) {
    record(commands, |recorder| recorder.push(command(pool, query, 1, QueryAction::Begin)?));
}

pub unsafe extern "system" fn cmd_end(commands: vk::CommandBuffer, pool: vk::QueryPool, query: u32) {
    record(commands, |recorder| recorder.push(command(pool, query, 1, QueryAction::End)?));
}

/// There is one stream.
pub unsafe extern "system" fn cmd_begin_in_stream(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    query: u32,
    flags: vk::QueryControlFlags,
    _stream: u32,
) {
    cmd_begin(commands, pool, query, flags);
}

pub unsafe extern "system" fn cmd_end_in_stream(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    query: u32,
    _stream: u32,
) {
    cmd_end(commands, pool, query);
}

pub unsafe extern "system" fn cmd_write_timestamp<Stage>(
    commands: vk::CommandBuffer,
    _: Stage,
    pool: vk::QueryPool,
    query: u32,
) {
    record(commands, |recorder| recorder.push(command(pool, query, 1, QueryAction::WriteTimestamp)?));
}

pub unsafe extern "system" fn cmd_copy_results(
    commands: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) {
    record(commands, |recorder| {
        let target = buffer.get().region()?.slice(offset, vk::WHOLE_SIZE)?;
        recorder.push(command(pool, first, count, QueryAction::Copy { target, stride, flags })?)
    });
}

/// Both time domains are the same clock, so one reading serves them all.
pub unsafe extern "system" fn calibrated_timestamps(
    _: vk::Device,
    count: u32,
    _: *const vk::CalibratedTimestampInfoKHR<'_>,
    out: *mut u64,
    max_deviation: *mut u64,
) -> vk::Result {
    write_all(out, iter::repeat_n(host::timestamp(), count as usize));
    max_deviation.write(1);
    vk::Result::SUCCESS
}
