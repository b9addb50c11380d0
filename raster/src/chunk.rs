//! One span's way from indices to binned triangles.

use crate::assemble::{Assembly, Places};
use crate::bins::Bins;
use crate::cpu::with_best_instructions;
use crate::memory::{Allocated, lengthen, renew};
use crate::plan::Span;
use crate::project::{Projected, Window};
use crate::setup::Setup;
use crate::triangle::Triangle;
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
        self.assembly.fill(&self.span, &draw.vertices, &draw.state, &mut buffers.places)?;
        if !self.assembly.primitives.is_empty() {
            let ids = buffers.vertex_ids(&self.assembly, &self.span)?;
            let dwords = ids.indices.len() * draw.state.record.dwords;
            // The shader writes all that is read, so what an earlier chunk left may stay.
            lengthen(&mut self.records, dwords)?;
            draw.shaders.shade_vertices(scratch, &ids, &mut self.records[..dwords])?;
            if !draw.state.discards && !draw.state.viewports.is_empty() {
                self.set_up(target, &draw.state, buffers)?;
            }
        }
        Ok(self.bins.fill(&self.triangles)?)
    }

    fn set_up(&mut self, target: &Target, state: &State, buffers: &mut Buffers) -> Allocated {
        with_best_instructions(
            #[inline(always)]
            || self.project_and_set_up(target, state, buffers),
        )
    }

    #[inline(always)]
    fn project_and_set_up(
        &mut self,
        target: &Target,
        state: &State,
        Buffers { windows, projected, .. }: &mut Buffers,
    ) -> Allocated {
        renew(windows, state.viewports.len())?;
        windows.extend(state.viewports.iter().map(|viewport| Window::new(viewport, state, target.area)));
        let per_instance = self.assembly.indices.len();
        let records = &self.records[..per_instance * self.span.instances.len() * state.record.dwords];
        renew(projected, per_instance * self.span.instances.len())?;
        for record in records.chunks_exact(state.record.dwords) {
            projected.push(Projected::new(record, state, windows));
        }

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
                )?;
            }
        }
        Ok(())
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
    pub fn new() -> Allocated<Self> {
        let (indices, instances, windows, projected) = Default::default();
        Ok(Self { places: Places::new()?, indices, instances, windows, projected })
    }

    fn vertex_ids(&mut self, assembly: &Assembly, span: &Span) -> Allocated<VertexIds<'_>> {
        let count = assembly.indices.len() * span.instances.len();
        renew(&mut self.indices, count + VERTEX_PADDING)?;
        renew(&mut self.instances, count + VERTEX_PADDING)?;
        for instance in span.instances.clone() {
            self.indices.extend_from_slice(&assembly.indices);
            self.instances.resize(self.indices.len(), instance);
        }
        for ids in [&mut self.indices, &mut self.instances] {
            ids.resize(count.next_multiple_of(VERTEX_PADDING), ids[count - 1]);
        }
        Ok(VertexIds { indices: &self.indices, instances: &self.instances, count })
    }
}
