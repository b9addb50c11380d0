//! Image descriptors, and where the texels of a linear image are.
//!
//! Each layer or slice holds the whole mip chain, smallest level first. A level's storage is sized by halving and
//! rounding up, though its visible size rounds down. Rows are padded to 256 bytes. A layer's samples are slices in a
//! row, and their rows take an odd multiple of 256 bytes.

use super::{Texel, View};
use crate::fault::{Result, require, trap};
use crate::inst::Dim;
use crate::memory::full_address;
use crate::{bit, field};

const ROW_ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Default)]
struct Level {
    offset: u64,
    pitch: u64,
}

pub struct Image {
    pub view: View,
    /// `None` for a null descriptor.
    dim: Option<Dim>,
    address: u64,
    /// Of the image's level 0. The last counts slices, or the layers from `first_layer` on.
    size: [u32; 3],
    first_layer: u32,
    /// Whether smaller levels have fewer slices. A view of some slices of a volume counts them in its own level.
    halves_depth: bool,
    samples: u32,
    base_level: u32,
    /// How many levels the view has.
    pub levels: u32,
    /// Counted from the view's first level.
    pub min_lod: f32,
    /// The stored channel that takes a border colour's alpha.
    pub border_alpha: usize,
    layout: [Level; 16],
    layer_bytes: u64,
}

impl Image {
    pub fn new(words: [u32; 8]) -> Result<Self> {
        let dim = match words[3] >> 28 {
            0 => None,
            8 => Some(Dim::Line),
            9 => Some(Dim::Plane),
            10 => Some(Dim::Volume),
            11 => Some(Dim::Cube),
            12 => Some(Dim::LineArray),
            13 => Some(Dim::PlaneArray),
            14 => Some(Dim::Samples),
            15 => Some(Dim::SamplesArray),
            other => return trap!(Unsupported, "the simulator has no images of type {other}"),
        };
        let format = field(words[1], 27, 20);
        require!(dim.is_some() || format == 0, Operand, "the descriptor is not an image's");
        require!(field(words[3], 24, 20) == 0, Unsupported, "the simulator has only linear images");
        let view = View::new(format, field(words[3], 11, 0))?;
        let (width, height) = ((words[1] >> 30 | field(words[2], 11, 0) << 2) + 1, field(words[2], 27, 14) + 1);
        let halves_depth = dim == Some(Dim::Volume) && !bit(words[5], 0);
        let first_layer = if halves_depth { 0 } else { field(words[4], 28, 16) };
        let has_depth = dim.is_some_and(|dim| dim.is_layered() || dim == Dim::Volume);
        let depth = if has_depth { (field(words[4], 12, 0) + 1).saturating_sub(first_layer) } else { 1 };

        // Without a depth, the same field may have a pitch.
        let custom_pitch = if has_depth { 1 } else { field(words[4], 13, 0) + 1 };
        let (max_mip, base_level, last_level) =
            (field(words[1], 19, 16), field(words[3], 15, 12), field(words[3], 19, 16));
        // With samples, the fields of levels count those.
        let (max_mip, samples) = if dim.is_some_and(Dim::is_multisampled) { (0, 1 << max_mip) } else { (max_mip, 1) };

        let (mut layout, mut layer_bytes) = ([Level::default(); 16], 0);
        for level in (0..=max_mip).rev() {
            let [width, height] = [width, height].map(|size| u64::from(size.div_ceil(1 << level)));
            let width = if level == 0 { width.max(custom_pitch.into()) } else { width };
            let pitch = (width * view.format.bytes() as u64).next_multiple_of(ROW_ALIGNMENT);
            let pitch = if samples > 1 { pitch | ROW_ALIGNMENT } else { pitch };
            layout[level as usize] = Level { offset: layer_bytes, pitch };
            layer_bytes += pitch * height;
        }
        let levels = (last_level.min(max_mip) + 1).saturating_sub(base_level);
        Ok(Self {
            view,
            dim,
            address: full_address((u64::from(words[0]) | u64::from(words[1]) << 32) << 8),
            size: [width, height, depth],
            first_layer,
            halves_depth,
            samples,
            base_level,
            levels: if dim.is_none() || format == 0 { 0 } else { levels },
            // BC_SWIZZLE is one of XYZW, XWYZ, WZYX, WXYZ, ZYXW and YXWZ.
            border_alpha: [3, 1, 0, 0, 3, 2, 3, 3][field(words[3], 27, 25) as usize],
            min_lod: (words[5] >> 27 | field(words[6], 6, 0) << 5) as f32 / 256.0 - base_level as f32,
            layout,
            layer_bytes,
        })
    }

    pub fn check_dim(&self, used: Dim) -> Result {
        if let Some(dim) = self.dim {
            require!(
                dim.axes() == used.axes() && dim.is_multisampled() == used.is_multisampled(),
                Operand,
                "the instruction is for a {used:?}, and the image is a {dim:?}"
            );
        }
        Ok(())
    }

    /// The width, height, and depth or layers of one of the view's levels.
    pub fn size(&self, level: u32) -> [u32; 3] {
        let halved = self.size.map(|size| size.unbounded_shr(self.base_level.saturating_add(level)).max(1));
        [halved[0], halved[1], if self.halves_depth { halved[2] } else { self.size[2] }]
    }

    /// `image_get_resinfo`. A cube's layers count faces.
    pub fn query(&self, dim: Dim, level: u32) -> Texel {
        let [width, height, depth] = if level < self.levels { self.size(level) } else { [0; 3] };
        [width, if dim == Dim::LineArray { depth } else { height }, depth, self.levels]
    }

    /// `None` if the texel is out of range.
    #[inline]
    pub fn texel_address(&self, position: [u32; 3], level: u32) -> Option<u64> {
        if level >= self.levels || position.iter().zip(self.size(level)).any(|(&at, size)| at >= size) {
            return None;
        }
        let ([x, y, z], level) = (position.map(u64::from), self.layout[(self.base_level + level) as usize]);
        let slice = (z + u64::from(self.first_layer)) * u64::from(self.samples);
        let offset = slice * self.layer_bytes + level.offset + y * level.pitch + x * self.view.format.bytes() as u64;
        Some(self.address.wrapping_add(offset))
    }

    /// The texel that a load's or store's operands name: the coordinates, then perhaps a level or a sample.
    pub fn locate(&self, dim: Dim, mut operands: impl Iterator<Item = u32>) -> Option<u64> {
        let has = [true, dim.axes() > 1, dim == Dim::Volume || dim.is_layered(), true];
        let [x, y, z, last] = has.map(|present| if present { operands.next().unwrap_or(0) } else { 0 });
        if !dim.is_multisampled() {
            return self.texel_address([x, y, z], last);
        }
        let first_sample = self.texel_address([x, y, z], 0).filter(|_| last < self.samples)?;
        Some(first_sample.wrapping_add(u64::from(last) * self.layer_bytes))
    }
}
