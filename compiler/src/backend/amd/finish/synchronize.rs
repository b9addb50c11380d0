//! One walk that adds all that the hardware needs between instructions: waits for memory, hazard
//! fixes, issue delays and clauses.
//!
//! What is outstanding flows along forward branches and merges at their labels. Nothing is left
//! outstanding on the way into a loop or round it, so no walk has to be repeated.

use super::Line;
use super::delays::Delays;
use super::hazards::{self, Hazards, MaskReads};
use super::waits::Waits;
use crate::backend::amd::Shader;
use crate::backend::amd::chip::Chip;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Family, Format, MATRIX, Segment, flag};
use crate::backend::amd::stage::Plan;
use crate::support::List;

const MAX_CLAUSE: usize = 32;

#[derive(Clone, Default)]
struct Outstanding {
    waits: Waits,
    hazards: Hazards,
    mask_reads: MaskReads,
}

impl Outstanding {
    fn merge(&mut self, other: &Self) {
        self.waits.merge(&other.waits);
        self.hazards.merge(&other.hazards);
        self.mask_reads.merge(other.mask_reads);
    }
}

/// Carries what is outstanding from branches to their labels.
struct Flow<'a> {
    is_loop: &'a [bool],
    all_mask_reads: MaskReads,
    /// For the labels ahead, of which there are only as many as regions are open.
    arriving: List<(u32, Outstanding)>,
}

impl Flow<'_> {
    /// Takes a branch or a pseudo-instruction. Returns whether a block starts or ends there.
    #[inline(never)]
    fn follow(&mut self, line: &Line, now: &mut Outstanding, lines: &mut List<Line>) -> bool {
        let (op, target) = (line.op(), line.instr.imm);
        let is_edge = op == label || op.is_branch();
        let is_at_loop = is_edge && self.is_loop[target as usize];
        if is_at_loop || op == hand_over {
            now.waits.drain(lines);
            now.hazards.drain(lines);
        }
        match op {
            release => now.waits.release(target != 0, lines),
            label => {
                if let Some(index) = self.arriving.iter().rposition(|other| other.0 == target) {
                    now.merge(&self.arriving[index].1);
                    self.arriving.remove(index);
                }
                if is_at_loop {
                    now.waits.assume_stores();
                    now.mask_reads = self.all_mask_reads;
                }
                lines.push(*line);
            }
            _ if op.is_branch() => {
                lines.push(*line);
                match self.arriving.iter_mut().rfind(|other| other.0 == target) {
                    Some((_, others)) => others.merge(now),
                    None if is_at_loop => {}
                    None => self.arriving.push((target, now.clone())),
                }
                if op == s_branch {
                    *now = Outstanding::default();
                }
            }
            _ => {}
        }
        is_edge
    }
}

#[inline(never)]
pub fn run(old: &[Line], is_loop: &[bool], chip: &Chip, shader: &Shader, lines: &mut List<Line>) {
    let wave_size = shader.info.wave_size;
    lines.clear();
    lines.reserve(2 * old.len());
    let mut all_mask_reads = MaskReads::default();
    if wave_size == 64 {
        old.iter().for_each(|line| all_mask_reads.merge(MaskReads::of(line)));
    }
    let mut flow = Flow { is_loop, all_mask_reads, arriving: List::new() };
    let (mut now, mut delays, mut clause) = (Outstanding::default(), Delays::default(), 0..0);
    if matches!(shader.plan, Plan::Epilog(_)) {
        now.mask_reads = MaskReads::ALL;
    }
    let mut rest = old;
    while let [line, ..] = rest {
        let group;
        (group, rest) = rest.split_at(1 + usize::from(line.instr.has(flag::DUAL)));
        let op = line.op();
        if matches!(op.family(), Family::Branch | Family::Pseudo) {
            if op != dropped && flow.follow(line, &mut now, lines) {
                delays.forget();
            }
            continue;
        }
        let input_loads = now.waits.before(group, lines);
        if now.hazards.before(group, chip, wave_size, lines) {
            delays.forget();
        }
        delays.before(group, lines);
        match op.format() {
            Format::Vinterp => lines.push(Line { instr: op.with(input_loads), ..*line }),
            Format::LdsDirect => hazards::push_input_load(*line, lines),
            _ if op.has(MATRIX) => hazards::push_matrix_product(*line, lines),
            _ => {
                // A slice of known length is copied in place, and a pushed line by way of the stack.
                lines.extend_from_slice(&group[..1]);
                if group.len() > 1 {
                    lines.extend_from_slice(&group[1..2]);
                }
            }
        }
        if wave_size == 64
            && let Some(fix) = now.mask_reads.fix_after(line)
        {
            lines.push(fix);
            delays.forget();
        }
        if op.is_alu() && op != s_sendmsg_rtn_b64 {
            continue;
        }
        now.waits.after(line);
        if clause_kind(line).is_some() {
            extend_clause(&mut clause, lines);
        }
        if op == s_endpgm {
            now = Outstanding::default();
        }
    }
}

/// Loads of one kind may form a clause.
fn clause_kind(line: &Line) -> Option<(Format, Segment)> {
    let is_load = matches!(line.op().format(), Format::Smem | Format::Vmem)
        && !line.operands[0].is_off()
        && !line.instr.has(flag::EFFECT);
    is_load.then_some((line.op().format(), line.instr.segment))
}

/// Takes the last line into the run of loads at `clause`, or starts another.
fn extend_clause(clause: &mut std::ops::Range<usize>, lines: &mut List<Line>) {
    let last = lines.len() - 1;
    let Some(kind) = clause_kind(&lines[last]) else { return };
    if clause.end != last
        || clause.start == clause.end
        || clause.len() == MAX_CLAUSE
        || clause_kind(&lines[clause.start]) != Some(kind)
    {
        *clause = last..last + 1;
        return;
    }
    if clause.len() == 1 {
        lines.insert(clause.start, Line::bare(s_clause.into()));
        clause.start += 1;
    }
    clause.end = lines.len();
    lines[clause.start - 1].instr.imm = clause.len() as u32 - 1;
}
