//! Fused multiply-add in software, for the rounding modes that the host does not run in.

use super::Rounding;

#[derive(Clone, Copy)]
pub struct Precision {
    pub digits: i32,
    /// The exponents of the smallest and the largest normal value.
    pub min_exponent: i32,
    pub max_exponent: i32,
}

pub const SINGLE: Precision = Precision { digits: 24, min_exponent: -126, max_exponent: 127 };
pub const DOUBLE: Precision = Precision { digits: 53, min_exponent: -1022, max_exponent: 1023 };

/// Exactly `digits` × 2^`exponent`.
#[derive(Clone, Copy)]
struct Term {
    negative: bool,
    digits: u128,
    exponent: i32,
}

impl Term {
    fn new(x: f64) -> Self {
        let biased = (x.to_bits() >> 52 & 0x7ff) as i32;
        let digits = x.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
        Self { negative: x.is_sign_negative(), digits: digits.into(), exponent: biased.max(1) - 1075 }
    }

    /// Moves the top digit to bit 125, which leaves room for a carry. Zero sorts below everything.
    fn aligned(self) -> Self {
        let shift = self.digits.leading_zeros() - 2;
        let exponent = if self.digits == 0 { -(1 << 20) } else { self.exponent - shift as i32 };
        Self { digits: self.digits << shift, exponent, ..self }
    }
}

/// Shifts right, and sets the lowest bit if anything was lost.
fn shift_sticky(digits: u128, shift: i32) -> u128 {
    let shift = shift.min(127);
    digits >> shift | u128::from(digits & ((1 << shift) - 1) != 0)
}

/// `x` × 2^`exponent`, for exponents up to twice an f64's range. Exact whenever the result is representable.
pub fn scaled(x: f64, exponent: i32) -> f64 {
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    x * power(exponent / 2) * power(exponent - exponent / 2)
}

impl Precision {
    /// (`a` × `b` + `c`) × 2^`scale`, rounded once.
    pub fn fma(self, [a, b, c]: [f64; 3], scale: i32, rounding: Rounding) -> f64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            return a.mul_add(b, c);
        }
        let [a, b, c] = [a, b, c].map(Term::new);
        let product =
            Term { negative: a.negative != b.negative, digits: a.digits * b.digits, exponent: a.exponent + b.exponent };
        let mut terms = [product.aligned(), c.aligned()];
        terms.sort_by_key(|term| (term.exponent, term.digits));
        let [small, large] = terms;
        let addend = shift_sticky(small.digits, large.exponent - small.exponent);
        let same_sign = small.negative == large.negative;
        let digits = if same_sign { large.digits + addend } else { large.digits - addend };
        if digits == 0 {
            let negative = if same_sign { large.negative } else { rounding == Rounding::Down };
            return if negative { -0.0 } else { 0.0 };
        }
        self.round(Term { digits, exponent: large.exponent + scale, ..large }, rounding)
    }

    /// `a` × `b` × 2^`scale`, rounded once.
    pub fn product(self, a: f64, b: f64, scale: i32, rounding: Rounding) -> f64 {
        self.fma([a, b, 0f64.copysign(a * b)], scale.clamp(-5000, 5000), rounding)
    }

    fn round(self, term: Term, rounding: Rounding) -> f64 {
        let top = term.exponent + term.digits.ilog2() as i32;
        let ulp = top.max(self.min_exponent) - (self.digits - 1);
        // Two more bits than are kept: the half and the sticky rest.
        let shift = ulp - 2 - term.exponent;
        let extended = if shift > 0 { shift_sticky(term.digits, shift) } else { term.digits << -shift };
        let away = rounding == if term.negative { Rounding::Down } else { Rounding::Up };
        let increment = match rounding {
            Rounding::Nearest => 1 + (extended >> 2 & 1),
            _ if away => 3,
            _ => 0,
        };
        let kept = (extended + increment) >> 2;
        let magnitude = if top + (kept >> self.digits) as i32 <= self.max_exponent {
            scaled(kept as f64, ulp)
        } else if away || rounding == Rounding::Nearest {
            f64::INFINITY
        } else {
            scaled(((1u64 << self.digits) - 1) as f64, self.max_exponent - (self.digits - 1))
        };
        if term.negative { -magnitude } else { magnitude }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_matches_the_host_and_directed_modes_bracket_it() {
        let edges =
            [0.0, 5e-324, 3e-310, f64::MIN_POSITIVE, 1e-160, 0.1, 1.0, 1.0 + f64::EPSILON, 3.0, 1e160, f64::MAX];
        let values: Vec<f64> = edges.iter().flat_map(|&x| [x, -x]).collect();
        for &a in &values {
            for &b in &values {
                for &c in values.iter().chain(&[-(a * b).clamp(f64::MIN, f64::MAX)]) {
                    let [nearest, up, down, zero] = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero]
                        .map(|rounding| DOUBLE.fma([a, b, c], 0, rounding));
                    assert_eq!(nearest.to_bits(), a.mul_add(b, c).to_bits(), "{a} {b} {c}");
                    assert!((nearest == up || nearest == down) && (up == down || up == down.next_up()), "{a} {b} {c}");
                    assert_eq!(zero.abs(), up.abs().min(down.abs()));
                }
            }
        }
    }
}
