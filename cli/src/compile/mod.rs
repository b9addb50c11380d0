//! `wavejit compile`.

mod emit;
mod hsaco;
mod observer;
mod request;

use crate::options::{Disable, chosen_targets, config_from_environment, parse_hash, target_names};
use crate::output::{Protection, print, replace_file};
use crate::spec::Spec;
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use emit::{Emit, render};
use observer::Recorder;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use wavejit_runtime::internal::Compiler;
use wavejit_runtime::{Runtime, Stage, Target, find_target};

/// Compiles one shader or pipeline, without touching the cache
#[derive(clap::Args)]
pub struct Arguments {
    /// A SPIR-V binary, or - for standard input; a vertex and a fragment shader; or Fossilize databases
    #[arg(required = true, value_name = "FILE.spv")]
    files: Vec<PathBuf>,
    /// Which pipeline of the databases, with its recorded layout and state
    #[arg(long, value_name = "HASH", value_parser = parse_hash, conflicts_with = "entry")]
    pipeline: Option<u64>,
    /// What to compile for [default: WAVEJIT_TARGET, or host; gfx1100 for hsaco]
    #[arg(long, value_name = "T", value_parser = target_names())]
    target: Option<String>,
    /// The entry point; may be given for each stage [default: the only one]
    #[arg(long, value_name = "E")]
    entry: Vec<String>,
    /// Sets a specialization constant to a number, true or false; hex gives its raw bits
    #[arg(long, value_name = "ID=VALUE")]
    spec: Vec<Spec>,
    /// The required subgroup size
    #[arg(long, value_name = "N")]
    subgroup_size: Option<u32>,
    /// Makes every buffer and image access safe out of bounds
    #[arg(long)]
    robust: bool,
    /// What to write [default: what OUT's extension (bin, hsaco, dot) says, or asm]
    #[arg(long)]
    emit: Option<Emit>,
    /// Writes only this stage of a linked pair
    #[arg(long, value_parser = ["vertex", "fragment", "compute"])]
    stage: Option<String>,
    /// Where to write it [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Prints each pass's time to standard error
    #[arg(long)]
    time_passes: bool,
    /// Prints what a pass leaves behind to standard error
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = dump_names())]
    dump_after: Vec<String>,
    #[command(flatten)]
    disable: Disable,
}

impl Arguments {
    fn file_names(&self) -> String {
        self.files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ")
    }
}

fn dump_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Compiler::PASSES.iter().chain([&observer::EVERY_PASS]))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let output = arguments.output.as_deref().filter(|&path| path != Path::new("-"));
    let emit = arguments.emit.unwrap_or(match output.and_then(|path| path.extension()?.to_str()) {
        Some("bin") => Emit::Bin,
        Some("hsaco") => Emit::Hsaco,
        Some("dot") => Emit::Cfg,
        _ => Emit::Asm,
    });
    let on_terminal = output.is_none() && io::stdout().is_terminal();
    ensure!(!(on_terminal && matches!(emit, Emit::Bin | Emit::Hsaco)), "the output is not text: name a file with -o");
    let is_input =
        |path: PathBuf| arguments.files.iter().any(|file| fs::canonicalize(file).is_ok_and(|file| file == path));
    ensure!(!output.and_then(|path| fs::canonicalize(path).ok()).is_some_and(is_input), "-o names the input");

    let result = compile(arguments, emit)?;
    match output {
        Some(path) => replace_file(path, Protection::Usual, |out| out.write_all(&result)),
        None => Ok(print(result)?),
    }
}

fn compile(arguments: &Arguments, emit: Emit) -> Result<Vec<u8>> {
    let target = match chosen_targets(arguments.target.as_slice())?.first() {
        Some(&target) => target,
        None if emit == Emit::Hsaco => Target::Gfx1100,
        None => find_target("host")?,
    };
    ensure!(
        emit != Emit::Hsaco || target.is_gpu(),
        "an hsaco holds code for gfx1100 and its family, but the target is {}",
        target.name()
    );
    let mut config = config_from_environment()?;
    config.packs.clear();
    arguments.disable.apply(&mut config);

    let request = request::from_arguments(arguments, target)?;
    ensure!(emit != Emit::Hsaco || request.stage() == Stage::Compute, "an hsaco holds a compute shader, not graphics");

    let mut recorder = Recorder::new(emit.listing(), &arguments.dump_after);
    let binary =
        Runtime::new(config).compile_observed(request, &mut recorder).with_context(|| arguments.file_names())?;
    recorder.report(arguments.time_passes);
    render(emit, &binary, &recorder.texts, arguments.stage.as_deref())
}
