//! The back ends.

mod amd;
mod cpu;
mod images;

use crate::Target;
use crate::machine::Backend;

#[derive(Default)]
pub struct Backends {
    amd: amd::Rdna3,
    cpu: cpu::X86,
}

impl Backends {
    pub fn of(&mut self, target: Target) -> &mut dyn Backend {
        if target.is_gpu() { &mut self.amd } else { &mut self.cpu }
    }
}
