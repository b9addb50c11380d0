//! Expands, in IR, what x86-64 has no short way to do.

use super::floats;
use crate::Stage;
use crate::backend::cpu::{emulate, image};
use crate::backend::queries;
use crate::ir::{Builder, Float, Input, Inst, Op, Relation, Sign, Value};

pub const NATIVE: &[Op] = &{
    use Op::*;
    [Extract, Select, ISub, And, Or, Xor, Not, Shl, LShr, AShr, ICmp(Sign::Signed, Relation::EQ), FNeg(Float::F32)]
};

pub fn lower(out: &mut Builder, inst: &Inst) -> Option<Value> {
    let [a, b, c] = inst.args;
    Some(match inst.op {
        Op::Input(Input::LocalId(axis)) => return local_id(out, axis.into()),
        Op::UDiv | Op::SDiv | Op::UMod | Op::SRem => divide(out, inst.op, a, b),
        Op::UBfe | Op::SBfe if !b.is_constant() || !c.is_constant() => field(out, inst.op, a, b, c),
        Op::TrailingZeros | Op::LeadingZeros => count_zeros(out, inst.op, a),
        Op::BufferSize => queries::buffer_size(out, a),
        Op::ImageQuery(dim, query) => queries::image_query(out, dim, query, a, b),
        Op::ImageAtomic(_, atomic) => image::atomic(out, atomic, inst),
        Op::IAdd | Op::IMul if out.info.stage == Stage::Fragment => return add_constant_last(out, inst),
        Op::BitReverse => reverse_bits(out, a),
        op if let Some(float) = op.float_operands() => return floats::lower(out, inst, float),
        Op::Scan(_, combine) if let Some(float) = combine.op().float_operands() => {
            return floats::lower(out, inst, float);
        }
        _ => return emulate::lower(out, inst),
    })
}

/// Then the hashes or places of neighbouring cells share all but their last step.
fn add_constant_last(out: &mut Builder, inst: &Inst) -> Option<Value> {
    let [a, b, _] = inst.args;
    if b.is_constant() != (inst.op == Op::IMul) {
        return None;
    }
    let split =
        |sum: Value, other: Value| out.args_of(sum, Op::IAdd).filter(|args| args[1].is_constant()).zip(Some(other));
    let ([variable, constant, _], other) = split(a, b).or_else(|| split(b, a))?;
    let shared = Inst::new(inst.op, inst.ty, &[variable, other]);
    let shared = add_constant_last(out, &shared).unwrap_or_else(|| out.emit(shared));
    let rest = if inst.op == Op::IMul { out.op(Op::IMul, &[constant, other]) } else { constant };
    Some(out.op(Op::IAdd, &[shared, rest]))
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
