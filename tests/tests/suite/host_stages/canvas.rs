//! Runs a fragment stage on a few quads. The canvas has odd sides, and its memory ends at a page that faults.

use fastrand::Rng;
use std::sync::LazyLock;
use wavejit_runtime::host_abi::{Attachment, FragmentBatch, FragmentState, Primitive, Quad};
use wavejit_runtime::vulkan::PipelineState;
use wavejit_runtime::{Binary, Config, Module, Request, Runtime, Target};
use wavejit_tests::harness::{self, bytes};
use wavejit_tests::native::Guarded;
use wavejit_tests::tools::glsl_stage;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(Config::default()));

const WIDTH: usize = 5;
const ROWS: usize = 3;
/// With the padding of each row.
pub const PIXELS: usize = (WIDTH + 1) * ROWS;

/// Those that this CPU runs.
pub fn targets() -> Vec<Target> {
    let targets: Vec<_> =
        [Target::Avx2, Target::Avx512].into_iter().filter(|&target| wavejit_runtime::can_run(target)).collect();
    assert!(!targets.is_empty(), "this CPU runs neither x86-64 target");
    targets
}

/// `main` finds its pixel's two inputs in `given[0]` and `given[1]`.
pub fn fragment_shader(declarations: &str, main: &str) -> Module {
    Module::new(glsl_stage(
        "frag",
        &format!(
            "#version 450
            layout(binding = 0) readonly buffer Inputs {{ uvec4 inputs[][2]; }};
            {declarations}
            void main() {{ uvec4 given[2] = inputs[int(gl_FragCoord.y) * {} + int(gl_FragCoord.x)]; {main} }}",
            WIDTH + 1
        ),
    ))
}

pub fn triangles(samples: u32) -> PipelineState {
    let mut state = PipelineState::default();
    (state.topology, state.samples) = (3, samples);
    state
}

pub fn compile(target: Target, fragment: &Module, state: &PipelineState) -> Binary {
    static VERTEX: LazyLock<Module> =
        LazyLock::new(|| Module::new(glsl_stage("vert", "#version 450\nvoid main() { gl_Position = vec4(0); }")));
    let [vertex, fragment] = [&*VERTEX, fragment].map(|module| Some(Request::new(module.clone(), target)));
    RUNTIME.compile(Request::graphics(vertex, fragment, Some(state)).unwrap()).unwrap()
}

pub struct Image {
    pub memory: Guarded,
    pixel_bytes: usize,
}

impl Image {
    /// The pixels of each sample in turn.
    pub fn new(contents: &[u8], pixel_bytes: usize) -> Self {
        Self { memory: Guarded::new(contents, 1), pixel_bytes }
    }

    pub fn attachment(&mut self) -> Attachment {
        let (row_pitch, sample_pitch) = (((WIDTH + 1) * self.pixel_bytes) as u32, (PIXELS * self.pixel_bytes) as u64);
        Attachment { address: self.memory.address(), layer_pitch: 0, sample_pitch, row_pitch, rows: ROWS as u32 }
    }
}

pub struct Canvas {
    /// By sample, then by pixel.
    pub covered: Vec<bool>,
    pub inputs: Vec<[[u32; 4]; 2]>,
    /// Whether the quads that face us come as a block.
    in_blocks: bool,
}

impl Canvas {
    pub fn random(rng: &mut Rng, samples: usize, mut input: impl FnMut(&mut Rng) -> u32) -> Self {
        let is_dense = rng.bool();
        let covered = (0..samples * PIXELS).map(|at| at % (WIDTH + 1) < WIDTH && (is_dense || rng.bool())).collect();
        Self {
            covered,
            in_blocks: rng.bool(),
            inputs: (0..PIXELS).map(|_| [(); 2].map(|()| [(); 4].map(|()| input(rng)))).collect(),
        }
    }

    /// The first column of quads faces away.
    pub fn is_front(pixel: usize) -> bool {
        pixel % (WIDTH + 1) >= 2
    }

    /// Returns the count of samples that passed.
    pub fn draw(&self, binary: &Binary, state: &FragmentState) -> u32 {
        let quad = |[x, y]: [usize; 2]| {
            let is_covered = |bit: usize| {
                let (x, y) = (x + bit % 2, y + bit / 2 % 2);
                y < ROWS && self.covered.get(bit / 4 * PIXELS + y * (WIDTH + 1) + x) == Some(&true)
            };
            let coverage = (0..16).filter(|&bit| is_covered(bit)).fold(0, |bits, bit| bits | 1 << bit);
            Quad { x: x as u32, y: y as u32, coverage, primitive: Self::is_front(x).into() }
        };
        let waves: &[&[[usize; 2]]] = match self.in_blocks {
            true => &[&[[2, 0], [4, 0], [2, 2], [4, 2]], &[[0, 0], [0, 2]]],
            false => &[&[[0, 0], [2, 0], [4, 0], [0, 2], [2, 2], [4, 2]]],
        };
        let mut quads = Vec::new();
        for places in waves {
            quads.extend(places.iter().copied().map(quad));
            let padding = quads.len().next_multiple_of(binary.metadata().workgroup_size[0] as usize / 4) - quads.len();
            quads.extend(places.iter().cycle().take(padding).map(|&place| Quad { coverage: 0, ..quad(place) }));
        }
        if self.in_blocks && binary.metadata().workgroup_size[0] >= 16 {
            quads[0].coverage |= Quad::IN_BLOCKS;
        }
        let primitives =
            [0, 1].map(|is_front| Primitive { planes: [0.5, 1.0, 0.0, 0.0], is_front, ..Primitive::default() });

        let mut inputs = Guarded::new(&bytes(self.inputs.as_flattened().as_flattened().iter().copied()), 16);
        let set = harness::buffer_descriptor(inputs.address(), 32 * PIXELS);
        let mut root = [0u64; 64];
        root[0] = set.as_ptr().expose_provenance() as u64;
        let mut batch = FragmentBatch::new(&quads, &primitives, std::ptr::null());
        // SAFETY: the shader reads only its inputs, and the quads lie within an `Image`.
        unsafe { RUNTIME.shader_thread().shade_fragments(binary, root.as_ptr().cast(), state, &mut batch) }.unwrap();
        batch.samples_passed
    }
}
