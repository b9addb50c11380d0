//! The operands to try.

use crate::scalar::Type;
use fastrand::Rng;
use std::f64::consts::{FRAC_PI_2, PI};

#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Edges,
    /// Mostly integers from 0 to this, as shifts and bit fields need.
    UpTo(u64),
    /// Integers about the size of a float's exponent.
    Exponent,
    /// Floats of a few bits near 1, with which long formulas stay well conditioned.
    Moderate,
}

impl Domain {
    pub fn edges(self, ty: Type) -> Vec<u64> {
        let (top, half) = (1 << (ty.bits() - 1), 1 << (ty.bits() / 2));
        let mut values: Vec<u64> = match (self, ty) {
            (_, Type::Bool) => vec![0, 1],
            (Self::UpTo(limit), _) => {
                vec![0, 1, 2, 7, 8, limit / 2 - 1, limit / 2, limit / 2 + 1, limit - 1, limit, limit + 1, 255, !0]
            }
            (Self::Exponent, _) => {
                [0i64, 1, 14, 15, 24, 126, 127, 149, 1022, 1074].iter().flat_map(|&n| [n as u64, -n as u64]).collect()
            }
            (Self::Moderate, _) => [0.0, 1.0, -1.0, 0.5, 2.0, -3.0].map(|value| ty.encode_float(value)).into(),
            (Self::Edges, Type::Int(_)) => {
                // Inline constants end at -16 and 64, short multiplies and exact floats at 2^24.
                let small = [0, 1, 2, 3, 7, 10, 64, 65, 255, 641, 1 << 23, (1 << 24) + 1, 0x3f80_0000, 1 << 31];
                let negative = [1u64, 2, 7, 16, 17].map(u64::wrapping_neg);
                [&small[..], &negative, &[half - 1, half, half + 1, top - 1, top, top + 1, !0 / 3]].concat()
            }
            (Self::Edges, Type::Float(_)) => {
                let (normal, largest, epsilon) = ty.float_limits();
                let tiny = normal * epsilon;
                let both_signs = [0.0, tiny, normal, 0.5, 1.0, 1.5, 2.5, largest, f64::INFINITY];
                let positive =
                    [normal - tiny, 1.0 - epsilon / 2.0, 0.5 - epsilon / 4.0, 1.0 + epsilon, 2.0, 1.0 / epsilon + 1.0];
                let others = [FRAC_PI_2, -PI, 2147483648.0, 65520.0, f64::NAN];
                both_signs
                    .iter()
                    .flat_map(|&value| [value, -value])
                    .chain(positive)
                    .chain(others)
                    .map(|value| ty.encode_float(value))
                    .collect()
            }
        };
        values.iter_mut().for_each(|value| *value &= ty.mask());
        values.sort_unstable();
        values.dedup();
        values
    }

    pub fn random(self, ty: Type, rng: &mut Rng) -> u64 {
        let signed = |rng: &mut Rng| rng.f64() * 2.0 - 1.0;
        ty.mask()
            & match (self, ty, rng.u32(..6)) {
                (Self::UpTo(limit), _, _) => rng.u64(..=limit) >> rng.u32(..2),
                (Self::Exponent, _, _) => rng.i64(-40..40) as u64,
                (Self::Moderate, _, _) => ty.encode_float(f64::from(rng.i32(-16..=16)) / 4.0),
                (_, Type::Float(_), 0 | 1) => ty.encode_float(signed(rng)),
                (_, Type::Float(_), 2) => ty.encode_float(signed(rng) * 4.0),
                (_, Type::Float(_), 3) => ty.encode_float(signed(rng) * 90.0),
                (_, Type::Float(bits), 4) => ty.encode_float(signed(rng) * 2f64.powi(rng.i32(-12..=bits as i32 + 1))),
                (_, Type::Int(bits), 0..3) => (rng.u64(..) & ty.mask()) >> rng.u32(..bits),
                (_, Type::Int(bits), 3) => ((rng.u64(..) & ty.mask()) >> rng.u32(..bits)).wrapping_neg(),
                _ => rng.u64(..),
            }
    }
}

/// `count` rows of operands: every combination of edges where those fit, then random ones.
pub fn rows(inputs: &[(Type, Domain)], count: usize, rng: &mut Rng) -> Vec<Vec<u64>> {
    let edges: Vec<Vec<u64>> = inputs.iter().map(|(ty, domain)| domain.edges(*ty)).collect();
    let combinations = edges.iter().fold(1, |product: usize, list| product.saturating_mul(list.len()));
    let row = |index: usize| {
        let (mut rest, edge_percent) = (index, [0, 50, 100][rng.usize(..3)]);
        let operand = |(list, &(ty, domain)): (&Vec<u64>, &(Type, Domain))| {
            let digit = rest % list.len();
            rest /= list.len();
            match combinations <= count {
                true if index < combinations => list[digit],
                false if rng.u32(..100) < edge_percent => list[rng.usize(..list.len())],
                _ => domain.random(ty, rng),
            }
        };
        edges.iter().zip(inputs).map(operand).collect()
    };
    (0..count).map(row).collect()
}
