//! Finds each unit's live ranges.
//!
//! One walk finds the ranges inside blocks, for all files. `flow` then completes those of the units
//! that some block reads before writing, along the path of their file.

use super::FileRules;
use super::flow::{BATCH, Flow};
use super::lives::{Lives, Range};
use crate::codegen::code::{Block, Function, Opcode, Operand, Role};
use crate::support::List;
use std::hint::select_unpredictable;

const UNNUMBERED: u32 = u32::MAX;

/// A range inside one block.
#[derive(Clone, Copy)]
struct Stretch {
    /// What first names the unit there. If that reads it, the range starts with the block.
    first: Operand,
    start: u32,
    end: u32,
}

/// The stretches, as the walk finds them. It takes no branch on what an operand is, since none could be predicted.
struct Log<'a> {
    /// The first takes the marks of operands that are no units.
    stretches: &'a mut [Stretch],
    len: u32,
    first_in_block: u32,
    /// By unit: its latest stretch. A last entry stands for those operands.
    latest: &'a mut [u32],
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
    stretches: List<Stretch>,
    latest: List<u32>,
    crossing: [Crossing; 3],
    /// By unit: its place in `Crossing::units`.
    numbers: List<u32>,
    /// By instruction.
    block_of: List<u32>,
    flow: Flow,
}

impl Log<'_> {
    #[inline(always)]
    fn touch(&mut self, operand: Operand, point: u32) {
        let unit = select_unpredictable(operand.is_allocated(), operand.value as usize, self.latest.len() - 1);
        let latest = &mut self.latest[unit];
        let is_new = (*latest < self.first_in_block) & operand.reads() | operand.only_writes();
        self.stretches[self.len as usize] = Stretch { first: operand, start: point, end: 0 };
        *latest = select_unpredictable(is_new, self.len, *latest);
        self.len += u32::from(is_new);
        let end = &mut self.stretches[*latest as usize].end;
        *end = (point + 1 + u32::from(operand.writes())).max(*end);
    }

    #[inline(never)]
    fn touch_rest(&mut self, operand: Operand, point: u32) {
        (1..operand.count.into())
            .filter(|_| operand.is_allocated())
            .for_each(|n| self.touch(operand.part(n, 1), point));
    }

    #[inline(never)]
    fn add_block<T: Copy>(&mut self, code: &Function<T>, insts: std::ops::Range<usize>) {
        self.first_in_block = self.len;
        for (point, inst) in (2 * insts.start as u32..).step_by(2).zip(&code.insts[insts]) {
            let operands = code.operands_of(inst);
            debug_assert!(!operands.iter().skip_while(|operand| !operand.reads()).any(|late| late.only_writes()));
            // Last first, so that its reads come before its writes.
            for &operand in operands.iter().rev() {
                self.touch(operand, point);
                if operand.count > 1 {
                    self.touch_rest(operand, point);
                }
            }
        }
    }
}

impl Liveness {
    pub fn scan<T: Copy>(&mut self, code: &Function<T>) {
        let most = code.operands.iter().map(|operand| usize::from(operand.count)).sum::<usize>() + 2;
        if self.stretches.len() < most {
            self.stretches.reset(most + most / 8, Stretch { first: Operand::immediate(0), start: 0, end: 0 });
        }
        self.latest.reset(code.register_of.len() + 1, 0);
        self.block_of.clear();
        self.reporting.clear();
        self.copies.iter_mut().for_each(|copies| copies.clear());
        let mut log = Log { stretches: &mut self.stretches, len: 1, first_in_block: 1, latest: &mut self.latest };
        for (block, &Block { first_inst, depth }) in code.blocks.iter().enumerate() {
            let (insts, first) = (code.block_insts(block), log.len as usize);
            log.add_block(code, insts.clone());
            for stretch in &mut log.stretches[first..log.len as usize] {
                let written = stretch.start + u32::from(stretch.first.role != Role::EarlyDef);
                stretch.start = select_unpredictable(stretch.first.reads(), 2 * first_inst, written);
            }
            self.block_of.resize(insts.end, block as u32);
            for (at, inst) in insts.clone().zip(&code.insts[insts]) {
                if let (Opcode::Copy, &[to, from]) = (inst.opcode, code.operands_of(inst))
                    && to.is_allocated() & from.is_allocated() & (to.file == from.file)
                {
                    self.copies[to.file as usize].push((depth, at as u32));
                }
                if inst.reports_live {
                    self.reporting.push(at);
                }
            }
        }
        let stretches = &mut log.stretches[1..log.len as usize];
        let range = |&Stretch { first, start, end }: &Stretch| (first.value as usize, Range { start, end });
        self.lives.refill(code.register_of.len(), stretches.iter().map(range));
        let entering = (0..stretches.len()).fold(0, |count, index| {
            stretches[count] = stretches[index];
            count + usize::from(stretches[index].first.reads())
        });
        self.note_crossings(code, entering);
    }

    /// The log starts with this many stretches that enter their blocks.
    fn note_crossings<T>(&mut self, code: &Function<T>, entering: usize) {
        self.numbers.reset(code.register_of.len(), UNNUMBERED);
        for crossing in &mut self.crossing {
            crossing.units.clear();
            crossing.reads.clear();
        }
        for &Stretch { first: Operand { value: unit, file, .. }, start, .. } in &self.stretches[1..=entering] {
            let (crossing, number) = (&mut self.crossing[file as usize], &mut self.numbers[unit as usize]);
            if *number == UNNUMBERED {
                *number = crossing.units.len() as u32;
                crossing.units.push(unit);
            }
            crossing.reads.push((*number, self.block_of[start as usize / 2]));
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
