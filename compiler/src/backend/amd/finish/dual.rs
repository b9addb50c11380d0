//! Pairs independent wave32 instructions, so that they issue as one VOPD.

use super::{Line, meet, registers, shorten};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::flag;
use crate::backend::amd::operand::{OFF, Source};
use crate::codegen::code::{Operand, Role};

/// How far ahead a partner is sought.
const WINDOW: usize = 16;
/// Opcodes from this one on exist only in a VOPD's second half.
const FIRST_OF_SECOND_HALF: u32 = 16;

#[inline]
fn half(line: &Line) -> Option<u32> {
    line.op().dual_opcode().filter(|_| line.instr.flags & (flag::SHORT | flag::DPP) == flag::SHORT)
}

pub fn pair(lines: &mut [Line]) {
    let mut at = 0;
    while at < lines.len() {
        if let Some((found, partner)) = find_partner(&lines[at..]) {
            lines.copy_within(at + 1..at + found, at + 2);
            lines[at + 1] = partner;
            if half(&lines[at]) >= Some(FIRST_OF_SECOND_HALF) {
                lines.swap(at, at + 1);
            }
            lines[at].instr.flags |= flag::DUAL;
            at += 1;
        }
        at += 1;
    }
}

/// A later line that can move up beside the first, in the form that suits it. It may overwrite a source
/// of the first, since both halves read before either writes.
#[inline]
fn find_partner(lines: &[Line]) -> Option<(usize, Line)> {
    let (first, own) = (&lines[0], half(&lines[0])?);
    for (index, line) in lines.iter().enumerate().take(WINDOW).skip(1) {
        if line.op() == dropped {
            continue;
        }
        if !(line.op().is_valu() | line.op().is_salu()) || line.writes_exec() {
            break;
        }
        let can_pair = (first.operands[0].value ^ line.operands[0].value) & 1 == 1
            && half(line).is_some_and(|second| own.min(second) < FIRST_OF_SECOND_HALF);
        if !can_pair || names(line, first.operands[0]) || !shares_scalars(first, line) {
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
    line.operands().iter().fold(false, |any, &operand| any | meet(&written, &registers(operand)))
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
