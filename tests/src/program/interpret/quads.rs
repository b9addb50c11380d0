//! The reference's derivatives and quad operations.

use super::operation::evaluate;
use super::{Interpreter, Lanes, Mask, Result, Undefined, lanes};
use crate::scalar::Type;
use spirv::{GlslStd450Op, Op};

const ALONG_X: usize = 1;
const ALONG_Y: usize = 2;

/// A coarse derivative may come from either row or column, so it is defined only where they agree.
fn derivative(quad: &[u64], pixel: usize, along: usize, is_fine: bool) -> Option<u64> {
    let at = |pixel: usize| {
        evaluate(Op::FSub.into(), Type::F32, Type::F32, [quad[pixel | along], quad[pixel & !along], 0, 0])
    };
    let (own, other) = (at(pixel)?, at(pixel ^ 3)?);
    (is_fine || Type::F32.decode_float(own) == Type::F32.decode_float(other)).then_some(own)
}

fn width(quad: &[u64], pixel: usize, is_fine: bool) -> Option<u64> {
    let [x, y] = [ALONG_X, ALONG_Y].map(|along| {
        evaluate(GlslStd450Op::FAbs.into(), Type::F32, Type::F32, [derivative(quad, pixel, along, is_fine)?, 0, 0, 0])
    });
    evaluate(Op::FAdd.into(), Type::F32, Type::F32, [x?, y?, 0, 0])
}

impl Interpreter<'_> {
    pub(super) fn across_quad(&self, op: Op, operands: &[Lanes], mask: Mask) -> Result<Lanes> {
        if lanes(mask).any(|lane| mask >> (lane & !3) & 15 != 15) {
            return Err(Undefined("part of a quad is missing"));
        }
        self.each(mask, |lane| {
            let (quad, pixel) = (&operands[0][lane & !3..][..4], lane & 3);
            match op {
                Op::GroupNonUniformQuadSwap => quad.get(pixel ^ (operands[1][lane] as usize + 1)).copied(),
                Op::GroupNonUniformQuadBroadcast => quad.get(operands[1][lane] as usize).copied(),
                Op::DPdx | Op::DPdxCoarse | Op::DPdxFine => derivative(quad, pixel, ALONG_X, op == Op::DPdxFine),
                Op::DPdy | Op::DPdyCoarse | Op::DPdyFine => derivative(quad, pixel, ALONG_Y, op == Op::DPdyFine),
                _ => width(quad, pixel, op == Op::FwidthFine),
            }
        })
    }
}
