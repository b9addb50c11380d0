//! Where a view's levels lie.
//!
//! Rows are padded to whole *units*, an odd number of them if there are samples. Each layer, sample or slice of a volume holds the whole mip chain, with the
//! smallest level first. A level's storage rounds its size up, though Vulkan rounds it down.

use super::Operation;
use super::view::View;
use crate::abi::descriptor::image::*;
use crate::abi::descriptor::{Field, buffer};
use crate::format::Format;
use crate::ir::{Builder, Dim, HostPointer, Input, Op, Relation, Ty, Value};
use std::array::from_fn;
use std::mem::offset_of;

pub const UNIT_LOG2: u32 = 8;
const MAX_LEVELS: usize = 16;

/// What a specialized routine looks up, where the general one walks the chain. Levels count from the view's first.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Levels {
    sizes: [[u32; MAX_LEVELS]; 3],
    starts: [u32; MAX_LEVELS],
    row_pitches: [u32; MAX_LEVELS],
    slice_pitch: u32,
}

impl Levels {
    /// With the bytes that the descriptor spans.
    pub(super) fn new(operation: Operation, image: &[u32]) -> (Self, u64) {
        let texel_bytes = |field: Field| Format::numbered(field.of(image)).map_or(0, Format::bytes);
        if operation.dim == Dim::Buffer {
            return (Self::default(), u64::from(buffer::RECORDS.of(image)) * u64::from(texel_bytes(buffer::FORMAT)));
        }
        let height = if operation.dim.axes() > 1 { HEIGHT.of(image) } else { 0 };
        let last =
            [WIDTH_HIGH.of(image) << WIDTH_LOW.width | WIDTH_LOW.of(image), height, DEPTH_OR_LAST_LAYER.of(image)];
        let (first, chain_end, samples_log2) = if operation.dim.is_multisampled() {
            (0, 0, LAST_LEVEL.of(image))
        } else {
            (BASE_LEVEL.of(image), CHAIN_END.of(image), 0)
        };
        let texel_bytes = texel_bytes(FORMAT);
        let odd = u32::from(operation.dim.is_multisampled());
        let row_pitch = |level: u32| (((last[0] >> level) + 1) * texel_bytes).div_ceil(1 << UNIT_LOG2) | odd;
        let from = |level: u32| (level..=chain_end).map(|level| row_pitch(level) * ((last[1] >> level) + 1)).sum();
        let levels = Self {
            sizes: last.map(|last| from_fn(|n| ((last + 1) >> (first + n as u32)).max(1))),
            starts: from_fn(|n| from(first + n as u32 + 1)),
            row_pitches: from_fn(|n| row_pitch(first + n as u32)),
            slice_pitch: from(0),
        };
        (levels, (u64::from(levels.slice_pitch) * u64::from(last[2] + 1)) << (UNIT_LOG2 + samples_log2))
    }
}

/// One level of a view. All but the size count in units.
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
        let (levels, level) =
            (out.input(Input::Host(HostPointer::Levels)), out.binary(Op::And, level, MAX_LEVELS as u32 - 1));
        let mut entry = |table: usize| out.load_entry(levels, table as u32, level);
        Level {
            size: from_fn(|axis| entry(offset_of!(Levels, sizes) + axis * size_of::<[u32; MAX_LEVELS]>())),
            start: entry(offset_of!(Levels, starts)),
            row_pitch: entry(offset_of!(Levels, row_pitches)),
            slice_pitch: out.load_constant(Ty::B32, levels, offset_of!(Levels, slice_pitch) as u32),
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
