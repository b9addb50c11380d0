//! The fragment stage.

mod exports;
mod formats;
mod launch;
mod order;
mod parameters;
mod registers;

use formats::Targets;
pub use order::Shape;
pub use registers::FragmentRegisters;

use crate::code::Code;
use crate::float_state::with_default_floats;
use crate::schedule::Runner;
use crate::{Chip, Config, Fault, Memory, ProgramError, Report};

/// The quads of one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quads<'a> {
    /// Values for s0 and on.
    pub user_sgprs: &'a [u32],
    /// Each sample's place, in pixels from a pixel's top left corner. There are at most eight.
    pub sample_positions: &'a [[f32; 2]],
    pub quads: &'a [Quad<'a>],
}

/// Two by two pixels of one primitive, numbered row by row.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quad<'a> {
    /// The first pixel.
    pub x: u32,
    pub y: u32,
    /// Bit `4 * sample + pixel`.
    pub coverage: u32,
    /// With sample shading, the sample to shade.
    pub sample: Option<u32>,
    pub shape: Shape,
    /// [`Vertex::attributes`](crate::Vertex::attributes), in the primitive's order. Points and lines repeat their last.
    pub attributes: [&'a [u32]; 3],
    /// PROVOKING_VTX_LAST.
    pub last_provokes: bool,
    pub primitive_id: u32,
    pub is_front: bool,
    pub layer: u32,
}

/// A primitive at one place. An attribute with the values a, b and c at its vertices is a + i (b - a) + j (c - a)
/// there. A point's i and j are its coordinates s and t.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interpolants {
    pub depth: f32,
    pub inverse_w: f32,
    /// i and j.
    pub perspective: [f32; 2],
    pub linear: [f32; 2],
}

/// What one pixel exported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fragment {
    /// By attachment, as f32 bits or 32-bit integers. Dual-source blending has the first two.
    pub colors: [Option<[u32; 4]>; 8],
    pub depth: Option<f32>,
    pub stencil: Option<u32>,
    pub sample_mask: Option<u32>,
    /// If it is there, alpha-to-coverage takes this in place of the first colour's.
    pub alpha: Option<f32>,
}

/// A quad's pixels. `None` is one that is not covered, or was killed.
type Shaded = [Option<Fragment>; 4];

/// Decoded once, for any number of runs on any threads.
pub struct FragmentShader {
    code: Code,
    registers: FragmentRegisters,
    targets: Targets,
}

impl FragmentShader {
    pub fn new(chip: Chip, bytes: &[u8], registers: FragmentRegisters) -> Result<Self, ProgramError> {
        Ok(Self { targets: Targets::new(&registers)?, code: Code::new(bytes, registers.setup(chip)?), registers })
    }

    pub fn quads_per_wave(&self) -> usize {
        self.code.setup.wave_size as usize / 4
    }

    /// Whether depth and stencil are tested and written before the shader runs.
    pub fn must_test_early(&self) -> bool {
        self.registers.forces_early_tests()
    }

    /// Whether testing early gives the same picture, alpha-to-coverage aside.
    pub fn may_test_early(&self) -> bool {
        let registers = &self.registers;
        self.must_test_early() || !(registers.always_runs() || registers.kills() || self.targets.depth.is_some())
    }

    /// Shades any number of quads, a wave after another. `interpolate` is given a quad's index and a place in pixels.
    pub fn run(
        &self,
        quads: &Quads,
        interpolate: impl Fn(usize, [f32; 2]) -> Interpolants,
        memory: &Memory,
        config: &Config,
    ) -> Result<(Vec<Shaded>, Report), Fault> {
        with_default_floats(|| self.run_waves(quads, &interpolate, Runner::new(&self.code, memory, config)))
    }

    fn run_waves(
        &self,
        all: &Quads,
        interpolate: &dyn Fn(usize, [f32; 2]) -> Interpolants,
        mut runner: Runner,
    ) -> Result<(Vec<Shaded>, Report), Fault> {
        let mut shaded = vec![[None; 4]; all.quads.len()];
        let size = self.quads_per_wave();
        for (number, (quads, shaded)) in all.quads.chunks(size).zip(shaded.chunks_mut(size)).enumerate() {
            let wave = Quads { quads, ..*all };
            let covered = wave.covered_lanes();
            if covered != 0 {
                self.launch(&mut runner, &wave, &|quad, place| interpolate(number * size + quad, place))?;
                runner.finish(0)?;
                self.collect(&runner, covered, shaded.as_flattened_mut())?;
            }
        }
        Ok((shaded, runner.report))
    }
}
