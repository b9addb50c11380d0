//! Buffers and their views.

use super::arguments::{Allocator, array};
use super::guard::{self, best_effort, on_device};
use super::handle::{Handle, handles};
use super::memory::put_requirements;
use crate::error::Error;
use crate::object::buffer::Buffer;
use crate::wj;
use ash::vk;

handles! {
    Buffer => Buffer,
    BufferView => wj::BufferDescriptor,
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::BufferCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Buffer,
) -> vk::Result {
    let is_sparse = (*info).flags.contains(vk::BufferCreateFlags::SPARSE_BINDING);
    guard::create(device, out, |_| {
        if is_sparse { Err(Error::unsupported("sparse buffers")) } else { Ok(Buffer::new((*info).size)) }
    })
}

pub unsafe extern "system" fn requirements(device: vk::Device, buffer: vk::Buffer, out: *mut vk::MemoryRequirements) {
    best_effort(device, |_| {
        out.write(buffer.get().requirements());
        Ok(())
    });
}

pub unsafe extern "system" fn requirements2(
    device: vk::Device,
    info: *const vk::BufferMemoryRequirementsInfo2<'_>,
    out: *mut vk::MemoryRequirements2<'_>,
) {
    best_effort(device, |_| {
        put_requirements(out, (*info).buffer.get().requirements());
        Ok(())
    });
}

pub unsafe extern "system" fn requirements_before_creation(
    _: vk::Device,
    info: *const vk::DeviceBufferMemoryRequirements<'_>,
    out: *mut vk::MemoryRequirements2<'_>,
) {
    put_requirements(out, Buffer::new((*(*info).p_create_info).size).requirements());
}

pub unsafe extern "system" fn bind(
    device: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: vk::DeviceSize,
) -> vk::Result {
    on_device(device, |_| buffer.get().bind(&memory.get().region, offset))
}

pub unsafe extern "system" fn bind2(
    device: vk::Device,
    count: u32,
    infos: *const vk::BindBufferMemoryInfo<'_>,
) -> vk::Result {
    let bind =
        |info: &vk::BindBufferMemoryInfo<'_>| info.buffer.get().bind(&info.memory.get().region, info.memory_offset);
    on_device(device, |_| array(infos, count).iter().try_for_each(bind))
}

pub unsafe extern "system" fn address(
    device: vk::Device,
    info: *const vk::BufferDeviceAddressInfo<'_>,
) -> vk::DeviceAddress {
    let mut address = 0;
    best_effort(device, |_| (*info).buffer.get().region().map(|region| address = region.address()));
    address
}

pub unsafe extern "system" fn capture_address(_: vk::Device, _: *const vk::BufferDeviceAddressInfo<'_>) -> u64 {
    0
}

pub unsafe extern "system" fn create_view(
    device: vk::Device,
    info: *const vk::BufferViewCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::BufferView,
) -> vk::Result {
    let info = &*info;
    guard::create(device, out, |_| {
        let (address, size) = info.buffer.get().region()?.locate(info.offset, info.range)?;
        wj::texel_buffer_descriptor(address, size, info.format)
    })
}
