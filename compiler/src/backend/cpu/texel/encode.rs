//! From a number to a channel's bits. Numbers that do not fit saturate, as on the GPU.

use super::{Channel, Coding, srgb};
use crate::backend::cpu::emulate::ROUNDER;
use crate::ir::Float::{F16, F32};
use crate::ir::{Builder, Op, Relation, Value};

/// `words`, in which the channel's bits are clear, with `number` in them.
pub fn insert(out: &mut Builder, channel: &Channel, number: Value, words: [Value; 4]) -> [Value; 4] {
    let (bits, mask) = bits(out, channel, number);
    // Above an unsigned step there is only an exponent, which a shift by a byte drops.
    let is_step =
        [Coding::Unorm, Coding::Srgb].map(|coding| Some(u32::from(coding).into())).contains(&out.bits(channel.coding));
    let is_shifted = out.bits(channel.offset).is_some_and(|offset| offset >= 8);
    let bits = if is_step && is_shifted { bits } else { out.binary(Op::And, bits, mask) };
    place(out, channel, bits, words)
}

/// `words` with `bits` added at the channel's place.
pub fn place(out: &mut Builder, channel: &Channel, bits: Value, words: [Value; 4]) -> [Value; 4] {
    let placed = out.binary(Op::Shl, bits, channel.offset);
    std::array::from_fn(|n| {
        let is_here = out.unsigned_is(channel.dword, Relation::EQ, n as u32);
        let added = out.choose(is_here, placed, 0);
        out.binary(Op::Or, words[n], added)
    })
}

/// Of a float that an integer can hold. It takes one instruction.
pub fn nearest_integer(out: &mut Builder, number: Value) -> Value {
    let rounded = out.unary(Op::RoundEven(F32), number);
    out.unary(Op::FToS(F32), rounded)
}

/// With the mask of those that count.
fn bits(out: &mut Builder, channel: &Channel, number: Value) -> (Value, Value) {
    use Coding::*;
    let spare = out.binary(Op::ISub, 32, channel.width);
    let mask = out.binary(Op::LShr, u32::MAX, spare);
    let largest_signed = out.binary(Op::LShr, mask, 1);
    let [bits] = out.cases(channel.coding, &[Unorm, Uint, SmallFloat, Sint, Snorm, Srgb, Missing], &|out, coding| {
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
            Srgb => {
                let encoded = srgb::from_linear(out, number);
                normalized(out, encoded, 0.0, mask)
            }
            // No format with the last three can be written.
            Missing | Mantissa | Uscaled | Sscaled => Value::ZERO,
        }]
    });
    (bits, mask)
}

/// The nearest step is in the low 16 bits.
fn normalized(out: &mut Builder, number: Value, least: f32, largest: Value) -> Value {
    let (clamped, scale) = (out.clamp_float(number, least, 1.0), out.unary(Op::SToF(F32), largest));
    out.fma(clamped, scale, if least < 0.0 { ROUNDER } else { (1 << 23) as f32 })
}

fn small_float(out: &mut Builder, channel: &Channel, number: Value) -> Value {
    // The unsigned floats take negative numbers as zero, and keep finite ones finite.
    let clamped = out.clamp_float(number, 0.0, half::f16::MAX.to_f32());
    let is_unsigned = out.unsigned_is(channel.width, Relation::LT, 16);
    let is_finite = out.float_is(number, Relation::LT, f32::INFINITY);
    let clamps = out.binary(Op::And, is_unsigned, is_finite);
    let number = out.select(clamps, clamped, number);
    let half = out.unary(Op::FConvert(F32, F16), number);
    let dropped = channel.bits_short_of_half(out);
    out.binary(Op::LShr, half, dropped)
}
