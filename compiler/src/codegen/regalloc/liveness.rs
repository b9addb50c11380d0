//! Each unit's live ranges. Instruction `i` reads at point `2i` and writes at `2i + 1`.
//!
//! One walk finds the ranges inside blocks, for all files. `flow` then completes those of the units
//! that some block reads before writing, along the path of their file.

use super::flow::{BATCH, Flow};
use super::{FileRules, is_move};
use crate::codegen::code::{Function, Operand, Role};
use crate::support::List;
use smallvec::SmallVec;

const UNNUMBERED: u32 = u32::MAX;

/// From `start` up to, and without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range {
    pub start: u32,
    pub end: u32,
}

/// Sorted and disjoint.
pub type Ranges = SmallVec<[Range; 3]>;

/// The units of one file that live between blocks.
#[derive(Default)]
struct Crossing {
    units: List<u32>,
    /// A place in `units`, with a block that reads that unit before writing it.
    reads: List<(u32, u32)>,
}

#[derive(Default)]
pub struct Liveness {
    /// By unit.
    pub ranges: List<Ranges>,
    /// By file: each copy within it, with its loop depth.
    pub copies: [List<(u32, u32)>; 3],
    crossing: [Crossing; 3],
    /// By unit: its place in `Crossing::units`.
    numbers: List<u32>,
    /// By instruction.
    block_of: List<u32>,
    flow: Flow,
}

impl Liveness {
    pub fn scan<T: Copy>(&mut self, code: &Function<T>) {
        self.ranges.clear();
        self.ranges.resize_with(code.register_of.len(), Ranges::new);
        self.numbers.reset(code.register_of.len(), UNNUMBERED);
        self.block_of.clear();
        self.copies.iter_mut().for_each(|copies| copies.clear());
        for crossing in &mut self.crossing {
            crossing.units.clear();
            crossing.reads.clear();
        }
        (0..code.blocks.len()).for_each(|block| self.scan_block(code, block));
    }

    fn scan_block<T: Copy>(&mut self, code: &Function<T>, block: usize) {
        let insts = code.block_insts(block);
        let block_start = 2 * insts.start as u32;
        self.block_of.resize(insts.end, block as u32);
        for at in insts {
            let inst = &code.insts[at];
            let operands = code.operands_of(inst);
            let point = 2 * at as u32;
            let mut writing_end = 0;
            for (index, &operand) in operands.iter().enumerate() {
                writing_end = if operand.writes() { index + 1 } else { writing_end };
                if operand.reads() {
                    self.read(operand, Range { start: block_start, end: point + 1 }, block);
                }
            }
            for operand in operands[..writing_end].iter().filter(|operand| operand.writes()) {
                let start = point + u32::from(operand.role != Role::EarlyDef);
                for ranges in &mut self.ranges[operand.units()] {
                    match ranges.last_mut() {
                        Some(range) if range.end >= start && range.start >= block_start => range.end = point + 2,
                        _ => ranges.push(Range { start, end: point + 2 }),
                    }
                }
            }
            if is_move(&inst.opcode, operands) && operands[0].is_allocated() && operands[1].is_allocated() {
                self.copies[operands[0].file as usize].push((code.blocks[block].depth, at as u32));
            }
        }
    }

    /// `so_far` goes from the block's start to just after the read.
    #[inline(always)]
    fn read(&mut self, operand: Operand, so_far: Range, block: usize) {
        for unit in operand.units() {
            match self.ranges[unit].last_mut() {
                Some(range) if range.start >= so_far.start => range.end = so_far.end,
                _ => {
                    self.ranges[unit].push(so_far);
                    let crossing = &mut self.crossing[operand.file as usize];
                    if self.numbers[unit] == UNNUMBERED {
                        self.numbers[unit] = crossing.units.len() as u32;
                        crossing.units.push(unit as u32);
                    }
                    crossing.reads.push((self.numbers[unit], block as u32));
                }
            }
        }
    }

    /// Completes one file's ranges, after `scan`.
    pub fn connect<T: Copy>(&mut self, code: &Function<T>, rules: &FileRules) {
        let Crossing { units, reads } = &mut self.crossing[rules.file as usize];
        if units.is_empty() {
            return;
        }
        self.flow.start(code, rules.path);
        let batch = |&(number, _): &(u32, u32)| number as usize / BATCH;
        reads.sort_unstable_by_key(batch);
        for (units, reads) in units.chunks(BATCH).zip(reads.chunk_by(|a, b| batch(a) == batch(b))) {
            let reads = reads.iter().map(|&(number, block)| (block as usize, number as usize % BATCH));
            self.flow.follow(units, reads, &mut self.ranges, &self.block_of);
        }
    }
}
