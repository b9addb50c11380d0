//! From allocated code to bytes. Each step takes a list of lines and leaves one.

mod delays;
mod dual;
mod encode;
mod expand;
mod hazards;
mod jumps;
mod listing;
mod priority;
mod shorten;
mod synchronize;
mod waits;

use super::Shader;
use super::chip::Chip;
use super::isa::{Instr, Mnemonic, WRITES_EXEC};
use super::operand::{EXEC, INLINE_ZERO, OFF, Source};
use crate::Stage;
use crate::codegen::code::{File, Function, Operand, Role};
use crate::support::List;
use jumps::Jumps;
use std::hint::select_unpredictable;
use std::ops::Range;

pub use expand::Spills;
pub use listing::Listing;

/// Bytes that are left between a fragment shader and its tables; the longest epilog takes less.
const EPILOG_ROOM: usize = 1280;

/// One machine instruction, or a label.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub instr: Instr,
    len: u8,
    operands: [Operand; 5],
    more_addresses: Addresses,
}

/// The VGPRs of an image address after its first, where they are not consecutive.
#[derive(Clone, Copy, Debug, Default)]
struct Addresses {
    firsts: [u8; 4],
    len: u8,
    /// Only the last may be a tuple.
    last_count: u8,
}

impl Addresses {
    const NONE: Self = Self { firsts: [0; 4], len: 0, last_count: 0 };

    fn of(parts: &[Operand]) -> Self {
        let firsts = std::array::from_fn(|n| parts.get(n).map_or(0, |part| part.value as u8));
        Self { firsts, len: parts.len() as u8, last_count: parts.last().map_or(0, |part| part.count) }
    }

    fn iter(self) -> impl Iterator<Item = Operand> {
        let count = move |n: u8| if n + 1 == self.len { self.last_count } else { 1 };
        (0..self.len).map(move |n| Operand::fixed(File::Vector, self.firsts[usize::from(n)].into(), count(n)))
    }
}

impl Line {
    #[inline]
    fn new(instr: impl Into<Instr>, given: &[Operand]) -> Self {
        let operands = std::array::from_fn(|n| *given.get(n).unwrap_or(&OFF));
        Self { instr: instr.into(), len: given.len() as u8, operands, more_addresses: Addresses::NONE }
    }

    /// An image instruction. An address whose parts happen to be consecutive becomes one tuple.
    fn of_image(instr: Instr, given: &[Operand]) -> Self {
        let (fixed, more) = given.split_at(5);
        let mut line = Self::new(instr, fixed);
        let join = |whole: Operand, part: &Operand| {
            (whole.units().end == part.units().start).then_some(Operand { count: whole.count + part.count, ..whole })
        };
        match more.iter().try_fold(line.operands[1], join) {
            Some(whole) => line.operands[1] = whole,
            None => line.more_addresses = Addresses::of(more),
        }
        line
    }

    /// Whether it reads or writes any of these registers.
    fn touches(&self, range: &Range<usize>) -> bool {
        let mut all = self.operands().iter().copied().chain(self.more_addresses.iter());
        all.any(|operand| meet(&registers(operand), range))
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

/// The codes of scalar sources, then VGPRs, in one numbering.
const REGISTERS: usize = 256 + 256;

/// The registers of an operand in that numbering. A constant has numbers that nothing writes.
#[inline(always)]
fn registers(operand: Operand) -> Range<usize> {
    let code = select_unpredictable(operand.role == Role::Immediate, INLINE_ZERO, operand.value);
    let start = usize::from(code as u8) | usize::from(operand.is_vgpr()) << 8;
    start..start + usize::from(operand.count)
}

#[inline]
fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    (a.start < b.end) & (b.start < a.end)
}

#[derive(Default)]
pub struct Finisher {
    pub lines: List<Line>,
    spare: List<Line>,
    labels: List<u32>,
    is_loop: List<bool>,
    jumps: Jumps,
}

impl Finisher {
    /// Returns the code, padded, and its size without the padding. The tables are to follow it.
    pub fn run(&mut self, code: &Function<Instr>, spills: &Spills, chip: &Chip, shader: &Shader) -> (List<u8>, usize) {
        let wave_size = shader.info.wave_size;
        let Self { lines, spare, labels, is_loop, jumps } = self;
        let blocks = expand::run(code, spills, lines);
        jumps.tidy(lines, blocks);
        jumps.find_loops(lines, blocks, is_loop);
        if wave_size == 32 {
            dual::pair(lines);
        }
        synchronize::run(lines, is_loop, chip, shader, spare);
        std::mem::swap(lines, spare);
        if chip.needs_export_priority && shader.info.stage != Stage::Compute {
            priority::lower_after_exports(lines);
        }
        let label_count = jumps::lengthen([lines, spare], blocks, wave_size, labels);
        encode::run(lines, label_count, if shader.plan.has_epilog() { EPILOG_ROOM } else { 0 }, labels)
    }
}
