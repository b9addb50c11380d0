//! The blocks' predecessors along one path, and shortcuts back across many blocks.

use crate::machine::{Function, Path};
use crate::passes::reset;

/// Shorter stretches are walked block by block, which finds the holes in a life.
const MIN_SHORTCUT: u32 = 16;

#[derive(Clone, Copy, Default)]
struct Node {
    /// The immediate dominator; the block itself if nothing leads to it.
    dominator: u32,
    /// A further dominator, placed as in Myers's skew-binary lists so that a search takes log time.
    jump: u32,
    depth: u32,
    /// The first block of the innermost loop around it, or of the function.
    header: u32,
}

#[derive(Default)]
pub struct Graph {
    /// The predecessors of all blocks, and by block where its own start.
    predecessors: Vec<u32>,
    first_predecessor: Vec<u32>,
    /// By block; empty until shortcuts are allowed.
    nodes: Vec<Node>,
}

impl Graph {
    pub fn compute<T>(&mut self, code: &Function<T>, path: Path) {
        let edges = || code.edges.iter().filter(|edge| edge.path == path || edge.path == Path::Both);
        reset(&mut self.first_predecessor, code.blocks.len() + 1, 0);
        edges().for_each(|edge| self.first_predecessor[edge.to as usize] += 1);
        let mut total = 0;
        for count in &mut self.first_predecessor {
            total += *count;
            *count = total;
        }
        reset(&mut self.predecessors, total as usize, 0);
        for edge in edges() {
            self.first_predecessor[edge.to as usize] -= 1;
            self.predecessors[self.first_predecessor[edge.to as usize] as usize] = edge.from;
        }
        self.nodes.clear();
    }

    #[inline]
    pub fn predecessors(&self, block: u32) -> &[u32] {
        let [first, last] = [block, block + 1].map(|block| self.first_predecessor[block as usize] as usize);
        &self.predecessors[first..last]
    }

    /// Finds the dominators. Layout order is topological but for back edges, so one walk is enough.
    pub fn allow_shortcuts(&mut self) {
        if !self.nodes.is_empty() {
            return;
        }
        let blocks = self.first_predecessor.len() as u32 - 1;
        // The open loops: first and last block.
        let mut loops: Vec<(u32, u32)> = Vec::new();
        for block in 0..blocks {
            while loops.pop_if(|open| open.1 < block).is_some() {}
            loops.extend(
                self.predecessors(block).iter().max().filter(|&&last| last >= block).map(|&last| (block, last)),
            );
            let is_reached = |&from: &u32| from < block && (from == 0 || self.nodes[from as usize].depth != 0);
            let dominator =
                self.predecessors(block).iter().copied().filter(is_reached).reduce(|a, b| self.common_dominator(a, b));
            let header = loops.last().map_or(0, |open| open.0);
            self.nodes.push(dominator.map_or(Node { dominator: block, jump: block, depth: 0, header }, |dominator| {
                let parent = self.nodes[dominator as usize];
                let far = self.nodes[parent.jump as usize];
                let doubles = parent.depth - far.depth == far.depth - self.nodes[far.jump as usize].depth;
                Node { dominator, jump: if doubles { far.jump } else { dominator }, depth: parent.depth + 1, header }
            }));
        }
    }

    fn common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            let (low, high) = (a.min(b), a.max(b));
            (a, b) = (low, self.nodes[self.earliest_dominator(high, low + 1) as usize].dominator);
        }
        a
    }

    /// The first of `block` and its dominators that is not before `floor`.
    fn earliest_dominator(&self, mut block: u32, floor: u32) -> u32 {
        loop {
            let node = self.nodes[block as usize];
            match [node.jump, node.dominator].into_iter().find(|&earlier| floor <= earlier && earlier < block) {
                Some(earlier) => block = earlier,
                None => return block,
            }
        }
    }

    /// A block far back, but not before `floor`, from which every path to `block` comes through
    /// blocks that lie between the two.
    #[inline]
    pub fn shortcut(&self, block: u32, floor: impl FnOnce() -> u32) -> Option<u32> {
        let header =
            self.nodes.get(block as usize).map(|node| node.header).filter(|&header| block - header >= MIN_SHORTCUT)?;
        let floor = Some(floor().max(header)).filter(|&floor| block - floor >= MIN_SHORTCUT)?;
        Some(self.earliest_dominator(block, floor)).filter(|&earlier| block - earlier >= MIN_SHORTCUT)
    }
}
