//! Vertex attributes, as loads through the descriptors of their buffers.
//!
//! A misaligned typed load can hang the GPU, and Vulkan promises only that each channel is aligned.
//! So channels of 8 and 16 bits are loaded one by one.

use crate::format::Numeric;
use crate::ir::{Builder, Flags, Input, Inst, Op, Slot, Ty, Value};
use crate::layout::descriptor;
use crate::passes::lower::division;
use crate::state::{Attribute, Channels};
use crate::{Error, ErrorKind, Result};

/// The format of a load that converts nothing.
pub const UNTYPED: u8 = 0;

pub struct Fetcher {
    attributes: Vec<Attribute>,
    /// Only a descriptor of its own can say exactly where an attribute's records end.
    by_location: bool,
}

impl Fetcher {
    pub fn new(attributes: &[Attribute], is_robust: bool) -> Result<Self> {
        if let Some(odd) = attributes.iter().find(|attribute| load_format(attribute.format).is_none()) {
            let message = format!("the attribute at location {} has a format that the chip cannot fetch", odd.location);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Self { attributes: attributes.into(), by_location: is_robust })
    }

    /// The slots that share a load emit the same one, which numbering then merges.
    pub fn load(&self, out: &mut Builder, slot: Slot) -> Value {
        let covers = |attribute: &&Attribute| attribute.locations().contains(&slot.location());
        let Some(attribute) = self.attributes.iter().find(covers) else { return missing(out, slot, Numeric::Float) };
        let Channels { bits, numeric, order } = attribute.format;
        let format = load_format(attribute.format).unwrap_or(UNTYPED);
        if format == UNTYPED {
            return self.load_dword(out, attribute, slot);
        }
        let holds = |&channel: &usize| bits[channel] != 0 && u32::from(order[channel]) == slot.component();
        let Some(channel) = (0..4).find(holds).map(|channel| channel as u32) else {
            return missing(out, slot, numeric);
        };
        if matches!(bits[0], 8 | 16) {
            return self.fetch(out, attribute, format, channel * u32::from(bits[0] / 8), 1);
        }
        let packed = self.fetch(out, attribute, format, 0, if bits[3] == 0 { 3 } else { 4 });
        out.extract(Ty::B32, packed, channel)
    }

    /// Of 32- or 64-bit channels, from the first that the location's readers need to the last.
    fn load_dword(&self, out: &mut Builder, attribute: &Attribute, slot: Slot) -> Value {
        let before = 4 * (slot.location() - u32::from(attribute.location));
        let stored = attribute.format.bits.iter().map(|&bits| u32::from(bits) / 32).sum::<u32>() - before;
        if slot.component() >= stored {
            return if attribute.format.bits[0] == 64 {
                Value::ZERO
            } else {
                missing(out, slot, attribute.format.numeric)
            };
        }
        let read = u32::from(out.info.graphics.inputs.components(slot.location())) & ((1 << stored) - 1);
        let (first, count) = (read.trailing_zeros(), read.ilog2() + 1 - read.trailing_zeros());
        let loaded = self.fetch(out, attribute, UNTYPED, 4 * (before + first), count);
        if count == 1 { loaded } else { out.extract(Ty::B32, loaded, slot.component() - first) }
    }

    fn fetch(&self, out: &mut Builder, attribute: &Attribute, format: u8, skipped_bytes: u32, dwords: u32) -> Value {
        let entry = if self.by_location { attribute.location } else { attribute.buffer };
        let table = out.input(Input::VertexDescriptors);
        let operands =
            [out.load_constant(Ty::tuple(4), table, descriptor::BUFFER * u32::from(entry)), index(out, attribute)];
        let ty = if dwords == 1 { Ty::B32 } else { Ty::tuple(dwords) };
        let offset = attribute.offset.saturating_add(skipped_bytes);
        out.emit(Inst::new(Op::Fetch(format), ty, &operands).with_imm(offset).with_flags(Flags::READ_ONLY))
    }
}

fn index(out: &mut Builder, attribute: &Attribute) -> Value {
    match attribute.divisor {
        None => out.input(Input::VertexIndex),
        Some(0) => out.input(Input::BaseInstance),
        Some(1) => out.input(Input::InstanceIndex),
        Some(divisor) => {
            let [index, first] = [Input::InstanceIndex, Input::BaseInstance].map(|input| out.input(input));
            let (instance, divisor) = (out.op(Op::ISub, &[index, first]), out.u32(divisor));
            let steps = division::expand(out, Op::UDiv, instance, divisor);
            out.op(Op::IAdd, &[first, steps])
        }
    }
}

/// A component of (0, 0, 0, 1).
fn missing(out: &mut Builder, slot: Slot, numeric: Numeric) -> Value {
    let one = if matches!(numeric, Numeric::Uint | Numeric::Sint) { 1 } else { 1f32.to_bits() };
    out.u32(if slot.component() == 3 { one } else { 0 })
}

/// The id of one channel's format, or of a packed format as a whole.
fn load_format(Channels { bits, numeric, .. }: Channels) -> Option<u8> {
    use Numeric::*;
    let kind = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float].iter().position(|&known| known == numeric)? as u8;
    match (bits, numeric) {
        ([32 | 64, ..], Uint | Sint | Float) => Some(UNTYPED),
        ([16, ..], _) => Some(7 + kind),
        ([11, 11, 10, 0], Float) => Some(30),
        (_, Float) => None,
        ([8, ..], _) => Some(1 + kind),
        ([10, 10, 10, 2], _) => Some(36 + kind),
        _ => None,
    }
}
