//! The operations. `eval` defines what the arithmetic ones compute.

use super::words::{Suffix, words};

words! {
    @inline_eq
    /// Integer operations take `B32` or `B64` unless they say otherwise. Division by zero and
    /// shifts by the width or more give some value and never trap.
    Op {
        Block = "block",
        /// A list of the parameters' first values.
        Loop = "loop",
        If = "if",
        Else = "else",
        End = "end",
        Param = "param",
        Result = "result",
        /// A list: the condition, then the target's results.
        Break = "break",
        /// A list of the parameters' next values.
        Continue = "continue",
        /// Follows a region that nothing leaves by its own end.
        Unreachable = "unreachable",
        /// Where something needless stood.
        Nop = "nop",
        /// The latest value of an operand that is out of scope. `promote` removes these.
        Recall = "recall",
        /// The active lanes, saved before a divergent region.
        SaveMask = "save_mask",
        /// Turns the saved lanes on again, after a divergent region's results.
        EndCf = "end_cf",

        Input(input: Input) = "input",
        Copy = "copy",
        /// A list of `B32` and `B64` values, laid end to end.
        Tuple = "tuple",
        /// The `B32` or `B64` at dword `imm` of a tuple.
        Extract = "extract",
        /// Low half, high half.
        Pack64 = "pack64",
        Lo = "lo",
        Hi = "hi",
        /// The low 16 bits of each operand: low half, high half.
        Pack16 = "pack16",
        Select = "select",

        IAdd = "iadd",
        ISub = "isub",
        IMul = "imul",
        UDiv = "udiv",
        SDiv = "sdiv",
        UMod = "umod",
        /// Has the sign of the dividend.
        SRem = "srem",
        /// The bitwise operations take `Bool` too.
        And = "and",
        Or = "or",
        Xor = "xor",
        Not = "not",
        /// A shift's count is always `B32`.
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        ICmp(sign: Sign, relation: Relation) = "icmp",
        /// From here to `Dot4`, `B32` only.
        UMulHi = "umulhi",
        SMulHi = "smulhi",
        UMin = "umin",
        UMax = "umax",
        SMin = "smin",
        SMax = "smax",
        /// Value, offset, width. The width is below 32, and their sum at most 32.
        UBfe = "ubfe",
        SBfe = "sbfe",
        BitCount = "bit_count",
        BitReverse = "bit_reverse",
        /// This and `LeadingZeros` give all ones for zero.
        TrailingZeros = "trailing_zeros",
        LeadingZeros = "leading_zeros",
        /// Four byte products, added to the third operand with wrapping.
        Dot4(left: Sign, right: Sign) = "dot4",

        /// There is no subtraction: negate an operand.
        FAdd(float: Float) = "fadd",
        FMul(float: Float) = "fmul",
        Fma(float: Float) = "fma",
        FDiv(float: Float) = "fdiv",
        /// If one operand is NaN, the other.
        FMin(float: Float) = "fmin",
        FMax(float: Float) = "fmax",
        FNeg(float: Float) = "fneg",
        FAbs(float: Float) = "fabs",
        Floor(float: Float) = "floor",
        Ceil(float: Float) = "ceil",
        Trunc(float: Float) = "trunc",
        RoundEven(float: Float) = "round_even",
        /// `FDiv`, and from here to `Cos`, need only Vulkan's precision.
        Rcp(float: Float) = "rcp",
        Rsq(float: Float) = "rsq",
        Sqrt(float: Float) = "sqrt",
        /// These four have no `F64` form. Angles are in radians.
        Exp2(float: Float) = "exp2",
        Log2(float: Float) = "log2",
        Sin(float: Float) = "sin",
        Cos(float: Float) = "cos",
        /// From here to `UToF`, `F32` and `F64` only; integers are `B32`.
        Ldexp(float: Float) = "ldexp",
        /// In [0.5, 1) with the operand's sign; zeros, infinities and NaN stay, with exponent 0.
        FrexpMantissa(float: Float) = "frexp_mantissa",
        FrexpExponent(float: Float) = "frexp_exponent",
        /// Rounds toward zero. Out of range it gives some value.
        FToS(float: Float) = "ftos",
        FToU(float: Float) = "ftou",
        SToF(float: Float) = "stof",
        UToF(float: Float) = "utof",
        /// Between `F32` and either of the others, to nearest even.
        FConvert(from: Float, to: Float) = "fconvert",
        FCmp(float: Float, relation: Relation) = "fcmp",

        /// Base, `B32` offset; `imm` is added. The sum does not wrap. Narrow loads zero-extend.
        Load(access: Access) = "load",
        /// Base, offset, data.
        Store(access: Access) = "store",
        /// Base, offset, data; gives the old value. Relaxed, at device scope.
        Atomic(space: Space, atomic: Atomic) = "atomic",
        /// The workgroup's waves wait for each other. It orders no memory by itself.
        Barrier = "barrier",
        Fence(scope: Scope, order: Order, memory: Fenced) = "fence",

        /// Image operations take the descriptor's address, then a tuple of coordinates: x, y, z or
        /// layer, as far as `Dim` has them. A load's are followed by the level if `imm` is 1. A
        /// cube's faces count as the layers of `Dim::Array2D`. Texels are tuples of four.
        ImageLoad(dim: Dim) = "image_load",
        /// Image, coordinates, texel.
        ImageStore(dim: Dim) = "image_store",
        /// Image, coordinates, `B32` data.
        ImageAtomic(dim: Dim, atomic: Atomic) = "image_atomic",
        /// Image, tuple, the sampler's address; `imm` holds `sample` bits. The tuple is in gfx11's
        /// order: packed offsets, depth reference, coordinates, level of detail. A cube's
        /// coordinates are s and t in [1, 2], then face + 8 * layer, all floats.
        ImageSample(dim: Dim) = "image_sample",

        /// The lanes where a `Bool` is true: `B64` in a wave of 64, otherwise `B32`.
        Ballot = "ballot",
        /// These three move a `B32`: from the first active lane, from a lane that all agree on,
        /// and from a lane of each one's own choice.
        ReadFirst = "read_first",
        ReadLane = "read_lane",
        Shuffle = "shuffle",
        /// Combines a `B32` over the active lanes of each cluster of `imm` lanes, a power of two.
        /// The cluster of a prefix is the wave.
        Scan(extent: Extent, combine: Combine) = "scan",
    }
}

/// The bits of `ImageSample`'s `imm`.
pub mod sample {
    /// The tuple starts with three 6-bit texel offsets, at bits 0, 8 and 16.
    pub const OFFSET: u32 = 1;
    /// Compares with a depth reference; without `GATHER`, only the first component is a result.
    pub const COMPARE: u32 = 2;
    /// Gathers one component of four texels from the base level; the tuple has no level of detail.
    pub const GATHER: u32 = 4;
    pub const COMPONENT_SHIFT: u32 = 4;
}

words! {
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
    }
}

words! {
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

words! {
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

words! { Scope { Wave = "wave", Workgroup = "workgroup", Device = "device", } }
words! { Order { Acquire = "acquire", Release = "release", Both = "both", } }
words! { Fenced { Shared = "shared", All = "all", } }
words! { Sign { Unsigned = "u", Signed = "s", } }
words! { Float { F16 = "f16", F32 = "f32", F64 = "f64", } }
words! { Extent { Reduce = "reduce", Inclusive = "inclusive", Exclusive = "exclusive", } }

words! {
    Dim {
        Buffer = "buffer",
        D1 = "1d",
        D2 = "2d",
        D3 = "3d",
        Cube = "cube",
        Array1D = "1d_array",
        Array2D = "2d_array",
    }
}

words! {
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
    pub fn ty(self) -> super::Ty {
        if self == Self::F64 { super::Ty::B64 } else { super::Ty::B32 }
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

impl Op {
    #[inline]
    pub fn has_list(self) -> bool {
        matches!(self, Self::Loop | Self::Break | Self::Continue | Self::Tuple)
    }

    #[inline]
    pub fn is_opener(self) -> bool {
        matches!(self, Self::Block | Self::Loop | Self::If)
    }

    /// Whether it belongs to the structure of regions.
    #[inline]
    pub fn is_control(self) -> bool {
        use Op::*;
        matches!(self, Block | Loop | If | Else | End | Param | Result | Break | Continue | Unreachable | Nop)
    }

    /// Whether its value depends on which lanes are active.
    #[inline]
    pub fn is_convergent(self) -> bool {
        matches!(self, Self::Ballot | Self::ReadFirst | Self::ReadLane | Self::Shuffle | Self::Scan(..))
    }

    #[inline]
    pub fn touches_memory(self) -> bool {
        use Op::*;
        matches!(
            self,
            Load(_)
                | Store(_)
                | Atomic(..)
                | Barrier
                | Fence(..)
                | ImageLoad(_)
                | ImageStore(_)
                | ImageAtomic(..)
                | ImageSample(_)
        )
    }

    /// Whether its value is a function of one lane's operands, and it can run anywhere.
    #[inline(always)]
    pub fn is_arithmetic(self) -> bool {
        !(self.is_control()
            || self.is_convergent()
            || self.touches_memory()
            || matches!(self, Self::Recall | Self::SaveMask | Self::EndCf))
    }

    /// Whether its first two operands may change places.
    #[inline]
    pub fn commutes(self) -> bool {
        use Op::*;
        matches!(
            self,
            IAdd | IMul
                | And
                | Or
                | Xor
                | UMulHi
                | SMulHi
                | UMin
                | UMax
                | SMin
                | SMax
                | FAdd(_)
                | FMul(_)
                | Fma(_)
                | FMin(_)
                | FMax(_)
        )
    }

    /// The number of operands in `Inst::args`.
    #[inline]
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Block | Loop | Else | End | Param | Result | Break | Continue | Unreachable | Nop | SaveMask => 0,
            Input(_) | Tuple | Barrier | Fence(..) => 0,
            If | Recall | EndCf | Copy | Extract | Lo | Hi | Not | BitCount | BitReverse | TrailingZeros => 1,
            LeadingZeros | FNeg(_) | FAbs(_) | Floor(_) | Ceil(_) | Trunc(_) | RoundEven(_) | Rcp(_) | Rsq(_) => 1,
            Sqrt(_) | Exp2(_) | Log2(_) | Sin(_) | Cos(_) | FrexpMantissa(_) | FrexpExponent(_) | FToS(_) => 1,
            FToU(_) | SToF(_) | UToF(_) | FConvert(..) | Ballot | ReadFirst | Scan(..) => 1,
            Select | UBfe | SBfe | Dot4(..) | Fma(_) | Store(_) | Atomic(..) => 3,
            ImageStore(_) | ImageAtomic(..) | ImageSample(_) => 3,
            _ => 2,
        }
    }

    /// The format of its float operands.
    #[inline]
    pub fn float_operands(self) -> Option<Float> {
        use Op::*;
        match self {
            FAdd(float)
            | FMul(float)
            | Fma(float)
            | FDiv(float)
            | FMin(float)
            | FMax(float)
            | FNeg(float)
            | FAbs(float)
            | Floor(float)
            | Ceil(float)
            | Trunc(float)
            | RoundEven(float)
            | Rcp(float)
            | Rsq(float)
            | Sqrt(float)
            | Exp2(float)
            | Log2(float)
            | Sin(float)
            | Cos(float)
            | Ldexp(float)
            | FrexpMantissa(float)
            | FrexpExponent(float)
            | FToS(float)
            | FToU(float)
            | FConvert(float, _)
            | FCmp(float, _) => Some(float),
            _ => None,
        }
    }

    /// The comparison that holds exactly where this one does not.
    pub fn negated(self) -> Option<Self> {
        match self {
            Self::ICmp(sign, relation) => Some(Self::ICmp(sign, Relation(relation.0 ^ 7))),
            Self::FCmp(float, relation) => Some(Self::FCmp(float, Relation(relation.0 ^ 15))),
            _ => None,
        }
    }
}
