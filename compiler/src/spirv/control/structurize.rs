//! Decides where each block of a function goes in the IR's nest of regions.
//!
//! The method is Ramsey's ("Beyond Relooper", 2022). A block that one branch leads to goes inline
//! at that branch. Any other is a *follower* of its immediate dominator: it comes after a region
//! that wraps the dominator's branch, so that reaching it is a `break`.
//!
//! It departs from the paper to make lanes rejoin where the module says. Merge blocks and continue
//! targets are always followers, and an added edge from their header makes that their dominator.
//! A loop's merge goes after the loop, while a block that merely ends in a break stays inside.
//!
//! An irreducible function gets only an order of its blocks, for `dispatch_loop`.

use crate::ir::{Flags, Value};
use crate::spirv::Translator;
use crate::spirv::module::binary::{Instruction, nth, split, take};
use crate::spirv::module::types::TypeId;
use crate::spirv::module::values::Def;
use crate::spirv::refusal::{Result, ensure};
use crate::support::List;
use ::spirv::{LoopControl, Op as Spv, SelectionControl};
use std::ops::{Index, IndexMut, Range};

/// In place of a block's index, or of a position in the order.
pub const NONE: u32 = u32::MAX;
/// The position of a block that the search has reached.
const VISITED: u32 = NONE - 1;

pub struct Function {
    pub result: TypeId,
    /// From its parameters to its end.
    pub words: Range<u32>,
    pub blocks: Range<u32>,
    /// Its blocks in `Plan::order`, once planned.
    pub order: Range<u32>,
    pub irreducible: bool,
    /// Whether a call of it is being translated.
    pub active: bool,
}

impl Function {
    pub fn new(result: TypeId, words: Range<u32>, blocks: Range<u32>) -> Self {
        Self { result, words, blocks, order: 0..0, irreducible: false, active: false }
    }
}

#[derive(Clone, Copy)]
pub struct Block {
    pub label: u32,
    /// Word offsets: of its phis, of what follows them, of its merge instruction (or zero), and of
    /// its last instruction.
    pub phis: u32,
    pub body: u32,
    pub merge_word: u32,
    pub terminator: u32,

    /// Its place in reverse post-order.
    pub position: u32,
    pub merge: u32,
    /// The hints of its merge instruction.
    pub flags: Flags,
    pub is_selection: bool,
    pub is_loop: bool,
    pub is_follower: bool,
    /// The heads of two lists, latest first: the followers that come after its loop, and the rest.
    pub after_loop: u32,
    pub followers: u32,
    pub next_follower: u32,
    /// The positions of the first and last blocks that branch forward to it.
    pub first_source: u32,
    pub last_source: u32,
    pub dominator: u32,
    /// The last search for a dominator that passed it.
    pub passed_for: u32,
    /// Its run of `Plan::successors`: those it declares, then from `branches` on the real ones.
    pub declared: u32,
    pub branches: u32,
    pub successors_end: u32,
    /// The head of its list in `Plan::predecessors`, latest first.
    pub predecessors: u32,

    /// While they are open, the regions to leave to reach it: forward, and by a back edge.
    pub region: Value,
    pub back_region: Value,
}

impl Block {
    pub fn new(label: u32, start: u32) -> Self {
        Self {
            label,
            phis: start,
            body: start,
            merge_word: 0,
            terminator: 0,
            position: NONE,
            merge: NONE,
            flags: Flags::NONE,
            is_selection: false,
            is_loop: false,
            is_follower: false,
            after_loop: NONE,
            followers: NONE,
            next_follower: NONE,
            first_source: NONE,
            last_source: NONE,
            dominator: NONE,
            passed_for: NONE,
            declared: 0,
            branches: 0,
            successors_end: 0,
            predecessors: NONE,
            region: Value::NONE,
            back_region: Value::NONE,
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub functions: List<Function>,
    pub blocks: List<Block>,
    /// The blocks of each planned function, in reverse post-order.
    pub order: List<u32>,
    successors: List<u32>,
    /// A block, and the next entry.
    predecessors: List<(u32, u32)>,
    /// The search's path: a block, and its next successor to try.
    path: List<(u32, u32)>,
}

impl Index<u32> for Plan {
    type Output = Block;

    #[inline]
    fn index(&self, block: u32) -> &Block {
        &self.blocks[block as usize]
    }
}

impl IndexMut<u32> for Plan {
    #[inline]
    fn index_mut(&mut self, block: u32) -> &mut Block {
        &mut self.blocks[block as usize]
    }
}

impl Plan {
    pub fn clear(&mut self) {
        self.functions.clear();
        self.blocks.clear();
        self.order.clear();
    }

    /// Whether this many cases were read in the switch that ends `block`.
    pub fn has_cases(&self, block: u32, count: usize) -> bool {
        (self[block].successors_end - self[block].branches) as usize == count + 1
    }

    /// Appends to `order` the blocks that `entry` leads to. Declared successors are searched first,
    /// which puts a merge block after all of its construct.
    fn search(&mut self, entry: u32, with_declared: bool) -> Range<u32> {
        let start = self.order.len();
        let visit = |plan: &mut Self, block: u32| {
            plan[block].position = VISITED;
            plan.path.push((block, if with_declared { plan[block].declared } else { plan[block].branches }));
        };
        visit(self, entry);
        while let Some((block, next)) = self.path.last_mut() {
            let untried = &self.successors[*next as usize..self.blocks[*block as usize].successors_end as usize];
            match untried.iter().position(|&successor| self.blocks[successor as usize].position == NONE) {
                Some(skipped) => {
                    *next += skipped as u32 + 1;
                    let successor = untried[skipped];
                    visit(self, successor);
                }
                None => {
                    self.order.push(*block);
                    self.path.pop();
                }
            }
        }
        self.order[start..].reverse();
        for (position, &block) in self.order.iter().enumerate().skip(start) {
            self.blocks[block as usize].position = position as u32;
        }
        start as u32..self.order.len() as u32
    }

    /// Finds each block's dominator and makes it a follower if need be. Gives `false` if the graph
    /// is irreducible, and counts its steps, which only a tangle makes more than linear.
    fn place(&mut self, order: Range<u32>, steps: &mut u32, most_steps: u32) -> bool {
        self.predecessors.clear();
        for position in order.clone() {
            let block = self.order[position as usize];
            if position != order.start {
                // Only declared edges lead here, so nothing runs it.
                if self[block].first_source == NONE {
                    continue;
                }
                self.attach(block, steps, most_steps);
            }
            let Block { declared, branches, successors_end, .. } = self[block];
            for edge in declared..successors_end {
                let target = self.successors[edge as usize];
                if self[target].position > position {
                    self.add_forward_edge(block, target, edge >= branches);
                } else if edge >= branches {
                    let is_live = self[target].first_source != NONE || self[target].position == order.start;
                    let search = self.blocks.len() as u32 + target;
                    if !is_live || *steps > most_steps || self.common_dominator(target, block, search, steps) != target
                    {
                        return false;
                    }
                    self[target].is_loop = true;
                }
            }
        }
        true
    }

    fn add_forward_edge(&mut self, source: u32, target: u32, is_real: bool) {
        let position = self[source].position;
        self.predecessors.push((source, self[target].predecessors));
        let link = self.predecessors.len() as u32 - 1;
        let target = &mut self[target];
        target.predecessors = link;
        if is_real {
            target.first_source = target.first_source.min(position);
            target.last_source = position;
        }
        target.is_follower |= !is_real || target.first_source != position;
    }

    fn attach(&mut self, block: u32, steps: &mut u32, most_steps: u32) {
        let (mut dominator, mut link) = self.predecessors[self[block].predecessors as usize];
        while let Some(&(source, next)) = self.predecessors.get(link as usize).filter(|_| *steps <= most_steps) {
            (dominator, link) = (self.common_dominator(dominator, source, block, steps), next);
        }
        self[block].dominator = dominator;
        if self[block].is_follower {
            let merge = self[dominator].merge;
            let past_merge = merge != NONE && self[block].position >= self[merge].position;
            let header = &mut self[dominator];
            let list = if past_merge && !header.is_selection { &mut header.after_loop } else { &mut header.followers };
            self[block].next_follower = std::mem::replace(list, block);
        }
    }

    /// `a` dominates all that earlier calls for this `search` have passed, which keeps a long row of
    /// branches to one block linear.
    fn common_dominator(&mut self, mut a: u32, mut b: u32, search: u32, steps: &mut u32) -> u32 {
        while a != b && self[b].passed_for != search {
            let later = if self[a].position > self[b].position { &mut a } else { &mut b };
            self[*later].passed_for = search;
            *later = self[*later].dominator;
            *steps = steps.saturating_add(1);
        }
        a
    }
}

impl Translator<'_> {
    /// Plans a function, unless an earlier call has.
    pub fn structurize(&mut self, function: u32) -> Result<()> {
        let Function { blocks, order, words, .. } = &self.plan.functions[function as usize];
        if !order.is_empty() {
            return Ok(());
        }
        let (blocks, words, caller_word) = (blocks.clone(), words.clone(), self.word);
        ensure(!blocks.is_empty(), "the function has no body")?;
        self.plan.successors.clear();
        for block in blocks.clone() {
            self.list_successors(block, &blocks, &words)?;
        }
        self.word = caller_word;

        let mut order = self.plan.search(blocks.start, true);
        let mut steps = 0;
        let irreducible = !self.plan.place(order.clone(), &mut steps, self.budget.0);
        self.budget.spend(steps)?;
        if irreducible {
            self.plan.order.truncate(order.start as usize);
            for block in blocks.clone() {
                let block = &mut self.plan[block];
                *block = Block { position: NONE, is_loop: false, after_loop: NONE, followers: NONE, ..*block };
            }
            order = self.plan.search(blocks.start, false);
        }
        let function = &mut self.plan.functions[function as usize];
        (function.order, function.irreducible) = (order, irreducible);
        Ok(())
    }

    /// Lists a block's successors, last first, so that the order keeps the first one first.
    fn list_successors(&mut self, block: u32, blocks: &Range<u32>, words: &Range<u32>) -> Result<()> {
        let Block { merge_word, terminator, .. } = self.plan[block];
        self.plan[block].declared = self.plan.successors.len() as u32;
        if merge_word != 0 {
            self.word = merge_word;
            let merge = Instruction::at(self.words, merge_word)?;
            let is_selection = merge.is(Spv::SelectionMerge);
            let [label, second] = take(merge.operands)?;
            self.plan[block].merge = self.add_successor(label, blocks)?;
            self.plan[block].is_selection = is_selection;
            self.plan[block].flags = if is_selection {
                Flags::KEEP.when(second & SelectionControl::DONT_FLATTEN.bits() != 0)
            } else {
                self.add_successor(second, blocks)?;
                let control = LoopControl::from_bits_retain(nth(merge.operands, 2)?);
                Flags::UNROLL.when(control.contains(LoopControl::UNROLL))
                    | Flags::KEEP.when(control.contains(LoopControl::DONT_UNROLL))
            };
        }
        self.plan[block].branches = self.plan.successors.len() as u32;
        self.word = terminator;
        let branch = Instruction::at(self.words, terminator)?;
        if branch.is(Spv::Branch) {
            self.add_successor(nth(branch.operands, 0)?, blocks)?;
        } else if branch.is(Spv::BranchConditional) {
            let [_, then, otherwise] = take(branch.operands)?;
            self.add_successor(otherwise, blocks)?;
            self.add_successor(then, blocks)?;
        } else if branch.is(Spv::Switch) {
            let ([selector, default], cases) = split(branch.operands)?;
            self.add_successor(default, blocks)?;
            let case_words = self.case_words(selector, cases, words)?;
            for case in cases.chunks_exact(case_words).rev() {
                self.add_successor(case[case_words - 1], blocks)?;
            }
        }
        self.plan[block].successors_end = self.plan.successors.len() as u32;
        Ok(())
    }

    /// The words in each case of a switch: two, or three for a 64-bit selector.
    fn case_words(&mut self, selector: u32, cases: &[u32], function: &Range<u32>) -> Result<usize> {
        let fits = |words: usize| {
            let ends_in_label = |case: &[u32]| matches!(self.ids.slot(case[words - 1]).def, Def::Block(_));
            cases.len().is_multiple_of(words) && cases.chunks_exact(words).all(ends_in_label)
        };
        if cases.is_empty() || !fits(3) {
            return Ok(2);
        }
        if !fits(2) {
            return Ok(3);
        }
        // Both readings make sense, so the selector's type must be found ahead of its translation.
        let ty = match self.ids.slot(selector).def {
            Def::Value(ty, _) => ty,
            _ => self.find_result_type(selector, function)?,
        };
        Ok(if self.shape(ty)?.scalar.bits() == 64 { 3 } else { 2 })
    }

    #[cold]
    fn find_result_type(&mut self, id: u32, function: &Range<u32>) -> Result<TypeId> {
        for (_, instruction) in Instruction::all_from(&self.words[..function.end as usize], function.start) {
            self.budget.spend(1)?;
            // Only an instruction with a result starts with a type.
            if let [ty, result, ..] = *instruction.operands
                && let (true, Def::Type(ty)) = (result == id, self.ids.slot(ty).def)
            {
                return Ok(ty);
            }
        }
        Err(self.ids.misused(id, "a value"))
    }

    #[inline(always)]
    fn add_successor(&mut self, label: u32, blocks: &Range<u32>) -> Result<u32> {
        let block = self.block(label)?;
        if !blocks.contains(&block) {
            return Err(self.ids.misused(label, "in this function"));
        }
        self.plan.successors.push(block);
        Ok(block)
    }

    #[inline]
    pub fn block(&self, label: u32) -> Result<u32> {
        match self.ids.slot(label).def {
            Def::Block(block) => Ok(block),
            _ => Err(self.ids.misused(label, "a label")),
        }
    }
}
