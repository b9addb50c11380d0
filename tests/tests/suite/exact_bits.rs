//! Results that are right to the bit: integers beside floats, `f16` roundings, denormal modes, whole 64-bit accesses.

use half::f16;
use wavejit_compiler::{Request, Target};
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

fn shader(declarations: &str, body: &str) -> Vec<u8> {
    tools::glsl(&format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_spirv_intrinsics : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_shader_atomic_int64 : require
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Data {{ uvec4 data[]; }};
        float16_t half_of(uint word) {{ return uint16BitsToFloat16(uint16_t(word)); }}
        uint bits_of(float16_t value) {{ return uint(float16BitsToUint16(value)); }}
        {declarations}
        void main() {{ uvec4 v = data[gl_GlobalInvocationID.x]; {body} data[gl_GlobalInvocationID.x] = v; }}"
    ))
}

/// What `body` makes of `v` for each input.
fn results(target: Target, declarations: &str, body: &str, inputs: &[[u32; 4]]) -> Vec<[u32; 4]> {
    let groups = inputs.len().div_ceil(16);
    let data = bytes(inputs.iter().cycle().take(16 * groups).flatten().copied());
    let job = Job { module: shader(declarations, body), buffers: vec![data], groups: groups as u32, ..Job::default() };
    words(&job.run(harness::checked(target)).unwrap()[0]).as_chunks().0[..inputs.len()].to_vec()
}

fn half(value: f64) -> u32 {
    f16::from_f64(value).to_bits().into()
}

fn selects_hand_on_integers(target: Target) {
    let body = "float x = uintBitsToFloat(v.x);
        v.y = x > 1.0 ? 0x3f800000u : v.x;
        v.z = x < -1.0 ? 0xbf800000u : v.x;
        v.w = uintBitsToFloat(v.w) * 2.0 < uintBitsToFloat(5u) ? 5u : floatBitsToUint(uintBitsToFloat(v.w) * 2.0);";
    let minus_one = (-1f32).to_bits();
    for word in [1, 0x8000_0001, 0x7f_ffff, 0x7f80_0001] {
        assert_eq!(results(target, "", body, &[[word, 0, 0, minus_one]]), [[word, word, word, 5]]);
    }
}

fn integers_beside_halves_stay(target: Target) {
    let body = "uint16_t bits = uint16_t(v.x);
        for (uint n = 0; n < v.y; n++) bits = float16BitsToUint16(uint16BitsToFloat16(bits) * 2.0hf);
        v.z = uint(bits);
        v.w = v.y != 0 ? bits_of(uint16BitsToFloat16(bits) + 1.0hf) : 0;";
    let found = results(target, "", body, &[[0x7c01, 0, 0, 0], [half(1.5), 2, 0, 0]]);
    assert_eq!(found, [[0x7c01, 0, 0x7c01, 0], [half(1.5), 2, half(6.0), half(7.0)]]);
}

fn a_half_has_one_value(target: Target) {
    let body = "float16_t sum = half_of(v.x) + half_of(v.y); v.z = bits_of(sum); v.w = bits_of(sum - half_of(v.w));";
    let found = results(target, "", body, &[[half(2048.0), half(0.5), 0, half(2048.0)]]);
    assert_eq!(found[0][2..], [half(2048.0), 0]);
}

/// A race would show a torn value only by luck, so this reads the code: the cell is touched by whole qwords.
#[test]
fn x86_atomic_qwords_are_whole() {
    for (target, index) in [(Target::Avx2, "0"), (Target::Avx512, "v.z"), (Target::Avx2, "gl_LocalInvocationIndex")] {
        let body = format!(
            "if (v.w != 0) atomicStore(cells[{index}], packUint2x32(v.xy), gl_ScopeDevice, 0, 0);
            v.xy = unpackUint2x32(atomicLoad(cells[{index}], gl_ScopeDevice, 0, 0));"
        );
        let module = shader("layout(binding = 1) buffer Cells { layout(offset = 0x7770) uint64_t cells[]; };", &body);
        let (_, listing) = harness::compile_with_listing(&Request::new(&module, target)).unwrap();
        let accesses: Vec<&str> = listing.lines().filter(|line| line.contains("+0x777")).collect();
        assert!(accesses.len() == 2 && accesses.iter().all(|line| line.contains("qword ptr")), "{accesses:#?}");
    }
}

on_every_target!(selects_hand_on_integers, integers_beside_halves_stay, a_half_has_one_value);
