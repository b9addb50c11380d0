//! `ldexp` and `frexp` for `F32` and `F64`. They are exact, and follow the machine's denormal mode.

use crate::ir::{Builder, Float, Op, Relation, Sign, Value};

/// A float's exponent field, within its highest dword.
#[derive(Clone, Copy)]
struct Field {
    offset: u32,
    width: u32,
    bias: i32,
}

impl Field {
    fn of(float: Float) -> Self {
        let width = if float == Float::F64 { 11 } else { 8 };
        Self { offset: 31 - width, width, bias: (1 << (width - 1)) - 1 }
    }
}

/// Enough to make any denormal normal.
const DENORMAL_SHIFT: i32 = 64;

pub fn ldexp(out: &mut Builder, float: Float, x: Value, exponent: Value) -> Value {
    let Field { offset, bias, .. } = Field::of(float);
    // Three normal powers of two span all that can matter. With the largest step taken last, an
    // earlier product is denormal only when the result is zero, so it is rounded once.
    let mut left = exponent;
    let steps = [(); 3].map(|()| {
        let step = out.clamp_signed(left, 1 - bias, bias);
        left = out.binary(Op::ISub, left, step);
        step
    });
    steps.into_iter().rev().fold(x, |product, step| {
        let biased = out.binary(Op::IAdd, step, bias);
        let high = out.binary(Op::Shl, biased, offset);
        let power = if float == Float::F64 { out.op(Op::Pack64, &[Value::ZERO, high]) } else { high };
        out.binary(Op::FMul(float), product, power)
    })
}

pub fn frexp_mantissa(out: &mut Builder, float: Float, x: Value) -> Value {
    let Field { offset, width, bias } = Field::of(float);
    let parts = Parts::of(out, float, x);
    let cleared = out.binary(Op::And, parts.high, !(((1u32 << width) - 1) << offset));
    let halved = out.binary(Op::Or, cleared, (bias - 1) << offset);
    let high = out.select(parts.ordinary, halved, parts.high);
    if float == Float::F32 {
        return high;
    }
    let low = out.unary(Op::Lo, parts.normalized);
    out.op(Op::Pack64, &[low, high])
}

pub fn frexp_exponent(out: &mut Builder, float: Float, x: Value) -> Value {
    let bias = Field::of(float).bias - 1;
    let parts = Parts::of(out, float, x);
    let bias = out.choose(parts.tiny, bias + DENORMAL_SHIFT, bias);
    let exponent = out.binary(Op::ISub, parts.biased, bias);
    out.choose(parts.ordinary, exponent, 0)
}

/// What both halves of `frexp` need.
struct Parts {
    /// The operand was zero or denormal, and has been scaled by `DENORMAL_SHIFT`.
    tiny: Value,
    normalized: Value,
    high: Value,
    biased: Value,
    /// Neither zero, infinite nor NaN.
    ordinary: Value,
}

impl Parts {
    fn of(out: &mut Builder, float: Float, x: Value) -> Self {
        let Field { offset, width, bias } = Field::of(float);
        let split = |out: &mut Builder, x: Value| {
            let high = if float == Float::F64 { out.unary(Op::Hi, x) } else { x };
            (high, out.field(Sign::Unsigned, high, offset, width))
        };
        let (_, biased) = split(out, x);
        let tiny = out.equal(biased, Value::ZERO);
        let scale = out.float(float, (1u128 << DENORMAL_SHIFT) as f64);
        let raised = out.binary(Op::FMul(float), x, scale);
        let normalized = out.select(tiny, raised, x);
        let (high, biased) = split(out, normalized);
        let above_zero = out.binary(Op::ISub, biased, 1);
        Self { tiny, normalized, high, biased, ordinary: out.unsigned_is(above_zero, Relation::LT, 2 * bias) }
    }
}
