//! Loops whose parameters the back ends treat specially.

use half::f16;
use wavejit_compiler::Target;
use wavejit_tests::harness::{self, Job, words};
use wavejit_tests::tools;

/// Runs `body`, which sets `result` from `id`, in two workgroups of 8 by 8.
fn run(target: Target, body: &str) -> Vec<u32> {
    let source = format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 8, local_size_y = 8) in;
        layout(binding = 0) buffer Results {{ uint results[]; }};
        void main() {{
            uint id = gl_GlobalInvocationID.y * 16 + gl_GlobalInvocationID.x, result = 0;
            {body}
            results[id] = result;
        }}"
    );
    let job = Job { module: tools::glsl(&source), buffers: vec![vec![0; 512]], groups: 2, ..Job::default() };
    words(&job.run(harness::checked(target)).unwrap()[0])
}

fn lanes_of_several_rows_leave_at_their_own_times(target: Target) {
    let next = |&n: &u32| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let expected: Vec<u32> = (1..=128).map(|n| std::iter::successors(Some(n), next).count() as u32 - 1).collect();
    assert_eq!(run(target, "for (uint n = id + 1; n != 1; result++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;"), expected);
}

/// Each walk of the shape analysis moves the news one parameter on, until it gives up.
fn a_value_passes_through_many_parameters(target: Target) {
    let body = "uint a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0;
        for (uint i = 0; i < 5 * gl_NumWorkGroups.x; i++) {
            result += h + i; h = g; g = f; f = e; e = d; d = c; c = b; b = a; a = id * id;
        }";
    assert_eq!(run(target, body), (0..128).map(|id| 45 + 2 * id * id).collect::<Vec<_>>());
}

/// The sums are exact, so it does not matter where they round.
fn halves_accumulate(target: Target) {
    let body = "float16_t sum = uint16BitsToFloat16(uint16_t(0x4000 + 64 * (id & 7)));
        for (uint i = 0; i < id % 5 + gl_NumWorkGroups.x; i++) sum = i == 3 ? -sum : sum + float16_t(i) * 0.5hf;
        result = uint(float16BitsToUint16(sum));";
    let sum = |id: u32| {
        let step = |sum: f32, i: u32| if i == 3 { -sum } else { sum + i as f32 * 0.5 };
        (0..id % 5 + 2).fold(2.0 + (id & 7) as f32 / 8.0, step)
    };
    assert_eq!(run(target, body), (0..128).map(|id| f16::from_f32(sum(id)).to_bits().into()).collect::<Vec<u32>>());
}

/// gfx1100 keeps the pair in one register, and may take it apart only once all lanes are back.
fn a_pair_of_halves_leaves_a_divergent_loop(target: Target) {
    let body = "f16vec2 sum = f16vec2(id & 7, 1);
        for (uint i = 0; i <= id % 5; i++) sum = sum * f16vec2(1, 2) + f16vec2(3, 1);
        result = uint(sum.x) + 1000 * uint(sum.y);";
    let expected = (0..128).map(|id| (id & 7) + 3 * (id % 5 + 1) + 1000 * ((4 << (id % 5)) - 1));
    assert_eq!(run(target, body), expected.collect::<Vec<u32>>());
}

on_every_target!(
    lanes_of_several_rows_leave_at_their_own_times,
    a_value_passes_through_many_parameters,
    halves_accumulate,
    a_pair_of_halves_leaves_a_divergent_loop
);
