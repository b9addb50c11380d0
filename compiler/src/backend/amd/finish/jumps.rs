//! Tidies branches and mask changes once it is known which blocks are empty, and lengthens the
//! branches that cannot reach.

use super::{Line, encode, expand, hazards};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::operand::{EXEC, SPARE_PAIR, Source, constant, scalar};
use crate::support::List;

/// How far a branch reaches, and the most that its long form adds, in bytes.
const REACH: u32 = 128 * 1024 - 8;
const GROWTH: u32 = 32;
const MAX_LINE_BYTES: u32 = 12;

pub fn tidy(lines: &mut List<Line>, blocks: usize, table: &mut List<u32>) {
    drop_unused_labels(lines, blocks, table);
    // Walking backwards, what stays gathers from `kept` on. `next` is its first instruction, and
    // `table` has by label the instruction that it marks.
    table.reset(blocks, u32::MAX);
    let (mut kept, mut next, mut changed) = (lines.len(), lines.len(), false);
    for at in (0..lines.len()).rev() {
        let op = lines[at].op();
        let is_needless = match op {
            label => {
                table[lines[at].instr.imm as usize] = next as u32;
                false
            }
            _ if next == lines.len() => false,
            _ if op.is_branch() => {
                changed = true;
                let target = table[lines[at].instr.imm as usize] as usize;
                target == next || shorten_way(lines, at, target, (next == kept).then_some(next))
            }
            s_mov_b32 | s_mov_b64 | s_and_not1_b32 | s_and_not1_b64 => {
                lines[at].writes_exec() && resets_mask(&lines[next], &lines[at])
            }
            // With nothing to copy for the lanes that leave, they are just turned off.
            s_and_saveexec_b32 | s_and_saveexec_b64 if next == kept && undoes(&lines[next], &lines[at]) => {
                let sources = [lines[next].operands[0], lines[at].operands[1]];
                lines[next].operands[1..3].copy_from_slice(&sources);
                true
            }
            _ => false,
        };
        if !is_needless {
            kept -= 1;
            next = if op == label { next } else { kept };
            if kept != at {
                lines[kept] = lines[at];
            }
        }
    }
    lines.drain(..kept);
    if changed {
        drop_unused_labels(lines, blocks, table);
    }
}

/// Takes the branch at `at` through a jump that it leads to, or merges it with the `adjacent` one
/// that it skips. Returns whether it has become needless.
fn shorten_way(lines: &mut [Line], at: usize, target: usize, adjacent: Option<usize>) -> bool {
    if let Some(jump) = lines.get(target).filter(|jump| jump.op() == s_branch) {
        lines[at].instr.imm = jump.instr.imm;
        return false;
    }
    let is_skipped = |&jump: &usize| {
        lines[jump].op() == s_branch && (jump + 1..lines.len()).find(|&next| lines[next].op() != label) == Some(target)
    };
    let Some((jump, inverse)) = adjacent.filter(is_skipped).zip(lines[at].op().inverted()) else { return false };
    lines[jump].instr.op = inverse;
    true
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
fn drop_unused_labels(lines: &mut List<Line>, blocks: usize, uses: &mut List<u32>) {
    uses.reset(blocks, 0);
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
        reachable &= !matches!(line.op(), s_branch | s_endpgm);
        stays
    });
}

/// Returns how many labels there are now. `old` is only a buffer.
pub fn lengthen([lines, old]: [&mut List<Line>; 2], blocks: usize, wave_size: u32, addresses: &mut List<u32>) -> usize {
    let count = lines.len() as u32;
    let is_within_reach = |branches: u32| branches == 0 || count * MAX_LINE_BYTES + branches * GROWTH < REACH;
    if is_within_reach(count) || is_within_reach(lines.iter().filter(|line| line.op().is_branch()).count() as u32) {
        return blocks;
    }
    // Measured as if every branch were long, so that one round is enough.
    let worst_size = |line: &Line| encode::size(line) + if line.op().is_branch() { GROWTH } else { 0 };
    encode::place_labels(lines, blocks, addresses, worst_size);
    let (mut address, mut labels) = (0, blocks as u32);
    std::mem::swap(lines, old);
    lines.clear();
    for &line in old.iter() {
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
