//! Gives vector instructions their four-byte encoding where the registers allow it.

use super::Line;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{CARRY_OUT, COMMUTES, Format, HALF_IN, HALF_OUT, MASK_IN, flag};
use crate::backend::amd::operand::{EXEC, HIGH, NEG, Source, VCC, as_literal};
use crate::codegen::code::{Operand, Role};
use crate::ir::Relation;
use crate::support::List;

/// Adds `line`, in its shortest form.
#[inline(always)]
pub fn push_short(lines: &mut List<Line>, line: Line) {
    let may_shrink = matches!(line.op().format(), Format::Vop1 | Format::Vop2 | Format::Vopc)
        || matches!(line.op(), v_fma_f32 | v_fma_f16);
    let added = lines.push_mut(line);
    if may_shrink && !shorten(added) {
        *added = line;
    }
}

/// Where it returns false, `line` is spoilt.
fn shorten(line: &mut Line) -> bool {
    absorb_negation(line);
    choose_fma(line);
    let first = line.op().results();
    if line.len as usize > first + 1 && !line.operands[first + 1].is_vgpr() && line.op() != v_fmamk_f32 {
        commute(line);
    }
    line.instr.flags |= flag::SHORT;
    fits(line)
}

/// Exchanges the first two sources, if the instruction has a form for that.
pub fn commute(line: &mut Line) -> bool {
    let instr = &mut line.instr;
    instr.op = match instr.op {
        v_sub_f32 => v_subrev_f32,
        v_subrev_f32 => v_sub_f32,
        v_sub_f16 => v_subrev_f16,
        v_sub_nc_u32 => v_subrev_nc_u32,
        op if op.format() == Format::Vopc => {
            instr.imm = Relation(instr.imm as u8).swapped().0.into();
            op
        }
        op if op.has(COMMUTES) => op,
        _ => return false,
    };
    let first = instr.op.results();
    line.operands.swap(first, first + 1);
    true
}

/// A sum with a negated term is a difference.
fn absorb_negation(line: &mut Line) {
    let (sub, reversed) = match line.op() {
        v_add_f32 => (v_sub_f32, v_subrev_f32),
        v_add_f16 => (v_sub_f16, v_subrev_f16),
        _ => return,
    };
    if let Some(negated) = [2, 1].into_iter().find(|&index| line.operands[index].modifiers & NEG != 0) {
        line.operands[negated].modifiers &= !NEG;
        line.instr.op = if negated == 2 { sub } else { reversed };
    }
}

fn choose_fma(line: &mut Line) {
    let [result, a, b, addend, _] = &line.operands;
    let in_place = addend.is_vgpr() && addend.value == result.value && addend.modifiers == 0;
    line.instr.op = match line.op() {
        v_fma_f32 if in_place => v_fmac_f32,
        v_fma_f16 if in_place => v_fmac_f16,
        v_fma_f32 if addend.role == Role::Immediate => v_fmaak_f32,
        v_fma_f32 if addend.is_vgpr() && (a.role == Role::Immediate) != (b.role == Role::Immediate) => {
            if a.role == Role::Immediate {
                line.operands.swap(1, 2);
            }
            v_fmamk_f32
        }
        // The literal takes the room that the long form would, and these can pair.
        v_fma_f32 if a.role != Role::Immediate && b.role != Role::Immediate => {
            let (op, place) = if addend.is_vgpr() { (v_fmamk_f32, 2) } else { (v_fmaak_f32, 3) };
            let Some(literal) = as_literal(line.operands[place]) else { return };
            line.operands[place] = literal;
            op
        }
        _ => return,
    };
}

fn fits(line: &Line) -> bool {
    let (op, sources) = (line.op(), line.sources());
    let is_vcc = |operand: &Operand| operand.is_sgpr() && operand.value == VCC.into();
    // The top bit of a short 16-bit operand chooses the half.
    let is_low = |operand: &Operand| !operand.is_vgpr() || operand.value < 128;
    let allowed_modifiers = |source: &Operand| if op.has(HALF_IN) && source.is_vgpr() { HIGH } else { 0 };
    let has_form = match op.format() {
        Format::Vop1 => true,
        Format::Vop2 => sources[1].is_vgpr() || op == v_fmamk_f32,
        Format::Vopc => sources[1].is_vgpr() && (is_vcc(&line.operands[0]) || line.operands[0].value == EXEC),
        _ => false,
    };
    has_form
        && !line.instr.has(flag::CLAMP)
        && sources.iter().all(|source| source.modifiers & !allowed_modifiers(source) == 0)
        && (!op.has(MASK_IN) || is_vcc(&sources[2]))
        && (!op.has(CARRY_OUT) || is_vcc(&line.operands[1]))
        && (!op.has(HALF_IN) || sources.iter().all(is_low))
        && (!op.has(HALF_OUT) || is_low(&line.operands[0]))
}
