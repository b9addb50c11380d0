//! Integer arithmetic on dwords in vector registers.

use super::mask::Lanes;
use super::{Form, Selector};
use crate::backend::cpu::x86::code::number;
use crate::backend::cpu::x86::isa::Asm;
use crate::codegen::code::Operand;
use crate::ir::{Inst, Op, Relation, Sign, Ty, Value};

/// In a `vpshufb` control: this byte becomes zero.
pub const ZERO_BYTE: u8 = 0x80;

impl Selector<'_> {
    /// A value with a dword in each lane; for a `Bool`, the condition.
    pub(super) fn vector(&mut self, value: Value) -> Operand {
        match self.body.bits(value) {
            Some(bits) => self.splat(if value == Value::TRUE { u32::MAX } else { bits as u32 }),
            None => self.form(value, Form::Vector, |this| this.vector_from_other_form(value)),
        }
    }

    fn vector_from_other_form(&mut self, value: Value) -> Operand {
        if self.shapes.is_half(value) {
            let packed = self.packed_halves(value);
            return self.op(Asm::Pmovzxwd, &[packed]);
        }
        let shape = self.shape(value);
        if shape.is_derived() {
            return self.dword_instruction(&self.body[value]);
        }
        let origin = self.scalar(value);
        if self.body[value].ty == Ty::Bool {
            return self.lanes_from_scalar(origin);
        }
        if shape.is_uniform() && shape.invariant {
            return self.spread_invariant(origin);
        }
        if shape.is_uniform() {
            return self.broadcast(origin);
        }
        let pattern = self.shapes.pattern(shape);
        let offsets = self.by_lane(|lane| pattern[lane as usize].wrapping_add(number(origin).unwrap_or(0)));
        if number(origin).is_some() {
            return offsets;
        }
        let origins = self.broadcast(origin);
        self.op(Asm::Paddd, &[origins, offsets])
    }

    pub(super) fn vector_instruction(&mut self, at: Value, inst: &Inst) {
        if inst.ty == Ty::B64 || self.body.ty(inst.args[0]) == Ty::B64 {
            return self.wide_instruction(at, inst);
        }
        if inst.ty == Ty::Bool {
            let lanes = self.vector_condition(inst);
            return self.hold_condition(at, lanes);
        }
        if self.shapes.is_half(at) {
            let widened = self.half_instruction(inst);
            return self.hold(at, Form::Other, widened);
        }
        let vector = self.dword_instruction(inst);
        self.hold(at, Form::Vector, vector);
    }

    fn dword_instruction(&mut self, inst: &Inst) -> Operand {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Copy => self.vector(a),
            Op::QuadLane(lane) => {
                let quads = self.vector(a);
                self.op_imm(Asm::Pshufd, &[quads], lane * 0b01_01_01_01)
            }
            Op::QuadMix => {
                let inputs = [self.vector(a), self.vector(b)];
                self.op_imm(Asm::Shufps, &inputs, inst.imm as u8)
            }
            Op::Select if let Some(extreme) = self.selected_extreme(inst.args) => extreme,
            Op::Select => {
                let (condition, then, otherwise) = (self.condition(a), self.vector(b), self.vector(c));
                self.blend(condition, then, otherwise)
            }
            Op::Not => {
                let a = self.vector(a);
                self.op_splat(Asm::Pxor, a, u32::MAX)
            }
            Op::Shl => self.vector_shift([Asm::Pslld, Asm::Psllvd], a, b),
            Op::LShr => self.vector_shift([Asm::Psrld, Asm::Psrlvd], a, b),
            Op::AShr => self.vector_shift([Asm::Psrad, Asm::Psravd], a, b),
            Op::UBfe | Op::SBfe => self.vector_field(inst),
            Op::UMulHi => self.multiply_high(Asm::Pmuludq, a, b),
            Op::SMulHi => self.multiply_high(Asm::Pmuldq, a, b),
            Op::UDiv => self.vector_divide(Sign::Unsigned, a, b),
            Op::SDiv => self.vector_divide(Sign::Signed, a, b),
            Op::BitCount => self.count_bits(a),
            Op::Dot4(left, right) => self.dot4([left, right], inst.args),
            Op::Pack16 => {
                let (low, high) = (self.vector(a), self.vector(b));
                let halves = [self.op_splat(Asm::Pand, low, 0xffff), self.op_imm(Asm::Pslld, &[high], 16)];
                self.op(Asm::Por, &halves)
            }
            op if op.float_operands().is_some() || matches!(op, Op::SToF(_) | Op::UToF(_)) => {
                self.float_instruction(inst)
            }
            op => {
                let (a, b) = (self.vector(a), self.vector(b));
                self.combine(op, a, b)
            }
        }
    }

    /// The binary operations that scans and atomics need too.
    pub(super) fn combine(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let asm = match op {
            Op::IAdd => Asm::Paddd,
            Op::ISub => Asm::Psubd,
            Op::IMul => Asm::Pmulld,
            Op::And => Asm::Pand,
            Op::Or => Asm::Por,
            Op::Xor => Asm::Pxor,
            Op::UMin => Asm::Pminud,
            Op::UMax => Asm::Pmaxud,
            Op::SMin => Asm::Pminsd,
            Op::SMax => Asm::Pmaxsd,
            Op::FAdd(_) => Asm::Addps,
            Op::FMul(_) => Asm::Mulps,
            Op::FMin(_) => return self.float_extreme(Asm::Minps, a, b),
            Op::FMax(_) => return self.float_extreme(Asm::Maxps, a, b),
            _ => unreachable!("{op:?} is lowered"),
        };
        self.op(asm, &[a, b])
    }

    fn vector_condition(&mut self, inst: &Inst) -> Lanes {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Copy | Op::Not => self.condition(a).inverted_if(inst.op == Op::Not),
            Op::FCmp(_, relation) => self.float_compare(relation, a, b),
            Op::ICmp(sign, relation) => {
                let both_positive = self.body.is_non_negative(a) && self.body.is_non_negative(b);
                let (a, b) = (self.vector(a), self.vector(b));
                self.integer_compare(if both_positive { Sign::Signed } else { sign }, relation, a, b)
            }
            Op::Select => {
                let [condition, then, otherwise] = [a, b, c].map(|value| self.condition(value));
                let then = self.logic(Op::And, condition, then);
                let otherwise = self.logic(Op::And, condition.inverted_if(true), otherwise);
                self.logic(Op::Or, then, otherwise)
            }
            op => {
                let (a, b) = (self.condition(a), self.condition(b));
                self.logic(op, a, b)
            }
        }
    }

    pub(super) fn integer_compare(&mut self, sign: Sign, relation: Relation, a: Operand, b: Operand) -> Lanes {
        if self.geometry.evex {
            // Only the second operand can be in memory.
            let (inputs, relation) = if a.is_allocated() { ([a, b], relation) } else { ([b, a], relation.swapped()) };
            let asm = if sign == Sign::Signed { Asm::Pcmpd } else { Asm::Pcmpud };
            return Lanes::new(self.op_imm(asm, &inputs, integer_predicate(relation)));
        }
        let (asm, inputs, inverted) = match (relation, sign) {
            (Relation::EQ | Relation::NE, _) => (Asm::Pcmpeqd, [a, b], relation == Relation::NE),
            (Relation::GT | Relation::LE, Sign::Signed) => (Asm::Pcmpgtd, [a, b], relation == Relation::LE),
            (_, Sign::Signed) => (Asm::Pcmpgtd, [b, a], relation == Relation::GE),
            (Relation::GT | Relation::LE, _) => {
                (Asm::Pcmpeqd, [self.op(Asm::Pminud, &[a, b]), a], relation == Relation::GT)
            }
            _ => (Asm::Pcmpeqd, [self.op(Asm::Pmaxud, &[a, b]), a], relation == Relation::LT),
        };
        Lanes { operand: self.op(asm, &inputs), inverted }
    }

    fn vector_shift(&mut self, [by_number, by_vector]: [Asm; 2], value: Value, count: Value) -> Operand {
        let value = self.vector(value);
        if let Some(count) = self.body.bits(count) {
            return self.op_imm(by_number, &[value], count as u8 & 31);
        }
        let count = self.shift_count(count, 31);
        self.op(by_vector, &[value, count])
    }

    /// Takes a count modulo the width, as scalar shifts and constant folding do.
    pub(super) fn shift_count(&mut self, count: Value, largest: u32) -> Operand {
        let vector = self.vector(count);
        if self.body.max(count) <= largest { vector } else { self.op_splat(Asm::Pand, vector, largest) }
    }

    fn vector_field(&mut self, inst: &Inst) -> Operand {
        let value = self.vector(inst.args[0]);
        let [offset, width] = [1, 2].map(|n| self.body.bits(inst.args[n]).unwrap_or(0) as u8);
        if inst.op == Op::SBfe {
            let top = self.op_imm(Asm::Pslld, &[value], 32u8.saturating_sub(offset + width));
            return self.op_imm(Asm::Psrad, &[top], 32 - width);
        }
        if (offset | width) % 8 == 0 {
            let control = self
                .byte_control(|lane, byte| if byte < width / 8 { lane % 4 * 4 + offset / 8 + byte } else { ZERO_BYTE });
            return self.op(Asm::Pshufb, &[value, control]);
        }
        let shifted = self.op_imm(Asm::Psrld, &[value], offset);
        self.op_splat(Asm::Pand, shifted, (1 << width) - 1)
    }

    /// A `vpshufb` control for every part, from each place in a register and each byte of it.
    pub(super) fn byte_control(&mut self, source: impl Fn(u8, u8) -> u8) -> Operand {
        self.by_place(|place| u32::from_le_bytes([0, 1, 2, 3].map(|byte| source(place as u8, byte))))
    }

    fn multiply_high(&mut self, asm: Asm, a: Value, b: Value) -> Operand {
        const ODD_DWORDS: u8 = 0xf5;
        const INTERLEAVE: u8 = 0xd8;
        let evens = [a, b].map(|value| self.vector(value));
        let odds = [a, b].map(|value| {
            let vector = self.vector(value);
            if self.shape(value).is_uniform() { vector } else { self.op_imm(Asm::Pshufd, &[vector], ODD_DWORDS) }
        });
        let products = [self.op(asm, &evens), self.op(asm, &odds)];
        let highs = self.high_dwords(products);
        self.op_imm(Asm::Pshufd, &[highs], INTERLEAVE)
    }

    fn count_bits(&mut self, value: Value) -> Operand {
        let (value, table) =
            (self.vector(value), self.byte_control(|place, byte| (place % 4 * 4 + byte).count_ones() as u8));
        let counts = [value, self.op_imm(Asm::Psrld, &[value], 4)].map(|nibbles| {
            let nibbles = self.op_splat(Asm::Pand, nibbles, 0x0f0f_0f0f);
            self.op(Asm::Pshufb, &[table, nibbles])
        });
        let bytes = self.op(Asm::Paddb, &counts);
        let words = self.op_splat(Asm::Pmaddubsw, bytes, 0x0101_0101);
        self.op_splat(Asm::Pmaddwd, words, 0x0001_0001)
    }

    fn dot4(&mut self, signs: [Sign; 2], [a, b, sum]: [Value; 3]) -> Operand {
        let sides = [(a, signs[0]), (b, signs[1])];
        let is_small = |(value, _): (Value, Sign)| {
            self.body.with_constant(value, Op::And).is_some_and(|(_, mask)| mask & 0x8080_8080 == 0)
        };
        let dot = match sides {
            [small, other] | [other, small] if is_small(small) && other.1 == Sign::Signed => {
                self.dot4_of_bytes(small.0, other.0)
            }
            _ => self.dot4_of_words(sides),
        };
        let addend = self.vector(sum);
        if sum == Value::ZERO { dot } else { self.op(Asm::Paddd, &[dot, addend]) }
    }

    /// `vpmaddubsw` saturates, unless its unsigned bytes are below 128.
    fn dot4_of_bytes(&mut self, small: Value, signed: Value) -> Operand {
        let inputs = [self.vector(small), self.vector(signed)];
        let words = self.op(Asm::Pmaddubsw, &inputs);
        self.op_splat(Asm::Pmaddwd, words, 0x0001_0001)
    }

    fn dot4_of_words(&mut self, sides: [(Value, Sign); 2]) -> Operand {
        let [left, right] = sides.map(|(value, sign)| {
            let (bytes, shift) = (self.vector(value), if sign == Sign::Signed { Asm::Psraw } else { Asm::Psrlw });
            [self.op_imm(Asm::Psllw, &[bytes], 8), bytes].map(|words| self.op_imm(shift, &[words], 8))
        });
        let pairs = [0, 1].map(|parity| self.op(Asm::Pmaddwd, &[left[parity], right[parity]]));
        self.op(Asm::Paddd, &pairs)
    }
}

/// For `vpcmpd` and `vpcmpud`.
fn integer_predicate(relation: Relation) -> u8 {
    match relation {
        Relation::EQ => 0,
        Relation::LT => 1,
        Relation::LE => 2,
        Relation::NE => 4,
        Relation::GE => 5,
        _ => 6,
    }
}
