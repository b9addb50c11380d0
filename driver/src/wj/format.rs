//! Formats, and converting between texels and colours.

use super::{check, output};
use crate::error::Result;
use ash::vk;
use wavejit::*;

/// As in a `VkClearColorValue`.
pub type Color = [u32; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numeric {
    Unorm,
    Snorm,
    Integer,
    Float,
    Srgb,
}

pub fn format_info(format: vk::Format) -> Option<wj_format_info> {
    // SAFETY: the only pointer comes from a reference.
    output(|info| unsafe { wj_format_query(format.as_raw() as u32, info) }).ok()
}

pub fn numeric(format: vk::Format) -> Numeric {
    match format_info(format).map(|info| info.numeric) {
        Some(WJ_NUMERIC_UNORM) => Numeric::Unorm,
        Some(WJ_NUMERIC_SNORM) => Numeric::Snorm,
        Some(WJ_NUMERIC_UINT | WJ_NUMERIC_SINT) => Numeric::Integer,
        Some(WJ_NUMERIC_SRGB) => Numeric::Srgb,
        _ => Numeric::Float,
    }
}

/// `None` if no vertex attribute can have the format.
pub fn attribute_bytes(format: vk::Format) -> Option<u32> {
    // SAFETY: the only pointer comes from a reference.
    output(|bytes| unsafe { wj_attribute_format_query(format.as_raw() as u32, bytes) }).ok()
}

pub fn pack(format: vk::Format, colors: &[Color], texels: &mut [u8]) -> Result<()> {
    let count = whole_texels(format, texels).min(colors.len());
    // SAFETY: both slices have room for `count`.
    check(unsafe { wj_format_pack(format.as_raw() as u32, colors.as_ptr().cast(), count, texels.as_mut_ptr().cast()) })
}

pub fn unpack(format: vk::Format, texels: &[u8], colors: &mut [Color]) -> Result<()> {
    let count = whole_texels(format, texels).min(colors.len());
    // SAFETY: both slices have room for `count`.
    check(unsafe {
        wj_format_unpack(format.as_raw() as u32, texels.as_ptr().cast(), count, colors.as_mut_ptr().cast())
    })
}

fn whole_texels(format: vk::Format, texels: &[u8]) -> usize {
    format_info(format).map_or(0, |info| texels.len() / info.texel_bytes as usize)
}
