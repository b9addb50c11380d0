//! Sampler descriptors: which levels to read, what lies past an edge, and how taps combine.

use super::view::{SELECT_X, View};
use super::{Texel, decode};
use crate::ir::{Builder, Float::F32, Op, Relation, Sign, Ty, Value};

/// An address mode is one of these, plus 1 if it mirrors. From `CLAMP` up, it mirrors only once.
const CLAMP: u32 = 2;
const BORDER: u32 = 4;

const OPAQUE_BLACK: u32 = 1;
const OPAQUE_WHITE: u32 = 2;

const TAKES_MINIMUM: u32 = 1 << 29;
const TAKES_MAXIMUM: u32 = 2 << 29;

const MIP_NONE: u32 = 0;
const MIP_LINEAR: u32 = 2;

/// Levels of detail and filter weights move in steps of 1/256, as on the GPU.
pub const STEPS: f32 = 256.0;

pub struct Sampler {
    words: [Value; 4],
}

/// What a level of detail selects.
pub struct Detail {
    /// Whether to filter within a level.
    pub linear: Value,
    pub level: Value,
    /// The weight of the level after `level`.
    pub blend: Value,
    /// 1 or 2; as uniform as the descriptors are.
    pub level_count: Value,
}

impl Sampler {
    pub fn read(out: &mut Builder, descriptor: Value) -> Self {
        Self { words: [0, 4, 8, 12].map(|offset| out.load_constant(Ty::B32, descriptor, offset)) }
    }

    pub fn is_unnormalized(&self, out: &mut Builder) -> Value {
        out.has_bits(self.words[0], 1 << 15)
    }

    /// Whether the magnifying filter is linear, and whether the minifying one is.
    pub fn linear_filters(&self, out: &mut Builder) -> [Value; 2] {
        [20, 22].map(|bit| out.has_bits(self.words[2], 1 << bit))
    }

    pub fn detail(&self, out: &mut Builder, view: &View, lod: Value) -> Detail {
        let bias = out.field(Sign::Signed, self.words[2], 0, 14);
        let [least, most] = [0, 12].map(|offset| out.unsigned_field(self.words[1], offset, 12));
        let lod = out.clamp_float(lod, -STEPS, STEPS);
        let lod = out.fmul(lod, STEPS);
        let lod = out.unary(Op::RoundEven(F32), lod);
        let lod = out.unary(Op::FToS(F32), lod);
        let lod = out.binary(Op::IAdd, lod, bias);
        let lod = out.clamp_signed(lod, least, most);

        let [magnifying, minifying] = self.linear_filters(out);
        let magnifies = out.equal(lod, Value::ZERO);
        let linear = out.select(magnifies, magnifying, minifying);

        let mip_filter = out.unsigned_field(self.words[2], 26, 2);
        let ignores_levels = out.unsigned_is(mip_filter, Relation::EQ, MIP_NONE);
        let last = out.choose(ignores_levels, 0, view.last_level);
        let limit = out.binary(Op::Shl, last, 8);
        let lod = out.binary(Op::UMin, lod, limit);
        let blends = out.unsigned_is(mip_filter, Relation::EQ, MIP_LINEAR);
        // Halfway between two levels, the nearest is the larger image.
        let rounding = out.choose(blends, 0, 127);
        let lod = out.binary(Op::IAdd, lod, rounding);
        let fraction_mask = out.choose(blends, 0xff, 0);
        let fraction = out.binary(Op::And, lod, fraction_mask);
        let fraction = out.unary(Op::SToF(F32), fraction);
        let further_levels = out.binary(Op::UMin, last, 1);
        let further_levels = out.choose(blends, further_levels, 0);
        Detail {
            linear,
            level: out.binary(Op::LShr, lod, 8),
            blend: out.fmul(fraction, 1.0 / STEPS),
            level_count: out.binary(Op::IAdd, further_levels, 1),
        }
    }

    /// Applies an axis's address mode to the texel at `first` and to the next one. What falls on
    /// the border stays outside `size`.
    pub fn wrap(&self, out: &mut Builder, axis: usize, first: Value, size: Value) -> [Value; 2] {
        let mode = out.unsigned_field(self.words[0], 3 * axis as u32, 3);
        let mirrors = out.binary(Op::And, mode, 1);
        let repeats = out.unsigned_is(mode, Relation::LT, CLAMP);
        let repeat = |out: &mut Builder| {
            let period = out.binary(Op::Shl, size, mirrors);
            let first = modulo(out, first, period);
            let next = out.binary(Op::IAdd, first, 1);
            let starts_over = out.equal(next, period);
            let next = out.choose(starts_over, 0, next);
            let twice = out.binary(Op::Shl, size, 1);
            let end = out.binary(Op::ISub, twice, 1);
            [first, next].map(|index| {
                let reflected = out.binary(Op::ISub, end, index);
                out.binary(Op::UMin, index, reflected)
            })
        };
        let clamp = |out: &mut Builder| {
            let has_border = out.unsigned_is(mode, Relation::GE, BORDER);
            let last = out.binary(Op::ISub, size, 1);
            let (low, high) = (out.choose(has_border, -1, 0), out.choose(has_border, size, last));
            let mirror_mask = out.binary(Op::ISub, 0, mirrors);
            [first, out.binary(Op::IAdd, first, 1)].map(|index| {
                let negative = out.binary(Op::AShr, index, 31);
                let flip = out.binary(Op::And, negative, mirror_mask);
                let index = out.binary(Op::Xor, index, flip);
                out.clamp_signed(index, low, high)
            })
        };
        out.if_else(repeats, repeat, clamp)
    }

    pub fn border(&self, out: &mut Builder, view: &View) -> Texel {
        let colour = out.unsigned_field(self.words[3], 30, 2);
        let alpha = out.choose(view.alpha_first, SELECT_X, SELECT_X + 3);
        decode::without_memory(out, view, |out, select| {
            let is_alpha = out.equal(select, alpha);
            let least = out.choose(is_alpha, OPAQUE_BLACK, OPAQUE_WHITE);
            let is_one = out.unsigned_is(colour, Relation::GE, least);
            out.choose(is_one, view.format.one, 0)
        })
    }

    /// What `add` starts from.
    pub fn empty_sum(&self, out: &mut Builder) -> Texel {
        let takes_extreme = out.has_bits(self.words[0], TAKES_MINIMUM | TAKES_MAXIMUM);
        [out.choose(takes_extreme, f32::NAN, 0.0); 4]
    }

    /// Takes a tap into the filter's average, minimum or maximum.
    pub fn add(&self, out: &mut Builder, sum: Texel, texel: Texel, weight: Value) -> Texel {
        let takes_extreme = out.has_bits(self.words[0], TAKES_MINIMUM | TAKES_MAXIMUM);
        let extreme = |out: &mut Builder| {
            let takes_maximum = out.has_bits(self.words[0], TAKES_MAXIMUM);
            let counts = out.float_is(weight, Relation::GT, 0.0);
            [0, 1, 2, 3].map(|n| {
                let [least, most] = [Op::FMin(F32), Op::FMax(F32)].map(|op| out.binary(op, sum[n], texel[n]));
                let extreme = out.select(takes_maximum, most, least);
                out.select(counts, extreme, sum[n])
            })
        };
        let sum = out.if_else(takes_extreme, extreme, |out| [0, 1, 2, 3].map(|n| out.fma(texel[n], weight, sum[n])));
        // A lone texel may be an integer, whose bits must come through.
        let is_alone = out.float_is(weight, Relation::EQ, 1.0);
        [0, 1, 2, 3].map(|n| out.select(is_alone, texel[n], sum[n]))
    }

    /// 1.0 where `reference` passes the depth test against `depth`, otherwise 0.0.
    pub fn compare(&self, out: &mut Builder, reference: Value, depth: Value) -> Value {
        // The function has a bit for each outcome that passes: less, equal, greater.
        let is_less = out.float_is(reference, Relation::LT, depth);
        let is_equal = out.float_is(reference, Relation::EQ, depth);
        let outcome = out.choose(is_equal, 2 << 12, 4 << 12);
        let outcome = out.choose(is_less, 1 << 12, outcome);
        let passing = out.binary(Op::And, outcome, self.words[0]);
        let fails = out.equal(passing, Value::ZERO);
        out.choose(fails, 0.0, 1.0)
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
    let rest = out.binary(Op::ISub, index, whole);
    let last = out.binary(Op::ISub, period, 1);
    out.binary(Op::UMin, rest, last)
}
