//! Buffer descriptors.

use crate::fault::{Result, require};
use crate::memory::full_address;
use crate::{bit, field};

pub struct BufferDescriptor {
    pub address: u64,
    pub stride: u32,
    /// 0 means that nothing is bound.
    pub format: u32,
    pub selects: u32,
    pub swizzle: Option<Swizzle>,
    records: u32,
    bounds_rule: u32,
    is_supported: bool,
}

/// Records are cut into elements, and the same element of neighbouring records is stored together.
#[derive(Clone, Copy)]
pub struct Swizzle {
    pub element_bytes: u64,
    records: u64,
}

impl Swizzle {
    /// From the buffer's start.
    pub fn offset(self, stride: u64, index: u64, offset: u64) -> u64 {
        let Self { element_bytes, records } = self;
        let block = index / records * stride + offset / element_bytes * element_bytes;
        block * records + index % records * element_bytes + offset % element_bytes
    }
}

impl BufferDescriptor {
    #[inline(always)]
    pub fn new([low, high, records, control]: [u32; 4]) -> Self {
        let swizzle = field(high, 31, 30);
        Self {
            address: full_address(u64::from(low) | u64::from(high) << 32),
            swizzle: (swizzle != 0)
                .then(|| Swizzle { element_bytes: 2 << swizzle, records: 8 << field(control, 22, 21) }),
            stride: field(high, 29, 16),
            format: field(control, 17, 12),
            selects: field(control, 11, 0),
            records,
            bounds_rule: field(control, 29, 28),
            is_supported: swizzle != 2 && !bit(control, 23) && field(control, 31, 30) == 0,
        }
    }

    pub fn check_supported(&self) -> Result {
        require!(
            self.is_supported,
            Unsupported,
            "the descriptor has a reserved swizzle or ADD_TID, or is not a buffer's"
        );
        Ok(())
    }

    /// The size that scalar loads see.
    pub fn bytes(&self) -> u64 {
        u64::from(self.records) * u64::from(self.stride.max(1))
    }

    /// What OOB_SELECT allows: indices below the first, and accesses that end at or before the second.
    #[inline(always)]
    pub fn limits(&self, soffset: u64) -> (u64, u32) {
        match self.bounds_rule {
            _ if self.format == 0 || self.records == 0 => (0, 0),
            0 => (self.records.into(), self.stride),
            1 => (self.records.into(), u32::MAX),
            2 => (u64::MAX, u32::MAX),
            _ if self.swizzle.is_some() && self.stride != 0 => (self.records.into(), self.stride),
            _ => (u64::MAX, self.records.saturating_sub(soffset as u32)),
        }
    }
}
