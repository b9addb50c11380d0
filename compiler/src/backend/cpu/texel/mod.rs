//! Between a texel's bits and its numbers, for images, attachments and vertex attributes alike.
//!
//! A channel is described by values, so one definition serves a format that is read at run time and, folded, one that
//! is known.

pub mod decode;
pub mod encode;
pub mod srgb;

use crate::format::Numeric;
use crate::ir::{Builder, Op, Value};

/// Four numbers: a texel's stored channels, or its red, green, blue and alpha.
pub type Texel = [Value; 4];

/// How one channel's bits become a number. A 32-bit float needs no more than `Uint` does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    Missing,
    Unorm,
    Snorm,
    Uint,
    Sint,
    Uscaled,
    Sscaled,
    SmallFloat,
    Srgb,
    Mantissa,
}

impl Coding {
    pub fn of(bits: [u8; 4], numeric: Numeric, channel: usize) -> Self {
        match (numeric, bits[channel]) {
            (_, 0) => Self::Missing,
            (Numeric::Uint, _) | (_, 32) => Self::Uint,
            (Numeric::Sint, _) => Self::Sint,
            (Numeric::Uscaled, _) => Self::Uscaled,
            (Numeric::Sscaled, _) => Self::Sscaled,
            (Numeric::Snorm, _) => Self::Snorm,
            (Numeric::Float, _) => Self::SmallFloat,
            (Numeric::Srgb, _) if channel < 3 => Self::Srgb,
            (Numeric::Unorm | Numeric::Srgb, _) => Self::Unorm,
            (Numeric::SharedExponent, _) => Self::Mantissa,
        }
    }
}

impl From<Coding> for u32 {
    fn from(coding: Coding) -> Self {
        coding as Self
    }
}

/// Where a stored channel is, and what it holds.
pub struct Channel {
    pub coding: Value,
    pub dword: Value,
    /// Within its dword.
    pub offset: Value,
    pub width: Value,
}

impl Channel {
    pub fn known(out: &mut Builder, bits: [u8; 4], numeric: Numeric, channel: usize) -> Self {
        let description = out.u32(Self::description(bits, numeric, channel));
        Self::described(out, description)
    }

    /// All that `described` needs, in one dword.
    pub fn description(bits: [u8; 4], numeric: Numeric, channel: usize) -> u32 {
        let offset: u32 = bits[..channel].iter().copied().map(u32::from).sum();
        offset | u32::from(bits[channel]) << 8 | u32::from(Coding::of(bits, numeric, channel)) << 16
    }

    pub fn described(out: &mut Builder, description: Value) -> Self {
        let [offset, dword, width, coding] =
            [(0, 5), (5, 2), (8, 6), (16, 4)].map(|(offset, width)| out.unsigned_field(description, offset, width));
        Self { coding, dword, offset, width }
    }

    /// A 10- or 11-bit float is an `f16` without its sign and this many of its low bits.
    fn bits_short_of_half(&self, out: &mut Builder) -> Value {
        let short = out.binary(Op::ISub, 15, self.width);
        out.binary(Op::SMax, short, 0)
    }
}
