//! `f32` arithmetic.

use super::Selector;
use super::mask::Lanes;
use crate::backend::cpu::x86::isa::Asm;
use crate::codegen::code::Operand;
use crate::ir::{Float::F16, Float::F32, Inst, Op, Relation, Value, eval};

/// `vcmpps`'s quiet predicates, by `Relation`.
const PREDICATES: [u8; 16] =
    [0x0b, 0x11, 0x00, 0x12, 0x1e, 0x0c, 0x1d, 0x07, 0x03, 0x19, 0x08, 0x1a, 0x16, 0x04, 0x15, 0x0f];
pub const TO_NEAREST: u8 = 0;

pub fn predicate(relation: Relation) -> u8 {
    PREDICATES[usize::from(relation.0)]
}

/// `vroundps`'s control for one of the rounding operations.
pub fn rounding(op: Op) -> u8 {
    const QUIET: u8 = 8;
    match op {
        Op::Floor(_) => QUIET | 1,
        Op::Ceil(_) => QUIET | 2,
        Op::Trunc(_) => QUIET | 3,
        _ => QUIET | TO_NEAREST,
    }
}

impl Selector<'_> {
    pub(super) fn float_instruction(&mut self, inst: &Inst) -> Operand {
        let [a, b, _] = inst.args;
        match inst.op {
            Op::FConvert(F16, _) if let Some(single) = self.before_rounding(inst) => return self.vector(single),
            Op::FConvert(F16, _) => return self.widened(a),
            Op::FToS(F32) if let Some([exact, ..]) = self.body.args_of(a, Op::RoundEven(F32)) => {
                let exact = self.vector(exact);
                return self.op(Asm::Cvtps2dq, &[exact]);
            }
            Op::FAdd(_) => return self.float_add(a, b),
            Op::Fma(_) => return self.fused(inst.args),
            _ => {}
        }
        let x = self.vector(a);
        match inst.op {
            Op::FNeg(float) => self.op_splat(Asm::Pxor, x, float.sign_bit() as u32),
            Op::FAbs(float) => self.op_splat(Asm::Pand, x, !float.sign_bit() as u32),
            Op::Floor(_) | Op::Ceil(_) | Op::Trunc(_) | Op::RoundEven(_) => {
                self.op_imm(Asm::Roundps, &[x], rounding(inst.op))
            }
            Op::Sqrt(_) => self.op(Asm::Sqrtps, &[x]),
            // The estimating instructions would make results depend on the processor's maker.
            Op::Rcp(_) | Op::Rsq(_) => {
                let divisor = if inst.op == Op::Rsq(F32) { self.op(Asm::Sqrtps, &[x]) } else { x };
                let one = self.splat(1f32.to_bits());
                self.op(Asm::Divps, &[one, divisor])
            }
            Op::FToS(_) => self.op(Asm::Cvttps2dq, &[x]),
            Op::FToU(_) => self.float_to_unsigned(x),
            Op::UToF(_) if !self.body.is_non_negative(a) => self.unsigned_to_float(x),
            Op::SToF(_) | Op::UToF(_) => self.op(Asm::Cvtdq2ps, &[x]),
            op => {
                let y = self.vector(b);
                let is_number = self.body.bits(b).is_some_and(|bits| !eval::to_f64(F32, bits).is_nan());
                match op {
                    Op::FDiv(_) => self.op(Asm::Divps, &[x, y]),
                    Op::FMin(_) if is_number => self.op(Asm::Minps, &[x, y]),
                    Op::FMax(_) if is_number => self.op(Asm::Maxps, &[x, y]),
                    _ => self.combine(op, x, y),
                }
            }
        }
    }

    /// From 2^31 on, the signed conversion gives just that bit, and the excess supplies the others.
    fn float_to_unsigned(&mut self, x: Operand) -> Operand {
        let excess = self.op_splat(Asm::Subps, x, ((1u32 << 31) as f32).to_bits());
        let [signed, excess] = [x, excess].map(|x| self.op(Asm::Cvttps2dq, &[x]));
        let is_large = self.op_imm(Asm::Psrad, &[signed], 31);
        let low_bits = self.op(Asm::Pand, &[is_large, excess]);
        self.op(Asm::Por, &[signed, low_bits])
    }

    /// Each half converts exactly, so only their sum rounds.
    fn unsigned_to_float(&mut self, x: Operand) -> Operand {
        let halves = [self.op_splat(Asm::Pand, x, 0xffff), self.op_imm(Asm::Psrld, &[x], 16)];
        let [low, high] = halves.map(|half| self.op(Asm::Cvtdq2ps, &[half]));
        let scale = self.splat(65536f32.to_bits());
        self.accumulate(Asm::Fmadd231ps, [low, high, scale])
    }

    /// `vminps` and `vmaxps` give their second operand if either is NaN.
    pub(super) fn float_extreme(&mut self, asm: Asm, a: Operand, b: Operand) -> Operand {
        let extreme = self.op(asm, &[a, b]);
        let is_nan = self.op_imm(Asm::Cmpps, &[b, b], predicate(Relation::UNORDERED));
        self.blend(Lanes::new(is_nan), a, extreme)
    }

    /// A select that clamps a float to a constant, which is just what `vminps` or `vmaxps` does.
    pub(super) fn selected_extreme(&mut self, [condition, limit, value]: [Value; 3]) -> Option<Operand> {
        let test = self.body.def(condition).filter(|test| test.args[..2] == [value, limit] && limit.is_constant())?;
        let asm = match test.op {
            Op::FCmp(F32, Relation::LT) => Asm::Maxps,
            Op::FCmp(F32, Relation::GT) => Asm::Minps,
            _ => return None,
        };
        if !self.survives_flushing(limit) || !self.survives_flushing(value) {
            return None;
        }
        let inputs = [self.vector(limit), self.vector(value)];
        Some(self.op(asm, &inputs))
    }

    /// Whether a float instruction would hand on these bits as they are: they are no denormal, or the machine made it.
    fn survives_flushing(&self, value: Value) -> bool {
        let is_computed = |value: Value| match self.body.def(value) {
            Some(inst) => matches!(inst.op, Op::FAdd(F32) | Op::FMul(F32) | Op::Fma(F32) | Op::FDiv(F32)),
            None => self.body.bits(value).is_some_and(|bits| !f32::from_bits(bits as u32).is_subnormal()),
        };
        is_computed(value)
            || self.body.args_of(value, Op::Select).is_some_and(|[_, a, b]| is_computed(a) && is_computed(b))
    }

    pub(super) fn float_compare(&mut self, relation: Relation, a: Value, b: Value) -> Lanes {
        let inputs = [self.vector(a), self.vector(b)];
        Lanes::new(self.op_imm(Asm::Cmpps, &inputs, predicate(relation)))
    }

    /// What `value` negates, if anything; otherwise itself.
    fn without_sign(&self, value: Value) -> (Value, bool) {
        self.body.args_of(value, Op::FNeg(F32)).map_or((value, false), |args| (args[0], true))
    }

    fn float_add(&mut self, a: Value, b: Value) -> Operand {
        let (asm, inputs) = match [a, b].map(|value| self.without_sign(value)) {
            [_, (b, true)] => (Asm::Subps, [a, b]),
            [(a, true), _] => (Asm::Subps, [b, a]),
            _ => (Asm::Addps, [a, b]),
        };
        let inputs = inputs.map(|value| self.vector(value));
        self.op(asm, &inputs)
    }

    /// Overwrites an operand that is probably not needed afterwards.
    fn fused(&mut self, args: [Value; 3]) -> Operand {
        let [(a, negates_a), (b, negates_b), (c, subtracts)] = args.map(|value| self.without_sign(value));
        let [onto_addend, onto_factor] = match (negates_a != negates_b, subtracts) {
            (false, false) => [Asm::Fmadd231ps, Asm::Fmadd213ps],
            (false, true) => [Asm::Fmsub231ps, Asm::Fmsub213ps],
            (true, false) => [Asm::Fnmadd231ps, Asm::Fnmadd213ps],
            (true, true) => [Asm::Fnmsub231ps, Asm::Fnmsub213ps],
        };
        let [x, y, z] = [a, b, c].map(|value| self.vector(value));
        let dies = |value: Value| {
            let is_local = self.loops.last().is_none_or(|open| open.opener < value);
            !self.shape(value).invariant
                && is_local
                && (self.buffers.uses[value.index()] == 1 || self.body[value].op == Op::Param)
        };
        match [a, b, c].map(dies) {
            [true, _, false] => self.accumulate(onto_factor, [x, y, z]),
            [_, true, false] => self.accumulate(onto_factor, [y, x, z]),
            _ if !x.is_allocated() || (y.is_allocated() && x.value < y.value) => {
                self.accumulate(onto_addend, [z, y, x])
            }
            _ => self.accumulate(onto_addend, [z, x, y]),
        }
    }
}
