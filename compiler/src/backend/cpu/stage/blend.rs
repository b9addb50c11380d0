//! Vulkan's blend equations.

use super::state_field;
use crate::backend::cpu::texel::Texel;
use crate::backend::cpu::texel::encode::nearest_integer;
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
    let terms = Terms::new(out, numeric, sources, destination);
    from_fn(|component| terms.solve(out, equation_of(blend, component), component, None, destination[component]))
}

/// The same for an unsigned normalized channel, counted in its steps, which saves scaling it down and up again.
pub struct InSteps(Blend, Terms);

impl InSteps {
    pub fn new(out: &mut Builder, blend: Blend, sources: &Sources, destination: Texel) -> Self {
        Self(blend, Terms::new(out, Numeric::Unorm, sources, destination))
    }

    /// `stored` and the result are integers up to `largest`.
    pub fn solve(&self, out: &mut Builder, component: usize, stored: Value, largest: u32) -> Value {
        let (equation, stored) = (equation_of(self.0, component), out.unary(Op::SToF(F32), stored));
        let mut result = self.1.solve(out, equation, component, Some(largest as f32), stored);
        let factors = [equation.source, equation.destination];
        let is_mean =
            pair_of(factors[0]).is_some() && pair_of(factors[0]) == pair_of(factors[1]) && factors[0] != factors[1];
        match equation.op {
            SUBTRACT | REVERSE_SUBTRACT => result = out.binary(Op::FMax(F32), result, 0.0),
            MIN | MAX => {}
            _ if is_mean || factors.contains(&ZERO) => {}
            _ => result = out.binary(Op::FMin(F32), result, largest as f32),
        }
        nearest_integer(out, result)
    }
}

fn equation_of(blend: Blend, component: usize) -> Equation {
    if component == ALPHA { blend.alpha } else { blend.color }
}

/// Most factors come in pairs: a number, and one less that number.
fn pair_of(factor: u8) -> Option<usize> {
    number_among_pairs(factor).map(|number| number / 2)
}

fn number_among_pairs(factor: u8) -> Option<usize> {
    match factor {
        ZERO | ONE | SOURCE_ALPHA_SATURATE => None,
        _ => Some(usize::from(factor - if factor < SOURCE_ALPHA_SATURATE { 2 } else { 3 })),
    }
}

impl Terms {
    fn new(out: &mut Builder, numeric: Numeric, sources: &Sources, destination: Texel) -> Self {
        let constant = from_fn(|n| state_field(out, Ty::B32, offset_of!(FragmentState, blend_constants) + 4 * n));
        let [source, second, constant] = [sources.first, sources.second, constant].map(|color| match numeric {
            Numeric::Unorm | Numeric::Srgb => color.map(|number| out.clamp_float(number, 0.0, 1.0)),
            Numeric::Snorm => color.map(|number| out.clamp_float(number, -1.0, 1.0)),
            _ => color,
        });
        Self { source, second, destination, constant, is_signed_normalized: numeric == Numeric::Snorm }
    }

    /// With a scale, `destination` and the result are that many times their numbers.
    fn solve(
        &self,
        out: &mut Builder,
        equation: Equation,
        component: usize,
        scale: Option<f32>,
        mut destination: Value,
    ) -> Value {
        let scaled = |out: &mut Builder, number: Value| scale.map_or(number, |scale| out.fmul(number, scale));
        let mut source = self.source[component];
        match equation.op {
            MIN | MAX => {
                let source = scaled(out, source);
                return out.binary(if equation.op == MIN { Op::FMin(F32) } else { Op::FMax(F32) }, source, destination);
            }
            SUBTRACT => destination = out.unary(Op::FNeg(F32), destination),
            REVERSE_SUBTRACT => source = out.unary(Op::FNeg(F32), source),
            _ => {}
        }
        // A term with a factor of zero is left out, even if it is infinite.
        let first = (equation.source != ZERO).then(|| match self.factor(out, equation.source, component) {
            // The channels mostly share their factor.
            Some(factor) => {
                let factor = scaled(out, factor);
                out.fmul(source, factor)
            }
            None => scaled(out, source),
        });
        if equation.destination == ZERO {
            return first.unwrap_or(Value::ZERO);
        }
        match (first, self.factor(out, equation.destination, component)) {
            (None, None) => destination,
            (None, Some(factor)) => out.fmul(destination, factor),
            (Some(first), None) => out.fadd(destination, first),
            (Some(first), Some(factor)) => out.fma(destination, factor, first),
        }
    }

    /// `None` stands for one.
    fn factor(&self, out: &mut Builder, factor: u8, component: usize) -> Option<Value> {
        let Self { source, second, destination, constant, .. } = self;
        if factor == SOURCE_ALPHA_SATURATE && component != ALPHA {
            let room = out.fsub(1.0, destination[ALPHA]);
            return Some(out.binary(Op::FMin(F32), source[ALPHA], room));
        }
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
        let number = number_among_pairs(factor)?;
        let plain = pairs.get(number / 2).copied().unwrap_or(Value::ZERO);
        if number % 2 == 0 {
            return Some(plain);
        }
        let rest = out.fsub(1.0, plain);
        Some(if self.is_signed_normalized { out.binary(Op::FMin(F32), rest, 1.0) } else { rest })
    }
}
