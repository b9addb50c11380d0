//! Image memory and descriptors. Every target reads gfx1100's descriptors, so nothing here takes a target.

use crate::arguments::{known_flags, size_tagged, tagged, write, write_tagged};
use crate::status::{guard, wj_status};
use std::ffi::c_void;
use wavejit_runtime::Result;
use wavejit_runtime::vulkan::{Image, ImageView, Sampler, TexelFormat};
use wavejit_runtime::vulkan::{buffer_descriptor, texel_buffer_descriptor, vertex_buffer_descriptor};

/// Of a texel buffer too. Every kind of null descriptor is all zeros, which is what an address of 0 gives.
pub const WJ_BUFFER_DESCRIPTOR_BYTES: usize = 16;
pub const WJ_IMAGE_DESCRIPTOR_BYTES: usize = 32;
pub const WJ_SAMPLER_DESCRIPTOR_BYTES: usize = 16;
/// Of an image's address.
pub const WJ_IMAGE_ALIGNMENT: usize = 256;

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
    /// 0 is 1. Otherwise each layer is this many consecutive slices, one for each sample.
    pub samples: u32,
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
    /// 0 if anisotropy is off.
    pub max_anisotropy: f32,
}
size_tagged!(wj_image, wj_image_layout, wj_image_view, wj_sampler);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_image_query(image: *const wj_image, level: u32, layout: *mut wj_image_layout) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let (image, samples) = unsafe { read_image(image) }?;
        let level = if samples > 1 && level == 0 { image.multisampled_layout() } else { image.layout(level) }?;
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

/// An entry of gfx1100's vertex descriptor table. A vertex is in bounds if its first `needed_bytes` are. The table has
/// an entry for each binding. With `WJ_ROBUST_STORAGE_BUFFERS` it has one for each location: still the binding's
/// address, and as `needed_bytes` the attribute's offset plus its size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_write_vertex_buffer_descriptor(
    address: u64,
    bytes: u64,
    stride: u32,
    needed_bytes: u32,
    descriptor: *mut c_void,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        write(descriptor, &vertex_buffer_descriptor(address, bytes, stride, needed_bytes)?, "descriptor")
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
        let ((image, samples), given) = unsafe { (read_image(image)?, tagged(view, "view")?) };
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
        let words = match samples {
            1 => image.descriptor(given.address, &view)?,
            _ => image.multisampled_descriptor(given.address, &view, samples)?,
        };
        // SAFETY: the header's contract.
        unsafe { write(descriptor, &words, "descriptor") }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_write_sampler_descriptor(sampler: *const wj_sampler, descriptor: *mut c_void) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let given = unsafe { tagged(sampler, "sampler") }?;
        known_flags(given.flags, WJ_SAMPLER_UNNORMALIZED, "sampler")?;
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
        unsafe { write(descriptor, &sampler.anisotropic_descriptor(given.max_anisotropy)?, "descriptor") }
    })
}

/// With its sample count.
unsafe fn read_image(image: *const wj_image) -> Result<(Image, u32)> {
    // SAFETY: the header's contract.
    let wj_image { format, width, height, slices, levels, samples, .. } = unsafe { tagged(image, "image") }?;
    let (format, samples) = (TexelFormat::new(format)?, samples.max(1));
    Ok((Image { format, width, height, slices: slices.saturating_mul(samples), levels }, samples))
}
