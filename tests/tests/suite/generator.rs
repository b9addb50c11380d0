//! The generator, the reference and the shrinker, checked without the compiler.

use std::collections::BTreeSet;
use wavejit_tests::draw::BACKGROUND;
use wavejit_tests::program::{Program, Stmt, vertex_shader};
use wavejit_tests::tools;

#[test]
fn programs_have_one_right_answer() {
    for seed in 0..3000 {
        let wave_size = [8, 16, 32, 64][seed as usize % 4];
        let program = Program::generate(seed, wave_size);
        let buffers = program.interpret(wave_size).unwrap_or_else(|why| panic!("seed {seed}: {why:?}\n{program}"));
        assert_ne!(buffers, program.job().buffers, "seed {seed} writes nothing");
    }
}

#[test]
fn fragment_programs_have_one_right_answer_and_most_draw_something() {
    let draws = (0..3000).filter(|&seed| {
        let program = Program::generate_fragment(seed);
        let results = program.interpret(32).unwrap_or_else(|why| panic!("seed {seed}: {why:?}\n{program}"));
        results.last().unwrap().iter().any(|&byte| byte != BACKGROUND)
    });
    assert!(draws.count() > 2700);
}

#[test]
fn structured_programs_are_valid_spirv() {
    tools::validate(&vertex_shader()).unwrap();
    for seed in 0..1500 {
        let program = if seed % 3 == 0 { Program::generate_fragment(seed) } else { Program::generate(seed, 32) };
        if program.is_structured() {
            tools::validate(&program.emit().0).unwrap_or_else(|log| panic!("seed {seed}: {log}"));
        }
    }
}

#[test]
fn programs_use_the_whole_language() {
    let programs = (0..100).map(|seed| Program::generate(seed, 32)).chain((0..50).map(Program::generate_fragment));
    let text = programs.map(|program| tools::disassemble(&program.emit().0)).collect::<String>();
    let used: BTreeSet<&str> = text.split_whitespace().collect();
    let wanted = "OpPhi OpLoopMerge OpSwitch OpFunctionCall OpReturnValue OpUndef OpControlBarrier OpAtomicExchange OpSpecConstant \
        OpGroupNonUniformBallot OpGroupNonUniformShuffle OpVectorExtractDynamic OpFMul OpBitcast OpArrayLength Fract RuntimeDescriptorArray Int8 Int16 Int64 Float16 Workgroup Private \
        OpKill OpTerminateInvocation OpDemoteToHelperInvocation OpDPdxFine OpDPdyCoarse OpGroupNonUniformQuadSwap Flat";
    assert_eq!(wanted.split_whitespace().filter(|word| !used.contains(word)).collect::<Vec<_>>(), [""; 0]);
}

fn count(program: &Program, wanted: fn(&Stmt) -> bool) -> usize {
    let mut count = 0;
    program
        .functions
        .last()
        .unwrap()
        .body
        .iter()
        .for_each(|outer| outer.walk(&mut |inner| count += usize::from(wanted(inner))));
    count
}

#[test]
fn the_reference_finds_a_race_when_barriers_go() {
    let is_barrier = |statement: &Stmt| matches!(statement, Stmt::Barrier { .. });
    let races = (0..300).map(|seed| Program::generate(seed, 32)).filter_map(|mut program| {
        program.functions.last_mut().unwrap().body.retain(|statement| !is_barrier(statement));
        program.interpret(32).err()
    });
    let races: Vec<&str> = races.map(|why| why.0).collect();
    assert!(races.len() > 5 && races.iter().all(|&why| why == "a data race"), "{races:?}");
}

#[test]
fn shrinking_leaves_a_small_valid_program() {
    let has_fault = |program: &Program| {
        count(
            program,
            |outer| matches!(outer, Stmt::Loop(inner) if inner.body.iter().any(|inner| matches!(inner, Stmt::Switch { .. }))),
        ) > 0
            && program.is_structured()
            && program.interpret(32).is_ok()
    };
    let large = (0..)
        .map(|seed| Program::generate(seed, 32))
        .find(|program| has_fault(program) && count(program, |_| true) > 60);
    let small = large.unwrap().shrink(has_fault);
    assert!(has_fault(&small) && count(&small, |_| true) <= 6, "{small}");
    tools::validate(&small.emit().0).unwrap();
}
