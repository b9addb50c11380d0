//! From a texel's bytes to its four components, with the view's channel selects applied.

use super::Texel;
use super::tables::{Channel, Coding, Shortcut};
use super::view::{SELECT_X, View};
use crate::ir::Float::{F16, F32};
use crate::ir::{Builder, Op, Relation, Value};

/// Reads a texel that is inside the view.
pub fn read(out: &mut Builder, view: &View, offset: Value) -> Texel {
    let shortcut = view.format.shortcut(out, view.selects);
    out.cases(shortcut, &Shortcut::ALL, &|out, shortcut| match shortcut {
        Shortcut::R32 => [view.load(out, offset, 4)[0], Value::ZERO, Value::ZERO, view.format.one],
        Shortcut::Rgba32 => view.load(out, offset, 16),
        Shortcut::Rgba8Unorm => {
            let word = view.load(out, offset, 4)[0];
            [0, 8, 16, 24].map(|offset| unorm8(out, word, offset))
        }
        Shortcut::Rgba16Float => {
            let words = view.load(out, offset, 8);
            [0, 1, 2, 3].map(|n| {
                let half = out.binary(Op::LShr, words[n / 2], n as u32 % 2 * 16);
                out.unary(Op::FConvert(F16, F32), half)
            })
        }
        Shortcut::None => read_by_table(out, view, offset),
    })
}

/// A texel that has no memory behind it. `stored` gives the channel that a select names.
pub fn without_memory(out: &mut Builder, view: &View, stored: impl Fn(&mut Builder, Value) -> Value) -> Texel {
    [0, 1, 2, 3].map(|n| {
        let component = out.u32(n);
        let select = view.select(out, component);
        let (stored, constant) = (stored(out, select), constant(out, view, select));
        if stored == Value::ZERO {
            return constant;
        }
        let is_stored = out.unsigned_is(select, Relation::GE, SELECT_X);
        out.select(is_stored, stored, constant)
    })
}

/// What a select gives when it names no channel.
fn constant(out: &mut Builder, view: &View, select: Value) -> Value {
    let is_one = out.unsigned_is(select, Relation::EQ, 1);
    out.choose(is_one, view.format.one, 0)
}

fn unorm8(out: &mut Builder, word: Value, offset: u32) -> Value {
    // With 1/255 in two parts, the product rounds as a division would.
    const HIGH: f32 = 1.0 / 255.0;
    const LOW: f32 = (1.0 / 255.0 - HIGH as f64) as f32;
    let byte = out.unsigned_field(word, offset, 8);
    let number = out.unary(Op::SToF(F32), byte);
    let correction = out.fmul(number, LOW);
    out.fma(number, HIGH, correction)
}

fn read_by_table(out: &mut Builder, view: &View, offset: Value) -> Texel {
    let words = out.cases(view.format.size_log2, &[2u8, 0, 1, 3, 4], &|out, size| view.load(out, offset, 1 << size));
    let count = out.u32(4);
    out.rounds(count, [Value::ZERO; 4], |out, component, [_, red, green, blue]| {
        let select = view.select(out, component);
        let is_stored = out.unsigned_is(select, Relation::GE, SELECT_X);
        let stored = |out: &mut Builder| {
            let number = out.binary(Op::ISub, select, SELECT_X);
            let channel = view.format.channel(out, number);
            let word = out.pick(&words, channel.dword);
            [decode(out, view, &channel, word)]
        };
        let [latest] = out.if_else(is_stored, stored, |out| [constant(out, view, select)]);
        [red, green, blue, latest]
    })
}

fn decode(out: &mut Builder, view: &View, channel: &Channel, word: Value) -> Value {
    use Coding::*;
    let spare = out.binary(Op::ISub, 32, channel.width);
    let above = out.binary(Op::ISub, spare, channel.offset);
    let at_top = out.binary(Op::Shl, word, above);
    let unsigned = out.binary(Op::LShr, at_top, spare);
    let normalize = |out: &mut Builder, number: Value, largest: i32| {
        let largest = out.binary(Op::LShr, largest, spare);
        let [number, largest] = [number, largest].map(|integer| out.unary(Op::SToF(F32), integer));
        out.binary(Op::FDiv(F32), number, largest)
    };
    let codings = [Unorm, Uint, SmallFloat, Srgb, Sint, Snorm, Mantissa, Missing];
    out.cases(channel.coding, &codings, &|out, coding| {
        [match coding {
            Missing => Value::ZERO,
            Uint => unsigned,
            Sint => out.binary(Op::AShr, at_top, spare),
            Unorm => normalize(out, unsigned, -1),
            Snorm => {
                let signed = out.binary(Op::AShr, at_top, spare);
                let number = normalize(out, signed, i32::MAX);
                out.binary(Op::FMax(F32), number, -1.0)
            }
            SmallFloat => {
                let dropped = bits_short_of_half(out, channel);
                let half = out.binary(Op::Shl, unsigned, dropped);
                out.unary(Op::FConvert(F16, F32), half)
            }
            Srgb => view.format.srgb_to_linear(out, unsigned),
            Mantissa => {
                let exponent = out.binary(Op::LShr, word, 27);
                let biased = out.binary(Op::IAdd, exponent, 127 - 24);
                let scale = out.binary(Op::Shl, biased, 23);
                let mantissa = out.unary(Op::SToF(F32), unsigned);
                out.fmul(mantissa, scale)
            }
        }]
    })[0]
}

/// A 10- or 11-bit float is an `f16` without its sign and this many of its low bits.
pub fn bits_short_of_half(out: &mut Builder, channel: &Channel) -> Value {
    let short = out.binary(Op::ISub, 15, channel.width);
    out.binary(Op::SMax, short, 0)
}
