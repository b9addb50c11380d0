//! The operations. `eval` defines what the arithmetic ones compute.

use super::qualifiers::*;
use super::spelling::{Suffix, spelled};

spelled! {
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
