//! Valid shaders at the edges of a layout, or that a shortcut of the compiler almost fits.

use wavejit_compiler::{Options, Robustness, Target};
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

/// Four invocations, each of which gives a word. Binding 1 has these bytes.
fn run(options: Options, declarations: &str, body: &str, input: &[u8]) -> (Vec<u32>, Vec<u8>) {
    let module = tools::glsl(&format!(
        "#version 460
        #extension GL_EXT_buffer_reference_uvec2 : require
        #extension GL_EXT_control_flow_attributes : require
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_scalar_block_layout : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Results {{ uint zero, results[]; }};
        {declarations}
        void main() {{ uint i = gl_LocalInvocationIndex, r = 0; {body} results[i] = r; }}"
    ));
    let buffers = vec![bytes([0; 5]), input.into()];
    let job = Job { module, buffers, push_constants: (0..=255).collect(), groups: 1, ..Job::default() };
    let mut buffers = job.run(options).unwrap_or_else(|failure| panic!("{body}\n{failure}"));
    (words(&buffers[0])[1..].into(), buffers.remove(1))
}

fn check(options: Options, input: &[u8], cases: &[(&str, &str, [u32; 4])]) {
    for (declarations, body, expected) in cases {
        assert_eq!(run(options, declarations, body, input).0, expected, "{declarations}\n{body}");
    }
}

fn robust(target: Target) -> Options {
    let robustness = Robustness::ALL;
    harness::checked(target).with_robustness(robustness)
}

fn tables_that_are_not_quite_constant(target: Target) {
    let table =
        |step: u32| format!("uint[]({})", (0..24).map(|n| (n * step).to_string()).collect::<Vec<_>>().join(", "));
    let tables = format!("const uint A[24] = {}, B[24] = {};", table(1), table(100));
    let with = |more: &str| format!("{tables}{more}");
    let find = with(
        "uint find(uint t[24], uint n) { return t[n]; } uint outer(const uint t[24], uint n) { return find(t, n); }",
    );
    let cases = [
        (&find[..], "r = outer(A, i) + outer(B, i + 1);", [100, 201, 302, 403]),
        (&find, "r = find(i < 2 ? A : B, i);", [0, 1, 200, 300]),
        (&tables, "uint t[24] = A; for (uint n = zero; n < 2; n++) { r += t[i]; t = B; }", [0, 101, 202, 303]),
        (&tables, "uint t[24] = A; if (i == 2) t[2] = 7; r = t[i];", [0, 1, 7, 3]),
        (&tables, "uint t[24]; if (i < 2) t = A; else t = B; r = t[i];", [0, 1, 200, 300]),
        (&tables, "uint t[2][24] = uint[][](A, B); r = t[i & 1][i];", [0, 100, 2, 300]),
        (
            &with("void swap(out uint t[24]) { t = B; }"),
            "uint t[24] = A; r = t[i]; swap(t); r += t[i];",
            [0, 101, 202, 303],
        ),
        (&with("uint g[24] = A; void poke() { g[1] = 9; }"), "r = g[i]; poke(); r += g[i];", [0, 10, 4, 6]),
        (&with("uint[24] pick(bool b) { if (b) return B; return A; }"), "r = pick(i == 3)[i];", [0, 1, 2, 300]),
    ];
    check(harness::checked(target), &[0; 4], &cases);
}

fn guarded_loads_stay_behind_their_guards(target: Target) {
    let pointer = "layout(buffer_reference) readonly restrict buffer P { uint v; };";
    let images = "layout(binding = 1) uniform usampler2D t[];";
    let cases = [
        (pointer, "P p = P(uvec2(zero)); r = zero > 0 ? p.v : i;", [0, 1, 2, 3]),
        (pointer, "P p = P(uvec2(zero)); [[flatten]] if (i > 8 + zero) r = p.v;", [0; 4]),
        (pointer, "P p = P(uvec2(zero)); for (uint n = 0; n < i; n++) { r++; if (zero > n) r += p.v; }", [0, 1, 2, 3]),
        (pointer, "P p = P(uvec2(zero)); do { if (r == zero) break; if (p.v > 1) r = 5; } while (r < i);", [0; 4]),
        (images, "[[flatten]] if (zero > 0) r = textureSize(t[20000000], 0).x;", [0; 4]),
        (images, "for (uint n = 0; n < i; n++) if (n < zero) r += textureLod(t[20000000], vec2(n), 0).x;", [0; 4]),
        ("layout(binding = 1) uniform U { uint v; } u[];", "r = i < zero ? u[20000000].v : 1;", [1; 4]),
        ("layout(binding = 1) buffer E { uint v[]; } e[];", "r = zero > 0 ? e[20000000].v.length() : 1;", [1; 4]),
        ("layout(binding = 1) uniform U { uint v[4000000]; };", "[[flatten]] if (zero > 0) r = v[3999999];", [0; 4]),
    ];
    check(harness::checked(target), &[0; 4], &cases);
}

fn accesses_follow_odd_layouts(target: Target) {
    let input: Vec<u8> = (0..67).collect();
    let cases = [
        (
            "layout(binding = 1, scalar) buffer I { uint8_t a; u8vec3 v[]; };",
            "r = v[i].z + 256 * v.length();",
            [5635, 5638, 5641, 5644],
        ),
        ("layout(binding = 1) buffer I { layout(offset = 80) uint v[]; };", "r = v.length();", [0; 4]),
        (
            "layout(binding = 1, scalar, row_major) buffer I { uint16_t a; f16mat2x3 m[2]; };",
            "r = float16BitsToUint16(m[i >> 1][i & 1].z) & 255;",
            [10, 12, 22, 24],
        ),
        (
            "layout(push_constant) uniform P { layout(offset = 251) uint8_t p[5]; };",
            "r = p[i + 1];",
            [252, 253, 254, 255],
        ),
        ("layout(push_constant) uniform P { uint8_t a; layout(offset = 254) uint16_t b; };", "r = b + a;", [0xfffe; 4]),
        (
            "layout(binding = 1) readonly buffer I { uint8_t v[]; };",
            "r = v[64] + v[65] + v[66] + v[zero + 66];",
            [5; 4],
        ),
    ];
    check(harness::checked(target), &input, &cases);
    check(robust(target), &input, &cases);
}

/// Neighbours that a compiler would like to merge lie on both sides of the buffer's end.
fn robust_accesses_end_with_the_buffer(target: Target) {
    let input: Vec<u8> = (1..=14).collect();
    for (ty, last) in [("uint8_t", 13), ("uint16_t", 6)] {
        for (qualifier, index) in [("readonly", "0"), ("readonly", "zero"), ("", "zero"), ("readonly", "i * zero")] {
            let declarations = format!("layout(binding = 1) {qualifier} buffer I {{ {ty} v[]; }};");
            let body = format!(
                "uint n = {last} + {index}; r = v[n - 1] & 255 | (v[n] & 255) * 256u; r += v[n + 3] + v[n + 4];"
            );
            let expected = if last == 13 { 0x0e0d } else { 0x0d0b };
            assert_eq!(run(robust(target), &declarations, &body, &input).0, [expected; 4], "{declarations} {body}");
        }
        let declarations = format!("layout(binding = 1) buffer I {{ {ty} v[]; }};");
        let body = format!("if (i == 0) [[unroll]] for (uint n = 0; n < 4; n++) v[{last} - 1 + n] = {ty}(0);");
        let kept = if last == 13 { 12 } else { 10 };
        assert_eq!(
            run(robust(target), &declarations, &body, &input).1,
            [&input[..kept], &[0; 4][..14 - kept]].concat(),
            "{body}"
        );
    }
}

on_every_target!(
    tables_that_are_not_quite_constant,
    guarded_loads_stay_behind_their_guards,
    accesses_follow_odd_layouts,
    robust_accesses_end_with_the_buffer
);
