//! The back ends.

mod amd;
mod cpu;
mod queries;

pub use cpu::{Levels, RoutineKey};

use crate::machine::Backend;
use crate::{Binary, Part, Result, State, Target};

pub use amd::{connect, join};

#[derive(Default)]
pub struct Backends {
    amd: amd::Rdna3,
    pub cpu: cpu::X86,
}

impl Backends {
    pub fn compile_part(&mut self, part: &Part, state: &State) -> Result<Binary> {
        self.amd.compile_part(part, state)
    }

    pub fn of(&mut self, target: Target) -> &mut dyn Backend {
        if target.is_gpu() { &mut self.amd } else { &mut self.cpu }
    }
}
