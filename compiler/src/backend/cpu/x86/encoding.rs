//! One instruction, sorted into the fields that hold its operands, and the bytes that those become.

use super::assembler::Arg;
use super::isa::{Asm, Class, Cond, Fields, RBP, RSP, Scheme, VEX_L, W, Width};
use smallvec::{SmallVec, smallvec};
use std::hint::{cold_path, select_unpredictable};

/// Beside EVEX's mask: the lanes that it leaves out become zero.
const ZEROING: u8 = 0x80;
/// From an opcode of `Fields::Any` to the one that writes r/m.
const TO_RM: u8 = 2;

#[derive(Clone, Copy)]
pub struct Encoding<'a> {
    pub asm: Asm,
    pub width: Width,
    pub opcode: u8,
    pub reg: u8,
    pub vvvv: u8,
    pub mask: u8,
    pub rm: &'a Arg,
    pub immediate: Piece,
}

/// A base and perhaps an index, in the bits that encode them. Most are known when the compiler is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// ModRM's low bits. They are RSP's where `sib` follows.
    rm: u8,
    sib: u8,
    /// The high bits of the index and the base, as REX has them.
    extension: u8,
}

impl Address {
    #[inline]
    pub const fn of(base: u8) -> Self {
        // RSP cannot be an index, and stands for none.
        Self { rm: base & 7, ..Self::indexed(base, RSP, 0) }
    }

    /// `shift` is the logarithm of the index's scale.
    #[inline]
    pub const fn indexed(base: u8, index: u8, shift: u8) -> Self {
        Self { rm: RSP, sib: shift << 6 | (index & 7) << 3 | base & 7, extension: index >> 3 << 1 | base >> 3 }
    }

    pub fn base(self) -> u8 {
        (self.extension & 1) << 3 | self.sib & 7
    }

    /// With its `shift`.
    pub fn index(self) -> Option<(u8, u8)> {
        Some((self.extension >> 1 << 3 | self.sib >> 3 & 7, self.sib >> 6)).filter(|&(index, _)| index != RSP)
    }

    /// ModRM, with `reg` in place, and SIB; then the displacement.
    #[inline(always)]
    pub fn pieces(self, reg: u8, disp: i32, evex: bool) -> (Piece, Piece) {
        // EVEX scales a short displacement by a size that depends on the instruction.
        let is_short = i8::try_from(disp).is_ok() & (!evex | (disp == 0));
        let mode = select_unpredictable((disp == 0) & (self.sib & 7 != RBP), 0, 2 - u8::from(is_short));
        (
            Piece::new([mode << 6 | reg | self.rm, self.sib, 0, 0], 1 + u8::from(self.rm == RSP)),
            // Modes 0, 1 and 2 have 0, 1 and 4 bytes.
            Piece { bits: disp as u32, len: mode * mode },
        )
    }
}

/// Up to four bytes of an instruction, the first lowest.
#[derive(Clone, Copy)]
pub struct Piece {
    pub bits: u32,
    pub len: u8,
}

impl Piece {
    pub const EMPTY: Self = Self { bits: 0, len: 0 };

    #[inline]
    pub fn new(bytes: [u8; 4], len: u8) -> Self {
        Self { bits: u32::from_le_bytes(bytes), len }
    }

    #[inline]
    pub fn byte(byte: u8) -> Self {
        Self { bits: byte.into(), len: 1 }
    }
}

impl<'a> Encoding<'a> {
    /// With no operand yet.
    #[inline(always)]
    pub fn new(asm: Asm, cond: Cond, width: Width) -> Self {
        let (opcode, reg) = (asm.form().opcode + cond.0, asm.form().digit);
        Self { asm, width, opcode, reg, vvvv: 0, mask: 0, rm: &Arg::Reg(0), immediate: Piece::EMPTY }
    }

    /// `args` are in the order of Intel's syntax, and a mask is the last.
    #[inline(always)]
    pub fn of(asm: Asm, cond: Cond, width: Width, args: &'a [Arg]) -> Self {
        let (form, mut encoding) = (asm.form(), Self::new(asm, cond, width));
        if let Some(&Arg::Imm(immediate)) = args.last() {
            let is_wide = (form.fields == Fields::Any) & i8::try_from(immediate).is_err();
            encoding.immediate =
                Piece { bits: immediate as u32, len: select_unpredictable(is_wide, 4, form.immediate_bytes) };
        }
        match (form.fields, args) {
            (Fields::None | Fields::Digit, _) => {}
            (Fields::Any, &[ref rm, Arg::Imm(_)]) => {
                let arithmetic = if encoding.immediate.len == 1 { 0x83 } else { 0x81 };
                (encoding.opcode, encoding.rm) = (if asm == Asm::Mov { 0xc7 } else { arithmetic }, rm);
            }
            (Fields::Any | Fields::Rm, &[Arg::Reg(reg), ref rm, ..]) | (Fields::Mr, &[ref rm, Arg::Reg(reg), ..]) => {
                (encoding.reg, encoding.rm) = (reg, rm);
            }
            (Fields::Any, &[ref rm, Arg::Reg(reg)]) => {
                (encoding.opcode, encoding.reg, encoding.rm) = (form.opcode - TO_RM, reg, rm);
            }
            (Fields::Rvm, &[Arg::Reg(reg), Arg::Reg(vvvv), ref rm, ..])
            | (Fields::Rmv, &[Arg::Reg(reg), ref rm, Arg::Reg(vvvv)])
            | (Fields::Mvr, &[ref rm, Arg::Reg(vvvv), Arg::Reg(reg)]) => {
                (encoding.reg, encoding.vvvv, encoding.rm) = (reg, vvvv, rm);
            }
            (Fields::Vm, &[Arg::Reg(vvvv), ref rm, ..]) => (encoding.vvvv, encoding.rm) = (vvvv, rm),
            (Fields::Opcode, [rm]) => (encoding.opcode, encoding.rm) = (form.opcode + rm.register() % 8, rm),
            (Fields::M, [rm, ..]) => encoding.rm = rm,
            _ => unreachable!("{asm:?} cannot take {args:?}"),
        }
        if form.is_masked || asm == Asm::Blendv {
            encoding.set_selector(args[args.len() - 1].register());
        }
        encoding
    }

    /// Takes the register that chooses the lanes: a mask, or a blend's fourth operand.
    #[inline]
    pub fn set_selector(&mut self, register: u8) {
        match self.asm {
            Asm::Blendv => self.immediate = Piece::byte(register << 4),
            asm => self.mask = register | if asm == Asm::BlendmZeros { ZEROING } else { 0 },
        }
    }

    /// The inverse of `of`.
    pub fn parts(&self) -> (Cond, SmallVec<[Arg; 4]>) {
        let (form, reg, vvvv, rm) = (self.asm.form(), Arg::Reg(self.reg), Arg::Reg(self.vvvv), *self.rm);
        let mut args: SmallVec<[Arg; 4]> = match form.fields {
            Fields::None | Fields::Digit => smallvec![],
            Fields::Any if self.immediate.len != 0 => smallvec![rm],
            Fields::Any if self.opcode == form.opcode - TO_RM => smallvec![rm, reg],
            Fields::Any | Fields::Rm => smallvec![reg, rm],
            Fields::Mr => smallvec![rm, reg],
            Fields::Rvm => smallvec![reg, vvvv, rm],
            Fields::Rmv => smallvec![reg, rm, vvvv],
            Fields::Mvr => smallvec![rm, vvvv, reg],
            Fields::Vm => smallvec![vvvv, rm],
            Fields::M | Fields::Opcode => smallvec![rm],
        };
        args.extend(match self.asm {
            Asm::Blendv => Some(Arg::Reg(self.immediate.bits as u8 >> 4)),
            _ if form.is_masked => Some(Arg::Reg(self.mask & !ZEROING)),
            _ => (self.immediate.len != 0).then_some(Arg::Imm(self.immediate.bits as i32)),
        });
        let has_cond = matches!(self.asm, Asm::Cmov | Asm::Set);
        (if has_cond { Cond(self.opcode - form.opcode) } else { Cond::NONE }, args)
    }

    #[inline(always)]
    pub fn prefix(&self, evex: bool) -> Piece {
        // The high bits of its registers, as REX has them: R, X and B. EVEX keeps a register's fifth bit in X.
        let extension = (self.reg & 8) >> 1
            | match self.rm {
                Arg::Reg(rm) => rm >> 3,
                Arg::Mem(address, _) => address.extension,
                _ => 0,
            };
        match self.asm.form().scheme {
            Scheme::Legacy => self.legacy_prefix(extension),
            _ if evex => self.evex_prefix(extension),
            _ => self.vex_prefix(extension),
        }
    }

    #[inline]
    fn legacy_prefix(&self, extension: u8) -> Piece {
        let (form, rex) = (self.asm.form(), u8::from(self.width == Width::Qword) << 3 | extension);
        // Without REX, byte registers 4 to 7 are AH to BH.
        let has_rex = (rex != 0) | (form.rm == Class::Byte);
        let escape = u32::from(form.map) * 0x0f;
        let rest = select_unpredictable(has_rex, escape << 8 | u32::from(0x40 | rex), escape);
        let len = form.map + u8::from(has_rex);
        match form.prefix {
            0 => Piece { bits: rest, len },
            prefix => {
                cold_path();
                Piece { bits: rest << 8 | u32::from(prefix), len: len + 1 }
            }
        }
    }

    #[inline]
    fn vex_prefix(&self, extension: u8) -> Piece {
        const BY_WIDTH: [u32; 5] = [0, W, 0, VEX_L, 0];
        let flipped = u32::from(extension) << 13 | u32::from(self.vvvv) << 19;
        let long = (self.asm.form().vex | BY_WIDTH[self.width as usize]) ^ flipped;
        // The short form has no room for X, B, W or another map than the first.
        select_unpredictable(
            long & 0x80_7f00 == 0x6100,
            Piece { bits: long >> 8 & 0x7f00 | long & 0x8000 | 0xc5, len: 2 },
            Piece { bits: long, len: 3 },
        )
    }

    #[inline]
    fn evex_prefix(&self, extension: u8) -> Piece {
        let length = self.width as u8 - Width::Xmm as u8;
        let flipped =
            [0, extension << 5 | self.reg & 16, (self.vvvv & 15) << 3, length << 5 | (self.vvvv & 16) >> 1 | self.mask];
        Piece { bits: self.asm.form().evex ^ u32::from_le_bytes(flipped), len: 4 }
    }
}
