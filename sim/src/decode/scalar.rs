//! SALU and program control encodings.

use super::Decoder;
use crate::alu::{SOP1, SOPC, SOPK, ScalarDef, Scc, Type, scalar_def};
use crate::code::Stage;
use crate::fault::{Result, require, trap};
use crate::inst::{
    Condition, Counts, HardwareRegister, IndexedMove, MemoryOp, Op, Origin, Reg, Scalar, ScalarOp, Unit,
};
use crate::{Hazard, field, signed};

const MAX_CLAUSE: u32 = 32;
const MSG_DEALLOC_VGPRS: u32 = 3;
const MSG_GS_ALLOC_REQ: u32 = 9;
const MSG_RTN_GET_REALTIME: u32 = 0x83;
const HW_REG_MODE: u32 = 1;
const HW_REG_SHADER_CYCLES: u32 = 29;
/// The `expcnt` that waits for nothing.
pub(super) const ANY_EXPCNT: usize = 7;

/// A source as encoded, or a SOPK constant.
#[derive(Clone, Copy)]
enum Operand {
    Code(u32),
    Immediate(u32),
}

impl Decoder<'_> {
    pub(super) fn sop2(&mut self) -> Result<Op> {
        let word = self.words[0];
        let def = self.scalar_def(field(word, 29, 23))?;
        self.salu(def, field(word, 22, 16), [field(word, 7, 0), field(word, 15, 8)].map(Operand::Code))
    }

    pub(super) fn sopc(&mut self) -> Result<Op> {
        let word = self.words[0];
        let def = self.scalar_def(SOPC + field(word, 22, 16))?;
        self.salu(def, 0, [field(word, 7, 0), field(word, 15, 8)].map(Operand::Code))
    }

    pub(super) fn sop1(&mut self) -> Result<Op> {
        let word = self.words[0];
        let (opcode, dst, src) = (field(word, 15, 8), field(word, 22, 16), field(word, 7, 0));
        match opcode {
            64..=67 => {
                let names = ["s_movrels_b32", "s_movrels_b64", "s_movreld_b32", "s_movreld_b64"];
                self.name(names[opcode as usize - 64], Unit::Salu);
                let ty = if opcode % 2 == 0 { Type::I32 } else { Type::U64 };
                let src = Origin::Scalar(self.scalar(src, ty)?);
                let dst = self.write(Reg(dst as u16), ty.dwords())?;
                self.read(Reg::M0, 1)?;
                Ok(Op::Indexed(IndexedMove {
                    dst,
                    src,
                    index_dst: opcode >= 66,
                    index_src: opcode < 66,
                    dwords: ty.dwords(),
                }))
            }
            71..=73 => {
                let name = ["s_getpc_b64", "s_setpc_b64", "s_swappc_b64"][opcode as usize - 71];
                self.name(name, if opcode == 71 { Unit::Salu } else { Unit::Branch });
                let target = (opcode != 71).then(|| self.read(Reg(src as u16), 2)).transpose()?;
                let link = if opcode == 72 { None } else { self.write_sgprs(dst, 2)? };
                Ok(Op::Jump { link, target })
            }
            76 | 77 => {
                self.name(["s_sendmsg_rtn_b32", "s_sendmsg_rtn_b64"][opcode as usize - 76], Unit::Smem);
                require!(src == MSG_RTN_GET_REALTIME, Unsupported, "REALTIME is the only message that returns");
                let dwords = opcode as usize - 75;
                Ok(Op::Memory(MemoryOp::RealTime { dst: self.write(Reg(dst as u16), dwords)?, dwords }))
            }
            _ => {
                let def = self.scalar_def(SOP1 + opcode)?;
                let second = if def.exec.is_some() { Reg::EXEC.0.into() } else { dst };
                self.salu(def, dst, [src, second].map(Operand::Code))
            }
        }
    }

    pub(super) fn sopk(&mut self) -> Result<Op> {
        let word = self.words[0];
        let (opcode, reg, immediate) = (field(word, 27, 23), field(word, 22, 16), field(word, 15, 0));
        match opcode {
            17..=19 => {
                self.name(["s_getreg_b32", "s_setreg_b32", "s_setreg_imm32_b32"][opcode as usize - 17], Unit::Salu);
                let register = match field(immediate, 5, 0) {
                    HW_REG_MODE => HardwareRegister::Mode,
                    HW_REG_SHADER_CYCLES if opcode == 17 => HardwareRegister::ShaderCycles,
                    _ => return trap!(Unsupported, "the simulator has only MODE, and SHADER_CYCLES to read"),
                };
                let (shift, bits) = (field(immediate, 10, 6), field(immediate, 15, 11) + 1);
                Ok(match opcode {
                    17 => Op::GetRegister { register, dst: self.write(Reg(reg as u16), 1)?, shift, bits },
                    18 => Op::SetMode { value: self.scalar(reg, Type::I32)?, shift, bits },
                    _ => Op::SetMode { value: Scalar::Constant(self.literal.into()), shift, bits },
                })
            }
            24..=27 => {
                let names = ["s_waitcnt_vscnt", "s_waitcnt_vmcnt", "s_waitcnt_expcnt", "s_waitcnt_lgkmcnt"];
                self.name(names[opcode as usize - 24], Unit::Control);
                require!(Reg(reg as u16) == Reg::NULL, Unsupported, "the count must be a constant");
                let count = |of: u32| (opcode == of).then_some(field(immediate, 5, 0) as usize);
                Ok(Op::Wait(Counts {
                    vs: count(24),
                    vm: count(25),
                    lgkm: count(27),
                    exp: count(26).filter(|&n| n < ANY_EXPCNT),
                }))
            }
            _ => {
                let def = self.scalar_def(SOPK + opcode)?;
                let is_unsigned = matches!(opcode, 9..=14);
                let constant = Operand::Immediate(if is_unsigned { immediate } else { signed(immediate, 16) as u32 });
                self.salu(def, reg, [if opcode == 0 { constant } else { Operand::Code(reg) }, constant])
            }
        }
    }

    fn scalar_def(&mut self, opcode: u32) -> Result<&'static ScalarDef> {
        let Some(def) = scalar_def(opcode) else { return self.unknown() };
        self.name(&def.name, Unit::Salu);
        Ok(def)
    }

    fn salu(&mut self, def: &'static ScalarDef, dst: u32, operands: [Operand; 2]) -> Result<Op> {
        let dst = match def.signature.result {
            None => None,
            Some(ty) => match self.write_sgprs(dst, ty.dwords())? {
                // Not even SCC changes.
                None => return Ok(Op::Nop),
                dst => dst,
            },
        };
        let mut sources = [Scalar::Constant(0); 2];
        for (i, ty) in def.signature.sources().enumerate() {
            sources[i] = match operands[i] {
                Operand::Code(code) => self.scalar(code, ty)?,
                Operand::Immediate(value) => Scalar::Constant(value.into()),
            };
        }
        if def.signature.reads_flag {
            self.read(Reg::SCC, 1)?;
        }
        if def.scc != Scc::Kept {
            self.write(Reg::SCC, 1)?;
        }
        if def.exec.is_some() {
            self.write(Reg::EXEC, def.signature.result_dwords())?;
        }
        Ok(Op::Scalar(ScalarOp { def, sources, dst }))
    }

    pub(super) fn sopp(&mut self) -> Result<Op> {
        let (opcode, immediate) = (field(self.words[0], 22, 16), field(self.words[0], 15, 0));
        let count = |high: u32, low: u32| Some(field(immediate, high, low) as usize);
        let set_mode = |shift: u32| Op::SetMode { value: Scalar::Constant(immediate.into()), shift, bits: 4 };
        let (name, op) = match opcode {
            0 => ("s_nop", Op::Nop),
            3 => ("s_sleep", Op::Nop),
            4 => ("s_set_inst_prefetch_distance", Op::Nop),
            5 => {
                self.flaw_if(field(immediate, 5, 0) + 1 > MAX_CLAUSE, Hazard::LongClause);
                ("s_clause", Op::Nop)
            }
            7 => ("s_delay_alu", Op::Delay(immediate)),
            8 => ("s_waitcnt_depctr", Op::WaitAlu(immediate)),
            9 => {
                let exp = count(2, 0).filter(|&count| count < ANY_EXPCNT);
                ("s_waitcnt", Op::Wait(Counts { vm: count(15, 10), vs: None, lgkm: count(9, 4), exp }))
            }
            17 => ("s_round_mode", set_mode(0)),
            18 => ("s_denorm_mode", set_mode(4)),
            32..=38 => return self.branch(opcode, immediate),
            48 => ("s_endpgm", Op::End),
            53 => ("s_setprio", Op::SetPriority(immediate & 3)),
            54 if immediate == MSG_DEALLOC_VGPRS => {
                self.flaw_if(!self.follows_nop, Hazard::EarlyRelease);
                ("s_sendmsg", Op::ReleaseVgprs)
            }
            54 if immediate == MSG_GS_ALLOC_REQ && self.setup.stage == Stage::Vertex => {
                self.read(Reg::M0, 1)?;
                ("s_sendmsg", Op::Allocate)
            }
            61 => ("s_barrier", Op::Barrier),
            16 => {
                self.name("s_trap", Unit::Control);
                return trap!(Unsupported, "there is no trap handler");
            }
            _ => return self.unknown(),
        };
        self.name(name, Unit::Control);
        Ok(op)
    }

    fn branch(&mut self, opcode: u32, immediate: u32) -> Result<Op> {
        let (name, tested) = [
            ("s_branch", None),
            ("s_cbranch_scc0", Some(Reg::SCC)),
            ("s_cbranch_scc1", Some(Reg::SCC)),
            ("s_cbranch_vccz", Some(Reg::VCC)),
            ("s_cbranch_vccnz", Some(Reg::VCC)),
            ("s_cbranch_execz", Some(Reg::EXEC)),
            ("s_cbranch_execnz", Some(Reg::EXEC)),
        ][opcode as usize - 32];
        self.name(name, Unit::Branch);
        let condition = match tested.map(|reg| self.scalar(reg.0.into(), self.mask_type())).transpose()? {
            None => Condition::Always,
            Some(value) if opcode % 2 == 1 => Condition::Zero(value),
            Some(value) => Condition::NonZero(value),
        };
        let target = (self.inst.offset as usize + 4).wrapping_add_signed(4 * signed(immediate, 16) as isize);
        Ok(Op::Branch { condition, target })
    }

    pub(super) fn mask_type(&self) -> Type {
        if self.setup.wave_size == 64 { Type::U64 } else { Type::I32 }
    }
}
