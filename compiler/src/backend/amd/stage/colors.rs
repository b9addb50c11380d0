//! Which exports end a fragment shader, and in what formats.

use super::register;
use crate::backend::amd::isa::export;
use crate::format::Numeric;
use crate::ir::{Graphics, Slot};
use crate::state::{Color, MAX_COLORS};
use crate::{Register, State};

/// As SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT number them. The first three and the last have
/// a dword for each component, and the others two components in each of two dwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    R = 1,
    Rg,
    Ra,
    Half,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Rgba,
}

impl Layout {
    /// The narrowest with a dword for each of these components.
    fn holding(components: u8) -> Self {
        [Self::R, Self::Rg, Self::Ra]
            .into_iter()
            .find(|layout| components & !layout.components() == 0)
            .unwrap_or(Self::Rgba)
    }

    pub fn components(self) -> u8 {
        match self {
            Self::R => 0b0001,
            Self::Rg => 0b0011,
            Self::Ra => 0b1001,
            _ => 0b1111,
        }
    }
}

#[derive(Clone, Copy)]
pub struct ColorExport {
    pub layout: Layout,
    pub is_integer: bool,
    /// By component: the width that the attachment has for it, or 0.
    pub bits: [u8; 4],
}

const ALPHA: u8 = 0b1000;

impl ColorExport {
    const ONLY_ALPHA: Self = Self { layout: Layout::Ra, is_integer: false, bits: [0; 4] };

    fn of(color: Color, gives_coverage: bool) -> Self {
        let format = color.format;
        let needs_alpha =
            gives_coverage || color.blend.is_some_and(|blend| blend.reads_source_alpha() || blend.is_dual_source());
        let wide = Layout::holding(format.components() | if needs_alpha { ALPHA } else { 0 });
        let layout = match (format.numeric, format.bits.into_iter().max().unwrap_or(0)) {
            (_, 17..) => wide,
            (Numeric::Uint, _) => Layout::Uint16,
            (Numeric::Sint, _) => Layout::Sint16,
            // The blender does not take these two.
            (Numeric::Unorm | Numeric::Snorm, 16) if color.blend.is_some() => wide,
            (Numeric::Unorm, 16) => Layout::Unorm16,
            (Numeric::Snorm, 16) => Layout::Snorm16,
            _ => Layout::Half,
        };
        let mut bits = [0; 4];
        for (width, component) in format.bits.into_iter().zip(format.order).filter(|&(width, _)| width != 0) {
            bits[usize::from(component)] = width;
        }
        Self { layout, is_integer: matches!(format.numeric, Numeric::Uint | Numeric::Sint), bits }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Exports {
    /// Of depth, stencil, sample mask and the alpha that gives coverage, in place of four colours.
    pub depth: Option<Layout>,
    pub alpha_goes_with_depth: bool,
    /// By location. They take consecutive targets.
    pub colors: [Option<ColorExport>; MAX_COLORS],
    pub is_dual_source: bool,
    pub alpha_to_one: bool,
    /// To the first colour target, as a wave does that has lost all its lanes.
    may_export_nothing: bool,
}

impl Exports {
    pub fn of(graphics: &Graphics, state: &State) -> Self {
        let outputs = &graphics.outputs;
        let beside_colors = outputs.components(Slot::DEPTH.location());
        let gives_coverage = state.alpha_to_coverage && outputs.contains(Slot::at(0, 3));
        let alpha_goes_with_depth = gives_coverage && (beside_colors != 0 || state.alpha_to_one);
        let depth = match beside_colors | if alpha_goes_with_depth { ALPHA } else { 0 } {
            0 => None,
            // A mask and a stencil value alone have a short form.
            0b0100 | 0b0110 => Some(Layout::Uint16),
            components => Some(Layout::holding(components)),
        };

        let attachments = state.colors.unwrap_or_default();
        let mut colors = std::array::from_fn(|location| {
            let gives_coverage = location == 0 && gives_coverage && !alpha_goes_with_depth;
            match attachments[location].filter(|color| color.write_mask != 0) {
                _ if outputs.components(location as u32) == 0 => None,
                Some(color) => Some(ColorExport::of(color, gives_coverage)),
                None => gives_coverage.then_some(ColorExport::ONLY_ALPHA),
            }
        });
        let dual = attachments[0].filter(|color| color.blend.is_some_and(|blend| blend.is_dual_source()));
        if let Some(color) = dual {
            colors = [None; MAX_COLORS];
            colors[..2].fill(Some(ColorExport::of(color, true)));
        }
        let (alpha_to_one, may_export_nothing) = (state.alpha_to_one, graphics.kills && beside_colors == 0);
        Self { depth, alpha_goes_with_depth, colors, is_dual_source: dual.is_some(), alpha_to_one, may_export_nothing }
    }

    pub fn registers(&self) -> [Register; 3] {
        let layouts =
            self.colors.iter().flatten().zip(0..).map(|(color, target)| (color.layout as u32) << (4 * target));
        // Without some format there is no room to export which lanes are alive.
        let needs_room = self.may_export_nothing && self.colors.iter().all(Option::is_none);
        let components = |(color, location): (&Option<ColorExport>, u32)| {
            color.map_or(0, |color| u32::from(color.layout.components()) << (4 * location))
        };
        [
            register(Register::SPI_SHADER_Z_FORMAT, self.depth.map_or(0, |layout| layout as u32)),
            register(Register::SPI_SHADER_COL_FORMAT, if needs_room { Layout::R as u32 } else { layouts.sum() }),
            register(Register::CB_SHADER_MASK, self.colors.iter().zip(0..).map(components).sum()),
        ]
    }
}

/// Where a wave that has lost all its lanes sends its one empty export: to a target that has a format.
pub fn null_target(graphics: &Graphics) -> u32 {
    if graphics.outputs.components(Slot::DEPTH.location()) != 0 { export::DEPTH } else { export::COLOR }
}
