//! Where a view's levels lie.
//!
//! Rows are padded to whole *units*, an odd number of them if there are samples. Each layer, sample or slice of a volume holds the whole mip chain, with the
//! smallest level first. A level's storage rounds its size up, though Vulkan rounds it down.

use super::facts::{self, Levels, MAX_LEVELS};
use super::view::View;
use crate::abi::descriptor::buffer;
use crate::abi::descriptor::image::*;
use crate::ir::{Builder, Dim, Op, Relation, Value};
use std::array::from_fn;
use std::mem::offset_of;

pub const UNIT_LOG2: u32 = 8;

/// One level of a view. All but the size count in units, or in bytes if `View::is_compact`.
#[derive(Clone, Copy)]
pub struct Level {
    pub size: [Value; 3],
    pub start: Value,
    pub row_pitch: Value,
    pub slice_pitch: Value,
}

impl View {
    /// A level, counted from the view's first. The caller checks that the view has it.
    pub fn level(&self, out: &mut Builder, level: Value) -> Level {
        if self.operation.dim == Dim::Buffer {
            let (size, zero) = ([self.descriptor.load(out, buffer::RECORDS), out.u32(1), out.u32(1)], Value::ZERO);
            return Level { size, start: zero, row_pitch: zero, slice_pitch: zero };
        }
        if self.modes.is_none() {
            return self.walk_to(out, level);
        }
        let level =
            if out.max(level) < MAX_LEVELS as u32 { level } else { out.binary(Op::And, level, MAX_LEVELS as u32 - 1) };
        let size = from_fn(|axis| {
            let first = facts::read(out, offset_of!(Levels, first_size) + 4 * axis);
            let halved = out.binary(Op::LShr, first, level);
            if level == Value::ZERO { first } else { out.binary(Op::UMax, halved, 1) }
        });
        Level {
            size,
            start: facts::entry(out, offset_of!(Levels, starts), level),
            row_pitch: facts::entry(out, offset_of!(Levels, row_pitches), level),
            slice_pitch: facts::read(out, offset_of!(Levels, slice_pitch)),
        }
    }

    fn walk_to(&self, out: &mut Builder, level: Value) -> Level {
        let [low, high, height, depth] =
            [WIDTH_LOW, WIDTH_HIGH, HEIGHT, DEPTH_OR_LAST_LAYER].map(|field| self.descriptor.load(out, field));
        let high = out.binary(Op::Shl, high, WIDTH_LOW.width);
        let last =
            [out.binary(Op::Or, high, low), if self.operation.dim.axes() > 1 { height } else { Value::ZERO }, depth];
        let [first, chain_end] = [BASE_LEVEL, CHAIN_END].map(|field| {
            if self.operation.dim.is_multisampled() { Value::ZERO } else { self.descriptor.load(out, field) }
        });
        let level = out.binary(Op::IAdd, level, first);
        let stored_length = |out: &mut Builder, axis: usize, level: Value| {
            let last = out.binary(Op::LShr, last[axis], level);
            out.binary(Op::IAdd, last, 1)
        };
        let row_pitch = |out: &mut Builder, level: Value| {
            let width = stored_length(out, 0, level);
            let bytes = out.binary(Op::Shl, width, self.format.size_log2);
            let padded = out.binary(Op::IAdd, bytes, (1 << UNIT_LOG2) - 1);
            let units = out.binary(Op::LShr, padded, UNIT_LOG2);
            out.binary(Op::Or, units, u32::from(self.operation.dim.is_multisampled()))
        };
        let count = out.binary(Op::IAdd, chain_end, 1);
        // Walking the whole chain keeps the loop uniform when lanes want different levels.
        let [start, slice_pitch] = out.rounds(count, [Value::ZERO; 2], |out, walked, [start, total]| {
            let (pitch, rows) = (row_pitch(out, walked), stored_length(out, 1, walked));
            let units = out.binary(Op::IMul, pitch, rows);
            let is_smaller = out.unsigned_is(walked, Relation::GT, level);
            let before = out.choose(is_smaller, units, 0);
            [out.binary(Op::IAdd, start, before), out.binary(Op::IAdd, total, units)]
        });
        let size = last.map(|last| {
            let whole = out.binary(Op::IAdd, last, 1);
            let halved = out.binary(Op::LShr, whole, level);
            out.binary(Op::UMax, halved, 1)
        });
        Level { size, start, row_pitch: row_pitch(out, level), slice_pitch }
    }
}
