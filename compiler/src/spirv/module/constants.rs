//! Constants, specialized as they are declared.

use super::binary::{self, HEADER_WORDS, Instruction, nth, split, take};
use super::types::{Kind, Scalar, number_type};
use super::values::{Computation, Def};
use crate::ir::Value;
use crate::spirv::Translator;
use crate::spirv::refusal::{Result, invalid, locate};
use crate::support::List;
use ::spirv::{BuiltIn, Decoration, Op as Spv, StorageClass};
use std::collections::BTreeMap;

/// Offset zero is a real place in workgroup memory, so the null pointer is another.
const NULL_SHARED_POINTER: u32 = u32::MAX;

impl Translator<'_> {
    pub fn declare_constant(&mut self, c: Computation) -> Result<()> {
        self.ids.declare(c.id, Def::Missing)?;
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
    within(Spv::VectorShuffle, Spv::CompositeInsert) || within(Spv::ConvertFToU, Spv::BitCount)
}

/// A specialization constant that a module declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    pub id: u32,
    pub scalar: Scalar,
    /// Whether its type is a signed integer.
    pub signed: bool,
}

/// Lists a module's specialization constants, in the order of their declarations.
pub fn spec_constants(module: &[u8]) -> crate::Result<Vec<SpecConstant>> {
    let (mut words, mut word) = (List::new(), HEADER_WORDS);
    binary::read(module, &mut words).map_err(|error| *error)?;
    list_spec_constants(&words, &mut word).map_err(|error| locate(*error, &words, word))
}

fn list_spec_constants(words: &[u32], word: &mut u32) -> Result<Vec<SpecConstant>> {
    let (mut spec_ids, mut scalars, mut found) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    while (*word as usize) < words.len() {
        let instruction = Instruction::at(words, *word)?;
        match (instruction.op()?, instruction.operands) {
            (Spv::Decorate, &[id, decoration, spec_id]) if decoration == Decoration::SpecId as u32 => {
                spec_ids.insert(id, spec_id);
            }
            (Spv::TypeBool, &[id]) => {
                scalars.insert(id, (Scalar::Bool, false));
            }
            (op @ (Spv::TypeInt | Spv::TypeFloat), [id, rest @ ..]) => {
                scalars.insert(*id, (number_type(op, rest)?, rest.get(1) == Some(&1)));
            }
            (Spv::SpecConstant | Spv::SpecConstantTrue | Spv::SpecConstantFalse, [ty, id, ..]) => {
                let &(scalar, signed) = scalars.get(ty).ok_or_else(|| invalid("the type is not a scalar"))?;
                found.extend(spec_ids.get(id).map(|&id| SpecConstant { id, scalar, signed }));
            }
            (Spv::Function, _) => break,
            _ => {}
        }
        *word += instruction.words();
    }
    Ok(found)
}
