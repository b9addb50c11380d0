//! Constants, specialized as they are declared.

use super::binary::{nth, split, take};
use super::types::Kind;
use super::values::{Computation, Def};
use crate::ir::Value;
use crate::spirv::Translator;
use crate::spirv::refusal::{Result, invalid};
use ::spirv::{BuiltIn, Decoration, Op as Spv, StorageClass};

/// Offset zero is a real place in workgroup memory, so the null pointer is another.
const NULL_SHARED_POINTER: u32 = u32::MAX;

impl Translator<'_> {
    pub fn declare_constant(&mut self, c: Computation) -> Result<()> {
        self.ids.declare(c.id, Def::Missing)?;
        self.ids.slot_mut(c.id)?.is_constant = true;
        match c.op {
            Spv::Constant | Spv::SpecConstant => {
                let scalar = self.shape(c.ty)?.scalar;
                let default = match scalar.bits() {
                    64 => take(c.args).map(|[low, high]| u64::from(high) << 32 | u64::from(low))?,
                    _ => nth(c.args, 0)?.into(),
                };
                let bits = if c.op == Spv::Constant { default } else { self.specialized(c.id).unwrap_or(default) };
                let value = self.out.constant(scalar.ty(), bits & scalar.ones());
                return self.define(c, &[value]);
            }
            Spv::ConstantTrue | Spv::ConstantFalse => self.define(c, &[Value::boolean(c.op == Spv::ConstantTrue)])?,
            Spv::SpecConstantTrue | Spv::SpecConstantFalse => {
                let value = self.specialized(c.id).map_or(c.op == Spv::SpecConstantTrue, |bits| bits != 0);
                self.define(c, &[Value::boolean(value)])?;
            }
            Spv::ConstantNull => match self.types[c.ty].kind {
                Kind::Pointer { class: StorageClass::Workgroup, .. } => {
                    let null = self.out.u32(NULL_SHARED_POINTER);
                    self.define(c, &[null])?;
                }
                _ => self.fill(c, |out, ty| out.constant(ty, 0))?,
            },
            Spv::Undef => self.compute(c)?,
            Spv::ConstantComposite | Spv::SpecConstantComposite => self.construct(c)?,
            Spv::SpecConstantOp => {
                let ([opcode], args) = split(c.args)?;
                let op = Spv::from_u32(opcode).filter(|&op| is_constant_expression(op));
                let op = op.ok_or_else(|| invalid(format_args!("opcode {opcode} cannot make a constant")))?;
                self.compute(Computation { op, args, ..c })?;
            }
            _ => self.replicate(c)?,
        }
        self.module.largest_constant = self.module.largest_constant.max(self.types[c.ty].scalars);
        if self.decoration(c.id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.module.size_constant = Some(c.id);
        }
        Ok(())
    }

    /// What the request gives for this constant.
    fn specialized(&self, id: u32) -> Option<u64> {
        let spec_id = self.decoration(id, Decoration::SpecId)?;
        self.request.specialization.iter().rev().find(|value| value.id == spec_id).map(|value| value.bits)
    }
}

/// Whether the operation only computes: composites, conversions, arithmetic, comparisons and bits.
fn is_constant_expression(op: Spv) -> bool {
    let within = |first: Spv, last: Spv| (first as u32..=last as u32).contains(&(op as u32));
    op == Spv::CooperativeMatrixLengthKHR
        || within(Spv::VectorShuffle, Spv::CompositeInsert)
        || within(Spv::ConvertFToU, Spv::BitCount)
}
