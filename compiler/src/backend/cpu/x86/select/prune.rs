//! What `Pruner` keeps of x86-64 code.

use crate::backend::cpu::x86::code::{Instr, Program, tag};
use crate::backend::cpu::x86::isa::Asm;
use crate::codegen::code::{Inst, Opcode, Operand, Role};
use crate::codegen::prune::Pruner;

struct Needs {
    /// The qwords of the invariants count as cells after the units.
    units: usize,
    invariants_start: u32,
    flags: bool,
}

pub fn prune(program: &mut Program, pruner: &mut Pruner<Instr>, invariants_start: u32) {
    let mut needs = Needs { units: program.function.register_of.len(), invariants_start, flags: false };
    let invariants = (program.invariants_end - invariants_start) as usize / 8;
    pruner.run(&mut program.function, invariants, |inst, operands, is_read| needs.keeps(inst, operands, is_read));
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
    fn keeps(&mut self, inst: &Inst<Instr>, operands: &[Operand], is_read: &mut [bool]) -> bool {
        let (only_computes, reads_flags) = match inst.opcode {
            Opcode::Copy | Opcode::Undefined => (true, self.flags),
            Opcode::Target(Instr::Plain { asm: Asm::Cmp | Asm::Test | Asm::TestImm, .. }) if !self.flags => {
                return false;
            }
            Opcode::Target(Instr::Plain { asm: Asm::Xchg | Asm::LockXadd | Asm::Div | Asm::Idiv, .. }) => {
                (false, false)
            }
            Opcode::Target(Instr::Plain { asm, .. }) => (!self.flags, matches!(asm, Asm::Cmov | Asm::Set)),
            Opcode::Target(Instr::Combined { .. } | Instr::Gather(_) | Instr::Fetch { .. } | Instr::Spread) => {
                (!self.flags, false)
            }
            Opcode::Target(instr) => (false, matches!(instr, Instr::Branch(..))),
        };
        let output = operands.first().filter(|first| first.writes() || first.role == Role::Immediate);
        if only_computes && output.and_then(|&output| self.index(output)).is_some_and(|index| !is_read[index]) {
            return false;
        }
        self.flags = reads_flags;
        for &operand in operands.iter().filter(|operand| operand.role != Role::Def) {
            if let Some(index) = self.index(operand) {
                is_read[index] = true;
            }
        }
        true
    }
}
