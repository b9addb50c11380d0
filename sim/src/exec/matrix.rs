//! WMMA: D = A × B + C, on matrices of 16 by 16 that are spread over the whole wave. EXEC plays no part.
//!
//! Lane `l` holds row `l` mod 16 of A and that column of B. Each register of C and D holds a row in every 16 lanes.

use super::{Wave, lanes_where, per_lane};
use crate::alu::real::{narrow, widen};
use crate::alu::{Rounding, Row};
use crate::fault::{Result, require};
use crate::inst::{Element, Factor, MatrixOp, Origin, Reg};
use crate::signed;

/// By the index that the product sums over, then by A's row or B's column. f32 holds every element exactly.
type Transposed = [[f32; 16]; 16];

impl Element {
    /// Takes the low bits.
    #[inline(always)]
    fn value(self, bits: u32, is_signed: bool) -> f32 {
        match self {
            Self::F16 => widen(bits),
            Self::Bf16 => f32::from_bits(bits << 16),
            Self::F32 => f32::from_bits(bits),
            Self::I4 | Self::I8 | Self::I32 if is_signed => signed(bits, self.bits()) as f32,
            Self::I4 | Self::I8 | Self::I32 => (bits & u32::MAX >> (32 - self.bits())) as f32,
        }
    }

    #[inline(always)]
    fn round(self, x: f32) -> u32 {
        match self {
            Self::F16 => narrow(x, Rounding::Nearest, false),
            Self::Bf16 => half::bf16::from_f32(x).to_bits().into(),
            _ => x.to_bits(),
        }
    }
}

impl Wave<'_> {
    #[inline(always)]
    pub(super) fn multiply_matrices(&mut self, op: &MatrixOp) -> Result {
        let (a, tainted_rows) = self.factor(op.factors[0], op.element, "A")?;
        let (b, tainted_columns) = self.factor(op.factors[1], op.element, "B")?;
        let mut product = [[0.0; 16]; 16];
        for (row, sums) in product.iter_mut().enumerate() {
            for (a, b) in a.iter().zip(&b) {
                sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a[row] * b);
            }
        }

        let halves = self.halves.len();
        for (half, vgprs) in self.halves.iter_mut().enumerate() {
            let mut results = [([0; 32], 0); 8];
            for (i, (values, tainted)) in results[..8 / halves].iter_mut().enumerate() {
                let (addends, tainted_addends): (Row, u32) = match op.addend {
                    Origin::Vgpr(reg) => {
                        let (row, shift) = (vgprs.row(reg.plus(i)), op.part.shift());
                        (per_lane(|lane| row[lane] >> shift), vgprs.tainted_part(reg.plus(i), op.part))
                    }
                    Origin::Scalar(constant) => ([self.scalars.get(constant).value as u32; 32], 0),
                };
                let row = |lane: usize| 2 * (i * halves + half) + lane / 16;
                *values = per_lane(|lane| accumulate(op, product[row(lane)][lane % 16], addends[lane]));
                *tainted = tainted_addends
                    | lanes_where(|lane| (tainted_rows >> row(lane) | tainted_columns >> (lane % 16)) & 1 != 0);
            }
            for (i, (values, tainted)) in results[..8 / halves].iter().enumerate() {
                vgprs.write(op.dst.plus(i), op.part, u32::MAX, values);
                if *tainted != 0 {
                    vgprs.taint(op.dst.plus(i), op.part, *tainted, &[u32::MAX; 32]);
                }
            }
        }
        Ok(())
    }

    /// Also returns a bit for each of A's rows or B's columns that has poison.
    #[inline(always)]
    fn factor(&self, factor: Factor, element: Element, name: &str) -> Result<(Transposed, u32)> {
        let (mut matrix, mut tainted) = ([[0.0; 16]; 16], 0);
        for (i, rows) in matrix.chunks_mut(32 / element.bits() as usize).enumerate() {
            let reg: Reg = factor.reg.plus(i);
            let words = self.halves[0].row(reg);
            tainted |= self.halves.iter().fold(0, |lanes, vgprs| lanes | vgprs.tainted(reg) | vgprs.tainted(reg) >> 16);
            for vgprs in &self.halves {
                let differing = lanes_where(|lane| vgprs.row(reg)[lane] != words[lane % 16]);
                let differing = (differing | differing >> 16) & !tainted & 0xffff;
                require!(differing == 0, Operand, "{name} must repeat every 16 lanes, and {reg} does not");
            }
            for (row, shift) in rows.iter_mut().zip((0..).step_by(element.bits() as usize)) {
                for (value, word) in row.iter_mut().zip(words) {
                    *value = element.value((word ^ factor.flip) >> shift, factor.is_signed);
                }
            }
        }
        Ok((matrix, tainted))
    }
}

#[inline(always)]
fn accumulate(op: &MatrixOp, product: f32, addend: u32) -> u32 {
    match op.result {
        // Sixteen products of bytes are exact in f32.
        Element::I32 if op.saturates => (product as i32).saturating_add(addend as i32) as u32,
        Element::I32 => (product as i32).wrapping_add(addend as i32) as u32,
        float => {
            let addend = float.value(addend, false);
            let addend = if op.abs_addend { addend.abs() } else { addend };
            float.round(if op.negate_addend { product - addend } else { product + addend })
        }
    }
}
