//! Each unit's live ranges. Instruction `i` reads at point `2i` and writes at `2i + 1`.
//!
//! One walk finds the ranges inside blocks. A unit that some block reads before writing is then
//! followed backwards through predecessors, so the work is the size of what is live.

use super::FileRules;
use crate::machine::{Function, Path, Role};
use crate::passes::reset;
use smallvec::SmallVec;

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
    /// The predecessors of all blocks, and by block where its own start.
    predecessors: Vec<u32>,
    first_predecessor: Vec<u32>,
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
        self.list_predecessors(code, rules.path);
        reset(&mut self.visits, code.blocks.len(), (u32::MAX, 0));
        let mut exposed = std::mem::take(&mut self.exposed);
        exposed.sort_unstable();
        for blocks in exposed.chunk_by(|a, b| a.0 == b.0) {
            self.pending.extend(blocks.iter().map(|&(_, block)| block));
            self.follow(code, blocks[0].0);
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

    fn list_predecessors<T>(&mut self, code: &Function<T>, path: Path) {
        let edges = || code.edges.iter().filter(|edge| edge.path == path || edge.path == Path::Both);
        reset(&mut self.first_predecessor, code.blocks.len() + 1, 0);
        edges().for_each(|edge| self.first_predecessor[edge.to as usize] += 1);
        let mut total = 0;
        for count in &mut self.first_predecessor {
            total += *count;
            *count = total;
        }
        reset(&mut self.predecessors, total as usize, 0);
        for edge in edges() {
            self.first_predecessor[edge.to as usize] -= 1;
            self.predecessors[self.first_predecessor[edge.to as usize] as usize] = edge.from;
        }
    }

    /// Makes `unit` live into the pending blocks.
    fn follow<T: Copy>(&mut self, code: &Function<T>, unit: u32) {
        let ranges = &mut self.ranges[unit as usize];
        for (range, index) in ranges.iter().zip(0..) {
            self.visits[self.block_of[range.start as usize / 2] as usize] = (unit, index);
        }
        while let Some(block) = self.pending.pop() {
            let [first, last] = [block, block + 1].map(|block| self.first_predecessor[block as usize] as usize);
            for &from in &self.predecessors[first..last] {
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
    }
}
