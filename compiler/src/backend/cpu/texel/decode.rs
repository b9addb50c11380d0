//! From a channel's bits to its number.

use super::{Channel, Coding, srgb};
use crate::ir::Float::{F16, F32};
use crate::ir::{Builder, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Exact,
    /// Enough for what is then filtered or blended.
    Approximate,
}

/// `words` are the texel's.
pub fn channel(out: &mut Builder, channel: &Channel, words: &[Value], precision: Precision) -> Value {
    use Coding::*;
    let word = out.pick(words, channel.dword);
    let spare = out.binary(Op::ISub, 32, channel.width);
    let above = out.binary(Op::ISub, spare, channel.offset);
    let at_top = out.binary(Op::Shl, word, above);
    let [unsigned, signed] = [Op::LShr, Op::AShr].map(|shift| out.binary(shift, at_top, spare));
    let float = |out: &mut Builder, integer: Value| out.unary(Op::SToF(F32), integer);
    let normalize = |out: &mut Builder, integer: Value, largest: i32| {
        let (number, largest) = (float(out, integer), out.binary(Op::LShr, largest, spare));
        match out.bits(largest) {
            Some(largest) if precision == Precision::Approximate && largest as f32 * (1.0 / largest as f32) == 1.0 => {
                out.fmul(number, 1.0 / largest as f32)
            }
            _ => fraction(out, number, largest),
        }
    };
    let codings = [Unorm, Uint, SmallFloat, Srgb, Sint, Snorm, Mantissa, Uscaled, Sscaled, Missing];
    out.cases(channel.coding, &codings, &|out, coding| {
        [match coding {
            Missing => Value::ZERO,
            Uint => unsigned,
            Sint => signed,
            Uscaled => float(out, unsigned),
            Sscaled => float(out, signed),
            Unorm => normalize(out, unsigned, -1),
            Snorm => {
                let number = normalize(out, signed, i32::MAX);
                out.binary(Op::FMax(F32), number, -1.0)
            }
            SmallFloat => {
                let dropped = channel.bits_short_of_half(out);
                let half = out.binary(Op::Shl, unsigned, dropped);
                out.unary(Op::FConvert(F16, F32), half)
            }
            Srgb if precision == Precision::Exact => srgb::look_up(out, unsigned),
            Srgb => srgb::to_linear(out, unsigned),
            Mantissa => {
                let exponent = out.binary(Op::LShr, word, 27);
                let biased = out.binary(Op::IAdd, exponent, 127 - 24);
                let (scale, mantissa) = (out.binary(Op::Shl, biased, 23), float(out, unsigned));
                out.fmul(mantissa, scale)
            }
        }]
    })[0]
}

/// A float over an integer.
pub fn fraction(out: &mut Builder, number: Value, largest: Value) -> Value {
    let Some(largest) = out.bits(largest) else {
        let largest = out.unary(Op::SToF(F32), largest);
        return out.binary(Op::FDiv(F32), number, largest);
    };
    // With the reciprocal in two parts, the product rounds as a division would.
    let reciprocal = 1.0 / largest as f64;
    let high = reciprocal as f32;
    let correction = out.fmul(number, (reciprocal - f64::from(high)) as f32);
    out.fma(number, high, correction)
}
