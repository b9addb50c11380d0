//! Gives vector instructions their four-byte encoding where the registers allow it.

use super::{Field, Line};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{CARRY_OUT, COMMUTES, Format, HALF_IN, HALF_OUT, MASK_IN, flag};
use crate::backend::amd::operand::{EXEC, HIGH, NEG, Source, VCC, as_literal, scalar};
use crate::ir::Relation;

/// Leaves `line` as it is unless it has a short form.
#[inline(always)]
pub fn run(line: &mut Line) {
    let may_shrink = matches!(line.op().format(), Format::Vop1 | Format::Vop2 | Format::Vopc)
        || matches!(line.op(), v_fma_f32 | v_fma_f16);
    if may_shrink {
        shorten(line);
    }
}

fn shorten(line: &mut Line) {
    let long = *line;
    absorb_negation(line);
    choose_fma(line);
    let second = line.three_sources()[1];
    if !second.is_vgpr() && !second.is_off() && line.op() != v_fmamk_f32 {
        commute(line);
    }
    line.instr.flags |= flag::SHORT;
    if !fits(line) {
        *line = long;
    }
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
    let [result, a, b, addend, _] = line.operands;
    let in_place = addend.code == result.code && addend.modifiers == 0;
    line.instr.op = match line.op() {
        v_fma_f32 if in_place => v_fmac_f32,
        v_fma_f16 if in_place => v_fmac_f16,
        v_fma_f32 if addend.is_literal() => v_fmaak_f32,
        v_fma_f32 if addend.is_vgpr() && a.is_literal() != b.is_literal() => {
            if a.is_literal() {
                line.operands.swap(1, 2);
            }
            v_fmamk_f32
        }
        // The literal takes the room that the long form would, and these can pair.
        v_fma_f32 if !a.is_literal() && !b.is_literal() => {
            let (op, place) = if addend.is_vgpr() { (v_fmamk_f32, 2) } else { (v_fmaak_f32, 3) };
            let source = Some(line.operands[place]).filter(|source| source.is_inline() && source.modifiers == 0);
            let Some(literal) = source.and_then(|source| as_literal(scalar(source.number(), 1))) else { return };
            (line.operands[place], line.literal) = (Field::LITERAL, Some(literal.value));
            op
        }
        _ => return,
    };
}

fn fits(line: &Line) -> bool {
    let (op, [a, b, c], result) = (line.op(), line.three_sources(), line.operands[0]);
    let has_form = match op.format() {
        Format::Vop1 => true,
        Format::Vop2 => b.is_vgpr() || op == v_fmamk_f32,
        Format::Vopc => b.is_vgpr() && (result.starts_at(VCC) || result.starts_at(EXEC)),
        _ => false,
    };
    // The top bit of a short 16-bit operand chooses the half.
    let is_low = |operand: Field| !operand.is_vgpr() || operand.number() < 128;
    let half_fits = |source: Field| is_low(source) && source.modifiers & if source.is_vgpr() { !HIGH } else { !0 } == 0;
    has_form
        && !line.instr.has(flag::CLAMP)
        && if op.has(HALF_IN) {
            [a, b, c].into_iter().all(half_fits)
        } else {
            a.modifiers | b.modifiers | c.modifiers == 0
        }
        && (!op.has(MASK_IN) || c.starts_at(VCC))
        && (!op.has(CARRY_OUT) || line.operands[1].starts_at(VCC))
        && (!op.has(HALF_OUT) || is_low(result))
}
