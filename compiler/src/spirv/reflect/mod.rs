//! Reflection: one scan of a module, which translates nothing.
//!
//! It shares only the binary form with the translator, since it must also read the stages, types and instructions
//! that the translator refuses: a driver asks before it chooses a compiler.

mod constants;
mod entry;
mod types;
mod uses;

use super::module::binary::{self, HEADER_WORDS, Instruction, Literal, nth, split, take};
use super::module::decorations::WHOLE;
use super::refusal::{Result, ensure, locate, unsupported};
use super::{Budget, limits};
use crate::reflection::{Reflection, SpecConstant};
use crate::support::{List, OutOfMemory, catch_out_of_memory};
use crate::{Error, ErrorKind, SpecValue};
use ::spirv::{Decoration, Op as Spv};
use std::collections::{BTreeMap, BTreeSet};

/// Array lengths and workgroup sizes are those under `specialization`.
pub fn reflect(module: &[u8], specialization: &[SpecValue]) -> crate::Result<Reflection> {
    let outcome = catch_out_of_memory(|| {
        let mut words = List::new();
        binary::read(module, &mut words).map_err(|error| *error)?;
        let specialization = specialization.iter().map(|value| (value.id, value.bits)).collect();
        let mut module = Module { specialization, ..Module::default() };
        let mut budget = Budget(limits::WORK);
        let outcome = module.scan(&words, &mut budget).and_then(|()| module.describe(&mut budget));
        outcome.map_err(|error| locate(*error, &words, module.word))
    });
    outcome.unwrap_or_else(|OutOfMemory| Err(Error::new(ErrorKind::OutOfMemory, "out of memory")))
}

/// What the scan has met so far. The maps are by id.
#[derive(Default)]
struct Module<'a> {
    /// By `SpecId`.
    specialization: BTreeMap<u32, u64>,
    /// The word of each `OpEntryPoint`, and its operands.
    entries: Vec<(u32, &'a [u32])>,
    /// The mode that gives an entry point's workgroup size, and its operands.
    size_modes: BTreeMap<u32, &'a [u32]>,
    /// By id and member.
    names: BTreeMap<(u32, u32), Literal<'a>>,
    /// The first literal, by id, member and decoration.
    decorations: BTreeMap<(u32, u32, u32), u32>,
    types: BTreeMap<u32, types::Type<'a>>,
    constants: BTreeMap<u32, constants::Constant<'a>>,
    size_constant: Option<u32>,
    spec_constants: Vec<SpecConstant>,
    variables: BTreeMap<u32, Variable>,
    pointers: BTreeMap<u32, uses::Pointer>,
    non_semantic_sets: BTreeSet<u32>,
    functions: BTreeMap<u32, uses::Uses>,
    /// The instruction that an error would be about.
    word: u32,
}

/// One outside functions.
#[derive(Clone, Copy)]
struct Variable {
    class: u32,
    pointee: u32,
}

impl<'a> Module<'a> {
    fn scan(&mut self, words: &'a [u32], budget: &mut Budget) -> Result<()> {
        let mut function: Option<(u32, uses::Uses)> = None;
        self.word = HEADER_WORDS;
        while (self.word as usize) < words.len() {
            let instruction = Instruction::at(words, self.word)?;
            match (instruction.op().unwrap_or(Spv::Nop), &mut function) {
                (Spv::Function, None) => function = Some((nth(instruction.operands, 1)?, Default::default())),
                (Spv::FunctionEnd, _) => self.functions.extend(function.take()),
                (op, Some((_, uses))) => self.note_uses(op, instruction.operands, uses)?,
                (op, None) => self.declare(op, instruction.operands, budget)?,
            }
            self.word += instruction.words();
        }
        ensure(function.is_none(), "the module is cut short inside a function")?;
        ensure(!self.entries.is_empty(), "the module has no entry point, and may be cut short")
    }

    fn declare(&mut self, op: Spv, operands: &'a [u32], budget: &mut Budget) -> Result<()> {
        use Spv::*;
        match (op, operands) {
            (EntryPoint, _) => self.entries.push((self.word, operands)),
            (ExecutionMode | ExecutionModeId, [function, mode @ ..]) if entry::is_size_mode(mode) => {
                self.size_modes.insert(*function, mode);
            }
            (ExtInstImport, [id, name @ ..]) => {
                let is_debug =
                    ["NonSemantic.", "OpenCL.DebugInfo", "DebugInfo"].map(|set| Literal(name).starts_with(set));
                self.non_semantic_sets.extend(is_debug.contains(&true).then_some(id));
            }
            (Name, [id, name @ ..]) => _ = self.names.insert((*id, WHOLE), Literal(name)),
            (MemberName, [id, member, name @ ..]) => _ = self.names.insert((*id, *member), Literal(name)),
            (Decorate, [id, rest @ ..]) => self.decorate(*id, WHOLE, rest)?,
            (MemberDecorate, [id, member, rest @ ..]) => self.decorate(*id, *member, rest)?,
            (GroupDecorate, [group, ids @ ..]) => {
                ids.iter().try_for_each(|&id| self.apply_group(*group, id, WHOLE, budget))?;
            }
            (GroupMemberDecorate, [group, pairs @ ..]) => {
                pairs
                    .as_chunks()
                    .0
                    .iter()
                    .try_for_each(|&[id, member]| self.apply_group(*group, id, member, budget))?;
            }
            (Variable, _) => {
                let [pointer, id, class] = take(operands)?;
                let variable = self::Variable { class, pointee: self.pointee(pointer)? };
                self.pointers.insert(id, self.whole(id, variable));
                self.variables.insert(id, variable);
            }
            (UntypedVariableKHR, _) => return Err(unsupported("an untyped variable")),
            _ => {
                self.declare_type(op, operands)?;
                self.declare_constant(op, operands)?;
            }
        }
        Ok(())
    }

    fn decorate(&mut self, id: u32, member: u32, operands: &[u32]) -> Result<()> {
        let ([decoration], literals) = split(operands)?;
        self.decorations.insert((id, member, decoration), literals.first().copied().unwrap_or(0));
        Ok(())
    }

    fn apply_group(&mut self, group: u32, id: u32, member: u32, budget: &mut Budget) -> Result<()> {
        /// About the bytes of an entry in the map.
        const COST: u32 = 32;
        let given = self.decorations.range((group, WHOLE, 0)..=(group, WHOLE, u32::MAX));
        let applied: Vec<_> = given.map(|(&(.., decoration), &value)| ((id, member, decoration), value)).collect();
        budget.spend((applied.len() as u32).saturating_mul(COST))?;
        self.decorations.extend(applied);
        Ok(())
    }

    fn decoration(&self, id: u32, member: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, decoration as u32)).copied()
    }

    fn name(&self, id: u32, member: u32) -> String {
        self.names.get(&(id, member)).map(|name| name.text()).unwrap_or_default()
    }
}
