//! One span's way from indices to binned triangles.

use crate::assemble::{Assembly, Places};
use crate::bins::Bins;
use crate::plan::Span;
use crate::project::{Projected, Window};
use crate::setup::{Setup, Triangle};
use crate::{Draw, Primitive, Shaders, State, Target, VERTEX_PADDING, VertexIds};

#[derive(Default)]
pub struct Chunk {
    pub span: Span,
    assembly: Assembly,
    /// Those of each instance in turn.
    pub records: Vec<u32>,
    pub primitives: Vec<Primitive>,
    pub triangles: Vec<Triangle>,
    pub bins: Bins,
}

/// What is needed only while a chunk is filled.
#[derive(Default)]
pub struct Buffers {
    places: Places,
    indices: Vec<u32>,
    instances: Vec<u32>,
    windows: Vec<Window>,
    projected: Vec<Projected>,
}

impl Chunk {
    pub fn fill<S: Shaders>(
        &mut self,
        target: &Target,
        draw: &Draw<S>,
        scratch: &mut S::Scratch,
        buffers: &mut Buffers,
    ) -> Result<(), S::Error> {
        self.primitives.clear();
        self.triangles.clear();
        self.assembly.fill(&self.span, &draw.vertices, &draw.state, &mut buffers.places);
        if !self.assembly.primitives.is_empty() {
            let ids = buffers.vertex_ids(&self.assembly, &self.span);
            let dwords = ids.indices.len() * draw.state.record.dwords;
            // The shader writes all that is read, so what an earlier chunk left may stay.
            self.records.resize(self.records.len().max(dwords), 0);
            draw.shaders.shade_vertices(scratch, &ids, &mut self.records[..dwords])?;
            if !draw.state.discards && !draw.state.viewports.is_empty() {
                self.set_up(target, &draw.state, buffers);
            }
        }
        self.bins.fill(&self.triangles);
        Ok(())
    }

    fn set_up(&mut self, target: &Target, state: &State, Buffers { windows, projected, .. }: &mut Buffers) {
        windows.clear();
        windows.extend(state.viewports.iter().map(|viewport| Window::new(viewport, state, target.area)));
        let per_instance = self.assembly.indices.len();
        let records = &self.records[..per_instance * self.span.instances.len() * state.record.dwords];
        projected.clear();
        projected
            .extend(records.chunks_exact(state.record.dwords).map(|record| Projected::new(record, state, windows)));

        let (primitives, triangles) = (&mut self.primitives, &mut self.triangles);
        let mut setup = Setup {
            state,
            corners: state.topology.layout().corners,
            layers: target.layers,
            windows,
            records,
            projected,
            primitives,
            triangles,
        };
        for first in (0..projected.len()).step_by(per_instance) {
            for (&[a, b, c], n) in self.assembly.primitives.iter().zip(0..) {
                setup.add(
                    self.span.first_primitive + n,
                    [first + usize::from(a), first + usize::from(b), first + usize::from(c)],
                );
            }
        }
    }

    pub fn capture<S: Shaders>(&self, Draw { shaders, state, .. }: &Draw<S>) {
        if !state.captures {
            return;
        }
        let (dwords, corners) = (state.record.dwords, state.topology.layout().corners);
        for first in (0..self.span.instances.len()).map(|instance| instance * self.assembly.indices.len()) {
            for primitive in &self.assembly.primitives {
                let records = primitive.map(|vertex| &self.records[(first + usize::from(vertex)) * dwords..][..dwords]);
                shaders.capture(&records[..corners]);
            }
        }
    }
}

impl Buffers {
    fn vertex_ids(&mut self, assembly: &Assembly, span: &Span) -> VertexIds<'_> {
        self.indices.clear();
        self.instances.clear();
        for instance in span.instances.clone() {
            self.indices.extend_from_slice(&assembly.indices);
            self.instances.resize(self.indices.len(), instance);
        }
        let count = self.indices.len();
        for ids in [&mut self.indices, &mut self.instances] {
            ids.resize(count.next_multiple_of(VERTEX_PADDING), ids[count - 1]);
        }
        VertexIds { indices: &self.indices, instances: &self.instances, count }
    }
}
