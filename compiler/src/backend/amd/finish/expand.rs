//! Turns copies, spills and pseudo-instructions into real ones.

use super::{Field, Line, shorten};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, Segment, export, flag};
use crate::backend::amd::operand::{EXEC, OFF, SPARE_PAIR, Source, constant, scalar, vector};
use crate::backend::amd::select::{MAX_VECTOR_OFFSET, vector_load, vector_store};
use crate::codegen::code::{File, Function, Opcode, Operand, Role};
use crate::support::List;

/// The label of the constant tables.
pub const TABLES: u32 = u32::MAX;

/// Where the allocator's slots are.
pub struct Spills {
    /// Scalar slots are the lanes of the VGPRs from this one on.
    pub first_register: u32,
    pub lanes: u32,
    /// Vector slots are dwords of scratch memory from this byte on.
    pub first_byte: u32,
}

/// Returns how many labels there are.
#[inline(never)]
pub fn run(code: &Function<Instr>, spills: &Spills, lines: &mut List<Line>) -> usize {
    let (exit, mut null_target) = (code.blocks.len() as u32, None);
    lines.clear();
    lines.reserve(code.insts.len() * 9 / 8 + code.blocks.len());
    for block in 0..code.blocks.len() {
        lines.push(Line::bare(label.with(block as u32)));
        let mut scratch_page = 0;
        for inst in &code.insts[code.block_insts(block)] {
            let operands = code.operands_of(inst);
            match inst.opcode {
                Opcode::Copy => copy(lines, spills, &mut scratch_page, operands[0], operands[1]),
                Opcode::Target(Instr { op: table_address, .. }) => {
                    add_distance(lines, operands[0], TABLES, constant(0))
                }
                Opcode::Target(Instr { op: entry | keep, .. }) | Opcode::Undefined => {}
                Opcode::Target(Instr { op: exit_unless_scc, imm, .. }) => {
                    lines.push(Line::bare(s_cbranch_scc0.with(exit)));
                    null_target = Some(imm);
                }
                Opcode::Target(instr) if operands.len() > 5 => lines.push(Line::of_image(instr, operands)),
                Opcode::Target(instr) => {
                    let line = lines.push_mut(Line::bare(instr));
                    line.set_operands(operands);
                    shorten::run(line);
                }
            }
        }
    }
    if let Some(target) = null_target {
        // An epilog follows the last line, so the way there leads round this exit.
        let last = lines.pop_if(|line| line.op() == hand_over);
        lines.extend(last.map(|_| Line::bare(s_branch.with(exit + 1))));
        lines.extend([
            Line::bare(label.with(exit)),
            Line::new(s_mov_b64, &[scalar(EXEC, 2), Operand { count: 2, ..constant(0) }]),
            Line::new(exp.with(target | export::DONE), &[OFF; 4]),
            Line::new(s_endpgm, &[]),
        ]);
        lines.extend(last.into_iter().flat_map(|last| [Line::bare(label.with(exit + 1)), last]));
    }
    code.blocks.len() + 2
}

/// Puts a label's address in `pair`. `high` is the upper half of its distance.
pub fn add_distance(lines: &mut List<Line>, pair: Operand, target: u32, high: Operand) {
    let halves = [pair.part(0, 1), pair.part(1, 1)];
    lines.push(Line::new(s_getpc_b64, &[pair]));
    lines.push(Line::new(
        s_add_u32.with(target).flagged(flag::DISTANCE),
        &[halves[0], halves[0], Operand::immediate(0)],
    ));
    lines.push(Line::new(s_addc_u32, &[halves[1], halves[1], high]));
}

fn copy(lines: &mut List<Line>, spills: &Spills, scratch_page: &mut u32, to: Operand, from: Operand) {
    let count = u32::from(to.count);
    if to.is_vgpr() && (to.role == Role::Slot || from.role == Role::Slot) {
        return (0..count).step_by(4).for_each(|first| {
            let [to, from] = [to, from].map(|side| side.part(first, (count - first).min(4)));
            move_through_scratch(lines, spills, scratch_page, to, from);
        });
    }
    let is_aligned_sgpr = |side: Operand| side.is_sgpr() && side.role != Role::Slot && side.value.is_multiple_of(2);
    let step = if count % 2 == 0 && is_aligned_sgpr(to) && is_aligned_sgpr(from) { 2 } else { 1 };
    for done in (0..count).step_by(step as usize) {
        // Overlapping tuples are copied from the end that would be overwritten first.
        let first = if to.value > from.value { count - step - done } else { done };
        let from = match from.role {
            Role::Immediate => constant(from.value),
            _ if from.is_inline() => from,
            _ => from.part(first, step),
        };
        let line = move_registers(spills, to.part(first, step), from);
        match lines.last_mut().filter(|low| fills_pair(low, &line)) {
            Some(low) => (low.instr.op, low.operands[0].count, low.operands[1].count) = (s_mov_b64, 2, 2),
            None => shorten::run(lines.push_mut(line)),
        }
    }
}

/// Whether two moves set an SGPR pair to all zeros or all ones.
fn fills_pair(low: &Line, high: &Line) -> bool {
    let [to, from] = [low.operands[0], low.operands[1]];
    [low.op(), high.op()] == [s_mov_b32; 2]
        && (to.code % 2, to.code + 1, from) == (0, high.operands[0].code, high.operands[1])
        && [0, u32::MAX].into_iter().any(|bits| from == Field::of(constant(bits)))
}

fn move_registers(spills: &Spills, to: Operand, from: Operand) -> Line {
    let lane = |slot: Operand| {
        (vector(spills.first_register + slot.value / spills.lanes), constant(slot.value % spills.lanes))
    };
    match (to.file, from.file) {
        _ if to.role == Role::Slot => Line::new(v_writelane_b32, &[lane(to).0, from, lane(to).1]),
        _ if from.role == Role::Slot => Line::new(v_readlane_b32, &[to, lane(from).0, lane(from).1]),
        (File::Vector, _) => Line::new(v_mov_b32, &[to, from]),
        (_, File::Vector) => Line::new(v_readfirstlane_b32, &[to, from]),
        _ if from.role == Role::Immediate && i16::try_from(from.value as i32).is_ok() => {
            Line::new(s_movk_i32.with(from.value & 0xffff), &[to])
        }
        _ => Line::new(if to.count == 2 { s_mov_b64 } else { s_mov_b32 }, &[to, from]),
    }
}

/// `page` is the base that this block has last set for far slots.
fn move_through_scratch(lines: &mut List<Line>, spills: &Spills, page: &mut u32, to: Operand, from: Operand) {
    let (op, slot, result, data) = match to.role {
        Role::Slot => (vector_store(to.count * 4), to, OFF, from),
        _ => (vector_load(to.count * 4), from, to, OFF),
    };
    let offset = spills.first_byte + 4 * slot.value;
    let base = if offset > MAX_VECTOR_OFFSET { scalar(SPARE_PAIR, 1) } else { OFF };
    if base != OFF && *page != offset & !MAX_VECTOR_OFFSET {
        *page = offset & !MAX_VECTOR_OFFSET;
        lines.push(Line::new(s_mov_b32, &[base, constant(*page)]));
    }
    let instr = Instr { segment: Segment::Scratch, ..op.with(offset & MAX_VECTOR_OFFSET) };
    lines.push(Line::new(instr, &[result, OFF, data, base, OFF]));
}
