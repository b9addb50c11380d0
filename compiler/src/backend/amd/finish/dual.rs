//! Pairs independent wave32 instructions, so that they issue as one VOPD.

use super::line::FIRST_VGPR;
use super::{Field, Line, shorten};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::flag;
use crate::backend::amd::operand::Source;
use crate::support::members;

/// How far ahead a partner is sought.
const WINDOW: usize = 16;
/// Opcodes from this one on exist only in a VOPD's second half.
const FIRST_OF_SECOND_HALF: u32 = 16;

/// Sets of the lines ahead, side by side in a word. Nothing moves up past a stop.
const STOPS: usize = 0;
/// Those that can be half of a pair, those of them with an odd result, and those that can be its first half.
const HALVES: usize = WINDOW;
const ODD: usize = 2 * WINDOW;
const LEADS: usize = 3 * WINDOW;
const FIRST_IN_EACH: u64 = 1 << STOPS | 1 << HALVES | 1 << ODD | 1 << LEADS;

/// A line's bit in each set, were it the first.
#[inline]
fn classify(line: &Line) -> u64 {
    let op = line.op();
    match op.dual_opcode() {
        Some(opcode) if line.instr.flags & (flag::SHORT | flag::DPP) == flag::SHORT => {
            // Each half may read one scalar, be it an SGPR, VCC or a literal.
            let is_scalar = |source: &Field| u8::from(source.is_sgpr() | source.is_literal());
            u64::from(line.operands[1..4].iter().map(is_scalar).sum::<u8>() <= 1) << HALVES
                | u64::from(line.operands[0].code & 1) << ODD
                | u64::from(opcode < FIRST_OF_SECOND_HALF) << LEADS
        }
        _ => u64::from((op != dropped) & (!op.is_alu() | line.writes_exec())) << STOPS,
    }
}

#[derive(Default)]
struct Window {
    len: usize,
    sets: u64,
}

impl Window {
    #[inline]
    fn add(&mut self, line: &Line) {
        self.sets |= classify(line) << self.len;
        self.len += 1;
    }

    #[inline]
    fn remove(&mut self, index: usize) {
        let before = (FIRST_IN_EACH << index) - FIRST_IN_EACH;
        self.sets = self.sets & before | (self.sets & !FIRST_IN_EACH) >> 1 & !before;
        self.len -= 1;
    }

    #[inline]
    fn starts_with(&self, set: usize) -> bool {
        self.sets >> set & 1 != 0
    }

    /// The lines whose opcode and result suit the first, which is a half.
    #[inline]
    fn candidates(&self) -> u16 {
        let [stops, halves, odd, leads] = [STOPS, HALVES, ODD, LEADS].map(|set| (self.sets >> set) as u16);
        let if_first = |set: u16| (set & 1).wrapping_neg();
        let before_stop = !stops & stops.wrapping_sub(1);
        halves & (odd ^ if_first(odd)) & (leads | if_first(leads)) & before_stop
    }
}

#[inline(never)]
pub fn pair(lines: &mut [Line]) {
    let (mut at, mut window) = (0, Window::default());
    while at < lines.len() {
        while window.len < WINDOW
            && let Some(line) = lines.get(at + window.len)
        {
            window.add(line);
        }
        if window.starts_with(HALVES)
            && let Some((found, partner)) = find_partner(&lines[at..], window.candidates())
        {
            if found > 1 {
                lines.copy_within(at + 1..at + found, at + 2);
            }
            lines[at + 1] = partner;
            if !window.starts_with(LEADS) {
                lines.swap(at, at + 1);
            }
            lines[at].instr.flags |= flag::DUAL;
            window.remove(found);
            at += 1;
        }
        window.remove(0);
        at += 1;
    }
}

/// A later line that can move up beside the first, in the form that suits it. It may overwrite a source
/// of the first, since both halves read before either writes.
#[inline]
fn find_partner(lines: &[Line], candidates: u16) -> Option<(usize, Line)> {
    let first = &lines[0];
    for index in members(candidates.into()) {
        let line = &lines[index];
        let has_two_literals = first.literal.zip(line.literal).is_some_and(|(a, b)| a != b);
        if names(line, first.operands[0].code) | has_two_literals {
            continue;
        }
        let mut partner = *line;
        let can_turn = |partner: &mut Line| partner.operands[1].is_vgpr() && shorten::commute(partner);
        if (uses_other_banks(first, &partner) || (can_turn(&mut partner) && uses_other_banks(first, &partner)))
            && lines[1..index].iter().all(|passed| passed.op() == dropped || independent(passed, line))
        {
            return Some((index, partner));
        }
    }
    None
}

/// Whether an ALU reads or writes a VGPR.
#[inline]
fn names(line: &Line, vgpr: u16) -> bool {
    debug_assert!(!line.operands[4].covers(vgpr), "a fifth operand is a lane mask");
    line.operands[..4].iter().fold(false, |any, operand| any | operand.covers(vgpr))
}

/// Whether a half, which writes one VGPR and reads single registers, may pass an earlier line.
#[inline]
fn independent(passed: &Line, half: &Line) -> bool {
    let is_read = |result: &Field| {
        half.operands[1..4].iter().fold(false, |any, source| any | (result.covers(source.code) & !source.is_off()))
    };
    !names(passed, half.operands[0].code) && !passed.results().iter().any(is_read)
}

/// What a half reads through each of the three ports.
#[inline]
fn ports(line: &Line) -> [u16; 3] {
    let [result, a, b, c, _] = line.operands.map(|operand| operand.code);
    match line.op() {
        v_fmac_f32 => [a, b, result],
        v_fmamk_f32 => [a, c, c],
        _ => [a, b, Field::OFF.code],
    }
}

#[inline]
fn uses_other_banks(first: &Line, second: &Line) -> bool {
    let clash = |a: u16, b: u16, banks: u16| (a & b >= FIRST_VGPR) & (a ^ b).is_multiple_of(banks);
    let (a, b) = (ports(first), ports(second));
    !(clash(a[0], b[0], 4) | clash(a[1], b[1], 4) | clash(a[2], b[2], 2))
}
