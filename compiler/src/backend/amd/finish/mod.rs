//! From allocated code to bytes. Each step takes a list of lines and leaves one.

mod delays;
mod dual;
mod encode;
mod expand;
mod hazards;
mod jumps;
mod listing;
mod shorten;
mod synchronize;
mod waits;

use super::isa::{Instr, Mnemonic, WRITES_EXEC};
use super::operand::{EXEC, OFF, Source};
use crate::codegen::code::{Function, Operand};
use crate::support::List;
use std::ops::Range;

pub use expand::Spills;
pub use listing::Listing;

/// One machine instruction, or a label.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub instr: Instr,
    len: u8,
    operands: [Operand; 5],
}

impl Line {
    #[inline]
    fn new(instr: impl Into<Instr>, given: &[Operand]) -> Self {
        let operands = std::array::from_fn(|n| *given.get(n).unwrap_or(&OFF));
        Self { instr: instr.into(), len: given.len() as u8, operands }
    }

    #[inline]
    pub fn op(&self) -> Mnemonic {
        self.instr.op
    }

    #[inline]
    fn operands(&self) -> &[Operand] {
        &self.operands[..self.len.into()]
    }

    #[inline]
    fn results(&self) -> &[Operand] {
        &self.operands[..self.op().results()]
    }

    #[inline]
    fn sources(&self) -> &[Operand] {
        &self.operands[self.op().results()..self.len.into()]
    }

    #[inline]
    fn writes_exec(&self) -> bool {
        self.op().has(WRITES_EXEC)
            || self.results().first().is_some_and(|result| result.is_sgpr() && result.value >= EXEC)
    }
}

/// SGPRs, then VGPRs, in one numbering.
const REGISTERS: usize = 128 + 256;

/// The registers of an operand in that numbering; none for a constant.
#[inline]
fn registers(operand: Operand) -> Range<usize> {
    match operand.units() {
        units if operand.is_vgpr() => units.start + 128..units.end + 128,
        units if operand.is_sgpr() => units,
        _ => 0..0,
    }
}

#[inline]
fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

#[derive(Default)]
pub struct Finisher {
    pub lines: List<Line>,
    spare: List<Line>,
    labels: List<u32>,
}

impl Finisher {
    /// Returns the code, padded, and its size without the padding. The tables are to follow it.
    pub fn run(&mut self, code: &Function<Instr>, spills: &Spills, wave_size: u32) -> (List<u8>, usize) {
        let Self { lines, spare, labels } = self;
        let blocks = code.blocks.len();
        expand::run(code, spills, lines);
        jumps::tidy(lines, blocks, labels);
        if wave_size == 32 {
            dual::pair(lines);
        }
        synchronize::run(lines, blocks, wave_size, spare);
        std::mem::swap(lines, spare);
        let label_count = jumps::lengthen([lines, spare], blocks, wave_size, labels);
        encode::run(lines, label_count, labels)
    }
}
