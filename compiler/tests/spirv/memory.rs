//! Layouts, pointers, variables and the flags on accesses.

use crate::{LANES, Shader, Text, by_lane, glsl};
use wavejit_compiler::ir::{Fenced, Flags, Op, Order, Scope, Space};
use wavejit_compiler::{Options, Request, Robustness, Target};

/// Each word holds its own number, so a load shows where it read.
fn numbered() -> Vec<u32> {
    (0..128).collect()
}

fn loads(shader: &Shader, space: Space) -> Vec<Flags> {
    let in_space = shader.body.iter().filter(|(_, inst)| matches!(inst.op, Op::Load(access) if access.space == space));
    in_space.map(|(_, inst)| inst.flags).collect()
}

#[test]
fn matrices_follow_their_strides() {
    let block = "layout(binding = 0, std140) buffer Matrices {
        layout(offset = 64) mat2x3 by_column; layout(row_major) mat2x3 by_row[2]; };";
    let read = |expression: &str| {
        let body = format!(
            "mat2x3 whole = by_row[1]; uint c = lane % 2, r = lane % 3; data[lane] = floatBitsToUint({expression});"
        );
        Shader::of(&glsl(block, &body)).run_on(&numbered())[..8].to_vec()
    };
    assert_eq!(read("by_column[c][r]"), by_lane(|lane| 16 + lane % 2 * 4 + lane % 3));
    for expression in ["by_row[1][c][r]", "whole[c][r]", "(true ? by_row[1][c] : vec3(0))[r]"] {
        assert_eq!(read(expression), by_lane(|lane| 36 + lane % 3 * 4 + lane % 2), "{expression}");
    }
}

#[test]
fn an_array_length_comes_from_the_descriptor() {
    let module =
        glsl("layout(binding = 0) buffer Tail { uint head[5]; uvec2 tail[]; };", "data[8 + lane] = tail.length();");
    for (bytes, length) in [(24 + 8 * 7 + 4, 7), (0, 0)] {
        let mut memory = numbered();
        memory[2] = bytes;
        assert_eq!(Shader::of(&module).run_on(&memory)[8], length);
    }
}

#[test]
fn variable_pointers_may_step_backwards() {
    let body = "%low = OpULessThan %bool %lane %u4
        %a = OpAccessChain %word_pointer %data %u0 %twenty %b = OpAccessChain %word_pointer %data %u0 %thirty
        %chosen = OpSelect %word_pointer %low %a %b %back = OpSNegate %uint %lane
        %p = OpPtrAccessChain %word_pointer %chosen %back %x = OpLoad %uint %p
        %distance = OpPtrDiff %uint %b %p %scaled = OpIMul %uint %distance %hundred
        %sum = OpIAdd %uint %x %scaled OpStore %slot %sum OpReturn";
    let declarations = "%twenty = OpConstant %uint 20 %thirty = OpConstant %uint 30 %hundred = OpConstant %uint 100";
    let module =
        Text { capabilities: "OpCapability VariablePointers", declarations, body, ..Text::default() }.assemble();
    let place = |lane| if lane < 4 { 20 - lane } else { 30 - lane };
    assert_eq!(Shader::of(&module).run_on(&numbered())[..8], by_lane(|lane| place(lane) + 100 * (30 - place(lane))));
}

#[test]
fn physical_pointers_follow_links() {
    let node =
        "layout(buffer_reference) buffer Node; layout(buffer_reference) buffer Node { Node next; uint values[8]; };";
    let mut memory = numbered();
    memory[16..18].copy_from_slice(&[160, 0]);
    let shader = Shader::of(&glsl(node, "uint64_t at = 64; data[lane] = Node(at).next.values[lane];"));
    assert_eq!(shader.run_on(&memory)[..8], by_lane(|lane| 42 + lane));
}

#[test]
fn a_large_constant_array_is_a_table() {
    let values: Vec<u32> = (0..32).map(|n| n * n + 1).collect();
    let list = format!("uint[]({})", values.iter().map(u32::to_string).collect::<Vec<_>>().join(", "));
    let shader =
        Shader::of(&glsl(&format!("const uint table[] = {list};"), "data[32 + lane] = table[lane * 5] + table[lane];"));
    assert_eq!(*shader.info.tables, values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
    let mut memory = values.clone();
    memory.resize(40, 0);
    assert_eq!(
        shader.run_on(&memory)[32..],
        by_lane(|lane| values[(lane as usize * 5).min(31)] + values[lane as usize])
    );

    let written =
        Shader::of(&glsl("", &format!("uint table[] = {list}; table[lane] = 0; data[lane] = table[lane & 6];")));
    assert!(written.info.tables.is_empty());
    assert_eq!(written.run(), by_lane(|lane| lane % 2 * values[lane as usize & 6]));
}

#[test]
fn only_used_workgroup_variables_take_space() {
    let bytes = |declarations: &str, body: &str| Shader::of(&glsl(declarations, body)).info.shared_bytes;
    assert_eq!(bytes("shared uint a[5], unused[100], b[8];", "a[lane] = b[lane];"), 32 + 20);
    assert_eq!(bytes("shared uint a[5], b[16379];", "b[lane] = a[lane];"), 65536);
    assert_eq!(bytes("shared A { uint a[4]; }; shared B { uvec2 b[8]; };", "b[lane].x = a[lane];"), 64);
}

#[test]
fn workgroup_memory_is_cleared_before_a_barrier() {
    let shader = Shader::of(&glsl("shared uint cleared[21] = {};", "data[lane] = cleared[lane];"));
    let effects: Vec<Op> =
        shader.body.iter().filter(|(_, inst)| inst.op.touches_memory()).map(|(_, inst)| inst.op).collect();
    assert!(matches!(effects[..3], [Op::Store(access), Op::Fence(..), Op::Barrier] if access.space == Space::Shared));
    assert_eq!(shader.info.shared_bytes, 84);
}

#[test]
fn decorations_and_robustness_become_flags() {
    let declarations =
        "layout(binding = 1) readonly buffer A { uint a; }; layout(binding = 2) coherent buffer B { uint b; };
        layout(binding = 3) uniform C { uint c; }; layout(binding = 4) readonly volatile buffer D { uint d; };";
    let module = glsl(declarations, "data[0] = a + b + c + d + data[1];");
    let plain = [Flags::READ_ONLY, Flags::COHERENT, Flags::READ_ONLY, Flags::COHERENT, Flags::NONE];
    assert_eq!(loads(&Shader::of(&module), Space::Buffer), plain);

    let robustness = Robustness::default().with_uniform_buffers(true);
    let request = Request {
        options: Options::new(Target::Avx2).with_robustness(robustness),
        ..Request::new(&module, Target::Avx2)
    };
    let robust = loads(&Shader::translate(&request, LANES).unwrap(), Space::Buffer);
    assert_eq!(
        robust.iter().map(|flags| flags.has(Flags::ROBUST)).collect::<Vec<_>>(),
        [false, false, true, false, false]
    );
}

#[test]
fn semantics_become_fences() {
    let fences = |body: &str| -> Vec<Op> {
        let shader = Shader::of(&glsl("", body));
        shader.body.iter().map(|(_, inst)| inst.op).filter(|op| matches!(op, Op::Fence(..) | Op::Barrier)).collect()
    };
    let shared = |order| Op::Fence(Scope::Workgroup, order, Fenced::Shared);
    let device = |order| Op::Fence(Scope::Device, order, Fenced::All);
    assert_eq!(fences("barrier();"), [shared(Order::Release), Op::Barrier, shared(Order::Acquire)]);
    assert_eq!(fences("memoryBarrierShared(); memoryBarrierBuffer();"), [shared(Order::Both), device(Order::Both)]);
    assert_eq!(fences("atomicAdd(data[0], 1u);"), []);
    let release = "atomicAdd(data[0], 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);";
    assert_eq!(fences(release), [device(Order::Release)]);
}

#[test]
fn a_variable_is_not_loaded_while_its_value_is_known() {
    let shader =
        Shader::of(&glsl("", "uint zero = 0, x = lane + 1; if (zero != 0) x /= lane; if (x > 2) data[lane] = x;"));
    assert_eq!((loads(&shader, Space::Local).len(), shader.count(|op| op == Op::UDiv)), (0, 0));
    assert_eq!(shader.run(), [0, 0, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn a_variable_that_was_never_stored_is_loaded_only_in_a_loop() {
    let straight = Shader::of(&glsl("", "uvec2 v; v.x = lane; uvec2 copy = v; data[lane] = copy.x;"));
    assert_eq!((loads(&straight, Space::Local).len(), straight.run()), (0, (0..8).collect()));
    let body =
        "uint last; for (uint n = 0; n <= lane; n++) { uint seen = last; if (n > 0) data[lane] = seen; last = n + 5; }";
    assert_eq!(Shader::of(&glsl("", body)).run(), [0, 5, 6, 7, 8, 9, 10, 11]);
}

#[test]
fn a_variable_is_loaded_where_another_store_may_have_come_between() {
    let run = |body: &str| Shader::of(&glsl("", &format!("uint x = 1, a[2]; a[0] = 1; {body}"))).run();
    assert_eq!(run("if (lane == 2) x = 5; data[lane] = x;"), [1, 1, 5, 1, 1, 1, 1, 1]);
    assert_eq!(run("if (lane == 2) x = 5; else data[lane] = x;"), [1, 1, 0, 1, 1, 1, 1, 1]);
    assert_eq!(run("do { data[lane] += x; x = 10; } while (data[lane] < lane);"), [1, 1, 11, 11, 11, 11, 11, 11]);
    assert_eq!(run("do { if (lane == 0) break; x = 3; } while (false); data[lane] = x;"), [1, 3, 3, 3, 3, 3, 3, 3]);
    assert_eq!(run("a[lane % 2] = 7; data[lane] = a[0];"), [7, 1, 7, 1, 7, 1, 7, 1]);
}

#[test]
fn a_cleared_block_clears_its_aliases() {
    let module = Text {
        modes: "OpDecorate %Word Block OpMemberDecorate %Word 0 Offset 0",
        declarations: "%Word = OpTypeStruct %uint %shared = OpTypePointer Workgroup %Word %zero = OpConstantNull %Word
            %cleared = OpVariable %shared Workgroup %zero %alias = OpVariable %shared Workgroup",
        body: "%word = OpLoad %Word %alias OpReturn",
        ..Text::default()
    };
    let shader = Shader::of(&module.assemble());
    assert_eq!((shader.info.shared_bytes, shader.count(|op| op == Op::Barrier)), (4, 1));
}

#[test]
fn a_workgroup_pointer_steps_as_its_array_does() {
    for array_stride in ["", "OpDecorate %Row ArrayStride 8"] {
        let module = Text {
            modes: &format!("OpDecorate %element ArrayStride 8 {array_stride}"),
            declarations: "%Row = OpTypeArray %uint %u9 %shared = OpTypePointer Workgroup %Row
                %element = OpTypePointer Workgroup %uint %row = OpVariable %shared Workgroup",
            body: "%own = OpAccessChain %element %row %lane OpStore %own %lane
                %next = OpPtrAccessChain %element %own %u1 %x = OpLoad %uint %next OpStore %slot %x OpReturn",
            ..Text::default()
        };
        assert_eq!(Shader::of(&module.assemble()).run()[..7], [1, 2, 3, 4, 5, 6, 7], "{array_stride}");
    }
}
