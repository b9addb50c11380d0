//! Finds an earlier instruction that equals a new one. Those with a like hash are chained through `Inst::rival`.

use super::{Inst, Value};
use crate::support::List;

pub(super) const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Default)]
struct Chain {
    /// The root block, which is never numbered, ends it.
    latest: Value,
    /// A bit for each member, chosen by its hash. Where a new one's is clear, the chain need not be searched.
    marks: u32,
}

#[derive(Default)]
pub(super) struct Numbering(List<Chain>);

impl Numbering {
    /// Empties it, with room for a body of this length.
    pub fn reset(&mut self, insts: usize) {
        self.0.reset(insts.next_power_of_two().max(32), Chain::default());
    }

    /// Enters the instruction at `value`. Returns whether an equal one may be there already.
    #[inline(always)]
    pub fn enter(&mut self, inst: &mut Inst, value: Value) -> bool {
        let (chain, mark) = self.find(inst);
        let is_marked = chain.marks & mark != 0;
        inst.rival = std::mem::replace(chain, Chain { latest: value, marks: chain.marks | mark }).latest;
        is_marked
    }

    #[inline(always)]
    fn find(&mut self, inst: &Inst) -> (&mut Chain, u32) {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let first = pair(inst.args[0].0, inst.args[1].0).wrapping_mul(HASH_FACTOR);
        let hash = (first.rotate_left(29) ^ pair(inst.args[2].0, inst.imm)).wrapping_mul(HASH_FACTOR);
        // Only a product's top bits depend on all of the key.
        let index = (hash >> (64 - self.0.len().trailing_zeros())) as usize;
        (&mut self.0[index], 1 << (hash >> 32 & 31))
    }

    /// Looks for the equal of the last instruction, which has just been entered. Of two equals only one stays
    /// entered: the earlier if it `serves`, and then that is returned.
    pub fn settle(&mut self, insts: &mut [Inst], serves: impl Fn(Value, &Inst) -> bool) -> Option<Value> {
        let last = insts.len() - 1;
        let (inst, mut later) = (insts[last], last);
        let mut found = inst.rival;
        while found != Value::ROOT && !inst.equals(&insts[found.index()]) {
            (later, found) = (found.index(), insts[found.index()].rival);
        }
        if found == Value::ROOT {
            if insts.len() > 2 * self.0.len() {
                self.grow(insts);
            }
            return None;
        }
        if serves(found, &insts[found.index()]) {
            self.find(&inst).0.latest = inst.rival;
            return Some(found);
        }
        insts[later].rival = insts[found.index()].rival;
        None
    }

    #[cold]
    fn grow(&mut self, insts: &mut [Inst]) {
        let members = |chain: &Chain| {
            let rivals = std::iter::successors(Some(chain.latest), |value| Some(insts[value.index()].rival));
            rivals.take_while(|&value| value != Value::ROOT)
        };
        let entered: List<Value> = self.0.iter().flat_map(members).collect();
        self.reset(2 * insts.len());
        entered.into_iter().for_each(|value| _ = self.enter(&mut insts[value.index()], value));
    }
}

impl Inst {
    #[inline]
    fn equals(&self, other: &Self) -> bool {
        (other.args, other.imm, other.flags, other.ty) == (self.args, self.imm, self.flags, self.ty)
            && other.op == self.op
    }
}
