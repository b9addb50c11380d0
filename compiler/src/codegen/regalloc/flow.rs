//! Carries liveness between blocks, for 64 units at once: each is a bit in one word per block.
//!
//! Only the blocks from a batch's first to its last are visited, and units are batched in the order
//! in which they turn up, so short lives cost little.

use super::lives::{Lives, Range};
use crate::codegen::code::{Function, Path};
use crate::support::{List, members};
use std::hint::select_unpredictable;

pub const BATCH: usize = u64::BITS as usize;
/// Many values around many early exits have quadratically many holes. Past this they are filled in.
const HOLES_PER_INST: usize = 2;

#[derive(Clone, Copy, Default)]
struct Sets {
    named: u64,
    live_in: u64,
    live_out: u64,
}

#[derive(Default)]
pub struct Flow {
    /// The predecessors of all blocks, and by block where its own start.
    predecessors: List<u32>,
    first_predecessor: List<u32>,
    /// By block: its first point, and at the end the point after the last block.
    starts: List<u32>,
    /// By block; all empty outside `first..=last`.
    sets: List<Sets>,
    first: usize,
    last: usize,
    pending: List<u32>,
    holes_left: usize,
    /// By bit: the runs of blocks that the unit lives through without being named.
    passages: List<List<Range>>,
}

impl Flow {
    pub fn start<T>(&mut self, code: &Function<T>, path: Path) {
        let edges = || code.edges.iter().filter(|edge| edge.path == path || edge.path == Path::Both);
        self.first_predecessor.reset(code.blocks.len() + 1, 0);
        edges().for_each(|edge| self.first_predecessor[edge.to as usize] += 1);
        let mut total = 0;
        for count in &mut self.first_predecessor {
            total += *count;
            *count = total;
        }
        self.predecessors.reset(total as usize, 0);
        for edge in edges() {
            self.first_predecessor[edge.to as usize] -= 1;
            self.predecessors[self.first_predecessor[edge.to as usize] as usize] = edge.from;
        }
        self.starts.clear();
        self.starts.extend(code.blocks.iter().map(|block| 2 * block.first_inst));
        self.starts.push(2 * code.insts.len() as u32);
        self.sets.reset(self.starts.len(), Sets::default());
        self.passages.resize_with(BATCH, List::new);
        self.holes_left = HOLES_PER_INST * code.insts.len();
    }

    /// Completes the ranges of `units`, which so far lie inside blocks. `reads` has each block that
    /// reads one of them before writing it, with that unit's place in `units`.
    pub fn follow(
        &mut self,
        units: &[u32],
        reads: impl Iterator<Item = (usize, usize)>,
        lives: &mut Lives,
        block_of: &[u32],
    ) {
        let block_of = |range: Range| block_of[range.start as usize / 2] as usize;
        (self.first, self.last) = (usize::MAX, 0);
        for (bit, &unit) in units.iter().enumerate() {
            lives[unit as usize].iter().for_each(|&range| self.visit(block_of(range)).named |= 1 << bit);
        }
        reads.for_each(|(block, bit)| self.sets[block].live_in |= 1 << bit);
        self.propagate();

        for (bit, &unit) in units.iter().enumerate() {
            let mut later_block = usize::MAX;
            for range in lives[unit as usize].iter_mut().rev() {
                let block = block_of(*range);
                let is_last = std::mem::replace(&mut later_block, block) != block;
                let leaves = is_last & (self.sets[block].live_out >> bit & 1 != 0);
                range.end = select_unpredictable(leaves, self.starts[block + 1], range.end);
            }
        }
        self.find_passages();
        for (&unit, passages) in units.iter().zip(&mut self.passages) {
            lives.add(unit as usize, passages);
            passages.clear();
        }
    }

    #[inline]
    fn visit(&mut self, block: usize) -> &mut Sets {
        (self.first, self.last) = (self.first.min(block), self.last.max(block));
        &mut self.sets[block]
    }

    /// Layout order is topological but for back edges, so one backward sweep leaves only loops to finish.
    fn propagate(&mut self) {
        let mut block = self.last + 1;
        while block > self.first {
            block -= 1;
            self.pass_back(block, block);
        }
        while let Some(block) = self.pending.pop() {
            self.pass_back(block as usize, 0);
        }
    }

    #[inline(always)]
    fn pass_back(&mut self, block: usize, swept_to: usize) {
        let live = self.sets[block].live_in;
        for edge in self.first_predecessor[block]..self.first_predecessor[block + 1] {
            let from = self.predecessors[edge as usize] as usize;
            if live & !self.sets[from].live_out != 0 {
                let sets = self.visit(from);
                let passing = live & !sets.named & !sets.live_in;
                (sets.live_in, sets.live_out) = (sets.live_in | passing, sets.live_out | live);
                if from >= swept_to && passing != 0 {
                    self.pending.push(from as u32);
                }
            }
        }
    }

    /// It also empties the sets.
    fn find_passages(&mut self) {
        let fills_holes = self.holes_left == 0;
        let sets = &mut self.sets[self.first..=self.last + 1];
        if fills_holes {
            sets.iter_mut().rfold(0, |later, sets| {
                sets.live_in = later | sets.live_out;
                sets.live_in
            });
        }
        let (mut passing, mut since) = (0, [0; BATCH]);
        for (sets, &point) in sets.iter_mut().zip(&self.starts[self.first..]) {
            let Sets { named, live_in: needed_later, live_out } = std::mem::take(sets);
            let now = live_out & !named | if fills_holes { passing & needed_later } else { 0 };
            if now == passing {
                continue;
            }
            members(now & !passing).for_each(|bit| since[bit] = point);
            for bit in members(passing & !now).filter(|&bit| since[bit] < point) {
                self.passages[bit].push(Range { start: since[bit], end: point });
                self.holes_left = self.holes_left.saturating_sub(1);
            }
            passing = now;
        }
    }
}
