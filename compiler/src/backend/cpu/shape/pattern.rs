//! What each integer operation does to origins and patterns.

use super::{Kind, Pattern, Shape, Shapes, is_sum};
use crate::ir::{Body, Inst, Op, Relation, Ty, Value};

/// Lanes this close to each other probably have the same quotient.
const NEAR: u32 = 64;

impl Shapes {
    pub(super) fn add_pattern(&mut self, mut pattern: Pattern) -> u32 {
        pattern.iter_mut().zip(&self.present).for_each(|(offset, present)| *offset &= present);
        let bits = pattern.iter().fold(0, |bits, offset| bits | offset);
        if bits == 0 {
            return 0;
        }
        self.patterns.push((pattern, bits));
        self.patterns.len() as u32 - 1
    }

    #[inline]
    fn combine(&mut self, a: Shape, b: Shape, offset: impl Fn(u32, u32) -> u32) -> u32 {
        let (mut pattern, right) = (*self.pattern(a), self.pattern(b));
        pattern.iter_mut().zip(right).for_each(|(left, &right)| *left = offset(*left, right));
        self.add_pattern(pattern)
    }

    #[inline]
    fn map(&mut self, shape: Shape, offset: impl Fn(u32) -> u32) -> u32 {
        self.combine(shape, shape, |own, _| offset(own))
    }

    /// The low zeros of the result's origin. `whole` is the result itself, if that is its origin.
    pub(super) fn zeros(&self, body: &Body, whole: Value, inst: &Inst) -> u8 {
        if inst.ty != Ty::B32 || inst.op.arity() < 2 {
            return 0;
        }
        let [a, b] = [0, 1].map(|n| self.of(body, inst.args[n]).zeros);
        let count = body.bits(inst.args[1]).map(|count| count as u8 & 31);
        let zeros = match inst.op {
            Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::UMin | Op::UMax | Op::SMin | Op::SMax => a.min(b),
            Op::IMul => a + b,
            Op::Shl => a + count.unwrap_or(0),
            Op::And if body.bits(inst.args[1]).is_some_and(|mask| mask >> a == 0) => 32,
            Op::And => a.max(b),
            Op::LShr | Op::UBfe if a == 32 => 32,
            Op::LShr | Op::AShr | Op::UBfe => count.map_or(0, |count| a.saturating_sub(count)),
            _ => 0,
        };
        zeros.max(body.low_zeros(whole) as u8).min(32)
    }

    /// All the bits that are set in some lane of the pattern.
    pub(super) fn pattern_bits(&self, shape: Shape) -> u32 {
        self.patterns[shape.pattern as usize].1
    }

    /// Whether comparing the origins gives the answer of every lane.
    pub(super) fn origins_decide(&self, body: &Body, inst: &Inst, relation: Relation) -> bool {
        let [a, b] = [0, 1].map(|n| self.of(body, inst.args[n]));
        let (lanes, limit, relation) = if a.is_uniform() { (b, a, relation.swapped()) } else { (a, b, relation) };
        let stays_below_next_step = u64::from(self.pattern_bits(lanes)) >> lanes.zeros.min(limit.zeros).min(31) == 0;
        limit.is_uniform() && stays_below_next_step && (relation == Relation::LT || relation == Relation::GE)
    }

    /// The result's pattern. It is `Exact` if the same operation on the origins gives the origin.
    pub(super) fn pattern_after(&mut self, body: &Body, inst: &Inst) -> Option<(u32, Kind)> {
        let [a, b] = [0, 1].map(|n| self.of(body, inst.args[n]));
        let bits = self.pattern_bits(a);
        let exact_if = |exact: bool| if exact { Kind::Exact } else { Kind::Likely };
        let never_carries = u64::from(bits) >> a.zeros == 0;
        let never_carries_into = |bit: u32| u32::from(a.zeros).max(bits.trailing_zeros()) >= bit;
        let shifts_exactly = |count: u32| {
            never_carries || (never_carries_into(count) && body.max(inst.args[0]).checked_add(bits).is_some())
        };
        let either = if a.pattern == 0 { b.pattern } else { a.pattern };
        Some(match (inst.op, body.bits(inst.args[1]).map(|constant| constant as u32)) {
            (Op::IAdd, _) if a.pattern == 0 || b.pattern == 0 => (either, Kind::Exact),
            (Op::IAdd, _) => (self.combine(a, b, u32::wrapping_add), Kind::Exact),
            (Op::ISub, _) if b.pattern == 0 => (a.pattern, Kind::Exact),
            (Op::ISub, _) => (self.combine(a, b, u32::wrapping_sub), Kind::Exact),
            (Op::Or, _) if is_sum(body, inst) => (self.combine(a, b, u32::wrapping_add), Kind::Exact),
            (Op::IMul, Some(factor)) => (self.map(a, |offset| offset.wrapping_mul(factor)), Kind::Exact),
            (Op::Shl, Some(count)) => (self.map(a, |offset| offset.wrapping_shl(count)), Kind::Exact),
            (Op::And, Some(mask)) => {
                let (start, end) = (mask.trailing_zeros(), 32 - mask.leading_zeros());
                let is_one_run = mask.count_ones() + start == end;
                let stays_inside = end == 32 || never_carries_into(end);
                let exact = never_carries || (is_one_run && never_carries_into(start) && stays_inside);
                (self.map(a, |offset| offset & mask), exact_if(exact))
            }
            (Op::LShr, Some(count)) => {
                (self.map(a, |offset| offset.wrapping_shr(count)), exact_if(shifts_exactly(count)))
            }
            (Op::AShr, Some(count)) => {
                let exact = never_carries && bits >> 31 == 0;
                (self.map(a, |offset| (offset as i32).wrapping_shr(count) as u32), exact_if(exact))
            }
            (Op::UBfe, Some(start)) => {
                let width = body.bits(inst.args[2])? as u32;
                let exact = never_carries || never_carries_into(start + width);
                (self.map(a, |offset| offset.wrapping_shr(start) & ((1 << (width & 31)) - 1)), exact_if(exact))
            }
            (Op::Xor, Some(mask)) => (self.map(a, |offset| offset ^ mask), Kind::Likely),
            (Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax, _) => (either, Kind::Likely),
            (Op::UMulHi | Op::SMulHi, Some(factor)) if (u64::from(bits) * u64::from(factor)) >> 32 != 0 => return None,
            (Op::UDiv | Op::SDiv | Op::UMulHi | Op::SMulHi | Op::LShr | Op::AShr, _)
                if (a.pattern == 0 || b.pattern == 0) && bits | self.pattern_bits(b) < NEAR =>
            {
                (0, Kind::Likely)
            }
            _ if either == 0 => (0, Kind::Likely),
            _ => return None,
        })
    }
}
