//! The `F32` transcendentals, without branches or tables.
//!
//! Each polynomial is a minimax fit over its reduced range, rounded to `f32` one coefficient at a
//! time with the later ones fitted again. Coefficients are listed from the constant term up.

use crate::ir::{Builder, Denormals, Float::F32, Op, Relation, Value};
use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2};

/// 2^f on [0, 1]. Exact at both ends, so that whole powers are exact and the pieces meet.
const EXP2: [f32; 6] = [1.0, 0.693_152_96, 0.240_147_25, 0.055_854_972, 0.008_948_094, 0.001_896_721_3];

/// log2(1 + f) / f on [sqrt(1/2) - 1, sqrt(2) - 1], fitted for relative error: `pow` magnifies it.
#[allow(clippy::approx_constant, reason = "the fit lands near log2(e), not on it")]
const LOG2: [f32; 8] =
    [1.442_694_9, -0.721_352, 0.480_925_74, -0.360_270_68, 0.287_077_96, -0.248_556_69, 0.234_010_82, -0.146_597_92];

/// sin(r) / r in r^2, to a quarter turn. The second term is one step low, so that no sine exceeds 1.
const SIN: [f32; 5] = [1.0, -0.166_666_61, 0.008_333_068, -0.000_198_096_65, 2.605_777e-6];

/// cos(r) in r^2, to a quarter turn.
const COS: [f32; 5] = [1.0, -0.499_999_3, 0.041_663_963, -0.001_385_570_9, 2.318_903_4e-5];

/// Pi as a sum. Both parts are positive, which keeps the sign of a zero angle.
#[allow(clippy::approx_constant, reason = "pi rounded down, not to nearest")]
const PI_PARTS: [f32; 2] = [3.141_592_5, 1.509_958e-7];

/// Adding this rounds a number below 2^22 to an integer, and leaves that in the sum's low bits.
pub const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

const SCALE_OF_DENORMALS: f32 = (1 << 24) as f32;

pub fn exp2(out: &mut Builder, x: Value) -> Value {
    if !keeps_denormals(out) {
        return normal_exp2(out, x);
    }
    let tiny = out.float_is(x, Relation::LT, -126.0);
    let raised = out.fadd(x, 24.0);
    let x = out.select(tiny, raised, x);
    let power = normal_exp2(out, x);
    let scale = out.choose(tiny, 1.0 / SCALE_OF_DENORMALS, 1.0);
    out.fmul(power, scale)
}

/// Gives zero for what is below the normal range.
fn normal_exp2(out: &mut Builder, x: Value) -> Value {
    // At these limits the exponent field spells zero and infinity. `FMin` and `FMax` would lose NaN.
    let under = out.float_is(x, Relation::LT, -127.0);
    let x = out.choose(under, -127.0, x);
    let over = out.float_is(x, Relation::GT, 128.0);
    let x = out.choose(over, 128.0, x);

    let whole = out.unary(Op::Floor(F32), x);
    let fraction = out.fsub(x, whole);
    let biased = out.fadd(whole, ROUNDER + 127.0);
    let scale = out.binary(Op::Shl, biased, 23);
    let mantissa = out.polynomial(fraction, &EXP2);
    out.fmul(mantissa, scale)
}

pub fn log2(out: &mut Builder, x: Value) -> Value {
    let (x, bias) = if keeps_denormals(out) {
        let tiny = out.float_is(x, Relation::LT, f32::MIN_POSITIVE);
        let raised = out.fmul(x, SCALE_OF_DENORMALS);
        (out.select(tiny, raised, x), out.choose(tiny, 24, 0))
    } else {
        (x, Value::ZERO)
    };

    // Splitting at sqrt(1/2) centres the mantissa on 1, so nothing cancels near there.
    let split = FRAC_1_SQRT_2.to_bits();
    let shifted = out.binary(Op::ISub, x, split);
    let exponent = out.binary(Op::AShr, shifted, 23);
    let exponent = out.binary(Op::ISub, exponent, bias);
    let exponent = out.unary(Op::SToF(F32), exponent);
    let mantissa = out.binary(Op::And, shifted, 0x7f_ffff);
    let mantissa = out.binary(Op::IAdd, mantissa, split);
    let excess = out.fadd(mantissa, -1.0);
    let slope = out.polynomial(excess, &LOG2);
    let logarithm = out.fma(excess, slope, exponent);

    let finite = out.float_is(x, Relation::LT, f32::INFINITY);
    let logarithm = out.select(finite, logarithm, x);
    let negative = out.float_is(x, Relation::LT, 0.0);
    let at_or_below_zero = out.choose(negative, f32::NAN, f32::NEG_INFINITY);
    let tiny = out.float_is(x, Relation::LT, f32::MIN_POSITIVE);
    out.select(tiny, at_or_below_zero, logarithm)
}

pub fn sin(out: &mut Builder, x: Value) -> Value {
    let angle = Angle::reduce(out, x);
    let ratio = out.polynomial(angle.square, &SIN);
    let sine = out.fmul(angle.rest, ratio);
    let sine = out.binary(Op::Xor, sine, angle.sign);
    out.choose(angle.lost, 0.0, sine)
}

pub fn cos(out: &mut Builder, x: Value) -> Value {
    let angle = Angle::reduce(out, x);
    let cosine = out.polynomial(angle.square, &COS);
    let cosine = out.binary(Op::Xor, cosine, angle.sign);
    out.choose(angle.lost, 1.0, cosine)
}

/// An angle less its whole half turns. A sine and a cosine of one angle share all of it.
struct Angle {
    rest: Value,
    square: Value,
    /// The sign bit, set after an odd number of half turns.
    sign: Value,
    /// The rest is outside the polynomials' range. That takes an angle of millions, where
    /// neighbouring floats are a radian apart; it counts as zero, so results stay in [-1, 1].
    lost: Value,
}

impl Angle {
    fn reduce(out: &mut Builder, x: Value) -> Self {
        let rounded = out.fma(x, FRAC_1_PI, ROUNDER);
        let half_turns = out.fadd(rounded, -ROUNDER);
        let rest = PI_PARTS.iter().fold(x, |rest, &part| out.fma(half_turns, -part, rest));
        let square = out.fmul(rest, rest);
        let sign = out.binary(Op::Shl, rounded, 31);
        Self { rest, square, sign, lost: out.float_is(square, Relation::GT, 5.0) }
    }
}

fn keeps_denormals(out: &Builder) -> bool {
    out.info.denormals[F32 as usize] == Denormals::Preserve
}
