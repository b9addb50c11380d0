//! Puts deferred instructions in their places, and drops all whose results nothing reads.
//! One backward walk is enough, because what a loop carries round counts as read.

use super::Buffers;
use crate::machine::{Inst, Opcode, Operand, Role};
use crate::support::List;
use crate::target::x86::code::{Instr, Program, tag};
use crate::target::x86::isa::Asm;

struct Needs {
    /// By unit, and then by qword of the invariants.
    read: List<bool>,
    units: usize,
    invariants_start: u32,
    flags: bool,
}

pub fn prune(program: &mut Program, buffers: &mut Buffers, invariants_start: u32) {
    let function = &mut program.function;
    let units = function.register_of.len();
    let read = List::filled(units + (program.invariants_end - invariants_start) as usize / 8, false);
    let mut needs = Needs { read, units, invariants_start, flags: false };
    buffers.carried.iter().for_each(|&unit| needs.read[unit as usize] = true);
    buffers.deferred.sort_by_key(|entry| entry.0);

    let kept = &mut buffers.kept;
    kept.clear();
    let mut end = function.insts.len();
    for block in function.blocks.iter_mut().rev() {
        let start = block.first_inst as usize;
        for at in (start..end).rev() {
            let mut next = Some(function.insts[at]);
            while let Some(inst) = next {
                if needs.keeps(&inst, &function.operands[inst.operands()]) {
                    kept.push(inst);
                }
                next = buffers.deferred.pop_if(|entry| entry.0 as usize == at).map(|entry| entry.1);
            }
        }
        (end, block.first_inst) = (start, kept.len() as u32);
    }
    function.blocks.iter_mut().for_each(|block| block.first_inst = kept.len() as u32 - block.first_inst);
    kept.reverse();
    std::mem::swap(&mut function.insts, kept);
}

impl Needs {
    #[inline]
    fn index(&self, operand: Operand) -> Option<usize> {
        match operand.role {
            Role::Immediate if operand.modifiers == tag::WORKSPACE => {
                Some(self.units + operand.value.checked_sub(self.invariants_start)? as usize / 8)
            }
            _ => operand.is_allocated().then_some(operand.value as usize),
        }
    }

    #[inline]
    fn keeps(&mut self, inst: &Inst<Instr>, operands: &[Operand]) -> bool {
        let (only_computes, reads_flags) = match inst.opcode {
            Opcode::Copy | Opcode::Undefined => (true, self.flags),
            Opcode::Target(Instr::Plain { asm: Asm::Cmp | Asm::Test, .. }) if !self.flags => return false,
            Opcode::Target(Instr::Plain { asm: Asm::Xchg | Asm::LockXadd | Asm::Div | Asm::Idiv, .. }) => {
                (false, false)
            }
            Opcode::Target(Instr::Plain { asm, .. }) => (!self.flags, matches!(asm, Asm::Cmov | Asm::Set)),
            Opcode::Target(instr) => (false, matches!(instr, Instr::Branch(..))),
        };
        let output = operands.first().filter(|first| first.writes() || first.role == Role::Immediate);
        if only_computes && output.and_then(|&output| self.index(output)).is_some_and(|index| !self.read[index]) {
            return false;
        }
        self.flags = reads_flags;
        for &operand in operands.iter().filter(|operand| operand.role != Role::Def) {
            if let Some(index) = self.index(operand) {
                self.read[index] = true;
            }
        }
        true
    }
}
