//! The tree of regions, and the breaks that leave each.

use crate::ir::{Body, Op, Value};
use crate::support::{IdMap, List};

#[derive(Default)]
pub struct Nest {
    /// By instruction: the innermost region around it.
    parent: IdMap<Value, Value>,
    /// By opener its last break, and by break the one before it with the same target.
    chain: IdMap<Value, Value>,
    /// By opener: the outermost region that a break inside it leaves, or itself.
    reach: IdMap<Value, Value>,
    closed: List<Value>,
}

impl Nest {
    pub fn compute(&mut self, body: &Body) {
        self.chain.grow(body.len(), Value::NONE);
        self.reach.grow(body.len(), Value::NONE);
        self.parent.grow(body.len(), Value::ROOT);
        self.closed.clear();
        let (mut region, mut done) = (Value::ROOT, Value::ROOT);
        for &at in body.markers() {
            let inst = &body[at];
            if inst.op == Op::Break {
                self.chain[at] = std::mem::replace(&mut self.chain[inst.link()], at);
                self.reach[region] = self.reach[region].min(inst.link());
                continue;
            }
            self.parent.fill(std::mem::replace(&mut done, at.next()), at.next(), region);
            if inst.op == Op::End {
                self.closed.push(region);
                let reach = self.reach[region];
                region = self.parent[region];
                self.reach[region] = self.reach[region].min(reach);
            } else {
                (region, self.reach[at], self.chain[at]) = (at, at, Value::NONE);
            }
        }
    }

    #[inline]
    pub fn parent(&self, at: Value) -> Value {
        self.parent[at]
    }

    /// Every region, each after those inside it.
    pub fn in_closing_order(&self) -> &[Value] {
        &self.closed
    }

    pub fn reach(&self, region: Value) -> Value {
        self.reach[region]
    }

    /// Whether a break inside the region goes past its end.
    pub fn leaks(&self, region: Value) -> bool {
        self.reach(region) < region
    }

    /// The breaks whose target is `region`, last first.
    pub fn breaks(&self, region: Value) -> impl Iterator<Item = Value> + '_ {
        let next = |at: Value| Some(self.chain[at]).filter(|&jump| jump != Value::NONE);
        std::iter::successors(next(region), move |&jump| next(jump))
    }

    /// What each break gives as the region's `n`th result.
    pub fn inputs<'a>(&'a self, body: &'a Body, region: Value, n: usize) -> impl Iterator<Item = Value> + 'a {
        self.breaks(region).map(move |jump| body.break_parts(&body[jump]).1[n])
    }
}

impl Body {
    /// What a loop's `continue` gives its parameters.
    pub fn next_values(&self, opener: Value) -> &[Value] {
        self.operands(&self[self[opener].link().previous()])
    }
}
