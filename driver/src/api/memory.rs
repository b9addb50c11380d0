//! Device memory. It is always mapped and always coherent.

use super::arguments::Allocator;
use super::guard::{create, on_device};
use super::handle::{Handle, handles};
use crate::chain::{OutChain, find};
use crate::error::Error;
use crate::object::memory::{DeviceMemory, Region};
use crate::physical::HOST_MEMORY;
use ash::vk;
use std::ffi::c_void;

handles! {
    DeviceMemory => DeviceMemory,
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::DeviceMemory,
) -> vk::Result {
    let size = (*info).allocation_size;
    let import = find::<vk::ImportMemoryHostPointerInfoEXT<'_>>((*info).p_next);
    create(device, out, |device| {
        let region = match import.filter(|import| !import.handle_type.is_empty()) {
            Some(import) => Region::import(import.p_host_pointer.cast(), size),
            None if size <= device.physical.memory_bytes => Region::allocate(size)?,
            None => {
                let message = format!("{size} bytes are more than this machine's memory");
                return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message));
            }
        };
        device.heap.add(region)
    })
}

pub unsafe extern "system" fn map(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: vk::DeviceSize,
    size: vk::DeviceSize,
    _: vk::MemoryMapFlags,
    out: *mut *mut c_void,
) -> vk::Result {
    on_device(device, |_| {
        memory.get().region.locate(offset, size).map(|(address, _)| out.write(address as *mut c_void))
    })
}

pub unsafe extern "system" fn unmap(_: vk::Device, _: vk::DeviceMemory) {}

pub unsafe extern "system" fn flush_or_invalidate(
    _: vk::Device,
    _: u32,
    _: *const vk::MappedMemoryRange<'_>,
) -> vk::Result {
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn commitment(_: vk::Device, memory: vk::DeviceMemory, out: *mut vk::DeviceSize) {
    out.write(memory.get_optional().map_or(0, |memory| memory.region.size()));
}

pub unsafe extern "system" fn capture_address(
    _: vk::Device,
    _: *const vk::DeviceMemoryOpaqueCaptureAddressInfo<'_>,
) -> u64 {
    0
}

pub unsafe extern "system" fn host_pointer_properties(
    _: vk::Device,
    kind: vk::ExternalMemoryHandleTypeFlags,
    _: *const c_void,
    out: *mut vk::MemoryHostPointerPropertiesEXT<'_>,
) -> vk::Result {
    (*out).memory_type_bits = 1;
    if HOST_MEMORY.contains(kind) { vk::Result::SUCCESS } else { vk::Result::ERROR_INVALID_EXTERNAL_HANDLE }
}

pub unsafe fn put_requirements(out: *mut vk::MemoryRequirements2<'_>, requirements: vk::MemoryRequirements) {
    (*out).memory_requirements = requirements;
    OutChain::new(out).put(vk::MemoryDedicatedRequirements::default());
}
