//! The back ends.

mod amd;
mod cpu;
mod queries;

pub use amd::serves;
pub use cpu::{Levels, RoutineKey, Rows, Step, X86, parts::chain};

use crate::layout::Arguments;
use crate::machine::Backend;
use crate::{Binary, Metadata, Options, Part, Result, Stage, State, Target};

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

/// The part that a shader which meets this state most likely lacks. x86-64's depend on too much of the shader to guess.
pub fn likely_part(
    stage: Stage,
    options: &Options,
    arguments: Option<&Arguments>,
    state: &State,
) -> Result<Option<Part>> {
    options.target.is_gpu().then(|| amd::likely_part(stage, options, arguments, state)).transpose()
}

/// Completes a shader with what `Compiler::compile_part` made for its `Metadata::missing_part`. The result's bytes
/// are left to `joined_bytes`.
pub fn join(shader: &Binary, part: &Binary) -> Binary {
    if shader.metadata.target.is_gpu() { amd::join(shader, part) } else { cpu::parts::join(shader, part) }
}

pub fn joined_bytes(shader: &Binary, part: &Binary) -> Vec<u8> {
    if shader.metadata.target.is_gpu() {
        amd::joined_bytes(shader, part)
    } else {
        cpu::parts::joined_bytes(shader, part)
    }
}

/// Lets a fragment shader find the varyings of a vertex shader that was compiled apart. x86-64 has fixed places.
pub fn connect(vertex: &Metadata, fragment: &mut Metadata) {
    if vertex.target.is_gpu() {
        amd::connect(vertex, fragment);
    }
}
