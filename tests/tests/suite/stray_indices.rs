//! A robust shader touches only its own memory, however it comes by an index.
//!
//! x86-64 code runs in the executor, which reports a stray access where the CPU would crash the tests.

use wavejit_compiler::{Robustness, SpecValue, Target};
use wavejit_tests::harness::{self, Job, Machine, bytes};
use wavejit_tests::tools;

/// Each has `N` for an index.
const ACCESSES: [(&str, &str); 16] = [
    ("shared uint s[64];", "s[N] = i; barrier(); r = s[N];"),
    ("shared uint8_t s[5];", "s[N] = uint8_t(i); barrier(); r = s[N];"),
    ("shared uint64_t s[3];", "s[0] = s[1] = s[2] = 0; r = uint(atomicExchange(s[N], 1));"),
    ("shared uvec3 s;", "s[N] = i; barrier(); r = s[N];"),
    ("shared mat3 s[2];", "s[1][N] = vec3(i); barrier(); r = uint(s[N][N][N]);"),
    ("struct S { bool a; uint b[3]; }; shared S s[4];", "s[N] = S(true, uint[](i, 2, 3)); r = s[N].b[N];"),
    ("shared uint s[64];", "for (uint j = N; j < N + 8; j++) { s[j] = i; r += s[j + 70]; }"),
    ("layout(push_constant) uniform P { uint first; uvec4 p[3]; };", "r = p[N].w + p[1][N];"),
    ("layout(push_constant, row_major) uniform P { mat4 p[2]; };", "r = uint(length(p[N][N]));"),
    ("layout(binding = 2) buffer E { uint v[]; } e[2];", "r = atomicAdd(e[nonuniformEXT(N)].v[0], 1);"),
    ("layout(binding = 2) buffer E { uint v[]; } e[];", "r = e[nonuniformEXT(N)].v.length();"),
    ("", "uint a[300]; for (uint j = 0; j < 300; j++) a[j] = j; a[N] = i; r = a[N + 1];"),
    ("", "dvec2 a[40][3]; a[N][N] = dvec2(i); a[39][2] = dvec2(1); r = uint(a[N][2][N]);"),
    ("", "uvec4 v = uvec4(i); v[N] = 7; r = v[N];"),
    ("const uint T[20] = uint[](9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);", "r = T[N];"),
    ("void set(inout uint a[200], uint n) { a[n] = n; }", "uint a[200]; set(a, N); r = a[N];"),
];

/// Most look small to an analysis that trusts what SPIR-V leaves undefined. `far` is large, and `zero` is.
const INDICES: [&str; 14] = [
    "far",
    "far + i",
    "far * i",
    "SPECIALIZED",
    "-int(i) - 1",
    "(i & 1) / zero",
    "far % (zero & 1)",
    "uint(int(far) % int(zero & 1))",
    "uint(uint64_t(i & 1) / zero)",
    "uint(clamp(uintBitsToFloat(~zero), 0, 1) + float(far))",
    "bitfieldExtract(far, int(zero), int(zero & 1) - 1)",
    "subgroupShuffle(i & 1, far)",
    "findLSB(zero & 1)",
    "(i & 1) << (far | 27)",
];

fn faults(target: Target, robustness: Robustness, accesses: &[(&str, &str)]) -> Vec<String> {
    let machine = if target.is_gpu() { Machine::Simulated } else { Machine::Emulated };
    let config = wavejit_sim::Config { check_undefined: false, ..harness::simulator_config() };
    let mut faults = Vec::new();
    for (declarations, access) in accesses {
        let case = |(number, index): (usize, &str)| {
            format!("case {number}: {{ {} }} break;\n", access.replace('N', &format!("({index})")))
        };
        let module = tools::glsl(&format!(
            "#version 460
            #extension GL_EXT_nonuniform_qualifier : require
            #extension GL_EXT_shader_atomic_int64 : require
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_KHR_shader_subgroup_shuffle : require
            layout(local_size_x = 8) in;
            layout(constant_id = 0) const uint CASE = 0;
            layout(constant_id = 1) const uint SPECIALIZED = 0;
            layout(binding = 0) buffer Data {{ uint far, zero, results[]; }};
            {declarations}
            void main() {{ uint i = gl_LocalInvocationIndex, r = 0; switch (CASE) {{ {} }} results[i] = r; }}",
            INDICES.into_iter().enumerate().map(case).collect::<String>()
        ));
        for (number, far) in (0..INDICES.len()).flat_map(|number| [(number, 0x0123_4567), (number, u32::MAX - 8)]) {
            let job = Job {
                module: module.clone(),
                specialization: vec![SpecValue { id: 0, bits: number as u64 }, SpecValue { id: 1, bits: far.into() }],
                buffers: vec![bytes([far, 0].into_iter().chain([0; 8])), bytes([0])],
                arrayed: vec![1, 1],
                groups: 1,
                ..Job::default()
            };
            let outcome = job
                .compile(harness::checked(target).with_robustness(robustness))
                .and_then(|binary| job.execute_on(machine, &binary, &config, &|addresses| job.describe(addresses)));
            faults.extend(
                outcome.err().map(|failure| format!("`{access}` at `{}`, {far:#x}: {failure}", INDICES[number])),
            );
        }
    }
    faults
}

fn robust_shaders_survive(target: Target) {
    let faults = faults(target, Robustness::default().with_storage_buffers(true), &ACCESSES);
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn without_robustness_the_accesses_do_stray() {
    let faults = faults(Target::Avx2, Robustness::default(), &ACCESSES[..1]);
    assert!(faults.len() >= 2, "{faults:#?}");
}

on_every_target!(robust_shaders_survive);
