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

pub mod buffer {
    use super::{Field, field};

    /// Bytes, or a texel buffer's texels.
    pub const RECORDS: Field = field(2, 0, 32);
}

pub mod image {
    use super::{Field, field};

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

    /// Signed, in 256ths of a level.
    pub const LOD_BIAS: Field = field(2, 0, 14);
}
