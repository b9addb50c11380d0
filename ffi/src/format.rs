//! Texel formats.

use crate::arguments::{borrow, items, items_mut, size_tagged, write, write_tagged};
use crate::status::{guard, wj_status};
use std::ffi::c_void;
use wavejit_runtime::vulkan::{Numeric, TexelFormat};

pub const WJ_NUMERIC_UNORM: u32 = 0;
pub const WJ_NUMERIC_SNORM: u32 = 1;
pub const WJ_NUMERIC_UINT: u32 = 2;
pub const WJ_NUMERIC_SINT: u32 = 3;
pub const WJ_NUMERIC_FLOAT: u32 = 4;
pub const WJ_NUMERIC_SRGB: u32 = 5;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_format_info {
    pub struct_size: usize,
    pub texel_bytes: u32,
    /// The `VkFormatFeatureFlags` that concern shaders; transfers are up to the driver.
    pub image_features: u32,
    pub buffer_features: u32,
    /// A `WJ_NUMERIC_*`.
    pub numeric: u32,
}
size_tagged!(wj_format_info);

/// Describes a `VkFormat`, or gives `WJ_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_format_query(format: u32, info: *mut wj_format_info) -> wj_status {
    guard(|| {
        let format = TexelFormat::new(format)?;
        let found = wj_format_info {
            texel_bytes: format.bytes(),
            image_features: format.image_features(),
            buffer_features: format.buffer_features(),
            numeric: match format.numeric() {
                Numeric::Unorm => WJ_NUMERIC_UNORM,
                Numeric::Snorm => WJ_NUMERIC_SNORM,
                Numeric::Uint => WJ_NUMERIC_UINT,
                Numeric::Sint => WJ_NUMERIC_SINT,
                Numeric::Srgb => WJ_NUMERIC_SRGB,
                _ => WJ_NUMERIC_FLOAT,
            },
            ..Default::default()
        };
        // SAFETY: the header's contract.
        unsafe { write_tagged(info, found, "info") }
    })
}

/// Packs the four elements of a `VkClearColorValue`, or a depth in the first, into the format's `texel_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_format_encode(format: u32, color: *const u32, texel: *mut c_void) -> wj_status {
    guard(|| {
        let format = TexelFormat::new(format)?;
        // SAFETY: the header's contract.
        unsafe { write(texel, &format.encode(*borrow(color.cast(), "color")?)[..format.bytes() as usize], "texel") }
    })
}

/// Does what `wj_format_encode` does for `count` colours, into consecutive texels that do not overlap them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_format_pack(
    format: u32,
    colors: *const u32,
    count: usize,
    texels: *mut c_void,
) -> wj_status {
    guard(|| {
        let format = TexelFormat::new(format)?;
        let bytes = count.saturating_mul(format.bytes() as usize);
        // SAFETY: the header's contract.
        unsafe { format.pack(items(colors.cast(), count, "colors")?, items_mut(texels.cast(), bytes, "texels")?) };
        Ok(())
    })
}

/// The reverse of `wj_format_pack`. Channels that the format lacks are 0, 0, 0 and 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_format_unpack(
    format: u32,
    texels: *const c_void,
    count: usize,
    colors: *mut u32,
) -> wj_status {
    guard(|| {
        let format = TexelFormat::new(format)?;
        let bytes = count.saturating_mul(format.bytes() as usize);
        // SAFETY: the header's contract.
        unsafe { format.unpack(items(texels.cast(), bytes, "texels")?, items_mut(colors.cast(), count, "colors")?) };
        Ok(())
    })
}
