//! Phis, whose values travel as the arguments of breaks and loops.

use super::structurize::Block;
use crate::ir::{Value, Values};
use crate::spirv::Translator;
use crate::spirv::module::binary::Instruction;
use crate::spirv::module::values::{Computation, Operand};
use crate::spirv::refusal::{Result, ensure, invalid};
use ::spirv::Op as Spv;

impl Translator<'_> {
    pub fn pass(&mut self, operand: Operand, values: &mut Values) -> Result<()> {
        self.budget.spend(operand.len)?;
        (0..operand.len).for_each(|n| values.push(self.part(operand, n)));
        Ok(())
    }

    pub fn for_each_phi(
        &mut self,
        block: u32,
        mut visit: impl FnMut(&mut Self, Computation) -> Result<()>,
    ) -> Result<()> {
        const WORDS_IN_A_STEP: u32 = 16;
        let Block { phis: mut word, body, .. } = self.plan[block];
        while word < body {
            self.word = word;
            let instruction = Instruction::at(self.words, word)?;
            self.budget.spend(1 + instruction.words() / WORDS_IN_A_STEP)?;
            if instruction.is(Spv::Phi) {
                visit(self, self.computation(Spv::Phi, instruction.operands)?)?;
            } else {
                ensure(self.is_debug(instruction), "only phis may come before a phi")?;
            }
            word += instruction.words();
        }
        Ok(())
    }

    pub fn phi_inputs(&mut self, from: u32, to: u32) -> Result<Values> {
        let (label, mut values) = (self.plan[from].label, Values::new());
        self.for_each_phi(to, |this, phi| {
            let input = phi.args.as_chunks().0.iter().find(|&&[_, parent]| parent == label);
            let &[id, _] =
                input.ok_or_else(|| invalid(format_args!("there is no value for a branch from %{label}")))?;
            let operand = this.typed(id, phi.ty)?;
            this.pass(operand, &mut values)
        })?;
        Ok(values)
    }

    pub fn bind_phis(&mut self, block: u32, mut values: &[Value]) -> Result<()> {
        self.for_each_phi(block, |this, phi| {
            this.define(phi, values.split_off(..this.types[phi.ty].scalars as usize).unwrap_or_default())
        })
    }
}
