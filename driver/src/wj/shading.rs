//! Running x86-64 vertex and fragment code.

use super::{Binary, Owned, Root, Runtime, check};
use crate::error::Result;
use wavejit::*;
use wavejit_raster::{Fragments, Primitive, Quad, VertexIds};

pub use wavejit::{wj_attachment as Attachment, wj_fragment_state as FragmentState, wj_stencil_face as StencilFace};
pub use wavejit::{wj_host_vertex_buffer as VertexBuffer, wj_vertex_state as VertexState};

const _: () = assert!(size_of::<Quad>() == size_of::<wj_quad>() && size_of::<Primitive>() == size_of::<wj_primitive>());

pub struct ShaderThread(Owned<wj_shader_thread>);

impl ShaderThread {
    pub fn new(runtime: &Runtime) -> Result<Self> {
        // SAFETY: the runtime is live.
        Owned::new(wj_shader_thread_destroy, |out| unsafe { wj_shader_thread_create(runtime.pointer(), out) }).map(Self)
    }

    /// `records` has room for the binary's record of each id, padding included.
    pub fn shade_vertices(
        &mut self,
        binary: &Binary,
        root: &Root,
        state: &VertexState,
        ids: &VertexIds<'_>,
        records: &mut [u32],
    ) -> Result<()> {
        let (indices, instances) = (ids.indices.as_ptr(), ids.instances.as_ptr());
        let batch = wj_vertex_batch { indices, instances, records: records.as_mut_ptr(), count: ids.count as u32 };
        // SAFETY: the rasterizer pads the arrays to whole waves. The application vouched for the rest by submitting.
        check(unsafe { wj_shade_vertices(self.0.object, binary.pointer(), root.pointer(), state, &batch) })
    }

    /// Gives the samples that passed, if it `counts` them.
    pub fn shade_fragments(
        &mut self,
        binary: &Binary,
        root: &Root,
        state: &FragmentState,
        fragments: &Fragments<'_>,
        counts: bool,
    ) -> Result<u32> {
        let mut batch = wj_fragment_batch {
            quads: fragments.quads.as_ptr().cast(),
            primitives: fragments.primitives.as_ptr().cast(),
            records: fragments.records.as_ptr(),
            quad_count: fragments.quads.len() as u32,
            layer: fragments.layer,
            viewport: fragments.viewport,
            depth_range: fragments.depth_range,
            samples_passed: if counts { 0 } else { u32::MAX },
        };
        // SAFETY: the rasterizer keeps quads within the attachments, and gives each pixel to one thread. The
        // application vouched for the rest by submitting.
        check(unsafe { wj_shade_fragments(self.0.object, binary.pointer(), root.pointer(), state, &mut batch) })?;
        Ok(batch.samples_passed)
    }
}
