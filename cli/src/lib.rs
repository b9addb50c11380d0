//! The `wavejit` command. It is a library only so that benchmarks and fuzzers can reach its parts; nothing here
//! is stable but the command line.
#![deny(unsafe_code)]

mod cache;
mod compile;
mod options;
mod output;
mod reflect;
pub mod replay;
mod run;
mod spec;
mod stages;
mod statistics;
mod warm;
pub mod workers;

pub use output::{Protection, harmless, replace_file};
pub use statistics::as_text;
pub use warm::inputs::{Inputs, Item};

use clap::Parser;
use output::tell;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::process::ExitCode;

/// Compiles SPIR-V shaders for gfx1100 or x86-64, and manages the shader cache.
#[derive(Parser)]
#[command(name = "wavejit", version, after_help = "Exit status: 0 done, 1 refused or failed, 2 wrong usage.")]
enum Command {
    Compile(compile::Arguments),
    Reflect(reflect::Arguments),
    Warm(warm::Arguments),
    Report(statistics::report::Arguments),
    Cache(cache::Arguments),
    Run(run::Arguments),
    #[command(name = workers::SUBCOMMAND)]
    WarmWorker(warm::worker::Arguments),
}

pub fn main() -> ExitCode {
    let command = Command::parse();
    if !matches!(command, Command::Run(_)) {
        // Each folder and pack that is read stays open. Where this is refused, only very many of them are too many.
        let limit = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    }
    let result = match command {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Reflect(arguments) => reflect::run(&arguments),
        Command::Warm(arguments) => warm::run(&arguments),
        Command::Report(arguments) => statistics::report::run(&arguments),
        Command::Cache(arguments) => cache::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::WarmWorker(arguments) => warm::worker::run(&arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
