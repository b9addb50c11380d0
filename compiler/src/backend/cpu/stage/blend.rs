//! Vulkan's blend equations.

use super::state_field;
use crate::backend::cpu::texel::Texel;
use crate::format::Numeric;
use crate::host::FragmentState;
use crate::ir::{Builder, Float::F32, Op, Ty, Value};
use crate::state::{Blend, Equation};
use std::array::from_fn;
use std::mem::offset_of;

const ALPHA: usize = 3;

// `VkBlendOp`s.
const SUBTRACT: u8 = 1;
const REVERSE_SUBTRACT: u8 = 2;
const MIN: u8 = 3;
const MAX: u8 = 4;

// The `VkBlendFactor`s that do not come in pairs.
const ZERO: u8 = 0;
const ONE: u8 = 1;
const SOURCE_ALPHA_SATURATE: u8 = 14;

pub struct Sources {
    pub first: Texel,
    pub second: Texel,
}

/// All within the attachment's range.
struct Terms {
    source: Texel,
    second: Texel,
    destination: Texel,
    constant: Texel,
    is_signed_normalized: bool,
}

pub fn blend(out: &mut Builder, blend: Blend, numeric: Numeric, sources: &Sources, destination: Texel) -> Texel {
    let constant = from_fn(|n| state_field(out, Ty::B32, offset_of!(FragmentState, blend_constants) + 4 * n));
    let [source, second, constant] = [sources.first, sources.second, constant].map(|color| match numeric {
        Numeric::Unorm | Numeric::Srgb => color.map(|number| out.clamp_float(number, 0.0, 1.0)),
        Numeric::Snorm => color.map(|number| out.clamp_float(number, -1.0, 1.0)),
        _ => color,
    });
    let terms = Terms { source, second, destination, constant, is_signed_normalized: numeric == Numeric::Snorm };
    from_fn(|component| terms.solve(out, if component == ALPHA { blend.alpha } else { blend.color }, component))
}

impl Terms {
    fn solve(&self, out: &mut Builder, equation: Equation, component: usize) -> Value {
        let (mut source, mut destination) = (self.source[component], self.destination[component]);
        match equation.op {
            MIN => return out.binary(Op::FMin(F32), source, destination),
            MAX => return out.binary(Op::FMax(F32), source, destination),
            SUBTRACT => destination = out.unary(Op::FNeg(F32), destination),
            REVERSE_SUBTRACT => source = out.unary(Op::FNeg(F32), source),
            _ => {}
        }
        // A term with a factor of zero is left out, even if it is infinite.
        let terms = [(source, equation.source), (destination, equation.destination)]
            .into_iter()
            .filter(|&(_, factor)| factor != ZERO);
        let sum = terms.fold(None, |sum, (number, factor)| {
            let factor = (factor != ONE).then(|| self.factor(out, factor, component));
            Some(match (sum, factor) {
                (None, None) => number,
                (None, Some(factor)) => out.fmul(number, factor),
                (Some(sum), None) => out.fadd(number, sum),
                (Some(sum), Some(factor)) => out.fma(number, factor, sum),
            })
        });
        sum.unwrap_or(Value::ZERO)
    }

    fn factor(&self, out: &mut Builder, factor: u8, component: usize) -> Value {
        let Self { source, second, destination, constant, .. } = self;
        if factor == SOURCE_ALPHA_SATURATE {
            let room = out.fsub(1.0, destination[ALPHA]);
            return if component == ALPHA {
                out.u32(1f32.to_bits())
            } else {
                out.binary(Op::FMin(F32), source[ALPHA], room)
            };
        }
        // Each is followed by one less itself.
        let pairs = [
            source[component],
            destination[component],
            source[ALPHA],
            destination[ALPHA],
            constant[component],
            constant[ALPHA],
            second[component],
            second[ALPHA],
        ];
        let number = usize::from(factor - if factor < SOURCE_ALPHA_SATURATE { 2 } else { 3 });
        let plain = pairs.get(number / 2).copied().unwrap_or(Value::ZERO);
        if number % 2 == 0 {
            return plain;
        }
        let rest = out.fsub(1.0, plain);
        if self.is_signed_normalized { out.binary(Op::FMin(F32), rest, 1.0) } else { rest }
    }
}
