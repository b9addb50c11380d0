//! What the device says about itself.

pub mod extensions;
pub mod features;
pub mod formats;
pub mod limits;
mod properties;
pub mod storage;

use crate::host;
use crate::log::Log;
use crate::wj::Target;
use ash::vk;
use std::ffi::c_char;
use std::sync::Arc;

pub const API_VERSION: u32 = vk::make_api_version(0, 1, 3, vk::HEADER_VERSION);
/// Khronos has given wavejit no vendor id. Borrowing AMD's would turn on programs' paths for real chips.
pub const VENDOR_ID: u32 = 0;
/// The kinds of memory that can be imported.
pub const HOST_MEMORY: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::from_raw(
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT.as_raw()
        | vk::ExternalMemoryHandleTypeFlags::HOST_MAPPED_FOREIGN_MEMORY_EXT.as_raw(),
);

pub struct PhysicalDevice {
    pub target: Target,
    pub memory_bytes: u64,
    pub log: Arc<Log>,
}

impl PhysicalDevice {
    pub fn new(target: Target, log: Arc<Log>) -> Self {
        Self { target, memory_bytes: host::memory_bytes(), log }
    }

    pub fn properties(&self) -> vk::PhysicalDeviceProperties {
        let version = |part: &str| part.parse().unwrap_or(0);
        let simulated = if self.target.is_simulated() { ", simulated" } else { "" };
        vk::PhysicalDeviceProperties {
            api_version: API_VERSION,
            driver_version: vk::make_api_version(
                0,
                version(env!("CARGO_PKG_VERSION_MAJOR")),
                version(env!("CARGO_PKG_VERSION_MINOR")),
                version(env!("CARGO_PKG_VERSION_PATCH")),
            ),
            vendor_id: VENDOR_ID,
            device_id: self.target.id(),
            device_type: vk::PhysicalDeviceType::CPU,
            device_name: c_text(&format!("wavejit ({}{simulated})", self.target.name())),
            pipeline_cache_uuid: crate::wj::compiler_uuid(),
            limits: limits::limits(),
            sparse_properties: Default::default(),
        }
    }

    pub fn memory(&self) -> vk::PhysicalDeviceMemoryProperties {
        use vk::MemoryPropertyFlags as Flags;
        let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
        vk::PhysicalDeviceMemoryProperties::default()
            .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }])
            .memory_heaps(&[vk::MemoryHeap { size: self.memory_bytes, flags: vk::MemoryHeapFlags::DEVICE_LOCAL }])
    }

    pub fn queue_family(&self) -> vk::QueueFamilyProperties {
        vk::QueueFamilyProperties {
            queue_flags: vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER | vk::QueueFlags::GRAPHICS,
            queue_count: limits::QUEUE_COUNT as u32,
            timestamp_valid_bits: 64,
            min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
        }
    }
}

/// One of Vulkan's fixed-size strings.
pub fn c_text<const N: usize>(text: &str) -> [c_char; N] {
    let mut array = [0; N];
    for (slot, byte) in array[..N - 1].iter_mut().zip(text.bytes()) {
        *slot = byte as c_char;
    }
    array
}
