//! Texel formats: bits in memory to four channels, and back.

use crate::alu::Rounding;
use crate::alu::real::{narrow, to_snorm, to_unorm, widen};
use crate::fault::{Result, trap};
use crate::signed;

/// Four channels as registers hold them: f32 bits, or integers for an integer format.
pub type Texel = [u32; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
    /// A 32-bit depth that stands in for a normalized one.
    ClampedFloat,
    Srgb,
    SharedExponent,
}

#[derive(Clone, Copy)]
pub struct Format {
    /// From the lowest bits up; zero for a channel that is not there.
    widths: [u32; 4],
    number: Number,
}

impl Format {
    /// The hardware's names list widths from the highest bits down.
    fn from_code(code: u32) -> Option<Self> {
        use Number::*;
        const NARROW: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
        const WIDE: &[Number] = &[Uint, Sint, Float];
        let (first, widths, numbers): (u32, _, &[Number]) = match code {
            // Unbound. Nothing is ever in range.
            0 => (0, [8, 0, 0, 0], NARROW),
            1..=6 => (1, [8, 0, 0, 0], NARROW),
            7..=13 => (7, [16, 0, 0, 0], NARROW),
            14..=19 => (14, [8, 8, 0, 0], NARROW),
            20..=22 => (20, [32, 0, 0, 0], WIDE),
            23..=29 => (23, [16, 16, 0, 0], NARROW),
            30 => (30, [11, 11, 10, 0], &[Float]),
            31 => (31, [10, 11, 11, 0], &[Float]),
            32..=35 => (32, [2, 10, 10, 10], &[Unorm, Snorm, Uint, Sint]),
            36..=41 => (36, [10, 10, 10, 2], NARROW),
            42..=47 => (42, [8; 4], NARROW),
            48..=50 => (48, [32, 32, 0, 0], WIDE),
            51..=57 => (51, [16; 4], NARROW),
            58..=60 => (58, [32, 32, 32, 0], WIDE),
            61..=63 => (61, [32; 4], WIDE),
            64 => (64, [8, 0, 0, 0], &[Srgb]),
            65 => (65, [8, 8, 0, 0], &[Srgb]),
            66 => (66, [8; 4], &[Srgb]),
            67 => (67, [9, 9, 9, 5], &[SharedExponent]),
            68 => (68, [5, 6, 5, 0], NARROW),
            69 => (69, [5, 5, 5, 1], NARROW),
            70 => (70, [1, 5, 5, 5], NARROW),
            71 => (71, [4; 4], NARROW),
            72 => (72, [4, 4, 0, 0], NARROW),
            75 => (75, [32, 0, 0, 0], &[ClampedFloat]),
            76 | 77 => (76, [24, 8, 0, 0], &[Unorm, Uint]),
            78 | 79 => (78, [8, 24, 0, 0], &[Unorm, Uint]),
            _ => return None,
        };
        Some(Self { widths, number: numbers[(code - first) as usize] })
    }

    pub fn bytes(self) -> usize {
        self.widths.iter().sum::<u32>() as usize / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    pub fn is_signed(self) -> bool {
        self.number == Number::Sint
    }

    /// Whether a depth comparison first clamps its reference to [0, 1].
    pub fn clamps_reference(self) -> bool {
        matches!(self.number, Number::Unorm | Number::ClampedFloat)
    }

    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// Each channel that is there, with its lowest bit and its width.
    fn fields(self) -> impl Iterator<Item = (usize, u32, u32)> {
        (0..4).map(move |i| (i, self.widths[..i].iter().sum(), self.widths[i])).filter(|&(_, _, width)| width != 0)
    }

    pub fn decode(self, bits: u128) -> Texel {
        let mut texel = [0, 0, 0, self.one()];
        for (channel, shift, width) in self.fields() {
            let largest = u32::MAX >> (32 - width);
            let x = (bits >> shift) as u32 & largest;
            let unorm = x as f32 / largest as f32;
            texel[channel] = match self.number {
                Number::Uint | Number::ClampedFloat => x,
                Number::Sint => signed(x, width) as u32,
                Number::Float if width == 32 => x,
                // The 10- and 11-bit floats are f16 without the sign and the lowest bits.
                Number::Float => widen(x << 15u32.saturating_sub(width)).to_bits(),
                Number::Srgb if channel < 3 => from_srgb(unorm).to_bits(),
                Number::Unorm | Number::Srgb => unorm.to_bits(),
                Number::Snorm => (signed(x, width) as f32 / (largest / 2) as f32).max(-1.0).to_bits(),
                Number::Uscaled => (x as f32).to_bits(),
                Number::Sscaled => (signed(x, width) as f32).to_bits(),
                Number::SharedExponent if channel == 3 => self.one(),
                Number::SharedExponent => (x as f32 * 2f32.powi((bits >> 27) as i32 - 24)).to_bits(),
            };
        }
        texel
    }

    /// Values beyond a channel's range saturate.
    pub fn encode(self, texel: Texel) -> u128 {
        if self.number == Number::SharedExponent {
            return to_shared_exponent(texel).into();
        }
        let encode = |(channel, shift, width): (usize, u32, u32)| {
            let (bits, x, largest) = (texel[channel], f32::from_bits(texel[channel]), u32::MAX >> (32 - width));
            let saturate = |x: i32| x.clamp(!(largest / 2) as i32, (largest / 2) as i32) as u32;
            let value = match self.number {
                Number::Uint | Number::Sint | Number::Float if width == 32 => bits,
                Number::ClampedFloat => bits,
                Number::Uint => bits.min(largest),
                Number::Sint => saturate(bits as i32),
                Number::Float if width == 16 => narrow(x, Rounding::Nearest, false),
                Number::Float if x <= 0.0 => 0,
                Number::Float => narrow(x, Rounding::Zero, false) >> (15 - width),
                Number::Srgb if channel < 3 => to_unorm(to_srgb(x), width),
                Number::Unorm | Number::Srgb | Number::SharedExponent => to_unorm(x, width),
                Number::Snorm => to_snorm(x, width),
                Number::Uscaled => (x as u32).min(largest),
                Number::Sscaled => saturate(x as i32),
            };
            u128::from(value & largest) << shift
        };
        self.fields().map(encode).sum()
    }
}

fn from_srgb(x: f32) -> f32 {
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(x: f32) -> f32 {
    if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 }
}

/// Uses the smallest exponent at which all three mantissas fit in nine bits.
fn to_shared_exponent(texel: Texel) -> u32 {
    let mantissas =
        |exponent: i32| [0, 1, 2].map(|i| (f32::from_bits(texel[i]) * 2f32.powi(24 - exponent)).round() as u32);
    let exponent = (0..31).find(|&exponent| mantissas(exponent).iter().all(|&mantissa| mantissa < 512)).unwrap_or(31);
    mantissas(exponent).iter().rev().fold(exponent as u32, |high, &mantissa| high << 9 | mantissa.min(511))
}

/// A format, and the descriptor's choice of what each channel shows.
#[derive(Clone, Copy)]
pub struct View {
    pub format: Format,
    /// Three bits for each channel: 0, 1, or 4 plus a channel in memory.
    selects: u32,
}

impl View {
    pub fn new(format: u32, selects: u32) -> Result<Self> {
        match Format::from_code(format) {
            Some(format) => Ok(Self { format, selects }),
            None => trap!(Unsupported, "the simulator has no texel format {format}"),
        }
    }

    /// For an instruction that names its own format. The channels that this lacks read as zero.
    pub fn typed(format: u32) -> Result<Self> {
        let view = Self::new(format, 0)?;
        Ok(Self {
            selects: view.format.fields().map(|(channel, ..)| (4 + channel as u32) << (3 * channel)).sum(),
            ..view
        })
    }

    pub fn select(self, texel: Texel) -> Texel {
        [0, 3, 6, 9].map(|shift| match self.selects >> shift & 7 {
            1 => self.format.one(),
            select @ 4.. => texel[select as usize - 4],
            _ => 0,
        })
    }

    /// The channel in memory that a store puts `channel` in.
    pub fn stored_in(self, channel: usize) -> Option<usize> {
        (self.selects as usize >> (3 * channel) & 7).checked_sub(4).filter(|&place| self.format.widths[place] != 0)
    }
}
