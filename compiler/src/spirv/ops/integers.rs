//! Integer operations of every width, in terms of the IR's 32- and 64-bit ones.
//!
//! An 8- or 16-bit integer has garbage above it, so it is extended wherever high bits would matter.

use crate::ir::{Builder, Op, Relation, Sign, Ty, Value};
use crate::spirv::module::types::Scalar;

pub struct Integers<'b> {
    out: &'b mut Builder,
    bits: u32,
    ty: Ty,
}

impl<'b> Integers<'b> {
    #[inline]
    pub fn new(out: &'b mut Builder, scalar: Scalar) -> Self {
        Self { out, bits: scalar.bits(), ty: scalar.ty() }
    }

    fn constant(&mut self, bits: u64) -> Value {
        self.out.constant(self.ty, bits)
    }

    /// The same number with clean high bits.
    #[inline]
    pub fn extend(&mut self, sign: Sign, value: Value) -> Value {
        if self.bits < 32 { self.out.field(sign, value, 0, self.bits) } else { value }
    }

    #[inline]
    pub fn resize(&mut self, sign: Sign, value: Value, to: Scalar) -> Value {
        let value = if to.bits() > self.bits { self.extend(sign, value) } else { value };
        match (self.ty, to.ty()) {
            (Ty::B32, Ty::B64) => self.out.widen(sign, value),
            (Ty::B64, Ty::B32) => self.out.op(Op::Lo, &[value]),
            _ => value,
        }
    }

    /// An operation that reads all the bits of both operands.
    #[inline]
    pub fn extended(&mut self, op: Op, sign: Sign, a: Value, b: Value) -> Value {
        let operands = [self.extend(sign, a), self.extend(sign, b)];
        self.out.op(op, &operands)
    }

    #[inline]
    pub fn compare(&mut self, sign: Sign, relation: Relation, a: Value, b: Value) -> Value {
        self.extended(Op::ICmp(sign, relation), sign, a, b)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.constant(0);
        self.out.op(Op::ISub, &[zero, value])
    }

    fn is_negative(&mut self, value: Value) -> Value {
        let zero = self.constant(0);
        self.compare(Sign::Signed, Relation::LT, value, zero)
    }

    /// The remainder with the sign of the divisor.
    pub fn modulo(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = (self.extend(Sign::Signed, a), self.extend(Sign::Signed, b));
        let divisor = self.out.bits(b).filter(|&bits| bits <= self.ty.ones() >> 1);
        if let Some(divisor) = divisor.filter(|divisor| divisor.is_power_of_two()) {
            return self.out.op_imm(Op::And, a, divisor - 1);
        }
        let remainder = self.out.op(Op::SRem, &[a, b]);
        let wrong_sign = if divisor.is_some() {
            self.is_negative(remainder)
        } else {
            let (signs, zero) = (self.out.op(Op::Xor, &[a, b]), self.constant(0));
            let tests = [self.is_negative(signs), self.out.compare(Sign::Unsigned, Relation::NE, remainder, zero)];
            self.out.op(Op::And, &tests)
        };
        let corrected = self.out.op(Op::IAdd, &[remainder, b]);
        self.out.select(wrong_sign, corrected, remainder)
    }

    pub fn min(&mut self, sign: Sign, a: Value, b: Value) -> Value {
        self.extreme(if sign == Sign::Signed { Op::SMin } else { Op::UMin }, sign, Relation::LT, [a, b])
    }

    pub fn max(&mut self, sign: Sign, a: Value, b: Value) -> Value {
        self.extreme(if sign == Sign::Signed { Op::SMax } else { Op::UMax }, sign, Relation::GT, [a, b])
    }

    fn extreme(&mut self, op: Op, sign: Sign, relation: Relation, [a, b]: [Value; 2]) -> Value {
        if self.ty == Ty::B32 {
            return self.extended(op, sign, a, b);
        }
        let first = self.out.compare(sign, relation, a, b);
        self.out.select(first, a, b)
    }

    pub fn abs(&mut self, value: Value) -> Value {
        if self.bits == 32 && self.out.is_non_negative(value) {
            return value;
        }
        let negated = self.negate(value);
        self.max(Sign::Signed, value, negated)
    }

    pub fn signum(&mut self, value: Value) -> Value {
        let (low, high) = (self.constant(u64::MAX), self.constant(1));
        let at_least = self.max(Sign::Signed, value, low);
        self.min(Sign::Signed, at_least, high)
    }

    /// The high half of the full product.
    pub fn multiply_high(&mut self, sign: Sign, a: Value, b: Value) -> Value {
        if self.bits < 32 {
            let product = self.extended(Op::IMul, sign, a, b);
            return self.out.op_imm(Op::LShr, product, self.bits.into());
        }
        if self.bits == 32 {
            return self.out.op(if sign == Sign::Signed { Op::SMulHi } else { Op::UMulHi }, &[a, b]);
        }
        // Long multiplication in 32-bit digits: a product plus two digits never overflows.
        let out = &mut *self.out;
        let ([a0, a1], [b0, b1]) = (out.halves(a), out.halves(b));
        let multiply_add = |out: &mut Builder, x: Value, y: Value, digits: &[Value]| {
            let halves = [out.op(Op::IMul, &[x, y]), out.op(Op::UMulHi, &[x, y])];
            let product = out.op(Op::Pack64, &halves);
            digits.iter().fold(product, |sum, &digit| {
                let digit = out.widen(Sign::Unsigned, digit);
                out.op(Op::IAdd, &[sum, digit])
            })
        };
        let carry = out.op(Op::UMulHi, &[a0, b0]);
        let first = multiply_add(out, a1, b0, &[carry]);
        let [first_low, first_high] = out.halves(first);
        let second = multiply_add(out, a0, b1, &[first_low]);
        let second_high = out.op(Op::Hi, &[second]);
        let mut high = multiply_add(out, a1, b1, &[first_high, second_high]);
        if sign == Sign::Signed {
            for (negative, other) in [(a, b), (b, a)] {
                let mask = out.op_imm(Op::AShr, negative, 63);
                let excess = out.op(Op::And, &[mask, other]);
                high = out.op(Op::ISub, &[high, excess]);
            }
        }
        high
    }

    pub fn add_saturating(&mut self, sign: Sign, a: Value, b: Value) -> Value {
        let sum = self.out.op(Op::IAdd, &[a, b]);
        let fell = self.compare(sign, Relation::LT, sum, a);
        if sign == Sign::Unsigned {
            let most = self.constant(u64::MAX);
            return self.out.select(fell, most, sum);
        }
        let downward = self.is_negative(b);
        let overflowed = self.out.op(Op::Xor, &[fell, downward]);
        let (least, most) = (self.constant(1 << (self.bits - 1)), self.constant((1 << (self.bits - 1)) - 1));
        let limit = self.out.select(downward, least, most);
        self.out.select(overflowed, limit, sum)
    }

    /// The result is a `B32`, here and for the two searches.
    pub fn count_ones(&mut self, value: Value) -> Value {
        if self.ty == Ty::B64 {
            let counts = self.out.halves(value).map(|half| self.out.op(Op::BitCount, &[half]));
            return self.out.op(Op::IAdd, &counts);
        }
        let value = self.extend(Sign::Unsigned, value);
        self.out.op(Op::BitCount, &[value])
    }

    /// The lowest set bit's place, or -1.
    pub fn lowest_bit(&mut self, value: Value) -> Value {
        if self.ty == Ty::B64 {
            let [low, high] = self.out.halves(value).map(|half| self.out.op(Op::TrailingZeros, &[half]));
            let high = self.out.op_imm(Op::Or, high, 32);
            return self.out.op(Op::UMin, &[low, high]);
        }
        let value = self.extend(Sign::Unsigned, value);
        self.out.op(Op::TrailingZeros, &[value])
    }

    /// The highest set bit's place, or -1. For a negative number, the highest clear bit's.
    pub fn highest_bit(&mut self, sign: Sign, value: Value) -> Value {
        let mut value = self.extend(sign, value);
        if sign == Sign::Signed {
            let signs = self.out.op_imm(Op::AShr, value, (self.ty.dwords() * 32 - 1).into());
            value = self.out.op(Op::Xor, &[value, signs]);
        }
        let words: &[Value] = if self.ty == Ty::B64 { &self.out.halves(value) } else { &[value] };
        let mut highest = self.out.u32(u32::MAX);
        for (&word, top) in words.iter().zip([31, 63]) {
            // Turning a count into a place leaves an empty word's all-ones negative.
            let zeros = self.out.op(Op::LeadingZeros, &[word]);
            let place = self.out.op_imm(Op::Xor, zeros, top);
            highest = self.out.op(Op::SMax, &[highest, place]);
        }
        highest
    }

    pub fn reverse(&mut self, value: Value) -> Value {
        if self.ty == Ty::B64 {
            let [low, high] = self.out.halves(value).map(|half| self.out.op(Op::BitReverse, &[half]));
            return self.out.op(Op::Pack64, &[high, low]);
        }
        let reversed = self.out.op(Op::BitReverse, &[value]);
        self.out.op_imm(Op::LShr, reversed, (32 - self.bits).into())
    }

    /// `count` low ones, where `count` may be the whole width.
    fn low_mask(&mut self, count: Value) -> Value {
        let (one, ones, width) = (self.constant(1), self.constant(u64::MAX), self.out.u32(self.ty.dwords() * 32));
        let bit = self.out.op(Op::Shl, &[one, count]);
        let mask = self.out.op(Op::IAdd, &[bit, ones]);
        let partial = self.out.compare(Sign::Unsigned, Relation::LT, count, width);
        self.out.select(partial, mask, ones)
    }

    pub fn insert_field(&mut self, base: Value, field: Value, offset: Value, count: Value) -> Value {
        let mask = self.low_mask(count);
        let [mask, field] = [mask, field].map(|value| self.out.op(Op::Shl, &[value, offset]));
        let outside = self.out.not(mask);
        let parts = [self.out.op(Op::And, &[field, mask]), self.out.op(Op::And, &[base, outside])];
        self.out.op(Op::Or, &parts)
    }

    pub fn extract_field(&mut self, sign: Sign, base: Value, offset: Value, count: Value) -> Value {
        if self.ty == Ty::B32 {
            let width = self.out.u32(32);
            let partial = self.out.compare(Sign::Unsigned, Relation::LT, count, width);
            let field = self.out.op(if sign == Sign::Signed { Op::SBfe } else { Op::UBfe }, &[base, offset, count]);
            return self.out.select(partial, field, base);
        }
        let (shifted, mask) = (self.out.op(Op::LShr, &[base, offset]), self.low_mask(count));
        let field = self.out.op(Op::And, &[shifted, mask]);
        if sign == Sign::Unsigned {
            return field;
        }
        let below_top = self.out.op_imm(Op::LShr, mask, 1);
        let top = self.out.op(Op::Xor, &[mask, below_top]);
        let flipped = self.out.op(Op::Xor, &[field, top]);
        self.out.op(Op::ISub, &[flipped, top])
    }
}
