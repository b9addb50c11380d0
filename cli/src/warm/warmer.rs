//! Hands the items out to threads, each of which has a worker process.
//!
//! A thread reads one item, has it compiled, stores it and forgets it, so memory hardly grows with the input.

use super::inputs::{Inputs, Item};
use super::job::{Job, Made};
use super::shard::Shard;
use super::tally::Tally;
use crate::output::tell;
use crate::statistics::Row;
use crate::workers::{Refusal, Settings, Supervisor};
use anyhow::Result;
use indicatif::ProgressBar;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use wavejit_runtime::internal::encode_request;
use wavejit_runtime::{Binary, Key, Request, Runtime, Target};

/// One shader may be too large for the cache; this many errors mean that the disk is full.
const MAX_DISK_ERRORS: u64 = 16;

pub struct Warmer<'a> {
    pub inputs: &'a Inputs,
    /// `None` replays through the driver that `settings` name.
    pub runtime: Option<&'a Runtime>,
    pub settings: Settings,
    pub shard: Shard,
    pub with_statistics: bool,
    pub bar: ProgressBar,
    pub results: Mutex<Results>,
}

#[derive(Default)]
pub struct Results {
    pub tally: Tally,
    /// In the cache now.
    pub keys: Vec<Key>,
    /// With the place of their item in the input.
    pub rows: Vec<(usize, Row)>,
    /// Equal requests take turns, so that the second finds what the first has stored.
    turns: HashMap<Key, Arc<Mutex<()>>>,
}

/// An item, for one target.
#[derive(Clone, Copy)]
struct Task<'a> {
    place: usize,
    item: Item<'a>,
    target: Option<Target>,
}

impl Warmer<'_> {
    pub fn warm_all(&self, targets: &[Option<Target>], threads: usize) -> Result<()> {
        let pairs = self.inputs.items().flat_map(|item| targets.iter().map(move |&target| (item, target)));
        let tasks = Mutex::new(pairs.enumerate().map(|(place, (item, target))| Task { place, item, target }));
        let is_hopeless = AtomicBool::new(false);
        let has_disk = || self.runtime.is_none_or(|runtime| runtime.counters().disk_errors < MAX_DISK_ERRORS);
        let next = || lock(&tasks).next().filter(|_| has_disk() && !is_hopeless.load(Relaxed));
        let work = || {
            let mut supervisor = Supervisor::new(&self.settings);
            let done = std::iter::from_fn(next).try_for_each(|task| self.warm(task, &mut supervisor));
            done.inspect_err(|_| is_hopeless.store(true, Relaxed))
        };
        thread::scope(|scope| {
            let others = (1..threads.min(self.inputs.count() * targets.len()))
                .map(|_| thread::Builder::new().spawn_scoped(scope, work))
                .collect::<std::io::Result<Vec<_>>>()?;
            work()?;
            others
                .into_iter()
                .try_for_each(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    pub fn fail(&self, problem: &str) {
        lock(&self.results).tally.failed += 1;
        self.bar.suspend(|| tell(problem));
    }

    fn warm(&self, task: Task, supervisor: &mut Supervisor) -> Result<()> {
        match self.runtime {
            None => self.replay(task, supervisor)?,
            Some(runtime) => match self.inputs.requests(task.item, task.target) {
                Ok(requests) => {
                    requests.into_iter().try_for_each(|request| self.compile(task, request, runtime, supervisor))?
                }
                Err(error) if self.shard.is_first() => self.refuse(task, error.into()),
                Err(_) => {}
            },
        }
        self.bar.inc(1);
        Ok(())
    }

    fn compile(&self, task: Task, request: Request, runtime: &Runtime, supervisor: &mut Supervisor) -> Result<()> {
        let key = runtime.key(request.clone());
        if !self.shard.has_key(&key) {
            return Ok(());
        }
        if let Some(lack) = request.stages().find_map(|stage| stage.options.wave_size().err()) {
            self.refuse(task, Refusal::Skipped(lack.to_string()));
            return Ok(());
        }
        let turn = lock(&self.results).turns.entry(key).or_default().clone();
        let _turn = lock(&turn);
        let is_cached = runtime.lookup(request.clone()).is_some();
        // No cache knows how long a compile takes.
        if !is_cached || self.with_statistics {
            let made: Made = match supervisor.run(&Job::Compile(encode_request(runtime, request.clone())))? {
                Ok(made) => made,
                Err(refusal) => {
                    self.refuse(task, refusal);
                    return Ok(());
                }
            };
            let binary = Binary::deserialize(&made.binary)?;
            self.add_rows(task, binary.metadata().target.name(), made);
            if !is_cached {
                runtime.store(request, &binary);
            }
        }
        let Results { tally, keys, .. } = &mut *lock(&self.results);
        *(if is_cached { &mut tally.cached } else { &mut tally.compiled }) += 1;
        keys.push(key);
        Ok(())
    }

    fn replay(&self, task: Task, supervisor: &mut Supervisor) -> Result<()> {
        let recordings = match task.item {
            Item::Pipeline(id) if self.shard.has_hash(id.hash) => {
                self.inputs.databases.recordings(id).map_err(Refusal::from)
            }
            Item::Module(_) | Item::Entry(_) if self.shard.is_first() => {
                Err(Refusal::Skipped("only databases can be replayed through a driver".into()))
            }
            _ => Ok(Vec::new()),
        };
        for recording in recordings.map_err(|refusal| self.refuse(task, refusal)).unwrap_or_default() {
            match supervisor.run(&Job::Replay { recording, with_statistics: self.with_statistics })? {
                Ok(made) => {
                    lock(&self.results).tally.compiled += 1;
                    self.add_rows(task, "driver", made);
                }
                Err(refusal) => self.refuse(task, refusal),
            }
        }
        Ok(())
    }

    fn add_rows(&self, task: Task, target: &'static str, Made { time, mut stages, .. }: Made) {
        if self.with_statistics {
            // A driver need not have statistics, and the time is still of use.
            stages.extend(stages.is_empty().then(Default::default));
            let (source, pipeline) = self.inputs.origin(task.item);
            let row = |statistics| Row { source: source.clone(), pipeline: pipeline.clone(), target, time, statistics };
            lock(&self.results).rows.extend(stages.into_iter().map(|statistics| (task.place, row(statistics))));
        }
    }

    fn refuse(&self, task: Task, refusal: Refusal) {
        match refusal {
            Refusal::Skipped(reason) => *lock(&self.results).tally.skipped.entry(reason).or_default() += 1,
            Refusal::Failed(problem) => self.fail(&format!("{}: {problem}", self.inputs.name(task.item))),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
