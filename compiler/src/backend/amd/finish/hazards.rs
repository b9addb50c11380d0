//! The hazards that gfx1100 does not interlock, and that selection and allocation leave open.
//!
//! - Trans use: a VALU reads what a transcendental has only just written.
//! - Partial forwarding (wave64): a VALU reads two fresh results with a change of EXEC between them.
//! - Mask write (wave64): an SGPR that a VALU has read as a lane mask is overwritten.
//! - LDS direct: the load of a fragment input overwrites a VGPR that is still in use.
//! - WMMA: a factor is in the registers that the last VALU, also a WMMA, wrote.

use super::{Field, Line};
use crate::backend::amd::chip::Chip;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Format, Instr, MASK_IN, MATRIX, Segment, TRANS, flag};
use crate::backend::amd::operand::{EXEC, Source, VCC};
use crate::support::List;
use smallvec::SmallVec;
use std::ops::Range;

const fn depctr(counts: u32) -> Line {
    Line::bare(Instr { op: s_waitcnt_depctr, flags: 0, segment: Segment::Buffer, imm: counts })
}

const AFTER_ALL_VALU: Line = depctr(0x0fff);
pub const AFTER_SCALAR_WRITE: Line = depctr(0xfffe);
const AFTER_VECTOR_WRITE_OF_SGPR: Line = depctr(0xf1ff);
const AFTER_VECTOR_WRITE_OF_VCC: Line = depctr(0xfffd);
const AFTER_MEMORY_READ_ITS_SOURCES: Line = depctr(0xffe3);

/// A result is safe once more VALUs than this have followed it.
const TRANS_VALUS: u8 = 5;
const FORWARDING_VALUS: u8 = 8;

#[derive(Clone, PartialEq, Eq)]
struct Write {
    registers: Range<usize>,
    later_valus: u8,
    /// For a transcendental's result, how many more have followed it.
    later_trans: Option<u8>,
    mask_changed: bool,
}

impl Write {
    fn is_unsafe_trans(&self) -> bool {
        self.later_trans.is_some_and(|count| count <= 1) && self.later_valus <= TRANS_VALUS
    }
}

/// The VGPR writes that may still be in flight.
#[derive(Clone, Default)]
pub struct Hazards(SmallVec<[Write; 4]>);

impl Hazards {
    /// Returns whether it added a fix.
    #[inline]
    pub fn before(&mut self, group: &[Line], chip: &Chip, wave_size: u32, lines: &mut List<Line>) -> bool {
        let may_add = wave_size == 64 || group[0].op().has(TRANS);
        (may_add || !self.0.is_empty()) && self.track(group, chip, wave_size, lines)
    }

    fn track(&mut self, group: &[Line], chip: &Chip, wave_size: u32, lines: &mut List<Line>) -> bool {
        let line = &group[0];
        if !line.op().is_valu() {
            if line.op().is_vmem() || matches!(line.op().format(), Format::Ds | Format::Export) {
                self.0.clear();
            } else if wave_size == 64 && line.writes_exec() {
                self.0.iter_mut().for_each(|write| write.mask_changed = true);
            }
            return false;
        }
        let is_trans = line.op().has(TRANS) && chip.has_trans_hazard;
        // These keep some of their result's lanes, and so read it.
        let keeps_lanes = line.instr.has(flag::DPP) || matches!(line.op(), v_writelane_b32 | v_permlanex16_b32);
        let reads = |line: &Line, write: &Write| {
            let sources = if keeps_lanes { line.operands() } else { line.sources() };
            sources.iter().any(|source| source.meets(&write.registers))
        };
        let read = || self.0.iter().filter(|write| group.iter().any(|line| reads(line, write)));
        let is_forwarded = |write: &Write| write.mask_changed && read().any(|other| other != write);
        let needs_fix = read().any(|write| write.is_unsafe_trans() || is_forwarded(write));
        if needs_fix {
            self.drain(lines);
        }

        self.0.retain(|write| {
            write.later_valus += 1;
            write.later_trans = write.later_trans.map(|count| count + u8::from(is_trans));
            write.is_unsafe_trans() || (wave_size == 64 && write.later_valus <= FORWARDING_VALUS)
        });
        if line.operands[0].is_vgpr() && (is_trans || wave_size == 64) {
            let registers = line.operands[0].codes();
            self.0.push(Write { registers, later_valus: 0, later_trans: is_trans.then_some(0), mask_changed: false });
        }
        needs_fix
    }

    pub fn drain(&mut self, lines: &mut List<Line>) {
        if !self.0.is_empty() {
            self.0.clear();
            lines.push(AFTER_ALL_VALU);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for write in &other.0 {
            if !self.0.contains(write) {
                self.0.push(write.clone());
            }
        }
    }
}

/// Nothing is known of what runs before a label, or further back than this.
const WINDOW: usize = 64;

pub fn push_matrix_product(product: Line, lines: &mut List<Line>) {
    let last = lines.iter().rev().take(WINDOW).find(|line| line.op().is_valu() || line.op() == label);
    let feeds = |line: &Line| {
        line.op().has(MATRIX) && product.sources()[..2].iter().any(|factor| factor.meets(&line.operands[0].codes()))
    };
    if last.is_none_or(|line| line.op() == label || feeds(line)) {
        lines.push(Line::bare(v_nop.with(0).flagged(flag::SHORT)));
    }
    lines.push(product);
}

/// Adds an `lds_param_load`, with what keeps it behind the earlier users of its register.
pub fn push_input_load(mut load: Line, lines: &mut List<Line>) {
    /// Allowing this many VALUs in flight is no wait.
    const ALL_VALUS: u32 = 15;
    let written = load.operands[0].codes();
    let (mut valus, mut met_trans, mut memory_is_done, mut memory_waits) = (0, false, false, false);
    let mut allowed = ALL_VALUS;
    for (distance, line) in lines.iter().rev().enumerate() {
        let op = line.op();
        if op == label || distance == WINDOW {
            (allowed, memory_waits) = (0, memory_waits || !memory_is_done);
            break;
        }
        if op.is_valu() {
            met_trans |= op.has(TRANS);
            if line.touches(&written) {
                allowed = valus - u32::from(line.instr.has(flag::DUAL));
                break;
            }
            valus += u32::from(!line.instr.has(flag::DUAL));
            if valus > ALL_VALUS {
                break;
            }
        }
        memory_waits |= !memory_is_done && (op.is_vmem() || op.format() == Format::Ds) && line.touches(&written);
        memory_is_done |= op.is_valu() || line.instr == AFTER_MEMORY_READ_ITS_SOURCES.instr;
    }
    lines.extend(memory_waits.then_some(AFTER_MEMORY_READ_ITS_SOURCES));
    // Transcendentals finish out of order, so that counting proves nothing.
    load.instr.imm |= if met_trans { 0 } else { allowed << 8 };
    lines.push(load);
}

/// The SGPRs that a VALU has read as a lane mask since they were last written. Distance does not
/// cure this hazard.
#[derive(Clone, Copy, Default)]
pub struct MaskReads(u128);

fn bits(operand: Field) -> u128 {
    if operand.is_sgpr() && operand.number() < EXEC { ((1 << operand.count) - 1) << operand.code } else { 0 }
}

impl MaskReads {
    pub const ALL: Self = Self(u128::MAX);

    pub fn of(line: &Line) -> Self {
        Self(if line.op().has(MASK_IN) { bits(line.sources()[2]) } else { 0 })
    }

    pub fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn fix_after(&mut self, line: &Line) -> Option<Line> {
        self.merge(Self::of(line));
        let result = *line.results().iter().find(|&&result| bits(result) & self.0 != 0)?;
        let fix = match line.op() {
            op if op.is_salu() => AFTER_SCALAR_WRITE,
            op if !op.is_valu() => return None,
            _ if result.number() >= VCC.into() => AFTER_VECTOR_WRITE_OF_VCC,
            _ => AFTER_VECTOR_WRITE_OF_SGPR,
        };
        // A carry that is read and written by one instruction stays exposed.
        self.0 = self.0 & !bits(result) | Self::of(line).0;
        Some(fix)
    }
}
