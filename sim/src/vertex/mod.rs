//! The vertex stage: NGG groups in passthrough mode.

mod attributes;
mod exports;
mod launch;
mod registers;

pub use attributes::{Attributes, Slots};
use launch::{Batch, GROUP_LANES};
use registers::Vector;
pub use registers::{VertexOutputs, VertexRegisters};

use crate::code::Code;
use crate::float_state::with_default_floats;
use crate::schedule::Runner;
use crate::{Chip, Config, Fault, Memory, ProgramError, Report};

/// The vertices of one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vertices<'a> {
    /// SPI_SHADER_PGM_LO_GS and HI, which arrive in s\[0:1\].
    pub ring_table: u64,
    /// Values for s8 and on.
    pub user_sgprs: &'a [u32],
    /// Each vertex's index and instance, without the draw's bases.
    pub indices: &'a [u32],
    pub instances: &'a [u32],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vertex {
    pub position: [f32; 4],
    pub point_size: f32,
    pub layer: u32,
    pub viewport: u32,
    pub distances: [f32; 8],
    /// What it stored to the attribute ring, in a form that only a [`Quad`](crate::Quad) has a use for.
    pub attributes: Vec<u32>,
}

/// Decoded once, for any number of runs on any threads.
pub struct VertexShader {
    code: Code,
    registers: VertexRegisters,
    vectors: Vec<Vector>,
}

impl VertexShader {
    pub fn new(chip: Chip, bytes: &[u8], registers: VertexRegisters) -> Result<Self, ProgramError> {
        Ok(Self { vectors: registers.vectors()?, code: Code::new(bytes, registers.setup(chip)?), registers })
    }

    pub fn outputs(&self) -> VertexOutputs {
        self.registers.outputs()
    }

    /// Shades any number of vertices.
    ///
    /// # Panics
    /// If there are not as many instances as indices.
    pub fn run(&self, vertices: &Vertices, memory: &Memory, config: &Config) -> Result<(Vec<Vertex>, Report), Fault> {
        let count = vertices.indices.len();
        assert_eq!(count, vertices.instances.len());
        with_default_floats(|| {
            let (mut runner, mut shaded) = (Runner::new(&self.code, memory, config), Vec::with_capacity(count));
            for first in (0..count).step_by(GROUP_LANES) {
                let batch = Batch::new(vertices, first..count.min(first + GROUP_LANES));
                self.launch(&mut runner, &batch)?;
                runner.finish(first as u64)?;
                self.collect(&runner, &batch, &mut shaded)?;
            }
            Ok((shaded, runner.report))
        })
    }
}
