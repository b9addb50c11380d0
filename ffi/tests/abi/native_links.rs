//! On x86-64, a pipeline that is linked from libraries draws just what one that is compiled whole does.

use wavejit_runtime::host_abi::*;
use wavejit_runtime::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding};
use wavejit_runtime::{Binary, Module, Request, Runtime, Target, can_run};
use wavejit_test_tools::glsl_stage;

const VERTEX: &str = "#version 450
    layout(location = 0) in vec2 position; layout(location = 3) in vec4 color; layout(location = 2) out vec4 shade;
    void main() { gl_Position = vec4(position, 0, 1); shade = color + gl_InstanceIndex / 16.0; }";
const SIDE: u32 = 8;

fn state(samples: u32, alpha_to_coverage: bool) -> PipelineState {
    const RGBA8: u32 = 37;
    let mut state = PipelineState::default();
    state.vertex_bindings = vec![VertexBinding::default()];
    state.vertex_attributes = [(0, 103, 0), (3, RGBA8, 8)]
        .map(|(location, format, offset)| VertexAttribute { location, binding: 0, format, offset })
        .into();
    let over = [6, 7, 0];
    state.colors = vec![ColorAttachment {
        format: RGBA8,
        blend_enable: true,
        color_blend: over,
        alpha_blend: over,
        write_mask: 15,
    }];
    (state.topology, state.samples, state.depth_format, state.alpha_to_coverage) = (3, samples, 126, alpha_to_coverage);
    state
}

fn scrambled(n: u32) -> u32 {
    (n + 1).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b)
}

/// Six triangles over every pixel, with ragged coverage. Returns the colours, the depths and the samples that passed.
fn draw(runtime: &Runtime, binary: &Binary, samples: u32) -> (Vec<u32>, Vec<u32>, u32) {
    let (mut thread, root) = (runtime.shader_thread(), [0u64; 42]);
    let vertices: Vec<u32> = (0..32).flat_map(|n| [0, 0, scrambled(n)]).collect();
    let mut inputs = VertexState::default();
    inputs.buffers[0] = VertexBuffer { address: vertices.as_ptr() as u64, bytes: 32 * 12, stride: 12 };
    let dwords = binary.metadata().record.as_ref().unwrap().dwords;
    let (indices, instances, mut records) = (Vec::from_iter(0..32), [1; 32], vec![0; 32 * dwords as usize]);
    let batch = VertexBatch {
        indices: indices.as_ptr(),
        instances: instances.as_ptr(),
        records: records.as_mut_ptr(),
        count: 18,
    };
    unsafe { thread.shade_vertices(binary, root.as_ptr().cast(), &inputs, &batch) }.unwrap();

    let primitives = Vec::from_iter((0..6).map(|n| Primitive {
        planes: [[0.7, 0.5, 0.6, 0.3, 0.9, 0.2][n as usize], 1.0, 0.0, 0.0],
        planes_dx: [0.01, 0.0, 0.0625, 0.0],
        planes_dy: [0.0, 0.0, 0.0, 0.0625],
        linear_scale: [1.0; 2],
        vertices: [0, 1, 2].map(|corner| (3 * n + corner) * dwords),
        ..Primitive::default()
    }));
    let quad = |n: u32| Quad {
        x: n % 4 * 2,
        y: n / 4 % 4 * 2,
        coverage: scrambled(n) >> (32 - 4 * samples),
        primitive: n / 16,
    };
    let quads = Vec::from_iter((0..6 * 16).map(quad));
    let [mut colors, mut depths] =
        [0x8040_2010, 1f32.to_bits()].map(|clear| vec![clear; (SIDE * SIDE * samples) as usize]);
    let attachment = |pixels: &mut [u32]| Attachment {
        address: pixels.as_mut_ptr() as u64,
        sample_pitch: (4 * SIDE * SIDE).into(),
        row_pitch: 4 * SIDE,
        rows: SIDE,
        ..Attachment::default()
    };
    let mut targets = FragmentState {
        depth: attachment(&mut depths),
        depth_test: 1,
        depth_write: 1,
        depth_compare_op: 1,
        ..Default::default()
    };
    targets.colors[0] = attachment(&mut colors);
    let mut batch = FragmentBatch::new(&quads, &primitives, records.as_ptr());
    unsafe { thread.shade_fragments(binary, root.as_ptr().cast(), &targets, &mut batch) }.unwrap();
    (colors, depths, batch.samples_passed)
}

#[test]
fn libraries_draw_what_whole_pipelines_do() {
    let fragments = [
        None,
        Some(("", "pixel = shade;")),
        Some(("", "if (shade.r < 0.4) discard; pixel = abs(dFdx(shade)) + shade;")),
        Some(("", "pixel = shade; gl_FragDepth = shade.g; gl_SampleMask[0] = 0xb;")),
        Some(("layout(early_fragment_tests) in;", "if (shade.b < 0.5) discard; pixel = shade;")),
        Some(("centroid", "pixel = shade * bitCount(gl_SampleMaskIn[0]) / 4;")),
        Some(("sample", "if (shade.a < 0.3) discard; pixel = shade * gl_SamplePosition.x;")),
    ];
    let (runtime, vertex) = (Runtime::new(Default::default()), Module::new(glsl_stage("vert", VERTEX)));
    for source in fragments {
        let fragment = source.map(|(prefix, body)| {
            let interface = "layout(location = 2) in vec4 shade; layout(location = 0) out vec4 pixel;";
            Module::new(glsl_stage("frag", &format!("#version 450\n{prefix} {interface} void main() {{ {body} }}")))
        });
        for target in [Target::Avx2, Target::Avx512].into_iter().filter(|&target| can_run(target)) {
            let compile = |stages: [Option<&Module>; 2], state: &PipelineState| {
                let [vertex, fragment] = stages.map(|module| Some(Request::new(module?.clone(), target)));
                runtime.compile(Request::graphics(vertex, fragment, Some(state)).unwrap()).unwrap()
            };
            let library = |stages, parts| {
                let mut state = PipelineState::default();
                state.library_parts = parts;
                compile(stages, &state)
            };
            let (first, second) =
                (library([Some(&vertex), None], 2), fragment.as_ref().map(|it| library([None, Some(it)], 4)));
            for (samples, alpha_to_coverage) in [(1, false), (4, false), (4, true)] {
                let state = state(samples, alpha_to_coverage);
                let whole = draw(&runtime, &compile([Some(&vertex), fragment.as_ref()], &state), samples);
                let linked = runtime.link(&first, second.as_ref(), &state).unwrap();
                let linked = Binary::deserialize(&linked.serialize()).unwrap();
                assert!(
                    whole.2 > 0 && whole == draw(&runtime, &linked, samples),
                    "{source:?} on {target:?}, {state:?}"
                );
            }
        }
    }
}
