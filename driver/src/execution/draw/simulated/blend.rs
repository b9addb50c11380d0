//! Blending, logic operations and write masks, which on a GPU are fixed-function.

use super::Sample;
use crate::error::Result;
use crate::object::draw_state::Output;
use crate::object::texels::Texels;
use crate::wj::{self, Color, Numeric};
use ash::vk::{self, BlendFactor as Factor, BlendOp};

const ALPHA: usize = 3;

/// `sources` are the attachment's own colour, and the second one of dual-source blending.
pub fn write(state: &Output, attachment: usize, texels: &Texels, sample: Sample, sources: [Color; 2]) -> Result<()> {
    let (blend, mut bytes, mut color) = (&state.blends[attachment], [[0; 16]; 2], [sources[0]]);
    let [new, old] = bytes.each_mut().map(|texel| &mut texel[..texels.texel_bytes as usize]);
    if blend.blend_enable == vk::FALSE && !state.has_logic_op && blend.color_write_mask == vk::ColorComponentFlags::RGBA
    {
        return sample.store(texels, sources[0]);
    }
    let (numeric, stored) = (wj::numeric(texels.format), sample.load(texels)?);
    match state.has_logic_op.then_some(state.logic_op) {
        Some(op) if !matches!(numeric, Numeric::Float | Numeric::Srgb) => {
            wj::pack(texels.format, &color, new)?;
            texels.read(sample.texel, sample.number, old);
            new.iter_mut().zip(&*old).for_each(|(new, &old)| *new = logic(op, *new, old));
            wj::unpack(texels.format, new, &mut color)?;
        }
        None if blend.blend_enable != vk::FALSE && numeric != Numeric::Integer => {
            let least = if numeric == Numeric::Snorm { -1.0 } else { 0.0 };
            let limit = |value: f32| if numeric == Numeric::Float { value } else { value.max(least).min(1.0) };
            let [source, second] = sources.map(|source| source.map(f32::from_bits).map(limit));
            let operands = Operands {
                source,
                second,
                stored: stored.map(f32::from_bits),
                constant: state.blend_constants.map(limit),
            };
            color = [std::array::from_fn(|channel| operands.blend(blend, channel, limit).to_bits())];
        }
        _ => {}
    }
    let is_written = |channel: usize| blend.color_write_mask.as_raw() >> channel & 1 != 0;
    let merged = std::array::from_fn(|channel| if is_written(channel) { color[0][channel] } else { stored[channel] });
    sample.store(texels, merged)
}

/// A `VkLogicOp` is its own truth table.
fn logic(op: vk::LogicOp, source: u8, stored: u8) -> u8 {
    let rows = [source & stored, source & !stored, !source & stored, !source & !stored];
    (0..).zip(rows).filter(|(row, _)| op.as_raw() >> row & 1 != 0).fold(0, |result, (_, bits)| result | bits)
}

struct Operands {
    source: [f32; 4],
    second: [f32; 4],
    stored: [f32; 4],
    constant: [f32; 4],
}

impl Operands {
    fn blend(&self, state: &vk::PipelineColorBlendAttachmentState, channel: usize, limit: impl Fn(f32) -> f32) -> f32 {
        let (source_factor, stored_factor, op) = if channel == ALPHA {
            (state.src_alpha_blend_factor, state.dst_alpha_blend_factor, state.alpha_blend_op)
        } else {
            (state.src_color_blend_factor, state.dst_color_blend_factor, state.color_blend_op)
        };
        let (source, stored) = (self.source[channel], self.stored[channel]);
        // A factor of zero hides an infinity or a NaN, as it does on GPUs.
        let term = |value: f32, factor: Factor| {
            if factor == Factor::ZERO { 0.0 } else { value * limit(self.factor(factor, channel)) }
        };
        match op {
            BlendOp::SUBTRACT => term(source, source_factor) - term(stored, stored_factor),
            BlendOp::REVERSE_SUBTRACT => term(stored, stored_factor) - term(source, source_factor),
            BlendOp::MIN => source.min(stored),
            BlendOp::MAX => source.max(stored),
            _ => term(source, source_factor) + term(stored, stored_factor),
        }
    }

    fn factor(&self, factor: Factor, channel: usize) -> f32 {
        let Self { source, second, stored, constant } = self;
        match factor {
            Factor::SRC_COLOR => source[channel],
            Factor::ONE_MINUS_SRC_COLOR => 1.0 - source[channel],
            Factor::DST_COLOR => stored[channel],
            Factor::ONE_MINUS_DST_COLOR => 1.0 - stored[channel],
            Factor::SRC_ALPHA => source[ALPHA],
            Factor::ONE_MINUS_SRC_ALPHA => 1.0 - source[ALPHA],
            Factor::DST_ALPHA => stored[ALPHA],
            Factor::ONE_MINUS_DST_ALPHA => 1.0 - stored[ALPHA],
            Factor::CONSTANT_COLOR => constant[channel],
            Factor::ONE_MINUS_CONSTANT_COLOR => 1.0 - constant[channel],
            Factor::CONSTANT_ALPHA => constant[ALPHA],
            Factor::ONE_MINUS_CONSTANT_ALPHA => 1.0 - constant[ALPHA],
            Factor::SRC_ALPHA_SATURATE if channel != ALPHA => source[ALPHA].min(1.0 - stored[ALPHA]),
            Factor::SRC1_COLOR => second[channel],
            Factor::ONE_MINUS_SRC1_COLOR => 1.0 - second[channel],
            Factor::SRC1_ALPHA => second[ALPHA],
            Factor::ONE_MINUS_SRC1_ALPHA => 1.0 - second[ALPHA],
            _ => 1.0,
        }
    }
}
