//! Floating-point building blocks with the hardware's edge cases. The common ones have no branches, so that they
//! vectorize.

use super::rounding::{Precision, scaled};
use super::{Mode, Rounding};

/// Takes the low 16 bits.
#[inline(always)]
pub fn flush16(bits: u32, keep_denormals: bool) -> u32 {
    bits & if bits & 0x7c00 == 0 && !keep_denormals { 0x8000 } else { 0xffff }
}

#[inline(always)]
pub fn flush32(bits: u32, keep_denormals: bool) -> u32 {
    let kept = if keep_denormals { u32::MAX } else { 1 << 31 };
    if bits & 0x7f80_0000 == 0 { bits & kept } else { bits }
}

#[inline(always)]
pub fn flush64(bits: u64, keep_denormals: bool) -> u64 {
    if bits & 0x7ff << 52 == 0 && !keep_denormals { bits & 1 << 63 } else { bits }
}

/// The f16 in the low 16 bits, as an f32.
#[inline(always)]
pub fn widen(bits: u32) -> f32 {
    let magnitude = bits & 0x7fff;
    let denormal = (magnitude as i32 as f32 * (1.0 / 16_777_216.0)).to_bits();
    let rebiased = (magnitude << 13) + if magnitude >= 0x7c00 { 224 << 23 } else { 112 << 23 };
    f32::from_bits((bits & 0x8000) << 16 | if magnitude < 0x400 { denormal } else { rebiased })
}

/// The bits of `x` rounded to f16.
#[inline(always)]
pub fn narrow(x: f32, rounding: Rounding, saturate: bool) -> u32 {
    let (sign, magnitude) = (x.to_bits() >> 16 & 0x8000, x.to_bits() & 0x7fff_ffff);
    let exponent = (magnitude >> 23).clamp(1, 113);
    let digits = magnitude - ((exponent - 1) << 23);
    let shift = (126 - exponent).min(30);
    let away = if sign == 0 { rounding == Rounding::Up } else { rounding == Rounding::Down };
    let nearest = rounding == Rounding::Nearest;
    let directed = if away { (1 << shift) - 1 } else { 0 };
    let increment = if nearest { (1 << (shift - 1)) - 1 + (digits >> shift & 1) } else { directed };
    let finite = ((digits + increment) >> shift).min(if (nearest || away) && !saturate { 0x7c00 } else { 0x7bff });
    let special = if magnitude == 0x7f80_0000 { 0x7c00 } else { 0x7e00 | magnitude >> 13 & 0x3ff };
    sign | if magnitude >= 0x7f80_0000 { special } else { finite }
}

/// `a + b` with an odd last bit if inexact, so that rounding it again to f16 equals rounding once.
#[inline(always)]
pub fn sum_for_half(a: f32, b: f32, mode: Mode) -> f32 {
    let sum = a + b;
    let b_rounded = sum - a;
    let error = (a - (sum - b_rounded)) + (b - b_rounded);
    let toward_zero = sum.to_bits().wrapping_sub((sum.to_bits() ^ error.to_bits()) >> 31);
    let bits = if error.abs() > 0.0 { toward_zero | 1 } else { sum.to_bits() };
    let negative_zero = sum == 0.0 && mode.other().rounding == Rounding::Down;
    f32::from_bits(if negative_zero { (a.to_bits() | b.to_bits()) & 1 << 31 } else { bits })
}

macro_rules! extremes {
    ($float:ty, $min:ident, $max:ident) => {
        extremes!($float, $min, <, |);
        extremes!($float, $max, >, &);
    };
    ($float:ty, $name:ident, $beats:tt, $merge_zeros:tt) => {
        /// Orders -0 below +0 and prefers a number to a NaN, except that a signalling NaN wins in IEEE mode.
        #[inline(always)]
        pub fn $name(a: $float, b: $float, mode: Mode) -> $float {
            let signals = |x: $float| x.is_nan() & (x.to_bits() >> (<$float>::MANTISSA_DIGITS - 2) & 1 == 0);
            let winner = if (a $beats b) | b.is_nan() { a } else { b };
            let winner = if a == b { <$float>::from_bits(a.to_bits() $merge_zeros b.to_bits()) } else { winner };
            if mode.ieee() & (signals(a) | signals(b)) { <$float>::NAN } else { winner }
        }
    };
}

extremes!(f32, min, max);
extremes!(f64, min64, max64);

pub fn median(a: f32, b: f32, c: f32, mode: Mode) -> f32 {
    let largest = max(max(a, b, mode), c, mode);
    if a.is_nan() || b.is_nan() || c.is_nan() {
        min(min(a, b, mode), c, mode)
    } else if largest == a {
        max(b, c, mode)
    } else if largest == b {
        max(a, c, mode)
    } else {
        max(a, b, mode)
    }
}

/// The fraction, kept at or under `below_one`.
#[inline(always)]
pub fn fract(x: f64, below_one: f64) -> f64 {
    let fraction = x - x.floor();
    if fraction > below_one { below_one } else { fraction }
}

/// A mantissa in [0.5, 1) and its exponent. Zeros, infinities and NaN stay, with exponent 0.
pub fn frexp(x: f64) -> (f64, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let boost = if x.is_normal() { 0 } else { 64 };
    let bits = scaled(x, boost).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - boost)
}

/// Exact at every quarter turn.
pub fn sin_turns(x: f64) -> f64 {
    let turn = if x == 0.0 { x } else { x - x.round_ties_even() };
    let folded = if turn.abs() > 0.25 { 0.5f64.copysign(turn) - turn } else { turn };
    (folded * std::f64::consts::TAU).sin()
}

pub fn cos_turns(x: f64) -> f64 {
    sin_turns(0.25 - (x - x.round_ties_even()).abs())
}

/// A transcendental's f32 result: the nearest to `exact`, or with a bias its neighbour on that side.
#[inline(always)]
pub fn approximate(exact: f64, bias: i32) -> f32 {
    let nearest = exact as f32;
    let pushed = (bias > 0) & (f64::from(nearest) < exact) | (bias < 0) & (f64::from(nearest) > exact);
    let step = if (bias > 0) == (exact > 0.0) { 1 } else { -1 };
    let moved = f32::from_bits(nearest.to_bits().wrapping_add_signed(step));
    if pushed & nearest.is_normal() & moved.is_normal() { moved } else { nearest }
}

pub fn approximate_half(exact: f64, bias: i32) -> u32 {
    let rounding = match bias {
        _ if !(6e-8..65504.0).contains(&exact.abs()) => Rounding::Nearest,
        0 => Rounding::Nearest,
        1.. => Rounding::Up,
        _ => Rounding::Down,
    };
    narrow(approximate(exact, bias), rounding, false)
}

/// The f64 transcendentals are good to 2^29 ULP, so their low 29 bits carry nothing.
pub fn approximate_double(exact: f64, bias: i32) -> f64 {
    const NOISE: u64 = (1 << 29) - 1;
    let increment = match bias {
        0 => NOISE / 2,
        _ if (bias > 0) == (exact > 0.0) => NOISE,
        _ => 0,
    };
    let coarse = f64::from_bits(exact.to_bits().wrapping_add(increment) & !NOISE);
    if exact.is_finite() && coarse.is_finite() { coarse } else { exact }
}

/// The constants of the `v_div_scale`, `v_div_fmas`, `v_div_fixup` sequence for one precision.
#[derive(Clone, Copy)]
pub struct Division {
    pub precision: Precision,
    /// The power of two by which operands are moved away from the ends of the range.
    pub shift: i32,
    /// The difference of exponents from which a quotient counts as huge.
    pub huge: i32,
}

impl Division {
    /// Scales `x`, which is the denominator or the numerator. The flag says that the quotient is scaled too.
    pub fn scale(self, x: f64, denominator: f64, numerator: f64) -> (f64, bool) {
        let Precision { digits, min_exponent, .. } = self.precision;
        let exponent = |x: f64| (frexp(x).1 - 1).max(min_exponent - 1);
        let tiny = |x: f64| x.abs() < scaled(1.0, min_exponent);
        let only = |operand: f64, shift: i32| (if x == operand { scaled(x, shift) } else { x }, true);
        match (tiny(1.0 / denominator), tiny(numerator / denominator)) {
            _ if numerator == 0.0 || denominator == 0.0 => (f64::NAN, false),
            _ if exponent(numerator) - exponent(denominator) >= self.huge => only(denominator, self.shift),
            _ if tiny(denominator) => (scaled(x, self.shift), false),
            (true, true) => only(denominator, -self.shift),
            (true, false) => (scaled(x, -self.shift), false),
            (false, true) => only(numerator, self.shift),
            _ if exponent(numerator) < min_exponent + digits => (scaled(x, self.shift), false),
            _ => (x, false),
        }
    }

    /// The last refinement, which also undoes the scaling. The quotient's size tells which way that went.
    pub fn fmas(self, operands: [f64; 3], was_scaled: bool) -> f64 {
        let shift = if operands[2].abs() >= 1.0 { self.shift } else { -self.shift };
        self.precision.fma(operands, if was_scaled { shift } else { 0 }, Rounding::Nearest)
    }
}

/// Gives a refined quotient its sign, and replaces it where the refinement cannot work.
pub fn fix_quotient(quotient: f64, denominator: f64, numerator: f64) -> f64 {
    let plain = numerator / denominator;
    let ordinary = |x: f64| x.is_finite() && x != 0.0;
    match ordinary(numerator) && ordinary(denominator) {
        false => plain,
        true if quotient.is_nan() => f64::INFINITY.copysign(plain),
        true => quotient.copysign(plain),
    }
}

/// The face that a direction points at, the coordinates on that face, and twice the major axis.
pub fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

/// `x` in [0, 1] as an integer of `bits` bits.
pub fn to_unorm(x: f32, bits: u32) -> u32 {
    (f64::from(x).clamp(0.0, 1.0) * f64::from((1u32 << bits) - 1)).round_ties_even() as u32
}

/// `x` in [-1, 1] as a signed integer of `bits` bits.
pub fn to_snorm(x: f32, bits: u32) -> u32 {
    let largest = f64::from((1u32 << (bits - 1)) - 1);
    (f64::from(x).clamp(-1.0, 1.0) * largest).round_ties_even() as i32 as u32 & ((1 << bits) - 1)
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;

    #[test]
    fn f16_conversions_match_the_half_crate() {
        for bits in (0..=u16::MAX).filter(|&bits| !f16::from_bits(bits).is_nan()) {
            assert_eq!(widen(bits.into()).to_bits(), f16::from_bits(bits).to_f32().to_bits());
        }
        let near_ties = (0..1u32 << 20).flat_map(|top| [(top << 12).wrapping_sub(1), top << 12, top << 12 | 1]);
        for x in near_ties.map(f32::from_bits).filter(|x| !x.is_nan()) {
            assert_eq!(narrow(x, Rounding::Nearest, false), f16::from_f32(x).to_bits().into(), "{x}");
            let [up, down, zero] = [Rounding::Up, Rounding::Down, Rounding::Zero].map(|way| narrow(x, way, false));
            assert!(widen(down) <= x && x <= widen(up) && up.abs_diff(down) <= 1 && zero == up.min(down), "{x}");
        }
    }
}
