//! Timestamp queries.

use super::memory::Region;
use super::sync::Counter;
use crate::error::{Error, Result};
use crate::fallible;
use crate::host;
use ash::vk::QueryResultFlags as Flags;
use std::ops::Range;

/// Each counter holds a timestamp, or zero while that is not available.
pub struct QueryPool(Box<[Counter]>);

impl QueryPool {
    pub fn new(count: u32) -> Result<Self> {
        Ok(Self(fallible::defaults(count as usize)?.into()))
    }

    pub fn range(&self, first: u32, count: u32) -> Result<Range<usize>> {
        let range = first as usize..first as usize + count as usize;
        if range.end > self.0.len() {
            return Err(Error::misuse(format!("queries {range:?} are not in a pool of {}", self.0.len())));
        }
        Ok(range)
    }

    pub fn reset(&self, queries: Range<usize>) {
        self.0[queries].iter().for_each(|query| query.set(0));
    }

    pub fn write_timestamp(&self, query: usize) {
        self.0[query].set(host::timestamp());
    }

    pub fn are_available(&self, queries: Range<usize>) -> bool {
        self.0[queries].iter().all(Counter::is_set)
    }

    /// Says whether all were available.
    pub fn write_results(&self, queries: Range<usize>, out: &Region, stride: u64, flags: Flags) -> bool {
        let width = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let mut all_available = true;
        for (index, query) in (0..).zip(&self.0[queries]) {
            let timestamp = query.get();
            let available = timestamp != 0;
            if available {
                out.write(index * stride, &timestamp.to_le_bytes()[..width]);
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                out.write(index * stride + width as u64, &u64::from(available).to_le_bytes()[..width]);
            }
            all_available &= available;
        }
        all_available
    }
}
