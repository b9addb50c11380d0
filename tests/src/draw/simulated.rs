//! A draw on the simulator, which is told only what a driver would put in registers.

use super::{BACKGROUND, Draw, PIXEL_BYTES, SPAN};
use crate::harness::{Failure, bytes, chip, words};
use wavejit_compiler::{Binary, Register};
use wavejit_sim::{ATTRIBUTE_RING, Config, Interpolants, Memory, Quad, Quads, Vertices};
use wavejit_sim::{FragmentRegisters, FragmentShader, VertexRegisters, VertexShader};

/// Where the ring table has the attribute ring's descriptor.
const RING_OFFSET: usize = 160;

fn failure(fault: impl ToString) -> Failure {
    Failure::Simulator(fault.to_string())
}

fn vertex_shader(Binary { bytes, metadata, .. }: &Binary) -> Result<VertexShader, Failure> {
    let register = |address: u32| metadata.register(address).unwrap_or(0);
    let registers = VertexRegisters {
        rsrc1: metadata.rsrc[0],
        rsrc2: metadata.rsrc[1],
        vgt_shader_stages_en: register(Register::VGT_SHADER_STAGES_EN),
        spi_vs_out_config: register(Register::SPI_VS_OUT_CONFIG),
        spi_shader_pos_format: register(Register::SPI_SHADER_POS_FORMAT),
        pa_cl_vs_out_cntl: register(Register::PA_CL_VS_OUT_CNTL),
        scratch_bytes_per_lane: metadata.scratch_bytes,
    };
    VertexShader::new(chip(metadata.target), &[bytes], registers).map_err(failure)
}

fn fragment_shader(Binary { bytes, metadata, .. }: &Binary) -> Result<FragmentShader, Failure> {
    let register = |address: u32| metadata.register(address).unwrap_or(0);
    let registers = FragmentRegisters {
        rsrc1: metadata.rsrc[0],
        rsrc2: metadata.rsrc[1],
        spi_ps_input_ena: register(Register::SPI_PS_INPUT_ENA),
        spi_ps_input_addr: register(Register::SPI_PS_INPUT_ADDR),
        spi_ps_in_control: register(Register::SPI_PS_IN_CONTROL),
        spi_ps_input_cntl: std::array::from_fn(|n| register(Register::SPI_PS_INPUT_CNTL_0 + 4 * n as u32)),
        spi_baryc_cntl: register(Register::SPI_BARYC_CNTL),
        spi_shader_z_format: register(Register::SPI_SHADER_Z_FORMAT),
        spi_shader_col_format: register(Register::SPI_SHADER_COL_FORMAT),
        cb_shader_mask: register(Register::CB_SHADER_MASK),
        db_shader_control: register(Register::DB_SHADER_CONTROL),
        scratch_bytes_per_lane: metadata.scratch_bytes,
    };
    FragmentShader::new(chip(metadata.target), &[bytes], registers).map_err(failure)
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
    pub(super) fn simulate(
        &self,
        vertex: &Binary,
        fragment: &Binary,
        config: &Config,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let (mut memory, job) = (Memory::new(), &self.job);
        let (addresses, root) = job.place(&|addresses| job.describe(addresses), |contents| memory.allocate(contents));
        let root_address = addresses[addresses.len() - 1];
        let ring_table = memory.allocate(&[vec![0; RING_OFFSET], bytes(ATTRIBUTE_RING)].concat());

        let (indices, sgprs) = (self.vertex_indices(), user_sgprs(vertex, &[root_address, 0], &root));
        let vertices =
            Vertices { ring_table, user_sgprs: &sgprs, indices: &indices, instances: &vec![0; indices.len()] };
        let (vertices, _) = vertex_shader(vertex)?.run(&vertices, &memory, config).map_err(failure)?;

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
        let (shaded, _) = fragment_shader(fragment)?.run(&quads, interpolate, &memory, config).map_err(failure)?;

        let colors = shaded.iter().flatten().flat_map(|pixel| {
            (0..self.attachments()).map(move |location| pixel.and_then(|pixel| pixel.colors[location]))
        });
        let picture = colors.flat_map(|color| color.map_or(vec![BACKGROUND; PIXEL_BYTES], bytes)).collect();
        let buffers = addresses.iter().zip(&job.buffers).map(|(&address, buffer)| memory.read(address, buffer.len()));
        Ok(buffers.chain([picture]).collect())
    }
}
