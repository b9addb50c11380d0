//! Exponential, hyperbolic and inverse trigonometric functions, from the few that the IR has.

use super::floats::Floats;
use crate::ir::{Flags, Op, Relation, Value, eval};
use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

impl Floats<'_> {
    pub fn exp(&mut self, x: Value) -> Value {
        let scaled = self.with(Op::FMul, x, LOG2_E);
        self.op(Op::Exp2, &[scaled])
    }

    pub fn log(&mut self, x: Value) -> Value {
        let binary = self.op(Op::Log2, &[x]);
        self.with(Op::FMul, binary, LN_2)
    }

    pub fn pow(&mut self, x: Value, y: Value, is_declared_constant: bool) -> Value {
        let known = self.out.bits(y).filter(|_| is_declared_constant || self.out.info.may_look_back());
        // Shaders square negative numbers this way, and other drivers let them.
        match known.map(|bits| eval::to_f64(self.float, bits)) {
            Some(1.0) => return self.flushed(x),
            Some(power @ (2.0 | 3.0 | 4.0 | 5.0)) => {
                let square = self.multiply(x, x);
                let even = if power < 4.0 { square } else { self.multiply(square, square) };
                return if power % 2.0 == 0.0 { even } else { self.multiply(even, x) };
            }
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
