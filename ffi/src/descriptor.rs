//! Formats, image memory and descriptors. Every target reads gfx1100's descriptors, so nothing here takes a target.

use crate::arguments::{borrow, known_flags, size_tagged, tagged, write, write_tagged};
use crate::status::{guard, wj_status};
use std::ffi::c_void;
use wavejit_runtime::Result;
use wavejit_runtime::vulkan::{Image, ImageView, Sampler, TexelFormat, buffer_descriptor, texel_buffer_descriptor};

/// Of a texel buffer too. Every kind of null descriptor is all zeros, which is what an address of 0 gives.
pub const WJ_BUFFER_DESCRIPTOR_BYTES: usize = 16;
pub const WJ_IMAGE_DESCRIPTOR_BYTES: usize = 32;
pub const WJ_SAMPLER_DESCRIPTOR_BYTES: usize = 16;
/// Of an image's address.
pub const WJ_IMAGE_ALIGNMENT: usize = 256;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_format_info {
    pub struct_size: usize,
    pub texel_bytes: u32,
    /// The `VkFormatFeatureFlags` that concern shaders; transfers are up to the driver.
    pub image_features: u32,
    pub buffer_features: u32,
    pub reserved: u32,
}

/// A linear image of at most 16384 x 16384 x 8192 texels.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_image {
    pub struct_size: usize,
    /// A `VkFormat`.
    pub format: u32,
    pub width: u32,
    pub height: u32,
    /// The depth of a 3D image, or the array layers of any other.
    pub slices: u32,
    pub levels: u32,
    pub reserved: u32,
}

/// A level's texel is at `offset + slice * slice_pitch + y * row_pitch + x * texel_bytes`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_image_layout {
    pub struct_size: usize,
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    /// Of the whole image.
    pub image_bytes: u64,
}

/// The descriptor is for a storage image binding.
pub const WJ_VIEW_STORAGE: u32 = 1;

/// The fields of a `VkImageViewCreateInfo`, with no `VK_REMAINING_*` left.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_image_view {
    pub struct_size: usize,
    /// Where the whole image starts.
    pub address: u64,
    pub view_type: u32,
    pub format: u32,
    pub swizzle: [u32; 4],
    pub base_level: u32,
    pub levels: u32,
    pub base_layer: u32,
    pub layers: u32,
    /// `WJ_VIEW_*`.
    pub flags: u32,
    pub reserved: u32,
}

pub const WJ_SAMPLER_UNNORMALIZED: u32 = 1;

/// The fields of a `VkSamplerCreateInfo`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_sampler {
    pub struct_size: usize,
    pub mag_filter: u32,
    pub min_filter: u32,
    pub mipmap_mode: u32,
    pub address_modes: [u32; 3],
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    /// 0 if comparison is off.
    pub compare_op: u32,
    pub border_color: u32,
    /// A `VkSamplerReductionMode`.
    pub reduction_mode: u32,
    /// `WJ_SAMPLER_UNNORMALIZED`, or 0.
    pub flags: u32,
    pub reserved: u32,
}
size_tagged!(wj_format_info, wj_image, wj_image_layout, wj_image_view, wj_sampler);

/// Describes a `VkFormat`, or gives `WJ_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_format_query(format: u32, info: *mut wj_format_info) -> wj_status {
    guard(|| {
        let format = TexelFormat::new(format)?;
        let found = wj_format_info {
            texel_bytes: format.bytes(),
            image_features: format.image_features(),
            buffer_features: format.buffer_features(),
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

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_image_query(image: *const wj_image, level: u32, layout: *mut wj_image_layout) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let image = unsafe { read_image(image) }?;
        let level = image.layout(level)?;
        let found = wj_image_layout {
            struct_size: 0,
            offset: level.offset,
            row_pitch: level.row_pitch,
            slice_pitch: level.slice_pitch,
            image_bytes: level.slice_pitch * u64::from(image.slices),
        };
        // SAFETY: the header's contract.
        unsafe { write_tagged(layout, found, "layout") }
    })
}

/// The size is cut to just under 4 GiB. The memory must exist up to the next multiple of 4 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_write_buffer_descriptor(address: u64, bytes: u64, descriptor: *mut c_void) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { write(descriptor, &buffer_descriptor(address, bytes), "descriptor") })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_write_texel_buffer_descriptor(
    address: u64,
    bytes: u64,
    format: u32,
    descriptor: *mut c_void,
) -> wj_status {
    guard(|| {
        let words = texel_buffer_descriptor(address, bytes, TexelFormat::new(format)?)?;
        // SAFETY: the header's contract.
        unsafe { write(descriptor, &words, "descriptor") }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_write_image_descriptor(
    image: *const wj_image,
    view: *const wj_image_view,
    descriptor: *mut c_void,
) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let (image, given) = unsafe { (read_image(image)?, tagged(view, "view")?) };
        known_flags(given.flags, WJ_VIEW_STORAGE, "view")?;
        known_flags(given.reserved, 0, "reserved")?;
        let view = ImageView {
            view_type: given.view_type,
            format: TexelFormat::new(given.format)?,
            swizzle: given.swizzle,
            base_level: given.base_level,
            levels: given.levels,
            base_layer: given.base_layer,
            layers: given.layers,
            storage: given.flags & WJ_VIEW_STORAGE != 0,
        };
        // SAFETY: the header's contract.
        unsafe { write(descriptor, &image.descriptor(given.address, &view)?, "descriptor") }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_write_sampler_descriptor(sampler: *const wj_sampler, descriptor: *mut c_void) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let given = unsafe { tagged(sampler, "sampler") }?;
        known_flags(given.flags, WJ_SAMPLER_UNNORMALIZED, "sampler")?;
        known_flags(given.reserved, 0, "reserved")?;
        let sampler = Sampler {
            mag_filter: given.mag_filter,
            min_filter: given.min_filter,
            mipmap_mode: given.mipmap_mode,
            address_modes: given.address_modes,
            lod_bias: given.lod_bias,
            min_lod: given.min_lod,
            max_lod: given.max_lod,
            compare_op: given.compare_op,
            border_color: given.border_color,
            reduction_mode: given.reduction_mode,
            unnormalized: given.flags & WJ_SAMPLER_UNNORMALIZED != 0,
        };
        // SAFETY: the header's contract.
        unsafe { write(descriptor, &sampler.descriptor()?, "descriptor") }
    })
}

unsafe fn read_image(image: *const wj_image) -> Result<Image> {
    // SAFETY: the header's contract.
    let wj_image { format, width, height, slices, levels, reserved, .. } = unsafe { tagged(image, "image") }?;
    known_flags(reserved, 0, "reserved")?;
    Ok(Image { format: TexelFormat::new(format)?, width, height, slices, levels })
}
