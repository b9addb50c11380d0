//! The VOPD encoding.

use super::fields::{Fields, MOV_B32, VGPR, known};
use super::{Decoder, LITERAL};
use crate::alu::{VOP2, VectorDef};
use crate::fault::{Result, require};
use crate::inst::{Op, Origin, Rate, Scalar, Source, Unit, VectorOp};
use crate::{Hazard, field};

impl Decoder<'_> {
    pub(super) fn vopd(&mut self) -> Result<Op> {
        let [first, second, _] = self.words;
        let (x, y) = (self.dual_def(field(first, 25, 22))?, self.dual_def(field(first, 21, 17))?);
        self.name(x.0, Unit::Valu(Rate::Full));
        require!(self.setup.wave_size == 32, Operand, "VOPD is for wave32 only");
        let x_dst = field(second, 31, 24);
        let y_dst = field(second, 23, 17) << 1 | !x_dst & 1;
        let mut half = |def: &'static VectorDef, dst: u32, word: u32| -> Result<VectorOp> {
            let mut f = Fields::new(dst, [field(word, 8, 0), VGPR + field(word, 16, 9), 0]);
            f.arrange(def.form);
            let op = self.operation(def, f)?;
            let is_sgpr = |source: &&Source| matches!(source.origin, Origin::Scalar(Scalar::Word(_)));
            let sgprs = op.sources.iter().filter(is_sgpr).count() + usize::from(op.mask_in.is_some());
            self.flaw_if(sgprs + usize::from(f.sources.contains(&LITERAL)) > 1, Hazard::DualScalars);
            Ok(op)
        };
        let (x, y) = (half(x.1, x_dst, first)?, half(y.1, y_dst, second)?);
        for ((a, b), banks) in x.sources.iter().zip(&y.sources).zip([4, 4, 2]) {
            if let (Origin::Vgpr(a), Origin::Vgpr(b)) = (a.origin, b.origin) {
                require!(a.0 % banks != b.0 % banks, Operand, "the halves of a VOPD read {a} and {b} from one bank");
            }
        }
        self.finish_valu(Box::new([x, y]), None, 2)
    }

    fn dual_def(&self, opcode: u32) -> Result<(&'static str, &'static VectorDef)> {
        let (name, opcode) = match opcode {
            0 => ("v_dual_fmac_f32", VOP2 + 43),
            1 => ("v_dual_fmaak_f32", VOP2 + 45),
            2 => ("v_dual_fmamk_f32", VOP2 + 44),
            3 => ("v_dual_mul_f32", VOP2 + 8),
            4 => ("v_dual_add_f32", VOP2 + 3),
            5 => ("v_dual_sub_f32", VOP2 + 4),
            6 => ("v_dual_subrev_f32", VOP2 + 5),
            7 => ("v_dual_mul_dx9_zero_f32", VOP2 + 7),
            8 => ("v_dual_mov_b32", MOV_B32),
            9 => ("v_dual_cndmask_b32", VOP2 + 1),
            10 => ("v_dual_max_f32", VOP2 + 16),
            11 => ("v_dual_min_f32", VOP2 + 15),
            12 => ("v_dual_dot2acc_f32_f16", VOP2 + 2),
            16 => ("v_dual_add_nc_u32", VOP2 + 37),
            17 => ("v_dual_lshlrev_b32", VOP2 + 24),
            18 => ("v_dual_and_b32", VOP2 + 27),
            _ => return self.unknown(),
        };
        Ok((name, known(opcode)))
    }
}
