//! Finds an earlier instruction that equals a new one. Those with a like hash are chained through `Inst::rival`.

use super::table::row;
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

    /// Enters the instruction that will stand at `value`. Returns its rival, and whether an equal one may be there
    /// already.
    #[inline(always)]
    pub fn enter(&mut self, inst: &Inst, value: Value) -> (Value, bool) {
        let (chain, mark) = self.find(inst);
        let Chain { latest, marks } = *chain;
        *chain = Chain { latest: value, marks: marks | mark };
        (latest, marks & mark != 0)
    }

    #[inline(always)]
    fn find(&mut self, inst: &Inst) -> (&mut Chain, u32) {
        const FACTORS: [u64; 4] = [HASH_FACTOR, 0xc2b2_ae3d_27d4_eb4f, 0xd6e8_feb8_6659_fd93, 0xa076_1d64_78bd_642f];
        // The fields are read one by one, as they were just written: a wider load would have to wait for the stores.
        let fields = [inst.args[0].0, inst.args[1].0, inst.args[2].0, inst.imm ^ (row(&inst.op) as u32) << 24];
        let products = std::iter::zip(fields, FACTORS).map(|(field, factor)| u64::from(field).wrapping_mul(factor));
        let hash = products.fold(0, u64::wrapping_add);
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
        for value in entered {
            insts[value.index()].rival = self.enter(&insts[value.index()], value).0;
        }
    }
}

impl Inst {
    #[inline]
    fn equals(&self, other: &Self) -> bool {
        (other.args, other.imm, other.flags, other.ty) == (self.args, self.imm, self.flags, self.ty)
            && other.op == self.op
    }
}
