//! What x86-64 lacks for floats: `f16` arithmetic, and a denormal mode for each width.

use crate::backend::cpu::emulate;
use crate::ir::Float::{self, F16, F32, F64};
use crate::ir::{Builder, Denormals, Flags, Info, Inst, Op, Relation, Ty, Value};

/// Whether MXCSR flushes denormals, which it does for `f32` and `f64` alike. That is the default where only `f32`
/// would notice, since some processors take a hundred cycles over a denormal, even in an inactive lane.
pub fn machine_flushes(info: &Info, has_doubles: bool) -> bool {
    match [F32, F64].map(|float| info.denormals[float as usize]) {
        [Denormals::Preserve, _] | [_, Denormals::Preserve] if has_doubles => false,
        [Denormals::Preserve, _] => false,
        [Denormals::Flush, _] | [_, Denormals::Flush] => true,
        _ => !has_doubles,
    }
}

/// Lowers an operation on floats of this width.
pub fn lower(out: &mut Builder, inst: &Inst, float: Float) -> Option<Value> {
    let result_float = match inst.op {
        Op::FNeg(_) | Op::FAbs(_) => return None,
        Op::FCmp(..) | Op::FToS(_) | Op::FToU(_) | Op::FrexpExponent(_) => None,
        Op::FConvert(_, to) => Some(to),
        _ => Some(float),
    };
    let [flushes_operands, flushes_result] =
        [Some(float), result_float].map(|float| float.filter(|&float| must_flush(&out.info, inst.op, float)));
    if flushes_operands.or(flushes_result).is_none() {
        return expand(out, inst, float);
    }
    let mut inst = *inst;
    if flushes_operands.is_some() {
        let floats = if matches!(inst.op, Op::Ldexp(_)) { 1 } else { inst.op.arity() };
        inst.args[..floats].iter_mut().for_each(|operand| *operand = flush(out, float, *operand));
    }
    let result = expand(out, &inst, float).unwrap_or_else(|| out.emit(inst));
    Some(flushes_result.map_or(result, |float| flush(out, float, result)))
}

/// Whether the shader wants denormals flushed, and the machine would let them through `op`.
fn must_flush(info: &Info, op: Op, float: Float) -> bool {
    let only_chooses = matches!(op, Op::FMin(_) | Op::FMax(_) | Op::Scan(..));
    info.denormals[float as usize] == Denormals::Flush && (float == F16 || only_chooses || !machine_flushes(info, true))
}

fn flush(out: &mut Builder, float: Float, value: Value) -> Value {
    let exponent_bits = match float {
        F16 => 0x7c00,
        F32 => 0x7f80_0000,
        F64 => 0x7ff0_0000_0000_0000,
    };
    let (exponent, sign) = (out.op_imm(Op::And, value, exponent_bits), out.op_imm(Op::And, value, float.sign_bit()));
    let zero = out.constant(float.ty(), 0);
    let is_tiny = out.equal(exponent, zero);
    out.select(is_tiny, sign, value)
}

fn expand(out: &mut Builder, inst: &Inst, float: Float) -> Option<Value> {
    match inst.op {
        // The shader's own conversions round where they stand.
        Op::FConvert(..) => Some(out.emit(inst.with_flags(inst.flags | Flags::EXACT))),
        _ if float == F16 => Some(through_f32(out, inst)),
        Op::FDiv(F32) if let Some(reciprocal) = exact_reciprocal(out, inst.args[1]) => {
            Some(out.op_with(Op::FMul(F32), &[inst.args[0], reciprocal], inst.flags))
        }
        _ => emulate::lower(out, inst),
    }
}

/// That of a power of two, if neither is a denormal.
fn exact_reciprocal(out: &mut Builder, divisor: Value) -> Option<Value> {
    let divisor = f32::from_bits(out.bits(divisor)? as u32);
    let is_exact = divisor.to_bits() << 9 == 0 && divisor.is_normal() && divisor.recip().is_normal();
    is_exact.then(|| out.u32(divisor.recip().to_bits()))
}

/// `f32` has bits enough that rounding twice gives what rounding once would, for all but a fused multiply-add.
fn through_f32(out: &mut Builder, inst: &Inst) -> Value {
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
    let mut wide = Inst::new(op, inst.ty, &[]).with_flags(inst.flags);
    let sees_rounding = matches!(op, Op::FCmp(..) | Op::Floor(_) | Op::Ceil(_) | Op::Trunc(_) | Op::RoundEven(_));
    for n in 0..op.arity() {
        wide.args[n] = widen(out, inst.args[n], Flags::EXACT.when(sees_rounding || inst.flags.has(Flags::EXACT)));
    }
    let result = match op {
        Op::Fma(_) if inst.flags.has(Flags::EXACT) => fma_rounded_to_odd(out, wide.args),
        _ => emulate::lower(out, &wide).unwrap_or_else(|| out.emit(wide)),
    };
    if inst.ty == Ty::Bool { result } else { out.op_with(Op::FConvert(F32, F16), &[result], inst.flags) }
}

/// Unless `flags` are exact, selection may contract it with the rounding before it.
fn widen(out: &mut Builder, half: Value, flags: Flags) -> Value {
    let (op, operand) = match out.def(half).map(|def| (def.op, def.args[0])) {
        Some((Op::FNeg(F16), operand)) => (Op::FNeg(F32), widen(out, operand, flags)),
        Some((Op::FAbs(F16), operand)) => (Op::FAbs(F32), widen(out, operand, flags)),
        _ => return out.op_with(Op::FConvert(F16, F32), &[half], flags),
    };
    out.op(op, &[operand])
}

/// `a * b + c` of widened halves, with the last bit set if any were lost. Narrowing that rounds as one step would.
fn fma_rounded_to_odd(out: &mut Builder, [a, b, c]: [Value; 3]) -> Value {
    let add = |out: &mut Builder, x: Value, y: Value| out.op_with(Op::FAdd(F32), &[x, y], Flags::EXACT);
    let subtract = |out: &mut Builder, x: Value, y: Value| {
        let negated = out.op(Op::FNeg(F32), &[y]);
        add(out, x, negated)
    };
    let product = out.op_with(Op::FMul(F32), &[a, b], Flags::EXACT);
    let sum = add(out, product, c);
    // Knuth's two-sum: what rounding took from the sum, exactly.
    let addend_kept = subtract(out, sum, product);
    let product_kept = subtract(out, sum, addend_kept);
    let (addend_lost, product_lost) = (subtract(out, c, addend_kept), subtract(out, product, product_kept));
    let lost = add(out, addend_lost, product_lost);

    let signs = out.op(Op::Xor, &[sum, lost]);
    let overshoot = out.op_imm(Op::LShr, signs, 31);
    let truncated = out.op(Op::ISub, &[sum, overshoot]);
    let (is_inexact, odd) =
        (out.op(Op::FCmp(F32, Relation::NE), &[lost, Value::ZERO]), out.op_imm(Op::Or, truncated, 1));
    out.select(is_inexact, odd, sum)
}
