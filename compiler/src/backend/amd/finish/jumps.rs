//! Tidies branches and mask changes once it is known which blocks are empty, and lengthens the
//! branches that cannot reach.

use super::{Line, encode, expand, hazards};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Family, Instr, WRITES_EXEC};
use crate::backend::amd::operand::{EXEC, SPARE_PAIR, constant, scalar};
use crate::support::List;
use std::hint::select_unpredictable;

/// How far a branch reaches, and the most that its long form adds, in bytes.
const REACH: u32 = 128 * 1024 - 8;
const GROWTH: u32 = 32;
const MAX_LINE_BYTES: u32 = 12;

#[derive(Default)]
pub struct Jumps {
    /// The lines that start or end a block, or that may write EXEC.
    landmarks: List<usize>,
    /// By label.
    table: List<u32>,
}

impl Jumps {
    /// Needless lines become `dropped`.
    pub fn tidy(&mut self, lines: &mut [Line], blocks: usize) {
        self.landmarks.resize(lines.len(), 0);
        let count = lines.iter().enumerate().fold(0, |count, (at, line)| {
            self.landmarks[count] = at;
            let steers = matches!(line.op().family(), Family::Program | Family::Branch | Family::Pseudo)
                | line.op().has(WRITES_EXEC);
            count + usize::from(steers | line.operands[0].starts_at(EXEC))
        });
        self.landmarks.truncate(count);
        self.drop_unused_labels(lines, blocks);
        if self.drop_needless(lines, blocks) {
            self.drop_unused_labels(lines, blocks);
        }
    }

    /// By label: whether a later branch goes back to it.
    pub fn find_loops(&mut self, lines: &[Line], blocks: usize, is_loop: &mut List<bool>) {
        is_loop.reset(blocks, false);
        self.table.reset(blocks, 0);
        for line in self.landmarks.iter().map(|&at| &lines[at]) {
            match line.op() {
                label => self.table[line.instr.imm as usize] = 1,
                op if op.is_branch() => is_loop[line.instr.imm as usize] |= self.table[line.instr.imm as usize] != 0,
                _ => {}
            }
        }
    }

    /// Returns whether there was any branch.
    fn drop_needless(&mut self, lines: &mut [Line], blocks: usize) -> bool {
        // The walk goes backwards. `next` is the instruction that follows, and `table` has that of each label.
        self.table.reset(blocks, u32::MAX);
        let (mut next, mut is_adjacent, mut later, mut has_branch) = (lines.len(), true, lines.len(), false);
        for &at in self.landmarks.iter().rev() {
            if std::mem::replace(&mut later, at) != at + 1 && lines[at + 1].op() != dropped {
                (next, is_adjacent) = (at + 1, true);
            }
            let is_needless = match lines[at].op() {
                dropped => continue,
                label => {
                    (self.table[lines[at].instr.imm as usize], is_adjacent) = (next as u32, false);
                    continue;
                }
                _ if next == lines.len() => false,
                op if op.is_branch() => {
                    has_branch = true;
                    let target = self.table[lines[at].instr.imm as usize] as usize;
                    target == next || shorten_way(lines, at, target, is_adjacent.then_some(next))
                }
                s_mov_b32 | s_mov_b64 | s_and_not1_b32 | s_and_not1_b64 => {
                    lines[at].writes_exec() && resets_mask(&lines[next], &lines[at])
                }
                // With nothing to copy for the lanes that leave, they are just turned off.
                s_and_saveexec_b32 | s_and_saveexec_b64 if is_adjacent && undoes(&lines[next], &lines[at]) => {
                    let sources = [lines[next].operands[0], lines[at].operands[1]];
                    lines[next].operands[1..3].copy_from_slice(&sources);
                    lines[next].literal = lines[at].literal;
                    true
                }
                _ => false,
            };
            if is_needless {
                lines[at].instr = dropped.into();
            } else {
                (next, is_adjacent) = (at, true);
            }
        }
        has_branch
    }

    /// Also drops what no branch leads to after an unconditional one.
    fn drop_unused_labels(&mut self, lines: &mut [Line], blocks: usize) {
        let uses = &mut self.table;
        uses.reset(blocks + 1, 0);
        for line in self.landmarks.iter().map(|&at| &lines[at]) {
            uses[select_unpredictable(line.op().is_branch(), line.instr.imm as usize, blocks)] += 1;
        }
        // Where the code that cannot be reached began.
        let mut dead_from = None;
        for &at in &self.landmarks {
            let Instr { op, imm, .. } = lines[at].instr;
            let stays = if op == label { uses[imm as usize] != 0 } else { dead_from.is_none() || op == s_endpgm };
            if let Some(start) = dead_from {
                lines[start..at].iter_mut().for_each(|line| line.instr = dropped.into());
                dead_from = (!stays).then_some(at);
            }
            if !stays {
                lines[at].instr = dropped.into();
                uses[if op.is_branch() { imm as usize } else { blocks }] -= 1;
            } else if matches!(op, s_branch | s_endpgm) {
                dead_from = Some(at + 1);
            }
        }
        let end = lines.len();
        lines[dead_from.unwrap_or(end)..].iter_mut().for_each(|line| line.instr = dropped.into());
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
        lines[jump].op() == s_branch
            && (jump + 1..lines.len()).find(|&next| !matches!(lines[next].op(), label | dropped)) == Some(target)
    };
    let Some((jump, inverse)) = adjacent.filter(is_skipped).zip(lines[at].op().inverted()) else { return false };
    lines[jump].instr.op = inverse;
    true
}

/// Whether `line` makes the mask that `earlier` wrote of no account.
fn resets_mask(line: &Line, earlier: &Line) -> bool {
    let is_restore = matches!(line.op(), s_mov_b32 | s_mov_b64) && line.writes_exec();
    line.op() == s_endpgm || (is_restore && line.operands[0].codes() == earlier.operands[0].codes())
}

/// Whether `line` takes the mask that `save` saved, less the current one.
fn undoes(line: &Line, save: &Line) -> bool {
    let [_, saved, current, ..] = line.operands;
    matches!(line.op(), s_and_not1_b32 | s_and_not1_b64)
        && line.writes_exec()
        && saved.code == save.operands[0].code
        && current.starts_at(EXEC)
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
