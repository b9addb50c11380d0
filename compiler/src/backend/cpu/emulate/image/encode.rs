//! From four components to a texel's bytes. Stores ignore the channel selects.

use super::Texel;
use super::decode::bits_short_of_half;
use super::tables::{Channel, Coding, Shortcut};
use super::view::View;
use crate::ir::Float::{F16, F32};
use crate::ir::{Builder, Op, Relation, Value};

/// Writes a texel that is inside the view.
pub fn write(out: &mut Builder, view: &View, offset: Value, texel: Texel) {
    let shortcut = view.format.shortcut(out, view.selects);
    out.cases(shortcut, &Shortcut::ALL, &|out, shortcut| {
        match shortcut {
            Shortcut::R32 => view.store(out, offset, 4, &texel),
            Shortcut::Rgba32 => view.store(out, offset, 16, &texel),
            Shortcut::Rgba8Unorm => {
                let largest = out.u32(255);
                let word = texel.into_iter().rfold(Value::ZERO, |word, component| {
                    let byte = normalized(out, component, 0.0, largest);
                    let moved = out.binary(Op::Shl, word, 8);
                    out.binary(Op::Or, moved, byte)
                });
                view.store(out, offset, 4, &[word]);
            }
            Shortcut::Rgba16Float => {
                let halves = texel.map(|component| out.unary(Op::FConvert(F32, F16), component));
                let words = [out.op(Op::Pack16, &halves[..2]), out.op(Op::Pack16, &halves[2..])];
                view.store(out, offset, 8, &words);
            }
            Shortcut::None => write_by_table(out, view, offset, texel),
        }
        []
    });
}

fn write_by_table(out: &mut Builder, view: &View, offset: Value, texel: Texel) {
    let count = out.u32(4);
    let words = out.rounds(count, [Value::ZERO; 4], |out, component, words| {
        let channel = view.format.channel(out, component);
        let number = out.pick(&texel, component);
        let bits = encode(out, &channel, number);
        let placed = out.binary(Op::Shl, bits, channel.offset);
        std::array::from_fn(|n| {
            let is_here = out.unsigned_is(channel.dword, Relation::EQ, n as u32);
            let added = out.choose(is_here, placed, 0);
            out.binary(Op::Or, words[n], added)
        })
    });
    out.cases(view.format.size_log2, &[2u8, 0, 1, 3, 4], &|out, size| {
        view.store(out, offset, 1 << size, &words);
        []
    });
}

/// A channel's bits. Numbers that do not fit saturate, as on the GPU.
fn encode(out: &mut Builder, channel: &Channel, number: Value) -> Value {
    use Coding::*;
    let spare = out.binary(Op::ISub, 32, channel.width);
    let mask = out.binary(Op::LShr, u32::MAX, spare);
    let largest_signed = out.binary(Op::LShr, mask, 1);
    let [bits] = out.cases(channel.coding, &[Unorm, Uint, SmallFloat, Sint, Snorm, Missing], &|out, coding| {
        [match coding {
            Uint => out.binary(Op::UMin, number, mask),
            Sint => {
                let least = out.not(largest_signed);
                out.clamp_signed(number, least, largest_signed)
            }
            Unorm => normalized(out, number, 0.0, mask),
            Snorm => {
                let is_number = out.float_is(number, Relation::ORDERED, number);
                let number = out.choose(is_number, number, 0.0);
                normalized(out, number, -1.0, largest_signed)
            }
            SmallFloat => small_float(out, channel, number),
            // No format with the last two can be written.
            Missing | Srgb | Mantissa => Value::ZERO,
        }]
    });
    out.binary(Op::And, bits, mask)
}

fn normalized(out: &mut Builder, number: Value, least: f32, largest: Value) -> Value {
    let clamped = out.clamp_float(number, least, 1.0);
    let scale = out.unary(Op::SToF(F32), largest);
    let scaled = out.fmul(clamped, scale);
    let rounded = out.unary(Op::RoundEven(F32), scaled);
    out.unary(Op::FToS(F32), rounded)
}

fn small_float(out: &mut Builder, channel: &Channel, number: Value) -> Value {
    // The unsigned floats take negative numbers as zero, and keep finite ones finite.
    let clamped = out.clamp_float(number, 0.0, half::f16::MAX.to_f32());
    let is_unsigned = out.unsigned_is(channel.width, Relation::LT, 16);
    let is_finite = out.float_is(number, Relation::LT, f32::INFINITY);
    let clamps = out.binary(Op::And, is_unsigned, is_finite);
    let number = out.select(clamps, clamped, number);
    let half = out.unary(Op::FConvert(F32, F16), number);
    let dropped = bits_short_of_half(out, channel);
    out.binary(Op::LShr, half, dropped)
}
