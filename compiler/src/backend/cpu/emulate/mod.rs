//! What a GPU has in hardware and a CPU lacks, written in plainer IR.

mod arithmetic;
mod control;
mod exponent;
mod math;
mod memory;
#[cfg(test)]
mod tests;

use crate::ir::{Builder, Float, Inst, Op, Value};

pub use math::ROUNDER;

/// Emits a replacement for `inst`, if it is a transcendental or works on a float's exponent.
pub fn lower(out: &mut Builder, inst: &Inst) -> Option<Value> {
    let [a, b, _] = inst.args;
    Some(match inst.op {
        Op::Exp2(float) => in_f32(out, float, a, math::exp2),
        Op::Log2(float) => in_f32(out, float, a, math::log2),
        Op::Sin(float) => in_f32(out, float, a, math::sin),
        Op::Cos(float) => in_f32(out, float, a, math::cos),
        Op::Ldexp(float) => exponent::ldexp(out, float, a, b),
        Op::FrexpMantissa(float) => exponent::frexp_mantissa(out, float, a),
        Op::FrexpExponent(float) => exponent::frexp_exponent(out, float, a),
        _ => return None,
    })
}

fn in_f32(out: &mut Builder, float: Float, x: Value, function: fn(&mut Builder, Value) -> Value) -> Value {
    if float == Float::F32 {
        return function(out, x);
    }
    let wide = out.op(Op::FConvert(float, Float::F32), &[x]);
    let result = function(out, wide);
    out.op(Op::FConvert(Float::F32, float), &[result])
}
