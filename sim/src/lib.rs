//! An RDNA3 simulator that is stricter than the hardware.
//!
//! [`Program`], [`VertexShader`] and [`FragmentShader`] decode machine code, and run it over a [`Memory`] from the
//! register values that a driver would program. A run ends with a [`Report`], or with a [`Fault`] that names the first
//! instruction to break a rule. `docs/simulator.md` lists the rules.
//!
//! The simulator is evidence about the compiler, so it shares no code with it.

mod alu;
mod check;
mod chip;
mod code;
mod compute;
mod config;
mod decode;
mod exec;
mod fault;
mod float_state;
mod fragment;
mod inst;
mod memory;
mod report;
mod schedule;
mod texture;
mod vertex;

pub use chip::Chip;
pub use code::ProgramError;
pub use compute::{Dispatch, Program, ProgramInfo, run};
pub use config::Config;
pub use exec::ATTRIBUTE_RING;
pub use fault::{Fault, FaultKind, Hazard, Work};
pub use fragment::{Fragment, FragmentRegisters, FragmentShader, Interpolants, Quad, Quads, Shape};
pub use memory::Memory;
pub use report::Report;
pub use vertex::{Vertex, VertexOutputs, VertexRegisters, VertexShader, Vertices};

/// Bits `high` down to `low` of `word`, as the ISA guide writes fields.
const fn field(word: u32, high: u32, low: u32) -> u32 {
    (word << (31 - high)) >> (31 - high + low)
}

const fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 != 0
}

/// Extends the sign of the low `bits` bits.
const fn signed(word: u32, bits: u32) -> i32 {
    ((word << (32 - bits)) as i32) >> (32 - bits)
}

/// The mask of a wave's first `count` lanes.
const fn first_lanes(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}
