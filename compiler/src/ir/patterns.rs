//! Ways to see through the instruction that made a value.

use super::{Body, Inst, Op, Value};

impl Body {
    pub fn are_opposites(&self, a: Value, b: Value) -> bool {
        let (Some(first), Some(second)) = (self.def(a.min(b)), self.def(a.max(b))) else { return false };
        (second.op == Op::Not && second.args[0] == a.min(b))
            || (first.op.negated() == Some(second.op) && first.args == second.args)
    }

    /// `value` as another times a constant.
    pub fn as_scaled(&self, value: Value) -> Option<(Value, u64)> {
        let shifted = || self.with_constant(value, Op::Shl).map(|(x, count)| (x, 1 << (count & 63)));
        self.with_constant(value, Op::IMul).or_else(shifted)
    }

    /// The low `width` bits of `value` as those of another value from an offset on.
    pub fn as_shifted(&self, value: Value, width: u32) -> Option<(Value, u32)> {
        let inst = self.def(value)?;
        let available = match inst.op {
            Op::LShr | Op::AShr => 32,
            Op::UBfe | Op::SBfe => self.bits(inst.args[2])?,
            _ => return None,
        };
        let offset = self.bits(inst.args[1])?;
        (u64::from(width) <= available && offset + u64::from(width) <= 32).then_some((inst.args[0], offset as u32))
    }

    /// The earliest value whose low `width` bits are those of `value`.
    #[inline(always)]
    pub fn low_bits(&self, value: Value, width: u32) -> Value {
        match self.def(value) {
            Some(Inst { op: Op::And | Op::UBfe | Op::SBfe | Op::Pack16, .. }) => self.without_masks(value, width),
            _ => value,
        }
    }

    fn without_masks(&self, mut value: Value, width: u32) -> Value {
        while let Some(inst) = self.def(value) {
            let transparent = match inst.op {
                Op::And => self.bits(inst.args[1]).is_some_and(|mask| mask.trailing_ones() >= width),
                Op::UBfe | Op::SBfe => self.as_shifted(value, width).is_some_and(|(_, offset)| offset == 0),
                Op::Pack16 => width <= 16,
                _ => false,
            };
            if !transparent {
                break;
            }
            value = inst.args[0];
        }
        value
    }
}
