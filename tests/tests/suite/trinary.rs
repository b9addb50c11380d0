//! The least, the median and the greatest of three, against sorting.

use wavejit_compiler::Target;
use wavejit_tests::harness::{self, Job, bytes, words};
use wavejit_tests::tools;

/// Every type holds these exactly. An unsigned one puts the negative numbers last.
const NUMBERS: [i32; 4] = [-100, -1, 0, 77];

fn sorts(target: Target, ty: &str) {
    let module = tools::glsl(&format!(
        "#version 450
        #extension GL_AMD_shader_trinary_minmax : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_spirv_intrinsics : require
        {}
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Data {{ ivec2 data[][3]; }};
        #define mine data[gl_LocalInvocationIndex]
        void main() {{
            {ty} a = {ty}(mine[0]), b = {ty}(mine[1]), c = {ty}(mine[2]);
            mine = ivec2[](ivec2(min3(a, b, c)), ivec2(mid3(a, b, c)), ivec2(max3(a, b, c)));
        }}",
        declarations(ty)
    ));
    let triples: Vec<[i32; 3]> = (0..64).map(|n| [0, 2, 4].map(|shift| NUMBERS[n >> shift & 3])).collect();
    let in_pairs = |triples: &[[i32; 3]]| -> Vec<u32> {
        triples.chunks(2).flat_map(|pair| (0..6).map(|n| pair[n % 2][n / 2] as u32)).collect()
    };
    let mut sorted = triples.clone();
    for triple in &mut sorted {
        triple.sort_by_key(|&number| (ty.starts_with('u') && number < 0, number));
    }
    let kept = [("u8", 0xff), ("u16", 0xffff)].into_iter().find(|narrow| ty.starts_with(narrow.0));
    let expected: Vec<u32> = in_pairs(&sorted).iter().map(|word| word & kept.map_or(!0, |narrow| narrow.1)).collect();
    let job = Job { module, buffers: vec![bytes(in_pairs(&triples))], groups: 1, ..Job::default() };
    assert_eq!(words(&job.run(harness::checked(target)).unwrap()[0]), expected, "{ty}");
}

/// GLSL lacks these widths, which SPIR-V has.
fn declarations(ty: &str) -> String {
    let kind = "fui".find(&ty[..1]).unwrap();
    let declare = |(name, first): (&str, usize)| {
        let set = "set = \"SPV_AMD_shader_trinary_minmax\"";
        format!("spirv_instruction({set}, id = {}) {ty} {name}({ty} a, {ty} b, {ty} c);", first + kind)
    };
    let is_lacking = ty.contains("8") || ty.contains("64");
    if is_lacking { [("min3", 1), ("max3", 4), ("mid3", 7)].map(declare).concat() } else { String::new() }
}

fn every_type_is_sorted(target: Target) {
    for scalar in ["f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"] {
        sorts(target, &format!("{scalar}vec2"));
    }
}

on_every_target!(every_type_is_sorted);
