//! The level of detail, the levels that it selects, and the line along which an anisotropic filter samples.

use super::cube::Face;
use super::sampler::Sampler;
use super::view::View;
use super::{Detail, Row, argument};
use crate::abi::descriptor::sampler::*;
use crate::backend::cpu::emulate::ROUNDER;
use crate::ir::{Builder, Dim, Float::F32, Op, Relation, Sign, Value};

/// Levels of detail and filter weights move in steps of 1/256, as on the GPU.
pub const STEP_BITS: u32 = 8;
pub const STEPS: f32 = (1 << STEP_BITS) as f32;

const MIP_NONE: u32 = 0;
const MIP_LINEAR: u32 = 2;

/// log2(1 + f) on [0, 1], within a tenth of a step. From the constant term up.
const LOG2: [f32; 4] = [0.0, 1.424_592, -0.589_198_7, 0.165_376_7];
/// A pixel that is longer than it is wide by less than this gets no further sample.
const ANISOTROPY_SLACK: f32 = 0.25;

/// What a level of detail selects.
pub struct Selection {
    /// In steps, with the biases and before the clamps.
    pub detail: Value,
    /// Whether to filter within a level.
    pub linear: Value,
    pub level: Value,
    /// The weight of the level after `level`.
    pub blend: Value,
    pub line: Option<Line>,
}

/// The longer of a pixel's two sides, in coordinates, and how many samples to spread along it, as a float.
pub struct Line {
    pub direction: [Value; 3],
    pub samples: Value,
}

/// `given` are the shader's coordinates, which for a cube are a direction.
pub fn select(out: &mut Builder, view: &View, sampler: Sampler, given: [Value; 3], face: Option<&Face>) -> Selection {
    let operation = &view.operation;
    let (mut detail, line) = match operation.detail {
        Detail::Zero => (Value::ZERO, None),
        Detail::Given => (argument(out, Row::Level), None),
        Detail::Gradients | Detail::Implicit => {
            let gradients = [0, 1].map(|direction| gradient(out, view, direction, given, face));
            from_gradients(out, view, sampler, gradients)
        }
    };
    if operation.has_bias {
        let bias = argument(out, Row::Bias);
        detail = out.fadd(detail, bias);
    }
    // A float's logarithm is within bounds as it is.
    let is_bounded = matches!(operation.detail, Detail::Gradients | Detail::Implicit) && !operation.has_bias;
    let detail = if is_bounded { rounded_to_steps(out, detail) } else { in_steps(out, detail) };
    let bias = sampler.0.load(out, LOD_BIAS);
    let bias = out.field(Sign::Signed, bias, 0, LOD_BIAS.width);
    let detail = out.binary(Op::IAdd, detail, bias);
    let [mut least, most] = [LEAST_DETAIL, MOST_DETAIL].map(|field| sampler.0.load(out, field));
    if operation.has_least_detail {
        let own = argument(out, Row::LeastDetail);
        let own = in_steps(out, own);
        least = out.binary(Op::SMax, least, own);
    }
    let clamped = out.clamp_signed(detail, least, most);

    let [magnifying, minifying] = [MAGNIFIES_LINEARLY, MINIFIES_LINEARLY].map(|field| sampler.is_set(out, field));
    let magnifies = out.equal(clamped, Value::ZERO);
    let linear = out.select(magnifies, magnifying, minifying);

    let mip_filter = sampler.0.mode(out, MIP_FILTER);
    let [ignores_levels, blends] =
        [MIP_NONE, MIP_LINEAR].map(|filter| out.unsigned_is(mip_filter, Relation::EQ, filter));
    let last = out.choose(ignores_levels, 0, view.last_level);
    let limit = out.binary(Op::Shl, last, STEP_BITS);
    let place = out.binary(Op::UMin, clamped, limit);
    // Halfway between two levels, the nearest is the larger image.
    let rounding = out.choose(blends, 0, (1 << (STEP_BITS - 1)) - 1);
    let place = out.binary(Op::IAdd, place, rounding);
    Selection {
        detail,
        linear,
        level: out.binary(Op::LShr, place, STEP_BITS),
        blend: fraction(out, place, blends),
        line,
    }
}

/// The steps past the whole number, as a float; zero unless `counts`.
pub fn fraction(out: &mut Builder, steps: Value, counts: Value) -> Value {
    let mask = out.choose(counts, (1 << STEP_BITS) - 1, 0);
    let steps = out.binary(Op::And, steps, mask);
    let steps = out.unary(Op::SToF(F32), steps);
    out.fmul(steps, 1.0 / STEPS)
}

fn in_steps(out: &mut Builder, detail: Value) -> Value {
    let detail = out.clamp_float(detail, -STEPS, STEPS);
    rounded_to_steps(out, detail)
}

fn rounded_to_steps(out: &mut Builder, detail: Value) -> Value {
    let rounded = out.fma(detail, STEPS, ROUNDER);
    out.binary(Op::ISub, rounded, ROUNDER)
}

/// What the coordinates gain from one pixel to the next, across or down.
fn gradient(out: &mut Builder, view: &View, direction: usize, given: [Value; 3], face: Option<&Face>) -> [Value; 3] {
    let mut gradient = [Value::ZERO; 3];
    for axis in 0..view.operation.dim.axes() + usize::from(face.is_some()) {
        gradient[axis] = if view.operation.detail == Detail::Gradients {
            argument(out, Row::Gradient(direction, axis))
        } else {
            let [first, next] = [0, 1 + direction].map(|lane| out.unary(Op::QuadLane(lane as u8), given[axis]));
            out.fsub(next, first)
        };
    }
    face.map_or(gradient, |face| face.project_gradient(out, gradient))
}

fn from_gradients(
    out: &mut Builder,
    view: &View,
    sampler: Sampler,
    gradients: [[Value; 3]; 2],
) -> (Value, Option<Line>) {
    let size = view.level(out, Value::ZERO).size.map(|length| out.unary(Op::SToF(F32), length));
    let [across, down] = gradients.map(|gradient| {
        (0..view.operation.dim.axes()).fold(Value::ZERO, |sum, axis| {
            let texels = out.fmul(gradient[axis], size[axis]);
            if axis == 0 { out.fmul(texels, texels) } else { out.fma(texels, texels, sum) }
        })
    });
    // Squares have the order of their bits.
    let [longer, shorter] = [Op::UMax, Op::UMin].map(|extreme| out.binary(extreme, across, down));
    let is_flat = matches!(view.operation.dim, Dim::D2 | Dim::Array2D);
    let most_log2 = sampler.0.modes.filter(|_| is_flat).map_or(0, |modes| ANISOTROPY_LOG2.of(&modes).min(4));
    if most_log2 == 0 {
        return (half_log2(out, longer), None);
    }
    // Samples less than a texel apart would add nothing.
    let shorter = out.binary(Op::FMax(F32), shorter, 1.0);
    let ratio = out.binary(Op::FDiv(F32), longer, shorter);
    let ratio = out.unary(Op::Sqrt(F32), ratio);
    let ratio = out.clamp_float(ratio, 1.0, (1 << most_log2) as f32);
    let (square, lenient) = (out.fmul(ratio, ratio), out.fadd(ratio, -ANISOTROPY_SLACK));
    let share = out.binary(Op::FDiv(F32), longer, square);
    let is_wide = out.float_is(across, Relation::GT, down);
    let direction = [0, 1, 2].map(|axis| out.select(is_wide, gradients[0][axis], gradients[1][axis]));
    (half_log2(out, share), Some(Line { direction, samples: out.unary(Op::Ceil(F32), lenient) }))
}

/// The logarithm of a length, from its square.
fn half_log2(out: &mut Builder, square: Value) -> Value {
    let exponent = out.unsigned_field(square, 23, 8);
    let exponent = out.unary(Op::SToF(F32), exponent);
    let mantissa = out.binary(Op::And, square, 0x7f_ffff);
    let mantissa = out.binary(Op::Or, mantissa, 1.0);
    let excess = out.fadd(mantissa, -1.0);
    let mut halved = LOG2.map(|coefficient| coefficient / 2.0);
    halved[0] -= 127.0 / 2.0;
    let rest = out.polynomial(excess, &halved);
    out.fma(exponent, 0.5, rest)
}
