//! Tidies branches and mask changes once it is known which blocks are empty, and lengthens the
//! branches that cannot reach.

use super::{Line, encode, expand, hazards};
use crate::passes::reset;
use crate::target::rdna3::isa::Mnemonic::*;
use crate::target::rdna3::operand::{EXEC, SPARE_PAIR, Source, constant, scalar};

/// How far a branch reaches, and the most that its long form adds, in bytes.
const REACH: u32 = 128 * 1024 - 8;
const GROWTH: u32 = 32;

pub fn tidy(old: &mut Vec<Line>, blocks: usize, table: &mut Vec<u32>, lines: &mut Vec<Line>) {
    drop_unused_labels(old, blocks, table);
    // Walking backwards, `lines` holds what follows, nearest last, and `table` by label the index
    // there of the instruction that it marks.
    reset(table, blocks, u32::MAX);
    lines.clear();
    let mut next = 0;
    for &line in old.iter().rev() {
        let mut line = line;
        let following = lines.get(next as usize).copied().filter(|_| !lines.is_empty());
        let is_adjacent = next as usize + 1 == lines.len();
        match (line.op(), following) {
            (label, _) => {
                table[line.instr.imm as usize] = next;
                lines.push(line);
                continue;
            }
            (op, Some(following)) if op.is_branch() => {
                let target = table[line.instr.imm as usize];
                if target == next {
                    continue;
                }
                let skips_a_jump = is_adjacent && following.op() == s_branch;
                let after_it = || lines[..next as usize].iter().rposition(|line| line.op() != label);
                if let Some(jump) = lines.get(target as usize).filter(|jump| jump.op() == s_branch) {
                    line.instr.imm = jump.instr.imm;
                } else if let Some(inverse) =
                    op.inverted().filter(|_| skips_a_jump && after_it() == Some(target as usize))
                {
                    lines[next as usize].instr.op = inverse;
                    continue;
                }
            }
            (s_mov_b32 | s_mov_b64 | s_and_not1_b32 | s_and_not1_b64, Some(following))
                if line.writes_exec() && resets_mask(&following, &line) =>
            {
                continue;
            }
            // With nothing to copy for the lanes that leave, they are just turned off.
            (s_and_saveexec_b32 | s_and_saveexec_b64, Some(following)) if is_adjacent && undoes(&following, &line) => {
                lines[next as usize].operands[1..3].copy_from_slice(&[following.operands[0], line.operands[1]]);
                continue;
            }
            _ => {}
        }
        next = lines.len() as u32;
        lines.push(line);
    }
    lines.reverse();
    drop_unused_labels(lines, blocks, table);
}

/// Whether `line` makes the mask that `earlier` wrote of no account.
fn resets_mask(line: &Line, earlier: &Line) -> bool {
    let is_restore = matches!(line.op(), s_mov_b32 | s_mov_b64) && line.writes_exec();
    line.op() == s_endpgm || (is_restore && line.operands[0].units() == earlier.operands[0].units())
}

/// Whether `line` takes the mask that `save` saved, less the current one.
fn undoes(line: &Line, save: &Line) -> bool {
    let [_, saved, current, ..] = line.operands;
    matches!(line.op(), s_and_not1_b32 | s_and_not1_b64)
        && line.writes_exec()
        && saved.value == save.operands[0].value
        && current.is_sgpr()
        && current.value == EXEC
}

/// Also drops what no branch leads to after an unconditional one.
fn drop_unused_labels(lines: &mut Vec<Line>, blocks: usize, uses: &mut Vec<u32>) {
    reset(uses, blocks, 0);
    lines.iter().filter(|line| line.op().is_branch()).for_each(|line| uses[line.instr.imm as usize] += 1);
    let mut reachable = true;
    lines.retain(|line| {
        if line.op() == label {
            reachable |= uses[line.instr.imm as usize] != 0;
            return uses[line.instr.imm as usize] != 0;
        }
        if !reachable && line.op().is_branch() {
            uses[line.instr.imm as usize] -= 1;
        }
        let stays = reachable || line.op() == s_endpgm;
        reachable &= line.op() != s_branch;
        stays
    });
}

/// Returns how many labels there are now.
pub fn lengthen(lines: &mut Vec<Line>, blocks: usize, wave_size: u32, addresses: &mut Vec<u32>) -> usize {
    if lines.len() as u32 * (GROWTH + 4) < REACH {
        return blocks;
    }
    // Measured as if every branch were long, so that one round is enough.
    let worst_size = |line: &Line| encode::size(line) + if line.op().is_branch() { GROWTH } else { 0 };
    encode::place_labels(lines, blocks, addresses, worst_size);
    let (mut address, mut labels) = (0, blocks as u32);
    for line in std::mem::take(lines) {
        address += worst_size(&line);
        let target = line.instr.imm;
        if !line.op().is_branch() || addresses[target as usize].abs_diff(address) < REACH {
            lines.push(line);
            continue;
        }
        let pair = scalar(SPARE_PAIR, 2);
        lines.extend(line.op().inverted().map(|inverse| Line::new(inverse.with(labels), &[])));
        let start = lines.len();
        expand::add_distance(
            lines,
            pair,
            target,
            constant(if addresses[target as usize] < address { u32::MAX } else { 0 }),
        );
        if wave_size == 64 {
            lines.insert(start + 1, hazards::AFTER_SCALAR_WRITE);
            lines.push(hazards::AFTER_SCALAR_WRITE);
        }
        lines.extend([Line::new(s_setpc_b64, &[pair]), Line::new(label.with(labels), &[])]);
        labels += 1;
    }
    labels as usize
}
