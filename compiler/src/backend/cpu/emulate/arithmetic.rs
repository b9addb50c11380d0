//! Short ways to write 32-bit arithmetic, with Rust numbers for constants.
//!
//! Float steps are `EXACT`: the algorithms here count on each rounding where it stands.

use crate::ir::{Builder, Flags, Float::F32, Op, Relation, Sign, Value};

/// A value, or a number that becomes a `B32` constant.
pub(crate) trait Operand: Copy {
    fn value(self, out: &mut Builder) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Builder) -> Value {
        self
    }
}

impl Operand for f32 {
    fn value(self, out: &mut Builder) -> Value {
        out.u32(self.to_bits())
    }
}

impl Operand for u32 {
    fn value(self, out: &mut Builder) -> Value {
        out.u32(self)
    }
}

impl Operand for i32 {
    fn value(self, out: &mut Builder) -> Value {
        out.u32(self as u32)
    }
}

impl Builder {
    pub(crate) fn unary(&mut self, op: Op, a: Value) -> Value {
        self.op(op, &[a])
    }

    pub(crate) fn binary(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let operands = [a.value(self), b.value(self)];
        self.op_with(op, &operands, Flags::EXACT.when(op.float_operands().is_some()))
    }

    pub(crate) fn choose(&mut self, condition: Value, then: impl Operand, otherwise: impl Operand) -> Value {
        let (then, otherwise) = (then.value(self), otherwise.value(self));
        self.select(condition, then, otherwise)
    }

    pub(crate) fn unsigned_is(&mut self, a: Value, relation: Relation, b: impl Operand) -> Value {
        self.binary(Op::ICmp(Sign::Unsigned, relation), a, b)
    }

    pub(crate) fn float_is(&mut self, a: Value, relation: Relation, b: impl Operand) -> Value {
        self.binary(Op::FCmp(F32, relation), a, b)
    }

    /// Not a `UBfe` of a computed offset: x86 has none, and nothing lowers our output again.
    pub(crate) fn unsigned_field(&mut self, word: Value, offset: impl Operand, width: u32) -> Value {
        let shifted = self.binary(Op::LShr, word, offset);
        self.binary(Op::And, shifted, (1u32 << width) - 1)
    }

    pub(crate) fn has_bits(&mut self, word: Value, mask: u32) -> Value {
        let masked = self.binary(Op::And, word, mask);
        self.unsigned_is(masked, Relation::NE, 0)
    }

    /// NaN gives `low`.
    pub(crate) fn clamp_float(&mut self, a: Value, low: impl Operand, high: impl Operand) -> Value {
        let raised = self.binary(Op::FMax(F32), a, low);
        self.binary(Op::FMin(F32), raised, high)
    }

    pub(crate) fn clamp_signed(&mut self, a: Value, low: impl Operand, high: impl Operand) -> Value {
        let raised = self.binary(Op::SMax, a, low);
        self.binary(Op::SMin, raised, high)
    }

    pub(crate) fn fadd(&mut self, a: Value, b: impl Operand) -> Value {
        self.binary(Op::FAdd(F32), a, b)
    }

    pub(crate) fn fsub(&mut self, a: impl Operand, b: Value) -> Value {
        let negated = self.unary(Op::FNeg(F32), b);
        self.binary(Op::FAdd(F32), a, negated)
    }

    pub(crate) fn fmul(&mut self, a: Value, b: impl Operand) -> Value {
        self.binary(Op::FMul(F32), a, b)
    }

    pub(crate) fn fma(&mut self, a: Value, b: impl Operand, c: impl Operand) -> Value {
        let operands = [a, b.value(self), c.value(self)];
        self.op_with(Op::Fma(F32), &operands, Flags::EXACT)
    }

    /// The coefficients go from the constant term up.
    pub(crate) fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let highest = self.u32(coefficients[coefficients.len() - 1].to_bits());
        coefficients.iter().rev().skip(1).fold(highest, |sum, &coefficient| self.fma(sum, x, coefficient))
    }

    /// Whether `a` and `b` pass a `VkCompareOp`, which has a bit for each outcome: less, equal, greater.
    pub(crate) fn passes(&mut self, function: Value, compare: fn(Relation) -> Op, a: Value, b: Value) -> Value {
        match self.bits(function).map(|function| Relation(function as u8 & 7)) {
            Some(Relation(0)) => return Value::FALSE,
            Some(Relation::ORDERED) => return Value::TRUE,
            Some(relation) => return self.binary(compare(relation), a, b),
            None => {}
        }
        [Relation::LT, Relation::EQ, Relation::GT].into_iter().fold(Value::FALSE, |passes, outcome| {
            let (is_outcome, counts) = (self.binary(compare(outcome), a, b), self.has_bits(function, outcome.0.into()));
            let so = self.binary(Op::And, is_outcome, counts);
            self.binary(Op::Or, passes, so)
        })
    }
}
