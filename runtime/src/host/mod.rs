//! Runs x86-64 binaries in this process, on as many threads as pay for themselves.

mod cpu;
mod executable;
mod team;
#[cfg(test)]
mod tests;
mod work;
mod workspace;

pub use cpu::{can_run, find_target};
pub use executable::Executable;
pub use work::Grid;

use crate::guest::{self, Lock, Section};
use crate::{Binary, Error, Result};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use team::{MAX_HELPERS, SPIN_TIME, Team};
use work::Work;
use workspace::Workspace;

/// Work that is worth a wake-up, which costs the caller about 5 microseconds and takes ten times that to act.
const WAKE_NANOS: u64 = 100_000;
/// Work that is worth moving to another core's cache, and so the least that a chunk should take.
const CHUNK_NANOS: u64 = 2_000;
/// A guess for a shader that has not run yet.
const NANOS_PER_INVOCATION: u64 = 20;
const CHUNKS_PER_THREAD: u64 = 3;
const MAX_MIN_CHUNK_SHARE: u64 = 8;

pub struct Dispatcher {
    threads: Option<usize>,
    perf_map: bool,
    spare: Lock<Spare>,
}

/// What callers borrow for the length of a dispatch.
#[derive(Default)]
struct Spare {
    workspaces: Vec<Workspace>,
    crew: Option<Crew>,
    /// The generation that has a crew, be it here or lent out.
    crew_generation: Option<u32>,
}

/// The team, and what is known about whether to wake it.
struct Crew {
    team: Team,
    /// Work done alone in the present run of dispatches. Many small ones are worth a wake-up too.
    unshared_nanos: u64,
    last_end: Instant,
}

impl Dispatcher {
    pub fn new(threads: Option<usize>, perf_map: bool) -> Self {
        Self { threads, perf_map, spare: Lock::default() }
    }

    /// # Safety
    /// As for `Runtime::dispatch`.
    pub unsafe fn dispatch(&self, binary: &Binary, root: *const u8, grid: Grid) -> Result<()> {
        let executable = self.executable(binary)?;
        let groups = grid.groups()?;
        if groups == 0 {
            return Ok(());
        }
        let metadata = binary.metadata();
        let nanos_per_group = match executable.nanos_per_group.load(Relaxed) {
            0 => metadata.workgroup_size.map(u64::from).iter().product::<u64>().max(1) * NANOS_PER_INVOCATION,
            measured => measured,
        };
        let (mut workspace, mut crew) = self.borrow(groups > 1);
        let threads = crew.as_ref().map_or(1, |crew| crew.team.size() as u64 + 1);
        let work = Work {
            entry: executable.entry(),
            root,
            workspace_bytes: metadata.workspace_bytes as usize,
            grid,
            groups,
            chunk_divisor: threads * CHUNKS_PER_THREAD,
            // The estimate may be far too low, since the same shader can be given any amount of work.
            min_chunk: (CHUNK_NANOS / nanos_per_group).min(groups / MAX_MIN_CHUNK_SHARE.max(threads)).max(1),
            next: Default::default(),
        };
        let result = workspace.reserve(work.workspace_bytes).map(|workspace| match &mut crew {
            // SAFETY: the caller's promise, and the workspace is this thread's for now.
            Some(crew) => {
                executable.nanos_per_group.store(unsafe { crew.run(&work, workspace, nanos_per_group) }, Relaxed)
            }
            // SAFETY: likewise.
            None => unsafe { work.run(0..groups, workspace) },
        });
        let mut spare = self.spare.lock();
        spare.workspaces.push(workspace);
        spare.crew = spare.crew.take().or(crew);
        result.map_err(|cause| Error::system("cannot map a workspace", cause))
    }

    fn executable<'a>(&self, binary: &'a Binary) -> Result<&'a Executable> {
        if let Some(executable) = binary.executable().get() {
            return Ok(executable);
        }
        let executable = Executable::map(binary, self.perf_map)?;
        let _section = Section::enter();
        Ok(binary.executable().get_or_init(|| executable))
    }

    /// There is one crew. A dispatch that finds it busy runs alone, since the cores are busy too.
    fn borrow(&self, wants_crew: bool) -> (Workspace, Option<Crew>) {
        let mut spare = self.spare.lock();
        if wants_crew && spare.crew_generation.replace(guest::generation()) != Some(guest::generation()) {
            let helpers = self.threads.unwrap_or_else(guest::cores).saturating_sub(1).min(MAX_HELPERS);
            let crew = || Crew { team: Team::new(helpers), unshared_nanos: 0, last_end: Instant::now() };
            spare.crew = (helpers > 0).then(crew);
        }
        (spare.workspaces.pop().unwrap_or_default(), spare.crew.take_if(|_| wants_crew))
    }
}

impl Crew {
    /// Returns the nanoseconds that a workgroup took.
    ///
    /// # Safety
    /// As for `Work::run`.
    unsafe fn run(&mut self, work: &Work, workspace: *mut u8, mut nanos_per_group: u64) -> u64 {
        let start = Instant::now();
        if start - self.last_end > SPIN_TIME {
            self.unshared_nanos = 0;
        }
        let measure = |groups: u64| (start.elapsed().as_nanos() as u64 / groups).max(1);
        let total = |nanos_per_group: u64| nanos_per_group.saturating_mul(work.groups);
        let mut done = 0;
        let mut run_chunk = || {
            let chunk = work.claim()?;
            done += chunk.end - chunk.start;
            // SAFETY: the caller's promise.
            unsafe { work.run(chunk, workspace) };
            Some(done)
        };

        // A shader that was too small to share gets one chunk to show that this time it is not.
        if total(nanos_per_group) < 2 * CHUNK_NANOS {
            nanos_per_group = run_chunk().map_or(nanos_per_group, measure);
        }
        if total(nanos_per_group) < 2 * CHUNK_NANOS {
            while run_chunk().is_some() {}
        } else {
            let unshared_nanos = &mut self.unshared_nanos;
            let own_share = |team: &mut Team| {
                let mut awake = team.is_awake();
                let mut done = 0;
                loop {
                    if !awake && unshared_nanos.saturating_add(total(nanos_per_group)) >= WAKE_NANOS {
                        team.wake();
                        awake = true;
                    }
                    let Some(so_far) = run_chunk() else { break };
                    done = so_far;
                    if !awake {
                        nanos_per_group = measure(done);
                    }
                }
                if done > 0 {
                    nanos_per_group = measure(done);
                }
                *unshared_nanos = if awake { 0 } else { *unshared_nanos + total(nanos_per_group) };
            };
            // SAFETY: the caller's promise.
            unsafe { self.team.offering(work, own_share) };
        }
        self.last_end = Instant::now();
        nanos_per_group
    }
}
