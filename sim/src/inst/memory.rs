//! Loads, stores and atomics.

use smallvec::SmallVec;

use super::{ImageAction, ImageOp, Part, Reg, Scalar};
use crate::alu::Atomic;

pub enum MemoryOp {
    Scalar(ScalarLoad),
    /// The REALTIME message, which returns as a scalar load does.
    RealTime {
        dst: Reg,
        dwords: usize,
    },
    Lds(LdsOp),
    Permute(Permute),
    Global(FlatOp),
    Scratch(FlatOp),
    Buffer(BufferOp),
    Image(ImageOp),
}

impl MemoryOp {
    /// Whether it changes a buffer, an image or global memory.
    #[inline(always)]
    pub fn writes_memory(&self) -> bool {
        match self {
            Self::Global(FlatOp { transfer, .. })
            | Self::Buffer(BufferOp { action: BufferAction::Raw(transfer), .. }) => {
                !matches!(transfer, Transfer::Load(_))
            }
            Self::Buffer(op) => matches!(op.action, BufferAction::FormatStore(_)),
            Self::Image(op) => matches!(op.action, ImageAction::Store(_) | ImageAction::Atomic(_)),
            Self::Scalar(_) | Self::RealTime { .. } | Self::Lds(_) | Self::Permute(_) | Self::Scratch(_) => false,
        }
    }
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
    /// GLC.
    pub is_coherent: bool,
}

pub struct BufferOp {
    pub descriptor: Reg,
    pub index: Option<Reg>,
    pub voffset: Option<Reg>,
    pub soffset: Scalar,
    pub offset: u32,
    /// MTBUF's, in place of the descriptor's.
    pub format: Option<u32>,
    /// GLC.
    pub is_coherent: bool,
    pub action: BufferAction,
}

#[derive(Clone, Copy)]
pub enum BufferAction {
    Raw(Transfer),
    FormatLoad(Channels),
    FormatStore(Channels),
}
