//! SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT: what an export's dwords mean.

use super::{Fragment, FragmentRegisters};
use crate::alu::real::widen;
use crate::code::launchable;
use crate::exec::Exported;
use crate::fault::Result;
use crate::{ProgramError, field};

const ONE: u32 = 1f32.to_bits();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    R32,
    Rg32,
    /// Alpha travels in the second dword.
    Ra32,
    Rgba32,
    Float16,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
}

impl Format {
    fn from_code(code: u32) -> Result<Option<Self>, ProgramError> {
        use Format::*;
        launchable!(code <= 9, "there is no export format {code}");
        let formats = [R32, Rg32, Ra32, Float16, Unorm16, Snorm16, Uint16, Sint16, Rgba32];
        Ok(code.checked_sub(1).map(|index| formats[index as usize]))
    }

    /// The dword that holds a channel, and the bits of it.
    fn place(self, channel: usize) -> Option<(usize, u32)> {
        match (self, channel) {
            (Self::Rgba32, _) | (Self::R32 | Self::Ra32, 0) | (Self::Rg32, 0 | 1) => Some((channel, u32::MAX)),
            (Self::Ra32, 3) => Some((1, u32::MAX)),
            (Self::R32 | Self::Rg32 | Self::Ra32, _) => None,
            _ => Some((channel / 2, 0xffff << (channel % 2 * 16))),
        }
    }

    /// `channels` are those that the attachment takes. Any that is not exported comes from (0, 0, 0, 1).
    pub fn color(self, export: &Exported, lane: usize, channels: u32) -> Result<[u32; 4]> {
        let mut color = [0, 0, 0, if matches!(self, Self::Uint16 | Self::Sint16) { 1 } else { ONE }];
        for (channel, value) in color.iter_mut().enumerate().filter(|(channel, _)| channels >> channel & 1 != 0) {
            let Some((dword, bits)) = self.place(channel) else { continue };
            let Some(word) = export.word(dword, lane, bits)? else { continue };
            let half = (word >> bits.trailing_zeros()) as u16;
            *value = match self {
                Self::R32 | Self::Rg32 | Self::Ra32 | Self::Rgba32 => word,
                Self::Float16 => widen(half.into()).to_bits(),
                Self::Unorm16 => (f32::from(half) / 65535.0).to_bits(),
                Self::Snorm16 => (f32::from(half as i16) / 32767.0).max(-1.0).to_bits(),
                Self::Uint16 => half.into(),
                Self::Sint16 => half as i16 as u32,
            };
        }
        Ok(color)
    }

    /// Reads `mrtz`, whose channels are depth, stencil, sample mask and alpha.
    pub fn read_depth(
        self,
        export: &Exported,
        lane: usize,
        registers: &FragmentRegisters,
        fragment: &mut Fragment,
    ) -> Result {
        let channel = |channel: usize, is_enabled: bool, used: u32| {
            let read = |(dword, bits): (usize, u32)| {
                let shift = bits.trailing_zeros();
                export.needed(dword, lane, used << shift).map(|word| word >> shift & used)
            };
            self.place(channel).filter(|_| is_enabled).map(read).transpose()
        };
        fragment.depth = channel(0, registers.exports_depth(), u32::MAX)?.map(f32::from_bits);
        fragment.stencil = channel(1, registers.exports_stencil(), 0xff)?;
        fragment.sample_mask = channel(2, registers.exports_sample_mask(), 0xffff)?;
        if let Some((dword, u32::MAX)) = self.place(3) {
            fragment.alpha = export.word(dword, lane, u32::MAX)?.map(f32::from_bits);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct ColorTarget {
    pub format: Format,
    /// `None` if the format is there only so that the shader can kill.
    pub attachment: Option<usize>,
    pub channels: u32,
}

pub struct Targets {
    /// From `mrt0` on.
    pub colors: Vec<ColorTarget>,
    pub depth: Option<Format>,
}

impl Targets {
    pub fn new(registers: &FragmentRegisters) -> Result<Self, ProgramError> {
        let nibble = |word: u32, index: usize| field(word >> (4 * index), 3, 0);
        // Unused attachments have no target, but keep their place in CB_SHADER_MASK.
        let mut attachments = (0..8).filter(|&index| nibble(registers.cb_shader_mask, index) != 0);
        let mut colors = Vec::new();
        for index in 0..8 {
            let Some(format) = Format::from_code(nibble(registers.spi_shader_col_format, index))? else { continue };
            launchable!(colors.len() == index, "SPI_SHADER_COL_FORMAT has a gap before mrt{index}");
            let attachment = attachments.next();
            let channels = attachment.map_or(0, |index| nibble(registers.cb_shader_mask, index));
            colors.push(ColorTarget { format, attachment, channels });
        }
        launchable!(attachments.next().is_none(), "CB_SHADER_MASK has more attachments than SPI_SHADER_COL_FORMAT");

        let depth = Format::from_code(registers.spi_shader_z_format)?;
        let bits =
            |channel: usize| depth.and_then(|format| format.place(channel)).map_or(0, |(_, bits)| bits.count_ones());
        let needed =
            [(registers.exports_depth(), 32), (registers.exports_stencil(), 8), (registers.exports_sample_mask(), 16)];
        launchable!(
            needed.iter().enumerate().all(|(channel, &(is_enabled, width))| !is_enabled || bits(channel) >= width),
            "SPI_SHADER_Z_FORMAT has no room for all that DB_SHADER_CONTROL exports"
        );
        launchable!(!registers.kills() || depth.is_some() || !colors.is_empty(), "killing needs some export format");
        Ok(Self { colors, depth })
    }
}
