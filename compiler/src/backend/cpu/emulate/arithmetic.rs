//! Short ways to write 32-bit arithmetic, with Rust numbers for constants.
//!
//! Float steps are `EXACT`: the algorithms here count on each rounding where it stands.

use crate::ir::{Builder, Flags, Float::F32, Op, Relation, Sign, Value};

/// A value, or a number that becomes a `B32` constant.
pub(super) trait Operand: Copy {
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
    pub(super) fn unary(&mut self, op: Op, a: Value) -> Value {
        self.op(op, &[a])
    }

    pub(super) fn binary(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let operands = [a.value(self), b.value(self)];
        self.op_with(op, &operands, Flags::EXACT.when(op.float_operands().is_some()))
    }

    pub(super) fn choose(&mut self, condition: Value, then: impl Operand, otherwise: impl Operand) -> Value {
        let (then, otherwise) = (then.value(self), otherwise.value(self));
        self.select(condition, then, otherwise)
    }

    pub(super) fn unsigned_is(&mut self, a: Value, relation: Relation, b: impl Operand) -> Value {
        self.binary(Op::ICmp(Sign::Unsigned, relation), a, b)
    }

    pub(super) fn float_is(&mut self, a: Value, relation: Relation, b: impl Operand) -> Value {
        self.binary(Op::FCmp(F32, relation), a, b)
    }

    /// Not a `UBfe` of a computed offset: x86 has none, and nothing lowers our output again.
    pub(super) fn unsigned_field(&mut self, word: Value, offset: impl Operand, width: u32) -> Value {
        let shifted = self.binary(Op::LShr, word, offset);
        self.binary(Op::And, shifted, (1u32 << width) - 1)
    }

    pub(super) fn has_bits(&mut self, word: Value, mask: u32) -> Value {
        let masked = self.binary(Op::And, word, mask);
        self.unsigned_is(masked, Relation::NE, 0)
    }

    /// NaN gives `low`.
    pub(super) fn clamp_float(&mut self, a: Value, low: impl Operand, high: impl Operand) -> Value {
        let raised = self.binary(Op::FMax(F32), a, low);
        self.binary(Op::FMin(F32), raised, high)
    }

    pub(super) fn clamp_signed(&mut self, a: Value, low: impl Operand, high: impl Operand) -> Value {
        let raised = self.binary(Op::SMax, a, low);
        self.binary(Op::SMin, raised, high)
    }

    pub(super) fn fadd(&mut self, a: Value, b: impl Operand) -> Value {
        self.binary(Op::FAdd(F32), a, b)
    }

    pub(super) fn fsub(&mut self, a: impl Operand, b: Value) -> Value {
        let negated = self.unary(Op::FNeg(F32), b);
        self.binary(Op::FAdd(F32), a, negated)
    }

    pub(super) fn fmul(&mut self, a: Value, b: impl Operand) -> Value {
        self.binary(Op::FMul(F32), a, b)
    }

    pub(super) fn fma(&mut self, a: Value, b: impl Operand, c: impl Operand) -> Value {
        let operands = [a, b.value(self), c.value(self)];
        self.op_with(Op::Fma(F32), &operands, Flags::EXACT)
    }
}
