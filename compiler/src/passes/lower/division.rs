//! Integer division, in terms of what machines have.

use crate::ir::{Builder, Flags, Float, Op, Relation, Sign, Ty, Value};

/// Expands `UDiv`, `UMod`, `SDiv` or `SRem`.
pub fn expand(out: &mut Builder, op: Op, dividend: Value, divisor: Value) -> Value {
    let wants_quotient = matches!(op, Op::UDiv | Op::SDiv);
    if matches!(op, Op::UDiv | Op::UMod) {
        return unsigned(out, wants_quotient, dividend, divisor);
    }
    let top = u64::from(out.ty(dividend).dwords()) * 32 - 1;
    let [dividend_sign, divisor_sign] = [dividend, divisor].map(|value| out.op_imm(Op::AShr, value, top));
    if let Some(divisor) = out.bits(divisor).filter(|&bits| bits.is_power_of_two() && bits >> top == 0) {
        // Rounds toward zero by adding divisor - 1 to a negative dividend.
        let bias = out.op_imm(Op::And, dividend_sign, divisor - 1);
        let biased = out.op(Op::IAdd, &[dividend, bias]);
        if wants_quotient {
            return out.op_imm(Op::AShr, biased, divisor.trailing_zeros().into());
        }
        let multiple = out.op_imm(Op::And, biased, !(divisor - 1));
        return out.op(Op::ISub, &[dividend, multiple]);
    }
    if let Some(bits @ 3..0x8000_0000) = out.bits(divisor).filter(|_| top == 31) {
        let quotient = signed_by_constant(out, dividend, bits as u32, dividend_sign);
        return if wants_quotient { quotient } else { remainder(out, dividend, divisor, quotient) };
    }
    let magnitudes = [negate_if(out, dividend, dividend_sign), negate_if(out, divisor, divisor_sign)];
    out.assume(magnitudes[0], 1 << 31, 0);
    let magnitude = unsigned(out, wants_quotient, magnitudes[0], magnitudes[1]);
    let sign = if wants_quotient { out.op(Op::Xor, &[dividend_sign, divisor_sign]) } else { dividend_sign };
    negate_if(out, magnitude, sign)
}

/// `sign` is zero or all ones.
fn negate_if(out: &mut Builder, value: Value, sign: Value) -> Value {
    let flipped = out.op(Op::Xor, &[value, sign]);
    out.op(Op::ISub, &[flipped, sign])
}

fn unsigned(out: &mut Builder, wants_quotient: bool, dividend: Value, divisor: Value) -> Value {
    match out.bits(divisor) {
        Some(0) => divisor,
        Some(bits) if bits.is_power_of_two() => {
            out.op(if wants_quotient { Op::UDiv } else { Op::UMod }, &[dividend, divisor])
        }
        _ if out.ty(dividend) == Ty::B64 => wide(out, wants_quotient, dividend, divisor),
        None => by_reciprocal(out, wants_quotient, dividend, divisor),
        Some(bits) => {
            let max = out.max(dividend);
            let quotient = by_constant(out, dividend, bits as u32);
            out.assume(quotient, max / bits as u32, 0);
            if wants_quotient {
                return quotient;
            }
            let remainder = remainder(out, dividend, divisor, quotient);
            out.assume(remainder, bits as u32 - 1, 0);
            remainder
        }
    }
}

fn remainder(out: &mut Builder, dividend: Value, divisor: Value, quotient: Value) -> Value {
    let multiple = out.op(Op::IMul, &[quotient, divisor]);
    out.op(Op::ISub, &[dividend, multiple])
}

/// Granlund and Montgomery's multiplication, with the smallest factor that the dividend's bound allows.
fn by_constant(out: &mut Builder, dividend: Value, divisor: u32) -> Value {
    let max = u128::from(out.max(dividend));
    let factor = |shift: u32| (1u128 << shift).div_ceil(divisor.into());
    let is_exact = |&shift: &u32| (factor(shift) * u128::from(divisor) - (1 << shift)) * max < 1 << shift;
    let shift = (0..64).find(is_exact).unwrap_or(64);
    if shift < 32 && factor(shift) * max < 1 << 32 {
        let product = out.op_imm(Op::IMul, dividend, factor(shift) as u64);
        return out.op_imm(Op::LShr, product, shift.into());
    }
    let shift = shift.max(32);
    let high = out.op_imm(Op::UMulHi, dividend, factor(shift) as u64);
    if factor(shift) < 1 << 32 {
        return out.op_imm(Op::LShr, high, (shift - 32).into());
    }
    // The factor has 33 bits: add the dividend for the top one, without overflow.
    let rest = out.op(Op::ISub, &[dividend, high]);
    let half = out.op_imm(Op::LShr, rest, 1);
    let sum = out.op(Op::IAdd, &[half, high]);
    out.op_imm(Op::LShr, sum, (shift - 33).into())
}

/// Their signed form, for a positive divisor that is no power of two. The product rounds down, so a
/// negative one is corrected by its sign.
fn signed_by_constant(out: &mut Builder, dividend: Value, divisor: u32, sign: Value) -> Value {
    let factor = |shift: u32| (1u64 << shift).div_ceil(divisor.into());
    let is_exact = |&shift: &u32| factor(shift) * u64::from(divisor) - (1 << shift) <= 1 << (shift - 31);
    let shift = (32..62).find(is_exact).unwrap_or(62);
    let mut high = out.op_imm(Op::SMulHi, dividend, factor(shift));
    if factor(shift) >= 1 << 31 {
        // The multiplication took the factor as negative.
        high = out.op(Op::IAdd, &[high, dividend]);
    }
    let floor = out.op_imm(Op::AShr, high, (shift - 32).into());
    out.op(Op::ISub, &[floor, sign])
}

/// Rodeheffer's "Software Integer Division": a float estimate of 2^32 / divisor, one Newton step,
/// and two corrections.
fn by_reciprocal(out: &mut Builder, wants_quotient: bool, dividend: Value, divisor: Value) -> Value {
    // Far enough below 2^32 that the estimate stays low for any reciprocal within 2 ULP.
    let scale = out.float(Float::F32, 4294965248.0);
    let as_float = out.op(Op::UToF(Float::F32), &[divisor]);
    let reciprocal = out.op_with(Op::Rcp(Float::F32), &[as_float], Flags::EXACT);
    let scaled = out.op_with(Op::FMul(Float::F32), &[reciprocal, scale], Flags::EXACT);
    let estimate = out.op(Op::FToU(Float::F32), &[scaled]);
    let negated = out.op(Op::ISub, &[Value::ZERO, divisor]);
    let error = out.op(Op::IMul, &[negated, estimate]);
    let step = out.op(Op::UMulHi, &[estimate, error]);
    let inverse = out.op(Op::IAdd, &[estimate, step]);

    let mut quotient = out.op(Op::UMulHi, &[dividend, inverse]);
    let mut rest = remainder(out, dividend, divisor, quotient);
    for _ in 0..2 {
        if wants_quotient {
            let short = out.compare(Sign::Unsigned, Relation::GE, rest, divisor);
            let one = out.u32(1);
            let carry = out.select(short, one, Value::ZERO);
            quotient = out.op(Op::IAdd, &[quotient, carry]);
        }
        // A remainder that is already small enough wraps around to something larger.
        let less = out.op(Op::ISub, &[rest, divisor]);
        rest = out.op(Op::UMin, &[rest, less]);
    }
    if wants_quotient { quotient } else { rest }
}

/// Long division, a bit at a time, unless both operands fit 32 bits in every lane.
fn wide(out: &mut Builder, wants_quotient: bool, dividend: Value, divisor: Value) -> Value {
    let [[dividend_low, dividend_high], [divisor_low, divisor_high]] =
        [dividend, divisor].map(|value| out.halves(value));
    let high = out.op(Op::Or, &[dividend_high, divisor_high]);
    // One choice for the whole wave needs no mask, and costs no more than a wave that takes both ways.
    let is_wide = out.compare(Sign::Unsigned, Relation::NE, high, Value::ZERO);
    let wide_lanes = out.op(Op::Ballot, &[is_wide]);
    let none = out.constant(out.ty(wide_lanes), 0);
    let fits = out.equal(wide_lanes, none);
    let narrow = |out: &mut Builder| {
        let result = unsigned(out, wants_quotient, dividend_low, divisor_low);
        [out.widen(Sign::Unsigned, result)]
    };
    let long = |out: &mut Builder| {
        let (zero, bits) = (out.u64(0), out.u32(64));
        let region = out.open_loop(&[dividend, zero, bits]);
        // The dividend shifts out of `digits` as the quotient shifts in.
        let [digits, rest, left] = [0, 1, 2].map(|n| region.phi(n));
        let done = out.equal(left, Value::ZERO);
        out.jump_if(done, region, &[if wants_quotient { digits } else { rest }]);
        let overflows = out.compare(Sign::Signed, Relation::LT, rest, zero);
        let (doubled, digit) = (out.op_imm(Op::Shl, rest, 1), out.op_imm(Op::LShr, digits, 63));
        let rest = out.op(Op::Or, &[doubled, digit]);
        let enough = out.compare(Sign::Unsigned, Relation::GE, rest, divisor);
        let goes = out.op(Op::Or, &[overflows, enough]);
        let (less, shifted) = (out.op(Op::ISub, &[rest, divisor]), out.op_imm(Op::Shl, digits, 1));
        let with_one = out.op_imm(Op::Or, shifted, 1);
        let next = [out.select(goes, with_one, shifted), out.select(goes, less, rest), out.op_imm(Op::ISub, left, 1)];
        out.repeat(&next);
        [out.close()[0]]
    };
    out.if_else(fits, narrow, long)[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_division_by_a_constant_is_exact() {
        let mut out = Builder::default();
        out.start_shader(32);
        let near_powers = (2..31).flat_map(|log| [(1 << log) - 1, (1 << log) + 1]);
        for divisor in (3..700).chain(near_powers).chain([641 * 6700, 715_827_883, i32::MAX]) {
            let last = i32::MAX / divisor * divisor;
            let edges = [0, 1, divisor - 1, divisor, last - 1, last, i32::MAX];
            for dividend in edges.into_iter().flat_map(|edge| [edge, -edge, -edge - 1]) {
                let [a, b] = [dividend, divisor].map(|number| out.u32(number as u32));
                let results = [Op::SDiv, Op::SRem].map(|op| expand(&mut out, op, a, b));
                let results = results.map(|result| out.bits(result).unwrap() as i32);
                assert_eq!(results, [dividend / divisor, dividend % divisor], "{dividend} by {divisor}");
            }
        }
    }
}
