//! gfx11's special registers, inline constants and source modifiers.
//!
//! A fixed scalar operand's number is its source code in the encoding, so inline constants are
//! fixed operands too, and an immediate is always a literal.

use crate::codegen::code::{File, Operand, Role};
use crate::ir::Float;

pub const VCC: u8 = 106;
pub const NULL: u32 = 124;
pub const M0: u32 = 125;
pub const EXEC: u32 = 126;
/// The pair that long branches and far spills compute their addresses in.
pub const SPARE_PAIR: u32 = 104;
pub const INLINE_ZERO: u32 = 128;
const INLINE_FLOATS_FROM: u32 = 240;
const INLINE_FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
/// The bits of the positive ones, by `Float`.
const INLINE_MAGNITUDES: [&[u64]; 3] = [
    &[0x3800, 0x3c00, 0x4000, 0x4400, 0x3118],
    &[0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4080_0000, 0x3e22_f983],
    &[0x3fe << 52, 0x3ff << 52, 0x400 << 52, 0x401 << 52],
];
/// 1 / (2 pi), in whichever format the instruction reads.
pub const INVERSE_TAU: Operand = scalar(248, 1);

/// An operand that a memory instruction does not have.
pub const OFF: Operand = scalar(NULL, 0);

pub const NEG: u8 = 1;
pub const ABS: u8 = 2;
/// The high half of a register.
pub const HIGH: u8 = 4;
/// A source of `v_fma_mix_f32` that is an `f16`.
pub const MIXED: u8 = 8;
/// For a packed instruction the above describe its low result, and these its high one.
pub const NEG_HIGH: u8 = ABS;
pub const HIGH_FROM_HIGH: u8 = MIXED;

pub const fn scalar(code: u32, count: u8) -> Operand {
    Operand::fixed(File::Scalar, code, count)
}

pub const fn vector(register: u32) -> Operand {
    Operand::fixed(File::Vector, register, 1)
}

/// The source code of an integer from -16 to 64.
#[inline]
fn inline_integer(value: i64) -> Option<u32> {
    match value {
        0..=64 => Some(INLINE_ZERO + value as u32),
        -16..0 => Some(INLINE_ZERO + 64 + value.unsigned_abs() as u32),
        _ => None,
    }
}

/// The inline constant that an instruction of this width reads as `bits`.
#[inline]
pub fn inline(bits: u64, float: Float) -> Option<Operand> {
    let signed = match float {
        Float::F16 => (bits as i16).into(),
        Float::F32 => (bits as i32).into(),
        Float::F64 => bits as i64,
    };
    let as_float = || {
        let (magnitude, negative) = (bits & (float.sign_bit() - 1), bits & float.sign_bit() != 0);
        let index = INLINE_MAGNITUDES[float as usize].iter().position(|&known| known == magnitude)? as u32;
        Some(INLINE_FLOATS_FROM + 2 * index + u32::from(negative)).filter(|&code| code <= INVERSE_TAU.value)
    };
    inline_integer(signed).or_else(as_float).map(|code| scalar(code, float.ty().dwords() as u8))
}

/// A 32-bit constant, inline if it can be.
#[inline]
pub fn constant(bits: u32) -> Operand {
    inline(bits.into(), Float::F32).unwrap_or(Operand::immediate(bits))
}

/// The same `f32` as a literal, if it is one of the inline floats.
#[inline]
pub fn as_literal(source: Operand) -> Option<Operand> {
    let index = source.value.checked_sub(INLINE_FLOATS_FROM).filter(|_| source.is_inline() && source.modifiers == 0)?;
    Some(Operand::immediate(INLINE_MAGNITUDES[Float::F32 as usize][index as usize / 2] as u32 | index << 31))
}

/// How an inline constant is written.
pub fn inline_text(code: u32) -> String {
    match code {
        ..=192 => (code - INLINE_ZERO).to_string(),
        193..INLINE_FLOATS_FROM => format!("-{}", code - 192),
        _ => INLINE_FLOATS[(code - INLINE_FLOATS_FROM) as usize].into(),
    }
}

pub trait Source {
    fn is_vgpr(&self) -> bool;
    fn is_inline(&self) -> bool;
    /// An SGPR, VCC or EXEC.
    fn is_sgpr(&self) -> bool;
}

impl Source for Operand {
    #[inline]
    fn is_vgpr(&self) -> bool {
        self.file == File::Vector
    }

    #[inline]
    fn is_inline(&self) -> bool {
        self.role == Role::Fixed && self.file == File::Scalar && self.value >= INLINE_ZERO
    }

    #[inline]
    fn is_sgpr(&self) -> bool {
        self.file == File::Scalar
            && self.role != Role::Immediate
            && !self.is_inline()
            && !(self.role == Role::Fixed && self.value == NULL)
    }
}
