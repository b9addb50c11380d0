//! The registers of a vertex shader, and what they promise about its outputs.

use super::attributes::Slots;
use crate::code::{Setup, Stage, launchable};
use crate::{Chip, ProgramError, bit, field};

/// What a driver tells the hardware about a vertex shader, which runs on the geometry stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexRegisters {
    /// SPI_SHADER_PGM_RSRC1_GS.
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub vgt_shader_stages_en: u32,
    pub spi_vs_out_config: u32,
    pub spi_shader_pos_format: u32,
    pub pa_cl_vs_out_cntl: u32,
    pub scratch_bytes_per_lane: u32,
}

/// Which fields of a [`Vertex`](crate::Vertex) the shader gives. The others are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexOutputs {
    pub has_point_size: bool,
    pub has_layer: bool,
    pub has_viewport: bool,
    /// The distances that clip, and those that only cull.
    pub clip_mask: u8,
    pub cull_mask: u8,
    pub attribute_dwords: usize,
}

/// What one position export holds.
#[derive(Clone, Copy)]
pub enum Vector {
    Position,
    /// Point size, layer and viewport.
    Miscellany,
    Distances {
        first: usize,
    },
}

impl VertexRegisters {
    /// `context` gives the value of the context register at an address.
    pub fn new([rsrc1, rsrc2]: [u32; 2], scratch_bytes_per_lane: u32, context: impl Fn(u32) -> u32) -> Self {
        Self {
            rsrc1,
            rsrc2,
            vgt_shader_stages_en: context(0x28b54),
            spi_vs_out_config: context(0x286c4),
            spi_shader_pos_format: context(0x2870c),
            pa_cl_vs_out_cntl: context(0x2881c),
            scratch_bytes_per_lane,
        }
    }

    pub(super) fn setup(&self, chip: Chip) -> Result<Setup, ProgramError> {
        launchable!(bit(self.vgt_shader_stages_en, 25), "the simulator needs PRIMGEN_PASSTHRU_EN");
        let wave_size = if bit(self.vgt_shader_stages_en, 22) { 32 } else { 64 };
        let setup = Setup::new(chip, Stage::Vertex, wave_size, [self.rsrc1, self.rsrc2], self.scratch_bytes_per_lane)?;
        let inputs = if self.has_instance() { 9 } else { 6 };
        launchable!(inputs <= setup.vgprs, "{inputs} VGPRs have inputs, and RSRC1 declares {}", setup.vgprs);
        Ok(Setup { lds_bytes: field(self.rsrc2, 26, 19) * 512, ..setup })
    }

    /// Whether v2 is filled.
    pub(super) fn has_primitive_id(&self) -> bool {
        field(self.rsrc1, 30, 29) >= 2
    }

    /// Whether v8 is filled.
    pub(super) fn has_instance(&self) -> bool {
        field(self.rsrc2, 17, 16) == 3
    }

    /// Whether a group must ask for room before it exports.
    pub(super) fn needs_allocation(&self) -> bool {
        !bit(self.vgt_shader_stages_en, 26)
    }

    pub(super) fn slots(&self) -> Slots {
        let config = self.spi_vs_out_config;
        match bit(config, 7) {
            true => Slots::default(),
            false => Slots { of_vertex: field(config, 5, 1) as usize + 1, of_primitive: field(config, 12, 8) as usize },
        }
    }

    pub(super) fn outputs(&self) -> VertexOutputs {
        let control = self.pa_cl_vs_out_cntl;
        let [clip_mask, all_distances, ..] = control.to_le_bytes();
        VertexOutputs {
            has_point_size: bit(control, 16),
            has_layer: bit(control, 18),
            has_viewport: bit(control, 19),
            clip_mask,
            cull_mask: all_distances & !clip_mask,
            attribute_dwords: self.slots().record_dwords(),
        }
    }

    /// By export target, from `pos0`.
    pub(super) fn vectors(&self) -> Result<Vec<Vector>, ProgramError> {
        let (outputs, control) = (self.outputs(), self.pa_cl_vs_out_cntl);
        let distances = outputs.clip_mask | outputs.cull_mask;
        let optional = [
            (Vector::Miscellany, outputs.has_point_size || outputs.has_layer || outputs.has_viewport),
            (Vector::Distances { first: 0 }, distances & 0x0f != 0),
            (Vector::Distances { first: 4 }, distances & 0xf0 != 0),
        ];
        let mut vectors = vec![Vector::Position];
        for ((vector, is_used), enable) in optional.into_iter().zip(21..) {
            launchable!(
                bit(control, enable) || !is_used,
                "PA_CL_VS_OUT_CNTL uses a vector, but lacks its bit {enable}"
            );
            vectors.extend(bit(control, enable).then_some(vector));
        }
        let count = vectors.len();
        launchable!(count == 1 || bit(control, 24), "more than one position export needs VS_OUT_MISC_SIDE_BUS_ENA");
        launchable!(
            self.spi_shader_pos_format == 0x4444 >> (16 - 4 * count),
            "SPI_SHADER_POS_FORMAT is {:#x}, and PA_CL_VS_OUT_CNTL has {count} vectors",
            self.spi_shader_pos_format
        );
        Ok(vectors)
    }
}
