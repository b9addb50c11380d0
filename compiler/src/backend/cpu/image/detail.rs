//! The level of detail, the levels that it selects, and the line along which an anisotropic filter samples.

use super::cube::Face;
use super::facts::{self, Levels};
use super::sampler::Sampler;
use super::view::View;
use super::{Detail, Row, argument};
use crate::abi::descriptor::sampler::*;
use crate::backend::cpu::texel::encode::nearest_integer;
use crate::ir::{Builder, Dim, Float::F32, Input, Op, Relation, Sign, Value};
use std::mem::offset_of;

/// Levels of detail and filter weights move in steps of 1/256, as on the GPU.
pub const STEP_BITS: u32 = 8;
pub const STEPS: f32 = (1 << STEP_BITS) as f32;

const MIP_NONE: u32 = 0;
const MIP_LINEAR: u32 = 2;

/// log2(m) - (m - 1) on [1, 2], within a tenth of a step. From the constant term up.
const LOG2_BULGE: [f32; 4] = [-1.179_167_4, 2.099_119_5, -1.085_328_8, 0.165_376_7];
/// A pixel that is longer than it is wide by less than this gets no further sample.
const ANISOTROPY_SLACK: f32 = 0.25;

/// What a level of detail selects.
pub struct Selection {
    /// In steps, with the biases and before the clamps.
    pub detail: Value,
    /// Whether to filter within a level.
    pub linear: Value,
    pub level: Value,
    /// The weight of the level after `level`, in steps.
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
        Detail::Given => (argument_in_steps(out, Row::Level), None),
        Detail::Implicit if view.modes.is_some() && is_flat(view) && anisotropy_log2(view, sampler) == 0 => {
            (from_flat_quads(out, given), None)
        }
        Detail::Gradients | Detail::Implicit => {
            let gradients = [0, 1].map(|direction| gradient(out, view, direction, given, face));
            from_gradients(out, view, sampler, gradients)
        }
    };
    if operation.has_bias {
        let bias = argument_in_steps(out, Row::Bias);
        detail = out.fadd(detail, bias);
    }
    let [bias, mut least, most] = sampler_details(out, view, sampler);
    let detail = nearest_integer(out, detail);
    let detail = out.binary(Op::IAdd, detail, bias);
    if operation.has_least_detail {
        let own = argument_in_steps(out, Row::LeastDetail);
        let own = nearest_integer(out, own);
        least = out.binary(Op::SMax, least, own);
    }
    let clamped = out.clamp_signed(detail, least, most);

    let [magnifying, minifying] = [MAGNIFIES_LINEARLY, MINIFIES_LINEARLY].map(|field| sampler.is_set(out, field));
    let magnifies = out.equal(clamped, Value::ZERO);
    let linear = out.select(magnifies, magnifying, minifying);

    let mip_filter = sampler.0.mode(out, MIP_FILTER);
    let [ignores_levels, blends] =
        [MIP_NONE, MIP_LINEAR].map(|filter| out.unsigned_is(mip_filter, Relation::EQ, filter));
    let limit = match view.modes {
        Some(modes) if !modes.has_one_level => facts::read(out, offset_of!(Levels, last_level_detail)),
        _ => out.binary(Op::Shl, view.last_level, STEP_BITS),
    };
    let limit = out.choose(ignores_levels, 0, limit);
    let place = out.binary(Op::UMin, clamped, limit);
    // Halfway between two levels, the nearest is the larger image.
    let rounding = out.choose(blends, 0, (1 << (STEP_BITS - 1)) - 1);
    let place = out.binary(Op::IAdd, place, rounding);
    Selection {
        detail,
        linear,
        level: out.binary(Op::LShr, place, STEP_BITS),
        blend: steps_past(out, place, blends),
        line,
    }
}

/// The sampler's bias, and its least and greatest level of detail.
fn sampler_details(out: &mut Builder, view: &View, sampler: Sampler) -> [Value; 3] {
    if view.modes.is_some() {
        let places = [offset_of!(Levels, bias), offset_of!(Levels, least_detail), offset_of!(Levels, most_detail)];
        return places.map(|place| facts::read(out, place));
    }
    let [bias, least, most] = [LOD_BIAS, LEAST_DETAIL, MOST_DETAIL].map(|field| sampler.0.load(out, field));
    [out.field(Sign::Signed, bias, 0, LOD_BIAS.width), least, most]
}

/// The steps past the whole number; zero unless `counts`.
pub fn steps_past(out: &mut Builder, steps: Value, counts: Value) -> Value {
    let mask = out.choose(counts, (1 << STEP_BITS) - 1, 0);
    out.binary(Op::And, steps, mask)
}

pub fn fraction(out: &mut Builder, steps: Value) -> Value {
    let steps = out.unary(Op::SToF(F32), steps);
    out.fmul(steps, 1.0 / STEPS)
}

/// As a float that an integer can hold.
fn argument_in_steps(out: &mut Builder, row: Row) -> Value {
    let detail = argument(out, row);
    let bounded = out.clamp_float(detail, -STEPS, STEPS);
    out.fmul(bounded, STEPS)
}

fn is_flat(view: &View) -> bool {
    matches!(view.operation.dim, Dim::D2 | Dim::Array2D)
}

fn anisotropy_log2(view: &View, sampler: Sampler) -> u32 {
    sampler.0.modes.filter(|_| is_flat(view)).map_or(0, |modes| ANISOTROPY_LOG2.of(&modes).min(4))
}

/// The commonest case, in which each of a quad's lanes takes one of its four differences.
fn from_flat_quads(out: &mut Builder, [s, t, _]: [Value; 3]) -> Value {
    let [first, next] = [[0; 4], [1, 2, 1, 2]].map(|lanes| out.quad_mix([s, t], lanes));
    let (difference, lane) = (out.fsub(next, first), out.input(Input::LaneId));
    let place = out.binary(Op::And, lane, 3);
    let side = facts::entry(out, offset_of!(Levels, sides), place);
    let texels = out.fmul(difference, side);
    let own = out.fmul(texels, texels);
    let other_axis = out.quad_swizzle(own, [2, 3, 0, 1]);
    let square = out.fadd(own, other_axis);
    let other_direction = out.quad_swizzle(square, [1, 0, 3, 2]);
    let longer = out.binary(Op::UMax, square, other_direction);
    log2_of_root(out, longer)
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
    let most_log2 = anisotropy_log2(view, sampler);
    if most_log2 == 0 {
        return (log2_of_root(out, longer), None);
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
    (log2_of_root(out, share), Some(Line { direction, samples: out.unary(Op::Ceil(F32), lenient) }))
}

/// In steps. A float's bits are its logarithm, but for a bulge between each two powers.
fn log2_of_root(out: &mut Builder, square: Value) -> Value {
    let mantissa = out.binary(Op::And, square, 0x7f_ffff);
    let mantissa = out.binary(Op::Or, mantissa, 1.0);
    let mut terms = LOG2_BULGE.map(|coefficient| coefficient * STEPS / 2.0);
    terms[0] -= 127.0 * STEPS / 2.0;
    let (rest, bits) = (out.polynomial(mantissa, &terms), out.unary(Op::SToF(F32), square));
    out.fma(bits, STEPS / 2.0 / (1 << 23) as f32, rest)
}
