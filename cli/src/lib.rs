//! The `wavejit` command. It is a library only so that benchmarks and fuzzers can reach its readers; nothing here
//! is stable but the command line.
#![forbid(unsafe_code)]

mod cache;
mod compile;
pub mod fossilize;
pub mod inspect;
mod options;
mod warm;

pub use warm::inputs::{Inputs, Item};

use clap::Parser;
use std::io::{self, Write};
use std::process::ExitCode;

/// Compiles SPIR-V compute shaders for gfx1100 or x86-64, and manages the shader cache.
#[derive(Parser)]
#[command(name = "wavejit", version, after_help = "Exit status: 0 done, 1 refused or failed, 2 wrong usage.")]
enum Command {
    Compile(compile::Arguments),
    Warm(warm::Arguments),
    Cache(cache::Arguments),
}

pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Warm(arguments) => warm::run(&arguments),
        Command::Cache(arguments) => cache::run(&arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Writes a command's result. A reader that has seen enough, such as `head`, is no failure.
fn print(result: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(result.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes one line to standard error. Names from files may be in it, and must not steer the terminal.
fn tell(message: &str) {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    let _ = writeln!(io::stderr(), "wavejit: {}", message.chars().map(shown).collect::<String>());
}
