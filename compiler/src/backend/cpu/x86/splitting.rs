//! Gives a long-lived vector a register of its own for its *opening*: its definition, and the uses that follow closely.
//!
//! The allocator keeps a value in one place for life. With 16 registers that is mostly a slot, and a use just after the
//! definition would then wait some ten cycles for the store.

use super::code::Instr;
use crate::codegen::code::{File, Function, Opcode, Operand, Role};
use crate::support::List;

/// Both count instructions. A value that ends sooner after its opening is likely to keep its register anyway.
const LONGEST_GAP: usize = 24;
const LEAST_REACH: usize = 64;

#[derive(Clone, Copy, Default)]
struct Opening {
    /// The positions of its last instruction, and of the last that writes.
    end: usize,
    last_write: usize,
    writes: u32,
    /// How far its last use is from the opening.
    reach: usize,
    /// It is written outside its opening.
    is_unfit: bool,
    /// Such needs no slot.
    is_constant: bool,
}

pub fn split_openings(code: &mut Function<Instr>) {
    let openings = find_openings(code);
    let is_worth_it = |opening: &Opening| {
        let has_work = opening.writes > 1 || opening.end > opening.last_write && !opening.is_constant;
        !opening.is_unfit && opening.reach >= LEAST_REACH && has_work
    };
    let own: List<Option<Operand>> =
        openings.iter().map(|opening| is_worth_it(opening).then(|| code.register(File::Vector, 1))).collect();
    let room = List::with_capacity(code.insts.len() * 9 / 8);
    let old = std::mem::replace(&mut code.insts, room);
    for block in 0..code.blocks.len() {
        let end = code.blocks.get(block + 1).map_or(old.len(), |next| next.first_inst as usize);
        let start = std::mem::replace(&mut code.blocks[block].first_inst, code.insts.len() as u32);
        for at in start as usize..end {
            code.insts.push(old[at]);
            for index in old[at].operands() {
                let (whole, unit) = (code.operands[index], code.operands[index].value as usize);
                let Some(short) = own.get(unit).copied().flatten().filter(|_| is_vector(whole)) else { continue };
                let opening = &openings[unit];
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
    operand.is_allocated() && operand.file == File::Vector
}

/// By unit.
fn find_openings(code: &Function<Instr>) -> List<Opening> {
    let mut openings = List::filled(code.register_of.len(), Opening::default());
    for block in 0..code.blocks.len() {
        let insts = code.block_insts(block);
        for at in insts.clone() {
            let (opcode, operands) = (code.insts[at].opcode, code.operands_of(&code.insts[at]));
            for operand in operands.iter().filter(|&&operand| is_vector(operand)) {
                let opening = &mut openings[operand.value as usize];
                if opening.writes == 0 {
                    opening.is_unfit |= !operand.only_writes() || matches!(opcode, Opcode::Undefined);
                    opening.is_constant = matches!(opcode, Opcode::Copy) && operands[1].role == Role::Immediate;
                } else if opening.end < insts.start || at - opening.end > LONGEST_GAP {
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
