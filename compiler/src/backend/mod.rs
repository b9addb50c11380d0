//! The back ends.

mod amd;
mod cpu;
mod queries;

pub use cpu::{Levels, RoutineKey, Rows, Step, X86, parts::chain};

use crate::machine::Backend;
use crate::{Binary, Metadata, Target};

#[derive(Default)]
pub struct Backends {
    pub amd: amd::Rdna3,
    pub cpu: cpu::X86,
}

impl Backends {
    pub fn of(&mut self, target: Target) -> &mut dyn Backend {
        if target.is_gpu() { &mut self.amd } else { &mut self.cpu }
    }
}

/// Completes a shader with what `Compiler::compile_part` made for its `Metadata::missing_part`.
pub fn join(shader: &Binary, part: &Binary) -> Binary {
    if shader.metadata.target.is_gpu() { amd::join(shader, part) } else { cpu::parts::join(shader, part) }
}

/// Lets a fragment shader find the varyings of a vertex shader that was compiled apart. x86-64 has fixed places.
pub fn connect(vertex: &Metadata, fragment: &mut Metadata) {
    if vertex.target.is_gpu() {
        amd::connect(vertex, fragment);
    }
}
