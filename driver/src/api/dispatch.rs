//! Dispatches, and binding what they use.

use super::arguments::{array, bytes};
use super::guard::record;
use super::handle::Handle;
use crate::execution::Groups;
use ash::vk;
use std::ffi::c_void;

pub unsafe extern "system" fn cmd_bind_pipeline(
    commands: vk::CommandBuffer,
    _: vk::PipelineBindPoint,
    pipeline: vk::Pipeline,
) {
    record(commands, |recorder| {
        recorder.bind_pipeline(pipeline.get());
        Ok(())
    });
}

pub unsafe extern "system" fn cmd_bind_sets(
    commands: vk::CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    // Portability layers bind their global sets at every bind point. That is harmless until a draw.
    if point != vk::PipelineBindPoint::COMPUTE {
        return;
    }
    record(commands, |recorder| {
        let mut offsets = array(offsets, offset_count).iter().copied();
        let mut sets = (first as usize..).zip(array(sets, count));
        sets.try_for_each(|(index, set)| recorder.bind_set(layout.get(), index, set.get().clone(), &mut offsets))
    });
}

pub unsafe extern "system" fn cmd_push_constants(
    commands: vk::CommandBuffer,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    if stages.contains(vk::ShaderStageFlags::COMPUTE) {
        record(commands, |recorder| recorder.push_constants(offset as usize, bytes(values, size as usize)));
    }
}

pub unsafe extern "system" fn cmd_dispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    cmd_dispatch_base(commands, 0, 0, 0, x, y, z);
}

pub unsafe extern "system" fn cmd_dispatch_base(
    commands: vk::CommandBuffer,
    base_x: u32,
    base_y: u32,
    base_z: u32,
    x: u32,
    y: u32,
    z: u32,
) {
    record(commands, |recorder| recorder.dispatch(Groups::Direct { base: [base_x, base_y, base_z], count: [x, y, z] }));
}

pub unsafe extern "system" fn cmd_dispatch_indirect(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
) {
    record(commands, |recorder| {
        let counts = buffer.get().region()?.slice(offset, size_of::<vk::DispatchIndirectCommand>() as u64)?;
        recorder.dispatch(Groups::Indirect(counts))
    });
}
