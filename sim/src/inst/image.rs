//! Image instructions.

use smallvec::SmallVec;

use super::{AtomicData, Channels, Part, Reg};

/// In order: offsets, bias, depth reference, gradients, coordinates, level; each if the instruction has it.
pub type ImageAddress = SmallVec<[(Reg, Part); 8]>;

pub struct ImageOp {
    pub descriptor: Reg,
    pub dim: Dim,
    pub address: ImageAddress,
    pub action: ImageAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    Line,
    Plane,
    Volume,
    Cube,
    LineArray,
    PlaneArray,
    Samples,
    SamplesArray,
}

impl Dim {
    /// Axes along which texels have neighbours.
    pub fn axes(self) -> usize {
        match self {
            Self::Line | Self::LineArray => 1,
            Self::Plane | Self::PlaneArray | Self::Cube | Self::Samples | Self::SamplesArray => 2,
            Self::Volume => 3,
        }
    }

    pub fn is_layered(self) -> bool {
        matches!(self, Self::Cube | Self::LineArray | Self::PlaneArray | Self::SamplesArray)
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::Samples | Self::SamplesArray)
    }

    pub fn coordinates(self) -> usize {
        self.axes() + usize::from(self.is_layered()) + usize::from(self.is_multisampled())
    }
}

#[derive(Clone, Copy)]
pub enum ImageAction {
    Load(Channels),
    Store(Channels),
    Atomic(AtomicData),
    Size(Channels),
    Sample(Channels, Sampling),
}

#[derive(Clone, Copy)]
pub struct Sampling {
    pub sampler: Reg,
    pub lod: Lod,
    pub has_offsets: bool,
    pub has_bias: bool,
    pub compares: bool,
    pub has_least_lod: bool,
    /// `image_get_lod`.
    pub is_query: bool,
    pub unnormalized: bool,
    /// `gather4`, of this channel.
    pub gather: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lod {
    Zero,
    Explicit,
    Gradients,
    /// From the differences within a quad.
    Implicit,
}
