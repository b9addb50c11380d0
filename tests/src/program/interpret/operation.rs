//! The reference's operations on scalars. `None` is a result that Vulkan leaves open.

use crate::scalar::{Operation, Type, compare_floats, evaluate_integer};
use spirv::{GlslStd450Op as Glsl, Op};

/// Zero or normal: a float that no default mode may flush or assume away.
fn is_ordinary(ty: Type, value: f64) -> bool {
    let (least, most, _) = ty.float_limits();
    value == 0.0 || (least..=most).contains(&value.abs())
}

/// A small integer, which no rounding, fusing or reordering can change. The sign of a zero may.
fn exact(ty: Type, value: f64) -> Option<u64> {
    let limit = if ty.bits() == 16 { 2048.0 } else { 1048576.0 };
    (value.fract() == 0.0 && value.abs() <= limit).then(|| ty.encode_float(value))
}

/// The result in double precision, which rounds to a narrower type as the true one does.
fn float_result(operation: Operation, from: Type, operands: [u64; 4]) -> Option<f64> {
    let [a, b, c, _] = operands.map(|bits| from.decode_float(bits));
    [a, b, c].iter().all(|&value| is_ordinary(from, value)).then_some(())?;
    Some(match operation {
        Operation::Core(Op::FAdd) => a + b,
        Operation::Core(Op::FSub) => a - b,
        Operation::Core(Op::FMul) => a * b,
        Operation::Core(Op::FMod) => (b == 1.0).then(|| a - a.floor())?,
        Operation::Core(Op::FNegate) => -a,
        Operation::Core(Op::FConvert) => a,
        Operation::Core(Op::ConvertFToS) | Operation::Glsl(Glsl::Trunc) => a.trunc(),
        Operation::Glsl(Glsl::Floor) => a.floor(),
        Operation::Glsl(Glsl::Ceil) => a.ceil(),
        Operation::Glsl(Glsl::RoundEven) => a.round_ties_even(),
        Operation::Glsl(Glsl::Fract) => a - a.floor(),
        Operation::Glsl(Glsl::FAbs) => a.abs(),
        Operation::Glsl(Glsl::FMin) => a.min(b),
        Operation::Glsl(Glsl::FMax) => a.max(b),
        Operation::Glsl(Glsl::FClamp) => (b <= c).then(|| a.clamp(b, c))?,
        Operation::Glsl(Glsl::Fma) => a * b + c,
        _ => panic!("programs do not use {operation}"),
    })
}

/// A comparison that comes out the same whether or not denormals are flushed.
fn compare(op: Op, ty: Type, a: f64, b: f64) -> Option<u64> {
    let flushed = |value: f64| if is_ordinary(ty, value) { value } else { 0.0 };
    let result = compare_floats(op, a, b)?;
    (a.is_finite() && b.is_finite() && compare_floats(op, flushed(a), flushed(b))? == result).then_some(result.into())
}

/// An operation that must not round.
pub fn evaluate(operation: Operation, from: Type, to: Type, operands: [u64; 4]) -> Option<u64> {
    match (operation, from, to) {
        (Operation::Core(Op::Bitcast), ..) => Some(operands[0]),
        (Operation::Core(Op::ConvertUToF), ..) => exact(to, operands[0] as f64),
        (Operation::Core(Op::ConvertSToF), ..) => exact(to, from.signed(operands[0]) as f64),
        (_, Type::Bool | Type::Int(_), _) => evaluate_integer(operation, from, operands).map(|value| value & to.mask()),
        (Operation::Core(op), _, Type::Bool) => {
            compare(op, from, from.decode_float(operands[0]), from.decode_float(operands[1]))
        }
        (_, _, Type::Int(_)) => {
            let value = float_result(operation, from, operands)?;
            let bits = value as i64 as u64 & to.mask();
            (to.signed(bits) as f64 == value).then_some(bits)
        }
        (Operation::Core(Op::FNegate) | Operation::Glsl(Glsl::FAbs | Glsl::FMin | Glsl::FMax), ..) => {
            Some(to.encode_float(float_result(operation, from, operands)?))
        }
        _ => exact(to, float_result(operation, from, operands)?),
    }
}

/// A float operation, rounded once to nearest.
pub fn evaluate_rounded(operation: Operation, from: Type, to: Type, operands: [u64; 4]) -> Option<u64> {
    let bits = to.encode_float(float_result(operation, from, operands)?);
    is_ordinary(to, to.decode_float(bits)).then_some(bits)
}
