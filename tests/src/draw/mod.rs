//! Runs a vertex and a fragment shader on quads that the test chooses, with no rasterizer.
//!
//! The quads lie side by side along the top of the picture, and fill waves in that order. Primitive *n* has the vertices 3*n* to 3*n* + 2, and in
//! all of them i and j are a place's x and y over `SPAN`.

mod native;
mod simulated;

pub use simulated::{fragment_shader, vertex_shader};

use crate::harness::{Failure, Job, Machine, can_run};
use crate::stages::Stages;
use wavejit_compiler::format::Numeric;
use wavejit_compiler::state::{Channels, Color};
use wavejit_compiler::{Binary, GraphicsRequest, Layout, Options, Request, State, Target};
use wavejit_sim::Config;

/// Powers of two, which keep interpolation exact.
pub const SPAN: [u32; 2] = [64, 4];

/// Each byte of a pixel that nothing has written.
pub const BACKGROUND: u8 = 0xdd;

/// Four 32-bit integers.
pub const PIXEL_BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Quad {
    /// A bit for each pixel, row by row.
    pub coverage: u8,
    pub primitive: u32,
}

#[derive(Clone, Debug)]
pub struct Draw {
    pub vertex: Vec<u8>,
    /// The fragment shader, and the resources of both.
    pub job: Job,
    pub quads: Vec<Quad>,
    pub state: State,
}

/// A pipeline with no vertex buffers, and this many attachments of integers.
pub fn state(attachments: usize) -> State {
    let format = Channels { bits: [32; 4], numeric: Numeric::Uint, order: Channels::RGBA };
    let color = |location: usize| (location < attachments).then_some(Color { format, write_mask: 15, blend: None });
    let mut state = State::default();
    (state.draws_points, state.linked_later, state.colors) = (false, false, Some(std::array::from_fn(color)));
    state
}

impl Draw {
    pub fn stages<'a>(&'a self, layout: &'a Layout, options: Options) -> Stages<'a> {
        let fragment = self.job.request(layout, options);
        let vertex = Request { module: &self.vertex, ..fragment };
        Stages::Graphics(GraphicsRequest { vertex: Some(vertex), fragment: Some(fragment), state: &self.state })
    }

    /// Returns the buffers as the draw left them, and then the picture: each pixel's attachments, quad by quad.
    pub fn execute(&self, binaries: &[Binary], config: &Config) -> Result<Vec<Vec<u8>>, Failure> {
        let [vertex, fragment] = binaries else { panic!("a draw has two stages") };
        match vertex.metadata.target.is_gpu() {
            true => self.simulate(vertex, fragment, config),
            false => Ok(self.run_natively(vertex, fragment)),
        }
    }

    pub fn run(&self, options: Options, config: &Config) -> Result<Vec<Vec<u8>>, Failure> {
        self.execute(&self.stages(&self.job.layout(), options).compile()?, config)
    }

    fn attachments(&self) -> usize {
        self.state.colors.iter().flatten().flatten().count()
    }

    fn primitives(&self) -> u32 {
        self.quads.iter().map(|quad| quad.primitive + 1).max().unwrap_or(0)
    }

    fn vertex_indices(&self) -> Vec<u32> {
        (0..3 * self.primitives()).collect()
    }
}

/// One target of each kind that can draw here.
pub fn targets() -> Vec<Target> {
    Target::KINDS.into_iter().filter(|&target| can_draw(target)).collect()
}

/// Draws are not emulated, so they need a CPU with the target's instructions.
pub fn can_draw(target: Target) -> bool {
    can_run(target) && Machine::of(target) != Machine::Emulated
}
