//! Finds each unit's live ranges.
//!
//! One walk finds the ranges inside blocks, for all files. `flow` then completes those of the units
//! that some block reads before writing, along the path of their file.

use super::FileRules;
use super::flow::{BATCH, Flow};
use super::lives::{Lives, Range};
use crate::codegen::code::{Block, File, Function, Opcode, Operand, Role};
use crate::support::List;
use std::hint::select_unpredictable;

const UNNUMBERED: u32 = u32::MAX;

/// The units of one file that live between blocks.
#[derive(Default)]
struct Crossing {
    units: List<u32>,
    /// A place in `units`, with a block that reads that unit before writing it.
    reads: List<(u32, u32)>,
}

#[derive(Default)]
pub struct Liveness {
    pub lives: Lives,
    /// By file: each copy within it, with its loop depth.
    pub copies: [List<(u32, u32)>; 3],
    /// The instructions that `reports_live`.
    pub reporting: List<usize>,
    /// The ranges that are not their units' last, in order.
    earlier: List<(u32, Range)>,
    /// Each unit that a block reads before writing it, with that block.
    entering: List<(u32, File, u32)>,
    crossing: [Crossing; 3],
    /// By unit: its place in `Crossing::units`.
    numbers: List<u32>,
    /// By instruction.
    block_of: List<u32>,
    flow: Flow,
}

/// The walk through one block.
struct Walk<'a> {
    /// By unit: its latest range, or an empty one. A last entry stands for the operands that are no units.
    latest: &'a mut [Range],
    earlier: &'a mut List<(u32, Range)>,
    entering: &'a mut List<(u32, File, u32)>,
    block: u32,
    block_start: u32,
}

impl Walk<'_> {
    #[inline(always)]
    fn touch(&mut self, operand: &Operand, unit: usize, point: u32) {
        if operand.only_writes() {
            return self
                .begin(unit, Range { start: point + u32::from(operand.role != Role::EarlyDef), end: point + 2 });
        }
        let (end, latest) = (point + 1 + u32::from(operand.writes()), &mut self.latest[unit]);
        if latest.end > self.block_start {
            latest.end = latest.end.max(end);
        } else {
            self.entering.push((unit as u32, operand.file, self.block));
            self.begin(unit, Range { start: self.block_start, end });
        }
    }

    #[inline(always)]
    fn begin(&mut self, unit: usize, range: Range) {
        let earlier = std::mem::replace(&mut self.latest[unit], range);
        if earlier.end != 0 {
            self.earlier.push((unit as u32, earlier));
        }
    }

    #[inline(never)]
    fn touch_rest(&mut self, operand: &Operand, point: u32) {
        operand.units().skip(1).for_each(|unit| self.touch(operand, unit, point));
    }

    #[inline(always)]
    fn touch_all(&mut self, operands: &[Operand], point: u32) {
        debug_assert!(!operands.iter().skip_while(|operand| !operand.reads()).any(|late| late.only_writes()));
        // Last first, so that the reads come before the writes.
        for operand in operands.iter().rev() {
            let is_allocated = operand.is_allocated();
            self.touch(
                operand,
                select_unpredictable(is_allocated, operand.value as usize, self.latest.len() - 1),
                point,
            );
            if operand.count > 1 && is_allocated {
                self.touch_rest(operand, point);
            }
        }
    }
}

impl Liveness {
    pub fn scan<T: Copy>(&mut self, code: &Function<T>) {
        self.block_of.clear();
        self.reporting.clear();
        self.earlier.clear();
        self.entering.clear();
        self.copies.iter_mut().for_each(|copies| copies.clear());
        let latest = self.lives.start(code.register_of.len() + 1);
        latest[code.register_of.len()].end = u32::MAX;
        let mut walk =
            Walk { latest, earlier: &mut self.earlier, entering: &mut self.entering, block: 0, block_start: 0 };
        for (block, &Block { first_inst, depth }) in code.blocks.iter().enumerate() {
            let insts = code.block_insts(block);
            (walk.block, walk.block_start) = (block as u32, 2 * first_inst);
            self.block_of.resize(insts.end, block as u32);
            for (at, inst) in (first_inst..).zip(&code.insts[insts]) {
                let operands = code.operands_of(inst);
                walk.touch_all(operands, 2 * at);
                if let (Opcode::Copy, [to, from]) = (&inst.opcode, operands)
                    && to.is_allocated() & from.is_allocated() & (to.file == from.file)
                {
                    self.copies[to.file as usize].push((depth, at));
                }
                if inst.reports_live {
                    self.reporting.push(at as usize);
                }
            }
        }
        self.lives.complete(&self.earlier);
        self.note_crossings(code.register_of.len());
    }

    fn note_crossings(&mut self, units: usize) {
        self.numbers.reset(units, UNNUMBERED);
        for crossing in &mut self.crossing {
            crossing.units.clear();
            crossing.reads.clear();
        }
        for &(unit, file, block) in &self.entering {
            let (crossing, number) = (&mut self.crossing[file as usize], &mut self.numbers[unit as usize]);
            if *number == UNNUMBERED {
                *number = crossing.units.len() as u32;
                crossing.units.push(unit);
            }
            crossing.reads.push((*number, block));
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
        if units.len() > BATCH {
            reads.sort_unstable_by_key(batch);
        }
        for (units, reads) in units.chunks(BATCH).zip(reads.chunk_by(|a, b| batch(a) == batch(b))) {
            let reads = reads.iter().map(|&(number, block)| (block as usize, number as usize % BATCH));
            self.flow.follow(units, reads, &mut self.lives, &self.block_of);
        }
    }
}
