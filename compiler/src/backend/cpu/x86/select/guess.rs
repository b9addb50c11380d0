//! Accesses whose offsets probably have a pattern: a test, and code for either outcome.

use super::address::Dwords;
use super::emit::{imm, is_splat};
use super::{Form, Held, Selector};
use crate::backend::cpu::shape::Kind;
use crate::backend::cpu::x86::code::{BlockLabel, number};
use crate::backend::cpu::x86::isa::{Asm, Cond, Width::Dword};
use crate::codegen::code::{File, Operand};
use crate::ir::{Op, Relation, Sign, Ty, Value};
use smallvec::SmallVec;

const MAX_DOUBTS: usize = 3;
/// Each may hold a register until it is used again.
const RECENT_STEPS: usize = 16;

/// A scalar operation that some guess has needed.
pub struct Step {
    op: Op,
    operands: [Operand; 2],
    result: Held,
}

/// Bits of a scalar that must be zero for a guess to be right in all active lanes.
#[derive(Clone, Copy)]
struct Doubt {
    scalar: Operand,
    bits: u32,
}

#[derive(Clone)]
pub struct Guess {
    pub origin: Operand,
    /// No two have the same scalar.
    doubts: SmallVec<[Doubt; MAX_DOUBTS + 1]>,
}

impl Guess {
    pub fn is_sure(&self) -> bool {
        self.doubts.is_empty()
    }

    /// Whether testing it tests `other` too.
    pub fn covers(&self, other: &Self) -> bool {
        let is_tested =
            |doubt: &Doubt| self.doubts.iter().any(|own| own.scalar == doubt.scalar && doubt.bits & !own.bits == 0);
        self.origin == other.origin && other.doubts.iter().all(is_tested)
    }
}

impl Selector<'_> {
    /// Emits `known` for when the guess is right, and `unknown`, at `otherwise`, for when it is not.
    /// Both give the same number of vectors, which are merged. Those of `known` must be its own.
    pub(super) fn by_guess(
        &mut self,
        guess: &Guess,
        otherwise: BlockLabel,
        known: impl FnOnce(&mut Self) -> Dwords,
        unknown: impl FnOnce(&mut Self) -> Dwords,
    ) -> Dwords {
        let (Doubt { scalar, bits }, done) = (self.as_one_doubt(&guess.doubts), self.label());
        let scalar = self.in_register_or_memory(File::Scalar, scalar);
        self.plain(Asm::TestImm, Dword, &[scalar, imm(bits)]);
        self.jump_if(Cond::NOT_EQUAL, otherwise);

        let outer = self.open_scope();
        let mut results = known(self);
        for result in results.iter_mut().filter(|result| is_splat(**result)) {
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

    pub(super) fn guess(&mut self, value: Value) -> Guess {
        let shape = self.shape(value);
        if shape.kind == Kind::Exact {
            return Guess { origin: self.scalar(value), doubts: SmallVec::new() };
        }
        if let Some(known) = self.held(value, Form::Guess) {
            return self.buffers.guesses[known.value as usize].clone();
        }
        let guess = if shape.is_derived() { self.derive(value) } else { self.compare_lanes(value) };
        // No more lanes are active anywhere in this scope than now.
        *self.held_mut(value, Form::Guess) =
            Held { operand: imm(self.buffers.guesses.len() as u32), scope: self.scope };
        self.buffers.guesses.push(guess.clone());
        guess
    }

    /// Whether `value` can be guessed at `now`, which may be before its place.
    pub(super) fn prepare_to_guess(&mut self, value: Value, now: Value) -> bool {
        if value < now || value.is_constant() {
            return true;
        }
        let is_derived = self.shape(value).is_derived();
        if is_derived
            && !self.is_reserved(value)
            && self.body[value].args[..2].iter().all(|&operand| self.prepare_to_guess(operand, now))
        {
            self.reserve(value);
        }
        is_derived && self.is_reserved(value)
    }

    fn compare_lanes(&mut self, value: Value) -> Guess {
        let (pattern, mut origins) = (self.shapes.pattern(self.shape(value)), self.vector(value));
        if pattern.iter().any(|&offset| offset != 0) {
            let expected = self.by_lane(|lane| pattern[lane as usize]);
            origins = self.op(Asm::Psubd, &[origins, expected]);
        }
        let first = self.broadcast_first(self.part(origins, 0));
        let differs = self.integer_compare(Sign::Unsigned, Relation::NE, origins, first);
        let doubt = Doubt { scalar: self.active_bits(differs), bits: u32::MAX };
        Guess { origin: self.first_lane(origins), doubts: SmallVec::from_slice(&[doubt]) }
    }

    fn derive(&mut self, value: Value) -> Guess {
        let inst = &self.body[value];
        let [mut guess, Guess { origin: mut second, doubts }] = [0, 1].map(|n| self.guess(inst.args[n]));
        doubts.into_iter().for_each(|doubt| self.add_doubt(&mut guess, doubt));
        let first = guess.origin;
        match inst.op {
            Op::LShr => {
                // No lane may carry out of the bits that stay either.
                self.add_doubt(&mut guess, Doubt { scalar: first, bits: 1 << 31 });
                self.doubt_carries(&mut guess, inst.args[0], (1 << (second.value & 31)) - 1);
            }
            Op::And => {
                let low_bits = if second.value & 1 == 0 { !second.value } else { second.value };
                second.value &= !self.doubt_carries(&mut guess, inst.args[0], low_bits);
            }
            _ => {}
        }
        guess.origin = match inst.op {
            Op::And if second.value == 0 => second,
            Op::Or => self.guess_op(Op::IAdd, first, second),
            op => self.guess_op(op, first, second),
        };
        guess
    }

    /// Adds that no lane of `value`, whose guess this is, carries out of `low_bits`.
    /// Returns the bits of the origin that are then zero.
    fn doubt_carries(&mut self, guess: &mut Guess, value: Value, low_bits: u32) -> u32 {
        let pattern = self.shapes.pattern(self.shape(value));
        let furthest = pattern.iter().fold(0, |furthest, offset| furthest.max(offset & low_bits));
        if furthest == 0 {
            return 0;
        }
        if (low_bits - furthest + 1).is_power_of_two() {
            self.add_doubt(guess, Doubt { scalar: guess.origin, bits: furthest });
            return furthest;
        }
        let last = self.guess_op(Op::IAdd, guess.origin, imm(furthest));
        let changed = self.guess_op(Op::Xor, last, guess.origin);
        self.add_doubt(guess, Doubt { scalar: changed, bits: !low_bits });
        0
    }

    fn add_doubt(&mut self, Guess { doubts, .. }: &mut Guess, doubt: Doubt) {
        if let Some(earlier) = doubts.iter_mut().find(|earlier| earlier.scalar == doubt.scalar) {
            earlier.bits |= doubt.bits;
        } else if number(doubt.scalar).is_none_or(|number| number & doubt.bits != 0) {
            doubts.push(doubt);
        }
        if doubts.len() > MAX_DOUBTS {
            *doubts = SmallVec::from_slice(&[self.as_one_doubt(doubts)]);
        }
    }

    fn as_one_doubt(&mut self, doubts: &[Doubt]) -> Doubt {
        if let &[only] = doubts {
            return only;
        }
        let scalar = doubts.iter().fold(imm(0), |any, &Doubt { scalar, bits }| {
            let own = if bits == u32::MAX { scalar } else { self.guess_op(Op::And, scalar, imm(bits)) };
            self.guess_op(Op::Or, own, any)
        });
        Doubt { scalar, bits: u32::MAX }
    }

    /// Neighbouring accesses mostly take the same steps to their origins and their doubts.
    fn guess_op(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let mut recent =
            self.buffers.steps.iter().rev().take(RECENT_STEPS).filter(|step| self.visible(step.result).is_some());
        if let Some(step) = recent.clone().find(|step| (step.op, step.operands) == (op, [a, b])) {
            return step.result.operand;
        }
        // Between two shifts there was a sum with something whose origin is zero.
        if let (Op::Shl, Some(outer @ ..32)) = (op, number(b))
            && let Some(&Step { op: Op::Shl, operands: [source, inner], .. }) =
                recent.find(|step| step.result.operand == a)
            && let Some(inner) = number(inner).filter(|&inner| inner < 32 - outer)
        {
            return self.guess_op(op, source, imm(inner + outer));
        }
        let operand = self.origin_op(op, a, b);
        if operand.is_allocated() && operand != a && operand != b {
            self.buffers.steps.push(Step { op, operands: [a, b], result: Held { operand, scope: self.scope } });
        }
        operand
    }

    pub(super) fn origin_op(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        self.scalar_op(op, Ty::B32, [a, b, imm(0)])
    }
}
