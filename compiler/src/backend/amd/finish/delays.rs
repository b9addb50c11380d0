//! `s_delay_alu`: tells the scheduler that an instruction needs a result which is not ready, so that
//! it runs another wave instead of stalling the ALU. It affects only speed.

use super::{Line, REGISTERS, registers};
use crate::backend::amd::isa::Mnemonic::s_delay_alu;
use crate::backend::amd::isa::{MATRIX, TRANS, flag};
use crate::backend::amd::operand::NULL;
use crate::support::List;

/// A VALU result is ready this many instructions after it was issued.
const VALU_LATENCY: u32 = 5;
/// The codes of `instid`: the nth VALU back is n, then come these.
const TRANS_BACK: u32 = 4;
const ONE_SALU_CYCLE: u32 = 9;
/// One `s_delay_alu` can describe a second instruction up to this far after the first.
const MAX_SKIP: usize = 5;

/// Packed, so that the later of two is the greater: the time, the number, and whether it is a transcendental's.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Write(u64);

impl Write {
    /// When it was issued, counting instructions from 1.
    fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// Which VALU or transcendental it was; zero for a SALU.
    fn number(self) -> u32 {
        self.0 as u32 >> 1
    }

    fn is_trans(self) -> bool {
        self.0 & 1 != 0
    }
}

pub struct Delays {
    writes: [Write; REGISTERS],
    time: u32,
    /// Plain VALUs and transcendentals so far.
    counts: [u32; 2],
    /// Results issued up to this time are ready.
    ready: u32,
    /// The line of an `s_delay_alu` that has room for a second instruction.
    open: Option<usize>,
}

impl Default for Delays {
    fn default() -> Self {
        Self { writes: [Write::default(); REGISTERS], time: 0, counts: [0; 2], ready: 0, open: None }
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
        if op.has(MATRIX) || !op.is_valu() && !op.is_salu() {
            // A clause or a `v_nop` may yet be inserted here, which would spoil a count of instructions.
            self.open = None;
            return;
        }
        let mut latest = Write::default();
        for line in group {
            // The halves of a pair of registers are nearly always written together.
            let sources = line.operands[line.op().results()..][..3].iter();
            latest = sources.fold(latest, |latest, &source| latest.max(self.writes[registers(source).start]));
        }
        if latest.time() > self.ready && self.stalls(&latest, op.is_valu()) {
            let back = self.counts[usize::from(latest.is_trans())] + 1 - latest.number();
            self.announce(
                if latest.number() == 0 { ONE_SALU_CYCLE } else { back + TRANS_BACK * u32::from(latest.is_trans()) },
                lines,
            );
            self.ready = latest.time();
        }

        let is_trans = op.has(TRANS);
        self.counts[usize::from(is_trans)] += u32::from(op.is_valu());
        let number = if op.is_valu() { self.counts[usize::from(is_trans)] } else { 0 };
        let write = Write(u64::from(self.time) << 32 | u64::from(number) << 1 | u64::from(is_trans));
        for result in group.iter().flat_map(Line::results).map(|&result| registers(result)) {
            // An ALU writes no more than a pair.
            self.writes[result.start] = write;
            self.writes[result.end - 1] = write;
        }
        self.writes[NULL as usize] = Write::default();
    }

    #[inline]
    fn stalls(&self, write: &Write, reader_is_valu: bool) -> bool {
        match self.time - write.time() {
            elapsed if write.number() == 0 => reader_is_valu && elapsed == 1,
            elapsed if write.is_trans() => elapsed < 2 * VALU_LATENCY && self.counts[1] - write.number() < 3,
            elapsed => elapsed < VALU_LATENCY,
        }
    }

    fn announce(&mut self, code: u32, lines: &mut List<Line>) {
        if let Some(open) = self.open.take() {
            let skip =
                lines[open + 1..].iter().take(2 * MAX_SKIP + 2).filter(|line| !line.instr.has(flag::DUAL)).count();
            if skip <= MAX_SKIP {
                lines[open].instr.imm |= (skip as u32) << 4 | code << 7;
                return;
            }
        }
        self.open = Some(lines.len());
        lines.push(Line::new(s_delay_alu.with(code), &[]));
    }
}
