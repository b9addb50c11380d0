//! The registers of a fragment shader.

use super::parameters::is_for_each_vertex;
use crate::code::{Setup, Stage, launchable};
use crate::{Chip, ProgramError, bit, field};

/// How many VGPRs each bit of SPI_PS_INPUT_ADDR allots.
pub const INPUT_VGPRS: [u32; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

/// What a driver tells the hardware about a fragment shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FragmentRegisters {
    /// SPI_SHADER_PGM_RSRC1_PS.
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub spi_ps_input_ena: u32,
    pub spi_ps_input_addr: u32,
    pub spi_ps_in_control: u32,
    pub spi_ps_input_cntl: [u32; 32],
    pub spi_baryc_cntl: u32,
    pub spi_shader_z_format: u32,
    pub spi_shader_col_format: u32,
    pub cb_shader_mask: u32,
    pub db_shader_control: u32,
    pub scratch_bytes_per_lane: u32,
}

impl FragmentRegisters {
    /// `context` gives the value of the context register at an address.
    pub fn new([rsrc1, rsrc2]: [u32; 2], scratch_bytes_per_lane: u32, context: impl Fn(u32) -> u32) -> Self {
        Self {
            rsrc1,
            rsrc2,
            spi_ps_input_ena: context(0x286cc),
            spi_ps_input_addr: context(0x286d0),
            spi_ps_in_control: context(0x286d8),
            spi_ps_input_cntl: std::array::from_fn(|input| context(0x28644 + 4 * input as u32)),
            spi_baryc_cntl: context(0x286e0),
            spi_shader_z_format: context(0x28710),
            spi_shader_col_format: context(0x28714),
            cb_shader_mask: context(0x2823c),
            db_shader_control: context(0x2880c),
            scratch_bytes_per_lane,
        }
    }

    pub(super) fn setup(&self, chip: Chip) -> Result<Setup, ProgramError> {
        let wave_size = if bit(self.spi_ps_in_control, 15) { 32 } else { 64 };
        let setup =
            Setup::new(chip, Stage::Fragment, wave_size, [self.rsrc1, self.rsrc2], self.scratch_bytes_per_lane)?;
        let (enabled, allotted) = (self.spi_ps_input_ena, self.spi_ps_input_addr);
        launchable!(enabled & !allotted == 0, "SPI_PS_INPUT_ENA has bits that SPI_PS_INPUT_ADDR lacks");
        launchable!(enabled & 0x7f != 0, "SPI_PS_INPUT_ENA needs one of its bits 0 to 6");
        launchable!(!bit(enabled, 11) || enabled & 0xf != 0, "POS_W_FLOAT_ENA needs perspective barycentrics");
        let vgprs: u32 =
            (0..).zip(INPUT_VGPRS).filter(|&(index, _)| bit(allotted, index)).map(|(_, count)| count).sum();
        launchable!(vgprs <= setup.vgprs, "{vgprs} VGPRs have inputs, and RSRC1 declares {}", setup.vgprs);
        launchable!(self.inputs() <= 32, "SPI_PS_IN_CONTROL has {} inputs, of 32", self.inputs());
        Ok(Setup { lds_bytes: field(self.rsrc2, 15, 8) * 1024, ..setup })
    }

    /// How many of SPI_PS_INPUT_CNTL count.
    pub(super) fn inputs(&self) -> usize {
        (field(self.spi_ps_in_control, 5, 0) + field(self.spi_ps_in_control, 13, 9)) as usize
    }

    /// LOAD_PROVOKING_VTX.
    pub(super) fn loads_first_vertices(&self) -> bool {
        bit(self.rsrc1, 27)
    }

    pub(super) fn sees_vertices(&self) -> bool {
        self.loads_first_vertices() || self.spi_ps_input_cntl[..self.inputs()].iter().copied().any(is_for_each_vertex)
    }

    pub(super) fn exports_depth(&self) -> bool {
        bit(self.db_shader_control, 0)
    }

    pub(super) fn exports_stencil(&self) -> bool {
        bit(self.db_shader_control, 1)
    }

    pub(super) fn exports_sample_mask(&self) -> bool {
        bit(self.db_shader_control, 8)
    }

    pub(super) fn kills(&self) -> bool {
        bit(self.db_shader_control, 6)
    }

    /// DEPTH_BEFORE_SHADER.
    pub(super) fn forces_early_tests(&self) -> bool {
        bit(self.db_shader_control, 12)
    }

    /// Whether the shader runs even for pixels that would fail the tests or write nothing: a late Z_ORDER,
    /// EXEC_ON_HIER_FAIL and EXEC_ON_NOOP.
    pub(super) fn always_runs(&self) -> bool {
        !bit(self.db_shader_control, 4) && field(self.db_shader_control, 10, 9) == 3
    }
}
