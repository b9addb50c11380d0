//! Image and texel buffer descriptors: where they put a texel, and what its channels mean.

use super::descriptor::Descriptor;
use super::facts::{self, Levels};
use super::formats::FormatFacts;
use super::levels::{Level, UNIT_LOG2};
use super::{Modes, Operation};
use crate::abi::descriptor::image::*;
use crate::abi::descriptor::{Field, buffer};
use crate::backend::cpu::texel::Texel;
use crate::backend::cpu::texel::decode::{self, Precision};
use crate::ir::{Access, Builder, Dim, Flags, HostPointer, Input, Inst, Op, Relation, Sign, Space, Ty, Value};
use std::mem::offset_of;

/// Channel selects from this one up name a stored channel; 0 and 1 stand for those numbers.
const SELECT_X: u32 = 4;
const SELECT_BITS: u32 = 3;

/// The logarithms of a texel's sizes, the usual one first.
const SIZES: [u8; 5] = [2, 0, 1, 3, 4];

pub struct View {
    pub operation: Operation,
    pub modes: Option<Modes>,
    pub descriptor: Descriptor,
    pub format: FormatFacts,
    base: Value,
    selects: Value,
    first_layer: Value,
    /// These two count from the view's first.
    pub last_level: Value,
    pub last_layer: Value,
    pub samples_log2: Value,
}

/// Where a texel is: a `B64`, and a `B32` to add to it.
pub type Address = [Value; 2];

impl View {
    pub fn read(out: &mut Builder, &operation: &Operation, address: Value, modes: Option<Modes>) -> Self {
        let descriptor = Descriptor { address, modes: modes.map(|modes| modes.image) };
        let is_buffer = operation.dim == Dim::Buffer;
        let (format, high) = if is_buffer { (buffer::FORMAT, buffer::ADDRESS_HIGH) } else { (FORMAT, ADDRESS_HIGH) };
        let (format, selects) = (descriptor.mode(out, format), descriptor.mode(out, SELECTS));
        let halves = [ADDRESS_LOW, high].map(|field| descriptor.load(out, field));
        let base = out.op(Op::Pack64, &halves);

        let mut load_if =
            |is_there: bool, field: Field| if is_there { descriptor.load(out, field) } else { Value::ZERO };
        let has_levels =
            !is_buffer && !operation.dim.is_multisampled() && !modes.is_some_and(|modes| modes.has_one_level);
        let levels = [LAST_LEVEL, BASE_LEVEL].map(|field| load_if(has_levels, field));
        let layers = [DEPTH_OR_LAST_LAYER, BASE_LAYER].map(|field| load_if(operation.has_layers(), field));
        let mut view = Self {
            operation,
            modes,
            descriptor,
            selects,
            first_layer: load_if(!is_buffer && operation.dim != Dim::D3, BASE_LAYER),
            samples_log2: load_if(operation.dim.is_multisampled(), LAST_LEVEL),
            format: FormatFacts::look_up(out, format),
            base: out.op_imm(Op::Shl, base, if is_buffer { 0 } else { UNIT_LOG2.into() }),
            last_level: out.op(Op::ISub, &levels),
            last_layer: out.op(Op::ISub, &layers),
        };
        if modes.is_some() && !is_buffer {
            view.take_facts(out);
        }
        view
    }

    /// Replaces what would take arithmetic.
    fn take_facts(&mut self, out: &mut Builder) {
        let levels = out.input(Input::Host(HostPointer::Levels));
        self.base = out.load_constant(Ty::B64, levels, offset_of!(Levels, address) as u32);
        self.first_layer = Value::ZERO;
        let lasts = [
            (&mut self.last_level, offset_of!(Levels, last_level)),
            (&mut self.last_layer, offset_of!(Levels, last_layer)),
        ];
        for (last, place) in lasts.into_iter().filter(|(last, _)| !last.is_constant()) {
            *last = facts::read(out, place);
        }
    }

    /// Whether it is known that 32 bits reach every texel.
    pub fn is_compact(&self) -> bool {
        self.modes.is_some_and(|modes| !modes.is_huge)
    }

    /// As `Builder::rounds`, but a specialized routine has each round written out, if it knows how many there are.
    pub fn rounds<const N: usize>(
        &self,
        out: &mut Builder,
        count: Value,
        first: [Value; N],
        mut body: impl FnMut(&mut Builder, Value, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        match out.bits(count).filter(|&count| count == 1 || self.modes.is_some()) {
            Some(count) => (0..count as u32).fold(first, |state, round| {
                let round = out.u32(round);
                body(out, round, state)
            }),
            None => out.rounds(count, first, body),
        }
    }

    pub fn slice(&self, out: &mut Builder, layer: Value, sample: Value) -> Value {
        let layer = out.binary(Op::IAdd, layer, self.first_layer);
        let first_sample = out.binary(Op::Shl, layer, self.samples_log2);
        out.binary(Op::IAdd, first_sample, sample)
    }

    /// A volume's slice is its third coordinate.
    pub fn address(&self, out: &mut Builder, level: &Level, [x, y, z]: [Value; 3], slice: Value) -> Address {
        let slice = if self.operation.dim == Dim::D3 { z } else { slice };
        let within_level = out.binary(Op::IMul, y, level.row_pitch);
        if self.is_compact() {
            let (slices, within_row) =
                (out.binary(Op::IMul, slice, level.slice_pitch), out.binary(Op::Shl, x, self.format.size_log2));
            let first_row = out.binary(Op::IAdd, slices, level.start);
            let column = out.binary(Op::IAdd, first_row, within_row);
            return [self.base, out.binary(Op::IAdd, column, within_level)];
        }
        let within_slice = out.binary(Op::IAdd, level.start, within_level);
        let [x, slice, slice_pitch, within_slice] =
            [x, slice, level.slice_pitch, within_slice].map(|value| out.widen(Sign::Unsigned, value));
        let slices = out.op(Op::IMul, &[slice, slice_pitch]);
        let row = out.op(Op::IAdd, &[slices, within_slice]);
        let terms = [out.op_imm(Op::Shl, row, UNIT_LOG2.into()), out.op(Op::Shl, &[x, self.format.size_log2])];
        [terms.into_iter().fold(self.base, |sum, term| out.op(Op::IAdd, &[sum, term])), Value::ZERO]
    }

    /// Whether each coordinate is within the level.
    pub fn contains(&self, out: &mut Builder, level: &Level, position: [Value; 3]) -> Value {
        position.into_iter().zip(level.size).take(self.operation.dim.axes()).fold(Value::TRUE, |all, (at, size)| {
            let within = out.unsigned_is(at, Relation::LT, size);
            out.binary(Op::And, all, within)
        })
    }

    /// A texel's dwords, padded with zeros.
    pub fn load_texel(&self, out: &mut Builder, address: Address) -> [Value; 4] {
        out.cases(self.format.size_log2, &SIZES, &|out, size| self.load(out, address, 1 << size))
    }

    pub fn load(&self, out: &mut Builder, address: Address, bytes: u8) -> [Value; 4] {
        out.load_dwords(Inst::new(Op::Load(access(bytes)), Ty::Void, &address).with_flags(self.flags()), bytes)
    }

    pub fn store_texel(&self, out: &mut Builder, [base, offset]: Address, words: [Value; 4]) {
        out.cases(self.format.size_log2, &SIZES, &|out, size| {
            let data = out.dwords(&words, 1 << size);
            out.emit(Inst::new(Op::Store(access(1 << size)), Ty::Void, &[base, offset, data]).with_flags(self.flags()));
            []
        });
    }

    fn flags(&self) -> Flags {
        Flags::COHERENT.when(self.operation.coherent)
    }

    /// The stored channels of a texel with these dwords.
    pub fn decode(&self, out: &mut Builder, words: [Value; 4], precision: Precision) -> Texel {
        let count = out.u32(4);
        self.rounds(out, count, [Value::ZERO; 4], |out, number, [_, x, y, z]| {
            let channel = self.format.channel(out, number);
            [x, y, z, decode::channel(out, &channel, &words, precision)]
        })
    }

    /// Red, green, blue and alpha, from the stored channels.
    pub fn swizzle(&self, out: &mut Builder, stored: Texel) -> Texel {
        let zero = Value::ZERO;
        let by_select = [zero, self.format.one, zero, zero, stored[0], stored[1], stored[2], stored[3]];
        [0, 1, 2, 3].map(|component| {
            let select = out.unsigned_field(self.selects, component * SELECT_BITS, SELECT_BITS);
            out.pick(&by_select, select)
        })
    }

    /// Whether the results that the shader reads may depend on a stored channel.
    pub fn needs_channel(&self, channel: usize) -> bool {
        let Some(selects) = self.modes.map(|modes| SELECTS.of(&modes.image)) else { return true };
        let select = |component: u32| selects >> (component * SELECT_BITS) & ((1 << SELECT_BITS) - 1);
        (0..4).any(|component| {
            self.operation.wanted >> component & 1 != 0 && select(component) == SELECT_X + channel as u32
        })
    }
}

fn access(bytes: u8) -> Access {
    Access { space: Space::Global, bytes, align: 1 }
}
