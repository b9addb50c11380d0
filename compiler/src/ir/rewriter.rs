//! Streams an old body into a builder. A pass handles the instructions that it cares about and
//! leaves the others to `step`.

use super::{Body, Builder, Flags, Inst, Op, Value, Values};
use crate::support::List;
use std::hint::select_unpredictable;

/// What became of an old instruction.
#[derive(Clone, Copy)]
pub struct Successor {
    /// Its value, or for an opener the new opener.
    value: Value,
    /// Whether its users may fold now in a way that they could not before.
    is_unlike: bool,
}

pub struct Rewriter<'a> {
    pub old: &'a Body,
    pub out: &'a mut Builder,
    /// By old position, with a last entry that stands for all constants.
    map: &'a mut [Successor],
    /// Whether copies are folded and numbered anew, or keep their form and their flags.
    simplify: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(old: &'a Body, out: &'a mut Builder, map: &'a mut List<Successor>) -> Self {
        out.start_body(old.len());
        map.clear();
        map.resize(old.len() + 1, Successor { value: Value::NONE, is_unlike: false });
        map[Value::ROOT.index()].value = Value::ROOT;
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
            at = if inst.op == Op::Nop {
                at.next()
            } else if self.out.is_reachable() || matches!(inst.op, Op::Else | Op::End) {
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
        self.run(|rewriter, at| rewriter.replace(at, &mut replace));
    }

    /// The same for one instruction. Returns the next one to visit.
    #[inline(always)]
    pub fn replace(&mut self, at: Value, replace: impl FnOnce(&mut Builder, &Inst) -> Option<Value>) -> Value {
        let op = self.old[at].op;
        if op.is_control() || op.has_list() {
            return self.step_structure(at);
        }
        let (inst, has_unlike_operand) = self.translation(at);
        match replace(self.out, &inst) {
            Some(value) => self.set(at, value),
            None => self.copy(at, inst, has_unlike_operand),
        }
        at.next()
    }

    #[inline]
    pub fn get(&self, old: Value) -> Value {
        self.successor(old).value
    }

    #[inline(always)]
    fn successor(&self, old: Value) -> Successor {
        let last = self.map.len() - 1;
        let entry = self.map[old.index().min(last)];
        Successor { value: select_unpredictable(old.index() < last, entry.value, old), ..entry }
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        // Even a verbatim copy folds what gains a constant: back ends count on that.
        let is_unlike = self.out.def(new).is_none_or(|inst| self.simplify && !inst.looks_like(&self.old[old]));
        self.map[old.index()] = Successor { value: new, is_unlike };
    }

    pub fn get_all(&self, old: &[Value]) -> Values {
        let mut values = Values::new();
        old.iter().for_each(|&value| values.push(self.get(value)));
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
        self.translation(at).0
    }

    /// The same, and whether any of those is unlike the old one.
    #[inline(always)]
    fn translation(&self, at: Value) -> (Inst, bool) {
        let old = &self.old[at];
        let [a, b, c] = [self.successor(old.args[0]), self.successor(old.args[1]), self.successor(old.args[2])];
        let flags = old.flags.without(Flags::DIVERGENT.when(self.simplify));
        (Inst { args: [a.value, b.value, c.value], flags, ..*old }, a.is_unlike | b.is_unlike | c.is_unlike)
    }

    /// Copies the instruction at `at`, and returns the next one to visit.
    #[inline(always)]
    pub fn step(&mut self, at: Value) -> Value {
        let op = self.old[at].op;
        if op.is_control() || op.has_list() {
            return self.step_structure(at);
        }
        self.step_value(at);
        at.next()
    }

    #[inline(never)]
    fn step_value(&mut self, at: Value) {
        let (inst, has_unlike_operand) = self.translation(at);
        self.copy(at, inst, has_unlike_operand);
    }

    /// Adds `inst`, the translation of `at`, with no more work than its new operands call for.
    #[inline(always)]
    fn copy(&mut self, at: Value, inst: Inst, has_unlike_operand: bool) {
        if has_unlike_operand || self.simplify && inst.may_fold_again(self.old[at].args) {
            return self.fold_again(at);
        }
        let value = if self.simplify && inst.is_pure() { self.out.number(inst) } else { self.out.push(inst) };
        self.map[at.index()] = Successor { value, is_unlike: false };
    }

    #[inline(never)]
    fn fold_again(&mut self, at: Value) {
        let value = self.out.emit(self.translate(at));
        self.set(at, value);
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
            // The commonest: an arm's end, with nothing to hand over.
            Op::Break if let &[condition] = self.old.operands(inst) => {
                self.out.jump_if(self.get(condition), self.get(inst.link()), &[]);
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
        ((a < b) != (old[0] < old[1]))
            | ((a == b) != (old[0] == old[1]))
            | ((b == c) != (old[1] == old[2]))
            | (self.op == Op::Copy)
    }
}
