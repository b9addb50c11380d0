//! The core arithmetic, bit, logical and comparison instructions.

use super::convert::pack;
use super::integers::Integers;
use crate::ir::{Flags, Inst, Op, Relation, Sign, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::{nth, take};
use crate::spirv::module::types::{Scalar, TypeId};
use crate::spirv::module::values::{Components, Computation, Numbers};
use crate::spirv::refusal::{Result, ensure};
use ::spirv::Op as Spv;
use Sign::{Signed, Unsigned};

impl Translator<'_> {
    #[inline]
    pub fn integer_shape(&self, ty: TypeId) -> Result<Numbers> {
        self.shape(ty)?.integers()
    }

    /// The shape of operand `n`.
    #[inline]
    pub fn operand_shape(&mut self, c: Computation, n: usize) -> Result<Numbers> {
        Ok(self.numbers(nth(c.args, n)?)?.1)
    }

    /// An integer of any width as a `B32`.
    #[inline]
    pub fn index(&mut self, id: u32, sign: Sign) -> Result<Value> {
        let (value, scalar) = self.integer(id)?;
        Ok(Integers::new(self.out, scalar).resize(sign, value, Scalar::I32))
    }

    pub fn integer_binary(&mut self, c: Computation) -> Result<()> {
        let shape = self.integer_shape(c.ty)?;
        let (op, sign) = match c.op {
            Spv::IAdd => (Op::IAdd, None),
            Spv::ISub => (Op::ISub, None),
            Spv::IMul => (Op::IMul, None),
            Spv::BitwiseAnd => (Op::And, None),
            Spv::BitwiseOr => (Op::Or, None),
            Spv::BitwiseXor => (Op::Xor, None),
            Spv::UDiv => (Op::UDiv, Some(Unsigned)),
            Spv::UMod => (Op::UMod, Some(Unsigned)),
            Spv::SDiv => (Op::SDiv, Some(Signed)),
            Spv::SRem => (Op::SRem, Some(Signed)),
            _ => return self.each(c, shape, |out, [a, b]| Integers::new(out, shape.scalar).modulo(a, b)),
        };
        self.each(c, shape, |out, operands: [_; 2]| {
            let extend = |sign| operands.map(|operand| Integers::new(out, shape.scalar).extend(sign, operand));
            let operands = sign.map_or(operands, extend);
            out.emit(Inst::new(op, shape.scalar.ty(), &operands))
        })
    }

    pub fn integer_unary(&mut self, c: Computation) -> Result<()> {
        let (result, shape) = (self.integer_shape(c.ty)?, self.operand_shape(c, 0)?.integers()?);
        self.each(c, shape, |out, [value]| match c.op {
            Spv::Not => out.not(value),
            Spv::SNegate => Integers::new(out, shape.scalar).negate(value),
            Spv::BitReverse => Integers::new(out, shape.scalar).reverse(value),
            _ => {
                let count = Integers::new(out, shape.scalar).count_ones(value);
                Integers::new(out, Scalar::I32).resize(Unsigned, count, result.scalar)
            }
        })
    }

    pub fn shift(&mut self, c: Computation) -> Result<()> {
        let (shape, counts) = (self.integer_shape(c.ty)?, self.operand_shape(c, 1)?.integers()?);
        self.each_of(c, [shape, shape.of(counts.scalar)], |out, [value, count]| {
            let count = Integers::new(out, counts.scalar).resize(Unsigned, count, Scalar::I32);
            let (op, value) = match c.op {
                Spv::ShiftLeftLogical => (Op::Shl, value),
                Spv::ShiftRightLogical => (Op::LShr, Integers::new(out, shape.scalar).extend(Unsigned, value)),
                _ => (Op::AShr, Integers::new(out, shape.scalar).extend(Signed, value)),
            };
            out.emit(Inst::new(op, shape.scalar.ty(), &[value, count]))
        })
    }

    pub fn bit_field(&mut self, c: Computation) -> Result<()> {
        let shape = self.integer_shape(c.ty)?;
        let inserts = c.op == Spv::BitFieldInsert;
        let [_, offset, count] = take(c.args.get(usize::from(inserts)..).unwrap_or_default())?;
        let (offset, count) = (self.index(offset, Unsigned)?, self.index(count, Unsigned)?);
        if inserts {
            return self.each(c, shape, |out, [base, field]| {
                Integers::new(out, shape.scalar).insert_field(base, field, offset, count)
            });
        }
        let sign = if c.op == Spv::BitFieldSExtract { Signed } else { Unsigned };
        self.each(c, shape, |out, [base]| Integers::new(out, shape.scalar).extract_field(sign, base, offset, count))
    }

    /// The instructions whose result is a structure of low halves and high halves.
    pub fn extended_arithmetic(&mut self, c: Computation) -> Result<()> {
        let ([a, b], shape) = (take(c.args)?, self.operand_shape(c, 0)?.integers()?);
        let (a, b) = (self.components(a, shape)?, self.components(b, shape)?);
        let (mut lows, mut highs) = (Components::new(), Components::new());
        let [zero, one] = [0, 1].map(|bits| self.out.constant(shape.scalar.ty(), bits));
        let op = match c.op {
            Spv::IAddCarry => Op::IAdd,
            Spv::ISubBorrow => Op::ISub,
            _ => Op::IMul,
        };
        for (a, b) in a.into_iter().zip(b) {
            let low = self.out.op(op, &[a, b]);
            let mut integers = Integers::new(self.out, shape.scalar);
            lows.push(low);
            highs.push(if op == Op::IMul {
                integers.multiply_high(if c.op == Spv::SMulExtended { Signed } else { Unsigned }, a, b)
            } else {
                let wrapped = integers.compare(Unsigned, Relation::LT, if op == Op::IAdd { low } else { a }, b);
                self.out.select(wrapped, one, zero)
            });
        }
        lows.extend(highs);
        self.define(c, &lows)
    }

    pub fn integer_dot(&mut self, c: Computation) -> Result<()> {
        let (left, right) = match c.op {
            Spv::SDot | Spv::SDotAccSat => (Signed, Signed),
            Spv::UDot | Spv::UDotAccSat => (Unsigned, Unsigned),
            _ => (Signed, Unsigned),
        };
        let ([a, b], shape) = (take(c.args)?, self.operand_shape(c, 0)?.integers()?);
        let (a, b, result) = (self.components(a, shape)?, self.components(b, shape)?, self.integer_shape(c.ty)?.scalar);
        let mut sum = if shape == Scalar::I32.times(1) || shape == Scalar::I8.times(4) {
            let [a, b] = [a, b].map(|bytes| pack(self.out, &bytes, shape.scalar.bits()));
            let sum = self.out.op(Op::Dot4(left, right), &[a, b, Value::ZERO]);
            Integers::new(self.out, Scalar::I32).resize(left, sum, result)
        } else {
            let zero = self.out.constant(result.ty(), 0);
            a.into_iter().zip(b).fold(zero, |sum, (a, b)| {
                let mut integers = Integers::new(self.out, shape.scalar);
                let factors = [integers.resize(left, a, result), integers.resize(right, b, result)];
                let product = self.out.op(Op::IMul, &factors);
                self.out.op(Op::IAdd, &[sum, product])
            })
        };
        if matches!(c.op, Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat) {
            let accumulator = self.scalar(nth(c.args, 2)?, result)?;
            sum = Integers::new(self.out, result).add_saturating(left, accumulator, sum);
        }
        self.define(c, &[sum])
    }

    pub fn compare_integers(&mut self, c: Computation) -> Result<()> {
        let (sign, relation) = match c.op {
            Spv::IEqual => (Unsigned, Relation::EQ),
            Spv::INotEqual => (Unsigned, Relation::NE),
            Spv::ULessThan => (Unsigned, Relation::LT),
            Spv::ULessThanEqual => (Unsigned, Relation::LE),
            Spv::UGreaterThan => (Unsigned, Relation::GT),
            Spv::UGreaterThanEqual => (Unsigned, Relation::GE),
            Spv::SLessThan => (Signed, Relation::LT),
            Spv::SLessThanEqual => (Signed, Relation::LE),
            Spv::SGreaterThan => (Signed, Relation::GT),
            _ => (Signed, Relation::GE),
        };
        let shape = self.operand_shape(c, 0)?.integers()?;
        self.each(c, shape, |out, [a, b]| Integers::new(out, shape.scalar).compare(sign, relation, a, b))
    }

    pub fn logical(&mut self, c: Computation) -> Result<()> {
        let shape = self.operand_shape(c, 0)?;
        ensure(shape.scalar == Scalar::Bool, "the operands are not Boolean")?;
        let op = match c.op {
            Spv::LogicalNot => return self.each(c, shape, |out, [value]| out.not(value)),
            Spv::LogicalAnd | Spv::All => Op::And,
            Spv::LogicalOr | Spv::Any => Op::Or,
            _ => Op::Xor,
        };
        if matches!(c.op, Spv::Any | Spv::All) {
            let components = self.components(c.args[0], shape)?;
            let value = components[1..].iter().fold(components[0], |others, &next| self.out.op(op, &[others, next]));
            return self.define(c, &[value]);
        }
        self.each(c, shape, |out, [a, b]| {
            let value = out.op(op, &[a, b]);
            if c.op == Spv::LogicalEqual { out.not(value) } else { value }
        })
    }

    pub fn float_arithmetic(&mut self, c: Computation) -> Result<()> {
        let shape = self.shape(c.ty)?;
        let mode = self.float_mode(c.id, shape.scalar)?;
        let second = match c.op {
            Spv::FNegate => {
                return self.each(c, shape, |out, [value]| {
                    let mut floats = mode.on(out);
                    let value = floats.flushed(value);
                    floats.negate(value)
                });
            }
            Spv::FmaKHR => {
                return self
                    .each(c, shape, |out, terms: [_; 3]| out.op_with(Op::Fma(mode.float), &terms, Flags::EXACT));
            }
            Spv::FAdd | Spv::FSub if self.fuses_as_written(mode) => return self.sum_as_written(c, shape),
            Spv::VectorTimesScalar | Spv::MatrixTimesScalar => shape.scalar.times(1),
            _ => shape,
        };
        self.each_of(c, [shape, second], |out, [a, b]| match c.op {
            Spv::FAdd => mode.on(out).op(Op::FAdd, &[a, b]),
            Spv::FSub => mode.on(out).subtract(a, b),
            Spv::FDiv => mode.on(out).op(Op::FDiv, &[a, b]),
            Spv::FRem => mode.on(out).remainder(Op::Trunc, a, b),
            Spv::FMod => mode.on(out).remainder(Op::Floor, a, b),
            _ => mode.on(out).multiply(a, b),
        })?;
        let multiplies = matches!(c.op, Spv::FMul | Spv::VectorTimesScalar | Spv::MatrixTimesScalar);
        if multiplies && self.fuses_as_written(mode) { self.keep_factors(c, [shape, second]) } else { Ok(()) }
    }

    pub fn compare_floats(&mut self, c: Computation) -> Result<()> {
        let shape = self.operand_shape(c, 0)?;
        let mode = self.float_mode(c.id, shape.scalar)?;
        let relation = match c.op {
            Spv::IsNan => return self.each(c, shape, |out, [x]| mode.on(out).compare(Relation::UNORDERED, x, x)),
            Spv::IsInf => {
                return self.each(c, shape, |out, [x]| {
                    let magnitude = mode.on(out).abs(x);
                    mode.on(out).compare_with(Relation::EQ, magnitude, f64::INFINITY)
                });
            }
            Spv::FOrdEqual => Relation::EQ,
            Spv::FOrdNotEqual => Relation::NE,
            Spv::FOrdLessThan => Relation::LT,
            Spv::FOrdLessThanEqual => Relation::LE,
            Spv::FOrdGreaterThan => Relation::GT,
            Spv::FOrdGreaterThanEqual => Relation::GE,
            Spv::FUnordEqual => Relation::EQ.or_unordered(),
            Spv::FUnordNotEqual => Relation::NE.or_unordered(),
            Spv::FUnordLessThan => Relation::LT.or_unordered(),
            Spv::FUnordLessThanEqual => Relation::LE.or_unordered(),
            Spv::FUnordGreaterThan => Relation::GT.or_unordered(),
            _ => Relation::GE.or_unordered(),
        };
        self.each(c, shape, |out, [a, b]| mode.on(out).compare(relation, a, b))
    }
}
