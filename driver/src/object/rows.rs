//! Boxes of rows, which is what both buffers and images are to a copy.

use super::memory::Region;
use crate::error::Result;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Extent {
    pub row_bytes: u64,
    pub rows: u64,
    /// Depth slices, or the samples of array layers.
    pub slices: u64,
}

impl Extent {
    pub fn row(bytes: u64) -> Self {
        Self { row_bytes: bytes, rows: 1, slices: 1 }
    }

    /// Each slice, with each of these rows.
    pub fn in_each_slice(self, rows: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        (0..self.slices).flat_map(move |slice| rows.clone().map(move |row| (slice, row)))
    }
}

/// Rows in memory, from the first byte of `region`.
#[derive(Clone)]
pub struct Rows {
    pub region: Region,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Rows {
    pub fn single(region: Region) -> Self {
        Self { region, row_pitch: 0, slice_pitch: 0 }
    }

    pub fn offset(&self, (slice, row): (u64, u64)) -> u64 {
        slice.saturating_mul(self.slice_pitch).saturating_add(row.saturating_mul(self.row_pitch))
    }

    /// Fails if a box of this extent would leave the region.
    pub fn holding(self, extent: Extent) -> Result<Self> {
        let last_row = self.offset((extent.slices.saturating_sub(1), extent.rows.saturating_sub(1)));
        self.region.locate(last_row, extent.row_bytes)?;
        Ok(self)
    }
}
