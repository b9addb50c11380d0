//! Runs vertex and fragment code for a rasterizer, on the rasterizer's own threads.

use super::executable::Executable;
use super::routines::Routines;
use super::workspace::Workspace;
use crate::{Binary, Error, Result, Stage};
use std::sync::Arc;
use wavejit_compiler::host::{FragmentBatch, FragmentState, VertexBatch, VertexState};

const QUAD_LANES: u32 = 4;

/// What one thread needs to run x86-64 vertex and fragment code.
pub struct ShaderThread {
    workspace: Workspace,
    routines: Arc<Routines>,
}

impl ShaderThread {
    pub(super) fn new(routines: Arc<Routines>) -> Self {
        Self { workspace: Workspace::default(), routines }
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
        let waves = batch.count.div_ceil(binary.metadata().wave_size);
        // SAFETY: the caller's promise. Vertex code only reads its batch.
        unsafe { self.run(binary, root, (&raw const *batch).cast_mut().cast(), (&raw const *state).cast(), waves) }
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
        let quads_per_wave = binary.metadata().wave_size / QUAD_LANES;
        if !batch.quad_count.is_multiple_of(quads_per_wave) {
            return Err(Error::invalid(format!("{} quads are not whole waves of {quads_per_wave}", batch.quad_count)));
        }
        let waves = batch.quad_count / quads_per_wave;
        // SAFETY: the caller's promise.
        unsafe { self.run(binary, root, (&raw mut *batch).cast(), (&raw const *state).cast(), waves) }
    }

    unsafe fn run(
        &mut self,
        binary: &Binary,
        root: *const u8,
        batch: *mut u8,
        state: *const u8,
        waves: u32,
    ) -> Result<()> {
        let entry = Executable::of(binary, self.routines.perf_map)?.stage_entry();
        let workspace = self.workspace.reserve(binary.metadata(), &self.routines);
        let workspace = workspace.map_err(|cause| Error::system("cannot map a workspace", cause))?;
        if waves > 0 {
            // SAFETY: the caller's promise, and the workspace is this thread's.
            unsafe { entry(root, workspace.for_call(), batch, state, waves) };
        }
        self.workspace.failure().map_or(Ok(()), Err)
    }
}

fn stage(binary: &Binary, stage: Stage) -> Result<&Binary> {
    binary.stage(stage).ok_or_else(|| Error::invalid(format!("the binary has no {} stage", stage.name())))
}
