//! The table of operations. `table` explains its columns, and `eval` defines what the arithmetic
//! ones compute. `docs/ir.md` is made from it.

use super::qualifiers::*;
use super::spelling::{Suffix, spelled};
use super::table::Class::*;
use super::table::*;

operations! {
    Block "block" () -> Void, REGION, Special, ALWAYS;
    /// Lists the parameters' first values.
    Loop "loop" () -> Void, REGION | LIST, Special, ALWAYS;
    If "if" (condition: Bool) -> Void, REGION, Special, ALWAYS;
    Else "else" () -> Void, REGION, Uniform, ALWAYS;
    End "end" () -> Void, REGION, Uniform, ALWAYS;
    Param "param" () -> Bits, REGION, Special, ALWAYS;
    Result "result" () -> Bits, REGION, Special, ALWAYS;
    /// Lists the condition, then the target's results.
    Break "break" () -> Void, REGION | LIST, Special, ALWAYS;
    /// Lists the parameters' next values.
    Continue "continue" () -> Void, REGION | LIST, Special, ALWAYS;
    /// Follows a region that nothing leaves by its own end.
    Unreachable "unreachable" () -> Void, REGION, Uniform, ALWAYS;
    /// Where something needless stood.
    Nop "nop" () -> Void, REGION, Uniform, ALWAYS;
    /// The latest value of an operand that is out of scope.
    Recall "recall" (value: Bits) -> Bits, PINNED, AsOperands, UNTIL_PROMOTED;
    /// The active lanes, saved before a divergent region.
    SaveMask "save_mask" () -> Mask, PINNED, Uniform, ONCE_MASKED;
    /// Turns the saved lanes on again, after a divergent region's results.
    EndCf "end_cf" (saved: Mask) -> Void, PINNED, Uniform, ONCE_MASKED;

    /// What the wave starts with.
    Input(input: Input) "input" () -> OfInput(input), PURE, Special, ALWAYS;
    Copy "copy" (value: Bits) -> Bits, PURE, AsOperands, ALWAYS;
    /// Lists `B32` and `B64` values, and lays them end to end.
    Tuple "tuple" () -> Any, LIST, AsOperands, ALWAYS;
    /// The part at dword `imm`.
    Extract "extract" (tuple: Any) -> Any, PURE, AsOperands, ALWAYS;
    Pack64 "pack64" (low: B32, high: B32) -> B64, PURE, AsOperands, ALWAYS;
    Lo "lo" (value: B64) -> B32, PURE, AsOperands, ALWAYS;
    Hi "hi" (value: B64) -> B32, PURE, AsOperands, ALWAYS;
    /// The low 16 bits of each operand.
    Pack16 "pack16" (low: B32, high: B32) -> B32, PURE, AsOperands, ALWAYS;
    Select "select" (condition: Bool, then: Bits, otherwise: Bits) -> Bits, PURE, AsOperands, ALWAYS;

    IAdd "iadd" (a: Int, b: Int) -> Int, COMMUTES, AsOperands, ALWAYS;
    ISub "isub" (a: Int, b: Int) -> Int, PURE, AsOperands, ALWAYS;
    IMul "imul" (a: Int, b: Int) -> Int, COMMUTES, AsOperands, ALWAYS;
    /// Division by zero gives some value and never traps.
    UDiv "udiv" (a: Int, b: Int) -> Int, PURE, AsOperands, ALWAYS;
    SDiv "sdiv" (a: Int, b: Int) -> Int, PURE, AsOperands, ALWAYS;
    UMod "umod" (a: Int, b: Int) -> Int, PURE, AsOperands, ALWAYS;
    /// Has the sign of the dividend.
    SRem "srem" (a: Int, b: Int) -> Int, PURE, AsOperands, ALWAYS;
    And "and" (a: Bits, b: Bits) -> Bits, COMMUTES, AsOperands, ALWAYS;
    Or "or" (a: Bits, b: Bits) -> Bits, COMMUTES, AsOperands, ALWAYS;
    Xor "xor" (a: Bits, b: Bits) -> Bits, COMMUTES, AsOperands, ALWAYS;
    Not "not" (value: Bits) -> Bits, PURE, AsOperands, ALWAYS;
    /// A shift by the width or more gives some value.
    Shl "shl" (value: Int, count: B32) -> Int, PURE, AsOperands, ALWAYS;
    LShr "lshr" (value: Int, count: B32) -> Int, PURE, AsOperands, ALWAYS;
    AShr "ashr" (value: Int, count: B32) -> Int, PURE, AsOperands, ALWAYS;
    ICmp(sign: Sign, relation: Relation) "icmp" (a: Int, b: Int) -> Bool, PURE, AsOperands, ALWAYS;
    UMulHi "umulhi" (a: B32, b: B32) -> B32, COMMUTES, AsOperands, ALWAYS;
    SMulHi "smulhi" (a: B32, b: B32) -> B32, COMMUTES, AsOperands, ALWAYS;
    UMin "umin" (a: B32, b: B32) -> B32, COMMUTES, AsOperands, ALWAYS;
    UMax "umax" (a: B32, b: B32) -> B32, COMMUTES, AsOperands, ALWAYS;
    SMin "smin" (a: B32, b: B32) -> B32, COMMUTES, AsOperands, ALWAYS;
    SMax "smax" (a: B32, b: B32) -> B32, COMMUTES, AsOperands, ALWAYS;
    /// A bit field. Its width is below 32, and its end at most 32.
    UBfe "ubfe" (value: B32, start: B32, width: B32) -> B32, PURE, AsOperands, ALWAYS;
    SBfe "sbfe" (value: B32, start: B32, width: B32) -> B32, PURE, AsOperands, ALWAYS;
    BitCount "bit_count" (value: B32) -> B32, PURE, AsOperands, ALWAYS;
    BitReverse "bit_reverse" (value: B32) -> B32, PURE, AsOperands, ALWAYS;
    /// All ones for zero.
    TrailingZeros "trailing_zeros" (value: B32) -> B32, PURE, AsOperands, ALWAYS;
    /// All ones for zero.
    LeadingZeros "leading_zeros" (value: B32) -> B32, PURE, AsOperands, ALWAYS;
    /// Four byte products, added to the sum with wrapping.
    Dot4(left: Sign, right: Sign) "dot4" (a: B32, b: B32, sum: B32) -> B32, PURE, AsOperands, ALWAYS;

    /// There is no subtraction: negate an operand.
    FAdd(f: Float) "fadd" (a: Real(f), b: Real(f)) -> Real(f), COMMUTES, AsOperands, ALWAYS;
    FMul(f: Float) "fmul" (a: Real(f), b: Real(f)) -> Real(f), COMMUTES, AsOperands, ALWAYS;
    /// Rounds once.
    Fma(f: Float) "fma" (a: Real(f), b: Real(f), c: Real(f)) -> Real(f), COMMUTES, AsOperands, ALWAYS;
    /// This, and all from `rcp` to `cos`, need only Vulkan's precision.
    FDiv(f: Float) "fdiv" (a: Real(f), b: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    /// If one operand is NaN, the other.
    FMin(f: Float) "fmin" (a: Real(f), b: Real(f)) -> Real(f), COMMUTES, AsOperands, ALWAYS;
    FMax(f: Float) "fmax" (a: Real(f), b: Real(f)) -> Real(f), COMMUTES, AsOperands, ALWAYS;
    /// This and `fabs` change one bit, and need not flush a denormal.
    FNeg(f: Float) "fneg" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    FAbs(f: Float) "fabs" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Floor(f: Float) "floor" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Ceil(f: Float) "ceil" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Trunc(f: Float) "trunc" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    RoundEven(f: Float) "round_even" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Rcp(f: Float) "rcp" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Rsq(f: Float) "rsq" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Sqrt(f: Float) "sqrt" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    /// From here to `cos` there is no `f64` form. Angles are in radians.
    Exp2(f: Float) "exp2" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Log2(f: Float) "log2" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Sin(f: Float) "sin" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    Cos(f: Float) "cos" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    /// From here to `utof` there is no `f16` form.
    Ldexp(f: Float) "ldexp" (value: Real(f), exponent: B32) -> Real(f), PURE, AsOperands, ALWAYS;
    /// In [0.5, 1) with the operand's sign; zeros, infinities and NaN stay, with exponent 0.
    FrexpMantissa(f: Float) "frexp_mantissa" (value: Real(f)) -> Real(f), PURE, AsOperands, ALWAYS;
    FrexpExponent(f: Float) "frexp_exponent" (value: Real(f)) -> B32, PURE, AsOperands, ALWAYS;
    /// Rounds toward zero. Out of range it gives some value.
    FToS(f: Float) "ftos" (value: Real(f)) -> B32, PURE, AsOperands, ALWAYS;
    FToU(f: Float) "ftou" (value: Real(f)) -> B32, PURE, AsOperands, ALWAYS;
    SToF(f: Float) "stof" (value: B32) -> Real(f), PURE, AsOperands, ALWAYS;
    UToF(f: Float) "utof" (value: B32) -> Real(f), PURE, AsOperands, ALWAYS;
    /// Between `f32` and either of the others, to nearest even.
    FConvert(from: Float, to: Float) "fconvert" (value: Real(from)) -> Real(to), PURE, AsOperands, ALWAYS;
    FCmp(f: Float, relation: Relation) "fcmp" (a: Real(f), b: Real(f)) -> Bool, PURE, AsOperands, ALWAYS;

    /// `imm` is added to the offset, and the sum does not wrap. Narrow loads zero-extend.
    Load(access: Access) "load" (base: Any, offset: B32) -> Any, READS, Special, ALWAYS;
    Store(access: Access) "store" (base: Any, offset: B32, data: Any) -> Void, WRITES, AsOperands, ALWAYS;
    /// Gives the old value. Relaxed, at device scope.
    Atomic(space: Space, atomic: Atomic) "atomic" (base: Any, offset: B32, data: Any) -> Int,
        READS | WRITES, Divergent, ALWAYS;
    /// The workgroup's waves wait for each other. It orders no memory by itself.
    Barrier "barrier" () -> Void, WRITES, AsOperands, ALWAYS;
    Fence(scope: Scope, order: Order, memory: Fenced) "fence" () -> Void, WRITES, AsOperands, ALWAYS;
    /// A count that never falls, and that all waves share. Accesses to memory stay on their side of it.
    ReadClock "read_clock" () -> B64, PINNED | WRITES, Uniform, ALWAYS;
    /// The bytes that the buffer's descriptor at this address covers.
    BufferSize "buffer_size" (buffer: B64) -> B32, READS, AsOperands, UNTIL_LOWERED;

    /// An image is its descriptor's address. The coordinates are a tuple of integers: x, y, z or
    /// layer, and sample, as far as `dim` has them, then the level if `imm` is 1. A cube's faces count
    /// as layers. Texels are tuples of four.
    ImageLoad(dim: Dim) "image_load" (image: Any, coordinates: Any) -> Any, READS, Divergent, ALWAYS;
    ImageStore(dim: Dim) "image_store" (image: Any, coordinates: Any, data: Any) -> Void, WRITES, AsOperands, ALWAYS;
    ImageAtomic(dim: Dim, atomic: Atomic) "image_atomic" (image: Any, coordinates: Any, data: Any) -> Int,
        READS | WRITES, Divergent, ALWAYS;
    /// Zero for a null descriptor. Sides are those of a level, counted from the view's first.
    ImageQuery(dim: Dim, query: Query) "image_query" (image: B64, level: B32) -> B32, READS, AsOperands, UNTIL_LOWERED;
    /// Filters at a level or with gradients, or gathers. `ir::Sample` reads the tuple and `imm`.
    Sample(dim: Dim) "sample" (image: Any, coordinates: Any, sampler: Any) -> Any, READS, Divergent, ALWAYS;
    /// The same, with the gradients of its coordinates across the quad.
    SampleImplicit(dim: Dim) "sample_implicit" (image: Any, coordinates: Any, sampler: Any) -> Any,
        READS | CONVERGENT | QUADS, Divergent, ALWAYS;
    /// A tuple of the level that `sample_implicit` would read, and of its level of detail before clamping.
    QueryLevel(dim: Dim) "query_level" (image: Any, coordinates: Any, sampler: Any) -> Any,
        READS | CONVERGENT | QUADS, Divergent, ALWAYS;

    /// The lanes where the condition holds.
    Ballot "ballot" (condition: Bool) -> LaneBits, CONVERGENT, Uniform, ALWAYS;
    /// From the first active lane.
    ReadFirst "read_first" (value: B32) -> B32, CONVERGENT, Uniform, ALWAYS;
    /// From a lane that all agree on.
    ReadLane "read_lane" (value: B32, lane: B32) -> B32, CONVERGENT, Uniform, ALWAYS;
    /// From a lane of each one's own choice.
    Shuffle "shuffle" (value: B32, lane: B32) -> B32, CONVERGENT, Special, ALWAYS;
    /// Combines the active lanes of each cluster of `imm` lanes, a power of two. The cluster of a
    /// prefix is the wave.
    Scan(extent: Extent, combine: Combine) "scan" (value: B32) -> B32, CONVERGENT, Special, ALWAYS;
    /// From a lane of the same quad. `imm` names it in two bits for each lane.
    QuadSwizzle "quad_swizzle" (value: B32) -> B32, CONVERGENT | QUADS, AsOperands, ALWAYS;
    /// `a * b + sum`, of 16 x 16 matrices that are spread over a whole wave. Lane `n` has row `n % 16` of
    /// `a` and that column of `b`, packed into tuples. Dword `i` of `sum` is that column's element in row
    /// `i * (lanes / 16) + n / 16`. `imm` holds `matrix` bits.
    MatrixProduct(factors: Factors) "matrix_product" (a: Any, b: Any, sum: Any) -> Any, CONVERGENT, Divergent, ALWAYS;

    /// The dword of a vertex attribute, or of a flat input, in the `Slot` that `imm` names.
    LoadInput "load_input" () -> B32, PURE, Divergent, ALWAYS;
    /// The `f32` in slot `imm` at vertex 0, moved by `i` toward vertex 1 and by `j` toward vertex 2.
    Interpolate "interpolate" (i: B32, j: B32) -> B32, PURE, Divergent, ALWAYS;
    /// The dword in slot `imm` at one of the primitive's vertices, in Vulkan's order. Points and lines repeat their last.
    LoadVertex(vertex: u8) "load_vertex" () -> B32, PURE, Divergent, ALWAYS;
    /// To slot `imm`. These stand together at the end of the body, which every lane reaches.
    StoreOutput "store_output" (value: B32) -> Void, HANDS_OVER, AsOperands, ALWAYS;
    /// For transform feedback; it stands among the outputs. `imm` is the buffer times 2^24, plus the offset.
    Capture "capture" (value: B32) -> Void, HANDS_OVER, AsOperands, ALWAYS;
    /// These lanes stop counting, and run on as helpers.
    Demote "demote" (condition: Bool) -> Void, HANDS_OVER, AsOperands, ALWAYS;
    /// Whether the lane lies outside its primitive, or has been demoted by now.
    IsHelper "is_helper" () -> Bool, PINNED, Divergent, ALWAYS;

    /// x86-64: from this lane of the same quad. The operand was computed while all lanes ran.
    QuadLane(lane: u8) "quad_lane" (value: B32) -> B32, PURE, AsOperands, ALWAYS;
    /// x86-64: likewise, where `imm` has two bits for each lane. The first two take from `low`, the others from `high`.
    QuadMix "quad_mix" (low: B32, high: B32) -> B32, PURE, Divergent, ALWAYS;
    /// x86-64: `count` times four dwords of each quad's primitive, from byte `imm` on. Each lane gets one of each four.
    /// `quads` is the address of the wave's, and `in_blocks` is as `Quad::IN_BLOCKS`.
    LoadPrimitive(count: u8) "load_primitive" (batch: B64, quads: B64, in_blocks: Bool) -> Any, READS, Divergent, ALWAYS;
    /// x86-64: likewise, four dwords from byte `imm` of the record of each vertex, and of the provoking one.
    LoadRecords "load_records" (batch: B64, quads: B64, in_blocks: Bool) -> Any, READS, Divergent, ALWAYS;
    /// x86-64: `bytes` for each lane, active or not, where each run of `lanes` lies end to end from its first's offset.
    LoadRuns(lanes: u8, bytes: u8) "load_runs" (base: B64, offset: B32) -> Any, READS, Divergent, ALWAYS;
    /// x86-64: likewise. Where two runs are in one place, the earlier stays.
    StoreRuns(lanes: u8, bytes: u8) "store_runs" (base: B64, offset: B32, data: Any) -> Void,
        WRITES | CONVERGENT, AsOperands, ALWAYS;
    /// x86-64: as `load_runs` of two dwords, where each two quads lie side by side.
    LoadStrips "load_strips" (base: B64, offset: B32) -> B32, READS, Divergent, ALWAYS;
    StoreStrips "store_strips" (base: B64, offset: B32, data: B32) -> Void, WRITES | CONVERGENT, AsOperands, ALWAYS;
    /// x86-64: for each byte of two by two texels, the weighted sum of its four values less 128. `weights` has
    /// those of the columns as bytes, twice over, and then those of the rows as words.
    FilterTexels "filter_texels" (texels: Any, weights: Any) -> Any, PINNED, Divergent, ALWAYS;
    /// x86-64: the same, of the texel at each of four offsets, or the two at each of two. All lanes read, active or not.
    FilterAt "filter_at" (base: B64, offsets: Any, weights: Any) -> Any, READS, Divergent, ALWAYS;

    /// AMD: loads from byte `imm` of a vertex buffer's record, converting from a format if one is given.
    Fetch(format: u8) "fetch" (buffer: Any, index: B32) -> Any, READS, Divergent, ONCE_LOWERED;
    /// AMD: a sample, with the texture unit's own tuple; `imm` says which instruction takes it.
    Filter(dim: Dim) "filter" (image: Any, coordinates: Any, sampler: Any) -> Any, READS, Divergent, ONCE_LOWERED;
    FilterQuads(dim: Dim) "filter_quads" (image: Any, coordinates: Any, sampler: Any) -> Any,
        READS | CONVERGENT | QUADS, Divergent, ONCE_LOWERED;
    /// AMD: where a direction meets a cube.
    Cube(part: CubePart) "cube" (x: B32, y: B32, z: B32) -> B32, PURE, AsOperands, ONCE_LOWERED;
}

impl Op {
    #[inline(always)]
    pub fn has_list(self) -> bool {
        self.effects().has(LIST)
    }

    #[inline]
    pub fn is_opener(self) -> bool {
        matches!(self, Self::Block | Self::Loop | Self::If)
    }

    #[inline(always)]
    pub fn is_control(self) -> bool {
        self.effects().has(REGION)
    }

    #[inline]
    pub fn is_convergent(self) -> bool {
        self.effects().has(CONVERGENT)
    }

    #[inline]
    pub fn needs_quads(self) -> bool {
        self.effects().has(QUADS)
    }

    #[inline]
    pub fn touches_memory(self) -> bool {
        self.effects().has(READS.and(WRITES))
    }

    #[inline]
    pub fn writes_memory(self) -> bool {
        self.effects().has(WRITES)
    }

    /// Whether its value is a function of one lane's operands, and it can run anywhere.
    #[inline(always)]
    pub fn is_arithmetic(self) -> bool {
        self.effects().is_pure()
    }

    /// Whether it reads the slot that `imm` names.
    #[inline]
    pub fn reads_slot(self) -> bool {
        matches!(self, Self::LoadInput | Self::Interpolate | Self::LoadVertex(_))
    }

    #[inline]
    pub fn commutes(self) -> bool {
        self.effects().has(COMMUTES)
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
