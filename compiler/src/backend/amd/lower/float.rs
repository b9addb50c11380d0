//! Division, roots and transcendentals, to the precision and in the modes that the hardware lacks.

use crate::ir::{Builder, Denormals, Flags, Float, Inst, Op, Relation, Value};

pub fn lower(out: &mut Builder, inst: &Inst) -> Option<Value> {
    let [a, b, _] = inst.args;
    Some(match inst.op {
        Op::FDiv(Float::F64) => divide(out, a, b),
        Op::FDiv(float) => {
            let [dividend, divisor] = with_normal_divisor(out, float, [a, b]);
            let reciprocal = out.op_with(Op::Rcp(float), &[divisor], inst.flags);
            out.op_with(Op::FMul(float), &[dividend, reciprocal], inst.flags)
        }
        Op::Rcp(Float::F64) => {
            let one = out.float(Float::F64, 1.0);
            divide(out, one, a)
        }
        Op::Sqrt(Float::F64) => square_root(out, a, false),
        Op::Rsq(Float::F64) => square_root(out, a, true),
        op => return keeping_denormals(out, op, a),
    })
}

/// The transcendental unit flushes `f32` denormals in every mode. Where the shader wants them,
/// this moves the operand or the result out of their range by a factor of 2^24, and back.
fn keeping_denormals(out: &mut Builder, op: Op, value: Value) -> Option<Value> {
    const F32: Float = Float::F32;
    let (times, plus, scale) = (Op::FMul(F32), Op::FAdd(F32), f64::from(1 << 24));
    let (before, after) = match op {
        _ if out.info.denormals[F32 as usize] != Denormals::Preserve => return None,
        Op::Rcp(F32) => {
            let factor = divisor_scale(out, F32, value);
            let scaled = out.op_with(times, &[value, factor], Flags::EXACT);
            let reciprocal = out.op_with(op, &[scaled], Flags::EXACT);
            return Some(out.op_with(times, &[reciprocal, factor], Flags::EXACT));
        }
        Op::Sin(F32) => {
            let is_tiny = magnitude_is(out, F32, value, Relation::LT, f64::from(f32::MIN_POSITIVE) * scale);
            let sine = out.op_with(op, &[value], Flags::EXACT);
            return Some(out.select(is_tiny, value, sine));
        }
        Op::Sqrt(F32) => ((times, scale), (times, 1.0 / 4096.0)),
        Op::Rsq(F32) => ((times, scale), (times, 4096.0)),
        Op::Log2(F32) => ((times, scale), (plus, -24.0)),
        Op::Exp2(F32) => ((plus, 24.0), (times, 1.0 / scale)),
        _ => return None,
    };
    let is_tiny = if op == Op::Exp2(F32) {
        let limit = out.float(F32, -126.0);
        out.op(Op::FCmp(F32, Relation::LT), &[value, limit])
    } else {
        magnitude_is(out, F32, value, Relation::LT, f32::MIN_POSITIVE.into())
    };
    let adjust = |out: &mut Builder, value: Value, (step, amount): (Op, f64)| {
        let amount = out.float(F32, amount);
        let adjusted = out.op_with(step, &[value, amount], Flags::EXACT);
        out.select(is_tiny, adjusted, value)
    };
    let operand = adjust(out, value, before);
    let result = out.op_with(op, &[operand], Flags::EXACT);
    Some(adjust(out, result, after))
}

fn magnitude_is(out: &mut Builder, float: Float, value: Value, relation: Relation, limit: f64) -> Value {
    let operands = [out.op(Op::FAbs(float), &[value]), out.float(float, limit)];
    out.op(Op::FCmp(float, relation), &operands)
}

/// The power of two that makes both a divisor and its reciprocal normal numbers.
fn divisor_scale(out: &mut Builder, float: Float, divisor: Value) -> Value {
    let (least_normal, precision) =
        [(half::f16::MIN_POSITIVE.to_f64_const(), 11), (f32::MIN_POSITIVE.into(), 24), (f64::MIN_POSITIVE, 53)]
            [float as usize];
    let is_tiny = magnitude_is(out, float, divisor, Relation::LT, least_normal);
    let is_huge = magnitude_is(out, float, divisor, Relation::GT, 1.0 / least_normal);
    let [up, down, one] = [(1u64 << precision) as f64, 0.25, 1.0].map(|number| out.float(float, number));
    let unless_tiny = out.select(is_huge, down, one);
    out.select(is_tiny, up, unless_tiny)
}

/// A division multiplies by a reciprocal, which overflows for a denormal and may be one itself.
fn with_normal_divisor(out: &mut Builder, float: Float, operands: [Value; 2]) -> [Value; 2] {
    if out.info.denormals[float as usize] != Denormals::Preserve {
        return operands;
    }
    let factor = divisor_scale(out, float, operands[1]);
    operands.map(|operand| out.op_with(Op::FMul(float), &[operand, factor], Flags::EXACT))
}

const MUL: Op = Op::FMul(Float::F64);

/// `c - a * b`
fn residual(out: &mut Builder, a: Value, b: Value, c: Value) -> Value {
    let negated = out.op(Op::FNeg(Float::F64), &[a]);
    out.op(Op::Fma(Float::F64), &[negated, b, c])
}

/// Newton's steps turn zeros and infinities into NaN; the estimate is right for those.
fn unless_nan(out: &mut Builder, refined: Value, estimate: Value) -> Value {
    let is_number = out.op(Op::FCmp(Float::F64, Relation::ORDERED), &[refined, refined]);
    out.select(is_number, refined, estimate)
}

/// The hardware's double reciprocal has only a float's precision.
fn divide(out: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let [dividend, divisor] = with_normal_divisor(out, Float::F64, [dividend, divisor]);
    let (one, estimate) = (out.float(Float::F64, 1.0), out.op(Op::Rcp(Float::F64), &[divisor]));
    let error = residual(out, divisor, estimate, one);
    let reciprocal = out.op(Op::Fma(Float::F64), &[error, estimate, estimate]);
    let quotient = out.op(MUL, &[dividend, reciprocal]);
    let rest = residual(out, divisor, quotient, dividend);
    let refined = out.op(Op::Fma(Float::F64), &[rest, reciprocal, quotient]);
    let rough = out.op(MUL, &[dividend, estimate]);
    unless_nan(out, refined, rough)
}

/// Goldschmidt's iteration, which refines the root and half its inverse together.
fn square_root(out: &mut Builder, value: Value, inverse: bool) -> Value {
    let (half, estimate) = (out.float(Float::F64, 0.5), out.op(Op::Rsq(Float::F64), &[value]));
    let mut pair = [value, half].map(|factor| out.op(MUL, &[factor, estimate]));
    for _ in 0..2 {
        let error = residual(out, pair[0], pair[1], half);
        pair = pair.map(|term| out.op(Op::Fma(Float::F64), &[term, error, term]));
    }
    let [root, half_inverse] = pair;
    if inverse {
        let refined = out.op_imm(MUL, half_inverse, 2f64.to_bits());
        return unless_nan(out, refined, estimate);
    }
    let rest = residual(out, root, root, value);
    let refined = out.op(Op::Fma(Float::F64), &[rest, half_inverse, root]);
    let rough = out.op(Op::Sqrt(Float::F64), &[value]);
    unless_nan(out, refined, rough)
}
