//! A quick slice of generated programs against the reference.

use wavejit_compiler::{PassSet, Switch, Target};
use wavejit_tests::program::{Program, Trial};

fn assert_agree(target: Target, failures: Vec<String>) {
    let shrink = format!("cargo run -p wavejit-tests --example generated -- SEED 1 {}", target.name());
    assert!(failures.is_empty(), "{} programs fail; `{shrink}` shrinks one\n{}", failures.len(), failures.join("\n"));
}

fn with_random_settings(target: Target) {
    let failure = |seed| Some(format!("seed {seed}: {}", Trial::from_seed(seed, target).check_seed(seed).err()?));
    assert_agree(target, (0..1000).filter_map(failure).collect());
}

fn with_each_pass_off(target: Target) {
    let mut failures = Vec::new();
    for seed in 1000..1040 {
        let mut trial = Trial::plain(target);
        let program = Program::generate(seed, trial.wave_size());
        let expected = program.interpret(trial.wave_size()).unwrap();
        for disabled in
            Switch::ALL.map(|switch| PassSet::default().with(switch)).into_iter().chain([PassSet::default()])
        {
            trial.options.disabled = disabled;
            failures.extend(
                trial.check(&program, &expected).err().map(|failure| format!("seed {seed}, {trial}: {failure}")),
            );
        }
    }
    assert_agree(target, failures);
}

on_every_target!(with_random_settings, with_each_pass_off);
