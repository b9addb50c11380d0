//! The back ends, and what the middle end needs to know of each.

pub mod rdna3;
pub mod x86;

use crate::passes::{lower, merge_memory};

/// How the middle end suits its work to a target.
#[derive(Clone, Copy)]
pub struct Tuning {
    pub lower: lower::Rules,
    pub merge: merge_memory::Rules,
    /// The largest private array, in bytes, that stays in registers under a computed index.
    pub indexed_array_bytes: u32,
    /// How many values may move out of one loop.
    pub hoisted_values: u32,
}

impl Tuning {
    pub fn of(target: crate::Target) -> Self {
        if target.is_gpu() {
            Self {
                lower: lower::Rules { divides: false, divides_by_reciprocal: true, shared_offsets_wrap: true },
                merge: merge_memory::Rules { argument_bytes: 64, unaligned: false },
                indexed_array_bytes: 256,
                hoisted_values: 24,
            }
        } else {
            Self {
                lower: lower::Rules { divides: true, divides_by_reciprocal: false, shared_offsets_wrap: true },
                merge: merge_memory::Rules { argument_bytes: 4, unaligned: true },
                indexed_array_bytes: 16,
                hoisted_values: 256,
            }
        }
    }
}
