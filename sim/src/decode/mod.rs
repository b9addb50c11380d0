//! Turns bytes into instructions, and checks every rule that one instruction can break alone.

#[cfg(test)]
mod against_llvm;
mod dpp;
mod dual;
mod fields;
mod graphics;
mod image;
mod lanes;
mod lds;
mod matrix;
mod memory;
mod scalar;
mod scalar_float;
mod vector;

use crate::alu::Type;
use crate::check::Timing;
use crate::code::Setup;
use crate::fault::{Result, Trap, require, trap};
use crate::inst::{Inst, Op, Reg, Scalar, Unit, Uses};
use crate::{FaultKind, Hazard, bit, field};

const CODE_END: u32 = 0xbf9f_0000;
const LITERAL: u32 = 255;

/// The instructions up to the first `s_code_end`, and one more that faults.
pub fn program(bytes: &[u8], setup: &Setup) -> Vec<Inst> {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let mut insts = Vec::with_capacity(words.len() / 2);
    let mut at = 0;
    while at < words.len() && words[at] != CODE_END {
        let words_here = std::array::from_fn(|i| words.get(at + i).copied().unwrap_or(0));
        let encoding = Encoding::of(words_here[0]);
        let length = encoding.length(words_here);
        if at + length > words.len() {
            break;
        }
        let follows_nop = insts.last().is_some_and(|inst: &Inst| inst.mnemonic == "s_nop");
        let literal = words_here[length - 1];
        let decoder = Decoder {
            setup,
            words: words_here,
            literal,
            reads_literal: false,
            follows_nop,
            inst: blank(at, "unknown", Op::Nop),
        };
        insts.push(decoder.finish(encoding));
        at += length;
    }
    insts.push(blank(at, "s_code_end", bad_access("the wave ran past the end of the code".into())));
    resolve_branches(&mut insts);
    insts
}

fn blank(word: usize, mnemonic: &'static str, op: Op) -> Inst {
    Inst {
        offset: 4 * word as u32,
        mnemonic,
        unit: Unit::Control,
        uses: Uses::default(),
        timing: Timing::default(),
        flaw: None,
        wait_exp: None,
        op,
    }
}

fn bad_access(detail: String) -> Op {
    Op::Trap(Box::new(Trap { kind: FaultKind::Access, detail }))
}

fn resolve_branches(insts: &mut [Inst]) {
    for i in 0..insts.len() {
        if let Op::Branch { condition, target } = insts[i].op {
            insts[i].op = match insts.binary_search_by_key(&target, |inst| inst.offset as usize) {
                Ok(target) => Op::Branch { condition, target },
                Err(_) => bad_access(format!("no instruction starts at the branch's target, {:#x}", target as isize)),
            };
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Mubuf,
    Mtbuf,
    Mimg,
    Vinterp,
    Ldsdir,
    Exp,
    Unknown,
}

impl Encoding {
    fn of(word: u32) -> Self {
        match word >> 23 {
            0x000..=0x0f7 => Self::Vop2,
            0x0f8..=0x0fb => Self::Vopc,
            0x0fc..=0x0ff => Self::Vop1,
            0x100..=0x15f => Self::Sop2,
            0x160..=0x17c => Self::Sopk,
            0x17d => Self::Sop1,
            0x17e => Self::Sopc,
            0x17f => Self::Sopp,
            0x190..=0x197 => Self::Vopd,
            0x198..=0x199 => Self::Vop3p,
            0x1a8..=0x1af => Self::Vop3,
            0x1b0..=0x1b7 => Self::Ds,
            0x1b8..=0x1bf => Self::Flat,
            0x1c0..=0x1c7 => Self::Mubuf,
            0x1e0..=0x1e7 => Self::Mimg,
            0x1e8..=0x1ef => Self::Smem,
            0x19a..=0x19b => Self::Vinterp,
            0x19c..=0x19d => Self::Ldsdir,
            0x1d0..=0x1d7 => Self::Mtbuf,
            0x1f0..=0x1f7 => Self::Exp,
            _ => Self::Unknown,
        }
    }

    /// In dwords. Known even for a bad opcode, so that what follows still decodes.
    fn length(self, [first, second, _]: [u32; 3]) -> usize {
        let extends = |source: u32| source == LITERAL || dpp::is_dpp(source);
        let (base, extended) = match self {
            Self::Sop1 => (1, field(first, 7, 0) == LITERAL),
            // s_fmaak_f32 and s_fmamk_f32
            Self::Sop2 if matches!(field(first, 29, 23), 69 | 70) => (1, true),
            Self::Sop2 | Self::Sopc => (1, field(first, 7, 0) == LITERAL || field(first, 15, 8) == LITERAL),
            Self::Sopk => (1, field(first, 27, 23) == 19),
            Self::Sopp | Self::Ldsdir | Self::Unknown => (1, false),
            Self::Vop1 | Self::Vopc => (1, extends(field(first, 8, 0))),
            Self::Vop2 => (1, extends(field(first, 8, 0)) || matches!(first >> 25, 44 | 45 | 55 | 56)),
            Self::Vop3 | Self::Vop3p => (2, [0, 9, 18].into_iter().any(|at| extends(second >> at & 0x1ff))),
            Self::Vopd => {
                let has_constant = [field(first, 25, 22), field(first, 21, 17)].iter().any(|op| matches!(op, 1 | 2));
                (2, has_constant || field(first, 8, 0) == LITERAL || field(second, 8, 0) == LITERAL)
            }
            Self::Mimg => (2, bit(first, 0)),
            Self::Smem | Self::Ds | Self::Flat | Self::Mubuf | Self::Mtbuf | Self::Vinterp | Self::Exp => (2, false),
        };
        base + usize::from(extended)
    }
}

/// Decodes one instruction. Operands go through its methods, which check and record them.
struct Decoder<'a> {
    setup: &'a Setup,
    words: [u32; 3],
    /// The instruction's last dword.
    literal: u32,
    reads_literal: bool,
    follows_nop: bool,
    inst: Inst,
}

impl Decoder<'_> {
    fn finish(mut self, encoding: Encoding) -> Inst {
        let op = self.scalar_float(encoding).unwrap_or_else(|| match encoding {
            Encoding::Sop1 => self.sop1(),
            Encoding::Sop2 => self.sop2(),
            Encoding::Sopc => self.sopc(),
            Encoding::Sopk => self.sopk(),
            Encoding::Sopp => self.sopp(),
            Encoding::Smem => self.smem(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => self.short_valu(encoding),
            Encoding::Vop3 => self.vop3(),
            Encoding::Vop3p => self.vop3p(),
            Encoding::Vopd => self.vopd(),
            Encoding::Ds => self.ds(),
            Encoding::Flat => self.flat(),
            Encoding::Mubuf => self.mubuf(),
            Encoding::Mimg => self.mimg(),
            Encoding::Mtbuf => self.mtbuf(),
            Encoding::Vinterp => self.vinterp(),
            Encoding::Ldsdir => self.lds_direct(),
            Encoding::Exp => self.export(),
            Encoding::Unknown => self.unknown(),
        });
        match op {
            Ok(op) => {
                let timing = Timing::new(self.inst.unit, &self.inst.uses, self.setup.halves() as u8);
                Inst { op, timing, ..self.inst }
            }
            Err(trap) => blank(self.inst.offset as usize / 4, self.inst.mnemonic, Op::Trap(trap)),
        }
    }

    fn unknown<T>(&self) -> Result<T> {
        trap!(Unsupported, "the simulator has no instruction {:#010x}", self.words[0])
    }

    fn name(&mut self, mnemonic: &'static str, unit: Unit) {
        (self.inst.mnemonic, self.inst.unit) = (mnemonic, unit);
    }

    fn flaw_if(&mut self, condition: bool, hazard: Hazard) {
        if condition {
            self.inst.flaw = Some(hazard);
        }
    }

    fn check(&self, first: Reg, dwords: usize) -> Result {
        let end = usize::from(first.0) + dwords;
        if first.is_vgpr() {
            let declared = self.setup.vgprs as usize;
            require!(end - 256 <= declared, Register, "it uses v{}, and RSRC1 declares {declared} VGPRs", end - 257);
            return Ok(());
        }
        let exists = match first.0 {
            0..106 => end <= 106,
            106..108 => end <= 108,
            125 | 253 => dwords == 1,
            126..128 => end <= 128,
            _ => false,
        };
        require!(exists, Register, "{dwords} dwords from scalar operand {} are not the wave's to use", first.0);
        require!(first.index().is_multiple_of(dwords.min(4)), Operand, "{dwords} SGPRs cannot start at {first}");
        Ok(())
    }

    fn read(&mut self, first: Reg, dwords: usize) -> Result<Reg> {
        self.check(first, dwords)?;
        let uses = &mut self.inst.uses;
        for reg in (0..dwords).map(|i| first.plus(i)) {
            // Packed math names each source twice.
            if !uses.reads.contains(&reg) {
                uses.reads.push(reg);
            }
            uses.all.insert(reg);
            uses.scalar_reads |= 1u128.unbounded_shl(reg.0.into());
        }
        Ok(first)
    }

    fn write(&mut self, first: Reg, dwords: usize) -> Result<Reg> {
        self.check(first, dwords)?;
        let uses = &mut self.inst.uses;
        for reg in (0..dwords).map(|i| first.plus(i)) {
            uses.writes.push(reg);
            uses.all.insert(reg);
            uses.written.insert(reg);
            uses.scalar_writes |= 1u128.unbounded_shl(reg.0.into());
        }
        Ok(first)
    }

    fn read_vgprs(&mut self, number: u32, dwords: usize) -> Result<Reg> {
        self.read(Reg::vgpr(number), dwords)
    }

    fn write_vgprs(&mut self, number: u32, dwords: usize) -> Result<Reg> {
        self.write(Reg::vgpr(number), dwords)
    }

    /// `None` for `null`.
    fn write_sgprs(&mut self, code: u32, dwords: usize) -> Result<Option<Reg>> {
        require!(code < 128, Operand, "operand {code} is not a scalar destination");
        let reg = Reg(code as u16);
        (reg != Reg::NULL).then(|| self.write(reg, dwords)).transpose()
    }

    fn scalar(&mut self, code: u32, ty: Type) -> Result<Scalar> {
        self.reads_literal |= code == LITERAL;
        let constant = match (code, ty) {
            (124, _) => 0,
            (0..128, _) if ty.dwords() == 2 => return self.read(Reg(code as u16), 2).map(Scalar::Pair),
            (0..128 | 253, _) => return self.read(Reg(code as u16), 1).map(Scalar::Word),
            (128..=192, _) => u64::from(code - 128),
            (193..=208, _) => (192 - i64::from(code)) as u64,
            (240..=248, _) => inline_float(code as usize - 240, ty),
            (LITERAL, Type::F64) => u64::from(self.literal) << 32,
            (LITERAL, Type::I64) => self.literal as i32 as u64,
            (LITERAL, _) => self.literal.into(),
            _ => return trap!(Operand, "operand {code} is not a scalar source"),
        };
        Ok(Scalar::Constant(if ty.dwords() == 2 { constant } else { constant & 0xffff_ffff }))
    }

    /// A scalar operand of a memory instruction, which has no room for a literal.
    fn soffset(&mut self, code: u32) -> Result<Scalar> {
        require!(code != LITERAL, Operand, "a memory instruction takes no literal");
        self.scalar(code, Type::I32)
    }
}

/// 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/2π. Integer operands of 16 bits see the f32.
fn inline_float(index: usize, ty: Type) -> u64 {
    let (half, double) = match index {
        8 => (0x3118, f64::from_bits(0x3fc4_5f30_6dc9_c882)),
        _ => (
            0x3800 + (index as u64 / 2 * 0x400) + (index as u64 % 2 * 0x8000),
            [0.5, -0.5][index % 2] * f64::from(1 << (index / 2)),
        ),
    };
    match ty {
        Type::F16 | Type::F16Pair => half,
        Type::I16 | Type::I32 | Type::F32 => (double as f32).to_bits().into(),
        Type::U64 | Type::I64 | Type::F64 => double.to_bits(),
    }
}
