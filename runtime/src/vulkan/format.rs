//! `VkFormat`s as hardware formats with channel selects.

use crate::{Error, Result};
use std::sync::LazyLock;
use wavejit_compiler::format::{Format, Numeric};

// The values of a descriptor's channel selects.
pub(super) const ZERO: u32 = 0;
pub(super) const ONE: u32 = 1;
pub(super) const X: u32 = 4;
pub(super) const Y: u32 = 5;
pub(super) const Z: u32 = 6;
pub(super) const W: u32 = 7;

const R64_UINT: u32 = 110;
const R64_SINT: u32 = 111;
const D16_UNORM: u32 = 124;
const X8_D24_UNORM: u32 = 125;
const D32_SFLOAT: u32 = 126;

/// A supported `VkFormat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    pub(super) hardware: Format,
    /// Where red, green, blue and alpha come from.
    pub(super) selects: [u32; 4],
    depth: bool,
    /// One channel of 64 bits, which the hardware keeps as two.
    wide: bool,
}

impl TexelFormat {
    pub fn new(vk_format: u32) -> Result<Self> {
        // Conversions ask for every row, so the search is made once.
        static KNOWN: LazyLock<[Option<TexelFormat>; D32_SFLOAT as usize + 1]> = LazyLock::new(|| {
            std::array::from_fn(|number| {
                let (bits, numeric, selects) = describe(number as u32)?;
                let depth = matches!(number as u32, D16_UNORM | X8_D24_UNORM | D32_SFLOAT);
                Some(TexelFormat {
                    hardware: Format::find(bits, numeric)?,
                    selects,
                    depth,
                    wide: matches!(number as u32, R64_UINT | R64_SINT),
                })
            })
        });
        let format = KNOWN.get(vk_format as usize).copied().flatten();
        format.ok_or_else(|| Error::unsupported(format!("VkFormat {vk_format} is not supported")))
    }

    pub fn bytes(self) -> u32 {
        self.hardware.bytes()
    }

    pub fn numeric(self) -> Numeric {
        self.hardware.numeric
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.hardware.numeric, Numeric::Uint | Numeric::Sint)
    }

    /// The `VkFormatFeatureFlags` that shaders can use on images of this format.
    pub fn image_features(self) -> u32 {
        const SAMPLED: u32 = 0x1;
        const STORAGE: u32 = 0x2;
        const ATOMIC: u32 = 0x4;
        const FILTER_LINEAR: u32 = 0x1000;
        SAMPLED
            | when(self.is_writable(), STORAGE)
            | when(self.has_atomics(), ATOMIC)
            | when(!self.is_integer(), FILTER_LINEAR)
    }

    /// The `VkFormatFeatureFlags` that shaders can use on texel buffers of this format.
    pub fn buffer_features(self) -> u32 {
        const UNIFORM: u32 = 0x8;
        const STORAGE: u32 = 0x10;
        const ATOMIC: u32 = 0x20;
        let readable = self.hardware.buffer_id().is_some() && !self.depth;
        when(readable, UNIFORM) | when(self.is_writable(), STORAGE) | when(self.has_atomics(), ATOMIC)
    }

    /// Stores write the channels in their stored order, so that must be the order of the colours.
    fn is_writable(self) -> bool {
        self.hardware.buffer_id().is_some() && !self.depth && self.selects[0] == X
    }

    fn has_atomics(self) -> bool {
        self.wide || self.hardware.bits == [32, 0, 0, 0] && !self.depth
    }
}

fn when(condition: bool, flag: u32) -> u32 {
    if condition { flag } else { 0 }
}

fn describe(vk_format: u32) -> Option<([u8; 4], Numeric, [u32; 4])> {
    use Numeric::*;
    // Vulkan numbers the kinds of one layout consecutively. The gaps are the scaled kinds.
    const NARROW: &[Option<Numeric>] = &[Some(Unorm), Some(Snorm), None, None, Some(Uint), Some(Sint), Some(Srgb)];
    const HALF: &[Option<Numeric>] = &[Some(Unorm), Some(Snorm), None, None, Some(Uint), Some(Sint), Some(Float)];
    const WIDE: &[Option<Numeric>] = &[Some(Uint), Some(Sint), Some(Float)];
    const UNORM: &[Option<Numeric>] = &[Some(Unorm)];
    const FLOAT: &[Option<Numeric>] = &[Some(Float)];
    const R: [u32; 4] = [X, ZERO, ZERO, ONE];
    const RG: [u32; 4] = [X, Y, ZERO, ONE];
    const RGB: [u32; 4] = [X, Y, Z, ONE];
    const RGBA: [u32; 4] = [X, Y, Z, W];
    const BGRA: [u32; 4] = [Z, Y, X, W];
    /// The first `VkFormat`, the kinds from there on, the channel widths and the selects.
    type Family = (u32, &'static [Option<Numeric>], [u8; 4], [u32; 4]);
    const FAMILIES: &[Family] = &[
        (2, UNORM, [4, 4, 4, 4], [W, Z, Y, X]),            // R4G4B4A4
        (3, UNORM, [4, 4, 4, 4], [Y, Z, W, X]),            // B4G4R4A4
        (4, UNORM, [5, 6, 5, 0], [Z, Y, X, ONE]),          // R5G6B5
        (5, UNORM, [5, 6, 5, 0], RGB),                     // B5G6R5
        (8, UNORM, [5, 5, 5, 1], BGRA),                    // A1R5G5B5
        (9, NARROW, [8, 0, 0, 0], R),                      // R8
        (16, NARROW, [8, 8, 0, 0], RG),                    // R8G8
        (37, NARROW, [8, 8, 8, 8], RGBA),                  // R8G8B8A8
        (44, NARROW, [8, 8, 8, 8], BGRA),                  // B8G8R8A8
        (51, NARROW, [8, 8, 8, 8], RGBA),                  // A8B8G8R8
        (58, NARROW.split_at(6).0, [10, 10, 10, 2], BGRA), // A2R10G10B10
        (64, NARROW.split_at(6).0, [10, 10, 10, 2], RGBA), // A2B10G10R10
        (70, HALF, [16, 0, 0, 0], R),                      // R16
        (77, HALF, [16, 16, 0, 0], RG),                    // R16G16
        (91, HALF, [16, 16, 16, 16], RGBA),                // R16G16B16A16
        (98, WIDE, [32, 0, 0, 0], R),                      // R32
        (101, WIDE, [32, 32, 0, 0], RG),                   // R32G32
        (107, WIDE, [32, 32, 32, 32], RGBA),               // R32G32B32A32
        (122, FLOAT, [11, 11, 10, 0], RGB),                // B10G11R11
        (123, &[Some(SharedExponent)], [9, 9, 9, 5], RGB), // E5B9G9R9
        (R64_UINT, WIDE.split_at(2).0, [32, 32, 0, 0], RG),
        (D16_UNORM, UNORM, [16, 0, 0, 0], R),
        (X8_D24_UNORM, UNORM, [24, 8, 0, 0], R),
        (D32_SFLOAT, FLOAT, [32, 0, 0, 0], R),
    ];
    FAMILIES.iter().find_map(|&(first, kinds, bits, selects)| {
        Some((bits, (*kinds.get(vk_format.checked_sub(first)? as usize)?)?, selects))
    })
}
