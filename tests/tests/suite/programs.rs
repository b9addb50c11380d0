//! A quick slice of generated programs against the reference.

use spirv::Op;
use wavejit_compiler::{Compiler, OptionalPass, PassSet, Stage, Target};
use wavejit_tests::harness::{self, DumpAfter};
use wavejit_tests::program::{Expr, Kind, Program, Stmt, Trial};
use wavejit_tests::scalar::Type;
use wavejit_tests::witness::Witness;

fn assert_agree(target: Target, failures: Vec<String>) {
    let shrink = format!("cargo run -p wavejit-tests --example generated -- SEED 1 {}", target.name());
    assert!(failures.is_empty(), "{} programs fail; `{shrink}` shrinks one\n{}", failures.len(), failures.join("\n"));
}

fn with_random_settings(target: Target) {
    let failure =
        |seed| Some(format!("seed {seed}: {}", Trial::from_seed(seed, target).check_seed(Stage::Compute, seed).err()?));
    assert_agree(target, (0..1000).filter_map(failure).collect());
}

fn with_each_pass_off(target: Target) {
    let mut failures = Vec::new();
    for seed in 1000..1040 {
        let mut trial = Trial::plain(target);
        let program = Program::generate(seed, trial.wave_size());
        let expected = program.interpret(trial.wave_size()).unwrap();
        for disabled in
            OptionalPass::ALL.map(|switch| PassSet::default().with(switch)).into_iter().chain([PassSet::default()])
        {
            trial.options.disabled = disabled;
            failures.extend(
                trial.check(&program, &expected).err().map(|failure| format!("seed {seed}, {trial}: {failure}")),
            );
        }
    }
    assert_agree(target, failures);
}

/// Pads the first loop of a program until gfx1100's short branches cannot span it.
fn with_a_long_loop(seed: u64, wave_size: u32) -> Option<(Program, Vec<Vec<u8>>)> {
    let mut program = Program::generate(seed, wave_size);
    let body = program.functions.last_mut()?.body.iter_mut().find_map(|statement| match statement {
        Stmt::Loop(inner) => Some(&mut inner.body),
        _ => None,
    })?;
    let first = Expr::leaf(Type::U32, Kind::Variable(0));
    let mix = |value: Expr, step: u64| {
        value.with_constant(Op::IMul, 0x1234_5677 + step * 2).with(Op::BitwiseXor, first.clone())
    };
    body.splice(..0, (0..500).map(|index| Stmt::Assign(0, (index..index + 20).fold(first.clone(), mix))));
    let expected = program.interpret(wave_size).ok()?;
    Some((program, expected))
}

fn with_far_branches(target: Target) {
    let (trial, mut witness, mut longest) = (Trial::plain(target), Witness::new(target), 0);
    for (program, expected) in (0..).filter_map(|seed| with_a_long_loop(seed, trial.wave_size())).take(3) {
        trial.check(&program, &expected).unwrap();
        let job = program.job();
        longest = longest.max(job.compile(trial.options).unwrap().metadata.code_bytes);
        witness.add("a long loop", &job.request(&job.layout(), trial.options));
    }
    assert_eq!(witness.findings(), [""; 0]);
    assert!(!target.is_gpu() || longest > 128 << 10);
}

on_every_target!(with_random_settings, with_each_pass_off, with_far_branches);

#[test]
fn through_the_runtime_on_this_cpu() {
    let runtime = wavejit_runtime::Runtime::new(Default::default());
    let trial = Trial::plain(wavejit_runtime::find_target("host").unwrap());
    for seed in 2000..2200 {
        let program = Program::generate(seed, trial.wave_size());
        let found = program.job().run_in(&runtime, trial.options_for(&program)).unwrap();
        assert!(found == program.interpret(trial.wave_size()).unwrap(), "seed {seed}");
    }
}

#[test]
fn every_pass_can_be_dumped() {
    for (target, pass) in
        Target::KINDS.into_iter().flat_map(|target| Compiler::PASSES.iter().map(move |pass| (target, pass)))
    {
        let (job, mut dump) =
            (Program::generate(3, target.default_wave_size()).job(), DumpAfter { pass, text: String::new() });
        harness::compile_observed(&job.request(&job.layout(), harness::checked(target)), &mut dump).unwrap();
        assert!(!dump.text.is_empty() || !["structurize", "annotate", "encode"].contains(pass), "{pass}");
    }
}
