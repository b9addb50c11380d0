//! One span's way from indices to binned triangles.

use crate::assemble::{Assembly, Places};
use crate::bins::Bins;
use crate::cpu::{prefetch, with_best_instructions};
use crate::memory::{Allocated, lengthen, renew};
use crate::plan::Span;
use crate::planes::Primitives;
use crate::project::{Projected, Window};
use crate::setup::Setup;
use crate::shapes::Shapes;
use crate::{Draw, Primitive, Shaders, State, Target, VERTEX_PADDING, VertexIds};
use fearless_simd::Simd;

#[derive(Default)]
pub struct Chunk {
    pub span: Span,
    assembly: Assembly,
    /// Those of each instance in turn.
    pub records: Vec<u32>,
    pub primitives: Vec<Primitive>,
    pub shapes: Shapes,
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
        self.shapes.start(draw.state.multisampled);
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
        Ok(self.bins.fill(&self.shapes.list)?)
    }

    #[inline(always)]
    pub fn prefetch_primitive(&self, primitive: u32) {
        let primitive = &self.primitives[primitive as usize];
        prefetch(&primitive.planes);
        prefetch(&primitive.vertices);
    }

    /// `place` counts dwords.
    #[inline(always)]
    pub fn prefetch_records(&self, primitive: u32, place: usize) {
        let starts = &self.primitives[primitive as usize].vertices;
        starts.iter().for_each(|&start| prefetch(&self.records[start as usize + place]));
    }

    fn set_up(&mut self, target: &Target, state: &State, buffers: &mut Buffers) -> Allocated {
        with_best_instructions!(simd => self.project_and_set_up(simd, target, state, buffers))
    }

    #[inline(always)]
    fn project_and_set_up<S: Simd>(
        &mut self,
        simd: S,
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

        let (corners, triangles) = (state.topology.layout().corners, &self.assembly.primitives);
        let (first_id, in_instance) = (self.span.first_primitive, triangles.len() / self.span.instances.len());
        let primitives = Primitives { state, records, corners, first_id, in_instance, list: &mut self.primitives };
        let mut setup =
            Setup { state, layers: target.layers, windows, projected, primitives, shapes: &mut self.shapes };
        match (setup.fills_triangles() && windows.len() == 1, state.multisampled) {
            (true, true) => setup.add_mesh::<S, 4>(simd, triangles)?,
            (true, false) => setup.add_mesh::<S, 1>(simd, triangles)?,
            (false, _) => {
                for (number, vertices) in triangles.iter().enumerate() {
                    setup.add(number, vertices.map(usize::from))?;
                }
            }
        }
        self.shapes.catch_up()
    }

    pub fn capture<S: Shaders>(&self, Draw { shaders, state, .. }: &Draw<S>) {
        if !state.captures {
            return;
        }
        let (dwords, corners) = (state.record.dwords, state.topology.layout().corners);
        for primitive in &self.assembly.primitives {
            let records = primitive.map(|vertex| &self.records[usize::from(vertex) * dwords..][..dwords]);
            shaders.capture(&records[..corners]);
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
