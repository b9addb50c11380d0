//! What qualifies an operation: its width, sign, relation, memory space and the like.

use super::spelling::{Suffix, spelled};
use super::{Op, Ty};

spelled! {
    Input {
        LocalId(axis: u8) = "local_id",
        LocalIndex = "local_index",
        LaneId = "lane_id",
        WaveId = "wave_id",
        /// With the dispatch's base added.
        GroupId(axis: u8) = "group_id",
        GroupCount(axis: u8) = "group_count",
        /// The addresses are `B64`, for `Space::Global`.
        SetAddress(set: u8) = "set_address",
        PushAddress = "push_address",
        DynamicAddress = "dynamic_address",
        TableAddress = "table_address",
        /// x86-64's own.
        Host(pointer: HostPointer) = "host",
        VertexDescriptors = "vertex_descriptors",

        /// These two have their bases added.
        VertexIndex = "vertex_index",
        InstanceIndex = "instance_index",
        BaseVertex = "base_vertex",
        BaseInstance = "base_instance",
        DrawIndex = "draw_index",
        ViewIndex = "view_index",

        /// As Vulkan defines it; at the sample, if the shader runs for each.
        FragCoord(axis: u8) = "frag_coord",
        FrontFacing = "front_facing",
        SampleId = "sample_id",
        /// A bit for each of the pixel's samples that the primitive covers.
        Coverage = "coverage",
        PointCoord(axis: u8) = "point_coord",
        PrimitiveId = "primitive_id",
        Layer = "layer",
        /// The weight of vertex `axis + 1`.
        Barycentric(weights: Weights, axis: u8) = "barycentric",
        /// The two perspective weights over w, then 1 over w, at the pixel's center. These are linear on the screen.
        PullModel(axis: u8) = "pull_model",
        /// 0 for a point, 1 for a line and 2 for a triangle.
        PrimitiveKind = "primitive_kind",
        /// A triangle may be turned for interpolation. This is the number that its first vertex then has.
        FirstVertex = "first_vertex",
    }
}

spelled! {
    /// What x86-64 vertex and fragment code is called with, and what an image routine is.
    HostPointer {
        Batch = "batch",
        State = "state",
        Image = "image",
        Sampler = "sampler",
        Levels = "levels",
        Rows = "rows",
    }
}

impl Input {
    pub fn ty(self) -> Ty {
        match self {
            Self::SetAddress(_) | Self::PushAddress | Self::DynamicAddress | Self::TableAddress | Self::Host(_) => {
                Ty::B64
            }
            Self::VertexDescriptors => Ty::B64,
            Self::FrontFacing => Ty::Bool,
            _ => Ty::B32,
        }
    }

    /// A fragment wave may hold several primitives, and a vertex wave several instances.
    pub fn is_divergent(self) -> bool {
        use Input::*;
        match self {
            WaveId | GroupId(_) | GroupCount(_) | SetAddress(_) | PushAddress | DynamicAddress | TableAddress
            | Host(_) => false,
            BaseVertex | BaseInstance | DrawIndex | ViewIndex | VertexDescriptors => false,
            LocalId(_) | LocalIndex | LaneId | VertexIndex | InstanceIndex | FragCoord(_) | FrontFacing => true,
            SampleId | Coverage | PointCoord(_) | PrimitiveId | Layer | Barycentric(..) | PullModel(_) => true,
            PrimitiveKind | FirstVertex => true,
        }
    }
}

spelled! {
    /// Where in its pixel an input is interpolated. The first three correct for perspective.
    Weights {
        Center = "center",
        Centroid = "centroid",
        Sample = "sample",
        LinearCenter = "linear_center",
        LinearCentroid = "linear_centroid",
        LinearSample = "linear_sample",
    }
}

spelled! {
    Space {
        /// The base is the address of a buffer descriptor.
        Buffer = "buffer",
        /// The base is an address, and the offset unsigned.
        Global = "global",
        /// The base is zero, here and in `Scratch`.
        Shared = "shared",
        /// The base is a constant index into `Info::locals`. A scalar of any type takes 4 bytes,
        /// or 8 for a `B64`, and is always accessed whole and with one type. `promote` removes these.
        Local = "local",
        /// A lane's own memory, accessed in whole dwords.
        Scratch = "scratch",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub space: Space,
    pub bytes: u8,
    /// What the address is known to be a multiple of; at least the scalar's size.
    pub align: u8,
}

impl Access {
    pub fn scalar(space: Space, bytes: u8) -> Self {
        Self { space, bytes, align: bytes }
    }
}

impl Suffix for Access {
    fn write(&self, text: &mut String) {
        self.space.write(text);
        self.bytes.write(text);
        self.align.write(text);
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        Some(Self { space: Space::read(words)?, bytes: u8::read(words)?, align: u8::read(words)? })
    }
}

spelled! {
    Atomic {
        Add = "add",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        And = "and",
        Or = "or",
        Xor = "xor",
        Exchange = "exchange",
        /// The data is a tuple: the new value, then the comparand.
        CompareExchange = "compare_exchange",
        /// The float atomics are `F32` only, and not for images.
        FAdd = "fadd",
        FMin = "fmin",
        FMax = "fmax",
    }
}

/// The bits of `MatrixProduct`'s `imm`, all of which are for integers.
pub mod matrix {
    pub const SIGNED_A: u32 = 1;
    pub const SIGNED_B: u32 = 2;
    /// The sum is signed, and stops at the ends of its range.
    pub const SATURATES: u32 = 4;
}

spelled! {
    /// The elements of two matrices, and of the sum of their product.
    Factors {
        F16ToF16 = "f16_f16",
        F16ToF32 = "f16_f32",
        I8ToI32 = "i8_i32",
    }
}

spelled! { Scope { Wave = "wave", Workgroup = "workgroup", Device = "device", } }
spelled! { Order { Acquire = "acquire", Release = "release", Both = "both", } }
spelled! { Fenced { Shared = "shared", All = "all", } }
spelled! { Sign { Unsigned = "u", Signed = "s", } }
spelled! { Float { F16 = "f16", F32 = "f32", F64 = "f64", } }
spelled! { Extent { Reduce = "reduce", Inclusive = "inclusive", Exclusive = "exclusive", } }

spelled! {
    Dim {
        Buffer = "buffer",
        D1 = "1d",
        D2 = "2d",
        D3 = "3d",
        Cube = "cube",
        Array1D = "1d_array",
        Array2D = "2d_array",
        CubeArray = "cube_array",
        Multi2D = "2d_multisampled",
        MultiArray2D = "2d_multisampled_array",
    }
}

impl Dim {
    /// The sides of one layer or face.
    pub fn axes(self) -> usize {
        match self {
            Self::Buffer | Self::D1 | Self::Array1D => 1,
            Self::D2 | Self::Array2D | Self::Cube | Self::CubeArray | Self::Multi2D | Self::MultiArray2D => 2,
            Self::D3 => 3,
        }
    }

    /// How many floats place a sample within a layer.
    pub fn coordinates(self) -> usize {
        self.axes() + usize::from(self.is_cube())
    }

    pub fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::Array1D | Self::Array2D | Self::CubeArray | Self::MultiArray2D)
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::Multi2D | Self::MultiArray2D)
    }
}

spelled! {
    /// The face's number, the two components across it, and twice the one toward it.
    CubePart { Face = "face", S = "s", T = "t", Major = "major", }
}

spelled! {
    Query {
        /// Of a texel buffer, its texels.
        Side(axis: u8) = "side",
        /// Each face of a cube is one.
        Layers = "layers",
        Levels = "levels",
        Samples = "samples",
    }
}

spelled! {
    /// The float forms are `F32`.
    Combine {
        IAdd = "iadd",
        IMul = "imul",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FMul = "fmul",
        FMin = "fmin",
        FMax = "fmax",
    }
}

impl Combine {
    pub fn op(self) -> Op {
        match self {
            Self::IAdd => Op::IAdd,
            Self::IMul => Op::IMul,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::FAdd => Op::FAdd(Float::F32),
            Self::FMul => Op::FMul(Float::F32),
            Self::FMin => Op::FMin(Float::F32),
            Self::FMax => Op::FMax(Float::F32),
        }
    }

    pub fn identity(self) -> u32 {
        match self {
            Self::IAdd | Self::UMax | Self::Or | Self::Xor => 0,
            Self::IMul => 1,
            Self::SMin => i32::MAX as u32,
            Self::SMax => i32::MIN as u32,
            Self::UMin | Self::And => u32::MAX,
            Self::FAdd => 0,
            Self::FMul => 1f32.to_bits(),
            Self::FMin => f32::INFINITY.to_bits(),
            Self::FMax => f32::NEG_INFINITY.to_bits(),
        }
    }
}

impl Float {
    pub const ALL: [Self; 3] = [Self::F16, Self::F32, Self::F64];

    pub fn exponent_bits(self) -> u64 {
        match self {
            Self::F16 => 0x1f << 10,
            Self::F32 => 0xff << 23,
            Self::F64 => 0x7ff << 52,
        }
    }

    pub fn ty(self) -> Ty {
        if self == Self::F64 { Ty::B64 } else { Ty::B32 }
    }

    pub fn sign_bit(self) -> u64 {
        match self {
            Self::F16 => 1 << 15,
            Self::F32 => 1 << 31,
            Self::F64 => 1 << 63,
        }
    }
}

/// The outcomes for which a comparison holds, one bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation(pub u8);

impl Relation {
    pub const LT: Self = Self(1);
    pub const EQ: Self = Self(2);
    pub const LE: Self = Self(3);
    pub const GT: Self = Self(4);
    /// For floats, ordered and not equal.
    pub const NE: Self = Self(5);
    pub const GE: Self = Self(6);
    pub const ORDERED: Self = Self(7);
    pub const UNORDERED: Self = Self(8);
    const WORDS: [&str; 16] =
        ["never", "lt", "eq", "le", "gt", "ne", "ge", "o", "u", "ult", "ueq", "ule", "ugt", "une", "uge", "always"];

    pub fn or_unordered(self) -> Self {
        Self(self.0 | Self::UNORDERED.0)
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        Self(self.0 & 0b1010 | (self.0 & 1) << 2 | (self.0 & 4) >> 2)
    }

    pub fn includes(self, outcome: Self) -> bool {
        self.0 & outcome.0 != 0
    }
}

impl Suffix for Relation {
    fn write(&self, text: &mut String) {
        text.push('.');
        text.push_str(Self::WORDS[usize::from(self.0)]);
    }

    fn read<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let word = words.next()?;
        Self::WORDS.iter().position(|&known| known == word).map(|bits| Self(bits as u8))
    }
}
