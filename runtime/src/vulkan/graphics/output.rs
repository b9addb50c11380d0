//! Samples, attachments and blending. x86-64 code tests and blends; on a GPU, fixed-function hardware does.

use super::{Known, dynamic, part};
use crate::guest::with_default_floats;
use crate::vulkan::channels::attachment_channels;
use crate::{Error, ErrorKind, Result, Target};
use wavejit_compiler::State;
use wavejit_compiler::format::Numeric;
use wavejit_compiler::state::{Blend, Channels, Color, DepthFormat, Equation, MAX_COLORS};

const ONE: u8 = 1;
const MAX_SAMPLES: u8 = 8;
/// Code for several samples serves one too.
const SAMPLES_IF_OPEN: u8 = 4;

/// An attachment's format, and its `VkPipelineColorBlendAttachmentState`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ColorAttachment {
    /// `VK_FORMAT_UNDEFINED` where the location has none.
    pub format: u32,
    pub blend_enable: bool,
    /// The source's factor, the destination's, and the operation.
    pub color_blend: [u32; 3],
    pub alpha_blend: [u32; 3],
    pub write_mask: u32,
}

pub(super) fn derive(known: Known, target: Target, has_shader: bool, state: &mut State) -> Result<()> {
    let (given, is_native) = (known.given, !target.is_gpu());
    if !has_shader && !is_native {
        return Ok(());
    }
    let is_open = known.leaves_samples_open();
    state.samples = if is_open { SAMPLES_IF_OPEN } else { samples(given.samples)? };
    let most_samples = if is_open { MAX_SAMPLES } else { state.samples };
    state.sample_shading =
        has_shader && with_default_floats(|| given.min_sample_shading * f32::from(most_samples) > 1.0);
    if is_open || !known.has(part::FRAGMENT_OUTPUT) || (has_shader && has_dynamic_output(known, is_native)) {
        (state.needs_epilog, state.colors) = (true, None);
        return Ok(());
    }
    if is_native {
        (state.depth, state.has_stencil) = (aspects(given.depth_format)?.0, aspects(given.stencil_format)?.1);
    }
    if !has_shader {
        return Ok(());
    }
    (state.alpha_to_coverage, state.alpha_to_one) = (given.alpha_to_coverage, given.alpha_to_one);

    if given.colors.len() > MAX_COLORS {
        let message = format!("there are {} colour attachments, and the limit is {MAX_COLORS}", given.colors.len());
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    let mut colors = [None; MAX_COLORS];
    for (color, attachment) in colors.iter_mut().zip(&given.colors) {
        let may_blend = given.logic_op.is_none() || known.is_dynamic(dynamic::LOGIC_OP_ENABLE);
        *color = derive_color(attachment, may_blend)?.map(if is_native { |color| color } else { as_exported });
    }
    state.colors = Some(colors);
    if is_native && colors.iter().any(Option::is_some) {
        state.logic_op = logic_op(given.logic_op)?;
    }
    Ok(())
}

fn has_dynamic_output(Known { given, dynamic_states, .. }: Known, is_native: bool) -> bool {
    use dynamic::*;
    let has_colors = given.colors.iter().any(|color| color.format != 0);
    dynamic_states.iter().any(|&state| match state {
        ALPHA_TO_COVERAGE_ENABLE | ALPHA_TO_ONE_ENABLE => true,
        COLOR_BLEND_ENABLE | COLOR_BLEND_EQUATION | COLOR_WRITE_MASK | COLOR_BLEND_ADVANCED => has_colors,
        LOGIC_OP_ENABLE => has_colors && is_native,
        LOGIC_OP => has_colors && is_native && given.logic_op.is_some(),
        _ => false,
    })
}

fn samples(count: u32) -> Result<u8> {
    match count.max(1) {
        samples @ (1 | 2 | 4 | 8) => Ok(samples as u8),
        samples @ (16 | 32 | 64) => Err(Error::unsupported(format!("{samples} samples are not supported"))),
        other => Err(Error::invalid(format!("{other} is not a VkSampleCountFlagBits"))),
    }
}

/// How the format stores depth, and whether it has a stencil.
fn aspects(vk_format: u32) -> Result<(Option<DepthFormat>, bool)> {
    const D16_UNORM: u32 = 124;
    const S8_UINT: u32 = 127;
    const D32_SFLOAT_S8_UINT: u32 = 130;
    let depths = [Some(DepthFormat::Unorm16), Some(DepthFormat::Unorm24), Some(DepthFormat::Float32), None];
    match vk_format {
        0 => Ok((None, false)),
        D16_UNORM..=D32_SFLOAT_S8_UINT => Ok((depths[(vk_format - D16_UNORM) as usize % 4], vk_format >= S8_UINT)),
        other => Err(Error::invalid(format!("VkFormat {other} has neither depth nor stencil"))),
    }
}

fn logic_op(op: Option<u32>) -> Result<Option<u8>> {
    const COPY: u32 = 3;
    match op {
        None | Some(COPY) => Ok(None),
        Some(op @ 0..16) => Ok(Some(op as u8)),
        Some(other) => Err(Error::invalid(format!("{other} is not a VkLogicOp"))),
    }
}

/// `None` if nothing is written.
fn derive_color(given: &ColorAttachment, may_blend: bool) -> Result<Option<Color>> {
    if given.format == 0 {
        return Ok(None);
    }
    let unsupported = || Error::unsupported(format!("no colour attachment can have VkFormat {}", given.format));
    let format = attachment_channels(given.format).ok_or_else(unsupported)?;
    let write_mask = given.write_mask as u8 & format.components();
    let blends = given.blend_enable && may_blend && !matches!(format.numeric, Numeric::Uint | Numeric::Sint);
    let blend = || Ok::<_, Error>(Blend { color: equation(given.color_blend)?, alpha: equation(given.alpha_blend)? });
    Ok(if write_mask == 0 { None } else { Some(Color { format, write_mask, blend: blends.then(blend).transpose()? }) })
}

fn equation([source, destination, op]: [u32; 3]) -> Result<Equation> {
    const MIN: u32 = 3;
    const MAX: u32 = 4;
    const FACTORS: u32 = 19;
    const FIRST_ADVANCED_OP: u32 = 1_000_148_000;
    match (op, source.max(destination)) {
        (MIN | MAX, _) => Ok(Equation { source: ONE, destination: ONE, op: op as u8 }),
        (..MIN, ..FACTORS) => Ok(Equation { source: source as u8, destination: destination as u8, op: op as u8 }),
        (..MIN, factor) => Err(Error::invalid(format!("{factor} is not a VkBlendFactor"))),
        (FIRST_ADVANCED_OP.., _) => Err(Error::unsupported("advanced blend operations are not supported")),
        _ => Err(Error::invalid(format!("{op} is not a VkBlendOp"))),
    }
}

/// The hardware orders the channels, encodes sRGB and blends. The shader must only export all that this needs.
fn as_exported(Color { format, write_mask, blend }: Color) -> Color {
    let mut bits = [0; 4];
    format.order.into_iter().zip(format.bits).for_each(|(component, width)| bits[usize::from(component)] = width);
    let numeric = if format.numeric == Numeric::Srgb { Numeric::Unorm } else { format.numeric };
    let format = if bits[0] == 0 { format } else { Channels { bits, numeric, order: Channels::RGBA } };
    let reading =
        |reads: bool, factor: u8| Equation { source: if reads { factor } else { ONE }, destination: 0, op: 0 };
    let blend = blend.map(|blend| Blend {
        color: reading(blend.reads_source_alpha(), Blend::SOURCE_ALPHA),
        alpha: reading(blend.is_dual_source(), Blend::SECOND_SOURCE_COLOR),
    });
    Color { format, write_mask, blend }
}
