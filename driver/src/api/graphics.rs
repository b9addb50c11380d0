//! Graphics and presentation, which fail cleanly.
//!
//! One function stands in for many. In the C calling convention the caller removes the arguments,
//! so a function may leave the trailing ones undeclared.

use super::arguments::{Allocator, write_all};
use super::guard::{on_device, record, status};
use super::handle::Handle;
use crate::error::Error;
use ash::vk;
use std::ffi::c_void;
use std::iter;

pub unsafe extern "system" fn create_pipelines(
    device: vk::Device,
    _: vk::PipelineCache,
    count: u32,
    _: *const vk::GraphicsPipelineCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    write_all(out, iter::repeat_n(vk::Pipeline::null(), count as usize));
    on_device(device, |_| Err(Error::unsupported("graphics pipelines")))
}

pub unsafe extern "system" fn refuse_creation(
    device: vk::Device,
    _: *const c_void,
    _: Allocator<'_>,
    out: *mut u64,
) -> vk::Result {
    out.write(0);
    refuse_call(device)
}

pub unsafe extern "system" fn refuse_call(device: vk::Device) -> vk::Result {
    on_device(device, |_| Err(Error::unsupported("rendering or presentation")))
}

pub unsafe extern "system" fn refuse_present(queue: vk::Queue) -> vk::Result {
    status(&queue.get().scheduler.log, || Err(Error::unsupported("presentation")))
}

pub unsafe extern "system" fn refuse_command(commands: vk::CommandBuffer) {
    record(commands, |_| Err(Error::unsupported("graphics commands")));
}

/// For calls about objects that cannot exist.
pub extern "system" fn ignore() {}

pub unsafe extern "system" fn surface_support(
    _: vk::PhysicalDevice,
    _family: u32,
    _: vk::SurfaceKHR,
    out: *mut vk::Bool32,
) -> vk::Result {
    out.write(vk::FALSE);
    vk::Result::SUCCESS
}

pub extern "system" fn presentation_support() -> vk::Bool32 {
    vk::FALSE
}

pub extern "system" fn refuse_surface() -> vk::Result {
    vk::Result::ERROR_SURFACE_LOST_KHR
}
