//! What `benches/compare` runs: creates the same pipelines through wavejit's driver and another, and compares the times.

mod drivers;
mod first_use;
mod plot;
mod results;
mod worker;

use anyhow::{Result, ensure};
use clap::Parser;
use drivers::Drivers;
use results::{Comparison, Sample};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;
use wavejit_benches::{Shader, leave_out, own_shaders, read_shaders};
use wavejit_cli::workers::{SUBCOMMAND, Supervisor};
use wavejit_cli::{Inputs, Protection, replace_file};
use worker::Job;

/// Compares wavejit's compile times with another Vulkan driver's, with all caches off.
#[derive(Parser)]
#[command(name = "benches/compare", bin_name = "benches/compare")]
struct Arguments {
    /// Fossilize databases, compute modules, and folders of them [default: the project's own shaders]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// aco, lavapipe, or a driver's ICD manifest
    #[arg(long, value_name = "PEER")]
    against: PathBuf,
    /// What both compile for [default: gfx1100 against an AMD driver, host against one for the CPU]
    #[arg(long, value_name = "T")]
    target: Option<String>,
    /// Takes every Nth pipeline
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZero<usize>,
    /// Each pipeline counts with the best of this many times
    #[arg(long, value_name = "N", default_value = "2")]
    runs: NonZero<usize>,
    /// Leaves out a pipeline that takes longer than this many seconds
    #[arg(long, value_name = "S", default_value = "120")]
    timeout: NonZero<u64>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    /// Writes each pipeline's two times
    #[arg(long, value_name = "FILE.csv")]
    csv: Option<PathBuf>,
    /// Draws the two distributions
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

fn main() -> Result<()> {
    if std::env::args_os().nth(1).is_some_and(|first| first == SUBCOMMAND) {
        return worker::serve();
    }
    let arguments = Arguments::parse();
    let inputs = Inputs::find(&arguments.paths)?;
    let timeout = Duration::from_secs(arguments.timeout.get());
    let drivers = Drivers::choose(&arguments.against, arguments.target.as_deref(), timeout)?;
    let shaders: Vec<Shader> = if arguments.paths.is_empty() {
        own_shaders(drivers.target)?.into_iter().step_by(arguments.every.get()).collect()
    } else {
        read_shaders(&inputs, arguments.every.get(), drivers.target).collect()
    };

    let samples = measure(&drivers, &shaders, arguments.runs.get())?;
    ensure!(!samples.is_empty(), "no pipeline was created by both drivers");
    let offered =
        if arguments.paths.is_empty() { shaders.len() } else { inputs.count().div_ceil(arguments.every.get()) };
    let comparison = Comparison { left_out: offered - samples.len(), samples, drivers: &drivers };
    println!("{}", if arguments.json { comparison.json().to_string() } else { comparison.text() });
    if let Some(path) = &arguments.csv {
        replace_file(path, Protection::Usual, |out| comparison.write_csv(out))?;
    }
    if let Some(path) = &arguments.plot {
        replace_file(path, Protection::Usual, |out| out.write_all(plot::svg(&comparison).as_bytes()))?;
    }
    Ok(())
}

/// The drivers take turns, run by run, each time in a new process: drivers remember what they have compiled.
fn measure(drivers: &Drivers, shaders: &[Shader], runs: usize) -> Result<Vec<Sample>> {
    let mut pending = Vec::new();
    for Shader { name, request, recording } in shaders {
        match recording.clone().filter(|_| request.state().is_none_or(|state| state.library_parts == 0)) {
            Some(recording) => {
                let job = Job::Time { recording, with_first_use: !drivers.target.is_gpu() };
                pending.push((job, Sample { name: name.clone(), times: [Duration::MAX; 2] }));
            }
            None => leave_out(name, "it is not a whole pipeline"),
        }
    }
    for (side, driver) in (0..runs).flat_map(|_| drivers.both.iter().enumerate()) {
        let (mut supervisor, mut created) = (Supervisor::new(&driver.settings), Vec::new());
        for (job, mut sample) in pending {
            match supervisor.run::<worker::Answer>(&job)? {
                Ok(answer) => {
                    sample.times[side] = sample.times[side].min(answer.time.max(Duration::from_micros(1)));
                    created.push((job, sample));
                }
                Err(refusal) => leave_out(&sample.name, format_args!("on {}, {refusal}", driver.name)),
            }
        }
        pending = created;
    }
    Ok(pending.into_iter().map(|(_, sample)| sample).collect())
}
