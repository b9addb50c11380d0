//! Expands, in IR, what x86-64 has no short way to do.

use super::shape::LOOSE;
use crate::ir::{Builder, Denormals, Flags, Float, Input, Inst, Op, Ty, Value};

const NARROW: Op = Op::FConvert(Float::F32, Float::F16);
const WIDEN: Op = Op::FConvert(Float::F16, Float::F32);

pub fn lower(out: &mut Builder, inst: &Inst) -> Option<Value> {
    let [a, b, c] = inst.args;
    Some(match inst.op {
        Op::Input(Input::LocalId(axis)) => return local_id(out, axis.into()),
        Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => divide(out, inst.op, a, b),
        Op::UBfe | Op::SBfe if !b.is_constant() || !c.is_constant() => field(out, inst.op, a, b, c),
        Op::TrailingZeros | Op::LeadingZeros => count_zeros(out, inst.op, a),
        Op::BitReverse => reverse_bits(out, a),
        Op::FNeg(_) | Op::FAbs(_) => return None,
        op if op == NARROW || op == WIDEN => {
            let converted = if inst.op == WIDEN { flush_half(out, a) } else { a };
            let converted = out.op_with(inst.op, &[converted], inst.flags);
            if inst.op == NARROW { flush_half(out, converted) } else { converted }
        }
        op if op.float_operands() == Some(Float::F16) => through_f32(out, inst),
        _ => return crate::emulate::lower(out, inst),
    })
}

/// In a workgroup with one row, `LocalId(0)` stays and stands for `LocalIndex`.
fn local_id(out: &mut Builder, axis: usize) -> Option<Value> {
    let sizes = out.info.workgroup_size;
    if sizes[1..] == [1, 1] {
        return (axis != 0).then_some(Value::ZERO);
    }
    let index = out.input(Input::LocalIndex);
    let position = divide_index(out, index, sizes[..axis].iter().product());
    let id = if sizes[axis].is_power_of_two() {
        out.op_imm(Op::And, position, u64::from(sizes[axis]) - 1)
    } else {
        let rows = divide_index(out, index, sizes[..=axis].iter().product());
        let before = out.op_imm(Op::IMul, rows, sizes[axis].into());
        out.op(Op::ISub, &[position, before])
    };
    out.assume(id, sizes[axis] - 1, 0);
    Some(id)
}

/// Exact while the index times the divisor is below 2^21, which a workgroup's limit ensures.
fn divide_index(out: &mut Builder, index: Value, divisor: u32) -> Value {
    if divisor.is_power_of_two() {
        return out.op_imm(Op::LShr, index, divisor.ilog2().into());
    }
    let scaled = out.op_imm(Op::IMul, index, (1u64 << 21).div_ceil(divisor.into()));
    out.op_imm(Op::LShr, scaled, 21)
}

/// Leaves only quotients, by a divisor that is not zero.
fn divide(out: &mut Builder, op: Op, dividend: Value, divisor: Value) -> Value {
    let one = out.u32(1);
    let (quotient_op, divisor) = if matches!(op, Op::UDiv | Op::UMod) {
        (Op::UDiv, out.op(Op::UMax, &[divisor, one]))
    } else {
        let is_zero = out.equal(divisor, Value::ZERO);
        (Op::SDiv, out.select(is_zero, one, divisor))
    };
    let quotient = out.op(quotient_op, &[dividend, divisor]);
    if op == quotient_op {
        return quotient;
    }
    let multiple = out.op(Op::IMul, &[quotient, divisor]);
    let remainder = out.op(Op::ISub, &[dividend, multiple]);
    if op == Op::UMod {
        out.assume(remainder, out.max(dividend).min(out.max(divisor).saturating_sub(1)), 0);
    }
    remainder
}

fn field(out: &mut Builder, op: Op, value: Value, offset: Value, width: Value) -> Value {
    let one = out.u32(1);
    let limit = out.op(Op::Shl, &[one, width]);
    let mask = out.op_imm(Op::ISub, limit, 1);
    let shifted = out.op(Op::LShr, &[value, offset]);
    let unsigned = out.op(Op::And, &[shifted, mask]);
    if op == Op::UBfe {
        return unsigned;
    }
    let sign = out.op_imm(Op::LShr, limit, 1);
    let biased = out.op(Op::Xor, &[unsigned, sign]);
    out.op(Op::ISub, &[biased, sign])
}

fn count_zeros(out: &mut Builder, op: Op, value: Value) -> Value {
    let rest = if op == Op::TrailingZeros {
        let negated = out.op(Op::ISub, &[Value::ZERO, value]);
        out.op(Op::Or, &[value, negated])
    } else {
        [1, 2, 4, 8, 16].into_iter().fold(value, |smeared, distance| {
            let shifted = out.op_imm(Op::LShr, smeared, distance);
            out.op(Op::Or, &[smeared, shifted])
        })
    };
    let zeros = out.not(rest);
    let (count, is_zero, all_ones) = (out.op(Op::BitCount, &[zeros]), out.equal(value, Value::ZERO), out.u32(u32::MAX));
    out.select(is_zero, all_ones, count)
}

fn reverse_bits(out: &mut Builder, value: Value) -> Value {
    [1, 2, 4, 8, 16].into_iter().fold(value, |value, distance| {
        let low_halves = u64::from(u32::MAX) / ((1 << distance) + 1);
        let (low, high) = (out.op_imm(Op::And, value, low_halves), out.op_imm(Op::LShr, value, distance));
        let swapped = [out.op_imm(Op::Shl, low, distance), out.op_imm(Op::And, high, low_halves)];
        out.op(Op::Or, &swapped)
    })
}

/// `f16` arithmetic in `f32`. Sums and products that may be fused pass their results on unrounded.
fn through_f32(out: &mut Builder, inst: &Inst) -> Value {
    const F32: Float = Float::F32;
    let op = match inst.op {
        Op::FAdd(_) => Op::FAdd(F32),
        Op::FMul(_) => Op::FMul(F32),
        Op::Fma(_) => Op::Fma(F32),
        Op::FDiv(_) => Op::FDiv(F32),
        Op::FMin(_) => Op::FMin(F32),
        Op::FMax(_) => Op::FMax(F32),
        Op::Floor(_) => Op::Floor(F32),
        Op::Ceil(_) => Op::Ceil(F32),
        Op::Trunc(_) => Op::Trunc(F32),
        Op::RoundEven(_) => Op::RoundEven(F32),
        Op::Rcp(_) => Op::Rcp(F32),
        Op::Rsq(_) => Op::Rsq(F32),
        Op::Sqrt(_) => Op::Sqrt(F32),
        Op::Exp2(_) => Op::Exp2(F32),
        Op::Log2(_) => Op::Log2(F32),
        Op::Sin(_) => Op::Sin(F32),
        Op::Cos(_) => Op::Cos(F32),
        Op::FCmp(_, relation) => Op::FCmp(F32, relation),
        op => unreachable!("{op:?} has no f16 form"),
    };
    let loose = matches!(op, Op::FAdd(_) | Op::FMul(_) | Op::Fma(_))
        && !inst.flags.has(Flags::EXACT)
        && out.info.denormals[Float::F16 as usize] != Denormals::Flush;
    let mut wide = Inst::new(op, inst.ty, &[]).with_flags(inst.flags);
    for n in 0..op.arity() {
        wide.args[n] = widen(out, inst.args[n], loose);
    }
    let result = lower(out, &wide).unwrap_or_else(|| out.emit(wide));
    if inst.ty == Ty::Bool {
        return result;
    }
    let narrow = out.emit(conversion(NARROW, result, loose));
    flush_half(out, narrow)
}

fn widen(out: &mut Builder, half: Value, loose: bool) -> Value {
    match out.def(half).copied() {
        Some(def) if def.op == NARROW && def.imm == LOOSE && loose => def.args[0],
        Some(def) if matches!(def.op, Op::FNeg(Float::F16) | Op::FAbs(Float::F16)) => {
            let operand = widen(out, def.args[0], loose);
            out.op(if def.op == Op::FNeg(Float::F16) { Op::FNeg(Float::F32) } else { Op::FAbs(Float::F32) }, &[operand])
        }
        _ => {
            let half = flush_half(out, half);
            out.emit(conversion(WIDEN, half, loose))
        }
    }
}

fn conversion(op: Op, value: Value, loose: bool) -> Inst {
    Inst::new(op, Ty::B32, &[value]).with_imm(if loose { LOOSE } else { 0 })
}

/// The conversion instructions keep `f16` denormals whatever MXCSR says.
fn flush_half(out: &mut Builder, half: Value) -> Value {
    if out.info.denormals[Float::F16 as usize] != Denormals::Flush {
        return half;
    }
    let (exponent, sign) = (out.op_imm(Op::And, half, 0x7c00), out.op_imm(Op::And, half, 0x8000));
    let is_tiny = out.equal(exponent, Value::ZERO);
    out.select(is_tiny, sign, half)
}
