//! Converting between colours and texels, as Vulkan defines it.

use super::TexelFormat;
use super::format::{ONE, X};
use crate::guest::with_default_floats;
use half::f16;
use std::sync::LazyLock;
use wavejit_compiler::format::{Format, Numeric};

/// Red, green, blue and alpha, as in a `VkClearColorValue`. A depth is in the first.
pub type Color = [u32; 4];

/// The linear value of every half step of an 8-bit sRGB channel.
static SRGB_HALF_STEPS: LazyLock<[f32; 511]> = LazyLock::new(|| {
    std::array::from_fn(|half_steps| {
        let encoded = half_steps as f64 / 510.0;
        (if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }) as f32
    })
});

/// Where one of a colour's components is in a texel.
#[derive(Clone, Copy)]
struct Channel {
    component: usize,
    shift: u32,
    bits: u32,
    numeric: Numeric,
}

impl TexelFormat {
    /// Packs a `VkClearColorValue`, or a depth in its first element. The texel is the first `bytes()` of the result.
    pub fn encode(self, color: Color) -> [u8; 16] {
        let mut texel = [0; 16];
        self.pack(&[color], &mut texel[..self.bytes() as usize]);
        texel
    }

    /// Fills as many texels as there are colours.
    pub fn pack(self, colors: &[Color], texels: &mut [u8]) {
        with_default_floats(|| {
            if let Some([first, second, third, fourth]) = self.byte_order() {
                // Adding 2^23 rounds to an integer, and leaves it in the low bits.
                let byte = |raw: u32| (unit(f32::from_bits(raw)) * 255.0 + 8_388_608.0).to_bits() as u8;
                for (texel, color) in texels.as_chunks_mut().0.iter_mut().zip(colors) {
                    let bytes = color.map(byte);
                    *texel = [bytes[first], bytes[second], bytes[third], bytes[fourth]];
                }
                return;
            }
            let channels = self.channels();
            for (texel, color) in texels.chunks_exact_mut(self.bytes() as usize).zip(colors) {
                let stored = |channel: &Channel| u128::from(channel.encode(color[channel.component])) << channel.shift;
                let bits = match self.hardware.numeric {
                    Numeric::SharedExponent => shared_exponent(color.map(f32::from_bits)).into(),
                    _ => channels.iter().flatten().map(stored).sum::<u128>(),
                };
                texel.copy_from_slice(&bits.to_le_bytes()[..texel.len()]);
            }
        });
    }

    /// Gives what a shader would read from each texel.
    pub fn unpack(self, texels: &[u8], colors: &mut [Color]) {
        with_default_floats(|| {
            if let Some(order) = self.byte_order() {
                for (color, texel) in colors.iter_mut().zip(texels.as_chunks::<4>().0) {
                    // Both orders are their own inverses.
                    *color = order.map(|channel| (f32::from(texel[channel]) / 255.0).to_bits());
                }
                return;
            }
            let (channels, one) = (self.channels(), if self.is_integer() { 1 } else { 1.0_f32.to_bits() });
            for (color, texel) in colors.iter_mut().zip(texels.chunks_exact(self.bytes() as usize)) {
                let bits = texel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
                *color = self.selects.map(|select| if select == ONE { one } else { 0 });
                for channel in channels.iter().flatten() {
                    color[channel.component] = channel.decode(bits);
                }
            }
        });
    }

    /// The component in each byte, for the commonest formats: four normalized bytes.
    fn byte_order(self) -> Option<[usize; 4]> {
        let is_common = matches!(self.hardware, Format { bits: [8, 8, 8, 8], numeric: Numeric::Unorm, .. });
        is_common.then(|| self.selects.map(|select| (select - X) as usize))
    }

    fn channels(self) -> [Option<Channel>; 4] {
        let Format { bits, numeric, .. } = self.hardware;
        std::array::from_fn(|component| {
            let stored = self.selects[component].checked_sub(X)? as usize;
            let numeric = if numeric == Numeric::Srgb && component == 3 { Numeric::Unorm } else { numeric };
            let shift = bits[..stored].iter().copied().map(u32::from).sum();
            Some(Channel { component, shift, bits: bits[stored].into(), numeric })
        })
    }
}

impl Channel {
    fn unsigned_max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    fn encode(self, raw: u32) -> u32 {
        let (value, unsigned_max) = (f32::from_bits(raw), self.unsigned_max());
        let signed_max = (unsigned_max >> 1) as i32;
        let encoded = match (self.numeric, self.bits) {
            (Numeric::Unorm, _) => (f64::from(unit(value)) * f64::from(unsigned_max)).round_ties_even() as u32,
            (Numeric::Srgb, _) => SRGB_HALF_STEPS.partition_point(|&step| step <= value) as u32 / 2,
            (Numeric::Snorm, _) => (value.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32 as u32,
            (Numeric::Uint, _) => raw.min(unsigned_max),
            (Numeric::Sint, _) => (raw as i32).clamp(-signed_max - 1, signed_max) as u32,
            (_, 32) => raw,
            (_, 16) => f16::from_f32(value).to_bits().into(),
            // The small floats are the top of an f16 without its sign. Finite values stay finite.
            _ if value < 0.0 => 0,
            (_, bits) => {
                let value = if value.is_finite() { value.min(f16::MAX.to_f32()) } else { value };
                u32::from(f16::from_f32(value).to_bits() & 0x7fff) >> (15 - bits)
            }
        };
        encoded & unsigned_max
    }

    fn decode(self, texel: u128) -> u32 {
        let unsigned = (texel >> self.shift) as u32 & self.unsigned_max();
        let signed = (unsigned << (32 - self.bits)) as i32 >> (32 - self.bits);
        let value = match (self.numeric, self.bits) {
            (Numeric::Uint, _) | (Numeric::Float, 32) => return unsigned,
            (Numeric::Sint, _) => return signed as u32,
            (Numeric::Unorm, _) => unsigned as f32 / self.unsigned_max() as f32,
            (Numeric::Srgb, _) => SRGB_HALF_STEPS[2 * unsigned as usize],
            (Numeric::Snorm, _) => (signed as f32 / (self.unsigned_max() >> 1) as f32).max(-1.0),
            (Numeric::SharedExponent, _) => unsigned as f32 * 2_f32.powi((texel >> 27) as i32 - 24),
            (_, 16) => f16::from_bits(unsigned as u16).to_f32(),
            (_, bits) => f16::from_bits((unsigned << (15 - bits)) as u16).to_f32(),
        };
        value.to_bits()
    }
}

/// Clamps to between 0 and 1, and takes NaN to 0.
fn unit(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// The conversion in Vulkan's "RGB to Shared Exponent Conversion".
fn shared_exponent(color: [f32; 4]) -> u32 {
    const MAX: f32 = 65408.0;
    let [red, green, blue, _] = color.map(|value| if value > 0.0 { value.min(MAX) } else { 0.0 });
    let mantissa = |value: f32, exponent: u32| (f64::from(value) * 2f64.powi(24 - exponent as i32) + 0.5) as u32;
    let exponent = (0..31).find(|&exponent| mantissa(red.max(green).max(blue), exponent) < 512).unwrap_or(31);
    mantissa(red, exponent) | mantissa(green, exponent) << 9 | mantissa(blue, exponent) << 18 | exponent << 27
}
