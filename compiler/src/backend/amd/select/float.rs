//! Floating point, which only the vector unit has. Signs and halves fold into source modifiers.

use super::Selector;
use super::integer::fused;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Mnemonic, flag};
use crate::backend::amd::operand::{self, ABS, HIGH, INVERSE_TAU, MIXED, NEG, Source, constant};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Denormals, Flags, Float, Inst, Op, Ty, Value, eval};

/// A conversion with more users than this is cheaper on its own, where they can be short or dual.
const MAX_MIXED_USES: u32 = 4;

/// The instruction for an operation that is just one.
fn plain(op: Op) -> Mnemonic {
    let (float, [half, single, double]) = match op {
        Op::FAdd(float) => (float, [v_add_f16, v_add_f32, v_add_f64]),
        Op::FMul(float) => (float, [v_mul_f16, v_mul_f32, v_mul_f64]),
        Op::Fma(float) => (float, [v_fma_f16, v_fma_f32, v_fma_f64]),
        Op::FMin(float) => (float, [v_min_f16, v_min_f32, v_min_f64]),
        Op::FMax(float) => (float, [v_max_f16, v_max_f32, v_max_f64]),
        Op::Floor(float) => (float, [v_floor_f16, v_floor_f32, v_floor_f64]),
        Op::Ceil(float) => (float, [v_ceil_f16, v_ceil_f32, v_ceil_f64]),
        Op::Trunc(float) => (float, [v_trunc_f16, v_trunc_f32, v_trunc_f64]),
        Op::RoundEven(float) => (float, [v_rndne_f16, v_rndne_f32, v_rndne_f64]),
        Op::Rcp(float) => (float, [v_rcp_f16, v_rcp_f32, v_rcp_f64]),
        Op::Rsq(float) => (float, [v_rsq_f16, v_rsq_f32, v_rsq_f64]),
        Op::Sqrt(float) => (float, [v_sqrt_f16, v_sqrt_f32, v_sqrt_f64]),
        Op::FConvert(Float::F32, to) => (to, [v_cvt_f16_f32, v_mov_b32, v_cvt_f64_f32]),
        Op::FConvert(from, _) => (from, [v_cvt_f32_f16, v_mov_b32, v_cvt_f32_f64]),
        _ => {
            let (is_single, [single, other]) = match op {
                Op::Exp2(float) => (float, [v_exp_f32, v_exp_f16]),
                Op::Log2(float) => (float, [v_log_f32, v_log_f16]),
                Op::Sin(float) => (float, [v_sin_f32, v_sin_f16]),
                Op::Cos(float) => (float, [v_cos_f32, v_cos_f16]),
                Op::Ldexp(float) => (float, [v_ldexp_f32, v_ldexp_f64]),
                Op::FrexpMantissa(float) => (float, [v_frexp_mant_f32, v_frexp_mant_f64]),
                Op::FrexpExponent(float) => (float, [v_frexp_exp_i32_f32, v_frexp_exp_i32_f64]),
                Op::FToS(float) => (float, [v_cvt_i32_f32, v_cvt_i32_f64]),
                Op::FToU(float) => (float, [v_cvt_u32_f32, v_cvt_u32_f64]),
                Op::SToF(float) => (float, [v_cvt_f32_i32, v_cvt_f64_i32]),
                Op::UToF(float) => (float, [v_cvt_f32_u32, v_cvt_f64_u32]),
                _ => unreachable!("`lower` leaves only what the machine has"),
            };
            return if is_single == Float::F32 { single } else { other };
        }
    };
    [half, single, double][float as usize]
}

impl Selector<'_> {
    pub(super) fn float(&mut self, inst: &Inst) -> Operand {
        let [a, b, _] = inst.args;
        let dwords = inst.ty.dwords();
        let Some(float) = inst.op.float_operands() else { return self.integer_to_float(inst) };
        let result = match inst.op {
            Op::FNeg(_) | Op::FAbs(_) => return self.change_sign(inst, float),
            Op::Ldexp(_) => {
                let sources = [self.float_source(a, float), self.source(b)];
                self.valu(plain(inst.op), dwords, &sources)
            }
            Op::Sin(_) | Op::Cos(_) => {
                let turns =
                    self.turns.filter(|known| known.0 == (a, float)).map(|known| known.1).unwrap_or_else(|| {
                        let radians = self.float_source(a, float);
                        self.valu(plain(Op::FMul(float)), 1, &[INVERSE_TAU, radians])
                    });
                self.turns = Some(((a, float), turns));
                self.valu(plain(inst.op), 1, &[turns])
            }
            _ => self.float_pattern(inst).unwrap_or_else(|| self.plain_float(inst, float, 0)),
        };
        // What follows from a uniform integer can run on the scalar unit.
        if matches!(inst.op, Op::FToS(_) | Op::FToU(_)) && !inst.is_divergent() {
            return self.salu(v_readfirstlane_b32, 1, &[result]);
        }
        result
    }

    /// Clamps to [0, 1], as part of the instruction that computes `value` if possible.
    fn clamp(&mut self, value: Value) -> Operand {
        let arithmetic =
            [Op::FAdd, Op::FMul, Op::Fma, Op::Rcp, Op::Rsq, Op::Sqrt, Op::Exp2, Op::Log2].map(|op| op(Float::F32));
        let own = self.absorbable(value).copied().filter(|inst| arithmetic.contains(&inst.op));
        self.plain_float(&own.unwrap_or(Inst::new(Op::FMax(Float::F32), Ty::B32, &[value; 2])), Float::F32, flag::CLAMP)
    }

    fn plain_float(&mut self, inst: &Inst, float: Float, flags: u8) -> Operand {
        let mut sources = self.float_sources(inst, float);
        if matches!(inst.op, Op::FMul(_) | Op::Fma(_)) {
            self.cancel_negations(&mut sources, inst.args[1], float);
        }
        let result = self.valu(plain(inst.op).with(0).flagged(flags), inst.ty.dwords(), &sources[..inst.op.arity()]);
        // An FMA over its own addend has a short form.
        if sources[2].is_vgpr() && sources[2].modifiers == 0 && float != Float::F64 {
            self.code.ties.push([result, sources[2]]);
        }
        result
    }

    /// An output in one instruction, if it negates a product or its sum with a term. A zero sum may get the other sign.
    pub(super) fn negated_product(&mut self, value: Value) -> Option<Operand> {
        let used_once = |value: Value| self.body.def(value).filter(|_| self.tables.uses[value.index()] == 1);
        let negation = used_once(value).filter(|inst| inst.op == Op::FNeg(Float::F32))?;
        let is_product = |inst: &&Inst| matches!(inst.op, Op::FMul(Float::F32) | Op::Fma(Float::F32));
        let inst = *used_once(negation.value()).filter(is_product)?;
        let mut sources = self.float_sources(&inst, Float::F32);
        [0, 2].into_iter().for_each(|term| sources[term].modifiers ^= NEG);
        self.cancel_negations(&mut sources, inst.args[1], Float::F32);
        Some(self.valu(plain(inst.op), 1, &sources[..inst.op.arity()]))
    }

    #[inline(always)]
    fn float_sources(&mut self, inst: &Inst, float: Float) -> [Operand; 3] {
        let mut sources = [operand::OFF; 3];
        for (source, &value) in sources.iter_mut().zip(&inst.args).take(inst.op.arity()) {
            *source = self.float_source(value, float);
        }
        sources
    }

    /// Only the long encoding can negate a factor, so the other one takes the sign if that is free.
    #[inline]
    fn cancel_negations(&self, [first, second, _]: &mut [Operand; 3], factor: Value, float: Float) {
        match self.body.bits(factor) {
            _ if first.modifiers & NEG == 0 => return,
            Some(bits) if float == Float::F32 => *second = constant((bits ^ float.sign_bit()) as u32),
            _ if second.modifiers & NEG != 0 => second.modifiers ^= NEG,
            _ => return,
        }
        first.modifiers ^= NEG;
    }

    /// A value with the negations and absolute values around it peeled off.
    #[inline]
    fn peel(&self, mut value: Value, float: Float) -> (Value, u8) {
        let mut modifiers = 0;
        while let Some(inst) = self.body.def(value) {
            modifiers = match inst.op {
                Op::FNeg(own) if own == float && modifiers & ABS == 0 => modifiers ^ NEG,
                Op::FNeg(own) | Op::FAbs(own) if own == float => modifiers | ABS,
                _ => break,
            };
            value = inst.args[0];
        }
        (value, modifiers)
    }

    #[inline(always)]
    pub(super) fn float_source(&mut self, value: Value, float: Float) -> Operand {
        match self.body.def(value) {
            Some(inst) if float != Float::F16 && !matches!(inst.op, Op::FNeg(_) | Op::FAbs(_)) => self.home(value),
            _ => self.modified_source(value, float),
        }
    }

    #[inline(never)]
    fn modified_source(&mut self, value: Value, float: Float) -> Operand {
        let (value, modifiers) = self.peel(value, float);
        let source = match (self.body.bits(value), float) {
            (Some(bits), _) if let Some(inline) = operand::inline(bits, float) => inline,
            (Some(bits), Float::F16) => Operand::immediate(bits as u32 & 0xffff),
            (None, Float::F16)
                if let (whole, true) = self.tables.halves.locate(self.body, value)
                    && self.in_vgpr(whole) =>
            {
                return Operand { modifiers: modifiers | HIGH, ..self.home(whole) };
            }
            _ => self.source(value),
        };
        Operand { modifiers, ..source }
    }

    fn float_pattern(&mut self, inst: &Inst) -> Option<Operand> {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Fma(Float::F32) => self.mixed([Ok(a), Ok(b), Ok(c)]),
            Op::FAdd(Float::F32) => self
                .derivative(inst)
                .or_else(|| self.fraction(inst))
                .or_else(|| self.mixed([Ok(a), Err(constant(1f32.to_bits())), Ok(b)])),
            // Adding negative zero changes no product.
            Op::FMul(Float::F32) => {
                self.gated(inst).or_else(|| self.mixed([Ok(a), Ok(b), Err(Operand { modifiers: NEG, ..constant(0) })]))
            }
            Op::FMin(float) | Op::FMax(float) => Self::orders(inst).find_map(|[inner, other]| {
                let first = *self.absorbable(inner).filter(|_| self.tables.halves.pair_of(inner).is_none())?;
                let op = fused(inst.op, first.op)?;
                let sources = [first.args[0], first.args[1], other].map(|value| self.float_source(value, float));
                let is = |value: Value, number: f64| self.body.bits(value) == Some(eval::from_f64(Float::F32, number));
                if op == v_maxmin_f32 && is(first.args[1], 0.0) && is(other, 1.0) && !inst.flags.has(Flags::EXACT) {
                    return Some(self.clamp(first.args[0]));
                }
                sources.iter().any(|source| source.is_vgpr() || source.is_inline()).then(|| self.valu(op, 1, &sources))
            }),
            _ => None,
        }
    }

    /// A difference that takes its first term from another lane itself.
    fn derivative(&mut self, sum: &Inst) -> Option<Operand> {
        Self::orders(sum).find_map(|[swizzled, negated]| {
            let swizzle = *self.absorbable(swizzled).filter(|inst| inst.op == Op::QuadSwizzle)?;
            let [subtrahend, ..] = self.body.args_of(negated, Op::FNeg(Float::F32))?;
            let sources = [swizzle.value(), subtrahend].map(|value| self.in_vgprs(value));
            Some(self.valu(v_sub_f32.across(swizzle.imm), 1, &sources))
        })
    }

    /// A product with a factor that is 1 or 0, as `step` gives it.
    fn gated(&mut self, product: &Inst) -> Option<Operand> {
        let may_fold = !product.flags.has(Flags::EXACT)
            && self.info.denormals[Float::F32 as usize] != Denormals::Flush
            && self.info.may_look_back();
        Self::orders(product).filter(|_| may_fold).find_map(|[gate, other]| {
            let [condition, then, otherwise] = self.absorbable(gate).filter(|gate| gate.op == Op::Select)?.args;
            let scaled = |factor: Value| match self.body.bits(factor)? as u32 {
                0 => Some(Value::ZERO),
                bits => (bits == 1f32.to_bits()).then_some(other),
            };
            let [no, yes] = [scaled(otherwise)?, scaled(then)?].map(|value| self.float_source(value, Float::F32));
            let mask = self.source(condition);
            Some(self.valu(v_cndmask_b32, 1, &[no, yes, mask]))
        })
    }

    /// `x - floor(x)`. The instruction stays below 1 where the difference would round up to it.
    fn fraction(&mut self, sum: &Inst) -> Option<Operand> {
        let is_floor_of = |negated: Value, x: Value| {
            let floor = self.body.args_of(negated, Op::FNeg(Float::F32)).map(|args| args[0]);
            floor.and_then(|floor| self.body.args_of(floor, Op::Floor(Float::F32))).is_some_and(|args| args[0] == x)
        };
        let [x, _] = Self::orders(sum).find(|&[x, negated]| is_floor_of(negated, x) && !sum.flags.has(Flags::EXACT))?;
        let source = self.float_source(x, Float::F32);
        Some(self.valu(v_fract_f32, 1, &[source]))
    }

    /// An FMA that widens its own `f16` sources, if that saves a conversion.
    #[inline(always)]
    fn mixed(&mut self, operands: [Result<Value, Operand>; 3]) -> Option<Operand> {
        if self.info.has_halves { self.widening(operands) } else { None }
    }

    fn widening(&mut self, operands: [Result<Value, Operand>; 3]) -> Option<Operand> {
        let halves = operands.map(|operand| {
            let (value, modifiers) = self.peel(operand.ok()?, Float::F32);
            let [half, ..] = self.body.args_of(value, Op::FConvert(Float::F16, Float::F32))?;
            (self.tables.uses[value.index()] <= MAX_MIXED_USES && value > self.block_start).then_some((half, modifiers))
        });
        if halves == [None; 3] {
            return None;
        }
        let mut sources = [operand::OFF; 3];
        for ((source, operand), half) in sources.iter_mut().zip(operands).zip(halves) {
            *source = match (half, operand) {
                (Some((half, outer)), _) => {
                    let inner = self.float_source(half, Float::F16);
                    let modifiers =
                        if outer & ABS != 0 { inner.modifiers & HIGH | outer } else { inner.modifiers ^ outer };
                    Operand { modifiers: modifiers | MIXED, ..inner }
                }
                (None, Ok(value)) => self.float_source(value, Float::F32),
                (None, Err(constant)) => constant,
            };
        }
        // Its literals and inline floats are described as 16-bit; only the two above are known to be read whole.
        let is_constant = |(source, operand): (&Operand, &Result<Value, Operand>)| {
            operand.is_ok() && (source.role == Role::Immediate || source.is_inline())
        };
        (!sources.iter().zip(&operands).any(is_constant)).then(|| self.valu(v_fma_mix_f32, 1, &sources))
    }

    fn integer_to_float(&mut self, inst: &Inst) -> Operand {
        let value = inst.args[0];
        if inst.ty == Ty::B32 && self.body.max(value) <= 0xff {
            let masked = self.body.low_bits(value, 8);
            let (whole, offset) =
                self.body.as_shifted(masked, 8).filter(|&(_, offset)| offset % 8 == 0).unwrap_or((masked, 0));
            let op = [v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3][offset as usize / 8];
            let source = self.source(whole);
            return self.valu(op, 1, &[source]);
        }
        let source = self.source(value);
        self.valu(plain(inst.op), inst.ty.dwords(), &[source])
    }

    /// For users that take no modifiers. Only a float instruction flushes a denormal.
    fn change_sign(&mut self, inst: &Inst, float: Float) -> Operand {
        if self.info.denormals[float as usize] == Denormals::Flush {
            let source = self.float_source(inst.args[0], float);
            let modifiers =
                if inst.op == Op::FNeg(float) { source.modifiers ^ NEG } else { source.modifiers & HIGH | ABS };
            return self.valu(plain(Op::FMax(float)), inst.ty.dwords(), &[Operand { modifiers, ..source }; 2]);
        }
        let top = inst.ty.dwords() - 1;
        let sign = (float.sign_bit() >> (32 * top)) as u32;
        let (op, mask) = if inst.op == Op::FNeg(float) { (Op::Xor, sign) } else { (Op::And, !sign) };
        let result = self.code.register(if self.is_scalar(inst) { File::Scalar } else { File::Vector }, top + 1);
        let high = if top == 1 { self.half(inst.args[0], 1) } else { self.source(inst.args[0]) };
        self.dword_op(op, result.part(top, 1), &[constant(mask), high]);
        if top == 1 {
            self.code.copy(result.part(0, 1), self.half(inst.args[0], 0));
        }
        result
    }
}
