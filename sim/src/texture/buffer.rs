//! Buffer descriptors.

use crate::fault::{Result, require};
use crate::{bit, field};

pub struct BufferDescriptor {
    pub address: u64,
    pub stride: u32,
    /// 0 means that nothing is bound.
    pub format: u32,
    pub selects: u32,
    records: u32,
    bounds_rule: u32,
    is_plain: bool,
}

impl BufferDescriptor {
    #[inline(always)]
    pub fn new([low, high, records, control]: [u32; 4]) -> Self {
        Self {
            address: u64::from(low) | u64::from(field(high, 15, 0)) << 32,
            stride: field(high, 29, 16),
            format: field(control, 17, 12),
            selects: field(control, 11, 0),
            records,
            bounds_rule: field(control, 29, 28),
            is_plain: field(high, 31, 30) == 0 && !bit(control, 23) && field(control, 31, 30) == 0,
        }
    }

    pub fn check_supported(&self) -> Result {
        require!(self.is_plain, Unsupported, "the descriptor is swizzled, has ADD_TID, or is not a buffer's");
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
            _ => (u64::MAX, self.records.saturating_sub(soffset as u32)),
        }
    }
}
