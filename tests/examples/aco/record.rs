//! Reads the binaries of RADV 25.0, and does with them what its command buffers do.
//!
//! A binary is the driver's own structure, so these offsets hold for that release alone.

use wavejit_compiler::layout::root;
use wavejit_sim::{Chip, FragmentRegisters, FragmentShader, Program, ProgramInfo, VertexRegisters, VertexShader};

use crate::Result;
use crate::stage::{Compiled, Graphics, Stage, Tables, UserSgprs, halves};

const LDS_BLOCKS: usize = 24;
const SPI_PS_INPUT_ENA: usize = 28;
const SPI_PS_INPUT_ADDR: usize = 32;
const SCRATCH_BYTES_PER_WAVE: usize = 40;
const RSRC: [usize; 3] = [44, 48, 52];
const INLINE_PUSH_MASK: usize = 56;
const WAVE_SIZE: usize = 75;
/// Pairs of bytes: a first user SGPR, and how many there are.
const SET_SGPRS: usize = 80;
const OTHER_SGPRS: usize = 144;
const IS_PASSTHROUGH: usize = 201;
/// A byte for each varying: its slot in the ring, or a constant.
const VARYING_SLOTS: usize = 216;
const VERTEX_BUFFER_MASK: usize = 428;
const USES_SAMPLE_SHADING: usize = 712;
const READS_POINT_COORD: usize = 721;
const READS_PRIMITIVE_ID: usize = 722;
const INPUT_DISTANCES: usize = 724;
const INPUT_LOCATIONS: usize = 728;
/// Masks of inputs.
const FLOAT_INPUTS: usize = 736;
const PER_VERTEX_INPUTS: [usize; 2] = [740, 744];
const HALF_INPUTS: [usize; 2] = [748, 752];
const SPI_SHADER_COL_FORMAT: usize = 796;
const CB_SHADER_MASK: usize = 800;
const WORKGROUP_SIZE: [usize; 3] = [820, 824, 828];
const DB_SHADER_CONTROL: usize = 1092;
const SPI_PS_IN_CONTROL: usize = 1100;
const SPI_SHADER_Z_FORMAT: usize = 1104;
const PA_CL_VS_OUT_CNTL: usize = 1152;
const SPI_VS_OUT_CONFIG: usize = 1156;
const SPI_SHADER_POS_FORMAT: usize = 1160;
const CODE_BYTES: usize = 1176;
const STATISTICS_BYTES: usize = 1192;
const DATA: usize = 1200;

#[derive(Clone)]
pub struct Record(pub Vec<u8>);

impl Record {
    fn dword(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.0[offset..].as_chunks().0[0])
    }

    fn flag(&self, offset: usize) -> bool {
        self.0[offset] != 0
    }

    pub fn wave_size(&self) -> u32 {
        self.0[WAVE_SIZE].into()
    }

    fn code(&self) -> &[u8] {
        &self.0[DATA + self.dword(STATISTICS_BYTES) as usize..][..self.dword(CODE_BYTES) as usize]
    }

    fn scratch_bytes_per_lane(&self) -> u32 {
        self.dword(SCRATCH_BYTES_PER_WAVE) / self.wave_size()
    }

    /// `of_stage` fills the kinds from 18 on, whose meaning depends on the stage.
    fn user_sgprs(&self, of_stage: fn(usize, &Tables) -> Vec<u32>) -> UserSgprs {
        let record = self.clone();
        Box::new(move |tables| {
            let mut sgprs = vec![0; 32];
            let mut put = |place: usize, values: &[u32]| {
                let [first, count] = [record.0[place], record.0[place + 1]].map(usize::from);
                sgprs.iter_mut().skip(first).take(count).zip(values).for_each(|(sgpr, &value)| *sgpr = value);
            };
            let pushed = tables.root_dwords[root::PUSH_CONSTANTS as usize / 4..].iter().zip(0..32);
            let inlined = pushed.filter(|(_, i)| record.dword(INLINE_PUSH_MASK) >> i & 1 != 0).map(|(&dword, _)| dword);
            // A vertex shader numbers its user SGPRs anew after this pointer, so the rest overwrite it.
            put(OTHER_SGPRS, &halves(tables.ring));
            put(SET_SGPRS, &[tables.set as u32]);
            put(OTHER_SGPRS + 2, &[tables.root as u32 + root::PUSH_CONSTANTS]);
            put(OTHER_SGPRS + 4, &Vec::from_iter(inlined));
            (18..26).for_each(|kind| put(OTHER_SGPRS + 2 * kind, &of_stage(kind, tables)));
            sgprs
        })
    }

    fn compute(&self, chip: Chip) -> Result<Stage<Program>> {
        let info = ProgramInfo {
            chip,
            wave_size: self.wave_size(),
            rsrc: RSRC.map(|offset| self.dword(offset)),
            lds_bytes: 512 * self.dword(LDS_BLOCKS),
            scratch_bytes_per_lane: self.scratch_bytes_per_lane(),
            workgroup_size: WORKGROUP_SIZE.map(|offset| self.dword(offset)),
        };
        let user_sgprs = self.user_sgprs(|kind, tables| match kind {
            18 => tables.root_dwords[root::GROUP_COUNTS as usize / 4..][..3].to_vec(),
            _ => Vec::new(),
        });
        Ok(Stage { code: Program::new(self.code(), info)?, user_sgprs })
    }

    fn vertex(&self, chip: Chip) -> Result<Stage<VertexShader>> {
        let passthrough_without_message = if self.flag(IS_PASSTHROUGH) { 3 << 25 } else { 0 };
        let registers = VertexRegisters {
            rsrc1: self.dword(RSRC[0]),
            rsrc2: self.dword(RSRC[1]),
            vgt_shader_stages_en: u32::from(self.wave_size() == 32) << 22 | passthrough_without_message,
            spi_vs_out_config: self.dword(SPI_VS_OUT_CONFIG),
            spi_shader_pos_format: self.dword(SPI_SHADER_POS_FORMAT),
            pa_cl_vs_out_cntl: self.dword(PA_CL_VS_OUT_CNTL),
            scratch_bytes_per_lane: self.scratch_bytes_per_lane(),
        };
        let user_sgprs = self.user_sgprs(|kind, tables| match kind {
            18 => vec![tables.vertex_buffers as u32],
            // The draw's bases.
            _ => vec![0; 3],
        });
        Ok(Stage { code: VertexShader::new(chip, self.code(), registers)?, user_sgprs })
    }

    fn fragment(&self, vertex: &Self, chip: Chip) -> Result<Stage<FragmentShader>> {
        let is_per_sample = self.flag(USES_SAMPLE_SHADING);
        let formats = (0..8).map(|attachment| self.dword(SPI_SHADER_COL_FORMAT) >> (4 * attachment) & 15);
        let squeezed = formats.rev().filter(|&format| format != 0).fold(0, |later, format| later << 4 | format);
        let must_export = squeezed == 0 && self.dword(SPI_SHADER_Z_FORMAT) == 0;
        let registers = FragmentRegisters {
            rsrc1: self.dword(RSRC[0]),
            rsrc2: self.dword(RSRC[1]),
            spi_ps_input_ena: self.dword(SPI_PS_INPUT_ENA),
            spi_ps_input_addr: self.dword(SPI_PS_INPUT_ADDR),
            spi_ps_in_control: self.dword(SPI_PS_IN_CONTROL),
            spi_ps_input_cntl: self.input_controls(vertex),
            spi_baryc_cntl: if is_per_sample { 2 << 16 } else { 0 },
            spi_shader_z_format: self.dword(SPI_SHADER_Z_FORMAT),
            spi_shader_col_format: if must_export { 1 } else { squeezed },
            cb_shader_mask: self.dword(CB_SHADER_MASK),
            db_shader_control: self.dword(DB_SHADER_CONTROL),
            scratch_bytes_per_lane: self.scratch_bytes_per_lane(),
        };
        // The number of samples, those that one invocation shades, and that primitives are triangles.
        let user_sgprs =
            self.user_sgprs(|kind, tables| Vec::from_iter((kind == 22).then_some(tables.samples | 1 << 6 | 2 << 22)));
        Ok(Stage { code: FragmentShader::new(chip, self.code(), registers)?, user_sgprs })
    }

    /// SPI_PS_INPUT_CNTL, in the order in which the fragment shader numbers its inputs.
    fn input_controls(&self, vertex: &Self) -> [u32; 32] {
        const CLIP_DISTANCES: usize = 17;
        const PRIMITIVE_ID: usize = 21;
        const FIRST_LOCATION: usize = 32;
        const CONSTANT: u32 = 0x20;
        const FLAT: u32 = 1 << 10;
        const ROTATE_PC_PTR: u32 = 1 << 11;
        let control = |varying: usize, how: u32| match u32::from(vertex.0[VARYING_SLOTS + varying]) {
            slot @ 0..32 => slot | how,
            constant @ 64..68 => CONSTANT | (constant - 64) << 8,
            _ => CONSTANT,
        };
        let mut controls = Vec::from_iter(self.flag(READS_POINT_COORD).then_some(CONSTANT | 1 << 17));
        let distances = (0..2).filter(|i| self.0[INPUT_DISTANCES] >> (4 * i) & 15 != 0);
        controls.extend(distances.map(|i| control(CLIP_DISTANCES + i, 0)));
        for location in (0..32).filter(|location| self.dword(INPUT_LOCATIONS) >> location & 1 != 0) {
            let is_in = |masks: &[usize]| masks.iter().any(|&mask| self.dword(mask) >> controls.len() & 1 != 0);
            let how = match () {
                _ if is_in(&PER_VERTEX_INPUTS) => CONSTANT | FLAT | ROTATE_PC_PTR,
                _ if is_in(&HALF_INPUTS) => 1 << 19 | 3 << 24,
                _ if is_in(&[FLOAT_INPUTS]) => 0,
                _ => FLAT,
            };
            controls.push(control(FIRST_LOCATION + location, how));
        }
        controls.extend(self.flag(READS_PRIMITIVE_ID).then(|| control(PRIMITIVE_ID, 1 << 12)));
        std::array::from_fn(|i| controls.get(i).copied().unwrap_or(0))
    }
}

pub fn load(records: &[Record], chip: Chip) -> Result<Compiled> {
    Ok(match records {
        [compute] => Compiled::Compute(Box::new(compute.compute(chip)?)),
        [vertex, fragment] => Compiled::Graphics(Box::new(Graphics {
            vertex: vertex.vertex(chip)?,
            fragment: fragment.fragment(vertex, chip)?,
            vertex_buffers: vertex.dword(VERTEX_BUFFER_MASK),
            per_sample: fragment.flag(USES_SAMPLE_SHADING),
        })),
        _ => return Err(format!("RADV gave {} binaries", records.len()).into()),
    })
}
