//! Conditions that vary, and the mask of active lanes. This is where the two targets differ most:
//! a condition is a vector on `avx2` and a `k` register on `avx512`.
//!
//! On both, the mask is an ordinary scalar value with a bit for each lane. That makes "is it empty"
//! and "is it full" one comparison, and arithmetic ignores it.

use super::emit::{imm, is_splat};
use super::{Form, Held, Selector};
use crate::backend::cpu::x86::code::{in_memory, number, tag};
use crate::backend::cpu::x86::isa::{Asm, Cond, Width, Width::Dword};
use crate::backend::cpu::x86::workspace;
use crate::codegen::code::{File, Operand};
use crate::ir::{Op, Value};

#[derive(Clone, Copy)]
pub struct Mask {
    /// Never zero: a wave jumps over code that no lane runs.
    pub bits: Operand,
    /// The same as a condition.
    lanes: Held,
    /// For each lane: itself if it is active, otherwise the first that is.
    stand_ins: Held,
    since: Value,
}

impl Mask {
    pub fn new(bits: Operand, since: Value) -> Self {
        Self { bits, lanes: Held::NOTHING, stand_ins: Held::NOTHING, since }
    }
}

/// A condition, or its opposite where that is what the hardware computes.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub operand: Operand,
    pub inverted: bool,
}

impl Lanes {
    pub fn new(operand: Operand) -> Self {
        Self { operand, inverted: false }
    }

    pub fn inverted_if(self, invert: bool) -> Self {
        Self { inverted: self.inverted != invert, ..self }
    }
}

impl Selector<'_> {
    pub(super) fn first_mask(&mut self) -> Mask {
        let (invocations, lanes, all) = (self.info.invocations(), self.geometry.lanes(), self.geometry.all_lanes());
        let last = (1 << (invocations % lanes)) - 1;
        let bits = if last == 0 {
            imm(all)
        } else if invocations < lanes {
            imm(last)
        } else {
            self.compare(Dword, in_memory(tag::FRAME, workspace::WAVE_ID as u32), imm(invocations / lanes));
            self.choose(Cond::EQUAL, Dword, imm(last), imm(all))
        };
        Mask::new(bits, Value::ROOT)
    }

    /// Turns off the lanes in which `condition` does not hold. Sets the zero flag if none is left.
    pub(super) fn restrict(&mut self, condition: Lanes, at: Value) {
        let is_the_mask = self.mask_is_full() && !condition.inverted;
        self.mask = Mask::new(self.active_bits(condition), at);
        if is_the_mask {
            self.mask.lanes = Held { operand: condition.operand, scope: self.scope };
        }
    }

    pub(super) fn mask_is_full(&self) -> bool {
        number(self.mask.bits) == Some(self.geometry.all_lanes())
    }

    pub(super) fn active_lanes(&mut self) -> Lanes {
        if self.visible(self.mask.lanes).is_none() {
            self.mask.lanes = self.outside_loops(self.mask.since, |this| this.lanes_from_bits(this.mask.bits));
        }
        Lanes::new(self.mask.lanes.operand)
    }

    pub(super) fn first_active_lane(&mut self) -> Operand {
        self.one(Asm::Tzcnt, Dword, &[self.mask.bits], None)
    }

    pub(super) fn lanes_from_bits(&mut self, bits: Operand) -> Operand {
        match number(bits) {
            Some(bits) if self.geometry.evex => self.by_lane(|lane| bits >> (lane / 16 * 16)),
            Some(bits) => self.by_lane(|lane| (bits >> lane & 1).wrapping_neg()),
            None if self.geometry.evex => {
                let lanes = self.fresh(File::Mask, false);
                for part in 0..self.geometry.parts {
                    let own = if part == 0 { bits } else { self.in_place(Asm::Shr, Dword, bits, Some(imm(16))) };
                    self.one_into(self.part(lanes, part), Asm::KmovFromScalar, Dword, &[own], None);
                }
                lanes
            }
            None => {
                let (all, own) = (self.broadcast(bits), self.by_lane(|lane| 1 << lane));
                let masked = self.op(Asm::Pand, &[all, own]);
                self.op(Asm::Pcmpeqd, &[masked, own])
            }
        }
    }

    /// A uniform `Bool` as a condition.
    pub(super) fn lanes_from_scalar(&mut self, flag: Operand) -> Operand {
        let all = self.in_place(Asm::Neg, Dword, flag, None);
        if self.geometry.evex {
            return Operand { modifiers: tag::SPLAT, ..self.one(Asm::KmovFromScalar, Dword, &[all], None) };
        }
        self.broadcast(all)
    }

    /// A bit for each lane of a condition, inactive ones included.
    pub(super) fn bits_of(&mut self, condition: Operand) -> Operand {
        let (asm, width) = if self.geometry.evex { (Asm::KmovToScalar, Dword) } else { (Asm::Movmskps, Width::Ymm) };
        let first = self.one(asm, width, &[self.part(condition, 0)], None);
        (1..self.geometry.parts).fold(first, |earlier, part| {
            let own = self.one(asm, width, &[self.part(condition, part)], None);
            let placed = self.in_place(Asm::Shl, Dword, own, Some(imm(part * self.geometry.register_lanes())));
            self.in_place(Asm::Or, Dword, placed, Some(earlier))
        })
    }

    /// The active lanes in which `lanes` holds. Sets the zero flag if there are none.
    pub(super) fn active_bits(&mut self, lanes: Lanes) -> Operand {
        let bits = self.bits_of(lanes.operand);
        match (lanes.inverted, self.mask_is_full()) {
            (true, true) => self.in_place(Asm::Xor, Dword, bits, Some(self.mask.bits)),
            (true, false) => self.one(Asm::Andn, Dword, &[bits, self.mask.bits], None),
            (false, _) => self.in_place(Asm::And, Dword, bits, Some(self.mask.bits)),
        }
    }

    pub(super) fn condition(&mut self, value: Value) -> Lanes {
        match self.held(value, Form::Other) {
            Some(operand) => Lanes { operand, inverted: true },
            None => Lanes::new(self.vector(value)),
        }
    }

    pub(super) fn hold_condition(&mut self, at: Value, lanes: Lanes) {
        let upright = self.upright(lanes);
        self.hold(at, Form::Vector, upright);
        if lanes.inverted {
            self.hold(at, Form::Other, lanes.operand);
        }
    }

    fn upright(&mut self, lanes: Lanes) -> Operand {
        let xor = if self.geometry.evex { Asm::Kxor } else { Asm::Pxor };
        if lanes.inverted { self.op_splat(xor, lanes.operand, u32::MAX) } else { lanes.operand }
    }

    /// `And`, `Or` or `Xor` of two conditions, in one instruction whichever are inverted.
    pub(super) fn logic(&mut self, op: Op, a: Lanes, b: Lanes) -> Lanes {
        let [and, and_not, or, xor] = if self.geometry.evex {
            [Asm::Kand, Asm::Kandn, Asm::Kor, Asm::Kxor]
        } else {
            [Asm::Pand, Asm::Pandn, Asm::Por, Asm::Pxor]
        };
        if op == Op::Or {
            return self.logic(Op::And, a.inverted_if(true), b.inverted_if(true)).inverted_if(true);
        }
        let (asm, inputs, inverted) = match (a.inverted, b.inverted) {
            _ if op == Op::Xor => (xor, [a, b], a.inverted != b.inverted),
            (false, false) => (and, [a, b], false),
            (true, false) => (and_not, [a, b], false),
            (false, true) => (and_not, [b, a], false),
            (true, true) => (or, [a, b], true),
        };
        Lanes { operand: self.op(asm, &inputs.map(|input| input.operand)), inverted }
    }

    pub(super) fn blend(&mut self, lanes: Lanes, then: Operand, otherwise: Operand) -> Operand {
        let out = self.fresh(File::Vector, [lanes.operand, then, otherwise].into_iter().all(is_splat));
        self.blend_into(out, lanes, then, otherwise);
        out
    }

    /// `out` may hold conditions too.
    pub(super) fn blend_into(&mut self, out: Operand, lanes: Lanes, then: Operand, otherwise: Operand) {
        let (condition, zero) = (lanes.operand, self.zero);
        let (then, otherwise) = if lanes.inverted { (otherwise, then) } else { (then, otherwise) };
        let is_mask = out.file == File::Mask;
        let [and, and_not, or] =
            if is_mask { [Asm::Kand, Asm::Kandn, Asm::Kor] } else { [Asm::Pand, Asm::Pandn, Asm::Por] };
        if self.geometry.evex && !is_mask && otherwise == zero && then.is_allocated() {
            self.lanewise_into(out, Asm::BlendmZeros, &[then, then, condition], None);
        } else if self.geometry.evex && !is_mask {
            self.lanewise_into(out, Asm::Blendm, &[otherwise, then, condition], None);
        } else if otherwise == zero {
            self.lanewise_into(out, and, &[condition, then], None);
        } else if then == zero {
            self.lanewise_into(out, and_not, &[condition, otherwise], None);
        } else if then == self.splat(u32::MAX) {
            self.lanewise_into(out, or, &[condition, otherwise], None);
        } else if is_mask {
            let sides = [self.op(and, &[condition, then]), self.op(and_not, &[condition, otherwise])];
            self.lanewise_into(out, or, &sides, None);
        } else {
            self.lanewise_into(out, Asm::Blendv, &[otherwise, then, condition], None);
        }
    }

    /// `vector`, with the first active lane's value in the inactive ones.
    pub(super) fn fill_idle_lanes(&mut self, vector: Operand) -> Operand {
        if self.mask_is_full() {
            return vector;
        }
        if self.geometry.parts == 1 {
            let stand_ins = self.stand_ins();
            return self.op(Asm::Permd, &[stand_ins, vector]);
        }
        let first = self.in_first_active_lane(vector);
        let first = self.broadcast(first);
        self.where_active(vector, first)
    }

    fn stand_ins(&mut self) -> Operand {
        self.visible(self.mask.stand_ins).unwrap_or_else(|| {
            let (first, own) = (self.first_active_lane(), self.by_lane(|lane| lane));
            let first = self.broadcast(first);
            self.mask.stand_ins = Held { operand: self.where_active(own, first), scope: self.scope };
            self.mask.stand_ins.operand
        })
    }

    /// `vector` in the active lanes, and `filler` in the others.
    pub(super) fn where_active(&mut self, vector: Operand, filler: Operand) -> Operand {
        if self.mask_is_full() {
            return vector;
        }
        let active = self.active_lanes();
        self.blend(active, vector, filler)
    }

    /// `vcmppd` on both halves of two `B64` values, as one condition.
    pub(super) fn compare_doubles(&mut self, a: [Operand; 2], b: [Operand; 2], predicate: u8) -> Operand {
        let halves = [0, 1].map(|half| {
            let condition = self.op_imm(Asm::Cmppd, &[a[half], b[half]], predicate);
            if self.geometry.evex { self.op(Asm::Movm2q, &[condition]) } else { condition }
        });
        let dwords = self.low_dwords(halves);
        if self.geometry.evex { self.op(Asm::Movd2m, &[dwords]) } else { dwords }
    }
}
