//! `SPV_AMD_shader_trinary_minmax`, in minima and maxima of two. The AMD back end joins those again.

use super::integers::Integers;
use crate::ir::{Op, Sign, Value};
use crate::spirv::Translator;
use crate::spirv::module::values::Computation;
use crate::spirv::refusal::{Result, invalid};
use ::spirv::SpvAmdShaderTrinaryMinmaxOp::{self as Trinary, *};

#[derive(Clone, Copy)]
enum Extreme {
    Least,
    Greatest,
}

impl Translator<'_> {
    pub fn trinary(&mut self, c: Computation, number: u32) -> Result<()> {
        let op =
            Trinary::from_u32(number).ok_or_else(|| invalid(format_args!("the set has no instruction {number}")))?;
        let shape = self.shape(c.ty)?;
        if matches!(op, FMin3AMD | FMax3AMD | FMid3AMD) {
            let mode = self.float_mode(c.id, shape.scalar)?;
            return self.each(c, shape, |out, operands| {
                choose(op, operands, |extreme, a, b| match extreme {
                    Extreme::Least => mode.on(out).op(Op::FMin, &[a, b]),
                    Extreme::Greatest => mode.on(out).op(Op::FMax, &[a, b]),
                })
            });
        }
        let sign = if matches!(op, UMin3AMD | UMax3AMD | UMid3AMD) { Sign::Unsigned } else { Sign::Signed };
        self.each(c, shape.integers()?, |out, operands| {
            choose(op, operands, |extreme, a, b| match extreme {
                Extreme::Least => Integers::new(out, shape.scalar).min(sign, a, b),
                Extreme::Greatest => Integers::new(out, shape.scalar).max(sign, a, b),
            })
        })
    }
}

fn choose(op: Trinary, [a, b, c]: [Value; 3], mut of_two: impl FnMut(Extreme, Value, Value) -> Value) -> Value {
    let extreme = match op {
        FMin3AMD | UMin3AMD | SMin3AMD => Extreme::Least,
        FMax3AMD | UMax3AMD | SMax3AMD => Extreme::Greatest,
        FMid3AMD | UMid3AMD | SMid3AMD => {
            let (low, high) = (of_two(Extreme::Least, a, b), of_two(Extreme::Greatest, a, b));
            let capped = of_two(Extreme::Least, high, c);
            return of_two(Extreme::Greatest, low, capped);
        }
    };
    let first = of_two(extreme, a, b);
    of_two(extreme, first, c)
}
