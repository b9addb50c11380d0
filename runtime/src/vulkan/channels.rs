//! How each plain colour `VkFormat` stores its channels, for vertex attributes and attachments.

use wavejit_compiler::format::Numeric::{self, *};
use wavejit_compiler::state::Channels;

// Vulkan numbers the kinds of one layout consecutively.
const NARROW: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
const PACKED: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const HALF: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WIDE: &[Numeric] = &[Uint, Sint, Float];

// From the lowest bits up. The names of Vulkan's packed formats go the other way.
const RGBA: [u8; 4] = Channels::RGBA;
const BGRA: [u8; 4] = [2, 1, 0, 3];
const ABGR: [u8; 4] = [3, 2, 1, 0];
const ARGB: [u8; 4] = [3, 0, 1, 2];

/// The first `VkFormat`, the kinds from there on, the channels' widths and their order.
type Family = (u32, &'static [Numeric], [u8; 4], [u8; 4]);

const FAMILIES: &[Family] = &[
    (2, &[Unorm], [4, 4, 4, 4], ABGR),             // R4G4B4A4
    (3, &[Unorm], [4, 4, 4, 4], ARGB),             // B4G4R4A4
    (4, &[Unorm], [5, 6, 5, 0], BGRA),             // R5G6B5
    (5, &[Unorm], [5, 6, 5, 0], RGBA),             // B5G6R5
    (6, &[Unorm], [1, 5, 5, 5], ABGR),             // R5G5B5A1
    (7, &[Unorm], [1, 5, 5, 5], ARGB),             // B5G5R5A1
    (8, &[Unorm], [5, 5, 5, 1], BGRA),             // A1R5G5B5
    (9, NARROW, [8, 0, 0, 0], RGBA),               // R8
    (16, NARROW, [8, 8, 0, 0], RGBA),              // R8G8
    (23, NARROW, [8, 8, 8, 0], RGBA),              // R8G8B8
    (30, NARROW, [8, 8, 8, 0], BGRA),              // B8G8R8
    (37, NARROW, [8, 8, 8, 8], RGBA),              // R8G8B8A8
    (44, NARROW, [8, 8, 8, 8], BGRA),              // B8G8R8A8
    (51, NARROW, [8, 8, 8, 8], RGBA),              // A8B8G8R8
    (58, PACKED, [10, 10, 10, 2], BGRA),           // A2R10G10B10
    (64, PACKED, [10, 10, 10, 2], RGBA),           // A2B10G10R10
    (70, HALF, [16, 0, 0, 0], RGBA),               // R16
    (77, HALF, [16, 16, 0, 0], RGBA),              // R16G16
    (84, HALF, [16, 16, 16, 0], RGBA),             // R16G16B16
    (91, HALF, [16, 16, 16, 16], RGBA),            // R16G16B16A16
    (98, WIDE, [32, 0, 0, 0], RGBA),               // R32
    (101, WIDE, [32, 32, 0, 0], RGBA),             // R32G32
    (104, WIDE, [32, 32, 32, 0], RGBA),            // R32G32B32
    (107, WIDE, [32, 32, 32, 32], RGBA),           // R32G32B32A32
    (110, WIDE, [64, 0, 0, 0], RGBA),              // R64
    (113, WIDE, [64, 64, 0, 0], RGBA),             // R64G64
    (116, WIDE, [64, 64, 64, 0], RGBA),            // R64G64B64
    (119, WIDE, [64, 64, 64, 64], RGBA),           // R64G64B64A64
    (122, &[Float], [11, 11, 10, 0], RGBA),        // B10G11R11
    (123, &[SharedExponent], [9, 9, 9, 5], RGBA),  // E5B9G9R9
    (1_000_340_000, &[Unorm], [4, 4, 4, 4], BGRA), // A4R4G4B4
    (1_000_340_001, &[Unorm], [4, 4, 4, 4], RGBA), // A4B4G4R4
    (1_000_470_000, &[Unorm], [5, 5, 5, 1], RGBA), // A1B5G5R5
    (1_000_470_001, &[Unorm], [8, 0, 0, 0], ARGB), // A8
];

fn channels(vk_format: u32) -> Option<Channels> {
    FAMILIES.iter().find_map(|&(first, kinds, bits, order)| {
        Some(Channels { bits, numeric: *kinds.get(vk_format.checked_sub(first)? as usize)?, order })
    })
}

pub fn attribute_channels(vk_format: u32) -> Option<Channels> {
    channels(vk_format).filter(|format| format.bits[0] >= 8 && !matches!(format.numeric, Srgb | SharedExponent))
}

/// The size of a vertex attribute, if one can have this `VkFormat`.
pub fn attribute_bytes(vk_format: u32) -> Option<u32> {
    attribute_channels(vk_format).map(|format| format.total_bits() / 8)
}

/// A pixel's size must be a power of two.
pub fn attachment_channels(vk_format: u32) -> Option<Channels> {
    channels(vk_format).filter(|&format| {
        format.total_bits().is_power_of_two() && format.bits[0] <= 32 && !matches!(format.numeric, Uscaled | Sscaled)
    })
}
