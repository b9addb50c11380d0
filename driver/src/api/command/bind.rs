//! Binding what dispatches and draws use.

use crate::api::arguments::{array, bytes, optional_array};
use crate::api::guard::record;
use crate::api::handle::Handle;
use ash::vk::{self, PipelineBindPoint as Point, ShaderStageFlags as Stages};
use std::ffi::c_void;
use std::ptr;

pub unsafe extern "system" fn cmd_pipeline(commands: vk::CommandBuffer, point: Point, pipeline: vk::Pipeline) {
    record(commands, |recorder| {
        recorder.bind_pipeline(point, pipeline.get());
        Ok(())
    });
}

pub unsafe extern "system" fn cmd_sets(
    commands: vk::CommandBuffer,
    point: Point,
    layout: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    record(commands, |recorder| {
        let (bindings, mut offsets) = (recorder.bindings(point), array(offsets, offset_count).iter().copied());
        let sets = (first as usize..).zip(array(sets, count));
        let mut present = sets.filter_map(|(index, set)| Some((index, set.get_optional()?)));
        present.try_for_each(|(index, set)| bindings.bind_set(layout.get(), index, set.clone(), &mut offsets))
    });
}

pub unsafe extern "system" fn cmd_push_constants(
    commands: vk::CommandBuffer,
    _: vk::PipelineLayout,
    stages: Stages,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    record(commands, |recorder| {
        for (point, served) in [(Point::COMPUTE, Stages::COMPUTE), (Point::GRAPHICS, Stages::ALL_GRAPHICS)] {
            if stages.intersects(served) {
                recorder.bindings(point).push_constants(offset as usize, bytes(values, size as usize))?;
            }
        }
        Ok(())
    });
}

pub unsafe extern "system" fn cmd_index_buffer(
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    index_type: vk::IndexType,
) {
    record(commands, |recorder| {
        let inputs = recorder.inputs();
        inputs.indices =
            buffer.get_optional().map(|buffer| buffer.region()?.slice(offset, vk::WHOLE_SIZE)).transpose()?;
        inputs.index_type = index_type;
        Ok(())
    });
}

pub unsafe extern "system" fn cmd_vertex_buffers(
    commands: vk::CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const vk::DeviceSize,
) {
    cmd_vertex_buffers2(commands, first, count, buffers, offsets, ptr::null(), ptr::null());
}

pub unsafe extern "system" fn cmd_vertex_buffers2(
    commands: vk::CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const vk::DeviceSize,
    sizes: *const vk::DeviceSize,
    strides: *const vk::DeviceSize,
) {
    record(commands, |recorder| {
        for (index, (buffer, &offset)) in array(buffers, count).iter().zip(array(offsets, count)).enumerate() {
            let size = optional_array(sizes, count).get(index).copied().unwrap_or(vk::WHOLE_SIZE);
            let range = buffer.get_optional().map(|buffer| buffer.visible_range(offset, size)).transpose()?;
            recorder.inputs().buffers[first as usize + index] = range.unwrap_or_default();
        }
        for (binding, &stride) in (first as usize..).zip(optional_array(strides, count)) {
            recorder.dynamic_state().input.strides[binding] = stride as u32;
        }
        Ok(())
    });
}
