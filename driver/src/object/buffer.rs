//! Buffers.

use super::memory::Region;
use crate::error::{Error, Result};
use crate::physical::limits::BUFFER_ALIGNMENT;
use ash::vk;
use std::sync::OnceLock;

pub struct Buffer {
    size: u64,
    region: OnceLock<Region>,
}

impl Buffer {
    pub fn new(size: u64) -> Self {
        Self { size, region: OnceLock::new() }
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        vk::MemoryRequirements { size: self.size, alignment: BUFFER_ALIGNMENT, memory_type_bits: 1 }
    }

    pub fn bind(&self, memory: &Region, offset: u64) -> Result<()> {
        self.region.set(memory.slice(offset, self.size)?).map_err(|_| Error::misuse("the buffer already has memory"))
    }

    pub fn region(&self) -> Result<&Region> {
        self.region.get().ok_or_else(|| Error::misuse("the buffer has no memory bound"))
    }

    /// A counter.
    pub fn word(&self, offset: u64) -> Result<Region> {
        self.region()?.slice(offset, size_of::<u32>() as u64)
    }

    /// The address and size for a descriptor. Programs round ranges up past the end, so those are cut.
    pub fn visible_range(&self, offset: u64, range: u64) -> Result<(u64, u64)> {
        let (address, rest) = self.region()?.locate(offset, vk::WHOLE_SIZE)?;
        Ok((address, range.min(rest)))
    }
}
