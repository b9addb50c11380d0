//! Gives a long-lived vector a register of its own for its *opening*: its definition, and the uses that follow closely.
//!
//! The allocator keeps a value in one place for life. With 16 registers that is mostly a slot, and a use just after the
//! definition would then wait some ten cycles for the store.

use super::code::Instr;
use crate::codegen::code::{File, Function, Opcode, Operand, Role};
use crate::support::List;
use std::hint::select_unpredictable;

/// Both count instructions. A value that ends sooner after its opening is likely to keep its register anyway.
const LONGEST_GAP: u32 = 24;
const LEAST_REACH: u32 = 64;

#[derive(Clone, Copy, Default)]
struct Opening {
    /// The positions of its last instruction, and of the last that writes.
    end: u32,
    last_write: u32,
    writes: u32,
    /// How far its last use is from the opening.
    reach: u32,
    /// It is written outside its opening.
    is_unfit: bool,
    /// Such needs no slot.
    is_constant: bool,
    /// The unit of its own register, once it has one.
    own: Option<u32>,
}

#[inline(never)]
pub fn split_openings(code: &mut Function<Instr>) {
    let mut openings = find_openings(code);
    let is_worth_it = |opening: &Opening| {
        let has_work = opening.writes > 1 || opening.end > opening.last_write && !opening.is_constant;
        !opening.is_unfit && opening.reach >= LEAST_REACH && has_work
    };
    for opening in openings.iter_mut().filter(|opening| is_worth_it(opening)) {
        opening.own = Some(code.register(File::Vector, 1).value);
    }
    let no_unit = openings.len();
    openings.push(Opening::default());
    let room = List::with_capacity(code.insts.len() * 9 / 8);
    let old = std::mem::replace(&mut code.insts, room);
    for block in 0..code.blocks.len() {
        let end = code.blocks.get(block + 1).map_or(old.len(), |next| next.first_inst as usize);
        let start = std::mem::replace(&mut code.blocks[block].first_inst, code.insts.len() as u32);
        for (at, inst) in (start..).zip(&old[start as usize..end]) {
            code.insts.push(*inst);
            for index in inst.operands() {
                let whole = code.operands[index];
                let opening = &openings[select_unpredictable(whole.is_allocated(), whole.value as usize, no_unit)];
                let Some(value) = opening.own else { continue };
                let short = Operand { role: Role::Use, file: File::Vector, count: 1, modifiers: 0, value };
                if at <= opening.end {
                    code.operands[index].value = short.value;
                }
                if at == opening.last_write && whole.writes() {
                    code.copy(Operand { value: whole.value, ..short }, short);
                    // Unless the two overlap, the allocator would join them again.
                    if at == opening.end {
                        code.push(Opcode::Undefined, &[short.def()]);
                    }
                }
            }
        }
    }
}

fn is_vector(operand: Operand) -> bool {
    operand.is_allocated() & (operand.file == File::Vector)
}

/// By unit.
fn find_openings(code: &Function<Instr>) -> List<Opening> {
    let mut openings = List::with_capacity(code.register_of.len() + 1);
    openings.resize(code.register_of.len(), Opening::default());
    for block in 0..code.blocks.len() {
        let insts = code.block_insts(block);
        let start = insts.start as u32;
        for (at, inst) in (start..).zip(&code.insts[insts]) {
            let (opcode, operands) = (inst.opcode, code.operands_of(inst));
            for operand in operands.iter().filter(|&&operand| is_vector(operand)) {
                let opening = &mut openings[operand.value as usize];
                if opening.writes == 0 {
                    opening.is_unfit |= !operand.only_writes() || matches!(opcode, Opcode::Undefined);
                    opening.is_constant = matches!(opcode, Opcode::Copy) && operands[1].role == Role::Immediate;
                } else if opening.end < start || at - opening.end > LONGEST_GAP {
                    (opening.is_unfit, opening.reach) = (opening.is_unfit | operand.writes(), at - opening.end);
                    continue;
                }
                opening.end = at;
                if operand.writes() {
                    (opening.last_write, opening.writes) = (at, opening.writes + 1);
                }
            }
        }
    }
    openings
}
