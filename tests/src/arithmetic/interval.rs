//! Vulkan's precision rules as interval arithmetic. An operation whose precision is "inherited" from a
//! formula may give anything that the formula could.

use crate::scalar::Type;
use std::f64::consts::PI;

#[derive(Clone, Copy, Debug)]
pub struct Interval(pub f64, pub f64);

impl Interval {
    /// Vulkan promises nothing.
    pub const UNBOUNDED: Self = Self(f64::NAN, f64::NAN);

    pub fn point(value: f64) -> Self {
        Self(value, value)
    }

    pub fn is_bounded(self) -> bool {
        self.0.is_finite() && self.1.is_finite()
    }

    pub fn contains(self, value: f64) -> bool {
        self.0 <= value && value <= self.1
    }

    pub fn magnitude(self) -> f64 {
        self.0.abs().max(self.1.abs())
    }

    pub fn hull(self, other: Self) -> Self {
        if self.is_bounded() && other.is_bounded() {
            Self(self.0.min(other.0), self.1.max(other.1))
        } else {
            Self::UNBOUNDED
        }
    }

    pub fn only_if(self, defined: bool) -> Self {
        if defined { self } else { Self::UNBOUNDED }
    }
}

/// The values of a function at the corners of a box: its range there, if it is monotonic.
pub fn corners<const N: usize>(operands: [Interval; N], function: impl Fn([f64; N]) -> f64) -> Interval {
    let corner = |bits: usize| {
        std::array::from_fn(|axis| if bits >> axis & 1 == 0 { operands[axis].0 } else { operands[axis].1 })
    };
    let values = (0..1 << N).map(|bits| Interval::point(function(corner(bits))));
    values
        .reduce(Interval::hull)
        .expect("a box has a corner")
        .only_if(operands.iter().all(|operand| operand.is_bounded()))
}

/// The rules for one float type.
#[derive(Clone, Copy)]
pub struct Precision {
    pub ty: Type,
    pub may_flush: bool,
}

impl Precision {
    pub fn operand(self, bits: u64) -> Interval {
        self.settle(Interval::point(self.ty.decode_float(bits)))
    }

    /// Allows for overflow, and for flushing a denormal.
    pub fn settle(self, value: Interval) -> Interval {
        let (normal, largest, _) = self.ty.float_limits();
        let flushes = self.may_flush && value.0 < normal && value.1 > -normal;
        if flushes { value.hull(Interval::point(0.0)) } else { value }.only_if(value.magnitude() <= largest)
    }

    fn widen(self, value: Interval, error: f64) -> Interval {
        self.settle(Interval(value.0 - error, value.1 + error))
    }

    /// "Correctly rounded", in a direction of the implementation's choice.
    pub fn rounded(self, value: Interval) -> Interval {
        let ulp = |value: f64| self.ty.ulp(value);
        if self.ty.bits() == 64 {
            return self.widen(value, ulp(value.magnitude()));
        }
        self.settle(Interval(
            (value.0 / ulp(value.0)).floor() * ulp(value.0),
            (value.1 / ulp(value.1)).ceil() * ulp(value.1),
        ))
    }

    /// Doubles need be no more precise than singles.
    fn ulps(self, value: Interval, count: f64) -> Interval {
        let scale = if self.ty.bits() == 64 { 2f64.powi(29) } else { 1.0 };
        self.widen(value, self.ty.ulp(value.magnitude()) * count * scale)
    }

    fn half_or(self, half: f64, other: f64) -> f64 {
        if self.ty.bits() == 16 { half } else { other }
    }

    pub fn constant(self, value: f64) -> Interval {
        self.rounded(Interval::point(value))
    }

    pub fn add(self, a: Interval, b: Interval) -> Interval {
        self.rounded(corners([a, b], |[a, b]| a + b))
    }

    pub fn sub(self, a: Interval, b: Interval) -> Interval {
        self.rounded(corners([a, b], |[a, b]| a - b))
    }

    pub fn mul(self, a: Interval, b: Interval) -> Interval {
        self.rounded(corners([a, b], |[a, b]| a * b))
    }

    pub fn div(self, a: Interval, b: Interval) -> Interval {
        let normal = self.ty.float_limits().0;
        let in_range = (b.0 >= normal || b.1 <= -normal) && b.magnitude() <= 1.0 / normal;
        self.ulps(corners([a, b], |[a, b]| a / b), 2.5).only_if(in_range)
    }

    pub fn inverse_sqrt(self, x: Interval) -> Interval {
        self.ulps(corners([x], |[x]| 1.0 / x.sqrt()), 2.0)
    }

    pub fn sqrt(self, x: Interval) -> Interval {
        if x.magnitude() == 0.0 { x } else { self.div(Interval::point(1.0), self.inverse_sqrt(x)) }
    }

    pub fn exponential(self, function: fn(f64) -> f64, x: Interval) -> Interval {
        self.ulps(corners([x], |[x]| function(x)), self.half_or(1.0, 3.0) + 2.0 * x.magnitude())
    }

    pub fn logarithm(self, function: fn(f64) -> f64, x: Interval) -> Interval {
        let value = corners([x], |[x]| function(x));
        let near_one = self.widen(value, 2f64.powf(self.half_or(-7.0, -21.0)));
        if x.1 >= 0.5 && x.0 <= 2.0 { near_one.hull(self.ulps(value, 3.0)) } else { self.ulps(value, 3.0) }
    }

    pub fn sinusoid(self, function: fn(f64) -> f64, x: Interval) -> Interval {
        self.widen(corners([x], |[x]| function(x)), 2f64.powf(self.half_or(-7.0, -11.0))).only_if(x.magnitude() <= PI)
    }

    pub fn atan(self, x: Interval) -> Interval {
        self.ulps(corners([x], |[x]| x.atan()), self.half_or(5.0, 4096.0))
    }

    /// Undefined at the origin; along the negative axis either sign of pi will do.
    pub fn atan2(self, y: Interval, x: Interval) -> Interval {
        let largest = 1.0 / self.ty.float_limits().0;
        let defined = (!y.contains(0.0) || x.0 > 0.0) && x.magnitude().max(y.magnitude()) <= largest;
        self.ulps(corners([y, x], |[y, x]| y.atan2(x)), self.half_or(5.0, 4096.0)).only_if(defined)
    }

    /// A sum in any order.
    pub fn sum(self, terms: &[Interval]) -> Interval {
        let total = terms.iter().fold(Interval::point(0.0), |sum, term| Interval(sum.0 + term.0, sum.1 + term.1));
        let largest = self.settle(Interval::point(terms.iter().map(|term| term.magnitude()).sum()));
        let lost = if self.may_flush { self.ty.float_limits().0 } else { 0.0 };
        self.widen(total, (self.ty.ulp(largest.1) + lost) * terms.len() as f64).only_if(largest.is_bounded())
    }

    pub fn dot(self, a: &[Interval], b: &[Interval]) -> Interval {
        self.sum(&a.iter().zip(b).map(|(&a, &b)| self.mul(a, b)).collect::<Vec<_>>())
    }
}
