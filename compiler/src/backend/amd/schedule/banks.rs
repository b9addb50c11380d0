//! Plans a bank for each VGPR, so that the instructions which `interleave` puts side by side can pair.
//! The allocator follows the plan where that costs no more registers, and `finish::dual` makes the pairs.

use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, flag};
use crate::backend::amd::operand::{NEG, Source};
use crate::codegen::code::{BANKS, Function, Inst, Opcode, Operand, Place, Role};
use crate::support::List;

const UNPLANNED: u8 = BANKS;

/// Whether it is likely to get a short form that can be half of a pair.
#[inline]
pub fn is_half(inst: &Inst<Instr>, operands: &[Operand]) -> bool {
    let Opcode::Target(instr) = inst.opcode else { return false };
    let &[result, a, b, ref rest @ ..] = operands else { return false };
    let absorbed = if instr.op == v_add_f32 && a.modifiers != b.modifiers { NEG } else { 0 };
    (instr.op == v_fma_f32 || instr.op.dual_opcode().is_some())
        && result.is_allocated()
        && !instr.has(flag::CLAMP | flag::DPP)
        && (a.modifiers | b.modifiers) & !absorbed == 0
        && (a.is_vgpr() || b.is_vgpr())
        && rest.iter().all(|c| {
            instr.op != v_fma_f32 || (c.modifiers == 0 && (c.is_vgpr() || c.is_inline() || c.role == Role::Immediate))
        })
}

/// What one half asks of the other.
#[derive(Clone, Copy)]
pub struct Half {
    /// A bit for the bank that it reads through each port; none for a scalar.
    ports: [u8; 2],
    result: u8,
    literal: Option<u32>,
}

#[derive(Default)]
pub struct Banks {
    /// By unit. Only those of VGPRs are ever planned.
    planned: List<u8>,
    turn: u8,
}

impl Banks {
    pub fn start(&mut self, units: usize) {
        self.planned.reset(units, UNPLANNED);
        self.turn = 0;
    }

    #[inline]
    fn of(&self, operand: Operand) -> u8 {
        if operand.is_allocated() { self.planned[operand.value as usize] } else { UNPLANNED }
    }

    /// The bank that a result has by now, or will share with a source.
    #[inline(always)]
    fn of_result(&self, inst: &Inst<Instr>, operands: &[Operand]) -> u8 {
        match (self.of(operands[0]), inst.opcode) {
            (UNPLANNED, Opcode::Copy) => self.of(operands[1]),
            (UNPLANNED, Opcode::Target(Instr { op: v_fma_f32, .. })) if operands[3].modifiers == 0 => {
                self.of(operands[3])
            }
            (bank, _) => bank,
        }
    }

    #[inline(always)]
    pub fn half(&self, inst: &Inst<Instr>, operands: &[Operand]) -> Half {
        let (a, b, last) = (operands[1], operands[2], operands[operands.len() - 1]);
        let port = |source: Operand| 1 << self.of(source) & ((1 << BANKS) - 1);
        let ports = if b.is_vgpr() { [port(a), port(b)] } else { [0, port(a)] };
        let literal = |source: Operand| (source.role == Role::Immediate).then_some(source.value);
        Half { ports, result: self.of_result(inst, operands), literal: literal(a).or(literal(b)).or(literal(last)) }
    }

    /// Plans the result of an instruction that is being placed, as the second half of `partner` if there is one.
    #[inline]
    pub fn plan(&mut self, code: &mut Function<Instr>, inst: &Inst<Instr>, partner: Option<Half>) {
        let operands = code.operands_of(inst);
        let Some(&result) = operands.first().filter(|first| first.writes() && first.is_vgpr()) else { return };
        if self.of(result) != UNPLANNED {
            return;
        }
        let mut bank = self.of_result(inst, operands);
        if bank == UNPLANNED {
            bank = self.turn + u8::from(partner.is_some_and(|partner| (partner.result ^ self.turn) & 1 == 0));
            // Tuples are staggered, so that their like parts differ.
            self.turn = (bank + (result.count | 1)) % BANKS;
        }
        let register = &mut code.registers[code.register_of[result.value as usize] as usize];
        let first = match register.place {
            Place::Prefer(first) | Place::Require(first) => first,
            _ => bank.wrapping_sub((result.value - register.first_unit) as u8),
        };
        if register.place == Place::Anywhere {
            register.place = Place::InBank(first % BANKS);
        }
        if register.count == 1 {
            self.planned[result.value as usize] = first % BANKS;
            return;
        }
        for (planned, n) in self.planned[register.first_unit as usize..].iter_mut().zip(0..register.count) {
            *planned = first.wrapping_add(n) % BANKS;
        }
    }
}

impl Half {
    #[inline]
    pub fn suits(self, other: Self) -> bool {
        let ([a, b], [c, d]) = (self.ports, other.ports);
        let can_cross = a | c != 0 && a & d == 0 && b & c == 0;
        (other.result == UNPLANNED || (self.result ^ other.result) & 1 != 0)
            && (a & c | b & d == 0 || can_cross)
            && self.literal.zip(other.literal).is_none_or(|(first, second)| first == second)
    }
}
