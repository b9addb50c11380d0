//! Whatever the bytes, the compiler answers: with code, or with an error that names the cause.

use spirv::{Op, StorageClass};
use wavejit_compiler::{Compiler, Error, ErrorKind, Options, Request, Stage, Target};
use wavejit_tests::damage::{damage, instructions};
use wavejit_tests::harness::{self, Failure, bytes, words};
use wavejit_tests::module::Module;
use wavejit_tests::program::Program;
use wavejit_tests::scalar::Type;
use wavejit_tests::shapes::{self, Shader, Shape};
use wavejit_tests::tools;

const TARGETS: [Target; 2] = [Target::Gfx1100, Target::Avx2];
const GLSL: &str = include_str!("../../shaders/resources.comp");

fn on_a_small_stack(module: &[u8], target: Target) -> Result<Vec<u8>, Error> {
    let request = Request { options: Options::new(target).with_verify(false), ..Request::new(module, target) };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        thread
            .spawn_scoped(scope, || Compiler::default().compile(&request))
            .unwrap()
            .join()
            .unwrap()
            .map(|binary| binary.bytes)
    })
}

#[track_caller]
fn refusal(module: &[u8]) -> Error {
    on_a_small_stack(module, Target::Gfx1100).map(drop).expect_err("the module should be refused")
}

fn sound_module() -> Vec<u8> {
    Shape::Blocks.module(Stage::Compute, 2)
}

fn position_of(words: &[u32], op: Op) -> usize {
    instructions(words).into_iter().map(|range| range.start).find(|&start| words[start] & 0xffff == op as u32).unwrap()
}

#[test]
fn a_byte_swapped_module_gives_the_same_code() {
    let module = tools::glsl(GLSL);
    let swapped = bytes(words(&module).into_iter().map(u32::swap_bytes));
    let request = Request { entry: Some("main"), ..Request::new(&swapped, Target::Gfx1100) };
    assert_eq!(harness::compile(&request).unwrap(), harness::compile(&Request::new(&module, Target::Gfx1100)).unwrap());
}

#[test]
fn source_text_is_recognized() {
    let assembly = tools::disassemble(&sound_module());
    for (text, name) in [
        (GLSL.to_string(), "GLSL"),
        (format!("\u{feff}// A comment.\r\n{GLSL}"), "GLSL"),
        (format!("; SPIR-V\n; Version: 1.5\n{assembly}"), "spirv-as"),
        (assembly, "spirv-as"),
    ] {
        let error = refusal(text.as_bytes());
        assert!(error.kind == ErrorKind::InvalidModule && error.message.contains(name), "{error}");
    }
}

#[test]
fn every_truncation_is_refused() {
    let module = sound_module();
    assert!(on_a_small_stack(&module, Target::Gfx1100).is_ok());
    for length in 0..module.len() {
        let error = harness::compile(&Request::new(&module[..length], Target::Gfx1100)).map(drop);
        assert!(
            matches!(&error, Err(Failure::Refused(error)) if error.kind != ErrorKind::Internal),
            "{length} bytes: {error:?}"
        );
    }
}

#[test]
fn bad_memory_operands_are_refused_on_local_variables_too() {
    const ALIGNED: u32 = 2;
    let source = "#version 460\nvoid main() { float a = 1.0, b = a; }";
    let sound = words(&tools::glsl(source));
    for (op, mask) in [Op::Load, Op::Store].into_iter().flat_map(|op| [(op, ALIGNED), (op, 1 << 30)]) {
        let (mut module, at) = (sound.clone(), position_of(&sound, op));
        module.insert(at + (module[at] >> 16) as usize, mask);
        module[at] += 1 << 16;
        assert_ne!(refusal(&bytes(module)).kind, ErrorKind::Internal, "{op:?} with {mask:#x}");
    }
}

#[test]
fn an_error_names_the_word_at_fault() {
    let sound = words(&sound_module());
    let (add, branch) = (position_of(&sound, Op::IAdd), position_of(&sound, Op::BranchConditional));
    for (what, instruction, operand, value) in [
        ("a length of zero", add, 0, Op::IAdd as u32),
        ("a length past the end", add, 0, 0xffff << 16 | Op::IAdd as u32),
        ("an unknown opcode", add, 0, 5 << 16 | 0xfff0),
        ("an instruction from another stage", add, 0, 5 << 16 | Op::ImageSampleImplicitLod as u32),
        ("a value for a type", add, 1, sound[add + 3]),
        ("a result past the bound", add, 2, sound[3]),
        ("an operand past the bound", add, 3, u32::MAX),
        ("a type for a value", add, 3, sound[add + 1]),
        ("its own result for an operand", add, 3, sound[add + 2]),
        ("an integer for a condition", branch, 1, sound[add + 2]),
        ("a value for a label", branch, 2, sound[add + 2]),
    ] {
        let mut damaged = sound.clone();
        damaged[instruction + operand] = value;
        let error = refusal(&bytes(damaged));
        assert!(
            error.kind != ErrorKind::Internal && error.word == Some(instruction as u32),
            "{what} at word {instruction}: {error:?}"
        );
    }
}

#[test]
fn recursion_is_refused() {
    let mut module = words(&shapes::calls(Stage::Compute, 2, 1));
    let call = position_of(&module, Op::FunctionCall);
    let caller = instructions(&module)
        .into_iter()
        .rfind(|range| range.start < call && module[range.start] & 0xffff == Op::Function as u32);
    module[call + 3] = module[caller.unwrap().start + 2];
    let error = refusal(&bytes(module));
    assert!(error.kind == ErrorKind::InvalidModule && error.message.contains("recurs"), "{error}");
}

/// Loads and stores a whole variable of nested arrays.
fn copying_arrays(class: StorageClass, lengths: &[u32]) -> Vec<u8> {
    let mut shader = Shader::begin(Module::new([64, 1, 1]));
    let module = &mut shader.module;
    let word = module.scalar(Type::U32);
    let ty = lengths.iter().fold(word, |element, &length| module.array(element, length));
    let [from, to] = [(); 2].map(|()| module.variable(class, ty, None));
    let whole = module.value(Op::Load, ty, &[from]);
    module.emit(Op::Store, &[to, whole]);
    let (pointer, indices) = (module.pointer(class, word), vec![shader.lane; lengths.len()]);
    let element = module.value(Op::AccessChain, pointer, &[&[to], &indices[..]].concat());
    let value = module.value(Op::Load, word, &[element]);
    shader.store(value);
    shader.module.finish_main()
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut many_ids = words(&sound_module());
    many_ids[3] = u32::MAX;
    let mut huge = sound_module();
    huge.resize(1 << 30, 0);
    for (what, module) in [
        ("ids", bytes(many_ids)),
        ("size", huge),
        ("growth by inlining", shapes::calls(Stage::Compute, 60, 2)),
        ("private memory", copying_arrays(StorageClass::Private, &[1 << 28])),
        ("a size that overflows", copying_arrays(StorageClass::Function, &[1 << 16; 5])),
        ("shared memory", copying_arrays(StorageClass::Workgroup, &[1 << 24])),
        ("invocations", Shader::begin(Module::new([1 << 16, 1 << 16, 1])).module.finish_main()),
    ] {
        for target in TARGETS {
            let outcome = on_a_small_stack(&module, target).map(drop);
            assert!(matches!(&outcome, Err(error) if error.kind == ErrorKind::LimitExceeded), "{what}: {outcome:?}");
        }
    }
}

#[test]
fn large_modules_compile_on_a_small_stack() {
    for (shape, target) in Shape::ALL.into_iter().flat_map(|shape| TARGETS.map(|target| (shape, target))) {
        on_a_small_stack(&shape.module(Stage::Compute, shape.large_size()), target)
            .unwrap_or_else(|error| panic!("{shape:?}: {error}"));
    }
}

/// Sizes like these reach the allocator's ways of saving time, which generated programs do not.
#[test]
fn large_modules_pass_the_allocation_checker() {
    for (shape, target) in Shape::ALL.into_iter().flat_map(|shape| TARGETS.map(|target| (shape, target))) {
        let (module, options) = (shape.module(Stage::Compute, 150), Options::new(target).with_verify(true));
        let outcome = Compiler::default().compile(&Request { options, ..Request::new(&module, target) });
        assert_eq!(outcome.err(), None, "{shape:?} for {}", target.name());
    }
}

/// Trying every scale finds a limit that is too high for the stack.
#[test]
fn deep_modules_compile_or_meet_a_limit() {
    for depth in [250, 500, 1000, 4000, 30_000] {
        let shapes = [Shape::NestedIfs, Shape::NestedLoops, Shape::CallDepth]
            .map(|shape| (format!("{shape:?}"), shape.module(Stage::Compute, depth)));
        let types = ("nested types".into(), copying_arrays(StorageClass::Private, &vec![1; depth as usize]));
        for (what, module) in shapes.into_iter().chain([types]) {
            let outcome = on_a_small_stack(&module, Target::Gfx1100).map(drop);
            assert!(
                outcome.as_ref().err().is_none_or(|error| error.kind == ErrorKind::LimitExceeded),
                "{what}, {depth}: {outcome:?}"
            );
        }
    }
}

#[test]
fn loops_that_ask_for_unrolling_do_not_explode() {
    fn nest(module: &mut Module, depth: u32, buffer: u32, index: u32) {
        if depth == 0 {
            let pointer = module.element(buffer, Type::U32, index);
            return module.emit(Op::Store, &[pointer, index]);
        }
        module.counted_loop(16, spirv::LoopControl::UNROLL, |module, counter| {
            let index = module.apply(Op::IAdd, Type::U32, &[index, counter]);
            nest(module, depth - 1, buffer, index);
        });
    }
    let mut shader = Shader::begin(Module::new([64, 1, 1]));
    let buffer = shader.module.storage_buffer(1, Type::U32);
    nest(&mut shader.module, 12, buffer, shader.lane);
    assert!(on_a_small_stack(&shader.module.finish_main(), Target::Gfx1100).unwrap().len() < 4 << 20);
}

#[test]
fn damaged_modules_never_reach_an_internal_fault() {
    let (mut faults, mut compiled) = (Vec::new(), 0);
    for seed in 0..10_000 {
        let (module, target) =
            (damage(&Program::generate(seed / 50, 8).emit().0, seed), Target::KINDS[seed as usize % 4]);
        match harness::compile(&Request { options: harness::checked(target), ..Request::new(&module, target) }) {
            Ok(_) => compiled += 1,
            Err(Failure::Refused(error)) if error.kind != ErrorKind::Internal => {}
            Err(failure) => faults.push(format!("seed {seed}: {failure}")),
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!((500..9000).contains(&compiled), "{compiled} damaged modules compile");
}
