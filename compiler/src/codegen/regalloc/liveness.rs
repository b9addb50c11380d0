//! Finds each unit's live ranges.
//!
//! One walk finds the ranges inside blocks, for all files. `flow` then completes those of the units
//! that some block reads before writing, along the path of their file.

use super::flow::{BATCH, Flow};
use super::lives::{Lives, Range};
use super::{FileRules, is_move};
use crate::codegen::code::{Function, Operand, Role};
use crate::support::List;
use std::hint::select_unpredictable;

const UNNUMBERED: u32 = u32::MAX;

/// A range inside one block.
#[derive(Clone, Copy, Default)]
struct Stretch {
    unit: u32,
    range: Range,
    /// It starts with the block, since the unit is read before it is written there.
    enters: bool,
}

/// The stretches, as the walk finds them. It takes no branch on what an operand is, since none could be predicted.
#[derive(Default)]
struct Log {
    /// The first takes the marks of operands that are no units.
    stretches: List<Stretch>,
    len: u32,
    first_in_block: u32,
    /// By unit: its latest stretch. A last entry stands for those operands.
    latest: List<u32>,
}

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
    log: Log,
    crossing: [Crossing; 3],
    /// By unit: its place in `Crossing::units`.
    numbers: List<u32>,
    /// By instruction.
    block_of: List<u32>,
    flow: Flow,
}

impl Log {
    fn start<T>(&mut self, code: &Function<T>) {
        let most = code.operands.iter().map(|operand| usize::from(operand.count)).sum::<usize>() + 2;
        self.stretches.resize(most.max(self.stretches.len()), Stretch::default());
        self.latest.reset(code.register_of.len() + 1, 0);
        self.len = 1;
    }

    /// An instruction's operands come last first, so that its reads come before its writes.
    #[inline(always)]
    fn touch(&mut self, operand: Operand, unit: u32, point: u32, block_start: u32) {
        let (is_unit, enters) = (operand.is_allocated(), operand.reads());
        let latest = select_unpredictable(is_unit, unit as usize, self.latest.len() - 1);
        let latest = &mut self.latest[latest];
        let is_new = is_unit & (!enters | (*latest < self.first_in_block));
        let start = select_unpredictable(enters, block_start, point + u32::from(operand.role != Role::EarlyDef));
        self.stretches[self.len as usize] = Stretch { unit, range: Range { start, end: 0 }, enters };
        *latest = select_unpredictable(is_new, self.len, *latest);
        self.len += u32::from(is_new);
        let end = &mut self.stretches[*latest as usize].range.end;
        *end = (point + 1 + u32::from(operand.writes())).max(*end);
    }
}

impl Liveness {
    pub fn scan<T: Copy>(&mut self, code: &Function<T>) {
        self.log.start(code);
        self.block_of.clear();
        self.reporting.clear();
        self.copies.iter_mut().for_each(|copies| copies.clear());
        (0..code.blocks.len()).for_each(|block| self.scan_block(code, block));
        let stretches = &mut self.log.stretches[1..self.log.len as usize];
        self.lives
            .refill(code.register_of.len(), stretches.iter().map(|stretch| (stretch.unit as usize, stretch.range)));
        let entering = (0..stretches.len()).fold(0, |count, index| {
            stretches[count] = stretches[index];
            count + usize::from(stretches[index].enters)
        });
        self.note_crossings(code, entering);
    }

    fn scan_block<T: Copy>(&mut self, code: &Function<T>, block: usize) {
        let insts = code.block_insts(block);
        let block_start = 2 * insts.start as u32;
        self.log.first_in_block = self.log.len;
        self.block_of.resize(insts.end, block as u32);
        for (at, inst) in insts.clone().zip(&code.insts[insts]) {
            let (operands, point) = (code.operands_of(inst), 2 * at as u32);
            debug_assert!(
                operands.iter().skip_while(|operand| !operand.reads()).all(|late| late.reads() || !late.writes())
            );
            for &operand in operands.iter().rev() {
                self.log.touch(operand, operand.value, point, block_start);
                if (operand.count > 1) & operand.is_allocated() {
                    operand.units().skip(1).for_each(|unit| self.log.touch(operand, unit as u32, point, block_start));
                }
            }
            if is_move(&inst.opcode, operands) && operands[0].is_allocated() && operands[1].is_allocated() {
                self.copies[operands[0].file as usize].push((code.blocks[block].depth, at as u32));
            }
            if inst.reports_live {
                self.reporting.push(at);
            }
        }
    }

    /// The log starts with this many stretches that enter their blocks.
    fn note_crossings<T>(&mut self, code: &Function<T>, entering: usize) {
        self.numbers.reset(code.register_of.len(), UNNUMBERED);
        for crossing in &mut self.crossing {
            crossing.units.clear();
            crossing.reads.clear();
        }
        for &Stretch { unit, range, .. } in &self.log.stretches[1..=entering] {
            let (crossing, number) =
                (&mut self.crossing[code.register_around(unit).file as usize], &mut self.numbers[unit as usize]);
            if *number == UNNUMBERED {
                *number = crossing.units.len() as u32;
                crossing.units.push(unit);
            }
            crossing.reads.push((*number, self.block_of[range.start as usize / 2]));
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
