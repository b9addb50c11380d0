//! What each arithmetic operation computes. The constant folder and the interpreter share it.

use super::{Float, Op, Relation, Sign, Ty};
use half::f16;
use std::cmp::Ordering;

pub fn to_f64(float: Float, bits: u64) -> f64 {
    match float {
        Float::F16 => f16::from_bits(bits as u16).to_f64_const(),
        Float::F32 => f32::from_bits(bits as u32).into(),
        Float::F64 => f64::from_bits(bits),
    }
}

pub fn from_f64(float: Float, value: f64) -> u64 {
    match float {
        Float::F16 => f16::from_f32_const(round_to_odd(value)).to_bits().into(),
        Float::F32 => (value as f32).to_bits().into(),
        Float::F64 => value.to_bits(),
    }
}

/// Narrows so that a second, narrower rounding gives what a single one would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | 1)
}

/// Evaluates `op`, whose first operand has type `ty`. The caller masks the
/// result to its type. Gives `None` for what is not a function of scalar operands.
pub fn eval(op: Op, ty: Ty, [a, b, c]: [u64; 3]) -> Option<u64> {
    let signed = |bits: u64| if ty == Ty::B64 { bits as i64 } else { (bits as i32).into() };
    let count = b as u32 & (ty.dwords() * 32 - 1);
    let or_all_ones = |count: u32| if a == 0 { u64::MAX } else { count.into() };
    Some(match op {
        Op::Copy | Op::Lo => a,
        Op::Hi => a >> 32,
        Op::Pack64 => a | b << 32,
        Op::Pack16 => a & 0xffff | b << 16,
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b).unwrap_or(0),
        Op::UMod => a.checked_rem(b).unwrap_or(0),
        Op::SDiv | Op::SRem if b == 0 => 0,
        Op::SDiv => signed(a).wrapping_div(signed(b)) as u64,
        Op::SRem => signed(a).wrapping_rem(signed(b)) as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << count,
        Op::LShr => a >> count,
        Op::AShr => (signed(a) >> count) as u64,
        Op::ICmp(Sign::Unsigned, relation) => holds(relation, Some(a.cmp(&b))),
        Op::ICmp(Sign::Signed, relation) => holds(relation, Some(signed(a).cmp(&signed(b)))),
        Op::UMulHi => (a * b) >> 32,
        Op::SMulHi => ((signed(a) * signed(b)) >> 32) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed(a).min(signed(b)) as u64,
        Op::SMax => signed(a).max(signed(b)) as u64,
        Op::UBfe => a >> count & ((1 << (c & 31)) - 1),
        Op::SBfe if c & 31 == 0 => 0,
        Op::SBfe => (signed(a) >> count << (64 - (c & 31)) >> (64 - (c & 31))) as u64,
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => (a as u32).reverse_bits().into(),
        Op::TrailingZeros => or_all_ones(a.trailing_zeros()),
        Op::LeadingZeros => or_all_ones((a as u32).leading_zeros()),
        Op::Dot4(left, right) => {
            let byte = |sign, bits: u64, n: u64| match sign {
                Sign::Signed => i64::from((bits >> (8 * n)) as i8),
                Sign::Unsigned => i64::from((bits >> (8 * n)) as u8),
            };
            c.wrapping_add_signed((0..4).map(|n| byte(left, a, n) * byte(right, b, n)).sum())
        }
        Op::SToF(float) => from_f64(float, (a as i32).into()),
        Op::UToF(float) => from_f64(float, (a as u32).into()),
        _ => return eval_float(op, op.float_operands()?, [a, b, c]),
    })
}

/// The same, where the denormals of each `Float` that `flushes` names are zero, in and out.
#[inline]
pub fn with_flushing(op: Op, ty: Ty, operands: [u64; 3], flushes: impl Fn(Float) -> bool) -> Option<u64> {
    match op.float_operands().filter(|_| !matches!(op, Op::FNeg(_) | Op::FAbs(_))) {
        Some(float) => flushed(op, ty, float, operands, Float::ALL.map(flushes)),
        None => eval(op, ty, operands),
    }
}

fn flushed(op: Op, ty: Ty, float: Float, mut operands: [u64; 3], flushes: [bool; 3]) -> Option<u64> {
    let flush = |float: Float, bits: u64| {
        if flushes[float as usize] && bits & float.exponent_bits() == 0 { bits & float.sign_bit() } else { bits }
    };
    let floats = if op == Op::Ldexp(float) { 1 } else { 3 };
    operands[..floats].iter_mut().for_each(|bits| *bits = flush(float, *bits));
    let result = eval(op, ty, operands)?;
    Some(match op {
        Op::FCmp(..) | Op::FToS(_) | Op::FToU(_) | Op::FrexpExponent(_) => result,
        Op::FConvert(_, to) => flush(to, result),
        _ => flush(float, result),
    })
}

fn holds(relation: Relation, outcome: Option<Ordering>) -> u64 {
    let outcome = match outcome {
        Some(Ordering::Less) => Relation::LT,
        Some(Ordering::Equal) => Relation::EQ,
        Some(Ordering::Greater) => Relation::GT,
        None => Relation::UNORDERED,
    };
    relation.includes(outcome).into()
}

fn eval_float(op: Op, float: Float, bits: [u64; 3]) -> Option<u64> {
    let [a, b, c] = bits.map(|bits| to_f64(float, bits));
    let value = match op {
        Op::FNeg(_) => return Some(bits[0] ^ float.sign_bit()),
        Op::FAbs(_) => return Some(bits[0] & !float.sign_bit()),
        Op::FCmp(_, relation) => return Some(holds(relation, a.partial_cmp(&b))),
        Op::FConvert(_, to) => return Some(from_f64(to, a)),
        Op::FToS(_) => return Some(a as i32 as u64),
        Op::FToU(_) => return Some((a as u32).into()),
        Op::FrexpExponent(_) => return Some(libm::frexp(a).1 as u64),
        Op::FrexpMantissa(_) => libm::frexp(a).0,
        Op::Ldexp(_) => libm::ldexp(a, bits[1] as i32),
        Op::FAdd(_) => a + b,
        Op::FMul(_) => a * b,
        Op::Fma(Float::F32) => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma(_) => a.mul_add(b, c),
        Op::FDiv(_) => a / b,
        Op::FMin(_) if a == b => f64::from_bits(a.to_bits() | b.to_bits()),
        Op::FMax(_) if a == b => f64::from_bits(a.to_bits() & b.to_bits()),
        Op::FMin(_) => a.min(b),
        Op::FMax(_) => a.max(b),
        Op::Floor(_) => a.floor(),
        Op::Ceil(_) => a.ceil(),
        Op::Trunc(_) => a.trunc(),
        Op::RoundEven(_) => a.round_ties_even(),
        Op::Rcp(_) => 1.0 / a,
        Op::Rsq(_) => 1.0 / a.sqrt(),
        Op::Sqrt(_) => a.sqrt(),
        // The host's C library would make the code depend on the machine that compiled it.
        Op::Exp2(_) => libm::exp2(a),
        Op::Log2(_) => libm::log2(a),
        Op::Sin(_) => libm::sin(a),
        Op::Cos(_) => libm::cos(a),
        _ => return None,
    };
    Some(from_f64(float, if value.is_nan() { f64::NAN } else { value }))
}
