//! Why a run stopped.

/// A broken rule, and the instruction that broke it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{mnemonic} at {offset:#x}: {kind}: {detail} (workgroup {group:?}, wave {wave})")]
pub struct Fault {
    pub kind: FaultKind,
    /// Bytes from the start of the program.
    pub offset: u32,
    pub mnemonic: &'static str,
    pub group: [u32; 3],
    pub wave: u32,
    pub detail: String,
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
    #[error("step limit")]
    StepLimit,
    #[error("unsupported")]
    Unsupported,
}
