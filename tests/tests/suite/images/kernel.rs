//! A shader that answers one query about an image in each invocation.

use super::texture::Texture;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};
use wavejit_compiler::{Binary, Target};
use wavejit_runtime::layout::descriptor;
use wavejit_runtime::{Config, Module, Request, Runtime};
use wavejit_tests::harness::{self, Job, Machine};
use wavejit_tests::tools;

/// Leaves part of a wave idle.
pub const QUERIES: usize = 60;
pub const IMAGES: usize = 3;

/// Two vectors. The shader sees them as the floats `p` and `q`, and as the integers `i` and `j`.
pub type Query = [[u32; 4]; 2];

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(Config::default()));

pub struct Kernel {
    binary: Binary,
    /// The same for a runtime, which gives x86-64 code specialized routines in place of its own general ones.
    dispatched: Option<wavejit_runtime::Binary>,
    /// The same as a fragment shader, whose routines take two waves at once.
    drawn: Option<wavejit_runtime::Binary>,
}

pub struct Outcome {
    pub results: Vec<[u32; 4]>,
    /// Of the first image, afterwards.
    pub memory: Vec<u8>,
}

/// glslang takes longer than the rest of a test, so the targets share its work.
fn module(stage: &str, source: String) -> Vec<u8> {
    static MODULES: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());
    if let Some(module) = MODULES.lock().unwrap().get(&source) {
        return module.clone();
    }
    let module = tools::glsl_stage(stage, &source);
    MODULES.lock().unwrap().insert(source, module.clone());
    module
}

impl Kernel {
    /// `body` works on `image`, or on `images[]`, whose declaration starts with `declaration`.
    pub fn new(target: Target, declaration: &str, body: &str) -> Self {
        let source = |declarations: &str, number: &str| {
            format!(
                "#version 460
            #extension GL_ARB_sparse_texture_clamp : require
            #extension GL_EXT_nonuniform_qualifier : require
            #extension GL_EXT_shader_atomic_float : require
            #extension GL_EXT_shader_atomic_float2 : require
            #extension GL_EXT_shader_image_load_formatted : require
            {declarations}
            layout(binding = 0) readonly buffer Queries {{ ivec4 queries[][2]; }};
            layout(binding = 1) writeonly buffer Results {{ uvec4 results[]; }};
            layout(binding = 2) {declaration} images[{IMAGES}];
            #define image images[0]
            uint n = {number};
            void give(vec4 result) {{ results[n] = floatBitsToUint(result); }}
            void give(ivec4 result) {{ results[n] = uvec4(result); }}
            void give(uvec4 result) {{ results[n] = result; }}
            void main() {{
                ivec4 i = queries[n][0], j = queries[n][1];
                vec4 p = intBitsToFloat(i), q = intBitsToFloat(j);
                {body};
            }}"
            )
        };
        let compute = source(&format!("layout(local_size_x = {QUERIES}) in;"), "gl_LocalInvocationIndex");
        let job = Job { module: module("comp", compute), buffers: vec![Vec::new(); 3], ..Job::default() };
        let mut layout = job.layout();
        let images = &mut layout.bindings[2];
        (images.count, images.stride, images.sampler_offset) = (IMAGES as u32, descriptor::COMBINED, descriptor::IMAGE);
        let binary = harness::compile(&job.request(&layout, harness::checked(target)));
        let request = |module: Vec<u8>| {
            let mut request = Request::new(Module::new(module), target);
            request.layout = Some(layout.clone());
            request
        };
        let can_run = wavejit_runtime::can_run(target);
        let dispatched = can_run.then(|| RUNTIME.compile(request(job.module.clone())).unwrap());
        let drawn = (can_run && !body.contains("barrier()")).then(|| {
            let lane = "uint(gl_FragCoord.x) / 2 * 4 + uint(gl_FragCoord.y) * 2 + uint(gl_FragCoord.x) % 2";
            let vertex = module("vert", "#version 460\nvoid main() { gl_Position = vec4(0); }".into());
            let stages =
                Request::graphics(Some(request(vertex)), Some(request(module("frag", source("", lane)))), None);
            RUNTIME.compile(stages.unwrap()).unwrap()
        });
        Self { dispatched, drawn, binary: binary.unwrap_or_else(|failure| panic!("{body}: {failure}")) }
    }

    pub fn run(&self, queries: &[Query], textures: &[&Texture]) -> Outcome {
        let memories: Vec<&[u8]> = textures.iter().map(|texture| &texture.memory[..]).collect();
        self.run_described(queries, &memories, |n, address| {
            let Texture { image, view, sampler, .. } = textures[n];
            [&image.descriptor(address, view).unwrap()[..], &sampler.descriptor().unwrap()].concat()
        })
    }

    /// `describe` makes an image's descriptor from its number and address.
    pub fn run_described(
        &self,
        queries: &[Query],
        memories: &[&[u8]],
        describe: impl Fn(usize, u64) -> Vec<u32>,
    ) -> Outcome {
        let mut buffers =
            vec![harness::bytes(queries.as_flattened().as_flattened().iter().copied()), vec![0xee; 16 * QUERIES]];
        buffers.extend(memories.iter().map(|memory| memory.to_vec()));
        let job = Job { buffers, groups: 1, ..Job::default() };
        let set = |addresses: &[u64]| {
            let images = (0..memories.len()).flat_map(|n| describe(n, addresses[2 + n]));
            job.describe(&addresses[..2]).into_iter().chain(images).collect()
        };
        let buffers =
            job.execute_on(Machine::of(self.binary.metadata.target), &self.binary, &harness::simulator_config(), &set);
        let mut buffers = buffers.unwrap_or_else(|failure| panic!("{failure}"));
        if let Some(binary) = &self.dispatched {
            let general = std::mem::replace(&mut buffers, job.dispatch_in(&RUNTIME, binary, &set).unwrap());
            assert!(general[2..] == buffers[2..], "the routines store different bytes");
            for (a, b) in harness::words(&general[1]).into_iter().zip(harness::words(&buffers[1])) {
                let [x, y] = [a, b].map(f32::from_bits);
                // A tenth of a byte's step: the filter of four bytes rounds two levels' weights, and a cube's corner.
                let are_near = x.is_normal() && (x - y).abs() <= 4e-4 * x.abs().max(1.0) || x.is_nan() && y.is_nan();
                assert!(a == b || are_near, "the general routine gives {x} ({a:#x}), the specialized one {y} ({b:#x})");
            }
        }
        if let Some(binary) = &self.drawn {
            let shaded = job.shade_in(&RUNTIME, binary, QUERIES as u32 / 4, &set).unwrap();
            assert!(shaded == buffers, "a fragment shader's routines give other bytes");
        }
        Outcome { results: harness::words(&buffers[1]).as_chunks().0.into(), memory: buffers.swap_remove(2) }
    }
}
