//! Float operations of one width, and the functions that are built from them.

use super::Translator;
use super::refusal::{Result, invalid};
use super::types::Scalar;
use crate::ir::{Builder, Denormals, Flags, Float, Op, Relation, Value, eval};
use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

/// A width, and whether arithmetic is exact.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub float: Float,
    pub flags: Flags,
}

impl Mode {
    pub const F32: Self = Self { float: Float::F32, flags: Flags::NONE };

    #[inline]
    pub fn on(self, out: &mut Builder) -> Floats<'_> {
        Floats { out, float: self.float, flags: self.flags }
    }
}

impl Translator<'_> {
    /// How the result `id` is to be computed from floats of this type.
    #[inline]
    pub(super) fn float_mode(&self, id: u32, scalar: Scalar) -> Result<Mode> {
        let float = scalar.float().ok_or_else(|| invalid(format_args!("floats are needed, not {scalar:?}")))?;
        Ok(Mode { float, flags: Flags::EXACT.when(self.module.exact[float as usize] || self.ids.slot(id).exact) })
    }
}

pub(super) struct Floats<'b> {
    pub out: &'b mut Builder,
    pub float: Float,
    flags: Flags,
}

impl Floats<'_> {
    #[inline]
    pub fn op(&mut self, op: fn(Float) -> Op, operands: &[Value]) -> Value {
        self.out.op_with(op(self.float), operands, self.flags)
    }

    pub fn constant(&mut self, value: f64) -> Value {
        self.out.float(self.float, value)
    }

    /// `op` of a value and a constant.
    pub fn with(&mut self, op: fn(Float) -> Op, value: Value, constant: f64) -> Value {
        let constant = self.constant(constant);
        self.op(op, &[value, constant])
    }

    /// `value`, or zero if it is a denormal that the shader wants flushed: for the instructions that
    /// would otherwise only move its bits.
    pub fn flushed(&mut self, value: Value) -> Value {
        if self.out.info.denormals[self.float as usize] != Denormals::Flush {
            return value;
        }
        let one = self.constant(1.0);
        self.out.op_with(Op::FMul(self.float), &[value, one], Flags::EXACT)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        self.out.op(Op::FNeg(self.float), &[value])
    }

    pub fn abs(&mut self, value: Value) -> Value {
        self.out.op(Op::FAbs(self.float), &[value])
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        let negated = self.negate(b);
        self.op(Op::FAdd, &[a, negated])
    }

    /// `constant - value`.
    fn subtract_from(&mut self, constant: f64, value: Value) -> Value {
        let constant = self.constant(constant);
        self.subtract(constant, value)
    }

    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::FMul, &[a, b])
    }

    /// `a * b + c`, fused unless the arithmetic is exact.
    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        if !self.flags.has(Flags::EXACT) {
            return self.op(Op::Fma, &[a, b, c]);
        }
        let product = self.multiply(a, b);
        self.op(Op::FAdd, &[product, c])
    }

    /// `c - a * b`.
    pub fn multiply_subtract(&mut self, a: Value, b: Value, c: Value) -> Value {
        let negated = self.negate(a);
        self.multiply_add(negated, b, c)
    }

    /// The sum of the pairs' products. There is at least one pair.
    pub fn sum_of_products(&mut self, pairs: impl Iterator<Item = (Value, Value)>) -> Value {
        pairs.fold(Value::NONE, |sum, (a, b)| match sum {
            Value::NONE => self.multiply(a, b),
            _ => self.multiply_add(a, b, sum),
        })
    }

    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        self.sum_of_products(a.iter().copied().zip(b.iter().copied()))
    }

    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        self.out.op(Op::FCmp(self.float, relation), &[a, b])
    }

    pub fn compare_with(&mut self, relation: Relation, value: Value, constant: f64) -> Value {
        let constant = self.constant(constant);
        self.compare(relation, value, constant)
    }

    pub fn clamp(&mut self, value: Value, low: f64, high: f64) -> Value {
        let at_least = self.with(Op::FMax, value, low);
        self.with(Op::FMin, at_least, high)
    }

    /// Unlike `a + t * (b - a)`, this gives each end exactly.
    pub fn mix(&mut self, a: Value, b: Value, t: Value) -> Value {
        // The shorter form treats infinities and signed zeros differently from the definition.
        let rest = if self.flags.has(Flags::EXACT) {
            let weight = self.subtract_from(1.0, t);
            self.multiply(a, weight)
        } else {
            self.multiply_subtract(t, a, a)
        };
        self.multiply_add(t, b, rest)
    }

    /// `a - b * round(a / b)`.
    pub fn remainder(&mut self, round: fn(Float) -> Op, a: Value, b: Value) -> Value {
        let quotient = self.op(Op::FDiv, &[a, b]);
        let whole = self.op(round, &[quotient]);
        self.multiply_subtract(whole, b, a)
    }

    /// `magnitude`, whose sign bit is clear, with the sign of `source`.
    pub fn with_sign_of(&mut self, magnitude: Value, source: Value) -> Value {
        let sign = self.out.op_imm(Op::And, source, self.float.sign_bit());
        self.out.op(Op::Or, &[magnitude, sign])
    }

    pub fn signum(&mut self, value: Value) -> Value {
        let (one, value) = (self.constant(1.0), self.flushed(value));
        let (unit, nonzero) = (self.with_sign_of(one, value), self.compare_with(Relation::NE, value, 0.0));
        self.out.select(nonzero, unit, value)
    }

    /// The fraction and the whole part, both with the sign of `value`.
    pub fn split_fraction(&mut self, value: Value) -> [Value; 2] {
        let (whole, magnitude) = (self.op(Op::Trunc, &[value]), self.abs(value));
        let whole_magnitude = self.abs(whole);
        // An infinity has no fraction, and subtracting would give NaN.
        let (difference, zero) = (self.subtract(magnitude, whole_magnitude), self.constant(0.0));
        let infinite = self.compare_with(Relation::EQ, magnitude, f64::INFINITY);
        let fraction = self.out.select(infinite, zero, difference);
        [self.with_sign_of(fraction, value), whole]
    }

    pub fn convert(&mut self, value: Value, to: Float) -> Value {
        let (from, value) = match (self.float, to) {
            (from, to) if from == to => return value,
            (Float::F16, Float::F64) => (Float::F32, self.widen(value)),
            (Float::F64, Float::F16) => (Float::F32, self.round_to_odd(value)),
            (from, _) => (from, value),
        };
        self.out.op_with(Op::FConvert(from, to), &[value], self.flags)
    }

    /// Widens again what was narrowed to `through`.
    fn round_trip(&mut self, converted: Value, through: Float) -> Value {
        Mode { float: through, flags: self.flags }.on(self.out).convert(converted, self.float)
    }

    pub fn convert_toward_zero(&mut self, value: Value, to: Float) -> Value {
        let nearest = self.convert(value, to);
        if to as u8 >= self.float as u8 {
            return nearest;
        }
        let [rounded, exact] = [self.round_trip(nearest, to), value].map(|value| self.abs(value));
        let (too_far, nearer) = (self.compare(Relation::GT, rounded, exact), self.out.op_imm(Op::ISub, nearest, 1));
        let truncated = self.out.select(too_far, nearer, nearest);
        Mode { float: to, flags: self.flags }.on(self.out).flushed(truncated)
    }

    /// Narrows a double so that narrowing it again rounds as a single step would.
    fn round_to_odd(&mut self, value: Value) -> Value {
        let truncated = self.convert_toward_zero(value, Float::F32);
        let back = self.round_trip(truncated, Float::F32);
        let (inexact, odd) = (self.compare(Relation::NE, back, value), self.out.op_imm(Op::Or, truncated, 1));
        self.out.select(inexact, odd, truncated)
    }

    /// The same mode, in 32 bits at least.
    pub fn widened(&mut self) -> Floats<'_> {
        let float = if self.float == Float::F16 { Float::F32 } else { self.float };
        Floats { out: self.out, float, flags: self.flags }
    }

    pub fn widen(&mut self, value: Value) -> Value {
        if self.float == Float::F16 { self.convert(value, Float::F32) } else { value }
    }

    /// Computes in 32 bits at least, for what 16 cannot hold or the IR lacks.
    pub fn at_least_single<const N: usize>(
        &mut self,
        operands: [Value; N],
        compute: impl FnOnce(&mut Floats, [Value; N]) -> Value,
    ) -> Value {
        let (float, operands) = (self.float, operands.map(|value| self.widen(value)));
        let mut wide = self.widened();
        let result = compute(&mut wide, operands);
        wide.convert(result, float)
    }

    pub fn exp(&mut self, x: Value) -> Value {
        let scaled = self.with(Op::FMul, x, LOG2_E);
        self.op(Op::Exp2, &[scaled])
    }

    pub fn log(&mut self, x: Value) -> Value {
        let binary = self.op(Op::Log2, &[x]);
        self.with(Op::FMul, binary, LN_2)
    }

    pub fn pow(&mut self, x: Value, y: Value) -> Value {
        // Shaders square negative numbers this way, and other drivers let them.
        match self.out.bits(y).map(|bits| eval::to_f64(self.float, bits)) {
            Some(1.0) => return self.flushed(x),
            Some(2.0) => return self.multiply(x, x),
            _ => {}
        }
        let logarithm = self.op(Op::Log2, &[x]);
        let scaled = self.multiply(logarithm, y);
        self.op(Op::Exp2, &[scaled])
    }

    /// `(e^x + sign * e^-x) / 2`: the hyperbolic cosine or sine.
    pub fn hyperbolic(&mut self, x: Value, sign: f64) -> Value {
        let scaled = self.with(Op::FMul, x, LOG2_E);
        let [rising, falling] = [scaled, self.negate(scaled)].map(|power| self.op(Op::Exp2, &[power]));
        let falling = if sign < 0.0 { self.negate(falling) } else { falling };
        let sum = self.op(Op::FAdd, &[rising, falling]);
        self.with(Op::FMul, sum, 0.5)
    }

    pub fn tanh(&mut self, x: Value) -> Value {
        // From here on the result rounds to one, and later the power would overflow.
        let limited = self.with(Op::FMin, x, 10.0);
        let scaled = self.with(Op::FMul, limited, 2.0 * LOG2_E);
        let power = self.op(Op::Exp2, &[scaled]);
        let terms = [-1.0, 1.0].map(|added| self.with(Op::FAdd, power, added));
        let result = self.op(Op::FDiv, &terms);
        self.keep_zero_and_nan(x, result)
    }

    fn keep_zero_and_nan(&mut self, x: Value, result: Value) -> Value {
        if !self.flags.has(Flags::EXACT) {
            return result;
        }
        let (ordinary, x) = (self.compare_with(Relation::NE, x, 0.0), self.flushed(x));
        self.out.select(ordinary, result, x)
    }

    /// `log(x + sqrt(x * x + added))`: an inverse hyperbolic cosine or sine, for positive `x`.
    pub fn area(&mut self, x: Value, added: f64) -> Value {
        let added = self.constant(added);
        let square = self.multiply_add(x, x, added);
        let root = self.op(Op::Sqrt, &[square]);
        let sum = self.op(Op::FAdd, &[x, root]);
        self.log(sum)
    }

    pub fn atanh(&mut self, x: Value) -> Value {
        let terms = [self.with(Op::FAdd, x, 1.0), self.subtract_from(1.0, x)];
        let ratio = self.op(Op::FDiv, &terms);
        let logarithm = self.op(Op::Log2, &[ratio]);
        self.with(Op::FMul, logarithm, 0.5 * LN_2)
    }

    /// The coefficients go from the highest power down.
    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let highest = self.constant(coefficients[0]);
        coefficients[1..].iter().fold(highest, |sum, &coefficient| {
            let coefficient = self.constant(coefficient);
            self.op(Op::Fma, &[sum, x, coefficient])
        })
    }

    /// The angle of a point whose coordinates are not negative.
    fn first_quadrant_angle(&mut self, y: Value, x: Value) -> Value {
        /// Hastings' fit of atan(t) / t in t squared, for t up to 1: within 2e-6 radians.
        const ATAN: [f64; 6] = [-0.0117212, 0.05265332, -0.11643287, 0.19354346, -0.33262347, 0.99997726];
        let (lesser, greater) = (self.op(Op::FMin, &[x, y]), self.op(Op::FMax, &[x, y]));
        let ratio = self.op(Op::FDiv, &[lesser, greater]);
        // The origin gives NaN, which this turns into zero.
        let ratio = self.with(Op::FMax, ratio, 0.0);
        let square = self.multiply(ratio, ratio);
        let factor = self.polynomial(square, &ATAN);
        let angle = self.multiply(factor, ratio);
        let (steep, complement) = (self.compare(Relation::GT, y, x), self.subtract_from(FRAC_PI_2, angle));
        self.out.select(steep, complement, angle)
    }

    pub fn atan2(&mut self, y: Value, x: Value) -> Value {
        let [height, width] = [y, x].map(|value| self.abs(value));
        let [height, width] = if self.is_moderate(x) { [height, width] } else { self.within_reach(height, width) };
        let angle = self.first_quadrant_angle(height, width);
        let angle = self.mirror(x, angle);
        let angle = self.with_sign_of(angle, y);
        if !self.flags.has(Flags::EXACT) {
            return angle;
        }
        let (has_nan, nan) = (self.compare(Relation::UNORDERED, x, y), self.constant(f64::NAN));
        self.out.select(has_nan, nan, angle)
    }

    /// Whether a constant over a huge divisor is too small to matter.
    fn is_moderate(&self, constant: Value) -> bool {
        self.out.bits(constant).is_some_and(|bits| eval::to_f64(self.float, bits).abs() <= 1.0)
    }

    /// Scales two magnitudes alike, to where division is precise: it need not be above 2^126.
    fn within_reach(&mut self, a: Value, b: Value) -> [Value; 2] {
        let greater = self.op(Op::FMax, &[a, b]);
        let huge = self.compare_with(Relation::GT, greater, (1u128 << 126) as f64);
        let (quarter, one) = (self.constant(0.25), self.constant(1.0));
        let scale = self.out.select(huge, quarter, one);
        [a, b].map(|magnitude| self.multiply(magnitude, scale))
    }

    /// `angle`, or its supplement where `x` is negative.
    fn mirror(&mut self, x: Value, angle: Value) -> Value {
        let (leftward, supplement) = (self.compare_with(Relation::LT, x, 0.0), self.subtract_from(PI, angle));
        self.out.select(leftward, supplement, angle)
    }

    pub fn asin(&mut self, x: Value) -> Value {
        let (one, negated) = (self.constant(1.0), self.negate(x));
        let square = self.op(Op::Fma, &[negated, x, one]);
        let (height, width) = (self.abs(x), self.op(Op::Sqrt, &[square]));
        let angle = self.first_quadrant_angle(height, width);
        let angle = self.with_sign_of(angle, x);
        self.keep_zero_and_nan(x, angle)
    }

    pub fn acos(&mut self, x: Value) -> Value {
        /// Hastings' fit of acos(x) / sqrt(1 - x), for x from 0 to 1: within 3e-8 radians.
        const ACOS: [f64; 8] = [
            -0.0012624911,
            0.0066700901,
            -0.0170881256,
            0.030891881,
            -0.0501743046,
            0.0889789874,
            -0.2145988016,
            1.570796305,
        ];
        let magnitude = self.abs(x);
        let rest = self.subtract_from(1.0, magnitude);
        let (root, factor) = (self.op(Op::Sqrt, &[rest]), self.polynomial(magnitude, &ACOS));
        let angle = self.multiply(root, factor);
        self.mirror(x, angle)
    }
}
