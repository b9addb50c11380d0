//! A draw on this CPU. Every array that the code is given ends at a guard page, or is just as long as it must be.

use super::{BACKGROUND, Draw, PIXEL_BYTES, SPAN};
use crate::harness::{Machine, can_run};
use crate::native::{self, Guarded};
use wavejit_compiler::Binary;
use wavejit_compiler::host::{Attachment, FragmentBatch, FragmentState, Primitive, Quad, VertexBatch, VertexState};

fn primitive(id: u32, record_dwords: u32) -> Primitive {
    Primitive {
        planes: [0.5, 1.0, 0.0, 0.0],
        planes_dx: [0.0, 0.0, 1.0 / SPAN[0] as f32, 0.0],
        planes_dy: [0.0, 0.0, 0.0, 1.0 / SPAN[1] as f32],
        origin: [0.0; 2],
        linear_scale: [1.0; 2],
        vertices: [0, 1, 2].map(|corner| (3 * id + corner) * record_dwords),
        provoking: 3 * id * record_dwords,
        kind: 2,
        is_front: 1,
        id,
    }
}

fn record_dwords(vertex: &Binary) -> u32 {
    vertex.metadata.record.as_ref().expect("x86-64 vertex code describes its records").dwords
}

impl Draw {
    pub(super) fn run_natively(&self, vertex: &Binary, fragment: &Binary) -> Vec<Vec<u8>> {
        let target = vertex.metadata.target;
        assert!(can_run(target) && Machine::of(target) == Machine::Native, "this CPU cannot run {}", target.name());
        let (picture, mut buffers) = self.job.in_host_memory(&|addresses| self.job.describe(addresses), |root| {
            let mut records = self.shade_vertices(vertex, root);
            self.shade_fragments(fragment, root, &mut records, record_dwords(vertex))
        });
        buffers.push(picture);
        buffers
    }

    fn shade_vertices(&self, binary: &Binary, root: u64) -> Guarded {
        let (mut indices, wave_size) = (self.vertex_indices(), binary.metadata.workgroup_size[0]);
        let count = indices.len() as u32;
        indices.resize(count.next_multiple_of(wave_size) as usize, u32::MAX);
        let instances = vec![0; indices.len()];
        let mut records = Guarded::new(&vec![0xcd; indices.len() * 4 * record_dwords(binary) as usize], 4);
        let mut batch = VertexBatch {
            indices: indices.as_ptr(),
            instances: instances.as_ptr(),
            records: records.address() as *mut u32,
            count,
        };
        // SAFETY: the CPU was checked, the arrays have whole waves, and there are no attributes to fetch.
        unsafe { native::shade(binary, root, &mut batch, &VertexState::default(), count.div_ceil(wave_size)) };
        records
    }

    fn shade_fragments(&self, binary: &Binary, root: u64, records: &mut Guarded, record_dwords: u32) -> Vec<u8> {
        let quad = |(number, quad): (u32, &super::Quad)| Quad {
            x: 2 * number,
            y: 0,
            coverage: quad.coverage.into(),
            primitive: quad.primitive,
        };
        let (mut quads, per_wave): (Vec<Quad>, u32) =
            ((0..).zip(&self.quads).map(quad).collect(), binary.metadata.workgroup_size[0] / 4);
        let waves = (quads.len() as u32).div_ceil(per_wave);
        quads.resize(
            (waves * per_wave) as usize,
            Quad { coverage: 0, ..quads[(waves as usize - 1) * per_wave as usize] },
        );
        let primitives: Vec<Primitive> = (0..self.primitives()).map(|id| primitive(id, record_dwords)).collect();

        let row_bytes = 2 * self.quads.len() * PIXEL_BYTES;
        let mut images: Vec<Guarded> =
            (0..self.attachments()).map(|_| Guarded::new(&vec![BACKGROUND; 2 * row_bytes], PIXEL_BYTES)).collect();
        let mut state = FragmentState::default();
        for (color, image) in state.colors.iter_mut().zip(&mut images) {
            *color =
                Attachment { address: image.address(), row_pitch: row_bytes as u32, rows: 2, ..Attachment::default() };
        }
        let mut batch = FragmentBatch::new(&quads, &primitives, records.address() as *const u32);
        // SAFETY: the CPU was checked, the quads are whole waves inside the images, and the records are their vertices'.
        unsafe { native::shade(binary, root, &mut batch, &state, waves) };

        let offsets =
            (0..4 * self.quads.len()).map(|lane| lane / 2 % 2 * row_bytes + (lane / 4 * 2 + lane % 2) * PIXEL_BYTES);
        offsets
            .flat_map(|offset| images.iter().flat_map(move |image| &image.contents()[offset..][..PIXEL_BYTES]))
            .copied()
            .collect()
    }
}
