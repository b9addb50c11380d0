//! A gfx1100 compute simulator that is stricter than the hardware.
//!
//! [`Program::new`] decodes machine code, and [`run`] dispatches it over a [`Memory`]. The result is a [`Report`],
//! or a [`Fault`] that names the first instruction to break a rule. `docs/simulator.md` lists the rules.
//!
//! The simulator is evidence about the compiler, so it shares no code with it.

mod alu;
mod check;
mod config;
mod decode;
mod dispatch;
mod exec;
mod fault;
mod inst;
mod memory;
mod program;
mod report;
mod texture;

pub use config::{Config, Dispatch};
pub use dispatch::run;
pub use fault::{Fault, FaultKind, Hazard};
pub use memory::Memory;
pub use program::{Program, ProgramError, ProgramInfo};
pub use report::Report;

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
