//! VALU instructions.

use smallvec::SmallVec;

use super::{Origin, Part, Reg, Scalar};
use crate::alu::{Kernel, Spread, Type};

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
    pub exchange: Exchange,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exchange {
    /// `quad_perm`, which derivatives are made of.
    Quad,
    Wide,
    /// The first step of an interpolation also takes its third source from each quad's first lane.
    Parameter {
        routes_addend: bool,
    },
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

/// WMMA: D = A × B + C.
pub struct MatrixOp {
    pub dst: Reg,
    /// Where the elements of C and D are.
    pub part: Part,
    pub factors: [Factor; 2],
    pub addend: Origin,
    /// Of A and B.
    pub element: Element,
    pub result: Element,
    pub abs_addend: bool,
    pub negate_addend: bool,
    pub saturates: bool,
}

#[derive(Clone, Copy)]
pub struct Factor {
    pub reg: Reg,
    /// The sign bits to change in each dword.
    pub flip: u32,
    pub is_signed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    I4,
    I8,
    F16,
    Bf16,
    I32,
    F32,
}

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Self::I4 => 4,
            Self::I8 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::I32 | Self::F32 => 32,
        }
    }
}
