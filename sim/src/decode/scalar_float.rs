//! RDNA3.5's scalar floats. Each computes what a VALU opcode does.

use super::{Decoder, Encoding, LITERAL};
use crate::alu::{Form, VOP1, VOP2, vector_def};
use crate::fault::Result;
use crate::field;
use crate::inst::{Op, Reg, Scalar, ScalarFloatOp, Unit};

macro_rules! compares {
    ($ty:literal) => {
        compares!($ty: "lt" "eq" "le" "gt" "lg" "ge" "o" "u" "nge" "nlg" "ngt" "nle" "neq" "nlt")
    };
    ($ty:literal: $($condition:literal)+) => {
        [$(concat!("s_cmp_", $condition, "_", $ty)),+]
    };
}

/// The mnemonic, and the VALU opcode.
fn equivalent(encoding: Encoding, word: u32) -> Option<(&'static str, u32)> {
    const SOP2: [(&str, u32); 15] = [
        ("s_add_f32", 3),
        ("s_sub_f32", 4),
        ("s_min_f32", 15),
        ("s_max_f32", 16),
        ("s_mul_f32", 8),
        ("s_fmaak_f32", 45),
        ("s_fmamk_f32", 44),
        ("s_fmac_f32", 43),
        ("s_cvt_pk_rtz_f16_f32", 47),
        ("s_add_f16", 50),
        ("s_sub_f16", 51),
        ("s_min_f16", 58),
        ("s_max_f16", 57),
        ("s_mul_f16", 53),
        ("s_fmac_f16", 54),
    ];
    const SOP1: [(&str, u32); 15] = [
        ("s_ceil_f32", 34),
        ("s_floor_f32", 36),
        ("s_trunc_f32", 33),
        ("s_rndne_f32", 35),
        ("s_cvt_f32_i32", 5),
        ("s_cvt_f32_u32", 6),
        ("s_cvt_i32_f32", 8),
        ("s_cvt_u32_f32", 7),
        ("s_cvt_f16_f32", 10),
        ("s_cvt_f32_f16", 11),
        ("s_cvt_hi_f32_f16", 11),
        ("s_ceil_f16", 92),
        ("s_floor_f16", 91),
        ("s_trunc_f16", 93),
        ("s_rndne_f16", 94),
    ];
    let from = |table: &[(&'static str, u32)], index: u32, base: u32| {
        table.get(index as usize).map(|&(name, opcode)| (name, base + opcode))
    };
    match (encoding, field(word, 22, 16)) {
        (Encoding::Sop2, _) => from(&SOP2, field(word, 29, 23).checked_sub(64)?, VOP2),
        (Encoding::Sop1, _) => from(&SOP1, field(word, 15, 8).checked_sub(96)?, VOP1),
        (Encoding::Sopc, opcode @ 65..=78) => Some((compares!("f32")[opcode as usize - 65], opcode - 48)),
        (Encoding::Sopc, opcode @ 81..=94) => Some((compares!("f16")[opcode as usize - 81], opcode - 80)),
        _ => None,
    }
}

impl Decoder<'_> {
    /// `None` for any other instruction, and on a chip that lacks these.
    pub(super) fn scalar_float(&mut self, encoding: Encoding) -> Option<Result<Op>> {
        let (name, opcode) = equivalent(encoding, self.words[0]).filter(|_| self.setup.chip.is_rdna3_5)?;
        self.name(name, Unit::Salu);
        Some(self.scalar_float_op(opcode, name.contains("_hi_")))
    }

    fn scalar_float_op(&mut self, opcode: u32, reads_high_half: bool) -> Result<Op> {
        let Some(def) = vector_def(opcode) else { return self.unknown() };
        let [first, second, dst] = [(7, 0), (15, 8), (22, 16)].map(|(high, low)| field(self.words[0], high, low));
        let codes = match def.form {
            Form::Plain | Form::Accumulate => [first, second, dst],
            Form::LiteralFactor => [first, LITERAL, second],
            Form::LiteralAddend => [first, second, LITERAL],
        };
        let mut sources = [Scalar::Constant(0); 3];
        for (i, ty) in def.kernel.signature.sources().enumerate() {
            sources[i] = self.scalar(codes[i], ty)?;
        }
        let dst = match def.kernel.signature.result {
            Some(_) => self.write_sgprs(dst, 1)?,
            None => Some(self.write(Reg::SCC, 1)?),
        };
        Ok(dst.map_or(Op::Nop, |dst| Op::ScalarFloat(ScalarFloatOp { def, sources, reads_high_half, dst })))
    }
}
