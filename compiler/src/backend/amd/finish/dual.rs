//! Pairs independent wave32 instructions, so that they issue as one VOPD.

use super::{Line, meet, registers, shorten};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{WRITES_EXEC, flag};
use crate::backend::amd::operand::{EXEC, OFF, Source};
use crate::codegen::code::{Operand, Role};
use crate::support::members;

/// How far ahead a partner is sought.
const WINDOW: usize = 16;
/// Opcodes from this one on exist only in a VOPD's second half.
const FIRST_OF_SECOND_HALF: u32 = 16;

#[inline]
fn half(line: &Line) -> Option<u32> {
    line.op().dual_opcode().filter(|_| line.instr.flags & (flag::SHORT | flag::DPP) == flag::SHORT)
}

/// What the lines ahead are, with a bit for each.
#[derive(Default)]
struct Window {
    len: usize,
    /// Nothing moves up past these.
    stops: u32,
    /// Those that can be half of a pair, those of them with an odd result, and those that can be its first half.
    halves: u32,
    odd: u32,
    leads: u32,
}

impl Window {
    #[inline]
    fn add(&mut self, line: &Line) {
        let (op, opcode) = (line.op(), half(line));
        let writes_exec = op.has(WRITES_EXEC) | (line.operands[0].value >= EXEC && line.writes_exec());
        self.stops |= u32::from((op != dropped) & (!(op.is_valu() | op.is_salu()) | writes_exec)) << self.len;
        self.halves |= u32::from(opcode.is_some()) << self.len;
        self.odd |= (line.operands[0].value & 1) << self.len;
        self.leads |= u32::from(opcode.is_some_and(|opcode| opcode < FIRST_OF_SECOND_HALF)) << self.len;
        self.len += 1;
    }

    #[inline]
    fn remove(&mut self, index: usize) {
        let before = (1 << index) - 1;
        for set in [&mut self.stops, &mut self.halves, &mut self.odd, &mut self.leads] {
            *set = *set & before | *set >> 1 & !before;
        }
        self.len -= 1;
    }

    /// The lines whose opcode and result suit the first.
    #[inline]
    fn candidates(&self) -> u32 {
        let if_first = |set: u32| (set & 1).wrapping_neg();
        let before_stop = (self.stops & self.stops.wrapping_neg()).wrapping_sub(1);
        let suitable = (self.odd ^ if_first(self.odd)) & (self.leads | if_first(self.leads));
        self.halves & if_first(self.halves) & suitable & before_stop
    }
}

pub fn pair(lines: &mut [Line]) {
    let (mut at, mut window) = (0, Window::default());
    while at < lines.len() {
        lines[at + window.len..lines.len().min(at + WINDOW)].iter().for_each(|line| window.add(line));
        if let Some((found, partner)) = find_partner(&lines[at..], window.candidates()) {
            if found > 1 {
                lines.copy_within(at + 1..at + found, at + 2);
            }
            lines[at + 1] = partner;
            if window.leads & 1 == 0 {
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
fn find_partner(lines: &[Line], candidates: u32) -> Option<(usize, Line)> {
    let first = &lines[0];
    for index in members(candidates.into()) {
        let line = &lines[index];
        if names(line, first.operands[0]) || !shares_scalars(first, line) {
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

#[inline]
fn names(line: &Line, result: Operand) -> bool {
    let written = registers(result);
    // Unused operands name no register, and a fixed count takes no branch.
    line.operands.iter().fold(false, |any, &operand| any | meet(&written, &registers(operand)))
}

/// Whether a half, which writes one register, may pass an earlier line.
#[inline]
fn independent(passed: &Line, half: &Line) -> bool {
    !names(passed, half.operands[0]) && !passed.results().iter().any(|&result| names(half, result))
}

/// The VGPRs that a half reads through each of the three ports.
fn ports(line: &Line) -> [Operand; 3] {
    let [result, a, b, c, _] = line.operands;
    match line.op() {
        v_fmac_f32 => [a, b, result],
        v_fmamk_f32 => [a, c, c],
        _ => [a, b, OFF],
    }
}

fn uses_other_banks(a: &Line, b: &Line) -> bool {
    let differ =
        |((a, b), banks): ((Operand, Operand), u32)| !a.is_vgpr() || !b.is_vgpr() || (a.value ^ b.value) % banks != 0;
    ports(a).into_iter().zip(ports(b)).zip([4, 4, 2]).all(differ)
}

/// Each half may read one scalar, be it an SGPR, VCC or a literal, and the pair has one literal.
fn shares_scalars(a: &Line, b: &Line) -> bool {
    let is_scalar = |source: &&Operand| !source.is_vgpr() && !source.is_inline();
    let literal = |line: &Line| line.sources().iter().copied().find(|source| source.role == Role::Immediate);
    [a, b].iter().all(|line| line.sources().iter().filter(is_scalar).count() <= 1)
        && literal(a).zip(literal(b)).is_none_or(|(first, second)| first.value == second.value)
}
