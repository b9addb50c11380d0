//! The form that every VALU encoding is unpacked into.

use super::LITERAL;
use crate::alu::{Form, VOP1, VOP2, VectorDef, vector_def};
use crate::inst::Reg;

pub const VCC: u32 = Reg::VCC.0 as u32;
pub const EXEC: u32 = Reg::EXEC.0 as u32;
pub const VGPR: u32 = 256;
pub const MOV_B32: u32 = VOP1 + 1;
pub const MOV_B16: u32 = VOP1 + 28;
pub const PK_FMAC_F16: u32 = VOP2 + 60;

/// An operation's operands as VOP3 would encode them. Bit `i` of a modifier is for source `i`.
#[derive(Clone, Copy, Default)]
pub struct Fields {
    pub dst: u32,
    pub sources: [u32; 3],
    /// Bit 3 is for the destination.
    pub op_sel: u32,
    /// For the high half of a pair of f16: where it comes from, and its sign.
    pub op_sel_hi: u32,
    pub neg_hi: u32,
    pub abs: u32,
    pub neg: u32,
    /// The f32 sources that are converted from f16.
    pub widen: u32,
    pub clamp: bool,
    pub omod: u32,
    pub mask_in: u32,
    pub mask_out: u32,
}

impl Fields {
    pub fn new(dst: u32, sources: [u32; 3]) -> Self {
        Self { dst, sources, op_sel_hi: 7, mask_in: VCC, mask_out: VCC, ..Self::default() }
    }

    /// Moves the operands that a short encoding implies into their places.
    pub fn arrange(&mut self, form: Form) {
        let [a, b, _] = self.sources;
        let sel = self.op_sel;
        (self.sources, self.op_sel) = match form {
            Form::Plain => return,
            Form::Accumulate => ([a, b, VGPR + self.dst], sel & !4 | sel >> 1 & 4),
            Form::LiteralFactor => ([a, LITERAL, b], sel & 9 | sel << 1 & 4),
            Form::LiteralAddend => ([a, b, LITERAL], sel),
        };
    }
}

pub fn known(opcode: u32) -> &'static VectorDef {
    vector_def(opcode).expect("the table has every opcode that the decoder names")
}
