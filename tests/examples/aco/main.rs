//! Runs ACO's own binaries on the simulator, and checks what they compute and draw.
//! That shows that the simulator reads the hardware as a shipping driver does.
//!
//! `RADV_FORCE_FAMILY=navi31 cargo run -p wavejit-tests --example aco -- [--cycles [FILE.amber...]]`
//!
//! It needs RADV 25.0 and no GPU, and is skipped without. `RADV_PERFTEST=cswave32,gewave32,pswave32` gives wave32.
//! With `--cycles`, wavejit's code runs too, on the same cases or on the timed commands of Amber scripts.

mod amber;
mod draw;
mod gpu;
mod kernels;
mod ours;
mod pipeline;
mod radv;
mod record;
mod scene;
mod scenes;
mod stage;

use std::error::Error;

use gpu::{Compiler, Gpu};
use radv::Radv;
use wavejit_sim::Report;

type Result<T = (), E = Box<dyn Error>> = std::result::Result<T, E>;

struct Case {
    name: String,
    run: Box<dyn Fn(&mut Gpu) -> Result>,
}

impl Case {
    fn new(name: &str, run: impl Fn(&mut Gpu) -> Result + 'static) -> Self {
        Self { name: name.into(), run: Box::new(run) }
    }

    fn measure(&self, radv: &Radv, compiler: Compiler) -> Result<Report> {
        let mut gpu = Gpu::new(radv, compiler);
        (self.run)(&mut gpu).map_err(|error| format!("{compiler:?}: {error}"))?;
        Ok(gpu.report)
    }
}

fn own_cases() -> Vec<Case> {
    let (too_new, kernels): (Vec<_>, Vec<_>) = kernels::KERNELS.iter().partition(|kernel| kernel.is_too_new());
    too_new.iter().for_each(|kernel| println!("{:46}skipped: glslang is too old", kernel.name));
    let kernels = kernels.into_iter().map(|kernel| Case::new(kernel.name, |gpu| kernel.check(gpu)));
    kernels.chain(scenes::all().map(|scene| Case::new(scene.name, |gpu| scene.check(gpu)))).collect()
}

fn script_case(path: &String) -> Result<Case> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
    Ok(Case::new(path.rsplit('/').next().unwrap_or(path), move |gpu| amber::run(&text, gpu)))
}

/// Prints what `describe` says of each case.
fn report(cases: &[Case], mut describe: impl FnMut(&Case) -> Result<String>) -> Result {
    let mut failures = 0;
    for case in cases {
        let text = describe(case).inspect_err(|_| failures += 1).unwrap_or_else(|error| format!("FAILED: {error}"));
        println!("{:46}{text}", case.name);
    }
    println!("{} passed, {failures} failed", cases.len() - failures);
    if failures == 0 { Ok(()) } else { Err("some cases failed".into()) }
}

fn compare_cycles(radv: &Radv, cases: &[Case]) -> Result {
    let titles = ["cycles", "instructions", "memory stalls", "ALU stalls"].map(|title| format!("{title:>20}"));
    println!("{:46}{:>6}{}", "wavejit / ACO, simulated", "ratio", titles.concat());
    let mut ratios = Vec::new();
    let outcome = report(cases, |case| {
        let (aco, ours) = (case.measure(radv, Compiler::Aco)?, case.measure(radv, Compiler::Wavejit)?);
        let ratio = *ratios.push_mut(ours.cycles as f64 / aco.cycles as f64);
        let [ours, aco] = [ours, aco].map(|run| [run.cycles, run.instructions, run.memory_stalls, run.alu_stalls]);
        let cells = ours.iter().zip(aco).map(|(ours, aco)| format!("{:>20}", format!("{ours} / {aco}")));
        Ok(format!("{ratio:6.3}{}", String::from_iter(cells)))
    });
    println!("geometric mean {:.3}", (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp());
    outcome
}

fn main() -> Result {
    let Some(radv) = Radv::open()? else {
        println!("skipped: this needs RADV 25.0, with RADV_FORCE_FAMILY=navi31");
        return Ok(());
    };
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => report(&own_cases(), |case| case.measure(&radv, Compiler::Aco).map(|_| "ok".into())),
        [flag] if flag == "--cycles" => compare_cycles(&radv, &own_cases()),
        [flag, paths @ ..] if flag == "--cycles" => {
            compare_cycles(&radv, &paths.iter().map(script_case).collect::<Result<Vec<_>>>()?)
        }
        _ => Err("usage: aco [--cycles [FILE.amber...]]".into()),
    }
}
