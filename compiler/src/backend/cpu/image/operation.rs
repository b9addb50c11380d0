//! What a shader asks of a routine, and where the two exchange values.

use crate::backend::cpu::shape::MAX_LANES;
use crate::ir::Dim;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    Sample,
    Gather,
    /// The level that a sample would read, and its level of detail.
    QueryDetail,
}

/// Where the level, or the level of detail, comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Zero,
    Given,
    Gradients,
    /// The differences between a quad's coordinates.
    Implicit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub kind: Kind,
    pub dim: Dim,
    pub detail: Detail,
    pub coherent: bool,
    pub has_bias: bool,
    pub has_least_detail: bool,
    pub has_offset: bool,
    pub compares: bool,
    /// Whether the caller runs two waves as one.
    pub is_paired: bool,
    /// Which one a gather takes.
    pub component: u8,
    /// A bit for each result that the shader reads.
    pub wanted: u8,
}

const KINDS: [Kind; 5] = [Kind::Load, Kind::Store, Kind::Sample, Kind::Gather, Kind::QueryDetail];
const DIMS: [Dim; 10] = {
    use Dim::*;
    [Buffer, D1, D2, D3, Cube, Array1D, Array2D, CubeArray, Multi2D, MultiArray2D]
};
const DETAILS: [Detail; 4] = [Detail::Zero, Detail::Given, Detail::Gradients, Detail::Implicit];

impl Operation {
    pub const ALL_RESULTS: u8 = 0xf;

    pub fn new(kind: Kind, dim: Dim) -> Self {
        Self {
            kind,
            dim,
            detail: Detail::Zero,
            coherent: false,
            has_bias: false,
            has_least_detail: false,
            has_offset: false,
            compares: false,
            is_paired: false,
            component: 0,
            wanted: Self::ALL_RESULTS,
        }
    }

    /// As the code hands it to the runtime.
    pub fn number(self) -> u32 {
        let switches =
            [self.coherent, self.has_bias, self.has_least_detail, self.has_offset, self.compares, self.is_paired];
        let switches = switches.into_iter().rfold(0, |bits, switch| bits << 1 | u8::from(switch));
        let choices = self.detail as u8 | self.component << 2 | self.wanted << 4;
        u32::from_le_bytes([self.kind as u8, self.dim as u8, choices, switches])
    }

    #[inline]
    pub fn numbered(number: u32) -> Option<Self> {
        let [kind, dim, choices, switches] = number.to_le_bytes();
        let [coherent, has_bias, has_least_detail, has_offset, compares, is_paired] =
            std::array::from_fn(|bit| switches >> bit & 1 != 0);
        Some(Self {
            kind: *KINDS.get(usize::from(kind))?,
            dim: *DIMS.get(usize::from(dim))?,
            detail: DETAILS[usize::from(choices & 3)],
            coherent,
            has_bias,
            has_least_detail,
            has_offset,
            compares,
            is_paired,
            component: choices >> 2 & 3,
            wanted: choices >> 4,
        })
    }

    /// Whether it has several slices that are not those of a volume.
    pub fn has_layers(self) -> bool {
        self.dim.is_array() || self.dim.is_cube()
    }
}

/// A dword for each lane, in the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// By axis; a cube has a direction.
    Coordinate(usize),
    Layer,
    Level,
    Bias,
    LeastDetail,
    Reference,
    Sample,
    Offset(usize),
    /// Across or down, and by axis.
    Gradient(usize, usize),
    /// By component.
    Texel(usize),
    Result(usize),
    /// One dword, with a bit for each active lane.
    Mask,
}

impl Row {
    const BYTES: u32 = 4 * MAX_LANES as u32;
    pub const END: u32 = Self::Mask.offset() + Self::BYTES;

    /// Rows that are never in use together share a place.
    pub const fn offset(self) -> u32 {
        let number = match self {
            Self::Coordinate(n) | Self::Result(n) => n,
            Self::Layer => 3,
            Self::Level | Self::Bias => 4,
            Self::LeastDetail | Self::Sample => 5,
            Self::Reference => 6,
            Self::Offset(axis) => 7 + axis,
            Self::Gradient(direction, axis) => 10 + 3 * direction + axis,
            Self::Texel(component) => 10 + component,
            Self::Mask => 16,
        };
        number as u32 * Self::BYTES
    }
}
