//! Integer constants, for array lengths, workgroup sizes and indices.

use super::{Module, WHOLE};
use crate::reflection::{NumberKind, SpecConstant};
use crate::spirv::module::binary::{nth, split};
use crate::spirv::refusal::{Result, invalid};
use ::spirv::{BuiltIn, Decoration, Op as Spv};

#[derive(Clone, Copy)]
pub enum Constant<'a> {
    Fixed(Number),
    /// Another specialization may give another.
    Specialized(Number),
    Composite(&'a [u32]),
}

#[derive(Clone, Copy)]
pub struct Number {
    bits: u64,
    /// How many of the 64 bits are not part of it.
    spare: u32,
}

impl Number {
    fn new(bits: u64, width: u32) -> Self {
        let spare = 64 - width.clamp(1, 64);
        Self { bits: bits << spare >> spare, spare }
    }

    fn signed(self) -> i64 {
        (self.bits << self.spare) as i64 >> self.spare
    }
}

impl<'a> Module<'a> {
    pub(super) fn integer(&self, id: u32) -> Option<u32> {
        self.number(id)?.bits.try_into().ok()
    }

    pub(super) fn fixed_integer(&self, id: u32) -> Option<u32> {
        self.integer(id).filter(|_| matches!(self.constants.get(&id), Some(Constant::Fixed(_))))
    }

    pub(super) fn parts(&self, id: u32) -> Option<&'a [u32]> {
        if let Constant::Composite(parts) = self.constants.get(&id)? { Some(parts) } else { None }
    }

    fn number(&self, id: u32) -> Option<Number> {
        match *self.constants.get(&id)? {
            Constant::Fixed(number) | Constant::Specialized(number) => Some(number),
            Constant::Composite(_) => None,
        }
    }

    /// Passes over any other instruction.
    pub(super) fn declare_constant(&mut self, op: Spv, operands: &'a [u32]) -> Result<()> {
        let &[ty, id, ref operands @ ..] = operands else { return Ok(()) };
        let literal = operands.iter().take(2).rfold(0, |high, &word| high << 32 | u64::from(word));
        let width = self.ty(ty).number.map_or(64, |number| number.bits);
        let number = |bits: u64| Number::new(bits, width);
        let constant = match op {
            Spv::Constant | Spv::ConstantFalse | Spv::ConstantNull => Some(Constant::Fixed(number(literal))),
            Spv::ConstantTrue => Some(Constant::Fixed(number(1))),
            Spv::SpecConstant | Spv::SpecConstantFalse | Spv::SpecConstantTrue => {
                let default = number(literal | u64::from(op == Spv::SpecConstantTrue)).bits;
                Some(Constant::Specialized(number(self.specialize(ty, id, default)?)))
            }
            Spv::ConstantComposite | Spv::SpecConstantComposite => Some(Constant::Composite(operands)),
            Spv::SpecConstantOp => {
                let op = Spv::from_u32(nth(operands, 0)?).unwrap_or(Spv::Nop);
                self.evaluate(op, split::<1>(operands)?.1).map(|bits| Constant::Specialized(number(bits)))
            }
            _ => return Ok(()),
        };
        self.constants.extend(constant.map(|constant| (id, constant)));
        if self.decoration(id, WHOLE, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.size_constant = Some(id);
        }
        Ok(())
    }

    /// Lists the constant, and returns its value.
    fn specialize(&mut self, ty: u32, id: u32, default: u64) -> Result<u64> {
        let Some(spec_id) = self.decoration(id, WHOLE, Decoration::SpecId) else { return Ok(default) };
        let number = self.ty(ty).number.ok_or_else(|| invalid("the type is not a scalar"))?;
        self.spec_constants.push(SpecConstant { id: spec_id, number, default, name: self.name(id, WHOLE) });
        let bits = self.specialization.get(&spec_id).copied().unwrap_or(default);
        Ok(if number.kind == NumberKind::Bool { (bits != 0).into() } else { bits })
    }

    /// `None` where the result is undefined, or is not a scalar that the module alone decides.
    fn evaluate(&self, op: Spv, operands: &[u32]) -> Option<u64> {
        use Spv::*;
        if let (CompositeExtract, [composite, indices @ ..]) = (op, operands) {
            let part = indices.iter().try_fold(*composite, |id, &index| self.parts(id)?.get(index as usize).copied());
            return Some(self.number(part?)?.bits);
        }
        let operand = |n: usize| self.number(*operands.get(n)?);
        let (first, second) = (operand(0)?, operand(1).or(operand(0))?);
        let (a, b, signed_a, signed_b) = (first.bits, second.bits, first.signed(), second.signed());
        Some(match op {
            UConvert => a,
            SConvert => signed_a as u64,
            SNegate => a.wrapping_neg(),
            Not => !a,
            IAdd => a.wrapping_add(b),
            ISub => a.wrapping_sub(b),
            IMul => a.wrapping_mul(b),
            UDiv => a.checked_div(b)?,
            SDiv => signed_a.checked_div(signed_b)? as u64,
            UMod => a.checked_rem(b)?,
            SRem => signed_a.checked_rem(signed_b)? as u64,
            SMod => signed_a.checked_rem(signed_b)?.checked_add(signed_b)?.checked_rem(signed_b)? as u64,
            ShiftLeftLogical => a.checked_shl(b.try_into().ok()?)?,
            ShiftRightLogical => a.checked_shr(b.try_into().ok()?)?,
            ShiftRightArithmetic => signed_a.checked_shr(b.try_into().ok()?)? as u64,
            BitwiseOr | LogicalOr => a | b,
            BitwiseAnd | LogicalAnd => a & b,
            BitwiseXor => a ^ b,
            LogicalNot => (a == 0).into(),
            IEqual | LogicalEqual => (a == b).into(),
            INotEqual | LogicalNotEqual => (a != b).into(),
            ULessThan => (a < b).into(),
            ULessThanEqual => (a <= b).into(),
            UGreaterThan => (a > b).into(),
            UGreaterThanEqual => (a >= b).into(),
            SLessThan => (signed_a < signed_b).into(),
            SLessThanEqual => (signed_a <= signed_b).into(),
            SGreaterThan => (signed_a > signed_b).into(),
            SGreaterThanEqual => (signed_a >= signed_b).into(),
            Select => operand(if a != 0 { 1 } else { 2 })?.bits,
            _ => return None,
        })
    }
}
