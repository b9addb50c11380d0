//! `wavejit warm`.
//!
//! Ctrl-C needs no handler: every finished entry is on disk already, and the next run finds it there.

pub mod inputs;
pub mod job;
mod shard;
mod tally;
mod warmer;
pub mod worker;

use crate::cache::{tell_what_is_left_out, warn_of_eviction};
use crate::options::{CacheFolder, Disable, chosen_targets, parse_hash, target_names};
use crate::output::{Protection, replace_file, tell};
use crate::workers::Settings;
use crate::{replay, statistics};
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use inputs::{Inputs, has_extension};
use shard::Shard;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::thread;
use std::time::{Duration, Instant};
use warmer::{Results, Warmer};
use wavejit_runtime::Runtime;
use wavejit_runtime::internal::record::Kind;
use wavejit_runtime::internal::{maintain, parse_size};

/// Games and servers come first.
const NICENESS: i32 = 19;

/// Fills the cache ahead of time
#[derive(clap::Args)]
pub struct Arguments {
    /// Fossilize databases, SPIR-V files, other caches, packs, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to compile for; may be repeated [default: WAVEJIT_TARGET, or host; for a cache's entries, their own]
    #[arg(long, value_name = "T", value_delimiter = ',', value_parser = target_names())]
    target: Vec<String>,
    /// Creates the pipelines through the Vulkan driver of this ICD manifest, which fills its own cache
    #[arg(long, value_name = "MANIFEST", conflicts_with = "disable")]
    driver: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheFolder,
    /// Does only the pipeline with this hash; may be repeated
    #[arg(long, value_name = "HASH", value_delimiter = ',', value_parser = parse_hash)]
    pipeline: Vec<u64>,
    /// How many processes compile [default: one a core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Does only the keys of shard I, counted from 0, of N
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    /// Gives up on a pipeline after this many seconds
    #[arg(long, value_name = "S", default_value = "120", value_parser = parse_seconds)]
    timeout: Duration,
    /// Gives up on a pipeline that takes more memory than this
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = parse_size)]
    max_memory: u64,
    /// Writes a row for each pipeline and stage, with time and statistics, for `wavejit report`
    #[arg(long, value_name = "FILE.csv")]
    stats: Option<PathBuf>,
    /// Prints the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    disable: Disable,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0, such as 30 or 0.5")
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let start = Instant::now();
    // Threads and workers inherit it. Where it is refused, the warm-up is merely less polite.
    let _ = rustix::process::nice(NICENESS);
    let mut inputs = Inputs::find(&arguments.paths)?;
    inputs.keep_only(&arguments.pipeline)?;
    if let Some(path) = &arguments.stats {
        check_statistics_path(path, &arguments.paths)?;
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style);

    let own = arguments.driver.is_none().then(|| open_cache(arguments, &mut inputs, &bar)).transpose()?;
    let Results { tally, keys, mut rows, .. } = warm(arguments, &inputs, own.as_ref().map(|own| &own.1), bar)?;
    tally.print(start.elapsed(), arguments.json)?;
    if let Some(path) = &arguments.stats {
        rows.sort_by_key(|&(place, _)| place);
        replace_file(path, Protection::Usual, |out| statistics::write(rows.iter().map(|(_, row)| row), out))?;
    }
    if let Some((cache, runtime)) = own {
        ensure!(runtime.counters().disk_errors == 0, "{}: not everything could be stored", cache.display());
        warn_of_eviction(&cache, keys.into_iter().map(|key| (Kind::Entry, key)))?;
    }
    ensure!(tally.failed == 0, "{} failed; the rest is in the cache", tally.failed);
    Ok(())
}

/// The file is written last, and a slip should not cost the whole run, or an input.
fn check_statistics_path(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    let has_folder = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
    ensure!(has_folder && !path.is_dir(), "{}: no file can be written there", path.display());
    let is_taken_from = |input: &Path, path: &Path| input == path || (path.starts_with(input) && has_extension(path));
    let is_input =
        |path: PathBuf| inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| is_taken_from(&input, &path)));
    ensure!(!path.canonicalize().is_ok_and(is_input), "--stats names an input");
    Ok(())
}

fn open_cache(arguments: &Arguments, inputs: &mut Inputs, bar: &ProgressBar) -> Result<(PathBuf, Runtime)> {
    let (cache, mut config) = arguments.cache.resolve()?;
    maintain::prepare_to_warm(&cache, config.stated_disk_cache_bytes(), &mut inputs.caches)?;
    let bar = bar.clone();
    (config.memory_cache_bytes, config.packs) = (0, Vec::new());
    config.logger = Some(Box::new(move |message| bar.suspend(|| tell(message))));
    arguments.disable.apply(&mut config);
    Ok((cache, Runtime::new(config)))
}

fn warm(arguments: &Arguments, inputs: &Inputs, runtime: Option<&Runtime>, bar: ProgressBar) -> Result<Results> {
    let driver = arguments.driver.as_deref().map(|manifest| driver_variables(manifest, arguments)).transpose()?;
    let chosen = if driver.is_some() { Vec::new() } else { chosen_targets(&arguments.target)? };
    let targets = if chosen.is_empty() { vec![None] } else { chosen.into_iter().map(Some).collect() };
    if !inputs.modules.is_empty() && driver.is_none() {
        tell(
            "a bare .spv warms only the default request: no specialization, layout, state or robustness. \
             A Vulkan program's pipelines need its Fossilize database or its cache",
        );
    }
    inputs.databases.cuts.iter().for_each(|cut| tell(cut));
    tell_what_is_left_out(&inputs.caches);
    bar.set_length((inputs.count() * targets.len()) as u64);

    let warmer = Warmer {
        inputs,
        runtime,
        settings: Settings { timeout: arguments.timeout, max_memory: arguments.max_memory, driver },
        shard: arguments.shard,
        with_statistics: arguments.stats.is_some(),
        bar,
        results: Default::default(),
    };
    if arguments.shard.is_first() {
        inputs.unreadable.iter().chain(&inputs.databases.bad_entries).for_each(|problem| warmer.fail(problem));
    }
    let done =
        warmer.warm_all(&targets, arguments.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from));
    warmer.bar.finish_and_clear();
    done.map(|()| warmer.results.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// wavejit's own driver reads the target and the cache.
fn driver_variables(manifest: &Path, arguments: &Arguments) -> Result<Vec<(&'static str, OsString)>> {
    ensure!(arguments.target.len() <= 1, "a driver has one target");
    let mut variables = replay::loader_variables(manifest)?;
    variables.extend(arguments.target.first().map(|target| ("WAVEJIT_TARGET", target.into())));
    variables.extend(arguments.cache.named().map(|cache| ("WAVEJIT_CACHE", cache.into())));
    Ok(variables)
}
