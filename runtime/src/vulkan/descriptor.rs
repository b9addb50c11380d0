//! gfx1100's descriptors of buffers and samplers, which every target reads. A null descriptor is all zeros.

use super::TexelFormat;
use crate::guest::with_default_floats;
use crate::{Error, Result};

/// All four channels of a 32-bit float format, with bounds checked in bytes.
const RAW_BUFFER: u32 = 0x3001_6fac;
const ADDRESS_BITS: u32 = 48;

/// The bits of an address that a descriptor holds. Drivers use the top half of the address space too, and spell its
/// addresses with the sign extended.
pub(super) fn descriptor_address(address: u64) -> Result<u64> {
    let is_sign_extended = (address as i64) >> (ADDRESS_BITS - 1) == -1;
    if address >> ADDRESS_BITS != 0 && !is_sign_extended {
        return Err(Error::invalid(format!("{address:#x} is not a 48-bit address")));
    }
    Ok(address & ((1 << ADDRESS_BITS) - 1))
}

/// The size is exact, since it is also the length of a runtime array, but cut to just under 4 GiB.
#[inline]
pub fn buffer_descriptor(address: u64, bytes: u64) -> [u32; 4] {
    if address == 0 {
        return [0; 4];
    }
    let bytes = bytes.min(u64::from(u32::MAX - 3)) as u32;
    [address as u32, u32::from((address >> 32) as u16), bytes, RAW_BUFFER]
}

pub fn texel_buffer_descriptor(address: u64, bytes: u64, format: TexelFormat) -> Result<[u32; 4]> {
    let id = format.hardware.buffer_id().ok_or_else(|| Error::unsupported("no texel buffer can have this format"))?;
    let address = descriptor_address(address)?;
    if address == 0 {
        return Ok([0; 4]);
    }
    Ok([
        address as u32,
        u32::from((address >> 32) as u16) | format.bytes() << 16,
        u32::try_from(bytes / u64::from(format.bytes())).unwrap_or(u32::MAX),
        pack_selects(format.selects) | u32::from(id) << 12,
    ])
}

/// Its records are the vertices whose first `needed_bytes` are in the buffer.
pub fn vertex_buffer_descriptor(address: u64, bytes: u64, stride: u32, needed_bytes: u32) -> Result<[u32; 4]> {
    /// As `RAW_BUFFER`, with bounds checked in records.
    const INDEXED_BUFFER: u32 = 0x1001_6fac;
    const MAX_STRIDE: u32 = (1 << 14) - 1;
    if stride > MAX_STRIDE {
        return Err(Error::invalid(format!("a stride of {stride} bytes is past the limit of {MAX_STRIDE}")));
    }
    let address = descriptor_address(address)?;
    let Some(spare) = bytes.checked_sub(needed_bytes.into()).filter(|_| address != 0) else {
        // Unlike a null descriptor, this has a format, so that a fetch gives zeros and not nothing.
        return Ok([0, 0, 0, INDEXED_BUFFER]);
    };
    let (records, kind) =
        spare.checked_div(stride.into()).map_or((bytes, RAW_BUFFER), |last| (last + 1, INDEXED_BUFFER));
    Ok([address as u32, (address >> 32) as u32 | stride << 16, u32::try_from(records).unwrap_or(u32::MAX), kind])
}

pub(super) fn pack_selects([red, green, blue, alpha]: [u32; 4]) -> u32 {
    red | green << 3 | blue << 6 | alpha << 9
}

/// The fields of a `VkSamplerCreateInfo`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    pub mag_filter: u32,
    pub min_filter: u32,
    pub mipmap_mode: u32,
    pub address_modes: [u32; 3],
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    /// `VK_COMPARE_OP_NEVER` if comparison is off.
    pub compare_op: u32,
    pub border_color: u32,
    /// A `VkSamplerReductionMode`.
    pub reduction_mode: u32,
    pub unnormalized: bool,
}

impl Sampler {
    /// `max_anisotropy` is rounded down to a power of two, up to 16. Below 2, filtering is isotropic.
    pub fn anisotropic_descriptor(&self, max_anisotropy: f32) -> Result<[u32; 4]> {
        /// The upper bit of both filter fields.
        const ANISOTROPIC: u32 = 2 << 20 | 2 << 22;
        let [modes, lods, filters, border] = self.descriptor()?;
        let ratio = with_default_floats(|| max_anisotropy as u32).clamp(1, 16).ilog2();
        Ok([modes | ratio << 9, lods, if ratio > 0 { filters | ANISOTROPIC } else { filters }, border])
    }

    pub fn descriptor(&self) -> Result<[u32; 4]> {
        let translate = |what: &str, value: u32, table: &[u32]| {
            let unknown = || Error::unsupported(format!("{what} {value} is not supported"));
            table.get(value as usize).copied().ok_or_else(unknown)
        };
        let [u, v, w] = self.address_modes.map(|mode| translate("VkSamplerAddressMode", mode, &[0, 1, 2, 6, 3]));
        let compare = translate("VkCompareOp", self.compare_op, &[0, 1, 2, 3, 4, 5, 6, 7])?;
        let reduction = translate("VkSamplerReductionMode", self.reduction_mode, &[0, 1, 2])?;
        let [mag, min] = [self.mag_filter, self.min_filter].map(|filter| translate("VkFilter", filter, &[0, 1]));
        let mip = translate("VkSamplerMipmapMode", self.mipmap_mode, &[1, 2])?;
        let border = translate("VkBorderColor", self.border_color, &[0, 0, 1, 1, 2, 2])?;
        // Levels of detail have eight fraction bits.
        let lod = |lod: f32| (lod.clamp(0.0, 15.0) * 256.0) as u32;
        let (lods, bias) = with_default_floats(|| {
            let bias = (self.lod_bias.clamp(-32.0, 31.0) * 256.0) as i32 as u32 & 0x3fff;
            (lod(self.min_lod) | lod(self.max_lod) << 12, bias)
        });
        // Otherwise the hardware rounds a coordinate to 8 fraction bits first, and may pick the next texel.
        let truncate = u32::from(self.mag_filter == 0 && self.min_filter == 0);
        Ok([
            u? | v? << 3
                | w? << 6
                | compare << 12
                | u32::from(self.unnormalized) << 15
                | truncate << 27
                | reduction << 29,
            lods,
            bias | mag? << 20 | min? << 22 | mip << 26,
            border << 30,
        ])
    }
}
