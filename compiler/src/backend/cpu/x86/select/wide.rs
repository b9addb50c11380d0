//! 64-bit arithmetic in vector registers.
//!
//! A `B64` is held as two vectors of dwords, its *halves*. Arithmetic wants qwords, and gets them
//! by unpacking within each 128 bits, which is cheap and whose odd order of lanes never shows.

use super::emit::imm;
use super::float::{predicate, rounding};
use super::mask::Lanes;
use super::{Form, Selector};
use crate::backend::cpu::x86::isa::Asm;
use crate::codegen::code::Operand;
use crate::ir::{Float::F32, Float::F64, Inst, Op, Relation, Sign, Ty, Value};

type Pair = [Operand; 2];

/// From here to twice as much, a double's low bits count whole numbers.
const WHOLE: f64 = (1u64 << 52) as f64;

impl Selector<'_> {
    pub(super) fn halves(&mut self, value: Value) -> Pair {
        if let Some(bits) = self.body.bits(value) {
            return [self.splat(bits as u32), self.splat((bits >> 32) as u32)];
        }
        let high = self.form(value, Form::Other, |this| {
            let whole = this.scalar(value);
            let high = this.scalar_op(Op::Hi, Ty::B32, [whole, imm(0), imm(0)]);
            this.broadcast(high)
        });
        [self.vector(value), high]
    }

    pub(super) fn hold_halves(&mut self, at: Value, [low, high]: Pair) {
        self.hold(at, Form::Vector, low);
        self.hold(at, Form::Other, high);
    }

    pub(super) fn qwords(&mut self, value: Value) -> Pair {
        if let Some(bits) = self.body.bits(value) {
            return [self.splat_qword(bits); 2];
        }
        let (low, high) = ((Form::WideLow, Asm::Unpackld), (Form::WideHigh, Asm::Unpackhd));
        [low, if self.shape(value).is_uniform() { low } else { high }].map(|(form, asm)| {
            self.form(value, form, |this| {
                let halves = this.halves(value);
                this.op(asm, &halves)
            })
        })
    }

    pub(super) fn low_dwords(&mut self, qwords: Pair) -> Operand {
        self.op_imm(Asm::Shufps, &qwords, 0x88)
    }

    pub(super) fn high_dwords(&mut self, qwords: Pair) -> Operand {
        self.op_imm(Asm::Shufps, &qwords, 0xdd)
    }

    pub(super) fn unpacked(&mut self, low: Operand, high: Operand) -> Pair {
        [self.op(Asm::Unpackld, &[low, high]), self.op(Asm::Unpackhd, &[low, high])]
    }

    pub(super) fn each(&mut self, asm: Asm, a: Pair, b: Pair) -> Pair {
        [0, 1].map(|n| self.op(asm, &[a[n], b[n]]))
    }

    fn each_imm(&mut self, asm: Asm, a: Pair, control: u8) -> Pair {
        a.map(|a| self.op_imm(asm, &[a], control))
    }

    fn each_splat(&mut self, asm: Asm, a: Pair, bits: u64) -> Pair {
        let constant = self.splat_qword(bits);
        self.each(asm, a, [constant; 2])
    }

    /// An instruction with a `B64` result or first operand.
    pub(super) fn wide_instruction(&mut self, at: Value, inst: &Inst) {
        let [a, b, c] = inst.args;
        self.program.has_doubles |= inst.op.float_operands().is_some();
        let halves = match inst.op {
            Op::ICmp(..) | Op::FCmp(..) => {
                let lanes = self.wide_compare(inst.op, a, b);
                return self.hold_condition(at, lanes);
            }
            _ if inst.ty == Ty::B32 => {
                let vector = self.narrowed(inst.op, a);
                return self.hold(at, Form::Vector, vector);
            }
            Op::Copy => self.halves(a),
            Op::Pack64 => [self.vector(a), self.vector(b)],
            Op::Select => {
                let (condition, then, otherwise) = (self.condition(a), self.halves(b), self.halves(c));
                [0, 1].map(|n| self.blend(condition, then[n], otherwise[n]))
            }
            Op::Not => self.halves(a).map(|half| self.op_splat(Asm::Pxor, half, u32::MAX)),
            Op::And | Op::Or | Op::Xor => {
                let (a, b) = (self.halves(a), self.halves(b));
                [0, 1].map(|n| self.combine(inst.op, a[n], b[n]))
            }
            Op::FMin(_) | Op::FMax(_) => {
                let relation = if inst.op == Op::FMin(F64) { Relation::LT } else { Relation::GT };
                let wins = self.wide_compare(Op::FCmp(F64, relation), a, b);
                let other_is_nan = self.wide_compare(Op::FCmp(F64, Relation::UNORDERED), b, b);
                let (first, a, b) = (self.logic(Op::Or, wins, other_is_nan), self.halves(a), self.halves(b));
                [0, 1].map(|n| self.blend(first, a[n], b[n]))
            }
            _ => {
                let qwords = self.qword_instruction(inst);
                self.hold(at, Form::WideLow, qwords[0]);
                self.hold(at, Form::WideHigh, qwords[1]);
                // A uniform value is the same in both, so one is computed.
                let qwords = if self.shape(at).is_uniform() { [qwords[0]; 2] } else { qwords };
                [self.low_dwords(qwords), self.high_dwords(qwords)]
            }
        };
        self.hold_halves(at, halves);
    }

    fn qword_instruction(&mut self, inst: &Inst) -> Pair {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::SToF(_) => return self.doubles_from_integers(Sign::Signed, a),
            Op::UToF(_) => return self.doubles_from_integers(Sign::Unsigned, a),
            Op::FConvert(F32, _) => {
                let floats = self.vector(a);
                return [0, 2].map(|first| {
                    let order = self.by_place(|place| place / 2 * 4 + first + place % 2);
                    let chosen = self.op(Asm::Permd, &[order, floats]);
                    self.op(Asm::Cvtps2pd, &[chosen])
                });
            }
            _ => {}
        }
        let x = self.qwords(a);
        let asm = match inst.op {
            Op::Shl | Op::LShr | Op::AShr => return self.wide_shift(inst.op, x, a, b),
            Op::FNeg(_) => return self.each_splat(Asm::Pxor, x, F64.sign_bit()),
            Op::FAbs(_) => return self.each_splat(Asm::Pand, x, !F64.sign_bit()),
            Op::Floor(_) | Op::Ceil(_) | Op::Trunc(_) | Op::RoundEven(_) => {
                return self.each_imm(Asm::Roundpd, x, rounding(inst.op));
            }
            Op::Sqrt(_) => return x.map(|x| self.op(Asm::Sqrtpd, &[x])),
            Op::Rcp(_) | Op::Rsq(_) => {
                let divisor = if inst.op == Op::Rsq(F64) { x.map(|x| self.op(Asm::Sqrtpd, &[x])) } else { x };
                let one = self.splat_qword(1f64.to_bits());
                return self.each(Asm::Divpd, [one; 2], divisor);
            }
            Op::Fma(_) => {
                let (y, z) = (self.qwords(b), self.qwords(c));
                return [0, 1].map(|n| self.accumulate(Asm::Fmadd231pd, [z[n], x[n], y[n]]));
            }
            Op::IMul if self.geometry.evex => Asm::Pmullq,
            Op::IMul => return self.wide_multiply(x, b),
            Op::IAdd => Asm::Paddq,
            Op::ISub => Asm::Psubq,
            Op::FAdd(_) => Asm::Addpd,
            Op::FMul(_) => Asm::Mulpd,
            Op::FDiv(_) => Asm::Divpd,
            op => unreachable!("{op:?} is lowered"),
        };
        let y = self.qwords(b);
        self.each(asm, x, y)
    }

    fn wide_multiply(&mut self, x: Pair, b: Value) -> Pair {
        let y = self.qwords(b);
        let [first, second] = [(x, y), (y, x)].map(|(shifted, other)| {
            let high = self.each_imm(Asm::Psrlq, shifted, 32);
            self.each(Asm::Pmuludq, high, other)
        });
        let cross = self.each(Asm::Paddq, first, second);
        let (high, low) = (self.each_imm(Asm::Psllq, cross, 32), self.each(Asm::Pmuludq, x, y));
        self.each(Asm::Paddq, low, high)
    }

    fn wide_shift(&mut self, op: Op, x: Pair, value: Value, count: Value) -> Pair {
        if op == Op::AShr {
            let high = self.halves(value)[1];
            let sign = self.op_imm(Asm::Psrad, &[high], 31);
            let signs = self.unpacked(sign, sign);
            let positive = self.each(Asm::Pxor, x, signs);
            let shifted = self.wide_shift(Op::LShr, positive, value, count);
            return self.each(Asm::Pxor, shifted, signs);
        }
        let [by_number, by_vector] = if op == Op::Shl { [Asm::Psllq, Asm::Psllvq] } else { [Asm::Psrlq, Asm::Psrlvq] };
        if let Some(count) = self.body.bits(count) {
            return self.each_imm(by_number, x, count as u8 & 63);
        }
        let count = self.shift_count(count, 63);
        let counts = self.unpacked(count, self.zero);
        self.each(by_vector, x, counts)
    }

    fn wide_compare(&mut self, op: Op, a: Value, b: Value) -> Lanes {
        let (sign, relation) = match op {
            Op::ICmp(sign, relation) => (sign, relation),
            Op::FCmp(_, relation) => {
                let (a, b) = (self.qwords(a), self.qwords(b));
                return Lanes::new(self.compare_doubles(a, b, predicate(relation)));
            }
            _ => unreachable!("{op:?} is no comparison"),
        };
        let (a, b) = (self.halves(a), self.halves(b));
        let highs_agree = self.integer_compare(sign, Relation::EQ, a[1], b[1]);
        let by_low = self.integer_compare(Sign::Unsigned, relation, a[0], b[0]);
        let by_low = self.logic(Op::And, highs_agree, by_low);
        if relation == Relation::EQ {
            return by_low;
        }
        let by_high = self.integer_compare(sign, Relation(relation.0 & !Relation::EQ.0), a[1], b[1]);
        self.logic(Op::Or, by_high, by_low)
    }

    /// An operation from a `B64` to a `B32`.
    fn narrowed(&mut self, op: Op, value: Value) -> Operand {
        if matches!(op, Op::Lo | Op::Hi) {
            return self.halves(value)[usize::from(op == Op::Hi)];
        }
        let doubles = self.qwords(value);
        if op != Op::FConvert(F64, F32) {
            return self.truncated(doubles);
        }
        let floats = doubles.map(|doubles| self.op(Asm::Cvtpd2ps, &[doubles]));
        let both = self.op_imm(if self.geometry.evex { Asm::Insert256 } else { Asm::Insert128 }, &floats, 1);
        let half = self.geometry.register_lanes() / 2;
        let order = self.by_place(|place| place / 2 % 2 * half + place / 4 * 2 + place % 2);
        self.op(Asm::Permd, &[order, both])
    }

    fn doubles_from_integers(&mut self, sign: Sign, value: Value) -> Pair {
        let bias = if sign == Sign::Signed { 1 << 31 } else { 0 };
        let integers = self.vector(value);
        let unsigned = if bias == 0 { integers } else { self.op_splat(Asm::Pxor, integers, bias) };
        let exponent = self.splat((WHOLE.to_bits() >> 32) as u32);
        let raised = self.unpacked(unsigned, exponent);
        self.each_splat(Asm::Addpd, raised, (-WHOLE - f64::from(bias)).to_bits())
    }

    /// The low dword of each double's whole part.
    fn truncated(&mut self, doubles: Pair) -> Operand {
        let whole = self.each_imm(Asm::Roundpd, doubles, rounding(Op::Trunc(F64)));
        let raised = self.each_splat(Asm::Addpd, whole, (1.5 * WHOLE).to_bits());
        self.low_dwords(raised)
    }

    /// A double has bits enough that the rounded quotient of two dwords has the right whole part.
    pub(super) fn vector_divide(&mut self, sign: Sign, a: Value, b: Value) -> Operand {
        let [a, b] = [a, b].map(|value| self.doubles_from_integers(sign, value));
        let quotients = self.each(Asm::Divpd, a, b);
        self.truncated(quotients)
    }
}
