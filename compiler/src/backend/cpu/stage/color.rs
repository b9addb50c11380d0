//! From a shader's colours to its attachments' pixels.

use super::Outputs;
use super::attachment::{self, Pixels};
use super::blend::{self, Sources};
use super::fragment::{BySample, Samples};
use crate::backend::cpu::texel::decode::{self, Precision};
use crate::backend::cpu::texel::{Channel, Texel, encode};
use crate::format::Numeric;
use crate::host::{Attachment, FragmentState};
use crate::ir::{Builder, Op, Slot, Value};
use crate::state::{Blend, Channels, Color};
use std::array::from_fn;
use std::mem::offset_of;

/// A pixel's dwords, padded with zeros.
type Words = [Value; 4];

pub fn write_all(out: &mut Builder, samples: &Samples, coverage: Value, outputs: &Outputs) {
    let colors =
        samples.state.colors.iter().flatten().zip(0..).filter_map(|(color, location)| Some((location, (*color)?)));
    let is_written = |location: u32| (0..4).any(|component| outputs.get(Slot::at(location, component)).is_some());
    for (location, color) in colors.filter(|&(location, _)| is_written(location)) {
        let attachment = offset_of!(FragmentState, colors) + location as usize * size_of::<Attachment>();
        let exists = attachment::exists(out, attachment);
        out.if_then(exists, |out| {
            let writer = Writer::new(out, samples, color, location, outputs);
            let (pixels, covered): (BySample<_>, BySample<_>) = (samples.each(out, coverage).into_iter())
                .map(|(sample, is_covered)| {
                    (Pixels::new(out, attachment, writer.bytes(), samples.quads, sample), is_covered)
                })
                .unzip();
            writer.write(out, &pixels, &covered);
        });
    }
}

struct Writer {
    format: Channels,
    write_mask: u8,
    blend: Option<Blend>,
    logic_op: Option<u8>,
    sources: Sources,
}

impl Writer {
    fn new(
        out: &mut Builder,
        samples: &Samples,
        Color { format, write_mask, blend }: Color,
        location: u32,
        outputs: &Outputs,
    ) -> Self {
        let (state, is_integer) = (samples.state, matches!(format.numeric, Numeric::Uint | Numeric::Sint));
        let one = out.u32(if is_integer { 1 } else { 1f32.to_bits() });
        let source = |location: u32| {
            let [red, green, blue, alpha] = [0, 1, 2, 3].map(|component| outputs.get(Slot::at(location, component)));
            let alpha = alpha.filter(|_| !state.alpha_to_one || is_integer).unwrap_or(one);
            [red.unwrap_or(Value::ZERO), green.unwrap_or(Value::ZERO), blue.unwrap_or(Value::ZERO), alpha]
        };
        Self {
            format,
            write_mask,
            blend: blend.filter(|_| !is_integer && state.logic_op.is_none()),
            logic_op: state.logic_op.filter(|_| !matches!(format.numeric, Numeric::Float | Numeric::Srgb)),
            sources: Sources { first: source(location), second: source(1) },
        }
    }

    fn bytes(&self) -> u8 {
        (self.format.total_bits() / 8) as u8
    }

    /// The stored channels, each with the component that it holds.
    fn channels(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..4).filter(|&stored| self.format.bits[stored] != 0).map(|stored| (stored, self.format.order[stored].into()))
    }

    fn written_channels(&self) -> impl Iterator<Item = (usize, usize)> {
        self.channels().filter(|(_, component)| self.write_mask >> component & 1 != 0)
    }

    /// Both are by sample.
    fn write(&self, out: &mut Builder, pixels: &[Pixels], covered: &[Value]) {
        let unblended = self.blend.is_none().then(|| self.encode(out, self.sources.first));
        let merge = |out: &mut Builder, pixels: &[Pixels]| {
            for (pixels, &is_covered) in pixels.iter().zip(covered) {
                let old = pixels.load(out);
                let new = unblended.unwrap_or_else(|| self.blended(out, old));
                let new = self.combine(out, new, old);
                let words: Words = from_fn(|n| out.select(is_covered, new[n], old[n]));
                pixels.store(out, &words);
            }
            []
        };
        let replaces_all = self.logic_op.is_none() && self.written_channels().count() == self.channels().count();
        let Some(new) = unblended.filter(|_| replaces_all) else {
            Pixels::access(out, pixels, merge);
            return;
        };
        let is_whole = covered.iter().fold(Value::TRUE, |all, &is_covered| out.binary(Op::And, all, is_covered));
        let is_partial = out.not(is_whole);
        Pixels::access(out, pixels, |out, pixels| {
            let needs_old = if pixels[0].are_scattered() { Value::TRUE } else { out.in_any_lane(is_partial) };
            let replace = |out: &mut Builder| {
                pixels.iter().for_each(|pixels| pixels.store(out, &new));
                []
            };
            out.if_else(needs_old, |out| merge(out, pixels), replace)
        });
    }

    fn blended(&self, out: &mut Builder, old: Words) -> Words {
        let mut destination = [Value::ZERO, Value::ZERO, Value::ZERO, out.u32(1f32.to_bits())];
        for (stored, component) in self.channels() {
            let channel = Channel::known(out, self.format.bits, self.format.numeric, stored);
            destination[component] = decode::channel(out, &channel, &old, Precision::Approximate);
        }
        if let Some(blend) = self.blend.filter(|_| self.format.numeric == Numeric::Unorm) {
            let equations = blend::InSteps::new(out, blend, &self.sources, destination);
            return self.written_channels().fold([Value::ZERO; 4], |words, (stored, component)| {
                let channel = Channel::known(out, self.format.bits, Numeric::Uint, stored);
                let before = decode::channel(out, &channel, &old, Precision::Exact);
                let after = equations.solve(out, component, before, u32::MAX >> (32 - self.format.bits[stored]));
                encode::place(out, &channel, after, words)
            });
        }
        let color = self.blend.map_or(self.sources.first, |blend| {
            blend::blend(out, blend, self.format.numeric, &self.sources, destination)
        });
        self.encode(out, color)
    }

    /// The channels that are not written are zero.
    fn encode(&self, out: &mut Builder, color: Texel) -> Words {
        self.written_channels().fold([Value::ZERO; 4], |words, (stored, component)| {
            let channel = Channel::known(out, self.format.bits, self.format.numeric, stored);
            encode::insert(out, &channel, color[component], words)
        })
    }

    /// Applies the logic operation and the write mask.
    fn combine(&self, out: &mut Builder, new: Words, old: Words) -> Words {
        let is_masked = self.written_channels().count() < self.channels().count();
        let written = self.written_channels().fold([Value::ZERO; 4], |words, (stored, _)| {
            let channel = Channel::known(out, self.format.bits, self.format.numeric, stored);
            let ones = out.u32(u32::MAX >> (32 - self.format.bits[stored]));
            encode::place(out, &channel, ones, words)
        });
        from_fn(|n| {
            let result = self.logic_op.map_or(new[n], |op| logic(out, op, new[n], old[n]));
            if !is_masked {
                return result;
            }
            let kept = out.not(written[n]);
            let parts = [out.binary(Op::And, result, written[n]), out.binary(Op::And, old[n], kept)];
            out.op(Op::Or, &parts)
        })
    }
}

/// A `VkLogicOp` is its own truth table.
fn logic(out: &mut Builder, op: u8, source: Value, destination: Value) -> Value {
    let (sources, destinations) = ([source, out.not(source)], [destination, out.not(destination)]);
    (0..4).filter(|row| op >> row & 1 != 0).fold(Value::ZERO, |result, row| {
        let term = out.binary(Op::And, sources[row / 2], destinations[row % 2]);
        out.binary(Op::Or, result, term)
    })
}
