//! `s_delay_alu`: tells the scheduler that an instruction needs a result which is not ready, so that
//! it runs another wave instead of stalling the ALU. It affects only speed.

use super::{CODES, Line};
use crate::backend::amd::isa::Mnemonic::s_delay_alu;
use crate::backend::amd::isa::{MATRIX, TRANS};
use crate::backend::amd::operand::NULL;
use crate::support::List;

/// A VALU result is ready this many instructions after it was issued.
const VALU_LATENCY: u32 = 5;
/// The codes of `instid`: the nth VALU back is n, then come these.
const TRANS_BACK: u32 = 4;
const ONE_SALU_CYCLE: u32 = 9;
/// One `s_delay_alu` can describe a second instruction up to this far after the first.
const MAX_SKIP: usize = 5;

/// No result takes this many instructions.
const HISTORY: usize = 16;

#[derive(Clone, Copy, Default)]
struct Issued {
    /// Which plain VALU or transcendental it was; zero for a SALU.
    number: u32,
    is_trans: bool,
}

/// An `s_delay_alu` that has room for a second instruction, and the VOPDs before it.
struct Open {
    line: usize,
    pairs: usize,
}

pub struct Delays {
    /// By register: when its last writer was issued, counting instructions from 1.
    written: [u32; CODES],
    /// By that time, modulo their number.
    recent: [Issued; HISTORY],
    time: u32,
    /// Plain VALUs and transcendentals so far.
    counts: [u32; 2],
    /// Results issued up to this time are ready.
    ready: u32,
    /// VOPDs so far, each of which has two lines.
    pairs: usize,
    open: Option<Open>,
}

impl Default for Delays {
    fn default() -> Self {
        Self {
            written: [0; CODES],
            recent: Default::default(),
            time: 0,
            counts: [0; 2],
            ready: 0,
            pairs: 0,
            open: None,
        }
    }
}

impl Delays {
    /// For where time passes: a branch, a label or a wait for the ALU.
    pub fn forget(&mut self) {
        (self.ready, self.open) = (self.time, None);
    }

    #[inline]
    pub fn before(&mut self, group: &[Line], lines: &mut List<Line>) {
        let op = group[0].op();
        self.time += 1;
        if op.has(MATRIX) || !op.is_alu() {
            // A clause or a `v_nop` may yet be inserted here, which would spoil a count of instructions.
            self.open = None;
            return;
        }
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let mut latest = self.latest_source(first);
        if group.len() > 1 {
            latest = latest.max(self.latest_source(last));
        }
        if latest > self.ready
            && let Some(code) = self.stall(latest, op.is_valu())
        {
            self.announce(code, lines);
            self.ready = latest;
        }

        let is_trans = op.has(TRANS);
        self.counts[usize::from(is_trans)] += u32::from(op.is_valu());
        let number = if op.is_valu() { self.counts[usize::from(is_trans)] } else { 0 };
        self.recent[self.time as usize % HISTORY] = Issued { number, is_trans };
        for result in first.results() {
            // An ALU writes no more than a pair.
            self.written[result.codes().start % CODES] = self.time;
            self.written[(result.codes().end - 1) % CODES] = self.time;
        }
        if group.len() > 1 {
            self.written[usize::from(last.operands[0].code) % CODES] = self.time;
            self.pairs += 1;
        }
        self.written[NULL as usize] = 0;
    }

    /// The halves of a pair of registers are nearly always written together.
    #[inline]
    fn latest_source(&self, line: &Line) -> u32 {
        let [a, b, c] = line.three_sources().map(|source| self.written[usize::from(source.code) % CODES]);
        a.max(b).max(c)
    }

    /// The `instid` of what was issued at `time`, unless its result is ready.
    #[inline]
    fn stall(&self, time: u32, reader_is_valu: bool) -> Option<u32> {
        let (elapsed, Issued { number, is_trans }) = (self.time - time, self.recent[time as usize % HISTORY]);
        let back = self.counts[usize::from(is_trans)] + 1 - number;
        match number {
            0 => (reader_is_valu && elapsed == 1).then_some(ONE_SALU_CYCLE),
            _ if is_trans => (elapsed < 2 * VALU_LATENCY && back <= 3).then_some(TRANS_BACK + back),
            _ => (elapsed < VALU_LATENCY).then_some(back),
        }
    }

    fn announce(&mut self, code: u32, lines: &mut List<Line>) {
        match self.open.take().map(|open| (open.line, lines.len() - open.line - 1 - (self.pairs - open.pairs))) {
            Some((line, skip)) if skip <= MAX_SKIP => lines[line].instr.imm |= (skip as u32) << 4 | code << 7,
            _ => {
                self.open = Some(Open { line: lines.len(), pairs: self.pairs });
                lines.push(Line::bare(s_delay_alu.with(code)));
            }
        }
    }
}
