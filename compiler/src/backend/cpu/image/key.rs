//! What a routine is specialized by.

use super::descriptor::SAMPLER_MODES;
use super::{Kind, Levels, Operation};
use crate::abi::descriptor::{Field, buffer, image, sampler};
use crate::ir::Dim;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoutineKey {
    pub(crate) operation: Operation,
    /// `None` gives the routine that serves all descriptors.
    pub(crate) modes: Option<Modes>,
}

/// The descriptors without their addresses, sizes and levels of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Modes {
    pub image: [u32; 4],
    pub sampler: [u32; 4],
    /// Whether only the view's first level can be read.
    pub has_one_level: bool,
    /// Whether some texel is 4 GiB or more from the image's address.
    pub is_huge: bool,
}

impl std::hash::Hash for RoutineKey {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.operation.number(), self.modes).hash(state);
    }
}

impl RoutineKey {
    /// Whether an operation's descriptor is a texel buffer's, and whether it has a sampler.
    #[inline]
    pub fn descriptor_kinds(operation: u32) -> (bool, bool) {
        let [kind, dim, ..] = operation.to_le_bytes();
        (dim == Dim::Buffer as u8, kind != Kind::Load as u8 && kind != Kind::Store as u8)
    }

    /// The routine that does an operation with these descriptors, and what it needs to know of the image's levels.
    pub fn find(operation: u32, image: &[u32; 5], sampler: &[u32; 4]) -> Option<(Self, Levels)> {
        let operation = Operation::numbered(operation)?;
        let (levels, is_huge) = Levels::new(operation, image, sampler);
        let is_sampled = matches!(operation.kind, Kind::Sample | Kind::QueryDetail);
        let format = if operation.dim == Dim::Buffer { buffer::FORMAT } else { image::FORMAT };
        let modes = Modes {
            image: only(image, &[format, image::SELECTS, image::BORDER_SWIZZLE]),
            sampler: only(sampler, &SAMPLER_MODES),
            has_one_level: image::BASE_LEVEL.of(image) == image::LAST_LEVEL.of(image)
                || is_sampled && (sampler::MOST_DETAIL.of(sampler) == 0 || sampler::MIP_FILTER.of(sampler) == 0),
            is_huge,
        };
        Some((Self { operation, modes: Some(modes) }, levels))
    }
}

fn only(words: &[u32], fields: &[Field]) -> [u32; 4] {
    let mut kept = [0; 4];
    fields.iter().for_each(|field| kept[field.dword as usize] |= field.of(words) << field.first_bit);
    kept
}
