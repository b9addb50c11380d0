//! The WMMA opcodes of VOP3P.

use super::Decoder;
use crate::alu::Type;
use crate::fault::{Result, require};
use crate::inst::Element::{self, Bf16, F16, F32, I4, I8, I32};
use crate::inst::{Factor, MatrixOp, Op, Origin, Part, Rate, Reg, Unit};
use crate::{bit, field};

pub const FIRST_OPCODE: u32 = 64;

/// Each with the elements of C and D, and those of A and B.
const OPCODES: [(&str, Element, Element); 6] = [
    ("v_wmma_f32_16x16x16_f16", F32, F16),
    ("v_wmma_f32_16x16x16_bf16", F32, Bf16),
    ("v_wmma_f16_16x16x16_f16", F16, F16),
    ("v_wmma_bf16_16x16x16_bf16", Bf16, Bf16),
    ("v_wmma_i32_16x16x16_iu8", I32, I8),
    ("v_wmma_i32_16x16x16_iu4", I32, I4),
];

impl Decoder<'_> {
    pub(super) fn wmma(&mut self, opcode: u32) -> Result<Op> {
        let Some(&(name, result, element)) = OPCODES.get((opcode - FIRST_OPCODE) as usize) else {
            return self.unknown();
        };
        self.name(name, Unit::Valu(Rate::Matrix));
        let [first, second, _] = self.words;
        let [a, b, c] = [0, 9, 18].map(|at| second >> at & 0x1ff);
        let (neg, neg_hi, is_integer) = (field(second, 31, 29), field(first, 10, 8), result == I32);
        require!(a >= 256 && b >= 256, Operand, "A and B must be in VGPRs");
        require!(!is_integer || neg_hi | neg & 4 == 0, Operand, "integer matrices take no neg_hi, and C no neg");

        // For integers, `neg` says which factors are signed.
        let mut factor = |code: u32, i: u32| -> Result<Factor> {
            let reg = self.read(Reg(code as u16), element.bits() as usize / 2)?;
            let flip = if is_integer { 0 } else { field(neg, i, i) << 15 | field(neg_hi, i, i) << 31 };
            Ok(Factor { reg, flip, is_signed: bit(neg, i) })
        };
        let factors = [factor(a, 0)?, factor(b, 1)?];
        let dwords = 8 / self.setup.halves();
        let addend = match c {
            256.. => Origin::Vgpr(self.read(Reg(c as u16), dwords)?),
            _ => {
                require!(
                    (128..=248).contains(&c) && result != Bf16,
                    Operand,
                    "C must be in VGPRs or an inline constant"
                );
                Origin::Scalar(self.scalar(c, if result == F16 { Type::F16 } else { Type::I32 })?)
            }
        };
        let dst = self.write_vgprs(field(first, 7, 0), dwords)?;
        // The hardware writes D's first rows while it still reads the sources.
        let overlaps = |reg: Reg, count: usize| reg.0 < dst.plus(dwords).0 && dst.0 < reg.plus(count).0;
        let is_apart = factors.iter().all(|factor| !overlaps(factor.reg, element.bits() as usize / 2))
            && !matches!(addend, Origin::Vgpr(reg) if reg != dst && overlaps(reg, dwords));
        require!(is_apart, Operand, "D overlaps A, B or a part of C");
        Ok(Op::Matrix(MatrixOp {
            dst,
            part: if result.bits() == 16 { Part::half(bit(first, 13)) } else { Part::Word },
            factors,
            addend,
            element,
            result,
            abs_addend: bit(neg_hi, 2),
            negate_addend: bit(neg, 2),
            saturates: bit(first, 15),
        }))
    }
}
