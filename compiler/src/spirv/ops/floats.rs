//! Float operations of one width, which know whether their arithmetic is exact.

use crate::ir::{Builder, Denormals, Flags, Float, Op, Relation, Value};
use crate::spirv::Translator;
use crate::spirv::module::types::Scalar;
use crate::spirv::refusal::{Result, invalid};

/// A width, and whether arithmetic is exact.
#[derive(Clone, Copy)]
pub struct Mode {
    pub float: Float,
    pub flags: Flags,
}

impl Mode {
    pub const F32: Self = Self { float: Float::F32, flags: Flags::NONE };

    #[inline]
    pub fn on(self, out: &mut Builder) -> Floats<'_> {
        Floats { out, float: self.float, flags: self.flags }
    }
}

impl Translator<'_> {
    /// How the result `id` is to be computed from floats of this type.
    #[inline]
    pub fn float_mode(&self, id: u32, scalar: Scalar) -> Result<Mode> {
        let float = scalar.float().ok_or_else(|| invalid(format_args!("floats are needed, not {scalar:?}")))?;
        Ok(Mode { float, flags: Flags::EXACT.when(self.module.exact[float as usize] || self.ids.slot(id).exact) })
    }
}

pub struct Floats<'b> {
    pub out: &'b mut Builder,
    pub float: Float,
    pub flags: Flags,
}

impl Floats<'_> {
    #[inline]
    pub fn op(&mut self, op: fn(Float) -> Op, operands: &[Value]) -> Value {
        self.out.op_with(op(self.float), operands, self.flags)
    }

    pub fn constant(&mut self, value: f64) -> Value {
        self.out.float(self.float, value)
    }

    /// `op` of a value and a constant.
    pub fn with(&mut self, op: fn(Float) -> Op, value: Value, constant: f64) -> Value {
        let constant = self.constant(constant);
        self.op(op, &[value, constant])
    }

    /// `value`, or zero if it is a denormal that the shader wants flushed: for the instructions that
    /// would otherwise only move its bits.
    pub fn flushed(&mut self, value: Value) -> Value {
        if self.out.info.denormals[self.float as usize] != Denormals::Flush {
            return value;
        }
        let one = self.constant(1.0);
        self.out.op_with(Op::FMul(self.float), &[value, one], Flags::EXACT)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        self.out.op(Op::FNeg(self.float), &[value])
    }

    pub fn abs(&mut self, value: Value) -> Value {
        self.out.op(Op::FAbs(self.float), &[value])
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        let negated = self.negate(b);
        self.op(Op::FAdd, &[a, negated])
    }

    /// `constant - value`.
    pub fn subtract_from(&mut self, constant: f64, value: Value) -> Value {
        let constant = self.constant(constant);
        self.subtract(constant, value)
    }

    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.op(Op::FMul, &[a, b])
    }

    /// `a * b + c`, fused unless the arithmetic is exact.
    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        if !self.flags.has(Flags::EXACT) {
            return self.op(Op::Fma, &[a, b, c]);
        }
        let product = self.multiply(a, b);
        self.op(Op::FAdd, &[product, c])
    }

    /// `c - a * b`.
    pub fn multiply_subtract(&mut self, a: Value, b: Value, c: Value) -> Value {
        let negated = self.negate(a);
        self.multiply_add(negated, b, c)
    }

    /// The sum of the pairs' products. There is at least one pair.
    pub fn sum_of_products(&mut self, pairs: impl Iterator<Item = (Value, Value)>) -> Value {
        pairs.fold(Value::NONE, |sum, (a, b)| match sum {
            Value::NONE => self.multiply(a, b),
            _ => self.multiply_add(a, b, sum),
        })
    }

    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        self.sum_of_products(a.iter().copied().zip(b.iter().copied()))
    }

    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        self.out.op(Op::FCmp(self.float, relation), &[a, b])
    }

    pub fn compare_with(&mut self, relation: Relation, value: Value, constant: f64) -> Value {
        let constant = self.constant(constant);
        self.compare(relation, value, constant)
    }

    pub fn clamp(&mut self, value: Value, low: f64, high: f64) -> Value {
        let at_least = self.with(Op::FMax, value, low);
        self.with(Op::FMin, at_least, high)
    }

    /// Unlike `a + t * (b - a)`, this gives each end exactly.
    pub fn mix(&mut self, a: Value, b: Value, t: Value) -> Value {
        // The shorter forms treat infinities and signed zeros differently from the definition.
        let rest = if self.flags.has(Flags::EXACT) {
            let weight = self.subtract_from(1.0, t);
            self.multiply(a, weight)
        } else if let Some(end) = self.end_chosen_by_step(a, b, t) {
            return end;
        } else {
            self.multiply_subtract(t, a, a)
        };
        self.multiply_add(t, b, rest)
    }

    fn end_chosen_by_step(&mut self, a: Value, b: Value, t: Value) -> Option<Value> {
        let [condition, then, otherwise] = self.out.args_of(t, Op::Select).filter(|_| self.out.info.may_look_back())?;
        let ends = [(self.constant(0.0), a), (self.constant(1.0), b)];
        let [then, otherwise] = [then, otherwise].map(|weight| ends.iter().find(|end| end.0 == weight));
        let chosen = self.out.select(condition, then?.1, otherwise?.1);
        Some(self.flushed(chosen))
    }

    /// `a - b * round(a / b)`.
    pub fn remainder(&mut self, round: fn(Float) -> Op, a: Value, b: Value) -> Value {
        let quotient = self.op(Op::FDiv, &[a, b]);
        let whole = self.op(round, &[quotient]);
        self.multiply_subtract(whole, b, a)
    }

    /// `magnitude`, whose sign bit is clear, with the sign of `source`.
    pub fn with_sign_of(&mut self, magnitude: Value, source: Value) -> Value {
        let sign = self.out.op_imm(Op::And, source, self.float.sign_bit());
        self.out.op(Op::Or, &[magnitude, sign])
    }

    pub fn signum(&mut self, value: Value) -> Value {
        let (one, value) = (self.constant(1.0), self.flushed(value));
        let (unit, nonzero) = (self.with_sign_of(one, value), self.compare_with(Relation::NE, value, 0.0));
        self.out.select(nonzero, unit, value)
    }

    /// The fraction and the whole part, both with the sign of `value`.
    pub fn split_fraction(&mut self, value: Value) -> [Value; 2] {
        let (whole, magnitude) = (self.op(Op::Trunc, &[value]), self.abs(value));
        let whole_magnitude = self.abs(whole);
        // An infinity has no fraction, and subtracting would give NaN.
        let (difference, zero) = (self.subtract(magnitude, whole_magnitude), self.constant(0.0));
        let infinite = self.compare_with(Relation::EQ, magnitude, f64::INFINITY);
        let fraction = self.out.select(infinite, zero, difference);
        [self.with_sign_of(fraction, value), whole]
    }

    /// The same mode, in 32 bits at least.
    pub fn widened(&mut self) -> Floats<'_> {
        let float = if self.float == Float::F16 { Float::F32 } else { self.float };
        Floats { out: self.out, float, flags: self.flags }
    }

    pub fn widen(&mut self, value: Value) -> Value {
        if self.float == Float::F16 { self.convert(value, Float::F32) } else { value }
    }

    /// Computes in 32 bits at least, for what 16 cannot hold or the IR lacks.
    pub fn at_least_single<const N: usize>(
        &mut self,
        operands: [Value; N],
        compute: impl FnOnce(&mut Floats, [Value; N]) -> Value,
    ) -> Value {
        let (float, operands) = (self.float, operands.map(|value| self.widen(value)));
        let mut wide = self.widened();
        let result = compute(&mut wide, operands);
        wide.convert(result, float)
    }
}
