//! Decoded instructions: what each does, and which registers it touches.

use std::fmt;

use smallvec::SmallVec;

use crate::Hazard;
use crate::alu::{Atomic, Kernel, ScalarDef, Spread, Type};
use crate::check::Timing;
use crate::fault::Trap;

/// A register, numbered as source operands are encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reg(pub u16);

impl Reg {
    pub const VCC: Self = Self(106);
    pub const NULL: Self = Self(124);
    pub const M0: Self = Self(125);
    pub const EXEC: Self = Self(126);
    pub const SCC: Self = Self(253);
    pub const COUNT: usize = 512;

    pub fn vgpr(number: u32) -> Self {
        Self(256 + number as u16)
    }

    pub fn is_vgpr(self) -> bool {
        self.0 >= 256
    }

    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u16)
    }

    /// The position among all registers.
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    /// The position in its own file.
    pub fn number(self) -> usize {
        usize::from(self.0 as u8)
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.0 {
            106 => "vcc_lo",
            107 => "vcc_hi",
            125 => "m0",
            126 => "exec_lo",
            127 => "exec_hi",
            253 => "scc",
            256.. => return write!(f, "v{}", self.number()),
            number => return write!(f, "s{number}"),
        })
    }
}

pub type RegList = SmallVec<[Reg; 8]>;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct RegSet([u64; Reg::COUNT / 64]);

impl RegSet {
    pub fn insert(&mut self, reg: Reg) {
        self.0[reg.index() / 64] |= 1 << (reg.index() % 64);
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }

    #[inline(always)]
    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= !b);
    }

    #[inline(always)]
    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | a & b) != 0
    }
}

pub struct Inst {
    pub offset: u32,
    pub mnemonic: &'static str,
    pub unit: Unit,
    pub uses: Uses,
    pub timing: Timing,
    /// A hazard that the instruction has all by itself.
    pub flaw: Option<Hazard>,
    pub op: Op,
}

/// The registers that an instruction names or implies, less the EXEC that masks its lanes.
#[derive(Default)]
pub struct Uses {
    pub reads: RegList,
    pub writes: RegList,
    pub all: RegSet,
    pub written: RegSet,
    /// A bit for each of s0 to EXEC_HI.
    pub scalar_reads: u128,
    pub scalar_writes: u128,
    pub mask_reads: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Unit {
    /// Waits, hints, barriers and messages.
    Control,
    Branch,
    Salu,
    Valu(Rate),
    Smem,
    Lds,
    Vmem(Returns),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Full,
    Quarter,
    Double,
    Trans,
    DoubleTrans,
}

impl Rate {
    pub fn is_trans(self) -> bool {
        matches!(self, Self::Trans | Self::DoubleTrans)
    }
}

/// The path on which a vector memory instruction's result comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Nothing,
    Plain,
    Sampled,
}

#[repr(u8)]
pub enum Op {
    /// The instruction is unknown or illegal.
    Trap(Box<Trap>),
    Nop,
    End,
    Barrier,
    ReleaseVgprs,
    Wait(Counts),
    /// `s_waitcnt_depctr`.
    WaitAlu(u32),
    /// `s_delay_alu`.
    Delay(u32),
    /// `target` is a byte offset while decoding, and then an instruction's index.
    Branch {
        condition: Condition,
        target: usize,
    },
    /// Saves the next instruction's address, and jumps to another.
    Jump {
        link: Option<Reg>,
        target: Option<Reg>,
    },
    SetMode {
        value: Scalar,
        shift: u32,
        bits: u32,
    },
    GetMode {
        dst: Reg,
        shift: u32,
        bits: u32,
    },
    Scalar(ScalarOp),
    /// Two operations both read before either writes: VOPD, packed math and swaps.
    Vector {
        ops: Box<[VectorOp]>,
        dpp: Option<Box<Dpp>>,
    },
    Lane(LaneOp),
    Indexed(IndexedMove),
    Memory(MemoryOp),
}

pub enum MemoryOp {
    Scalar(ScalarLoad),
    Lds(LdsOp),
    Permute(Permute),
    Global(FlatOp),
    Scratch(FlatOp),
    Buffer(BufferOp),
    Image(ImageOp),
}

/// `movrel`: a move whose source or destination is offset by M0.
pub struct IndexedMove {
    pub dst: Reg,
    pub src: Origin,
    pub index_dst: bool,
    pub index_src: bool,
    pub dwords: usize,
}

/// How many operations each counter may still have outstanding.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub vm: Option<usize>,
    pub vs: Option<usize>,
    pub lgkm: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Zero(Scalar),
    NonZero(Scalar),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Constant(u64),
    Word(Reg),
    Pair(Reg),
}

pub struct ScalarOp {
    pub def: &'static ScalarDef,
    pub sources: [Scalar; 2],
    pub dst: Option<Reg>,
}

/// In the `saveexec` family the result goes to EXEC, and the destination gets the old EXEC or the new.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SavedExec {
    Old,
    New,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Scalar(Scalar),
    Vgpr(Reg),
}

/// The part of a VGPR that a value occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Word,
    Low,
    High,
}

impl Part {
    pub fn half(high: bool) -> Self {
        if high { Self::High } else { Self::Low }
    }

    pub fn bits(self) -> u32 {
        if self == Self::Word { u32::MAX } else { 0xffff << self.shift() }
    }

    pub fn shift(self) -> u32 {
        if self == Self::High { 16 } else { 0 }
    }
}

/// A VALU operand.
#[derive(Clone, Copy)]
pub struct Source {
    pub origin: Origin,
    pub ty: Type,
    /// For each half of the value, whether it comes from the register's high half.
    pub halves: [bool; 2],
    /// `abs` and `neg`, as bits of the value's top word.
    pub clear: u32,
    pub flip: u32,
    /// `v_fma_mix`: the register holds an f16, and the operation wants an f32.
    pub widen: bool,
    pub shortcut: Shortcut,
}

/// The common sources, which need none of the above.
#[derive(Clone, Copy)]
pub enum Shortcut {
    None,
    Vgpr(Reg),
    LowHalf(Reg),
    Sgpr(Reg),
    Constant(u32),
}

pub struct VectorOp {
    pub kernel: &'static Kernel,
    /// Replaces `kernel` unless rounding is to nearest.
    pub directed: Option<&'static Kernel>,
    pub spread: Spread,
    pub sources: SmallVec<[Source; 3]>,
    pub dst: Option<(Reg, Part)>,
    pub mask_in: Option<Scalar>,
    pub mask_out: Option<Reg>,
    pub clamp: bool,
    /// The output modifier's factor.
    pub scale: Option<f32>,
}

/// Which lane each of 32 lanes reads its first source from.
pub struct Dpp {
    /// `Dpp::NOWHERE` is out of range.
    pub from: [u8; 32],
    pub enabled: u64,
    pub fetch_inactive: bool,
    /// A lane without a source reads zero, instead of sitting out.
    pub bound_control: bool,
}

impl Dpp {
    pub const NOWHERE: u8 = u8::MAX;
}

pub enum LaneOp {
    /// `v_nop`, which hazard rules treat unlike other VALUs.
    Nop,
    /// Without `lane`, the first active one.
    Read {
        dst: Reg,
        src: Reg,
        lane: Option<Scalar>,
    },
    Write {
        dst: Reg,
        value: Scalar,
        lane: Scalar,
    },
    Permute16 {
        mov: Box<VectorOp>,
        selects: [Scalar; 2],
        across: bool,
        fetch_inactive: bool,
        bound_control: bool,
    },
    SwapHalves {
        dst: Reg,
        src: Reg,
    },
}

pub struct ScalarLoad {
    pub dst: Reg,
    pub dwords: usize,
    /// An address, or with `is_buffer` a descriptor.
    pub base: Reg,
    pub is_buffer: bool,
    pub offset: i32,
    pub soffset: Scalar,
}

/// The data of a plain load or store.
#[derive(Clone, Copy)]
pub struct Data {
    pub reg: Reg,
    pub bytes: usize,
    pub signed: bool,
    pub part: Part,
}

impl Data {
    pub fn dwords(self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// The bits of each dword that are moved, counted from the lowest.
    pub fn bits(self) -> u32 {
        u32::MAX >> self.spare_bits()
    }

    /// Widens a loaded byte or short, whatever the bits above it hold.
    #[inline(always)]
    pub fn extend(self, word: u32) -> u32 {
        if self.signed { ((word << self.spare_bits()) as i32 >> self.spare_bits()) as u32 } else { word & self.bits() }
    }

    fn spare_bits(self) -> u32 {
        32 - 8 * self.bytes.min(4) as u32
    }
}

#[derive(Clone, Copy)]
pub struct AtomicData {
    pub op: Atomic,
    pub dwords: usize,
    pub value: Reg,
    /// The comparand, or the bits that `mskor` sets.
    pub second: Option<Reg>,
    pub returns: Option<Reg>,
}

#[derive(Clone, Copy)]
pub enum Transfer {
    Load(Data),
    Store(Data),
    Atomic(AtomicData),
}

impl Transfer {
    pub fn bytes(self) -> usize {
        match self {
            Self::Load(data) | Self::Store(data) => data.bytes,
            Self::Atomic(atomic) => 4 * atomic.dwords,
        }
    }
}

/// The channels that a formatted load or store moves, in consecutive registers or halves of them.
#[derive(Clone, Copy)]
pub struct Channels {
    pub reg: Reg,
    pub mask: u32,
    /// Where the first channel is. Unless that is a whole word, all are 16 bits wide.
    pub first: Part,
}

impl Channels {
    pub fn dwords(self) -> usize {
        let count = self.mask.count_ones() as usize;
        if self.first == Part::Word { count } else { count.div_ceil(2) }
    }

    /// Each channel with its place.
    pub fn places(self) -> impl Iterator<Item = (usize, Reg, Part)> {
        (0..4).filter(move |channel| self.mask >> channel & 1 != 0).enumerate().map(move |(i, channel)| {
            match self.first {
                Part::Word => (channel, self.reg.plus(i), Part::Word),
                first => (channel, self.reg.plus(i / 2), Part::half(i % 2 == 1 || first == Part::High)),
            }
        })
    }
}

pub struct LdsOp {
    pub address: Reg,
    /// Each with its offset. The `2addr` forms have two.
    pub transfers: SmallVec<[(u32, Transfer); 2]>,
}

/// Lane exchanges that use the LDS crossbar but none of its memory.
pub struct Permute {
    pub dst: Reg,
    pub src: Reg,
    pub pattern: Pattern,
}

pub enum Pattern {
    Swizzle([u8; 32]),
    Gather { address: Reg, offset: u32 },
    Scatter { address: Reg, offset: u32 },
}

/// The address is the sum of the parts that are there.
pub struct FlatOp {
    pub base: Option<Scalar>,
    /// A pair, in a global access without `base`.
    pub address: Option<Reg>,
    pub offset: i32,
    pub transfer: Transfer,
}

pub struct BufferOp {
    pub descriptor: Reg,
    pub index: Option<Reg>,
    pub voffset: Option<Reg>,
    pub soffset: Scalar,
    pub offset: u32,
    pub action: BufferAction,
}

#[derive(Clone, Copy)]
pub enum BufferAction {
    Raw(Transfer),
    FormatLoad(Channels),
    FormatStore(Channels),
}

pub struct ImageOp {
    pub descriptor: Reg,
    pub dim: Dim,
    /// In order: offsets, depth reference, gradients, coordinates, level; each if the instruction has it.
    pub address: RegList,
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
}

impl Dim {
    /// Axes along which texels have neighbours.
    pub fn axes(self) -> usize {
        match self {
            Self::Line | Self::LineArray => 1,
            Self::Plane | Self::PlaneArray | Self::Cube => 2,
            Self::Volume => 3,
        }
    }

    pub fn is_layered(self) -> bool {
        matches!(self, Self::Cube | Self::LineArray | Self::PlaneArray)
    }

    pub fn coordinates(self) -> usize {
        self.axes() + usize::from(self.is_layered())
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
    pub compares: bool,
    pub unnormalized: bool,
    /// `gather4`, of this channel.
    pub gather: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lod {
    Zero,
    Explicit,
    Gradients,
    ClampedGradients,
}
