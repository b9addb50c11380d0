//! Looks ahead at how the entry point and its callees use each variable.
//!
//! Few modules need this: those with a large constant, or with workgroup memory to clear or confine.

use crate::spirv::Translator;
use crate::spirv::module::binary::Instruction;
use crate::spirv::module::values::Def;
use crate::spirv::refusal::Result;
use crate::support::List;
use ::spirv::Op as Spv;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Use {
    #[default]
    Never,
    Read,
    /// Its only writes store this constant over the whole of it.
    Holds(u32),
    Written,
    /// Not a variable but a pointer into this one.
    Inside(u32),
}

#[derive(Default)]
pub struct Usage(List<Use>);

impl Usage {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Where nothing was surveyed, anything may happen to a variable.
    pub fn of(&self, id: u32) -> Use {
        self.0.get(id as usize).copied().unwrap_or(Use::Written)
    }

    fn variable(&self, pointer: u32) -> u32 {
        if let Use::Inside(variable) = self.of(pointer) { variable } else { pointer }
    }

    fn set(&mut self, id: u32, usage: Use) {
        if let Some(slot) = self.0.get_mut(id as usize) {
            *slot = usage;
        }
    }

    fn note(&mut self, pointer: u32, usage: Use) {
        let variable = self.variable(pointer);
        let joined = match (self.of(variable), usage) {
            (_, Use::Holds(_)) if variable != pointer => Use::Written,
            (Use::Never | Use::Read, _) => usage,
            (earlier, _) if usage == Use::Read || usage == earlier => earlier,
            _ => Use::Written,
        };
        self.set(variable, joined);
    }
}

impl Translator<'_> {
    pub fn survey(&mut self, entry: u32) -> Result<()> {
        let usage = &mut self.variables.usage;
        usage.0.resize(self.ids.bound() as usize, Use::Never);
        let (mut pending, mut seen) = (List::from_iter([entry]), List::filled(self.plan.functions.len(), false));
        while let Some(function) = pending.pop() {
            if std::mem::replace(&mut seen[function as usize], true) {
                continue;
            }
            let words = &self.plan.functions[function as usize].words;
            for (word, instruction) in Instruction::all_from(&self.words[..words.end as usize], words.start) {
                self.word = word;
                // Any other way that a pointer gets around might end in a write.
                let escaping = match (instruction.op()?, instruction.operands) {
                    (Spv::Load, &[_, _, pointer, ..]) => {
                        usage.note(pointer, Use::Read);
                        continue;
                    }
                    (Spv::Store, &[pointer, value, ..]) => {
                        // No function has been translated yet, so only constants have a value.
                        let is_constant = matches!(self.ids.slot(value).def, Def::Value(..));
                        usage.note(pointer, if is_constant { Use::Holds(value) } else { Use::Written });
                        &instruction.operands[1..2]
                    }
                    (Spv::AccessChain | Spv::InBoundsAccessChain, &[_, id, base, ..]) => {
                        usage.note(base, Use::Read);
                        usage.set(id, Use::Inside(usage.variable(base)));
                        continue;
                    }
                    (Spv::FunctionCall, [_, _, callee, arguments @ ..]) => {
                        if let Def::Function(callee) = self.ids.slot(*callee).def {
                            pending.push(callee);
                        }
                        arguments
                    }
                    (Spv::ExtInst, [_, _, set, _, rest @ ..]) if matches!(self.ids.slot(*set).def, Def::Glsl) => rest,
                    (op, operands) => ids_that_may_be_pointers(op, operands),
                };
                escaping.iter().for_each(|&id| usage.note(id, Use::Written));
            }
        }
        Ok(())
    }
}

/// Leaves out literals, which could be mistaken for ids.
fn ids_that_may_be_pointers(op: Spv, operands: &[u32]) -> &[u32] {
    use Spv::*;
    let within = |first: Spv, last: Spv| (first as u32..=last as u32).contains(&(op as u32));
    let count = match op {
        Variable | ExtInst | ExtInstWithForwardRefsKHR | Line | CompositeExtract | VectorShuffle | Switch => 0,
        LoopMerge | SelectionMerge | BranchConditional | Function => 0,
        CopyMemory => 2,
        ArrayLength | CompositeInsert => 3,
        _ if within(SampledImage, ImageQuerySamples) || within(SDot, SUDotAccSat) => 0,
        _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap) => 0,
        _ => operands.len(),
    };
    &operands[..count.min(operands.len())]
}
