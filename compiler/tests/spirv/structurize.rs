//! Regions, where lanes rejoin, and what is never built.

use crate::{LANES, Shader, Text, assemble, by_lane, glsl};
use wavejit_compiler::ir::{Flags, Op};
use wavejit_compiler::{Request, SpecValue, Target};

/// The openers of the regions inside the root, with their nesting.
fn outline(shader: &Shader) -> String {
    let marks = shader.body.iter().skip(1).filter_map(|(_, inst)| match inst.op {
        Op::Block => Some("block("),
        Op::Loop => Some("loop("),
        Op::If => Some("if("),
        Op::End => Some(")"),
        _ => None,
    });
    marks.collect::<String>().strip_suffix(')').unwrap().into()
}

#[test]
fn straight_code_and_calls_need_no_region() {
    let shader = Shader::of(&glsl("uint twice(uint x) { return 2 * x; }", "data[lane] = twice(twice(lane));"));
    assert_eq!(outline(&shader), "");
    assert_eq!(shader.run(), by_lane(|lane| 4 * lane));
}

#[test]
fn a_selection_is_one_if() {
    let shader = Shader::of(&glsl("", "if (lane < 3) data[lane] = 1; else data[lane] = 2; data[lane] += 10;"));
    assert_eq!(outline(&shader), "if()");
    assert_eq!(shader.run(), by_lane(|lane| if lane < 3 { 11 } else { 12 }));
}

#[test]
fn bare_returns_and_breaks_are_conditional_jumps() {
    let body = "if (lane == 7) return; for (uint i = 0; i < 5; i++) { if (i == lane) break; data[lane]++; }";
    let shader = Shader::of(&glsl("", body));
    assert_eq!(outline(&shader), "loop()");
    assert_eq!(shader.run(), [0, 1, 2, 3, 4, 5, 5, 0]);
}

#[test]
fn an_arm_that_leaves_does_not_nest_the_other() {
    let body =
        "if (lane == 0) { data[0] = 5; return; } else { if (lane == 1) { data[1] = 6; return; } else data[lane] = 7; }";
    let shader = Shader::of(&glsl("", body));
    assert_eq!(outline(&shader), "if()if()");
    assert_eq!(shader.run(), [5, 6, 7, 7, 7, 7, 7, 7]);
}

#[test]
fn a_block_that_ends_in_a_break_runs_with_its_iteration() {
    let body = "for (uint i = 0; ; i++) { if (i == lane / 2) { data[lane] = subgroupBallot(true).x; break; } }
        data[lane] |= subgroupBallot(true).x << 8;";
    assert_eq!(Shader::of(&glsl("", body)).run(), by_lane(|lane| 0xff00 | 3 << (lane / 2 * 2)));
}

#[test]
fn lanes_rejoin_at_the_continue_target_and_after_a_call() {
    let body =
        "for (uint i = 0; i < 1; i++, data[lane] += subgroupAdd(1u)) { if (lane < 2) continue; data[lane] = 100; }
        early(lane); data[lane] += subgroupAdd(1000u);";
    let shader = Shader::of(&glsl("void early(uint lane) { if (lane == 4) return; data[lane] += 10; }", body));
    assert_eq!(shader.run(), [8018, 8018, 8118, 8118, 8108, 8118, 8118, 8118]);
}

#[test]
fn a_switch_is_a_row_of_tests_and_may_fall_through() {
    let body = "switch (lane) { case 1: case 5: data[lane] += 1; case 2: data[lane] += 10; break;
        default: data[lane] += 100; case 7: data[lane] += 1000; break; case 3: break; }";
    assert_eq!(Shader::of(&glsl("", body)).run(), [1100, 11, 10, 0, 1100, 11, 1100, 1000]);
    let flat = "switch (lane) { case 1: data[1] = 1; break; case 2: data[2] = 2; break; default: data[0] = 3; }";
    assert_eq!(outline(&Shader::of(&glsl("", flat))), "block(if()if())");
}

#[test]
fn a_switch_takes_a_64_bit_selector() {
    let body = "%wide = OpUConvert %ulong %lane %high = OpShiftLeftLogical %ulong %wide %thirty_one
        OpSelectionMerge %done None OpSwitch %high %done 0x100000000 %two 0x80000000 %one
        %one = OpLabel OpBranch %done %two = OpLabel OpBranch %done
        %done = OpLabel %x = OpPhi %uint %u9 %entry %u1 %one %u2 %two OpStore %slot %x OpReturn";
    let declarations = "%ulong = OpTypeInt 64 0 %thirty_one = OpConstant %uint 31";
    let module = Text { capabilities: "OpCapability Int64", declarations, body, ..Text::default() }.assemble();
    assert_eq!(Shader::of(&module).run(), [9, 1, 2, 9, 9, 9, 9, 9]);
}

#[test]
fn loop_phis_change_all_at_once() {
    let shader = Shader::of(&assemble(
        "OpBranch %head %head = OpLabel
        %a = OpPhi %uint %u1 %entry %b %head %b = OpPhi %uint %u2 %entry %a %head %i = OpPhi %uint %u0 %entry %next %head
        %next = OpIAdd %uint %i %u1 %more = OpULessThan %bool %i %lane
        OpLoopMerge %done %head None OpBranchConditional %more %head %done
        %done = OpLabel OpStore %slot %a OpReturn",
    ));
    assert_eq!(outline(&shader), "loop()");
    assert_eq!(shader.run(), by_lane(|lane| 1 + lane % 2));
}

#[test]
fn a_graph_without_merges_is_structured_by_its_shape() {
    let shader = Shader::of(&assemble(
        "%low = OpULessThan %bool %lane %u4 %is_one = OpIEqual %bool %lane %u1 OpBranchConditional %low %left %right
        %left = OpLabel OpBranchConditional %is_one %done %right
        %right = OpLabel %x = OpPhi %uint %u2 %left %u3 %entry OpBranch %done
        %done = OpLabel %y = OpPhi %uint %u7 %left %x %right OpStore %slot %y OpReturn",
    ));
    assert_eq!(shader.count(|op| op == Op::Loop), 0);
    assert_eq!(shader.run(), [2, 7, 2, 2, 3, 3, 3, 3]);
}

#[test]
fn an_irreducible_graph_becomes_one_loop() {
    let shader = Shader::of(&assemble(
        "%low = OpULessThan %bool %lane %u3 OpBranchConditional %low %add %double
        %add = OpLabel %a = OpPhi %uint %lane %entry %doubled %double %added = OpIAdd %uint %a %u1 OpBranch %double
        %double = OpLabel %d = OpPhi %uint %lane %entry %added %add %doubled = OpIMul %uint %d %u2
        %small = OpULessThan %bool %doubled %u9 OpBranchConditional %small %add %done
        %done = OpLabel OpStore %slot %doubled OpReturn",
    ));
    assert_eq!(shader.count(|op| op == Op::Loop), 1);
    assert_eq!(shader.run(), [14, 10, 14, 14, 18, 10, 12, 14]);
}

#[test]
fn an_irreducible_graph_may_call_what_never_returns() {
    let body = "%low = OpULessThan %bool %lane %u3 OpStore %slot %u1 OpBranchConditional %low %left %right
        %left = OpLabel OpStore %slot %u2 OpBranch %right
        %right = OpLabel OpSwitch %lane %done 20 %left 21 %stuck
        %stuck = OpLabel %none = OpFunctionCall %void %spin %late = OpIAdd %uint %lane %u1 OpBranch %after
        %after = OpLabel OpStore %slot %late OpBranch %done
        %done = OpLabel OpReturn";
    let functions = "%spin = OpFunction %void None %procedure %start = OpLabel OpBranch %again
        %again = OpLabel OpBranch %again OpFunctionEnd";
    let shader = Shader::of(&Text { body, functions, ..Text::default() }.assemble());
    assert_eq!(shader.run(), [2, 2, 2, 1, 1, 1, 1, 1]);
}

#[test]
fn an_unreachable_merge_block_may_branch_anywhere() {
    let shader = Shader::of(&assemble(
        "%low = OpULessThan %bool %lane %u3 OpSelectionMerge %never None OpBranchConditional %low %left %right
        %left = OpLabel OpStore %slot %u1 OpReturn %right = OpLabel OpStore %slot %u2 OpReturn
        %never = OpLabel OpBranch %left",
    ));
    assert_eq!(outline(&shader), "if()");
    assert_eq!(shader.run(), by_lane(|lane| if lane < 3 { 1 } else { 2 }));
}

#[test]
fn specialization_leaves_dead_arms_unbuilt() {
    let declarations = "layout(constant_id = 3) const int MODE = 0; layout(constant_id = 4) const bool LOOPS = true;";
    let body = "if (LOOPS) for (uint i = 0; i < lane; i++) data[lane]++;
        switch (MODE) { case -2: data[lane] += 20; break; default: data[lane] /= lane + 1; }";
    let module = glsl(declarations, body);
    assert_eq!(outline(&Shader::of(&module)), "loop()");

    let specialization = &[SpecValue { id: 3, bits: -2i32 as u32 as u64 }, SpecValue { id: 4, bits: 0 }];
    let shader = Shader::translate(&Request { specialization, ..Request::new(&module, Target::Avx2) }, LANES).unwrap();
    assert_eq!((outline(&shader).as_str(), shader.count(|op| op == Op::UDiv)), ("", 0));
    assert_eq!(shader.run(), [20; 8]);
}

#[test]
fn hints_reach_their_regions() {
    let body =
        "[[unroll]] for (uint i = 0; i < 2; i++) data[i]++; [[dont_unroll]] for (uint i = 0; i < 2; i++) data[i]++;
        [[dont_flatten]] if (lane == 0) data[0]++; if (lane == 1) data[1]++;";
    let shader = Shader::of(&glsl("", body));
    let regions = shader.body.iter().filter(|(_, inst)| matches!(inst.op, Op::Loop | Op::If));
    let flags: Vec<Flags> = regions.map(|(_, inst)| inst.flags).collect();
    assert_eq!(flags, [Flags::UNROLL, Flags::KEEP, Flags::KEEP, Flags::NONE]);
}
