//! Sampler descriptors: what lies past an edge, and how taps combine.

use super::descriptor::Descriptor;
use super::view::View;
use crate::abi::descriptor::sampler::*;
use crate::abi::descriptor::{Field, image::BORDER_SWIZZLE};
use crate::backend::cpu::texel::Texel;
use crate::ir::{Builder, Float::F32, HostPointer, Input, Op, Relation, Value};

/// An address mode is one of these, plus 1 if it mirrors. From `CLAMP` up, it mirrors only once.
const CLAMP: u32 = 2;
const BORDER: u32 = 4;

const OPAQUE_BLACK: u32 = 1;
const OPAQUE_WHITE: u32 = 2;

const TAKES_MAXIMUM: u32 = 2;

#[derive(Clone, Copy)]
pub struct Sampler(pub Descriptor);

/// One axis's address mode.
#[derive(Clone, Copy)]
pub struct Wrapping {
    pub repeats: Value,
    pub mirrors: Value,
    pub has_border: Value,
}

impl Sampler {
    pub fn read(out: &mut Builder, view: &View) -> Self {
        let address = out.input(Input::Host(HostPointer::Sampler));
        Self(Descriptor { address, modes: view.modes.map(|modes| modes.sampler) })
    }

    pub fn is_set(self, out: &mut Builder, field: Field) -> Value {
        let mode = self.0.mode(out, field);
        out.unsigned_is(mode, Relation::NE, 0)
    }

    pub fn wrapping(self, out: &mut Builder, axis: usize) -> Wrapping {
        let mode = self.0.mode(out, ADDRESS_MODES[axis]);
        Wrapping {
            repeats: out.unsigned_is(mode, Relation::LT, CLAMP),
            mirrors: out.has_bits(mode, 1),
            has_border: out.unsigned_is(mode, Relation::GE, BORDER),
        }
    }

    /// The border's stored channels.
    pub fn border(self, out: &mut Builder, view: &View, one: Value) -> Texel {
        let (colour, swizzle) = (self.0.mode(out, BORDER_COLOR), view.descriptor.mode(out, BORDER_SWIZZLE));
        let alpha_is_last = out.unsigned_is(swizzle, Relation::EQ, 0);
        let alpha = out.choose(alpha_is_last, 3, 0);
        [0, 1, 2, 3].map(|channel| {
            let is_alpha = out.unsigned_is(alpha, Relation::EQ, channel);
            let least = out.choose(is_alpha, OPAQUE_BLACK, OPAQUE_WHITE);
            let is_one = out.unsigned_is(colour, Relation::GE, least);
            out.choose(is_one, one, 0)
        })
    }

    /// What `add` starts from.
    pub fn empty_sum(self, out: &mut Builder) -> Texel {
        let takes_extreme = self.is_set(out, REDUCTION);
        [out.choose(takes_extreme, f32::NAN, 0.0); 4]
    }

    /// Takes one channel of a tap into the filter's average, minimum or maximum.
    pub fn add(self, out: &mut Builder, sum: Value, number: Value, weight: Value, is_bounded: Value) -> Value {
        let (reduction, takes_extreme) = (self.0.mode(out, REDUCTION), self.is_set(out, REDUCTION));
        let takes_maximum = out.has_bits(reduction, TAKES_MAXIMUM);
        let [least, most] = [Op::FMin(F32), Op::FMax(F32)].map(|op| out.binary(op, sum, number));
        let average = if sum == Value::ZERO { out.fmul(number, weight) } else { out.fma(number, weight, sum) };
        let extreme = out.select(takes_maximum, most, least);
        let added = out.select(takes_extreme, extreme, average);
        // An infinite texel with no weight must not spoil the sum. A lone one may be an integer, whose bits must stay.
        let (counts, is_alone) = (out.float_is(weight, Relation::GT, 0.0), out.float_is(weight, Relation::EQ, 1.0));
        let careful = out.select(counts, added, sum);
        let careful = out.select(is_alone, number, careful);
        if is_alone == Value::TRUE {
            return number;
        }
        let is_plain = out.select(takes_extreme, Value::FALSE, is_bounded);
        out.select(is_plain, average, careful)
    }

    /// 1.0 where `reference` passes the depth test against `depth`, otherwise 0.0.
    pub fn compare(self, out: &mut Builder, reference: Value, depth: Value) -> Value {
        let function = self.0.mode(out, COMPARISON);
        let passes = out.passes(function, |relation| Op::FCmp(F32, relation), reference, depth);
        out.choose(passes, 1.0, 0.0)
    }
}

impl Wrapping {
    /// Brings a repeating coordinate into its first period.
    pub fn reduce(&self, out: &mut Builder, coordinate: Value) -> Value {
        let halved = out.fmul(coordinate, 0.5);
        let periods = out.select(self.mirrors, halved, coordinate);
        let whole = out.unary(Op::Floor(F32), periods);
        let doubled = out.fadd(whole, whole);
        let skipped = out.select(self.mirrors, doubled, whole);
        let reduced = out.fsub(coordinate, skipped);
        out.select(self.repeats, reduced, coordinate)
    }

    /// Where the texel at `first` and the next one really are. What falls on the border stays outside `size`.
    /// Without an offset, a reduced coordinate is at most one texel outside its period.
    pub fn wrap(&self, out: &mut Builder, first: Value, size: Value, has_offset: bool) -> [Value; 2] {
        let repeat = |out: &mut Builder| {
            let twice = out.binary(Op::Shl, size, 1);
            let period = out.select(self.mirrors, twice, size);
            let last = out.binary(Op::ISub, period, 1);
            let first = if has_offset { modulo(out, first, period) } else { first };
            let first = out.binary(Op::UMin, first, last);
            let (next, starts_over) = (out.binary(Op::IAdd, first, 1), out.equal(first, last));
            [first, out.choose(starts_over, 0, next)].map(|index| {
                let reflected = out.binary(Op::ISub, last, index);
                let mirrored = out.binary(Op::UMin, index, reflected);
                out.select(self.mirrors, mirrored, index)
            })
        };
        let clamp = |out: &mut Builder| {
            let last = out.binary(Op::ISub, size, 1);
            let (low, high) = (out.choose(self.has_border, -1, 0), out.choose(self.has_border, size, last));
            [first, out.binary(Op::IAdd, first, 1)].map(|index| {
                let negative = out.binary(Op::AShr, index, 31);
                let mirrored = out.binary(Op::Xor, index, negative);
                let index = out.select(self.mirrors, mirrored, index);
                out.clamp_signed(index, low, high)
            })
        };
        out.if_else(self.repeats, repeat, clamp)
    }
}

/// `index` modulo `period`, never negative. Floats divide far faster, and suffice below 2^23.
fn modulo(out: &mut Builder, index: Value, period: Value) -> Value {
    let [dividend, divisor] = [index, period].map(|integer| out.unary(Op::SToF(F32), integer));
    let centre = out.fadd(dividend, 0.5);
    let quotient = out.binary(Op::FDiv(F32), centre, divisor);
    let quotient = out.unary(Op::Floor(F32), quotient);
    let quotient = out.unary(Op::FToS(F32), quotient);
    let whole = out.binary(Op::IMul, quotient, period);
    out.binary(Op::ISub, index, whole)
}
