//! Finds an earlier instruction that equals a new one. Those with a like hash are chained through `Inst::rival`.

use super::table::row;
use super::{Inst, Value};
use crate::support::List;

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
        self.0.reset(32 + insts + insts / 2, Chain::default());
    }

    /// Enters `inst`, which will stand at `value` with these operands. Returns its rival, and whether an equal one may
    /// be there already.
    #[inline(always)]
    pub fn enter(&mut self, inst: &Inst, args: [Value; 3], value: Value) -> (Value, bool) {
        let (chain, mark) = self.find(inst, args);
        let Chain { latest, marks } = *chain;
        *chain = Chain { latest: value, marks: marks | mark };
        (latest, marks & mark != 0)
    }

    #[inline(always)]
    fn find(&mut self, inst: &Inst, [a, b, c]: [Value; 3]) -> (&mut Chain, u32) {
        const FACTORS: [u32; 5] = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d, 0x27d4_eb2f, 0x1656_67b1];
        let products = std::iter::zip([a.0, b.0, c.0, inst.imm, row(&inst.op) as u32], FACTORS);
        let hash = products.fold(0u32, |sum, (field, factor)| sum.wrapping_add(field.wrapping_mul(factor)));
        // Only a product's top bits depend on all of the key. They choose the chain, and the next five the mark.
        let place = (u64::from(hash) * self.0.len() as u64) >> 27;
        (&mut self.0[(place / 32) as usize], 1 << (place % 32))
    }

    /// Looks for the equal of the last instruction, which has just been entered. Of two equals only one stays
    /// entered: the earlier if it `serves`, and then that is returned.
    pub fn settle(&mut self, insts: &mut [Inst], serves: impl Fn(Value, &Inst) -> bool) -> Option<Value> {
        let last = insts.len() - 1;
        let (inst, mut later) = (&insts[last], last);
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
            self.find(inst, inst.args).0.latest = inst.rival;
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
        self.reset(insts.len());
        for value in entered {
            let inst = &mut insts[value.index()];
            inst.rival = self.enter(inst, inst.args, value).0;
        }
    }
}

impl Inst {
    #[inline]
    fn equals(&self, other: &Self) -> bool {
        let differences =
            std::iter::zip(self.args, other.args).fold(self.imm ^ other.imm, |all, (a, b)| all | a.0 ^ b.0);
        differences == 0 && other.op == self.op && (other.flags, other.ty) == (self.flags, self.ty)
    }
}
