//! Streams an old body into a builder. A pass handles the instructions that it cares about and
//! leaves the others to `step`.

use super::{Body, Builder, Flags, Inst, Op, Value, Values};

pub struct Rewriter<'a> {
    pub old: &'a Body,
    pub out: &'a mut Builder,
    /// By old position: the new value, or for an opener the new opener.
    map: &'a mut Vec<Value>,
    /// Whether copies are folded and numbered anew, or keep their form and their flags.
    simplify: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(old: &'a Body, out: &'a mut Builder, map: &'a mut Vec<Value>) -> Self {
        out.start_body(old.len());
        map.clear();
        map.resize(old.len(), Value::NONE);
        map[Value::ROOT.index()] = Value::ROOT;
        Self { old, out, map, simplify: true }
    }

    /// For passes that give no chance to fold, or that must carry uniformity over.
    pub fn verbatim(mut self) -> Self {
        self.simplify = false;
        self.out.add_flags(Value::ROOT, self.old[Value::ROOT].flags);
        self
    }

    /// Visits every reachable instruction inside the root block. `visit` returns where to go on.
    #[inline]
    pub fn run(&mut self, mut visit: impl FnMut(&mut Self, Value) -> Value) {
        let (mut at, end) = (Value::ROOT.next(), self.old[Value::ROOT].link());
        while at < end {
            let inst = &self.old[at];
            at = if self.out.is_reachable() || matches!(inst.op, Op::Else | Op::End) {
                visit(self, at)
            } else if inst.op.is_opener() {
                inst.link().next()
            } else {
                at.next()
            };
        }
    }

    /// Copies the body, giving `replace` the first say on each instruction that is not control
    /// flow. It sees new operands, and returns `None` to keep the instruction.
    #[inline]
    pub fn replace_each(&mut self, mut replace: impl FnMut(&mut Builder, &Inst) -> Option<Value>) {
        self.run(|rewriter, at| {
            let op = rewriter.old[at].op;
            if op.is_control() || op.has_list() {
                return rewriter.step(at);
            }
            let inst = rewriter.translate(at);
            let value = replace(rewriter.out, &inst).unwrap_or_else(|| rewriter.copy(at, inst));
            rewriter.set(at, value);
            at.next()
        });
    }

    #[inline]
    pub fn get(&self, old: Value) -> Value {
        self.map.get(old.index()).copied().unwrap_or(old)
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.map[old.index()] = new;
    }

    pub fn get_all(&self, old: &[Value]) -> Values {
        let mut values = Values::from_slice(old);
        values.iter_mut().for_each(|value| *value = self.get(*value));
        values
    }

    /// Maps the parameters or results after `marker` to the first of `values`.
    pub fn set_phis(&mut self, marker: Value, values: &[Value]) {
        for (phi, &value) in self.old.phis(marker).zip(values) {
            self.set(phi, value);
        }
    }

    /// The instruction at `at`, which has no list, with new operands.
    #[inline]
    pub fn translate(&self, at: Value) -> Inst {
        let mut inst = self.old[at];
        let [a, b, c] = inst.args;
        inst.args = [self.get(a), self.get(b), self.get(c)];
        inst.flags = inst.flags.without(Flags::DIVERGENT.when(self.simplify));
        inst
    }

    /// Copies the instruction at `at`, and returns the next one to visit.
    #[inline]
    pub fn step(&mut self, at: Value) -> Value {
        let op = self.old[at].op;
        if op.is_control() || op.has_list() {
            return self.step_structure(at);
        }
        let inst = self.translate(at);
        let value = self.copy(at, inst);
        self.set(at, value);
        at.next()
    }

    /// Adds `inst`, the translation of `at`, with no more work than its new operands call for.
    #[inline(always)]
    fn copy(&mut self, at: Value, inst: Inst) -> Value {
        let old = self.old[at].args;
        let is_alike = |n: usize| match (self.old.def(old[n]), self.out.def(inst.args[n])) {
            (Some(old), Some(new)) => !self.simplify || old.looks_like(new),
            (old, _) => old.is_none(),
        };
        // Even a verbatim copy folds what gains a constant: back ends count on that.
        if !(is_alike(0) && is_alike(1) && is_alike(2)) || self.simplify && inst.may_fold_again(old) {
            self.out.emit(inst)
        } else if self.simplify && inst.is_pure() {
            self.out.number(inst)
        } else {
            self.out.push(inst)
        }
    }

    fn step_structure(&mut self, at: Value) -> Value {
        let inst = &self.old[at];
        match inst.op {
            Op::Block | Op::If | Op::Loop => return self.open(at, &self.get_all(self.old.operands(inst))),
            Op::Else if self.out[self.out.innermost()].op != Op::If => return self.old[inst.link()].link(),
            Op::Else => drop(self.out.open_else()),
            Op::End => {
                let results = self.close(at);
                self.set_phis(at, &results);
            }
            Op::Break => {
                let operands = self.get_all(self.old.operands(inst));
                self.out.jump_if(operands[0], self.get(inst.link()), &operands[1..]);
            }
            Op::Continue => self.out.repeat(&self.get_all(self.old.operands(inst))),
            Op::Tuple => {
                let tuple = self.out.tuple(&self.get_all(self.old.operands(inst)));
                self.carry_flags(at, tuple);
                self.set(at, tuple);
            }
            _ => {}
        }
        at.next()
    }

    /// Opens a copy of the region at `at` with these new operands, and returns the first
    /// instruction to visit. An `if` on a constant becomes a block around the arm that runs.
    pub fn open(&mut self, at: Value, operands: &[Value]) -> Value {
        let mut next = at.next();
        let opener = match self.old[at].op {
            Op::Loop => self.out.open_loop(operands),
            Op::If if !operands[0].is_constant() => self.out.open_if(operands[0]),
            Op::If if operands[0] != Value::TRUE => {
                next = self.old.else_of(at).next();
                self.out.open_block()
            }
            _ => self.out.open_block(),
        };
        self.set(at, opener);
        self.carry_flags(at, opener);
        for (n, param) in self.old.phis(at).enumerate().take(operands.len()) {
            self.set(param, opener.phi(n));
            self.carry_flags(param, opener.phi(n));
        }
        next
    }

    /// Closes the copy of the region that ends at `at`, and returns its results.
    pub fn close(&mut self, at: Value) -> Values {
        let end = self.out.end();
        let results = self.out.close();
        if !self.simplify && self.out.def(end).is_some() {
            for (n, result) in self.old.phis(at).enumerate().take(results.len()) {
                self.carry_flags(result, end.phi(n));
            }
        }
        results
    }

    fn carry_flags(&mut self, old: Value, new: Value) {
        self.out.add_flags(new, self.old[old].flags.without(Flags::DIVERGENT.when(self.simplify)));
    }
}

impl Inst {
    /// Whether folding would see in the one what it saw in the other. A wrong yes costs only a
    /// missed simplification.
    #[inline(always)]
    fn looks_like(&self, other: &Self) -> bool {
        let constant = |inst: &Self| inst.args[1].max(Value(Value::CONSTANT - 1));
        std::mem::discriminant(&self.op) == std::mem::discriminant(&other.op)
            && self.max == other.max
            && constant(self) == constant(other)
    }

    /// Whether its operands, once `old`, have met or changed their order.
    #[inline(always)]
    fn may_fold_again(&self, old: [Value; 3]) -> bool {
        let [a, b, c] = self.args;
        a.cmp(&b) != old[0].cmp(&old[1]) || (b == c) != (old[1] == old[2]) || self.op == Op::Copy
    }
}
