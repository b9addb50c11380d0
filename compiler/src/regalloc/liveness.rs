//! Each unit's live ranges. Instruction `i` reads at point `2i` and writes at `2i + 1`.
//!
//! One walk finds the ranges inside blocks. A unit that some block reads before writing is then
//! followed backwards through predecessors, block by block. Many values live across many blocks would
//! make that quadratic, so past a budget it leaps over long stretches that never name the unit, and
//! counts it as live all through them.

use super::FileRules;
use super::graph::Graph;
use crate::machine::{Function, Role};
use crate::passes::reset;
use smallvec::SmallVec;

const EXACT_STEPS_PER_INST: usize = 8;

/// From `start` up to, and without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range {
    pub start: u32,
    pub end: u32,
}

/// Sorted and disjoint.
pub type Ranges = SmallVec<[Range; 2]>;

#[derive(Default)]
pub struct Liveness {
    /// By unit.
    pub ranges: Vec<Ranges>,
    /// Each copy within the file, with its loop depth.
    pub copies: Vec<(u32, u32)>,
    /// Each unit with a block that reads it before writing it.
    exposed: Vec<(u32, u32)>,
    /// By instruction.
    block_of: Vec<u32>,
    graph: Graph,
    /// The blocks that name the unit being followed.
    mentions: Vec<u32>,
    /// By block: the last unit that was found in it, with its last range there.
    visits: Vec<(u32, u32)>,
    pending: Vec<u32>,
}

impl Liveness {
    pub fn compute<T: Copy>(&mut self, code: &Function<T>, rules: &FileRules) {
        self.ranges.clear();
        self.ranges.resize_with(code.register_of.len(), Ranges::new);
        self.copies.clear();
        self.exposed.clear();
        self.block_of.clear();
        for block in 0..code.blocks.len() {
            self.scan(code, rules, block);
        }
        self.graph.compute(code, rules.path);
        reset(&mut self.visits, code.blocks.len(), (u32::MAX, 0));
        let mut exposed = std::mem::take(&mut self.exposed);
        exposed.sort_unstable();
        let mut steps = 0;
        for blocks in exposed.chunk_by(|a, b| a.0 == b.0) {
            self.pending.extend(blocks.iter().map(|&(_, block)| block));
            steps += self.follow(code, blocks[0].0);
            if steps > EXACT_STEPS_PER_INST * code.insts.len() {
                self.graph.allow_shortcuts();
            }
        }
        self.exposed = exposed;
    }

    fn scan<T: Copy>(&mut self, code: &Function<T>, rules: &FileRules, block: usize) {
        let insts = code.block_insts(block);
        let block_start = 2 * insts.start as u32;
        self.block_of.resize(insts.end, block as u32);
        for at in insts {
            let inst = &code.insts[at];
            let operands = code.operands_of(inst);
            let point = 2 * at as u32;
            let mut writes = false;
            for operand in operands.iter().filter(|operand| operand.file == rules.file) {
                writes |= operand.writes();
                if !operand.reads() {
                    continue;
                }
                for unit in operand.units() {
                    match self.ranges[unit].last_mut() {
                        Some(range) if range.start >= block_start => range.end = point + 1,
                        _ => {
                            self.ranges[unit].push(Range { start: block_start, end: point + 1 });
                            self.exposed.push((unit as u32, block as u32));
                        }
                    }
                }
            }
            if !writes {
                continue;
            }
            for operand in operands.iter().filter(|operand| operand.file == rules.file && operand.writes()) {
                let start = point + u32::from(operand.role != Role::EarlyDef);
                for ranges in &mut self.ranges[operand.units()] {
                    match ranges.last_mut() {
                        Some(range) if range.end >= start && range.start >= block_start => range.end = point + 2,
                        _ => ranges.push(Range { start, end: point + 2 }),
                    }
                }
            }
            if rules.is_move(&inst.opcode, operands) && operands[1].is_allocated() {
                self.copies.push((code.blocks[block].depth, at as u32));
            }
        }
    }

    /// Makes `unit` live into the pending blocks. Returns how many it visited.
    fn follow<T: Copy>(&mut self, code: &Function<T>, unit: u32) -> usize {
        let ranges = &mut self.ranges[unit as usize];
        self.mentions.clear();
        for (range, index) in ranges.iter().zip(0..) {
            let block = self.block_of[range.start as usize / 2];
            self.visits[block as usize] = (unit, index);
            self.mentions.push(block);
        }
        let mut steps = 0;
        while let Some(block) = self.pending.pop() {
            steps += 1;
            let last_mention =
                || self.mentions[..self.mentions.partition_point(|&other| other < block)].last().copied().unwrap_or(0);
            let shortcut = self.graph.shortcut(block, last_mention);
            if let Some(from) = shortcut {
                let [start, end] = [from + 1, block].map(|block| 2 * code.blocks[block as usize].first_inst);
                ranges.push(Range { start, end });
            }
            for &from in if shortcut.is_some() { shortcut.as_slice() } else { self.graph.predecessors(block) } {
                let insts = code.block_insts(from as usize);
                let (start, end) = (2 * insts.start as u32, 2 * insts.end as u32);
                let visit = &mut self.visits[from as usize];
                if visit.0 != unit {
                    self.pending.push(from);
                    // Walking backwards through neighbours grows one range.
                    match ranges.last_mut() {
                        Some(range) if range.start == end => range.start = start,
                        _ => ranges.push(Range { start, end }),
                    }
                    *visit = (unit, ranges.len() as u32 - 1);
                }
                let range = &mut ranges[visit.1 as usize];
                range.end = range.end.max(end);
            }
        }
        ranges.retain(|range| range.start < range.end);
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        steps
    }
}
