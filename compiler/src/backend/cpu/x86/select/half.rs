//! `f16` values. They are held as `f32` between operations, and packed on their way to and from memory.

use super::float::TO_NEAREST;
use super::{Form, Selector};
use crate::backend::cpu::x86::isa::Asm;
use crate::codegen::code::Operand;
use crate::ir::{Flags, Float::F16, Float::F32, Inst, Op, Value, eval};

impl Selector<'_> {
    /// An instruction whose `f16` result is held as `f32`.
    pub(super) fn half_instruction(&mut self, inst: &Inst) -> Operand {
        let [a, b, c] = inst.args;
        if inst.op != Op::Select {
            let packed = self.narrowed_to_half(a);
            return self.op(Asm::Cvtph2ps, &[packed]);
        }
        let (condition, then, otherwise) = (self.condition(a), self.widened(b), self.widened(c));
        self.blend(condition, then, otherwise)
    }

    /// What an `f16` was rounded from, if only this widening reads it and the shader lets the operations on both
    /// sides be contracted. So the value is still one for all its uses.
    pub(super) fn before_rounding(&self, widening: &Inst) -> Option<Value> {
        let half = widening.args[0];
        let rounding = self.body.def(half).filter(|rounding| rounding.op == Op::FConvert(F32, F16))?;
        let may_contract = !(widening.flags | rounding.flags).has(Flags::EXACT);
        (may_contract && self.buffers.uses[half.index()] == 1).then_some(rounding.args[0])
    }

    fn narrowed_to_half(&mut self, single: Value) -> Operand {
        let vector = self.vector(single);
        self.op_imm(Asm::Cvtps2ph, &[vector], TO_NEAREST)
    }

    /// An `f16` as `f32`.
    pub(super) fn widened(&mut self, value: Value) -> Operand {
        if let Some(bits) = self.body.bits(value) {
            return self.splat(eval::from_f64(F32, eval::to_f64(F16, bits)) as u32);
        }
        if self.shapes.is_half(value) {
            return self.held_mut(value, Form::Other).operand;
        }
        let packed = self.packed_halves(value);
        self.op(Asm::Cvtph2ps, &[packed])
    }

    /// The low 16 bits of all lanes, end to end in the low half of each register.
    pub(super) fn packed_halves(&mut self, value: Value) -> Operand {
        if let Some([single, ..]) = self.body.args_of(value, Op::FConvert(F32, F16)) {
            return self.narrowed_to_half(single);
        }
        if self.shapes.is_half(value) {
            let widened = self.widened(value);
            return self.op_imm(Asm::Cvtps2ph, &[widened], TO_NEAREST);
        }
        if let Some(packed) = self.held(value, Form::Other) {
            return packed;
        }
        if self.geometry.evex {
            let vector = self.vector(value);
            return self.op(Asm::Pmovdw, &[vector]);
        }
        let shifted =
            self.body.as_shifted(value, 16).filter(|&(source, offset)| offset == 16 && self.body.max(source) > 0xffff);
        match shifted.filter(|&(source, _)| !source.is_constant() && !self.shapes.is_half(source)) {
            Some((source, _)) => {
                let both = self.sorted_words(source);
                self.op_imm(Asm::Extract128, &[both], 1)
            }
            None => self.sorted_words(value),
        }
    }

    /// All lanes' low words and then their high words, so that a pair of `f16` shares the shuffles.
    fn sorted_words(&mut self, value: Value) -> Operand {
        const INTERLEAVE: u8 = 0xd8;
        if let Some(bits) = self.body.bits(value) {
            return self.splat((bits as u32 & 0xffff) * 0x1_0001);
        }
        self.form(value, Form::Other, |this| {
            let vector = this.vector(value);
            if this.shape(value).is_uniform() {
                let control = this.byte_control(|place, byte| place / 4 % 2 * 2 + byte % 2);
                return this.op(Asm::Pshufb, &[vector, control]);
            }
            let control = this.byte_control(|place, byte| (place % 2 * 2 + byte / 2) * 4 + (place & 2) + byte % 2);
            let in_each_half = this.op(Asm::Pshufb, &[vector, control]);
            this.op_imm(Asm::Permq, &[in_each_half], INTERLEAVE)
        })
    }
}
