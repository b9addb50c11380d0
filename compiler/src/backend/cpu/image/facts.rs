//! What the runtime works out once for a pair of descriptors, so that a specialized routine need not take them apart.

use super::Operation;
use super::detail::STEP_BITS;
use super::levels::UNIT_LOG2;
use crate::abi::descriptor::image::*;
use crate::abi::descriptor::sampler::{LEAST_DETAIL, LOD_BIAS, MOST_DETAIL};
use crate::abi::descriptor::{Field, buffer};
use crate::format::Format;
use crate::ir::{Builder, Dim, HostPointer, Input, Ty, Value};
use std::array::from_fn;

pub const MAX_LEVELS: usize = 16;

/// Levels and layers count from the view's first. Places are in bytes, or in units if the image is huge.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Levels {
    pub(super) starts: [u32; MAX_LEVELS],
    pub(super) row_pitches: [u32; MAX_LEVELS],
    /// The first level's width twice, and its height twice.
    pub(super) sides: [f32; 4],
    pub(super) address: u64,
    pub(super) first_size: [u32; 3],
    pub(super) slice_pitch: u32,
    pub(super) last_level: u32,
    pub(super) last_layer: u32,
    /// These four are in steps.
    pub(super) last_level_detail: u32,
    pub(super) bias: i32,
    pub(super) least_detail: u32,
    pub(super) most_detail: u32,
}

impl Levels {
    /// With whether the image is huge: some texel is 4 GiB or more from its address.
    pub(super) fn new(operation: Operation, image: &[u32], sampler: &[u32]) -> (Self, bool) {
        let texel_bytes = |field: Field| Format::numbered(field.of(image)).map_or(0, Format::bytes);
        if operation.dim == Dim::Buffer {
            let bytes = u64::from(buffer::RECORDS.of(image)) * u64::from(texel_bytes(buffer::FORMAT));
            return (Self::default(), bytes > u32::MAX.into());
        }
        let height = if operation.dim.axes() > 1 { HEIGHT.of(image) } else { 0 };
        let last =
            [WIDTH_HIGH.of(image) << WIDTH_LOW.width | WIDTH_LOW.of(image), height, DEPTH_OR_LAST_LAYER.of(image)];
        let (first, chain_end, samples_log2) = if operation.dim.is_multisampled() {
            (0, 0, LAST_LEVEL.of(image))
        } else {
            (BASE_LEVEL.of(image), CHAIN_END.of(image), 0)
        };
        let (texel_bytes, odd) = (texel_bytes(FORMAT), u32::from(operation.dim.is_multisampled()));
        let row_pitch = |level: u32| (((last[0] >> level) + 1) * texel_bytes).div_ceil(1 << UNIT_LOG2) | odd;
        let from =
            |level: u32| -> u32 { (level..=chain_end).map(|level| row_pitch(level) * ((last[1] >> level) + 1)).sum() };
        let bytes_of_layers = |count: u32| (u64::from(from(0)) * u64::from(count)) << (UNIT_LOG2 + samples_log2);
        let is_huge = bytes_of_layers(last[2] + 1) > u32::MAX.into();
        let scale = if is_huge { 0 } else { UNIT_LOG2 };

        let first_layer = if operation.dim == Dim::D3 { 0 } else { BASE_LAYER.of(image) };
        let address = (u64::from(ADDRESS_HIGH.of(image)) << 32 | u64::from(ADDRESS_LOW.of(image))) << UNIT_LOG2;
        let first_size = last.map(|last| ((last + 1) >> first).max(1));
        let (last_level, spare_bits) = (LAST_LEVEL.of(image).wrapping_sub(first), 32 - LOD_BIAS.width);
        let levels = Self {
            starts: from_fn(|n| from(first + n as u32 + 1) << scale),
            row_pitches: from_fn(|n| row_pitch(first + n as u32) << scale),
            sides: [0, 0, 1, 1].map(|axis| first_size[axis] as f32),
            address: address.wrapping_add(bytes_of_layers(first_layer)),
            first_size,
            slice_pitch: from(0) << scale,
            last_level,
            last_layer: last[2].wrapping_sub(first_layer),
            last_level_detail: last_level << STEP_BITS,
            bias: (LOD_BIAS.of(sampler) << spare_bits) as i32 >> spare_bits,
            least_detail: LEAST_DETAIL.of(sampler),
            most_detail: MOST_DETAIL.of(sampler),
        };
        (levels, is_huge)
    }
}

/// The dword at this place in the `Levels`.
pub fn read(out: &mut Builder, place: usize) -> Value {
    let levels = out.input(Input::Host(HostPointer::Levels));
    out.load_constant(Ty::B32, levels, place as u32)
}

/// Dword `index` of the table at this place.
pub fn entry(out: &mut Builder, table: usize, index: Value) -> Value {
    let levels = out.input(Input::Host(HostPointer::Levels));
    out.load_entry(levels, table as u32, index)
}
