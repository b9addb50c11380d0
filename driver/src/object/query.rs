//! Queries: timestamps, samples passed, and primitives captured.

use super::memory::Region;
use super::sync::Counter;
use crate::error::{Error, Result};
use crate::fallible;
use ash::vk::{self, QueryResultFlags as Flags};
use std::ops::Range;

/// A transform feedback query has both; the others have only the first.
pub type Values = [u64; 2];

pub struct QueryPool {
    pub kind: vk::QueryType,
    queries: Vec<Query>,
}

#[derive(Default)]
struct Query {
    values: [Counter; 2],
    available: Counter,
}

impl QueryPool {
    pub fn new(kind: vk::QueryType, count: u32) -> Result<Self> {
        if ![vk::QueryType::TIMESTAMP, vk::QueryType::OCCLUSION, vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT]
            .contains(&kind)
        {
            return Err(Error::unsupported(&format!("VkQueryType {}", kind.as_raw())));
        }
        Ok(Self { kind, queries: fallible::defaults(count as usize)? })
    }

    pub fn range(&self, first: u32, count: u32) -> Result<Range<usize>> {
        let range = first as usize..first as usize + count as usize;
        if range.end > self.queries.len() {
            return Err(Error::misuse(format!("queries {range:?} are not in a pool of {}", self.queries.len())));
        }
        Ok(range)
    }

    pub fn reset(&self, queries: Range<usize>) {
        self.queries[queries].iter().for_each(|query| query.available.set(0));
    }

    /// With multiview a query takes one place for each view. The first has the whole result, and the others zero.
    pub fn finish(&self, first: usize, views: usize, mut values: Values) {
        for query in self.queries[first..].iter().take(views) {
            query.values.iter().zip(std::mem::take(&mut values)).for_each(|(counter, value)| counter.set(value));
            query.available.set(1);
        }
    }

    pub fn are_available(&self, queries: Range<usize>) -> bool {
        self.queries[queries].iter().all(|query| query.available.is_set())
    }

    /// Says whether all were available.
    pub fn write_results(&self, queries: Range<usize>, out: &Region, stride: u64, flags: Flags) -> bool {
        let width = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let value_count = if self.kind == vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT { 2 } else { 1 };
        let mut all_available = true;
        for (index, query) in (0..).zip(&self.queries[queries]) {
            let write = |field: u64, value: u64| {
                out.write(index * stride + field * width, &value.to_le_bytes()[..width as usize])
            };
            let available = query.available.is_set();
            if available || flags.contains(Flags::PARTIAL) {
                (0..value_count)
                    .zip(&query.values)
                    .for_each(|(field, value)| write(field, if available { value.get() } else { 0 }));
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                write(value_count, available.into());
            }
            all_available &= available;
        }
        all_available
    }
}
