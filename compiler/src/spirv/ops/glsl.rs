//! The GLSL.std.450 instruction set.

use super::convert::{bits_from, pack};
use super::floats::{Floats, Mode};
use super::integers::Integers;
use crate::ir::{Float, Op, Relation, Sign, Value};
use crate::spirv::Translator;
use crate::spirv::memory::access::Hints;
use crate::spirv::module::binary::nth;
use crate::spirv::module::types::Scalar;
use crate::spirv::module::values::{Components, Computation};
use crate::spirv::refusal::{Result, ensure, unsupported_enumerant};
use ::spirv::GlslStd450Op::{self as Glsl, *};
use smallvec::smallvec;
use std::f64::consts::PI;

impl Translator<'_> {
    pub fn glsl(&mut self, c: Computation, number: u32) -> Result<()> {
        let op = Glsl::from_u32(number);
        let usable = op.filter(|&op| op != IMix);
        let op = usable.ok_or_else(|| unsupported_enumerant("GLSL.std.450 instruction", op, number))?;
        match op {
            SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb | FindSMsb | FindUMsb => {
                self.glsl_integer(c, op)
            }
            Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract => self.geometry(c, op),
            Modf | ModfStruct | Frexp | FrexpStruct => self.split_float(c, op),
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => self.pack(c, op),
            UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => self.unpack(c, op),
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => self.interpolate_at(c, op),
            PackDouble2x32 | UnpackDouble2x32 => self.bitcast(c),
            _ => self.glsl_float(c, op),
        }
    }

    fn glsl_integer(&mut self, c: Computation, op: Glsl) -> Result<()> {
        let (shape, result) = (self.operand_shape(c, 0)?.integers()?, self.integer_shape(c.ty)?.scalar);
        let sign = if matches!(op, UMin | UMax | UClamp | FindUMsb) { Sign::Unsigned } else { Sign::Signed };
        let scalar = shape.scalar;
        match op {
            SAbs => self.each(c, shape, |out, [x]| Integers::new(out, scalar).abs(x)),
            SSign => self.each(c, shape, |out, [x]| Integers::new(out, scalar).signum(x)),
            UMin | SMin => self.each(c, shape, |out, [a, b]| Integers::new(out, scalar).min(sign, a, b)),
            UMax | SMax => self.each(c, shape, |out, [a, b]| Integers::new(out, scalar).max(sign, a, b)),
            UClamp | SClamp => self.each(c, shape, |out, [x, low, high]| {
                let at_least = Integers::new(out, scalar).max(sign, x, low);
                Integers::new(out, scalar).min(sign, at_least, high)
            }),
            _ => self.each(c, shape, |out, [x]| {
                let mut integers = Integers::new(out, scalar);
                let place = if op == FindILsb { integers.lowest_bit(x) } else { integers.highest_bit(sign, x) };
                Integers::new(out, Scalar::I32).resize(Sign::Signed, place, result)
            }),
        }
    }

    fn glsl_float(&mut self, c: Computation, op: Glsl) -> Result<()> {
        let shape = self.shape(c.ty)?;
        let mode = self.float_mode(c.id, shape.scalar)?;
        let transcendental = (Sin as u32..=Log2 as u32).contains(&(op as u32));
        ensure(!transcendental || mode.float != Float::F64, "this function takes 16- and 32-bit floats only")?;
        match op {
            Determinant => {
                let determinant = self.square_matrix(c)?.determinant(&mut mode.on(self.out));
                self.define(c, &[determinant])
            }
            MatrixInverse => {
                let inverse = self.square_matrix(c)?.inverse(&mut mode.on(self.out));
                self.define(c, &inverse)
            }
            Ldexp => {
                let exponents = self.operand_shape(c, 1)?.integers()?;
                self.each_of(c, [shape, exponents], |out, [x, exponent]| {
                    ldexp(&mut mode.on(out), x, exponent, exponents.scalar)
                })
            }
            Pow => {
                let is_constant = self.ids.slot(nth(c.args, 1)?).is_constant;
                self.each(c, shape, |out, [x, y]| mode.on(out).pow(x, y, is_constant))
            }
            Atan2 | FMin | NMin | FMax | NMax | Step => {
                self.each(c, shape, |out, operands| binary(&mut mode.on(out), op, operands))
            }
            FClamp | NClamp | FMix | SmoothStep | Fma => {
                self.each(c, shape, |out, operands| ternary(&mut mode.on(out), op, operands))
            }
            _ => self.each(c, shape, |out, [x]| unary(&mut mode.on(out), op, x)),
        }
    }

    fn geometry(&mut self, c: Computation, op: Glsl) -> Result<()> {
        let shape = self.operand_shape(c, 0)?;
        let mode = self.float_mode(c.id, shape.scalar)?;
        let a = self.components(c.args[0], shape)?;
        let b = if matches!(op, Length | Normalize) { a.clone() } else { self.components(nth(c.args, 1)?, shape)? };
        let pairs = a.iter().copied().zip(b.iter().copied());
        let result: Components = match op {
            Length => smallvec![length(&mut mode.on(self.out), &a)],
            Distance => {
                let mut floats = mode.on(self.out);
                let difference: Components = pairs.map(|(a, b)| floats.subtract(a, b)).collect();
                smallvec![length(&mut floats, &difference)]
            }
            Normalize => {
                let mut floats = mode.on(self.out);
                let square = floats.dot(&a, &a);
                let scale = floats.op(Op::Rsq, &[square]);
                a.iter().map(|&x| floats.multiply(x, scale)).collect()
            }
            Cross => {
                ensure(shape.len == 3, "a cross product takes three components")?;
                let mut floats = mode.on(self.out);
                let component = |(i, j): (usize, usize)| {
                    let product = floats.multiply(a[i], b[j]);
                    floats.multiply_subtract(a[j], b[i], product)
                };
                [(1, 2), (2, 0), (0, 1)].into_iter().map(component).collect()
            }
            FaceForward => {
                let reference = self.components(nth(c.args, 2)?, shape)?;
                let mut floats = mode.on(self.out);
                let cosine = floats.dot(&reference, &b);
                let facing = floats.compare_with(Relation::LT, cosine, 0.0);
                let component = |&x: &Value| {
                    let x = floats.flushed(x);
                    let negated = floats.negate(x);
                    floats.out.select(facing, x, negated)
                };
                a.iter().map(component).collect()
            }
            Reflect => {
                let mut floats = mode.on(self.out);
                let cosine = floats.dot(&a, &b);
                let scale = floats.with(Op::FMul, cosine, -2.0);
                pairs.map(|(incident, normal)| floats.multiply_add(scale, normal, incident)).collect()
            }
            _ => {
                let scalar = self.operand_shape(c, 2)?.scalar;
                let ratio = self.scalar(c.args[2], scalar)?;
                let ratio = self.float_mode(c.id, scalar)?.on(self.out).convert(ratio, mode.float);
                refract(&mut mode.on(self.out), &a, &b, ratio)
            }
        };
        self.define(c, &result)
    }

    /// `Modf` and `Frexp`, whose second results go into a structure or through a pointer.
    fn split_float(&mut self, c: Computation, op: Glsl) -> Result<()> {
        let shape = self.operand_shape(c, 0)?;
        let mode = self.float_mode(c.id, shape.scalar)?;
        let pointer = if matches!(op, Modf | Frexp) { Some(self.pointer(nth(c.args, 1)?)?) } else { None };
        let second_member = self.types.members(c.ty).get(1).map_or(c.ty, |member| member.ty);
        let second_shape = self.shape(pointer.map_or(second_member, |pointer| pointer.pointee))?;
        let (mut firsts, mut seconds) = (Components::new(), Components::new());
        for x in self.components(c.args[0], shape)? {
            let mut floats = mode.on(self.out);
            let [first, second] = if matches!(op, Modf | ModfStruct) {
                ensure(second_shape == shape, "the whole part has another type")?;
                floats.split_fraction(x)
            } else {
                ensure(second_shape.integers()?.len == shape.len, "the exponent has another number of components")?;
                let mantissa = floats.at_least_single([x], |floats, x| floats.op(Op::FrexpMantissa, &x));
                let wide = floats.widen(x);
                let exponent = floats.widened().op(Op::FrexpExponent, &[wide]);
                [mantissa, Integers::new(self.out, Scalar::I32).resize(Sign::Signed, exponent, second_shape.scalar)]
            };
            firsts.push(first);
            seconds.push(second);
        }
        if let Some(pointer) = pointer {
            let mark = self.mark();
            self.ids.scalars.extend(seconds);
            self.write(pointer, mark, Hints::default())?;
        } else {
            firsts.extend(seconds);
        }
        self.define(c, &firsts)
    }

    fn pack(&mut self, c: Computation, op: Glsl) -> Result<()> {
        let (bits, sign) = packed_format(op);
        let mut parts = self.components(nth(c.args, 0)?, Scalar::F32.times(32 / bits))?;
        let mut floats = Mode::F32.on(self.out);
        for part in &mut parts {
            *part = match sign {
                None => floats.convert(*part, Float::F16),
                Some(sign) => {
                    let clamped = floats.clamp(*part, if sign == Sign::Signed { -1.0 } else { 0.0 }, 1.0);
                    let scaled = floats.with(Op::FMul, clamped, largest(bits, sign));
                    let rounded = floats.op(Op::RoundEven, &[scaled]);
                    floats.op(Op::FToS, &[rounded])
                }
            };
        }
        let packed = pack(self.out, &parts, bits);
        self.define(c, &[packed])
    }

    fn unpack(&mut self, c: Computation, op: Glsl) -> Result<()> {
        let (bits, sign) = packed_format(op);
        let packed = self.scalar(nth(c.args, 0)?, Scalar::I32)?;
        let mut floats = Mode::F32.on(self.out);
        let part = |offset: u32| {
            let Some(sign) = sign else {
                let half = bits_from(floats.out, packed, offset);
                return floats.out.op(Op::FConvert(Float::F16, Float::F32), &[half]);
            };
            let integer = floats.out.field(sign, packed, offset, bits);
            let number = floats.op(if sign == Sign::Signed { Op::SToF } else { Op::UToF }, &[integer]);
            let scaled = floats.with(Op::FMul, number, 1.0 / largest(bits, sign));
            if sign == Sign::Signed { floats.with(Op::FMax, scaled, -1.0) } else { scaled }
        };
        let parts: Components = (0..32).step_by(bits as usize).map(part).collect();
        self.define(c, &parts)
    }
}

/// The bits of each component, and its sign if it is a normalized integer rather than a float.
fn packed_format(op: Glsl) -> (u32, Option<Sign>) {
    match op {
        PackSnorm4x8 | UnpackSnorm4x8 => (8, Some(Sign::Signed)),
        PackUnorm4x8 | UnpackUnorm4x8 => (8, Some(Sign::Unsigned)),
        PackSnorm2x16 | UnpackSnorm2x16 => (16, Some(Sign::Signed)),
        PackUnorm2x16 | UnpackUnorm2x16 => (16, Some(Sign::Unsigned)),
        _ => (16, None),
    }
}

fn largest(bits: u32, sign: Sign) -> f64 {
    f64::from((1 << (bits - u32::from(sign == Sign::Signed))) - 1)
}

fn unary(floats: &mut Floats, op: Glsl, x: Value) -> Value {
    match op {
        Round | RoundEven => floats.op(Op::RoundEven, &[x]),
        Trunc => floats.op(Op::Trunc, &[x]),
        Floor => floats.op(Op::Floor, &[x]),
        Ceil => floats.op(Op::Ceil, &[x]),
        FAbs => length(floats, &[x]),
        FSign => floats.signum(x),
        Fract => {
            let whole = floats.op(Op::Floor, &[x]);
            floats.subtract(x, whole)
        }
        Radians => floats.with(Op::FMul, x, PI / 180.0),
        Degrees => floats.with(Op::FMul, x, 180.0 / PI),
        Sin => floats.op(Op::Sin, &[x]),
        Cos => floats.op(Op::Cos, &[x]),
        Exp => floats.exp(x),
        Log => floats.log(x),
        Exp2 => floats.op(Op::Exp2, &[x]),
        Log2 => floats.op(Op::Log2, &[x]),
        Sqrt => floats.op(Op::Sqrt, &[x]),
        InverseSqrt => floats.op(Op::Rsq, &[x]),
        _ => floats.at_least_single([x], |floats, [x]| trigonometric(floats, op, x)),
    }
}

fn trigonometric(floats: &mut Floats, op: Glsl, x: Value) -> Value {
    match op {
        Tan => {
            let terms = [floats.op(Op::Sin, &[x]), floats.op(Op::Cos, &[x])];
            floats.op(Op::FDiv, &terms)
        }
        Asin => floats.asin(x),
        Acos => floats.acos(x),
        Atan => {
            let one = floats.constant(1.0);
            floats.atan2(x, one)
        }
        Sinh => floats.hyperbolic(x, -1.0),
        Cosh => floats.hyperbolic(x, 1.0),
        Tanh => floats.tanh(x),
        Asinh => {
            let magnitude = floats.abs(x);
            let area = floats.area(magnitude, 1.0);
            floats.with_sign_of(area, x)
        }
        Acosh => floats.area(x, -1.0),
        _ => floats.atanh(x),
    }
}

fn binary(floats: &mut Floats, op: Glsl, [a, b]: [Value; 2]) -> Value {
    match op {
        Atan2 => floats.at_least_single([a, b], |floats, [y, x]| floats.atan2(y, x)),
        FMin | NMin => floats.op(Op::FMin, &[a, b]),
        FMax | NMax => floats.op(Op::FMax, &[a, b]),
        _ => {
            let (below, zero, one) = (floats.compare(Relation::LT, b, a), floats.constant(0.0), floats.constant(1.0));
            floats.out.select(below, zero, one)
        }
    }
}

fn ternary(floats: &mut Floats, op: Glsl, [a, b, c]: [Value; 3]) -> Value {
    match op {
        Fma => floats.op(Op::Fma, &[a, b, c]),
        FClamp | NClamp => {
            let at_least = floats.op(Op::FMax, &[a, b]);
            floats.op(Op::FMin, &[at_least, c])
        }
        FMix => floats.mix(a, b, c),
        _ => {
            let terms = [floats.subtract(c, a), floats.subtract(b, a)];
            let ratio = floats.op(Op::FDiv, &terms);
            let (t, slope, three) = (floats.clamp(ratio, 0.0, 1.0), floats.constant(-2.0), floats.constant(3.0));
            let (square, factor) = (floats.multiply(t, t), floats.multiply_add(t, slope, three));
            floats.multiply(square, factor)
        }
    }
}

fn ldexp(floats: &mut Floats, x: Value, mut exponent: Value, scalar: Scalar) -> Value {
    if scalar == Scalar::I64 {
        let [least, most] = [i32::MIN, i32::MAX].map(|limit| floats.out.u64(i64::from(limit) as u64));
        let mut integers = Integers::new(floats.out, scalar);
        exponent = integers.max(Sign::Signed, exponent, least);
        exponent = integers.min(Sign::Signed, exponent, most);
    }
    let exponent = Integers::new(floats.out, scalar).resize(Sign::Signed, exponent, Scalar::I32);
    floats.at_least_single([x], |floats, [x]| floats.op(Op::Ldexp, &[x, exponent]))
}

fn length(floats: &mut Floats, vector: &[Value]) -> Value {
    if let [only] = vector {
        let only = floats.flushed(*only);
        return floats.abs(only);
    }
    let square = floats.dot(vector, vector);
    floats.op(Op::Sqrt, &[square])
}

fn refract(floats: &mut Floats, incident: &[Value], normal: &[Value], ratio: Value) -> Components {
    let (cosine, zero, one) = (floats.dot(normal, incident), floats.constant(0.0), floats.constant(1.0));
    let (sine_squared, ratio_squared) = (floats.multiply_subtract(cosine, cosine, one), floats.multiply(ratio, ratio));
    let k = floats.multiply_subtract(ratio_squared, sine_squared, one);
    let (reflected, root) = (floats.compare_with(Relation::LT, k, 0.0), floats.op(Op::Sqrt, &[k]));
    let scale = floats.multiply_add(ratio, cosine, root);
    let component = |(&incident, &normal): (&Value, &Value)| {
        let along = floats.multiply(ratio, incident);
        let value = floats.multiply_subtract(scale, normal, along);
        floats.out.select(reflected, zero, value)
    };
    incident.iter().zip(normal).map(component).collect()
}
