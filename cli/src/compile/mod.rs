//! `wavejit compile`.

mod hsaco;
mod observer;
mod spec;

use crate::options::{Disable, chosen_targets, config_from_environment, read_module, target_names};
use crate::output::{Protection, print, replace_file};
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use observer::Recorder;
use spec::Spec;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use wavejit_runtime::internal::Compiler;
use wavejit_runtime::{Listing, Request, Robustness, Runtime, Target, find_target};

/// Compiles one shader, without touching the cache
#[derive(clap::Args)]
pub struct Arguments {
    /// A SPIR-V binary, or - for standard input
    #[arg(value_name = "FILE.spv")]
    file: PathBuf,
    /// What to compile for [default: WAVEJIT_TARGET, or host; gfx1100 for hsaco]
    #[arg(long, value_name = "T", value_parser = target_names())]
    target: Option<String>,
    /// The entry point [default: the only compute one]
    #[arg(long, value_name = "E")]
    entry: Option<String>,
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

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// Assembly text
    Asm,
    /// The code, followed by its constant tables
    Bin,
    /// An AMDHSA code object
    Hsaco,
    /// The IR that the back end starts from
    Ir,
    /// That IR's control flow, for Graphviz
    Cfg,
    /// Instruction and register counts
    Stats,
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
    let input = fs::canonicalize(&arguments.file).ok();
    ensure!(input.is_none() || input != output.and_then(|path| fs::canonicalize(path).ok()), "-o names the input");

    let result = compile(arguments, emit)?;
    match output {
        Some(path) => replace_file(path, Protection::Usual, |out| out.write_all(&result)),
        None => Ok(print(result)?),
    }
}

fn compile(arguments: &Arguments, emit: Emit) -> Result<Vec<u8>> {
    let name = || arguments.file.display().to_string();
    let target = match chosen_targets(arguments.target.as_slice())?.first() {
        Some(&target) => target,
        None if emit == Emit::Hsaco => Target::Gfx1100,
        None => find_target("host")?,
    };
    ensure!(emit != Emit::Hsaco || target.is_gpu(), "an hsaco holds gfx1100 code, but the target is {}", target.name());

    let mut request = Request::new(read_module(&arguments.file).with_context(name)?, target);
    request.entry = arguments.entry.clone();
    request.specialization =
        spec::resolve(&arguments.spec, request.module.bytes().unwrap_or_default()).with_context(name)?;
    request.options.subgroup.required_size = arguments.subgroup_size;
    let robust = arguments.robust;
    request.options.robustness = Robustness { storage_buffers: robust, uniform_buffers: robust, images: robust };

    let mut config = config_from_environment()?;
    config.packs.clear();
    arguments.disable.apply(&mut config);
    let runtime = Runtime::new(config);

    let listing = match emit {
        Emit::Asm => Some(Listing::Assembly),
        Emit::Ir => Some(Listing::Ir),
        Emit::Cfg => Some(Listing::Graph),
        Emit::Bin | Emit::Hsaco | Emit::Stats => None,
    };
    let mut recorder = Recorder::new(listing, &arguments.dump_after);
    let binary = runtime.compile_observed(request, &mut recorder).with_context(name)?;
    recorder.report(arguments.time_passes);
    Ok(match emit {
        Emit::Asm | Emit::Ir | Emit::Cfg => recorder.text.into_bytes(),
        Emit::Bin => binary.bytes().to_vec(),
        Emit::Hsaco => hsaco::wrap(&binary)?,
        Emit::Stats => {
            binary.statistics().iter().flat_map(|(name, value)| format!("{name}: {value}\n").into_bytes()).collect()
        }
    })
}
