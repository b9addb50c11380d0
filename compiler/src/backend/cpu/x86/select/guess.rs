//! Accesses whose offsets probably have a pattern: a test, and code for either outcome.

use super::address::{Address, Dwords, Spread};
use super::emit::imm;
use super::{Form, Held, Selector};
use crate::backend::cpu::shape::Kind;
use crate::backend::cpu::x86::code::number;
use crate::backend::cpu::x86::isa::{Asm, Cond, Width::Dword};
use crate::codegen::code::{File, Operand};
use crate::ir::{Op, Relation, Sign, Ty, Value};

#[derive(Clone, Copy)]
struct Guess {
    origin: Operand,
    /// Zero if the guess is right in all active lanes.
    doubt: Operand,
}

impl Selector<'_> {
    /// Emits `known` for when the offsets have their spread, and `unknown` for when they do not.
    /// Both give the same number of vectors, which are merged.
    pub(super) fn by_spread(
        &mut self,
        address: &Address,
        spread: &Spread,
        known: impl FnOnce(&mut Self, Operand) -> Dwords,
        unknown: impl FnOnce(&mut Self) -> Dwords,
    ) -> Dwords {
        let Guess { origin, doubt } = self.guess(address.offset);
        let origin = self.origin_op(Op::IAdd, origin, imm(spread.lowest));
        if number(doubt) == Some(0) {
            return known(self, origin);
        }
        let (otherwise, done) = (self.label(), self.label());
        self.compare(Dword, doubt, imm(0));
        self.jump_if(Cond::NOT_EQUAL, otherwise);

        let outer = self.open_scope();
        let mut results = known(self, origin);
        for result in &mut results {
            let merged = self.fresh(File::Vector, false);
            self.copy_value(merged, std::mem::replace(result, merged));
        }
        self.jump(done);
        self.close_scope(outer);

        self.in_cold_code = true;
        self.bind(otherwise);
        self.open_scope();
        unknown(self).into_iter().zip(&results).for_each(|(from, &to)| self.copy_value(to, from));
        self.jump(done);
        self.close_scope(outer);
        self.in_cold_code = false;
        self.bind(done);
        results
    }

    fn guess(&mut self, value: Value) -> Guess {
        let shape = self.shape(value);
        if shape.kind == Kind::Exact {
            return Guess { origin: self.scalar(value), doubt: imm(0) };
        }
        if let (Some(origin), Some(doubt)) = (self.held(value, Form::Scalar), self.held(value, Form::Doubt)) {
            return Guess { origin, doubt };
        }
        let guess = if shape.is_derived() { self.derive(value) } else { self.compare_lanes(value) };
        // No more lanes are active anywhere in this scope than now.
        *self.held_mut(value, Form::Scalar) = Held { operand: guess.origin, scope: self.scope };
        *self.held_mut(value, Form::Doubt) = Held { operand: guess.doubt, scope: self.scope };
        guess
    }

    fn compare_lanes(&mut self, value: Value) -> Guess {
        let (pattern, mut origins) = (self.shapes.pattern(self.shape(value)), self.vector(value));
        if pattern.iter().any(|&offset| offset != 0) {
            let expected = self.by_lane(|lane| pattern[lane as usize]);
            origins = self.op(Asm::Psubd, &[origins, expected]);
        }
        let first = self.broadcast_first(self.part(origins, 0));
        let differs = self.integer_compare(Sign::Unsigned, Relation::NE, origins, first);
        Guess { origin: self.first_lane(origins), doubt: self.active_bits(differs) }
    }

    fn derive(&mut self, value: Value) -> Guess {
        let inst = &self.body[value];
        let [a, b] = [0, 1].map(|n| self.guess(inst.args[n]));
        let mut doubt = self.origin_op(Op::Or, a.doubt, b.doubt);
        if inst.op == Op::LShr {
            // No lane may carry into the bits that stay, or out of them.
            let dropped = (1 << (b.origin.value & 31)) - 1;
            let pattern = self.shapes.pattern(self.shape(inst.args[0]));
            let furthest = pattern.iter().fold(0, |furthest, offset| furthest.max(offset & dropped));
            let mut risk = self.origin_op(Op::LShr, a.origin, imm(31));
            if furthest != 0 {
                let last = self.origin_op(Op::IAdd, a.origin, imm(furthest));
                let changed = self.origin_op(Op::Xor, last, a.origin);
                let carried = self.origin_op(Op::LShr, changed, b.origin);
                risk = self.origin_op(Op::Or, carried, risk);
            }
            doubt = self.origin_op(Op::Or, risk, doubt);
        }
        Guess { origin: self.origin_op(if inst.op == Op::Or { Op::IAdd } else { inst.op }, a.origin, b.origin), doubt }
    }

    fn origin_op(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        self.scalar_op(op, Ty::B32, [a, b, imm(0)])
    }
}
