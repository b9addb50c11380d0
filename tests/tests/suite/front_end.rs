//! Values and accesses that reading SPIR-V, folding or promotion could get wrong on every target.

use wavejit_compiler::{ErrorKind, Options, Robustness, Target};
use wavejit_test_tools as tools;
use wavejit_tests::harness::{self, Failure, Job, bytes, words};

fn job(lanes: u32, declarations: &str, body: &str, data: &[u32]) -> Job {
    let module = tools::glsl(&format!(
        "#version 460
        #extension GL_EXT_spirv_intrinsics : require
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = {lanes}) in;
        layout(binding = 0) buffer Data {{ uint d[]; }};
        #define F(n) uintBitsToFloat(d[n])
        {declarations}
        void main() {{ uint i = gl_LocalInvocationIndex; {body} }}"
    ));
    Job { module, buffers: vec![bytes(data.iter().copied())], groups: 1, ..Job::default() }
}

fn run(job: &Job, options: Options) -> Vec<u32> {
    words(&job.run(options).unwrap()[0])
}

fn floats(target: Target, body: &str, data: &[f32]) -> Vec<f32> {
    let data: Vec<u32> = data.iter().map(|number| number.to_bits()).collect();
    run(&job(1, "", body, &data), harness::checked(target)).into_iter().map(f32::from_bits).collect()
}

fn a_product_has_one_value(target: Target) {
    // 0.7 * 10 is a little below 7, and rounds to it.
    let uses = ["fract(p)", "mod(p, 1.0)", "ceil(p) - p", "-p + round(p)", "p - p", "p - max(p, F(2))"];
    for (expression, product) in uses.into_iter().flat_map(|used| [(used, "F(0) * F(1)"), (used, "F(0) / F(3)")]) {
        let body = format!("float p = {product}; d[0] = floatBitsToUint({expression});");
        let value = floats(target, &body, &[0.7, 10.0, 0.0, 0.1])[0];
        let is_whole_step = value == 0.0 || (product.contains('/') && (value * (1 << 21) as f32).fract() == 0.0);
        assert!(is_whole_step, "{expression} of {product} is {value}");
    }
}

fn products_that_a_branch_hides_have_one_value(target: Target) {
    let body = "float u = F(0), k = F(1), cell = 0.0; if (F(2) > 0.0) cell = floor(u * k);
        d[0] = floatBitsToUint(u * k - cell);";
    assert_eq!(floats(target, body, &[0.7, 10.0, 1.0])[0], 0.0);
}

fn a_product_that_only_sums_use_is_fused(target: Target) {
    let body = "float p = F(0) * F(1); d[0] = floatBitsToUint(p - F(2)); d[1] = floatBitsToUint(F(2) - p);";
    let residual = 0.7f32.mul_add(10.0, -7.0);
    assert_eq!(floats(target, body, &[0.7, 10.0, 7.0])[..2], [residual, -residual]);
}

fn quads_vote_among_themselves(target: Target) {
    let vote = |name, id| {
        format!(
            r#"spirv_instruction(extensions = ["SPV_KHR_quad_control"], capabilities = [5087], id = {id}) bool {name}(bool p);"#
        )
    };
    let declarations = vote("quad_all", 5110) + &vote("quad_any", 5111);
    let body = "bool p = d[i] != 0; d[i] = uint(quad_all(p)) * 2 + uint(quad_any(p));";
    let found = run(&job(12, &declarations, body, &[1, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0]), harness::checked(target));
    assert_eq!(found, [[3; 4], [1; 4], [0; 4]].concat());
}

fn an_index_chooses_within_its_own_array(target: Target) {
    let body = "uvec3 rows[2][3];
        for (int n = 0; n < 6; n++) rows[n / 3][n % 3] = uvec3(n, 10 + n, 20 + n);
        rows[1][d[i]] += 100;
        d[i] = rows[0][d[i]].z + rows[1][d[i]].y * 1000 + rows[1][1].x * 1000000;";
    let found = run(&job(3, "", body, &[0, 1, 2]), harness::checked(target));
    assert_eq!(found, [4_113_020, 104_114_021, 4_115_022]);
}

fn atan_takes_any_magnitude(target: Target) {
    for (y, x) in [(2e38f32, 2e38f32), (-3e38, 1e38), (1e38, -3.4e38), (2e-38, 4e-38), (3e38, 1.0)] {
        let angle = floats(target, "d[0] = floatBitsToUint(atan(F(0), F(1)));", &[y, x])[0];
        assert!((angle - y.atan2(x)).abs() < 1e-4, "atan({y}, {x}) is {angle}");
    }
}

fn no_result_is_a_denormal_under_flushing(target: Target) {
    let cases =
        ["-x", "abs(x)", "sign(x)", "length(x)", "faceforward(x, one, -one)", "x * one", "x + T(0)", "least * T(0.25)"];
    for (bits, from_bits, to_bits, least) in [
        (16, "unpackFloat2x16(d[0]).x", "packFloat2x16(f16vec2(r, 0)) << 17", "6.2e-5"),
        (32, "F(0)", "floatBitsToUint(r) << 1", "1.2e-38"),
        (64, "packDouble2x32(uvec2(0, d[0]))", "unpackDouble2x32(r).y << 1", "2.3e-308lf"),
    ] {
        let mode = format!("spirv_execution_mode(capabilities = [4465], 4460, {bits});\n#define T float{bits}_t");
        let mut body = format!("T r, one = T(1), least = T({least}), x = {from_bits};");
        body.extend(cases.iter().zip(1..).map(|(case, n)| format!("r = {case}; d[{n}] = {to_bits};")));
        assert_eq!(run(&job(1, &mode, &body, &[0x100; 9]), harness::checked(target))[1..], [0; 8], "{bits} bits");
    }
}

fn a_guarded_descriptor_is_not_loaded(target: Target) {
    let body = "uint x = b[d[0] - 1].v; if (d[0] > 300) x = b[300].v; if (d[0] > 30000000) x += b[30000000].v;
        for (uint n = 30000000; n < d[0]; n++) x = x * 3 + b[30000000].v; d[1] = x;";
    let mut job = job(1, "layout(binding = 1) readonly buffer Item { uint v; } b[];", body, &[1, 0]);
    job.buffers.push(bytes([22]));
    assert_eq!(run(&job, harness::checked(target)), [1, 22]);
}

fn each_call_has_its_own_table(target: Target) {
    let table = |step: u32| (0..20).map(|n| (n * step).to_string()).collect::<Vec<_>>().join(", ");
    let declarations = format!(
        "struct Table {{ uint entries[20]; }};
        const Table A = Table(uint[]({})), B = Table(uint[]({}));
        uint find(const Table table, uint n) {{ uint entries[20] = table.entries; return entries[n]; }}",
        table(1),
        table(100)
    );
    let job = job(4, &declarations, "d[i] = find(A, d[i]) + find(B, d[i]);", &[3, 19, 0, 7]);
    assert_eq!(run(&job, harness::checked(target)), [303, 1919, 0, 707]);
}

fn robust_shaders_stay_in_their_memory(target: Target) {
    let robustness = Robustness::default().with_images(true);
    let cases = [
        ("shared uint s[64];", "s[d[0]] = 1; barrier(); d[1] = s[d[0] * i] & 0;"),
        ("shared uvec4 s[8][3];", "s[i][d[0]] = uvec4(i); atomicAdd(s[d[0]][1].y, 1);"),
        ("shared uint s[64];", "s[(d[0] & 63) / d[1]] = 1; s[d[0] % (d[1] & 63)] = 2;"),
        ("layout(push_constant) uniform P { uint p[8]; };", "d[1] = p[d[0]] + p[d[0] * i];"),
        ("layout(binding = 1) buffer E { uint v; } e[];", "e[d[0]].v = 1;"),
        ("", "uint a[500]; a[d[0]] = i; a[499] = 0; d[1] = a[d[0] / d[1] | 511] & 0;"),
    ];
    for (declarations, body) in cases {
        for index in [64, 1000, 1 << 20, 0x3fff_ffff, u32::MAX] {
            let mut job = job(8, declarations, body, &[index, 0]);
            job.buffers.push(bytes([0]));
            assert_eq!(run(&job, harness::checked(target).with_robustness(robustness)), [index, 0], "{body}");
        }
    }
}

fn values_that_cross_many_exits_live_in_memory(target: Target) {
    const COUNT: u32 = 120;
    let each = |line: fn(u32) -> String| (0..COUNT).map(line).collect::<String>();
    let body = format!(
        "{} for (uint j = 0; j < d[4]; j++) switch ((d[i] + j * 7) % {COUNT}) {{ {} }} uint x = 0; {} d[i] = x;",
        each(|k| format!("uint v{k} = i + {k};")),
        each(|k| format!("case {k}: v{k} += v{} * 3; break;", (k + 1) % COUNT)),
        each(|k| format!("x = x * 3 + v{k};"))
    );
    let (job, options) = (job(4, "", &body, &[5, 6, 77, 119, 200]), harness::checked(target));
    assert!(job.compile(options).unwrap().metadata.scratch_bytes > 0);
    let expected = [5, 6, 77, 119].into_iter().zip(0..).map(|(start, lane)| {
        let mut values: Vec<u32> = (lane..lane + COUNT).collect();
        for k in (0..200).map(|j| ((start + j * 7) % COUNT) as usize) {
            values[k] = values[k].wrapping_add(values[(k + 1) % values.len()].wrapping_mul(3));
        }
        values.into_iter().fold(0u32, |x, value| x.wrapping_mul(3).wrapping_add(value))
    });
    assert_eq!(run(&job, options)[..4], expected.collect::<Vec<_>>());
}

/// A module of 8 invocations, whose body has `%lane` and `%slot`, and ends by storing `%result`.
fn assembled(head: &str, decorations: &str, declarations: &str, body: &str, functions: &str) -> Job {
    let numbers: String = [0, 1, 2, 7, 8, 264, 9000, 12000].map(|n| format!("%u{n} = OpConstant %uint {n}\n")).concat();
    let module = tools::assemble(&format!(
        "OpCapability Shader OpCapability WorkgroupMemoryExplicitLayoutKHR
        OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\" OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %data %ids {head} OpExecutionMode %main LocalSize 8 1 1
        OpDecorate %Ids Block OpMemberDecorate %Ids 0 BuiltIn NumWorkgroups OpMemberDecorate %Ids 1 BuiltIn LocalInvocationIndex
        OpDecorate %words ArrayStride 4 OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0 {decorations}
        %void = OpTypeVoid %procedure = OpTypeFunction %void %bool = OpTypeBool %uint = OpTypeInt 32 0 {numbers}
        %uvec3 = OpTypeVector %uint 3 %Ids = OpTypeStruct %uvec3 %uint %ids_pointer = OpTypePointer Input %Ids
        %ids = OpVariable %ids_pointer Input %words = OpTypeRuntimeArray %uint %Data = OpTypeStruct %words
        %data_pointer = OpTypePointer StorageBuffer %Data %word = OpTypePointer StorageBuffer %uint
        %data = OpVariable %data_pointer StorageBuffer %shared_word = OpTypePointer Workgroup %uint {declarations}
        %main = OpFunction %void None %procedure %entry = OpLabel
        %all = OpLoad %Ids %ids %lane = OpCompositeExtract %uint %all 1 %slot = OpAccessChain %word %data %u0 %lane
        {body} OpStore %slot %result OpReturn OpFunctionEnd {functions}"
    ));
    Job { module, buffers: vec![bytes([0; 8])], groups: 1, ..Job::default() }
}

fn bools_have_room_whatever_the_decorations(target: Target) {
    let job = assembled(
        "%pairs",
        "OpMemberDecorate %Pair 0 Offset 0 OpMemberDecorate %Pair 1 Offset 1 OpMemberDecorate %Pair 2 Offset 4
        OpDecorate %Pairs ArrayStride 8",
        "%Pair = OpTypeStruct %bool %bool %uint %Pairs = OpTypeArray %Pair %u8 %pair = OpTypePointer Workgroup %Pair
        %pairs_pointer = OpTypePointer Workgroup %Pairs %pairs = OpVariable %pairs_pointer Workgroup",
        "%low = OpULessThan %bool %lane %u2 %high = OpLogicalNot %bool %low %new = OpCompositeConstruct %Pair %low %high %lane
        %own = OpAccessChain %pair %pairs %lane OpStore %own %new OpControlBarrier %u2 %u2 %u264
        %mirror = OpISub %uint %u7 %lane %other = OpAccessChain %pair %pairs %mirror %seen = OpLoad %Pair %other
        %a = OpCompositeExtract %bool %seen 0 %b = OpCompositeExtract %bool %seen 1 %n = OpCompositeExtract %uint %seen 2
        %first = OpSelect %uint %a %u264 %n %result = OpSelect %uint %b %first %u9000",
        "",
    );
    assert_eq!(run(&job, harness::checked(target)), [7, 6, 5, 4, 3, 2, 9000, 9000]);
}

#[test]
fn another_entry_points_workgroup_memory_does_not_count() {
    let job = assembled(
        "%own OpEntryPoint GLCompute %second \"second\" %block",
        "OpDecorate %Laid ArrayStride 4 OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0",
        "%Own = OpTypeArray %uint %u9000 %own_pointer = OpTypePointer Workgroup %Own %own = OpVariable %own_pointer Workgroup
        %Laid = OpTypeArray %uint %u12000 %Block = OpTypeStruct %Laid %block_pointer = OpTypePointer Workgroup %Block
        %zeros = OpConstantNull %Block %block = OpVariable %block_pointer Workgroup %zeros",
        "%cell = OpAccessChain %shared_word %own %lane OpStore %cell %lane %result = OpLoad %uint %cell",
        "%second = OpFunction %void None %procedure %start = OpLabel
        %theirs = OpAccessChain %shared_word %block %u0 %u1 OpStore %theirs %u1 OpReturn OpFunctionEnd",
    );
    let layout = job.layout();
    let request =
        wavejit_compiler::Request { entry: Some("main"), ..job.request(&layout, harness::checked(Target::Gfx1100)) };
    assert_eq!(harness::compile(&request).unwrap().metadata.shared_bytes, 36000);
}

#[test]
fn expansions_count_toward_a_limit() {
    let calls: String =
        (1..=16).map(|k| format!("uint64_t f{k}(uint64_t x) {{ return f{0}(f{0}(x)); }}", k - 1)).collect();
    let declarations = format!("uint64_t f0(uint64_t x) {{ return x / (x % d[1]); }} {calls}");
    let job = job(1, &declarations, "d[0] = uint(f16(d[0]));", &[]);
    let outcome = job.compile(harness::checked(Target::Gfx1100).with_verify(false));
    assert!(matches!(outcome, Err(Failure::Refused(error)) if error.kind == ErrorKind::LimitExceeded));
}

on_every_target!(
    a_product_has_one_value,
    products_that_a_branch_hides_have_one_value,
    a_product_that_only_sums_use_is_fused,
    quads_vote_among_themselves,
    an_index_chooses_within_its_own_array,
    atan_takes_any_magnitude,
    no_result_is_a_denormal_under_flushing,
    a_guarded_descriptor_is_not_loaded,
    each_call_has_its_own_table,
    robust_shaders_stay_in_their_memory,
    values_that_cross_many_exits_live_in_memory,
    bools_have_room_whatever_the_decorations
);
