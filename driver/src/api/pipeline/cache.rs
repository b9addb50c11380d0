//! Pipeline caches.

use crate::api::arguments::{Allocator, bytes, objects};
use crate::api::guard::{self, on_device};
use crate::api::handle::{Handle, handles};
use crate::object::pipeline::PipelineCache;
use ash::vk;
use std::ffi::c_void;

handles! {
    PipelineCache => PipelineCache,
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::PipelineCacheCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::PipelineCache,
) -> vk::Result {
    let data = bytes((*info).p_initial_data, (*info).initial_data_size);
    guard::create(device, out, |device| Ok(PipelineCache::new(device.physical.target, data)))
}

pub unsafe extern "system" fn data(
    device: vk::Device,
    cache: vk::PipelineCache,
    size: *mut usize,
    out: *mut c_void,
) -> vk::Result {
    on_device(device, |_| {
        let (data, is_complete) = cache.get().data(if out.is_null() { usize::MAX } else { *size })?;
        size.write(data.len());
        if !out.is_null() {
            out.cast::<u8>().copy_from_nonoverlapping(data.as_ptr(), data.len());
        }
        if is_complete { Ok(()) } else { Err(vk::Result::INCOMPLETE.into()) }
    })
}

pub unsafe extern "system" fn merge(
    device: vk::Device,
    target: vk::PipelineCache,
    count: u32,
    sources: *const vk::PipelineCache,
) -> vk::Result {
    on_device(device, |_| {
        objects(sources, count).for_each(|source| target.get().merge(source));
        Ok(())
    })
}
