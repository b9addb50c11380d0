//! `wavejit warm`.
//!
//! Each thread reads one item, compiles it into the cache and forgets it, so memory does not grow with the input.
//! Ctrl-C needs no handler: every finished entry is on disk already, and the next run finds it there.

pub mod inputs;
mod shard;

use crate::cache::{tell_what_is_left_out, warn_of_eviction};
use crate::inspect::Words;
use crate::options::{CacheFolder, Disable, chosen_targets, target_names};
use crate::output::{print, tell};
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use inputs::{Inputs, Item};
use serde_json::json;
use shard::Shard;
use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;
use wavejit_runtime::internal::maintain;
use wavejit_runtime::internal::record::Kind;
use wavejit_runtime::{ErrorKind, Key, Request, Runtime, Target};

/// Games and servers come first.
const NICENESS: i32 = 19;
/// One shader may be too large for the cache; this many errors mean that the disk is full.
const MAX_DISK_ERRORS: u64 = 16;

/// Fills the cache ahead of time
#[derive(clap::Args)]
pub struct Arguments {
    /// Fossilize databases, SPIR-V files, other caches, packs, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to compile for; may be repeated [default: WAVEJIT_TARGET, or host; for a cache's entries, their own]
    #[arg(long, value_name = "T", value_delimiter = ',', value_parser = target_names())]
    target: Vec<String>,
    #[command(flatten)]
    cache: CacheFolder,
    /// How many threads compile [default: one a core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Does only the keys of shard I, counted from 0, of N
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    /// Prints the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    disable: Disable,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let start = Instant::now();
    let targets: Vec<_> = chosen_targets(&arguments.target)?.into_iter().map(Some).collect();
    let targets = if targets.is_empty() { vec![None] } else { targets };
    let (cache, mut config) = arguments.cache.resolve()?;
    // Threads inherit it. Where it is refused, the warm-up is merely less polite.
    let _ = rustix::process::nice(NICENESS);
    let mut inputs = Inputs::find(&arguments.paths)?;
    inputs.caches.hold(&cache)?;
    maintain::create(&cache, config.stated_disk_cache_bytes())?;

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?;
    let bar = ProgressBar::new((inputs.count() * targets.len()) as u64).with_style(style);
    let log_bar = bar.clone();
    (config.memory_cache_bytes, config.packs) = (0, Vec::new());
    config.logger = Some(Box::new(move |message| log_bar.suspend(|| tell(message))));
    arguments.disable.apply(&mut config);

    let warmer = Warmer { runtime: Runtime::new(config), inputs, shard: arguments.shard, bar, tally: Mutex::default() };
    warmer.report_on_inputs();
    warmer.warm_all(&targets, arguments.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from))?;
    warmer.bar.finish_and_clear();

    let (counters, Tally { warm, skipped, failed }) = (warmer.runtime.counters(), &*warmer.tally());
    let (compiled, cached) = (counters.compiled, warm.len() as u64 - counters.compiled);
    let (all_skipped, seconds) = (skipped.values().sum::<usize>(), start.elapsed().as_secs_f64());
    if arguments.json {
        let object = json!({
            "compiled": compiled, "cached": cached, "skipped": all_skipped, "failed": failed,
            "skipped_because": skipped, "seconds": seconds,
        });
        print(format!("{object}\n"))?;
    } else {
        skipped.iter().for_each(|(reason, count)| tell(&format!("skipped {count}: {reason}")));
        print(format!(
            "{compiled} compiled, {cached} cached, {all_skipped} skipped, {failed} failed in {seconds:.2} s\n"
        ))?;
    }
    ensure!(counters.disk_errors == 0, "{}: not everything could be stored", cache.display());
    warn_of_eviction(&cache, warm.iter().map(|&key| (Kind::Entry, key)))?;
    ensure!(*failed == 0, "{failed} failed; the rest is in the cache");
    Ok(())
}

struct Warmer {
    runtime: Runtime,
    inputs: Inputs,
    shard: Shard,
    bar: ProgressBar,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// Compiled or found.
    warm: Vec<Key>,
    /// By reason.
    skipped: BTreeMap<String, usize>,
    failed: usize,
}

impl Warmer {
    fn report_on_inputs(&self) {
        let Inputs { modules, databases, caches, unreadable, .. } = &self.inputs;
        if !modules.is_empty() {
            tell(
                "a bare .spv warms only the default request: no specialization, layout or robustness. \
                 A Vulkan program's pipelines need its Fossilize database or its cache",
            );
        }
        databases.cuts.iter().for_each(|cut| tell(cut));
        tell_what_is_left_out(caches);
        if self.shard.is_first() {
            unreadable.iter().chain(&databases.bad_entries).for_each(|problem| self.fail(problem));
            (0..databases.other_pipelines).for_each(|_| self.skip("graphics and ray tracing pipelines".into()));
        }
    }

    fn warm_all(&self, targets: &[Option<Target>], threads: usize) -> Result<()> {
        let work = Mutex::new(self.inputs.items().flat_map(|item| targets.iter().map(move |&target| (item, target))));
        let next = || work.lock().ok()?.next().filter(|_| self.runtime.counters().disk_errors < MAX_DISK_ERRORS);
        let worker = || std::iter::from_fn(next).for_each(|(item, target)| self.warm_item(item, target));
        thread::scope(|scope| {
            for _ in 1..threads.min(self.inputs.count()) {
                thread::Builder::new().spawn_scoped(scope, worker)?;
            }
            worker();
            Ok(())
        })
    }

    fn warm_item(&self, item: Item, target: Option<Target>) {
        match self.inputs.requests(item, target) {
            Ok(requests) => requests.into_iter().for_each(|request| self.warm_request(item, request)),
            Err(_) if !self.shard.is_first() => {}
            Err(error) => match error.downcast_ref::<wavejit_runtime::Error>() {
                Some(cause)
                    if matches!(
                        cause.kind(),
                        ErrorKind::NotFound | ErrorKind::Unsupported | ErrorKind::LimitExceeded
                    ) =>
                {
                    self.skip(cause.to_string())
                }
                _ => self.fail(&format!("{}: {error:#}", self.inputs.name(item))),
            },
        }
        self.bar.inc(1);
    }

    fn warm_request(&self, item: Item, request: Request) {
        let key = self.runtime.key(request.clone());
        if !self.shard.has_key(&key) {
            return;
        }
        if let Some(reason) = reason_to_skip(&request) {
            return self.skip(reason);
        }
        match self.runtime.compile(request) {
            Ok(_) => self.tally().warm.push(key),
            Err(error) => self.fail(&format!("{}: {error}", self.inputs.name(item))),
        }
    }

    fn skip(&self, reason: String) {
        *self.tally().skipped.entry(reason).or_default() += 1;
    }

    fn fail(&self, problem: &str) {
        self.tally().failed += 1;
        self.bar.suspend(|| tell(problem));
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Why no program on this target could make the request.
fn reason_to_skip(request: &Request) -> Option<String> {
    let target = request.options.target;
    if !target.is_gpu() && request.layout.as_ref().is_some_and(|layout| layout.arguments.is_some()) {
        return Some(format!("{} has no argument registers", target.name()));
    }
    if request.module.bytes().and_then(Words::new).is_some_and(|words| words.is_for_other_stages()) {
        return Some("modules with no compute entry point".into());
    }
    request.options.wave_size().err().map(|lack| lack.to_string())
}
