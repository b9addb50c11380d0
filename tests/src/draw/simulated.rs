//! A draw on the simulator, which is told only what a driver would put in registers.

use super::{BACKGROUND, Draw, PIXEL_BYTES, SPAN};
use crate::harness::{Failure, bytes, chip, words};
use wavejit_compiler::{Binary, Metadata};
use wavejit_sim::{ATTRIBUTE_RING, Config, Interpolants, Memory, ProgramError, Quad, Quads, Vertex, Vertices};
use wavejit_sim::{FragmentRegisters, FragmentShader, VertexRegisters, VertexShader};

/// Where the ring table has the attribute ring's descriptor.
const RING_OFFSET: usize = 160;

fn failure(fault: impl ToString) -> Failure {
    Failure::Simulator(fault.to_string())
}

pub fn vertex_shader(bytes: &[u8], metadata: &Metadata) -> Result<VertexShader, ProgramError> {
    let ([rsrc @ .., _], context) = (metadata.rsrc, |address: u32| metadata.register(address).unwrap_or(0));
    VertexShader::new(chip(metadata.target), bytes, VertexRegisters::new(rsrc, metadata.scratch_bytes, context))
}

pub fn fragment_shader(bytes: &[u8], metadata: &Metadata) -> Result<FragmentShader, ProgramError> {
    let ([rsrc @ .., _], context) = (metadata.rsrc, |address: u32| metadata.register(address).unwrap_or(0));
    FragmentShader::new(chip(metadata.target), bytes, FragmentRegisters::new(rsrc, metadata.scratch_bytes, context))
}

fn user_sgprs(binary: &Binary, pointers: &[u64], root: &[u8]) -> Vec<u32> {
    let root = words(root);
    let copies = binary.metadata.root_copies.iter().map(|&dword| root[usize::from(dword)]);
    pointers.iter().flat_map(|pointer| words(&pointer.to_le_bytes())).chain(copies).collect()
}

fn interpolate(_quad: usize, [x, y]: [f32; 2]) -> Interpolants {
    let weights = [x / SPAN[0] as f32, y / SPAN[1] as f32];
    Interpolants { depth: 0.5, inverse_w: 1.0, perspective: weights, linear: weights }
}

impl Draw {
    /// What the vertex shader gives the rasterizer.
    pub fn simulated_positions(&self, vertex: &Binary, config: &Config) -> Result<Vec<[f32; 4]>, Failure> {
        let (mut memory, job) = (Memory::new(), &self.job);
        let (addresses, root) = job.place(&|addresses| job.describe(addresses), |contents| memory.allocate(contents));
        let vertices = self.simulate_vertices(vertex, (addresses[addresses.len() - 1], &root), &mut memory, config)?;
        Ok(vertices.iter().map(|vertex| vertex.position).collect())
    }

    fn simulate_vertices(
        &self,
        vertex: &Binary,
        (root_address, root): (u64, &[u8]),
        memory: &mut Memory,
        config: &Config,
    ) -> Result<Vec<Vertex>, Failure> {
        let ring_table = memory.allocate(&[vec![0; RING_OFFSET], bytes(ATTRIBUTE_RING)].concat());
        let (indices, sgprs) = (self.vertex_indices(), user_sgprs(vertex, &[root_address, 0], root));
        let vertices =
            Vertices { ring_table, user_sgprs: &sgprs, indices: &indices, instances: &vec![0; indices.len()] };
        let shader = vertex_shader(&vertex.bytes, &vertex.metadata).map_err(failure)?;
        Ok(shader.run(&vertices, memory, config).map_err(failure)?.0)
    }

    pub(super) fn simulate(
        &self,
        vertex: &Binary,
        fragment: &Binary,
        config: &Config,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let (mut memory, job) = (Memory::new(), &self.job);
        let (addresses, root) = job.place(&|addresses| job.describe(addresses), |contents| memory.allocate(contents));
        let root_address = addresses[addresses.len() - 1];
        let vertices = self.simulate_vertices(vertex, (root_address, &root), &mut memory, config)?;

        let quad = |(number, quad): (u32, &super::Quad)| Quad {
            x: 2 * number,
            coverage: quad.coverage.into(),
            attributes: [0, 1, 2].map(|corner| &vertices[3 * quad.primitive as usize + corner].attributes[..]),
            primitive_id: quad.primitive,
            is_front: true,
            ..Quad::default()
        };
        let quads: Vec<Quad> = (0..).zip(&self.quads).map(quad).collect();
        let sgprs = user_sgprs(fragment, &[root_address], &root);
        let quads = Quads { user_sgprs: &sgprs, sample_positions: &[[0.5; 2]], quads: &quads };
        let shader = fragment_shader(&fragment.bytes, &fragment.metadata).map_err(failure)?;
        let (shaded, _) = shader.run(&quads, interpolate, &memory, config).map_err(failure)?;

        let colors = shaded.iter().flatten().flat_map(|pixel| {
            (0..self.attachments()).map(move |location| pixel.and_then(|pixel| pixel.colors[location]))
        });
        let picture = colors.flat_map(|color| color.map_or(vec![BACKGROUND; PIXEL_BYTES], bytes)).collect();
        let buffers = addresses.iter().zip(&job.buffers).map(|(&address, buffer)| memory.read(address, buffer.len()));
        Ok(buffers.chain([picture]).collect())
    }
}
