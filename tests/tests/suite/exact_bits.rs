//! Results that are right to the bit: integers beside floats, `f16` roundings, denormal modes, whole 64-bit accesses.

use half::f16;
use wavejit_compiler::{Request, Target};
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

const PRESERVE: &str = "capabilities = [4464], 4459";
const FLUSH: &str = "capabilities = [4465], 4460";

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

fn halves_round_where_the_shader_says(target: Target) {
    let body = "float16_t large = half_of(v.x), small = half_of(v.y);
        precise float16_t kept = (large + small) - half_of(v.z);
        v = uvec4(bits_of(kept), floatBitsToUint(float(large + half_of(v.w))), small + half_of(v.z) == large,
                  bits_of(float16_t(float(large) + 0.5) - large));";
    let found = results(target, "", body, &[[half(2048.0), half(0.5), half(2048.0), half(0.25)]]);
    assert_eq!(found, [[0, 2048f32.to_bits(), 1, 0]]);
}

fn dividing_by_a_power_of_two_is_exact(target: Target) {
    let body =
        "float x = uintBitsToFloat(v.x); v = floatBitsToUint(vec4(x / 4.0, x / -0.125, x / 8.507059e37, x / 1.0));";
    let numbers = [3.3e30f32, -1234567.9, 0.0, f32::INFINITY];
    let expected = numbers.map(|x| [x / 4.0, x / -0.125, x / 8.507059e37, x].map(f32::to_bits));
    assert_eq!(results(target, "", body, &numbers.map(|x| [x.to_bits(), 0, 0, 0])), expected);
}

fn small_whole_powers_are_products(target: Target) {
    let body = "v = floatBitsToUint(pow(vec4(uintBitsToFloat(v.x)), vec4(2, 3, 4, 5)));";
    let bases = [0.0f32, 1.5, 7.0];
    let expected = bases.map(|x| [2, 3, 4, 5].map(|exponent| x.powi(exponent).to_bits()));
    assert_eq!(results(target, "", body, &bases.map(|x| [x.to_bits(), 0, 0, 0])), expected);
}

fn half_fma_rounds_once(target: Target) {
    let declaration = r#"spirv_instruction(extensions = ["SPV_KHR_fma"], capabilities = [6030], id = 4427)
        float16_t fused(float16_t a, float16_t b, float16_t c);"#;
    // The product is halfway between two halves, and the addend is too small for an `f32` sum to show.
    let (a, b, tiny) = (half(3.0), half(683.0), 1);
    let inputs = [[a, b, tiny, 0], [a, b, tiny | 0x8000, 0], [a, b, 0, 0], [a | 0x8000, b, tiny | 0x8000, 0]];
    let found =
        results(target, declaration, "v.w = bits_of(fused(half_of(v.x), half_of(v.y), half_of(v.z)));", &inputs);
    assert_eq!(found.iter().map(|v| v[3]).collect::<Vec<_>>(), [2050.0, 2048.0, 2048.0, -2050.0].map(half));
}

fn each_width_has_its_denormal_mode(target: Target) {
    let body = "v.x = floatBitsToUint(uintBitsToFloat(v.x) * 0.25);
        v.zw = unpackDouble2x32(packDouble2x32(v.zw) * 0.25lf);";
    for (single, double) in [(PRESERVE, FLUSH), (FLUSH, PRESERVE)] {
        let modes = format!("spirv_execution_mode({single}, 32); spirv_execution_mode({double}, 64);");
        let quarter = |least: u32, mode: &str| if mode == FLUSH { 0 } else { least / 4 };
        let found = results(target, &modes, body, &[[1 << 23, 0, 0, 1 << 20]]);
        assert_eq!(found, [[quarter(1 << 23, single), 0, 0, quarter(1 << 20, double)]], "{modes}");
    }
}

fn moving_bits_flushes_too(target: Target) {
    for (width, ty, read, low_bits) in [
        (16, "float16_t", "half_of(v.x)", "bits_of(x) & 0x7fff"),
        (32, "float", "uintBitsToFloat(v.x)", "floatBitsToUint(x) << 1"),
        (64, "double", "packDouble2x32(v.xy)", "unpackDouble2x32(x).x"),
    ] {
        let body = format!(
            "{ty} x = {read}, one = {ty}(v.z); v = uvec4(low(-x), low(abs(x)), low(min(x, one)), low(max(x, -one)));"
        );
        let declarations = format!("spirv_execution_mode({FLUSH}, {width}); uint low({ty} x) {{ return {low_bits}; }}");
        assert_eq!(results(target, &declarations, &body, &[[3, 0, 1, 0]]), [[0; 4]], "{ty}");
    }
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

on_every_target!(
    selects_hand_on_integers,
    integers_beside_halves_stay,
    a_half_has_one_value,
    halves_round_where_the_shader_says,
    dividing_by_a_power_of_two_is_exact,
    small_whole_powers_are_products,
    half_fma_rounds_once,
    each_width_has_its_denormal_mode,
    moving_bits_flushes_too
);
