//! What a GPU has in hardware and a CPU lacks, written in plainer IR.

mod arithmetic;
mod control;
mod exponent;
mod image;
mod math;
#[cfg(test)]
mod tests;

use crate::ir::{Builder, Float, Inst, Op, Value};

/// Emits a replacement for `inst`, if it is a transcendental, works on a float's exponent, or
/// touches an image. For `Rewriter::replace_each`.
///
/// Image operations bring branches and loops of their own, so this must precede `uniformity`.
/// They also add to `Info::tables`.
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
        Op::ImageLoad(dim) => image::load(out, dim, inst),
        Op::ImageStore(dim) => image::store(out, dim, inst),
        Op::ImageAtomic(dim, atomic) => image::atomic(out, dim, atomic, inst),
        Op::ImageSample(dim) => image::sample(out, dim, inst),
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
