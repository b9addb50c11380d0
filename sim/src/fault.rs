//! Why a run stopped.

/// A broken rule, and the instruction that broke it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{mnemonic} at {offset:#x}: {kind}: {detail} ({work}, wave {wave})")]
pub struct Fault {
    pub kind: FaultKind,
    /// Bytes from the start of the program.
    pub offset: u32,
    pub mnemonic: &'static str,
    pub work: Work,
    pub wave: u32,
    pub detail: String,
}

/// What a group of waves was working on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Work {
    #[error("workgroup {0:?}")]
    Workgroup([u32; 3]),
    #[error("vertices from {first} of instance {instance}")]
    Vertices { first: u32, instance: u32 },
    #[error("pixels from {first:?}")]
    Pixels { first: [u32; 2] },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("missing or weak wait")]
    Wait,
    #[error("hazard")]
    Hazard,
    #[error("use of poison")]
    Poison,
    #[error("bad access")]
    Access,
    #[error("register past the declared count")]
    Register,
    #[error("illegal operand")]
    Operand,
    #[error("bad export")]
    Export,
    #[error("misuse of helper lanes")]
    Helper,
    #[error("the host is out of memory")]
    OutOfMemory,
    #[error("step limit")]
    StepLimit,
    #[error("unsupported")]
    Unsupported,
}

/// Instruction sequences that the hardware gets wrong without noticing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("trans use")]
    TransUse,
    #[error("partial forwarding")]
    PartialForwarding,
    #[error("mask write")]
    MaskWrite,
    #[error("cmpx before permlane")]
    CmpxPermlane,
    #[error("mad forwarding")]
    MadForwarding,
    #[error("two passes")]
    TwoPasses,
    #[error("scratch carry")]
    ScratchCarry,
    #[error("long clause")]
    LongClause,
    #[error("early VGPR release")]
    EarlyRelease,
    #[error("VOPD scalars")]
    DualScalars,
    #[error("few SGPRs")]
    FewSgprs,
    #[error("parameter load")]
    ParameterLoad,
    #[error("WMMA")]
    Wmma,
    #[error("export priority")]
    ExportPriority,
}

/// A fault that does not know its place yet.
#[derive(Clone, Debug)]
pub(crate) struct Trap {
    pub kind: FaultKind,
    pub detail: String,
}

/// Boxed, so that success is a null pointer in a register.
pub(crate) type Result<T = (), E = Box<Trap>> = std::result::Result<T, E>;

#[cold]
pub(crate) fn new_trap(kind: FaultKind, detail: std::fmt::Arguments) -> Box<Trap> {
    Box::new(Trap { kind, detail: detail.to_string() })
}

/// An `Err` with a [`FaultKind`] and a formatted detail.
macro_rules! trap {
    ($kind:ident, $($detail:tt)+) => {
        Err($crate::fault::new_trap($crate::FaultKind::$kind, format_args!($($detail)+)))
    };
}

/// Returns a trap unless the condition holds.
macro_rules! require {
    ($condition:expr, $($trap:tt)+) => {
        if !$condition {
            return $crate::fault::trap!($($trap)+);
        }
    };
}

pub(crate) use {require, trap};
