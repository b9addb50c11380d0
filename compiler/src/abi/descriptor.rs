//! Descriptors: their sizes in bytes, and the fields that code reads. They are gfx11's on every target.

pub const BUFFER: u32 = 16;
pub const BUFFER_ADDRESS: u32 = 8;
pub const TEXEL_BUFFER: u32 = 16;
pub const IMAGE: u32 = 32;
pub const SAMPLER: u32 = 16;
/// An image followed by its sampler.
pub const COMBINED: u32 = IMAGE + SAMPLER;

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub dword: u32,
    pub first_bit: u32,
    pub width: u32,
}

const fn field(dword: u32, first_bit: u32, width: u32) -> Field {
    Field { dword, first_bit, width }
}

impl Field {
    pub fn of(self, words: &[u32]) -> u32 {
        words[self.dword as usize] >> self.first_bit & u32::MAX >> (32 - self.width)
    }
}

pub mod buffer {
    use super::{Field, field};

    pub const ADDRESS_HIGH: Field = field(1, 0, 16);
    pub const FORMAT: Field = field(3, 12, 6);
    /// Bytes, or a texel buffer's texels.
    pub const RECORDS: Field = field(2, 0, 32);
}

pub mod image {
    use super::{Field, field};

    /// These two are in a texel buffer's descriptor too.
    pub const ADDRESS_LOW: Field = field(0, 0, 32);
    pub const SELECTS: Field = field(3, 0, 12);
    /// An image's address counts in 256 bytes.
    pub const ADDRESS_HIGH: Field = field(1, 0, 8);
    /// The last level of the image, not of the view.
    pub const CHAIN_END: Field = field(1, 16, 4);
    pub const FORMAT: Field = field(1, 20, 8);
    pub const BORDER_SWIZZLE: Field = field(3, 25, 3);
    /// Sides are given less one.
    pub const WIDTH_LOW: Field = field(1, 30, 2);
    pub const WIDTH_HIGH: Field = field(2, 0, 12);
    pub const HEIGHT: Field = field(2, 14, 14);
    pub const BASE_LEVEL: Field = field(3, 12, 4);
    /// Of a multisampled image, the logarithm of its samples.
    pub const LAST_LEVEL: Field = field(3, 16, 4);
    /// Zero only in a null descriptor.
    pub const TYPE: Field = field(3, 28, 4);
    /// In a descriptor of `TYPE_2D` it may hold a pitch instead.
    pub const DEPTH_OR_LAST_LAYER: Field = field(4, 0, 13);
    pub const BASE_LAYER: Field = field(4, 16, 13);
    /// 1 in a view of some slices of a 3D image, which are then given as layers are.
    pub const ARRAY_PITCH: Field = field(5, 0, 4);

    pub const TYPE_2D: u32 = 9;
}

pub mod sampler {
    use super::{Field, field};

    pub const ADDRESS_MODES: [Field; 3] = [field(0, 0, 3), field(0, 3, 3), field(0, 6, 3)];
    pub const ANISOTROPY_LOG2: Field = field(0, 9, 3);
    pub const COMPARISON: Field = field(0, 12, 3);
    pub const UNNORMALIZED: Field = field(0, 15, 1);
    pub const REDUCTION: Field = field(0, 29, 2);
    pub const LEAST_DETAIL: Field = field(1, 0, 12);
    pub const MOST_DETAIL: Field = field(1, 12, 12);
    pub const MAGNIFIES_LINEARLY: Field = field(2, 20, 1);
    pub const MINIFIES_LINEARLY: Field = field(2, 22, 1);
    pub const MIP_FILTER: Field = field(2, 26, 2);
    pub const BORDER_COLOR: Field = field(3, 30, 2);
    /// Signed, in 256ths of a level.
    pub const LOD_BIAS: Field = field(2, 0, 14);
}
