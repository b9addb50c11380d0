//! `wavejit compile`.

mod hsaco;
mod observer;

use crate::options::{Disable, chosen_targets, config_from_environment, parse_hash, read_module, target_names};
use crate::output::{Protection, print, replace_file, tell};
use crate::spec::{self, Spec};
use crate::stages::default_request;
use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use observer::Recorder;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use wavejit_runtime::fossilize::{self, Databases, Source};
use wavejit_runtime::internal::Compiler;
use wavejit_runtime::{Binary, Listing, Module, Request, Robustness, Runtime, Stage, Target, find_target};

/// Stages that share a `bin` start at multiples of this, as the hardware needs them.
const STAGE_ALIGNMENT: usize = 256;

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

    let name = || arguments.files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ");
    let mut request = match arguments.pipeline {
        Some(hash) => recorded_request(&arguments.files, hash, target)?,
        None => default_request(&read_modules(&arguments.files)?, &arguments.entry, target).with_context(name)?,
    };
    apply_flags(arguments, &mut request).with_context(name)?;
    ensure!(emit != Emit::Hsaco || request.stage() == Stage::Compute, "an hsaco holds a compute shader, not graphics");

    let listing = match emit {
        Emit::Asm => Some(Listing::Assembly),
        Emit::Ir => Some(Listing::Ir),
        Emit::Cfg => Some(Listing::Graph),
        Emit::Bin | Emit::Hsaco | Emit::Stats => None,
    };
    let mut recorder = Recorder::new(listing, &arguments.dump_after);
    let binary = Runtime::new(config).compile_observed(request, &mut recorder).with_context(name)?;
    recorder.report(arguments.time_passes);
    render(emit, &binary, &recorder.texts, arguments.stage.as_deref())
}

fn read_modules(files: &[PathBuf]) -> Result<Vec<Module>> {
    let read = |file: &PathBuf| {
        let is_database = fossilize::is_database(file);
        ensure!(!is_database, "this is a Fossilize database: choose a pipeline with --pipeline HASH");
        read_module(file)
    };
    let modules = files.iter().take(2).map(|file| read(file).with_context(|| file.display().to_string()));
    let modules = modules.collect::<Result<_>>()?;
    ensure!(files.len() <= 2, "a pipeline has at most two modules, a vertex shader and a fragment shader");
    Ok(modules)
}

fn recorded_request(files: &[PathBuf], hash: u64, target: Target) -> Result<Request> {
    let mut databases = Databases::default();
    files.iter().try_for_each(|file| databases.add(Source::File(file.clone())))?;
    let Some(&id) = databases.pipelines().iter().find(|id| id.hash == hash) else {
        databases.cuts.iter().chain(&databases.bad_entries).for_each(|problem| tell(problem));
        bail!("pipeline {hash:016x} is in none of the inputs");
    };
    let requests = databases.pipeline(id).and_then(|pipeline| pipeline.requests(target));
    let mut requests = requests.with_context(|| format!("pipeline {hash:016x} cannot be compiled"))?;
    if requests.len() > 1 {
        tell("the pipeline was created with several kinds of robustness; this is the first");
    }
    Ok(requests.swap_remove(0))
}

/// They hold for each stage, and win over what a database has recorded.
fn apply_flags(arguments: &Arguments, request: &mut Request) -> Result<()> {
    let modules: Vec<_> = request.stages().map(|stage| &stage.module).collect();
    let mut values = spec::resolve(&arguments.spec, &modules)?.into_iter();
    request.for_each_stage(|stage| {
        stage.specialization.extend(values.next().unwrap_or_default());
        stage.options.subgroup.required_size = arguments.subgroup_size.or(stage.options.subgroup.required_size);
        if arguments.robust {
            stage.options.robustness = Robustness { storage_buffers: true, uniform_buffers: true, images: true };
        }
    });
    Ok(())
}

/// `texts` has each stage's listing, if the form is one.
fn render(emit: Emit, binary: &Binary, texts: &[String], only: Option<&str>) -> Result<Vec<u8>> {
    let name = |stage: &Binary| stage.metadata().stage.name();
    let chosen: Vec<_> =
        binary.stages().enumerate().filter(|(_, stage)| only.is_none_or(|only| name(stage) == only)).collect();
    ensure!(!chosen.is_empty(), "there is no {} stage", only.unwrap_or_default());
    let mut out = Vec::new();
    for &(number, stage) in &chosen {
        if chosen.len() > 1 {
            match emit {
                Emit::Asm | Emit::Ir | Emit::Stats => out.extend(format!("; {} shader\n", name(stage)).bytes()),
                Emit::Cfg => out.extend(format!("// {} shader\n", name(stage)).bytes()),
                Emit::Bin | Emit::Hsaco => out.resize(out.len().next_multiple_of(STAGE_ALIGNMENT), 0),
            }
        }
        match emit {
            Emit::Asm | Emit::Ir | Emit::Cfg => out.extend(texts.get(number).map_or("", String::as_str).bytes()),
            Emit::Bin => out.extend(stage.bytes()),
            Emit::Hsaco => out.extend(hsaco::wrap(stage)?),
            Emit::Stats => out
                .extend(stage.statistics().iter().flat_map(|(name, value)| format!("{name}: {value}\n").into_bytes())),
        }
    }
    Ok(out)
}
