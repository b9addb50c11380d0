//! Rules of the AMD back end that no other target has.

use wavejit_compiler::layout::{Arguments, InlineDword, Layout, Memory, Place, SetAddress};
use wavejit_compiler::{ErrorKind, Request, Target};
use wavejit_test_tools::{assemble, glsl};
use wavejit_tests::harness::{self, Failure, Job, bytes, words};

const TARGETS: [Target; 2] = [Target::Gfx1100, Target::Gfx1100Wave64];
const PRESERVE: &str = "capabilities = [4464], 4459";
const FLUSH: &str = "capabilities = [4465], 4460";

fn shader(modes: &[(&str, u32)], source: &str) -> Vec<u8> {
    let modes: String = modes.iter().map(|(mode, width)| format!("spirv_execution_mode({mode}, {width});\n")).collect();
    glsl(&format!(
        "#version 450\n#extension GL_EXT_spirv_intrinsics : require\n\
         #extension GL_EXT_shader_explicit_arithmetic_types : require\n{modes}{source}"
    ))
}

/// The dwords of the shader's one buffer afterwards, which are the same in both wave sizes.
fn run(module: Vec<u8>, contents: &[u32]) -> Vec<u32> {
    let job = Job { module, buffers: vec![bytes(contents.iter().copied())], groups: 1, ..Job::default() };
    let [narrow, wide] = TARGETS.map(|target| words(&job.run(harness::checked(target)).unwrap()[0]));
    assert_eq!(narrow, wide);
    narrow
}

fn listing(source: &str) -> String {
    harness::compile_with_listing(&Request::new(&shader(&[], source), Target::Gfx1100)).unwrap().1
}

fn refusal(request: &Request) -> Option<ErrorKind> {
    match harness::compile(request) {
        Ok(_) => None,
        Err(Failure::Refused(error)) => Some(error.kind),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn a_test_for_zero_guards_a_logarithm_from_denormals() {
    let source = "layout(binding = 0) buffer B { float x; }; void main() { x = x > 0.0 ? log2(x) : 7.0; }";
    assert_eq!(run(shader(&[], source), &[1]), [7f32.to_bits()]);
    let kept = f32::from_bits(run(shader(&[(PRESERVE, 32)], source), &[1])[0]);
    assert!((kept + 149.0).abs() < 1e-4, "{kept}");
}

#[test]
fn halves_and_doubles_flush_on_request() {
    let source = "layout(binding = 0) buffer B { double d; float16_t h, half_factor; float factor; };
                  void main() { d *= double(factor); h *= half_factor; }";
    let contents = [8, 0, 0x4000_0008, 2f32.to_bits()];
    assert_eq!(run(shader(&[], source), &contents)[..3], [16, 0, 0x4000_0010]);
    assert_eq!(run(shader(&[(FLUSH, 16)], source), &contents)[2], 0x4000_0000);
    assert_eq!(run(shader(&[(FLUSH, 64)], source), &contents)[..2], [0, 0]);
    let contradictory = shader(&[(FLUSH, 16), (PRESERVE, 64)], source);
    assert_eq!(refusal(&Request::new(&contradictory, Target::Gfx1100)), Some(ErrorKind::Unsupported));
}

#[test]
fn division_keeps_denormals_on_request() {
    let source = "layout(binding = 0) buffer B { double a, b; float huge, tiny; float16_t c, d; };
                  void main() { a /= b; huge = 1.0 / huge; tiny = sin(tiny); c /= d; }";
    let found = |width: u32| run(shader(&[(PRESERVE, width)], source), &[8, 0, 2, 0, 0x7f00_0000, 3, 0x0002_0008]);
    let [halves, singles, doubles] = [16, 32, 64].map(found);
    assert!((f64::from_bits(u64::from(doubles[1]) << 32 | u64::from(doubles[0])) - 4.0).abs() < 1e-12);
    assert!(singles[4].abs_diff(0x0040_0000) <= 1 && singles[5] == 3, "{singles:x?}");
    assert!((halves[6] & 0xffff).abs_diff(0x4400) <= 2, "{halves:x?}");
}

#[test]
fn an_undefined_value_is_no_unwritten_register() {
    let source = "layout(local_size_x = 2) in; layout(binding = 0) buffer B { uint flags[2], results[2]; };
                  void main() {
                      uint i = gl_LocalInvocationIndex, value;
                      if (flags[i] != 0) value = atomicAdd(flags[i], 1);
                      results[i] = value;
                  }";
    assert_eq!(run(shader(&[], source), &[5, 0, 9, 9]), [6, 0, 5, 0]);
}

#[test]
fn caches_are_invalidated_after_the_barrier() {
    let text = listing(
        "layout(local_size_x = 256) in; layout(binding = 0) buffer B { uint data[]; };
         void main() {
             data[gl_LocalInvocationIndex] = 1;
             groupMemoryBarrier();
             barrier();
             data[256 + gl_LocalInvocationIndex] = data[255 - gl_LocalInvocationIndex];
         }",
    );
    let (before, after) = text.split_once("s_barrier").unwrap();
    assert!(
        before.contains("s_waitcnt_vscnt") && !before.contains("_inv") && after.contains("buffer_gl0_inv"),
        "{text}"
    );
}

#[test]
fn gathers_clear_truncation_and_stores_count_texels() {
    let text = listing(
        "layout(binding = 0) uniform sampler2D source; layout(binding = 1, rgba8) uniform image2D target;
         void main() { imageStore(target, ivec2(gl_WorkGroupID), textureGather(source, vec2(gl_WorkGroupID))); }",
    );
    assert!(text.contains("0xf7ffffff"), "{text}");
    assert!(text.lines().any(|line| line.contains("image_store") && line.ends_with("unorm")), "{text}");
}

#[test]
fn private_memory_is_limited_by_the_wave() {
    let module = shader(
        &[],
        "layout(binding = 0) buffer B { uint i, j; }; void main() { uint a[40000]; a[i] = j; a[j] = 1; i = a[i + j]; }",
    );
    let refusals = TARGETS.map(|target| refusal(&Request::new(&module, target)));
    assert_eq!(refusals, [None, Some(ErrorKind::LimitExceeded)]);
}

#[test]
fn arguments_need_a_place_of_their_own_only_for_what_is_read() {
    let module = shader(
        &[],
        "layout(push_constant) uniform P { uint first, unused, third; uvec2 pair; uint last; };
         layout(binding = 0) buffer B { uint result; }; void main() { result = first * third + last; }",
    );
    let outcome = |inline: &[(u8, u8)], push_constants: Option<Memory>| {
        let mut arguments = Arguments::default();
        (arguments.user_sgprs, arguments.push_constants) = (8, push_constants);
        arguments.sets = vec![Some(SetAddress { place: Place::Sgpr(0), narrow: false })];
        arguments.inline_push_constants = inline.iter().map(|&(dword, sgpr)| InlineDword { dword, sgpr }).collect();
        let mut layout: Layout = Job { buffers: vec![Vec::new()], ..Job::default() }.layout();
        layout.arguments = Some(arguments);
        refusal(&Request { layout: Some(&layout), ..Request::new(&module, Target::Gfx1100) })
    };
    let invalid = Some(ErrorKind::InvalidRequest);
    assert_eq!(outcome(&[(0, 2), (2, 3), (6, 4)], None), None);
    assert_eq!(outcome(&[(0, 2), (6, 4)], None), invalid);
    assert_eq!(outcome(&[(0, 1), (2, 3), (6, 4)], None), invalid);
    assert_eq!(outcome(&[], Some(Memory { sgpr: 2, narrow: true, offset: 4 })), None);
    assert_eq!(outcome(&[], Some(Memory { sgpr: 2, narrow: true, offset: 2 })), invalid);
}

#[test]
fn one_lane_does_a_waves_atomics_on_one_address() {
    let source =
        "layout(local_size_x = 64) in; layout(binding = 0) buffer B { uint count, sum, most, tickets[64], sums[64]; };
                  void main() {
                      uint i = gl_LocalInvocationIndex;
                      if (i % 3 > 0) {
                          tickets[atomicAdd(count, 2) / 2] = 1;
                          sums[i] = atomicAdd(sum, 1u << i % 3) & 1;
                          atomicMax(most, i);
                      }
                  }";
    let found = run(shader(&[], source), &[0; 131]);
    assert_eq!(found[..3], [84, 126, 62]);
    assert_eq!(found[3..], [[1; 42].as_slice(), &[0; 86]].concat());
    assert_eq!(listing(source).matches("s_ctz_i32_b32").count(), 3);
}

#[test]
fn narrow_uniform_loads_reach_the_last_byte() {
    let source = "layout(binding = 0) readonly buffer In { uint8_t first, rest[]; };
                  layout(binding = 1) writeonly buffer Out { uint results[]; };
                  void main() { results[gl_WorkGroupID.x] = uint(rest[gl_WorkGroupID.x]) << 8 | first; }";
    let job =
        Job { module: shader(&[], source), buffers: vec![(1..=7).collect(), vec![0; 24]], groups: 6, ..Job::default() };
    for target in TARGETS {
        assert_eq!(words(&job.run(harness::checked(target)).unwrap()[1]), [0x201, 0x301, 0x401, 0x501, 0x601, 0x701]);
    }
    assert!(!listing(source).contains("buffer_load_u8"));
}

#[test]
fn uniform_halves_are_found_in_either_part_of_a_dword() {
    let source = "layout(binding = 0) readonly buffer In { int16_t first, rest[]; };
                  layout(binding = 1) writeonly buffer Out { int results[]; };
                  void main() { results[gl_WorkGroupID.x] = int(rest[gl_WorkGroupID.x]) * first; }";
    let halves = [3i16, -1, 2, -300, 400].iter().flat_map(|half| half.to_le_bytes()).collect();
    let job = Job { module: shader(&[], source), buffers: vec![halves, vec![0; 16]], groups: 4, ..Job::default() };
    for target in TARGETS {
        let found = words(&job.run(harness::checked(target)).unwrap()[1]);
        assert_eq!(found, [-3, 6, -900, 1200].map(i32::cast_unsigned));
    }
    assert!(!listing(source).lines().any(|line| line.trim_start().starts_with("buffer_load")));
}

#[test]
fn vcc_counts_as_one_sgpr() {
    let source = "layout(local_size_x = 32) in; layout(binding = 0) buffer B { uint d[]; };
                  void main() { uint i = gl_LocalInvocationID.x; d[i] = d[i] < 5 ? i : d[i + 32]; }";
    let (binary, text) = harness::compile_with_listing(&Request::new(&shader(&[], source), Target::Gfx1100)).unwrap();
    assert!(text.contains("vcc"), "{text}");
    assert!((17..32).contains(&binary.statistics.get("SGPRs").unwrap()));
}

#[test]
fn sums_round_toward_zero_on_request() {
    let source = "layout(binding = 0) buffer B { float a, b; }; void main() { a += b; }";
    let contents = [1f32.to_bits(), (0.75 * f32::EPSILON).to_bits()];
    let sums = [&[][..], &[("capabilities = [4468], 4463", 32)]].map(|modes| run(shader(modes, source), &contents)[0]);
    assert_eq!(sums, [1f32.to_bits() + 1, 1f32.to_bits()]);
}

#[test]
fn cooperative_matrices_multiply() {
    let module = assemble(include_str!("../../shaders/matrix_product.spvasm"));
    let factors: Vec<u8> = (0..512u32).map(|n| (n * n / 3) as u8).collect();
    let contents: Vec<u32> = words(&factors).into_iter().chain(0..512).collect();
    let element = |at: usize| i32::from(factors[at] as i8);
    let expected =
        |n: usize| n as i32 + (0..16).map(|k| element(n / 16 * 16 + k) * element(256 + k * 16 + n % 16)).sum::<i32>();
    assert_eq!(run(module, &contents)[384..], (0..256).map(|n| expected(n) as u32).collect::<Vec<_>>());
}

#[test]
fn uniforms_load_late_in_a_long_shader() {
    let chain = "x = x * 3 + (x >> 5);".repeat(400);
    let source = format!(
        "layout(local_size_x = 2) in; layout(binding = 0) readonly buffer In {{ uint late; }};
         layout(binding = 1) buffer Out {{ uint values[]; }};
         void main() {{ uint added = late, x = values[gl_LocalInvocationIndex]; {chain} values[gl_LocalInvocationIndex] = x ^ added; }}"
    );
    let text = listing(&source);
    assert!(text.find("s_buffer_load_b32").unwrap() > text.len() / 2, "{text}");
    let job =
        Job { module: shader(&[], &source), buffers: vec![bytes([9]), bytes([1, 2])], groups: 1, ..Job::default() };
    let expected = [1u32, 2].map(|first| (0..400).fold(first, |x, _| x.wrapping_mul(3).wrapping_add(x >> 5)) ^ 9);
    assert_eq!(words(&job.run(harness::checked(Target::Gfx1100)).unwrap()[1]), expected);
}

#[test]
fn a_long_shader_still_updates_a_buffer_in_place() {
    let work = "r = r * r + 3u; r ^= r >> 3;".repeat(300);
    let source = format!(
        "layout(binding = 0) buffer After {{ uint after[]; }};
        layout(binding = 0) readonly buffer Before {{ uint before[]; }};
        void main() {{
            uint old = before[0]; after[0] = 7u; memoryBarrierBuffer(); barrier();
            uint r = after[1]; {work} after[1] = r; memoryBarrierBuffer(); after[2] = old;
        }}"
    );
    let found = run(shader(&[], &source), &[5, 1, 0]);
    assert_eq!([found[0], found[2]], [7, 5]);
}
