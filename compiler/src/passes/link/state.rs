//! What the fixed stages give a shader, and what they read of its outputs.

use super::{Source, Sources};
use crate::format::Numeric;
use crate::ir::{Graphics, Slot, Slots};
use crate::state::{Attribute, Channels, Color, MAX_COLORS};
use crate::{Stage, State};
use std::borrow::Cow;

const ALPHA: u8 = 8;

/// `next` holds the fragment shader's inputs, if it is known.
pub fn is_read_from_vertex(slot: Slot, state: &State, next: Option<&Slots>) -> bool {
    match slot {
        _ if slot.is_varying() => next.map_or(state.linked_later, |inputs| inputs.contains(slot)),
        Slot::POINT_SIZE => state.draws_points,
        _ => true,
    }
}

pub fn is_read_from_fragment(slot: Slot, state: &State, shader: &Graphics) -> bool {
    match slot {
        Slot::DEPTH | Slot::STENCIL => !shader.early_tests,
        Slot::SAMPLE_MASK => true,
        _ => read_components(slot.location() as usize, state) >> slot.component() & 1 != 0,
    }
}

fn read_components(location: usize, state: &State) -> u8 {
    let Some(colors) = state.colors.as_ref().filter(|_| location < MAX_COLORS) else {
        return if location < MAX_COLORS { 0xf } else { 0 };
    };
    if colors[0].and_then(|color| color.blend).is_some_and(|blend| blend.is_dual_source()) {
        return if location < 2 { 0xf } else { 0 };
    }
    let written = colors[location].map_or(0, |color| color.write_mask & color.format.components());
    let blends_by_alpha =
        colors[location].and_then(|color| color.blend).is_some_and(|blend| blend.reads_source_alpha());
    written | if blends_by_alpha || (location == 0 && state.alpha_to_coverage) { ALPHA } else { 0 }
}

/// Zeros for the attributes that the state does not list.
pub fn missing_attributes(state: &State) -> Sources {
    let mut given = if state.attributes.is_some() { 0u64 } else { u64::MAX };
    for attribute in state.attributes.iter().flatten() {
        let locations = if attribute.format.bits[2] == 64 { 0b11 } else { 1 };
        given |= locations << (attribute.location % 32);
    }
    std::array::from_fn(|index| {
        let slot = Slot(index as u32);
        if given >> slot.location() & 1 != 0 { Source::Slot(slot) } else { Source::Constant(0) }
    })
}

/// Gives the shader's attributes or colours 32-bit formats, where the state leaves them open.
pub fn completed<'a>(state: &'a State, stage: Stage, shader: &Graphics) -> Cow<'a, State> {
    let format = |components: u8| {
        let bits = [0, 1, 2, 3].map(|n| if components >> n != 0 { 32 } else { 0 });
        (components != 0).then_some(Channels { bits, numeric: Numeric::Float, order: Channels::RGBA })
    };
    let mut state = Cow::Borrowed(state);
    if state.attributes.is_none() {
        let attribute = |location: u8| {
            let format = format(shader.inputs.components(location.into())).filter(|_| stage == Stage::Vertex)?;
            Some(Attribute { location, buffer: location, offset: 0, format, divisor: None })
        };
        state.to_mut().attributes = Some((0..Slot::LOCATIONS as u8).filter_map(attribute).collect());
    }
    if state.colors.is_none() {
        state.to_mut().colors = Some(std::array::from_fn(|location| {
            let write_mask = shader.outputs.components(location as u32);
            // No attachment has pixels of 12 bytes.
            let stored = if write_mask >= 0b100 { 0b1111 } else { write_mask };
            let format = format(stored).filter(|_| stage == Stage::Fragment)?;
            Some(Color { format, write_mask, blend: None })
        }));
    }
    state
}
