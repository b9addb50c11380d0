//! Runs x86-64 binaries in this process, on as many threads as pay for themselves.

mod cpu;
mod executable;
mod finder;
mod helpers;
mod pacing;
mod routines;
mod shading;
#[cfg(test)]
mod tests;
mod work;
mod workspace;

pub use cpu::{can_run, find_target};
pub use executable::Executable;
pub use shading::ShaderThread;
pub use work::Grid;

use crate::guest::{self, Lock};
use crate::{Binary, Error, Result, Stage};
use helpers::MAX_HELPERS;
use pacing::{CHUNK_NANOS, Pacer};
use routines::Routines;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use work::{MAX_STRETCHES, Work};
use workspace::Workspace;

/// A guess for a shader that has not run yet.
const NANOS_PER_INVOCATION: u64 = 20;
const CHUNKS_PER_THREAD: u64 = 3;
/// Whatever the estimate says, since the same shader can be given any amount of work.
const MIN_CHUNKS: u64 = 8;

pub struct Dispatcher {
    threads: Option<usize>,
    routines: Arc<Routines>,
    spare: Lock<Spare>,
}

/// What callers borrow for the length of a dispatch.
#[derive(Default)]
struct Spare {
    workspaces: Vec<Workspace>,
    pacer: Option<Pacer>,
    /// The generation that has a pacer, be it here or lent out.
    pacer_generation: Option<u32>,
}

impl Dispatcher {
    pub fn new(threads: Option<usize>, perf_map: bool) -> Self {
        Self { threads, routines: Arc::new(Routines::new(perf_map)), spare: Lock::default() }
    }

    /// # Safety
    /// As for `Runtime::dispatch`.
    pub unsafe fn dispatch(&self, binary: &Binary, root: *const u8, grid: Grid) -> Result<()> {
        if binary.metadata().stage != Stage::Compute {
            return Err(Error::invalid(format!("a {} shader cannot be dispatched", binary.metadata().stage.name())));
        }
        let executable = Executable::of(binary, self.routines.perf_map)?;
        let groups = grid.groups()?;
        if groups == 0 {
            return Ok(());
        }
        let metadata = binary.metadata();
        let nanos_per_group = match executable.nanos_per_group.load(Relaxed) {
            0 => metadata.workgroup_size.map(u64::from).iter().product::<u64>().max(1) * NANOS_PER_INVOCATION,
            measured => measured,
        };
        let (mut workspace, mut pacer) = self.borrow(groups > 1);
        let threads = pacer.as_ref().map_or(1, Pacer::threads);
        let stretches = threads.min(MAX_STRETCHES as u64);
        let work = Work {
            entry: executable.entry(),
            root,
            code: metadata,
            routines: &self.routines,
            grid,
            groups,
            stretches: stretches as usize,
            chunk_divisor: threads.div_ceil(stretches) * CHUNKS_PER_THREAD,
            min_chunk: (CHUNK_NANOS / nanos_per_group).min(groups / MIN_CHUNKS.max(threads * CHUNKS_PER_THREAD)).max(1),
            claimed: Default::default(),
        };
        let result = workspace.reserve(metadata, &self.routines).map(|workspace| match &mut pacer {
            Some(pacer) => {
                // SAFETY: the caller's promise, and the workspace is this thread's for now.
                let measured = unsafe { pacer.run(&work, workspace, nanos_per_group) };
                executable.nanos_per_group.store(measured, Relaxed);
            }
            // SAFETY: likewise.
            None => unsafe { work.run(0..groups, workspace) },
        });
        workspace.trim();
        let mut spare = self.spare.lock();
        spare.workspaces.push(workspace);
        spare.pacer = spare.pacer.take().or(pacer);
        result.map_err(|cause| Error::system("cannot map a workspace", cause))
    }

    pub fn shader_thread(&self) -> ShaderThread {
        ShaderThread::new(self.routines.clone())
    }

    /// There is one set of helpers. A dispatch that finds them busy runs alone, since the cores are busy too.
    fn borrow(&self, wants_pacer: bool) -> (Workspace, Option<Pacer>) {
        let mut spare = self.spare.lock();
        if wants_pacer && spare.pacer_generation.replace(guest::generation()) != Some(guest::generation()) {
            let helpers = self.threads.unwrap_or_else(guest::cores).saturating_sub(1).min(MAX_HELPERS);
            spare.pacer = (helpers > 0).then(|| Pacer::new(helpers));
        }
        (spare.workspaces.pop().unwrap_or_default(), spare.pacer.take_if(|_| wants_pacer))
    }
}
