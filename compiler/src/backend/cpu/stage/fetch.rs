//! Vertex attributes. A `VertexBuffer` is laid out as a buffer's descriptor, so these are ordinary robust loads.

use super::state_field;
use crate::backend::cpu::texel::Channel;
use crate::backend::cpu::texel::decode::{self, Precision};
use crate::format::Numeric;
use crate::host::{VertexBuffer, VertexState};
use crate::ir::{Access, Builder, Flags, HostPointer, Input, Inst, Op, Slot, Space, Ty, Value};
use crate::state::{Attribute, Channels};
use std::mem::offset_of;

const ALPHA: u32 = 3;

pub struct Ids {
    /// With its base.
    pub vertex: Value,
    /// Without.
    pub instance: Value,
    pub base_instance: Value,
}

pub fn fetch(out: &mut Builder, attributes: &[Attribute], ids: &Ids, slot: Slot) -> Value {
    let first_slot = |attribute: &Attribute| Slot::at(attribute.location.into(), 0).0;
    let has_slot =
        |attribute: &&Attribute| slot.0.wrapping_sub(first_slot(attribute)) < (bytes(attribute.format) / 4).max(4);
    let Some(attribute) = attributes.iter().find(has_slot) else {
        return missing(out, Numeric::Float, slot.component());
    };
    let (Channels { bits, numeric, order }, component) = (attribute.format, slot.0 - first_slot(attribute));
    let load = |out: &mut Builder, offset: u32, bytes: u32| load(out, attribute, ids, offset, bytes as u8);
    if bits[0] == 64 {
        return if 4 * component < bytes(attribute.format) { load(out, 4 * component, 4)[0] } else { Value::ZERO };
    }
    let Some(stored) = (0..4).find(|&stored| bits[stored] != 0 && u32::from(order[stored]) == component) else {
        return missing(out, numeric, component);
    };
    let (channel, words) = match bytes(attribute.format) {
        // No load has these sizes.
        whole @ (3 | 6) => (Channel::known(out, bits, numeric, 0), load(out, whole / 3 * stored as u32, whole / 3)),
        whole => (Channel::known(out, bits, numeric, stored), load(out, 0, whole)),
    };
    decode::channel(out, &channel, &words, Precision::Exact)
}

fn bytes(format: Channels) -> u32 {
    format.bits.into_iter().map(u32::from).sum::<u32>() / 8
}

fn missing(out: &mut Builder, numeric: Numeric, component: u32) -> Value {
    let one = if matches!(numeric, Numeric::Uint | Numeric::Sint) { 1 } else { 1f32.to_bits() };
    out.u32(if component == ALPHA { one } else { 0 })
}

fn load(out: &mut Builder, attribute: &Attribute, ids: &Ids, offset: u32, bytes: u8) -> [Value; 4] {
    let index = attribute.divisor.map_or(ids.vertex, |divisor| {
        let steps = if divisor == 0 { Value::ZERO } else { out.binary(Op::UDiv, ids.instance, divisor) };
        out.binary(Op::IAdd, steps, ids.base_instance)
    });
    let buffer = offset_of!(VertexState, buffers) + usize::from(attribute.buffer) * size_of::<VertexBuffer>();
    let stride = state_field(out, Ty::B32, buffer + offset_of!(VertexBuffer, stride));
    // A stray index must not wrap round into the buffer.
    let last = out.binary(Op::UDiv, u32::MAX, stride);
    let index = out.binary(Op::UMin, index, last);
    let state = out.input(Input::Host(HostPointer::State));
    let operands = [out.op_imm(Op::IAdd, state, buffer as u64), out.binary(Op::IMul, index, stride)];
    let load = Inst::new(Op::Load(Access { space: Space::Buffer, bytes, align: 1 }), Ty::Void, &operands);
    out.load_dwords(
        load.with_imm(attribute.offset.saturating_add(offset)).with_flags(Flags::READ_ONLY | Flags::ROBUST),
        bytes,
    )
}
