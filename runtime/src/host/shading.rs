//! Runs vertex and fragment code for a rasterizer, on the rasterizer's own threads.

use super::executable::Executable;
use super::routines::Routines;
use super::workspace::Workspace;
use crate::guest::memory;
use crate::{Binary, Error, Result, Stage};
use std::sync::Arc;
use wavejit_compiler::host::{FragmentBatch, FragmentState, VertexBatch, VertexState, WithRows};

const QUAD_LANES: u32 = 4;

/// What one thread needs to run x86-64 vertex and fragment code.
pub struct ShaderThread {
    workspace: Workspace,
    /// What the steps of a linked stage hand on.
    rows: Vec<u32>,
    routines: Arc<Routines>,
}

impl ShaderThread {
    pub(super) fn new(routines: Arc<Routines>) -> Self {
        Self { workspace: Workspace::default(), rows: Vec::new(), routines }
    }

    /// # Safety
    /// `root` is as for [`Runtime::dispatch`](crate::Runtime::dispatch). `state` and `batch` lead to valid memory, as
    /// their types describe, for the state that the binary was compiled with.
    pub unsafe fn shade_vertices(
        &mut self,
        binary: &Binary,
        root: *const u8,
        state: &VertexState,
        batch: &VertexBatch,
    ) -> Result<()> {
        let binary = stage(binary, Stage::Vertex)?;
        let waves = batch.count.div_ceil(lanes(binary));
        // SAFETY: the caller's promise.
        unsafe { self.run(binary, root, &mut { *batch }, (&raw const *state).cast(), waves) }
    }

    /// # Safety
    /// As for `shade_vertices`. The quads lie within the attachments, and no other thread uses their pixels.
    pub unsafe fn shade_fragments(
        &mut self,
        binary: &Binary,
        root: *const u8,
        state: &FragmentState,
        batch: &mut FragmentBatch,
    ) -> Result<()> {
        let binary = stage(binary, Stage::Fragment)?;
        let quads_per_wave = lanes(binary) / QUAD_LANES;
        if !batch.quad_count.is_multiple_of(quads_per_wave) {
            return Err(Error::invalid(format!("{} quads are not whole waves of {quads_per_wave}", batch.quad_count)));
        }
        let waves = batch.quad_count / quads_per_wave;
        // SAFETY: the caller's promise.
        unsafe { self.run(binary, root, batch, (&raw const *state).cast(), waves) }
    }

    unsafe fn run<Batch: Copy>(
        &mut self,
        binary: &Binary,
        root: *const u8,
        batch: &mut Batch,
        state: *const u8,
        waves: u32,
    ) -> Result<()> {
        let (executable, metadata) = (Executable::of(binary, self.routines.perf_map)?, binary.metadata());
        if metadata.missing_part.is_some() {
            return Err(Error::invalid("the binary must be linked first"));
        }
        let workspace = self.workspace.reserve(metadata, &self.routines);
        let workspace = workspace.map_err(|cause| Error::system("cannot map a workspace", cause))?;
        let (starts, rows) = metadata.steps.as_ref().map_or((&[0][..], 0), |steps| (&steps.starts, steps.rows));
        let dwords = waves as usize * (rows * lanes(binary)) as usize;
        self.rows.try_reserve(dwords).map_err(|_| memory::exhausted())?;
        let mut own = WithRows { batch: *batch, rows: self.rows.as_mut_ptr() };
        for &start in starts.iter().filter(|_| waves > 0) {
            // SAFETY: the caller's promise, and the workspace and the rows are this thread's.
            unsafe { executable.stage_entry(start)(root, workspace.for_call(), (&raw mut own).cast(), state, waves) };
        }
        *batch = own.batch;
        self.workspace.failure().map_or(Ok(()), Err)
    }
}

/// How many run at once: one wave, or two as one.
fn lanes(binary: &Binary) -> u32 {
    binary.metadata().workgroup_size[0]
}

fn stage(binary: &Binary, stage: Stage) -> Result<&Binary> {
    binary.stage(stage).ok_or_else(|| Error::invalid(format!("the binary has no {} stage", stage.name())))
}
