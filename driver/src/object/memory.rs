//! Device memory, which is host memory: a device address is a pointer.

use crate::error::{Error, Result};
use ash::vk;
use memmap2::{Advice, MmapMut, MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::{ptr, slice};

/// Shaders written for GPUs get away with reading a little past a resource.
pub const OVERREAD_BYTES: u64 = 64;
const HUGE_PAGE_BYTES: u64 = 2 << 20;

/// Bytes that stay mapped for as long as this value lives.
#[derive(Clone)]
pub struct Region {
    /// `None` for imported memory, which the application keeps alive.
    mapping: Option<Arc<MmapRaw>>,
    address: u64,
    size: u64,
}

impl Region {
    pub fn allocate(size: u64) -> Result<Self> {
        let mapping = MmapMut::map_anon(size.saturating_add(OVERREAD_BYTES) as usize).map_err(|error| {
            Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, format!("cannot allocate {size} bytes: {error}"))
        })?;
        let mapping = MmapRaw::from(mapping);
        if size >= HUGE_PAGE_BYTES {
            // Only a hint: kernels that stream through large buffers miss the TLB less.
            let _ = mapping.advise(Advice::HugePage);
        }
        Ok(Self { address: mapping.as_mut_ptr() as u64, size, mapping: Some(Arc::new(mapping)) })
    }

    /// # Safety
    /// The bytes stay readable and writable while any command uses the region or a part of it.
    pub unsafe fn import(start: *mut u8, size: u64) -> Self {
        Self { mapping: None, address: start as u64, size }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The address and size of a part. `size` may be `VK_WHOLE_SIZE`.
    pub fn locate(&self, offset: u64, size: u64) -> Result<(u64, u64)> {
        match self.size.checked_sub(offset) {
            Some(rest) if size == vk::WHOLE_SIZE => Ok((self.address + offset, rest)),
            Some(rest) if size <= rest => Ok((self.address + offset, size)),
            _ => Err(Error::misuse(format!("{size} bytes at offset {offset} do not fit in {} bytes", self.size))),
        }
    }

    pub fn slice(&self, offset: u64, size: u64) -> Result<Self> {
        let (address, size) = self.locate(offset, size)?;
        Ok(Self { mapping: self.mapping.clone(), address, size })
    }

    fn pointer(&self, offset: u64, size: usize) -> *mut u8 {
        assert!(offset.checked_add(size as u64).is_some_and(|end| end <= self.size), "a transfer left its region");
        (self.address + offset) as *mut u8
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) {
        // SAFETY: `pointer` checks the bounds, and no Rust reference points to device memory that may be written.
        unsafe { ptr::copy_nonoverlapping(self.pointer(offset, bytes.len()), bytes.as_mut_ptr(), bytes.len()) }
    }

    pub fn prefetch(&self, offset: u64, size: u64) {
        const LINE_BYTES: usize = 64;
        for _line in (offset..offset.saturating_add(size).min(self.size)).step_by(LINE_BYTES) {
            // SAFETY: every x86-64 processor has the instruction, and it never faults.
            #[cfg(target_arch = "x86_64")]
            unsafe {
                use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
                _mm_prefetch::<_MM_HINT_T1>((self.address + _line) as *const i8);
            }
        }
    }

    pub fn words<const N: usize>(&self, offset: u64) -> [u32; N] {
        let mut words = [[0; 4]; N];
        self.read(offset, words.as_flattened_mut());
        words.map(u32::from_le_bytes)
    }

    /// An index buffer's contents from `first` on. Vulkan forbids writing them while a draw reads them.
    pub fn indices<T: Index>(&self, first: usize) -> &[T] {
        // SAFETY: the bytes are mapped while `self` lives, and any of them make a `T`.
        let (misaligned, all, _) =
            unsafe { slice::from_raw_parts(self.address as *const u8, self.size as usize).align_to() };
        all.get(first..).filter(|_| misaligned.is_empty()).unwrap_or_default()
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) {
        // SAFETY: as in `read`.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.pointer(offset, bytes.len()), bytes.len()) }
    }

    pub fn copy(&self, offset: u64, source: &Self, source_offset: u64, size: u64) {
        let size = size as usize;
        // SAFETY: `pointer` checks the bounds of both, and `copy` lets them overlap.
        unsafe { ptr::copy(source.pointer(source_offset, size), self.pointer(offset, size), size) }
    }
}

pub trait Index: Copy {}
impl Index for u8 {}
impl Index for u16 {}
impl Index for u32 {}

/// A device's live allocations, by id.
#[derive(Default)]
pub struct Heap {
    live: Mutex<(u64, HashMap<u64, Region>)>,
}

impl Heap {
    pub fn add(self: &Arc<Self>, region: Region) -> Result<DeviceMemory> {
        let (last_id, regions) = &mut *self.live.lock();
        regions.try_reserve(1)?;
        *last_id += 1;
        regions.insert(*last_id, region.clone());
        Ok(DeviceMemory { heap: self.clone(), id: *last_id, region })
    }

    pub fn regions(&self) -> Vec<Region> {
        self.live.lock().1.values().cloned().collect()
    }
}

pub struct DeviceMemory {
    heap: Arc<Heap>,
    id: u64,
    pub region: Region,
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        self.heap.live.lock().1.remove(&self.id);
        // Buffers and stale command buffers may keep the mapping for long; they must not keep its pages.
        if let Some(mapping) = self.region.mapping.as_ref().filter(|&mapping| Arc::strong_count(mapping) > 1) {
            // SAFETY: this zeroes the bytes, to which no Rust reference points.
            let _ = unsafe { mapping.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }
}
