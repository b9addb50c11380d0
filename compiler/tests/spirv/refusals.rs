//! Each refusal has its kind, names its cause, and points at the instruction.

use crate::{LANES, Shader, Text, assemble, glsl, glsl_of};
use wavejit_compiler::ErrorKind::{self, InvalidModule, InvalidRequest, LimitExceeded, Unsupported};
use wavejit_compiler::spirv::limits;
use wavejit_compiler::{Error, Layout, Request, Target};

#[track_caller]
fn refuses_request(request: Request, kind: ErrorKind, cause: &str) -> Error {
    let error = Shader::translate(&request, LANES).map(drop).unwrap_err();
    assert!(error.kind == kind && error.message.contains(cause) && error.word.is_some(), "{error:?}");
    error
}

#[track_caller]
fn refuses(module: &[u8], kind: ErrorKind, cause: &str) -> Error {
    refuses_request(Request::new(module, Target::Avx2), kind, cause)
}

fn with_word(mut module: Vec<u8>, word: usize, value: u32) -> Vec<u8> {
    module[word * 4..][..4].copy_from_slice(&value.to_le_bytes());
    module
}

fn returning() -> Text<'static> {
    Text { body: "OpReturn", ..Text::default() }
}

#[test]
fn headers() {
    let module = assemble("OpReturn");
    refuses(b"", InvalidModule, "empty");
    refuses(b"\x7fELF\x02\x01\x01\0", InvalidModule, "magic number");
    refuses(&module[..12], InvalidModule, "header");
    refuses(&module[..module.len() - 1], InvalidModule, "whole words");
    refuses(&module[..module.len() - 4], InvalidModule, "cut short inside this function");
    refuses(&with_word(module.clone(), 1, 0x0001_0700), Unsupported, "version 1.7");
    refuses(&with_word(module.clone(), 3, u32::MAX), LimitExceeded, "ids");
    refuses(&with_word(module.clone(), 3, 4), InvalidModule, "bound of 4");
    refuses(&with_word(module.clone(), 5, 17), InvalidModule, "word count is zero");
    refuses(&with_word(module, 5, 0x0002_7fff), Unsupported, "unknown opcode 32767");
}

#[test]
fn what_is_not_supported_is_named() {
    for (capabilities, name) in [
        ("OpCapability RayQueryKHR", "capability RayQueryKHR"),
        ("OpCapability SparseResidency", "capability SparseResidency"),
        ("OpExtension \"SPV_KHR_ray_query\"", "extension SPV_KHR_ray_query"),
        ("%set = OpExtInstImport \"OpenCL.std\"", "instruction set OpenCL.std"),
    ] {
        assert_eq!(refuses(&Text { capabilities, ..returning() }.assemble(), Unsupported, name).word, Some(7));
    }
    let modes = "OpExecutionMode %main SubgroupsPerWorkgroup 2";
    refuses(&Text { modes, ..returning() }.assemble(), Unsupported, "execution mode SubgroupsPerWorkgroup");
    refuses(&Text { declarations: "%queue = OpTypeQueue", ..returning() }.assemble(), Unsupported, "OpTypeQueue");
    refuses(
        &assemble("%f = OpBitcast %float %lane %x = OpDPdx %float %f OpReturn"),
        InvalidModule,
        "OpDPdx: only a fragment shader",
    );
    refuses(&assemble("OpEmitVertex OpReturn"), Unsupported, "OpEmitVertex");
    refuses(&assemble("OpKill"), InvalidModule, "OpKill: discarding belongs in a fragment shader");
}

#[test]
fn debug_instructions_change_nothing() {
    let plain = "%is_one = OpIEqual %bool %lane %u1 OpSelectionMerge %on None OpBranchConditional %is_one %off %on
        %off = OpLabel HERE OpReturn %on = OpLabel HERE OpStore %slot %u1 OpReturn";
    let noisy = Text {
        capabilities: "OpExtension \"SPV_KHR_non_semantic_info\" %notes = OpExtInstImport \"NonSemantic.Notes\"",
        modes: "%file = OpString \"a.comp\"",
        body: &plain
            .replacen("HERE", "OpLine %file 1 2 %note = OpExtInst %void %notes 7 %lane", 1)
            .replace("HERE", "OpNoLine"),
        ..Text::default()
    };
    let text = |module: &[u8]| Shader::of(module).body.to_string();
    assert_eq!(text(&noisy.assemble()), text(&assemble(&plain.replace("HERE", ""))));
}

#[test]
fn operands_are_checked() {
    for (body, cause) in [
        ("%x = OpIAdd %uint %lane %nothing", "is not defined here"),
        ("%x = OpIAdd %uint %lane %uint", "is not a value of 1 x I32"),
        ("%x = OpFAdd %uint %lane %lane", "floats are needed"),
        ("%x = OpIEqual %uint %lane %lane", "the result type does not fit"),
        ("%x = OpIEqual %bool %lane %lane OpStore %slot %x", "is not of the type needed"),
        ("%x = OpLoad %uint %lane", "is not a pointer"),
        ("OpStore %index %lane", "cannot be written"),
        ("%x = OpCompositeExtract %uint %lane 0", "has no part 0"),
        ("%x = OpAccessChain %word_pointer %data %u1", "has no member 1"),
        ("%x = OpAccessChain %word_pointer %data %lane", "is not a constant"),
        ("%x = OpFunctionCall %void %main", "recursively"),
        ("OpBranch %u1 %next = OpLabel", "is not a label"),
        ("OpBranch %next %next = OpLabel %x = OpPhi %uint %u1 %next", "no value for a branch"),
        ("%next = OpLabel", "has no branch or return"),
    ] {
        refuses(&assemble(&format!("{body} OpReturn")), InvalidModule, cause);
    }
}

#[test]
fn a_merge_block_cannot_go_back_into_its_loop() {
    let body = "OpBranch %head %head = OpLabel %low = OpULessThan %bool %lane %u3
        OpLoopMerge %done %head None OpBranchConditional %low %head %done %done = OpLabel OpStore %slot %u1 OpBranch %head";
    refuses(&assemble(body), InvalidModule, "contradicts a declared merge");
}

#[test]
fn the_request_must_fit_the_module() {
    let functions = "%second = OpFunction %void None %procedure %start = OpLabel OpReturn OpFunctionEnd";
    let modes = "OpEntryPoint GLCompute %second \"second\" OpExecutionMode %second LocalSize 2 3 1
        OpEntryPoint Fragment %second \"paint\"";
    let module = Text { modes, functions, ..returning() }.assemble();
    let named = |entry| Request { entry: Some(entry), ..Request::new(&module, Target::Avx2) };
    refuses(&module, InvalidRequest, "name one of \"main\", \"second\"");
    refuses_request(named("third"), InvalidRequest, "no compute entry point \"third\"");
    refuses_request(named("paint"), Unsupported, "this is a fragment shader");
    assert_eq!(Shader::translate(&named("second"), LANES).unwrap().info.workgroup_size, [2, 3, 1]);
    refuses_request(Request { layout: Some(&Layout::default()), ..named("main") }, InvalidRequest, "set 0 binding 0");
}

#[test]
fn sizes_have_limits() {
    refuses(&glsl("shared uint big[16385];", "big[lane] = 1;"), LimitExceeded, "workgroup memory");
    refuses(&glsl("", "uint big[2000000]; big[lane] = 1;"), LimitExceeded, "Function and Private variables");
    refuses(&glsl("", "uint a[300000], b[300000]; a = b;"), LimitExceeded, "parts in one value");
    let modes = "OpExecutionMode %main LocalSize 65536 65536 1";
    refuses(&Text { modes, ..returning() }.assemble(), LimitExceeded, "invocations");
    assert_eq!(Shader::of(&glsl_of(limits::INVOCATIONS, "", "")).info.invocations(), limits::INVOCATIONS);

    let wrap = |n: u32| format!("%type{} = OpTypeStruct %type{n} ", n + 1);
    let declarations = &format!("%type0 = OpTypeInt 16 0 {}", (0..=limits::TYPE_DEPTH).map(wrap).collect::<String>());
    refuses(&Text { declarations, ..returning() }.assemble(), LimitExceeded, "types inside each other");
}

/// `depth` functions, each of which calls the next `calls` times.
fn call_tree(depth: u32, calls: u32, innermost: &str) -> Vec<u8> {
    let function = |n: u32| {
        let call = |k: u32| format!("%r{n}_{k} = OpFunctionCall %void %f{} ", n + 1);
        let body = if n < depth { (0..calls).map(call).collect() } else { innermost.to_string() };
        format!("%f{n} = OpFunction %void None %procedure %l{n} = OpLabel {body} OpReturn OpFunctionEnd\n")
    };
    let functions = &(0..=depth).map(function).collect::<String>();
    Text { body: "%r = OpFunctionCall %void %f0 OpReturn", functions, ..Text::default() }.assemble()
}

#[test]
fn inlining_has_limits() {
    refuses(&call_tree(limits::NESTING, 1, ""), LimitExceeded, "inside each other");
    refuses(&call_tree(40, 2, &"OpStore %slot %u1 ".repeat(4)), LimitExceeded, "inline");
    assert_eq!(Shader::of(&call_tree(3000, 1, "OpStore %slot %u3")).run(), [3; 8]);
}

#[test]
fn a_module_with_sparse_ids_leaves_none_behind() {
    const FAR: u32 = 50_000;
    let module = |declaration: &str| {
        wavejit_test_tools::assemble(&format!(
            "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %1 \"main\"
            OpExecutionMode %1 LocalSize 1 1 1 %2 = OpTypeVoid %3 = OpTypeFunction %2 %4 = OpTypeBool {declaration}
            %1 = OpFunction %2 None %3 %5 = OpLabel %6 = OpLogicalNot %4 %7 OpReturn OpFunctionEnd"
        ))
    };
    // The word before `OpReturn` is the operand. It, and any definition of it, move far away.
    let spread = |module: Vec<u8>, definition: Option<u32>| {
        let words: Vec<u32> = module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let defined = definition.map(|opcode| words.iter().position(|&word| word == 3 << 16 | opcode).unwrap() + 2);
        let places = defined.into_iter().chain([words.len() - 3]);
        with_word(places.fold(module, |module, word| with_word(module, word, FAR)), 3, FAR + 1)
    };
    let defines = spread(module("%7 = OpConstantTrue %4"), Some(spirv::Op::ConstantTrue as u32));
    let lacks = spread(module(""), None);
    let mut compiler = wavejit_compiler::Compiler::default();
    let mut compile = |module: &[u8]| compiler.compile(&Request::new(module, Target::Gfx1100)).map(drop);
    assert_eq!([compile(&defines).is_ok(), compile(&defines).is_ok()], [true; 2]);
    assert!(compile(&lacks).unwrap_err().message.contains("%50000 is not defined"));
}
