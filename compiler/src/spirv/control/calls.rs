//! Calls, which are all inlined: the callee is translated anew, in a block that its returns leave.

use super::dispatch_loop::Dispatch;
use super::walk::{Edge, Task};
use crate::ir::{Value, Values};
use crate::spirv::Translator;
use crate::spirv::module::binary::{Instruction, split};
use crate::spirv::module::types::TypeId;
use crate::spirv::module::values::Def;
use crate::spirv::refusal::{Result, ensure, invalid};
use ::spirv::Op as Spv;

/// A call being translated.
#[derive(Clone, Copy)]
pub struct Call {
    pub function: u32,
    /// The region that returns leave.
    pub region: Value,
    pub dispatch: Option<Dispatch>,
}

impl Translator<'_> {
    pub fn call(&mut self, block: u32, operands: &[u32]) -> Result<()> {
        let ([_, _, callee], arguments) = split(operands)?;
        let Def::Function(function) = self.ids.slot(callee).def else {
            return Err(self.ids.misused(callee, "a function"));
        };
        self.walk.tasks.push(Task::EndCall { block, word: self.word });
        let (region, caller) = (self.out.open_block(), self.walk.call());
        if let Some(dispatch) = caller.dispatch {
            let results = self.undefined_results(function)?;
            self.feign_return(dispatch, region, &results);
        }
        self.start_call(function, region, arguments)
    }

    pub fn start_call(&mut self, function: u32, region: Value, arguments: &[u32]) -> Result<()> {
        self.structurize(function)?;
        let callee = &mut self.plan.functions[function as usize];
        ensure(!std::mem::replace(&mut callee.active, true), "a shader cannot call a function recursively")?;
        let (start, entry, irreducible) = (callee.words.start, callee.blocks.start, callee.irreducible);
        ensure(self.plan[entry].phis == self.plan[entry].body, "a function's first block cannot have a phi")?;
        self.bind_parameters(start, arguments)?;
        let dispatch = if irreducible {
            Some(self.start_dispatch(function)?)
        } else {
            self.walk.tasks.push(Task::Take(Edge::Inline { from: entry, to: entry }));
            None
        };
        self.walk.calls.push(Call { function, region, dispatch });
        Ok(())
    }

    fn bind_parameters(&mut self, word: u32, mut arguments: &[u32]) -> Result<()> {
        for (_, instruction) in Instruction::all_from(self.words, word).take_while(|(_, next)| !next.is(Spv::Label)) {
            self.budget.spend(1)?;
            if instruction.is(Spv::FunctionParameter) {
                let &argument = arguments.split_off_first().ok_or_else(|| invalid("too few arguments"))?;
                self.copy(self.computation(Spv::FunctionParameter, instruction.operands)?, argument)?;
            }
        }
        ensure(arguments.is_empty(), "too many arguments")
    }

    pub fn end_call(&mut self, block: u32, word: u32) -> Result<()> {
        let function = self.walk.call().function;
        self.walk.calls.pop();
        self.plan.functions[function as usize].active = false;
        let results = self.out.close();
        if !self.out.is_reachable() {
            return Ok(());
        }
        self.word = word;
        let instruction = Instruction::at(self.words, word)?;
        self.define(self.computation(Spv::FunctionCall, instruction.operands)?, &results)?;
        self.run(block, word + instruction.words())
    }

    pub fn result_type(&self) -> TypeId {
        self.plan.functions[self.walk.call().function as usize].result
    }

    pub fn undefined_results(&mut self, function: u32) -> Result<Values> {
        let leaves = self.leaves(self.plan.functions[function as usize].result)?;
        Ok(leaves.iter().map(|leaf| Value::undefined(leaf.scalar.ty())).collect())
    }
}
