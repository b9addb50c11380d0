//! A gfx1100 compute simulator that is stricter than the hardware. See `docs/simulator.md`.

mod config;
mod fault;
mod memory;
mod program;
mod report;

pub use config::{Config, Dispatch};
pub use fault::{Fault, FaultKind};
pub use memory::Memory;
pub use program::{Program, ProgramError, ProgramInfo};
pub use report::Report;

pub fn run(_: &Program, _: &Dispatch, _: &Memory, _: &Config) -> Result<Report, Fault> {
    let detail = "no instruction is implemented yet".into();
    Err(Fault { kind: FaultKind::Unsupported, offset: 0, mnemonic: "", group: [0; 3], wave: 0, detail })
}
