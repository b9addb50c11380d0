//! Runs generated programs against the reference, and shrinks those that fail.
//!
//! `cargo run --release -p wavejit-tests --example generated -- [fragment] FIRST_SEED COUNT [TARGET]...`
//!
//! Each shrunken program is printed as pseudocode and kept in `target/generated/` as SPIR-V, as
//! SPIR-V text, and as the compiler's dumps after every pass.

use std::collections::BTreeMap;
use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;
use wavejit_compiler::{Dump, Observer, Stage, Target};
use wavejit_tests::harness::{self, Failure};
use wavejit_tests::program::{Trial, failure_kind};
use wavejit_tests::{draw, isolate, tools};

const BATCH: u64 = 100;
const SHRUNK_PER_KIND: usize = 2;

fn isolated(cpu_seconds: u64, work: impl FnOnce() -> String) -> Result<String, String> {
    // SAFETY: this program starts no thread; only its children do.
    unsafe { isolate::isolated(cpu_seconds, work) }.map_err(|status| format!("crashed or hung: {status}"))
}

fn outcome(check: &dyn Fn() -> Result<(), Failure>) -> String {
    isolated(2, || check().err().map(|failure| failure.to_string()).unwrap_or_default()).unwrap_or_else(|death| death)
}

/// Each failing seed with its kind of failure. A batch whose process dies is split.
fn failures(stage: Stage, seeds: Range<u64>, target: Target) -> Vec<(u64, String)> {
    let line = |seed: u64| {
        let failure = Trial::from_seed(seed, target).check_seed(stage, seed).err()?;
        Some(format!("{seed} {}\n", failure_kind(&failure.to_string())))
    };
    let count = seeds.end - seeds.start;
    match isolated(2 + count / 20, || seeds.clone().filter_map(line).collect()) {
        Ok(text) => text
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(seed, kind)| (seed.parse().unwrap(), kind.into()))
            .collect(),
        Err(death) if count == 1 => vec![(seeds.start, failure_kind(&death))],
        Err(_) => seeds.flat_map(|seed| failures(stage, seed..seed + 1, target)).collect(),
    }
}

#[derive(Default)]
struct Dumps(String);

impl Observer for Dumps {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump) {
        self.0 += &format!("; after {name}\n{}\n", result.text());
    }
}

fn explain(stage: Stage, seed: u64, target: Target) -> std::io::Result<()> {
    let trial = Trial::from_seed(seed, target);
    let (trial, program, failure) = trial.shrink(trial.program(stage, seed), outcome);
    let job = program.job();
    let dumps = isolated(2, || {
        let mut dumps = Dumps::default();
        let refusal = trial.with_stages(&program, |stages| stages.compile_observed(&mut dumps)).err();
        dumps.0 + &refusal.map(|failure| failure.to_string()).unwrap_or_default()
    });
    let folder = Path::new("target/generated");
    let path = folder.join(format!("{}-{seed}-{}", stage.name(), target.name()));
    std::fs::create_dir_all(folder)?;
    std::fs::write(path.with_extension("spv"), &job.module)?;
    std::fs::write(path.with_extension("spvasm"), tools::disassemble(&job.module))?;
    std::fs::write(path.with_extension("passes"), dumps.unwrap_or_else(|death| death))?;
    let robust = if program.robust { ", robust" } else { "" };
    println!("\nseed {seed}: {trial}{robust}\n{failure}\n{program}see {}.{{spv,spvasm,passes}}", path.display());
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (stage, arguments) = harness::stage_and_arguments();
    let (Stage::Compute | Stage::Fragment, [first, count, names @ ..]) = (stage, &arguments[..]) else {
        return Err("usage: generated [fragment] FIRST_SEED COUNT [TARGET]...".into());
    };
    let (first, count): (u64, u64) = (first.parse()?, count.parse()?);
    harness::note_panic_places();
    let mut all_agree = true;
    for target in harness::targets_named(names)? {
        if !harness::can_run(target) || (stage == Stage::Fragment && !draw::can_draw(target)) {
            println!("{}: skipped, as this CPU cannot run it", target.name());
            continue;
        }
        let mut kinds: BTreeMap<String, Vec<u64>> = BTreeMap::new();
        for start in (first..first + count).step_by(BATCH as usize) {
            for (seed, kind) in failures(stage, start..(start + BATCH).min(first + count), target) {
                kinds.entry(kind).or_default().push(seed);
            }
        }
        let failed = kinds.values().map(Vec::len).sum::<usize>() as u64;
        println!(
            "{} ({:?}): {} programs agree, {failed} fail",
            target.name(),
            harness::Machine::of(target),
            count - failed
        );
        for (kind, seeds) in &kinds {
            println!("  {} x {kind}: seeds {:?}", seeds.len(), &seeds[..seeds.len().min(8)]);
        }
        kinds
            .values()
            .flat_map(|seeds| seeds.iter().take(SHRUNK_PER_KIND))
            .try_for_each(|&seed| explain(stage, seed, target))?;
        all_agree &= failed == 0;
    }
    Ok(if all_agree { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
