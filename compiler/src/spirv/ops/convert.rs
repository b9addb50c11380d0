//! Conversions between numbers, and casts of their bits.

use super::floats::{Floats, Mode};
use super::integers::Integers;
use crate::ir::{Builder, Float, Op, Relation, Sign, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::nth;
use crate::spirv::module::types::{Kind, Scalar, TypeId};
use crate::spirv::module::values::{Components, Computation, Numbers};
use crate::spirv::refusal::{Result, ensure, unsupported};
use ::spirv::{Op as Spv, StorageClass};

const TWO_TO_THE_32: f64 = 4_294_967_296.0;

impl Translator<'_> {
    pub fn convert(&mut self, c: Computation) -> Result<()> {
        let (from, to) = (self.operand_shape(c, 0)?, self.shape(c.ty)?);
        let signed = matches!(c.op, Spv::ConvertFToS | Spv::ConvertSToF | Spv::SConvert);
        let sign = if signed { Sign::Signed } else { Sign::Unsigned };
        let mode_truncates = to.scalar.float().is_some_and(|float| self.out.info.truncates[float as usize]);
        let truncates = self.ids.slot(c.id).truncates.unwrap_or(mode_truncates);
        match c.op {
            _ if truncates != mode_truncates && (mode_truncates || c.op != Spv::FConvert) => {
                Err(unsupported("on this conversion, a rounding mode other than the shader's"))
            }
            Spv::UConvert | Spv::SConvert => {
                let (from, to) = (from.integers()?, to.integers()?);
                self.each(c, from, |out, [value]| Integers::new(out, from.scalar).resize(sign, value, to.scalar))
            }
            Spv::ConvertFToU | Spv::ConvertFToS => {
                let (mode, to) = (self.float_mode(c.id, from.scalar)?, to.integers()?);
                self.each(c, from, |out, [value]| to_integer(&mut mode.on(out), value, sign, to.scalar))
            }
            Spv::ConvertUToF | Spv::ConvertSToF => {
                let (from, mode) = (from.integers()?, self.float_mode(c.id, to.scalar)?);
                self.each(c, from, |out, [value]| {
                    mode.on(out).at_least_single([], |floats, []| from_integer(floats, value, sign, from.scalar))
                })
            }
            Spv::FConvert => {
                let (mode, to) = (self.float_mode(c.id, from.scalar)?, self.float_mode(c.id, to.scalar)?);
                self.each(c, from, |out, [value]| {
                    let mut floats = mode.on(out);
                    if truncates {
                        floats.convert_toward_zero(value, to.float)
                    } else {
                        floats.convert(value, to.float)
                    }
                })
            }
            _ => self.each(c, from.of(Scalar::F32), |out, [value]| quantize(out, value)),
        }
    }

    /// The shape of numbers, or of a physical pointer's address.
    fn bit_shape(&self, ty: TypeId) -> Result<Numbers> {
        match self.types[ty].kind {
            Kind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => Ok(Scalar::I64.times(1)),
            _ => self.shape(ty),
        }
    }

    pub fn convert_address(&mut self, c: Computation) -> Result<()> {
        let operand = self.operand(nth(c.args, 0)?)?;
        let (from, to) = (self.bit_shape(operand.ty)?.integers()?, self.bit_shape(c.ty)?.integers()?);
        let value = self.part(operand, 0);
        let value = Integers::new(self.out, from.scalar).resize(Sign::Unsigned, value, to.scalar);
        self.define(c, &[value])
    }

    pub fn bitcast(&mut self, c: Computation) -> Result<()> {
        let operand = self.operand(nth(c.args, 0)?)?;
        let (from, to) = (self.bit_shape(operand.ty)?, self.bit_shape(c.ty)?);
        let (from_bits, to_bits) = (from.scalar.bits(), to.scalar.bits());
        let numeric = from.scalar != Scalar::Bool && to.scalar != Scalar::Bool;
        ensure(numeric && from_bits * from.len == to_bits * to.len, "the types are not numbers of equal size")?;
        if from_bits == to_bits {
            return self.define_as(c, operand.at, operand.len);
        }
        let (source, mut result) = (self.parts(operand), Components::new());
        if from_bits < to_bits {
            result.extend(source.chunks((to_bits / from_bits) as usize).map(|parts| pack(self.out, parts, from_bits)));
        } else {
            for value in source {
                result
                    .extend((0..from_bits).step_by(to_bits as usize).map(|offset| bits_from(self.out, value, offset)));
            }
        }
        self.define(c, &result)
    }
}

impl Floats<'_> {
    pub fn convert(&mut self, value: Value, to: Float) -> Value {
        let (from, value) = match (self.float, to) {
            (from, to) if from == to => return value,
            (Float::F16, Float::F64) => (Float::F32, self.widen(value)),
            (Float::F64, Float::F16) => (Float::F32, self.round_to_odd(value)),
            (from, _) => (from, value),
        };
        self.out.op_with(Op::FConvert(from, to), &[value], self.flags)
    }

    /// Widens again what was narrowed to `through`.
    fn round_trip(&mut self, converted: Value, through: Float) -> Value {
        Mode { float: through, flags: self.flags }.on(self.out).convert(converted, self.float)
    }

    pub fn convert_toward_zero(&mut self, value: Value, to: Float) -> Value {
        let nearest = self.convert(value, to);
        if to as u8 >= self.float as u8 {
            return nearest;
        }
        let [rounded, exact] = [self.round_trip(nearest, to), value].map(|value| self.abs(value));
        let (too_far, nearer) = (self.compare(Relation::GT, rounded, exact), self.out.op_imm(Op::ISub, nearest, 1));
        let truncated = self.out.select(too_far, nearer, nearest);
        Mode { float: to, flags: self.flags }.on(self.out).flushed(truncated)
    }

    /// Narrows a double so that narrowing it again rounds as a single step would.
    fn round_to_odd(&mut self, value: Value) -> Value {
        let truncated = self.convert_toward_zero(value, Float::F32);
        let back = self.round_trip(truncated, Float::F32);
        let (inexact, odd) = (self.compare(Relation::NE, back, value), self.out.op_imm(Op::Or, truncated, 1));
        self.out.select(inexact, odd, truncated)
    }
}

/// Joins 1, 2, 4 or 8 numbers of `bits` each, the first lowest.
pub fn pack(out: &mut Builder, parts: &[Value], bits: u32) -> Value {
    if let [only] = parts {
        return *only;
    }
    let (low, high) = parts.split_at(parts.len() / 2);
    let half_bits = bits * low.len() as u32;
    let [low, high] = [low, high].map(|half| pack(out, half, bits));
    match half_bits {
        32 => out.op(Op::Pack64, &[low, high]),
        16 => out.op(Op::Pack16, &[low, high]),
        _ => {
            let bytes = [out.field(Sign::Unsigned, low, 0, 8), out.op_imm(Op::Shl, high, 8)];
            out.op(Op::Or, &bytes)
        }
    }
}

/// The bits of `value` from `offset` to the end of that dword.
pub fn bits_from(out: &mut Builder, mut value: Value, offset: u32) -> Value {
    if out.ty(value) == Ty::B64 {
        value = out.op(if offset < 32 { Op::Lo } else { Op::Hi }, &[value]);
    }
    out.op_imm(Op::LShr, value, (offset % 32).into())
}

fn to_integer(floats: &mut Floats, value: Value, sign: Sign, to: Scalar) -> Value {
    let value = floats.widen(value);
    let mut floats = floats.widened();
    if to != Scalar::I64 {
        return floats.op(if sign == Sign::Signed { Op::FToS } else { Op::FToU }, &[value]);
    }
    // Each step is exact: it scales by a power of two, or removes leading bits.
    let magnitude = floats.abs(value);
    let scaled = floats.with(Op::FMul, magnitude, 1.0 / TWO_TO_THE_32);
    let (high, unit) = (floats.op(Op::Floor, &[scaled]), floats.constant(-TWO_TO_THE_32));
    let low = floats.op(Op::Fma, &[high, unit, magnitude]);
    let halves = [low, high].map(|half| floats.op(Op::FToU, &[half]));
    let whole = floats.out.op(Op::Pack64, &halves);
    if sign == Sign::Unsigned {
        return whole;
    }
    let (negative, negated) =
        (floats.compare_with(Relation::LT, value, 0.0), Integers::new(floats.out, to).negate(whole));
    floats.out.select(negative, negated, whole)
}

fn from_integer(floats: &mut Floats, value: Value, sign: Sign, from: Scalar) -> Value {
    let convert = if sign == Sign::Signed { Op::SToF } else { Op::UToF };
    if from != Scalar::I64 {
        let value = Integers::new(floats.out, from).extend(sign, value);
        return floats.op(convert, &[value]);
    }
    if floats.float == Float::F64 {
        let [low, high] = floats.out.halves(value);
        let operands = [floats.op(convert, &[high]), floats.constant(TWO_TO_THE_32), floats.op(Op::UToF, &[low])];
        return floats.op(Op::Fma, &operands);
    }
    // Keeps the top 32 bits, and in the lowest of them whether any other was set: one rounding.
    let out = &mut *floats.out;
    let magnitude = if sign == Sign::Signed { Integers::new(out, from).abs(value) } else { value };
    let high = out.op(Op::Hi, &[magnitude]);
    let zeros = out.op(Op::LeadingZeros, &[high]);
    let shift = out.op_imm(Op::UMin, zeros, 32);
    let normalized = out.op(Op::Shl, &[magnitude, shift]);
    let [rest, top] = out.halves(normalized);
    let sticky = out.op_imm(Op::UMin, rest, 1);
    let (top, width) = (out.op(Op::Or, &[top, sticky]), out.u32(32));
    let exponent = out.op(Op::ISub, &[width, shift]);
    let rounded = floats.op(Op::UToF, &[top]);
    let result = floats.op(Op::Ldexp, &[rounded, exponent]);
    if sign == Sign::Unsigned {
        return result;
    }
    let high = floats.out.op(Op::Hi, &[value]);
    floats.with_sign_of(result, high)
}

/// Rounds to what a normal `f16` can hold.
fn quantize(out: &mut Builder, value: Value) -> Value {
    const SMALLEST_NORMAL: f64 = 1.0 / 16384.0;
    let mut floats = Mode::F32.on(out);
    let (half, magnitude) = (floats.convert(value, Float::F16), floats.abs(value));
    let (tiny, zero) =
        (floats.compare_with(Relation::LT, magnitude, SMALLEST_NORMAL), floats.with_sign_of(Value::ZERO, value));
    let rounded = out.op(Op::FConvert(Float::F16, Float::F32), &[half]);
    out.select(tiny, zero, rounded)
}
