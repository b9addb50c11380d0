//! The VALU instructions that are not a function of each lane's own values.

use super::fields::{Fields, MOV_B16, MOV_B32, VGPR, known};
use super::{Decoder, LITERAL};
use crate::alu::{Type, VOP1};
use crate::bit;
use crate::fault::{Result, require};
use crate::inst::{IndexedMove, LaneOp, Op, Rate, Reg, Scalar, Unit};

impl Decoder<'_> {
    /// `None` for any other opcode.
    pub(super) fn lane_op(&mut self, opcode: u32, f: Fields) -> Result<Option<Op>> {
        let name = match (opcode, opcode.wrapping_sub(VOP1)) {
            (_, 0) => "v_nop",
            (_, 2) => "v_readfirstlane_b32",
            (_, 66) => "v_movreld_b32",
            (_, 67) => "v_movrels_b32",
            (_, 68) => "v_movrelsd_b32",
            (_, 101) => "v_swap_b32",
            (_, 102) => "v_swap_b16",
            (_, 103) => "v_permlane64_b32",
            (603, _) => "v_permlane16_b32",
            (604, _) => "v_permlanex16_b32",
            (864, _) => "v_readlane_b32",
            (865, _) => "v_writelane_b32",
            _ => return Ok(None),
        };
        self.name(name, Unit::Valu(Rate::Full));
        let [first, second, third] = f.sources;
        let takes_scalar = matches!(name, "v_nop" | "v_movreld_b32" | "v_writelane_b32");
        require!(takes_scalar || first >= VGPR, Operand, "the first source must be a VGPR");
        let src = Reg(first as u16);
        let op = match name {
            "v_nop" => LaneOp::Nop,
            "v_readfirstlane_b32" | "v_readlane_b32" => {
                let lane = (opcode == 864).then(|| self.lane_select(second)).transpose()?;
                let src = self.read(src, 1)?;
                self.write_sgprs(f.dst, 1)?.map_or(LaneOp::Nop, |dst| LaneOp::Read { dst, src, lane })
            }
            "v_writelane_b32" => {
                let (value, lane) = (self.scalar(first, Type::I32)?, self.lane_select(second)?);
                // The other lanes stay, which makes it a read.
                self.read_vgprs(f.dst, 1)?;
                LaneOp::Write { dst: self.write_vgprs(f.dst, 1)?, value, lane }
            }
            "v_permlane64_b32" => LaneOp::SwapHalves { src: self.read(src, 1)?, dst: self.write_vgprs(f.dst, 1)? },
            "v_permlane16_b32" | "v_permlanex16_b32" => LaneOp::Permute16 {
                mov: Box::new(self.operation(known(MOV_B32), Fields::new(f.dst, f.sources))?),
                selects: [self.scalar(second, Type::I32)?, self.scalar(third, Type::I32)?],
                across: opcode == 604,
                fetch_inactive: bit(f.op_sel, 0),
                bound_control: bit(f.op_sel, 1),
            },
            "v_swap_b32" | "v_swap_b16" => return self.swap(name == "v_swap_b16", f.dst, first - VGPR).map(Some),
            _ => {
                let src = self.source(Type::I32, 0, f)?.origin;
                let (index_dst, index_src) = (name != "v_movrels_b32", name != "v_movreld_b32");
                self.read(Reg::M0, 1)?;
                let dst = self.write_vgprs(f.dst, 1)?;
                return Ok(Some(Op::Indexed(IndexedMove { dst, src, index_dst, index_src, dwords: 1 })));
            }
        };
        Ok(Some(Op::Lane(op)))
    }

    fn lane_select(&mut self, code: u32) -> Result<Scalar> {
        require!(code != LITERAL, Operand, "a lane select cannot be a literal");
        self.scalar(code, Type::I32)
    }

    fn swap(&mut self, is_half: bool, a: u32, b: u32) -> Result<Op> {
        let mut mov = |to: u32, from: u32| match is_half {
            false => self.operation(known(MOV_B32), Fields::new(to, [VGPR + from; 3])),
            true => {
                let op_sel = from >> 7 | to >> 7 << 3;
                self.operation(known(MOV_B16), Fields { op_sel, ..Fields::new(to % 128, [VGPR + from % 128; 3]) })
            }
        };
        Ok(Op::Vector { ops: Box::new([mov(a, b)?, mov(b, a)?]), dpp: None })
    }
}
