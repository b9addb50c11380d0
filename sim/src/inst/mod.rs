//! Decoded instructions: what each does, and which registers it touches.

mod graphics;
mod image;
mod memory;
mod register;
mod vector;

pub use graphics::*;
pub use image::*;
pub use memory::*;
pub use register::*;
pub use vector::*;

use crate::Hazard;
use crate::alu::{ScalarDef, VectorDef};
use crate::check::Timing;
use crate::fault::Trap;

pub struct Inst {
    pub offset: u32,
    pub mnemonic: &'static str,
    pub unit: Unit,
    pub uses: Uses,
    pub timing: Timing,
    /// A hazard that the instruction has all by itself.
    pub flaw: Option<Hazard>,
    /// The `expcnt` that an interpolation waits for before it starts.
    pub wait_exp: Option<u8>,
    pub op: Op,
}

impl Inst {
    /// The registers that it owns until its counter says that it has finished.
    #[inline(always)]
    pub fn held(&self) -> &RegSet {
        if matches!(self.unit, Unit::Export(_)) { &self.uses.all } else { &self.uses.written }
    }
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
    Parameter,
    Export(Target),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Full,
    Quarter,
    Double,
    Trans,
    DoubleTrans,
    Matrix,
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
    /// GS_ALLOC_REQ.
    Allocate,
    /// `buffer_gl0_inv`.
    Invalidate,
    SetPriority(u32),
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
    GetRegister {
        register: HardwareRegister,
        dst: Reg,
        shift: u32,
        bits: u32,
    },
    Scalar(ScalarOp),
    ScalarFloat(ScalarFloatOp),
    /// Two operations both read before either writes: VOPD, packed math and swaps.
    Vector {
        ops: Box<[VectorOp]>,
        dpp: Option<Box<Dpp>>,
    },
    Lane(LaneOp),
    Indexed(IndexedMove),
    Matrix(MatrixOp),
    Memory(MemoryOp),
    Parameter(ParameterLoad),
    Export(Export),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HardwareRegister {
    Mode,
    ShaderCycles,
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
    pub exp: Option<usize>,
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

pub struct ScalarFloatOp {
    pub def: &'static VectorDef,
    pub sources: [Scalar; 3],
    pub reads_high_half: bool,
    /// SCC, for a compare.
    pub dst: Reg,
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
