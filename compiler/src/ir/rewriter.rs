//! Streams an old body into a builder. A pass handles the instructions that it cares about and
//! leaves the others to `step`.

use super::table::{Effects, LIST, PURE, REGION};
use super::{Body, Builder, Flags, Inst, Op, Value, Values};
use crate::support::List;

/// What became of an old instruction.
#[derive(Clone, Copy)]
pub struct Successor {
    /// The bits in which its new value, or new opener, differs from the old. For constants that is none.
    change: u32,
    /// 1 if its users may fold now in a way that they could not before. A `bool` would leave padding.
    is_unlike: u32,
}

/// How much is done for each instruction that is copied.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Care {
    /// It keeps its form and its flags: for passes that give no chance to fold, or that must carry uniformity over.
    Verbatim,
    /// It is folded if its operands have changed, but duplicates are left for a later pass.
    Fold,
    /// Duplicates are merged too. `lower` needs that of the passes before it, to see all the uses of a product.
    Number,
}

pub struct Rewriter<'a> {
    pub old: &'a Body,
    pub out: &'a mut Builder,
    /// By old position, with a last entry that stands for all constants.
    map: &'a mut [Successor],
    care: Care,
}

impl<'a> Rewriter<'a> {
    pub fn new(old: &'a Body, out: &'a mut Builder, map: &'a mut List<Successor>, care: Care) -> Self {
        out.start_body(if care == Care::Number { old.len() } else { old.len() / 16 });
        map.clear();
        map.extend((0..old.len() as u32 + 1).map(|at| Successor { change: at ^ Value::NONE.0, is_unlike: 0 }));
        map[Value::ROOT.index()].change = 0;
        map[old.len()].change = 0;
        if care == Care::Verbatim {
            out.add_flags(Value::ROOT, old[Value::ROOT].flags);
        }
        Self { old, out, map, care }
    }

    /// Visits every reachable instruction inside the root block. `visit` returns where to go on.
    #[inline]
    pub fn run(&mut self, mut visit: impl FnMut(&mut Self, Value) -> Value) {
        let (mut at, old) = (Value::ROOT.next(), &self.old.insts[..self.old[Value::ROOT].link().index()]);
        while at.index() < old.len() {
            let inst = &old[at.index()];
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
        match replace(self.out, &self.translate(at)) {
            Some(value) => self.set(at, value),
            None => self.copy(at),
        }
        at.next()
    }

    #[inline]
    pub fn get(&self, old: Value) -> Value {
        Value(old.0 ^ successor(self.map, old).change)
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.set_for(old, &self.old[old], new);
    }

    #[inline(always)]
    fn set_for(&mut self, at: Value, old: &Inst, new: Value) {
        // Even a verbatim copy folds what gains a constant: back ends count on that.
        let is_unlike = self.out.def(new).is_none_or(|inst| self.folds() && !inst.looks_like(old));
        self.map[at.index()] = Successor { change: at.0 ^ new.0, is_unlike: is_unlike.into() };
    }

    #[inline(always)]
    fn folds(&self) -> bool {
        self.care != Care::Verbatim
    }

    #[inline]
    pub fn get_all(&self, old: &[Value]) -> Values {
        let mut values = Values::new();
        old.iter().for_each(|&value| values.push(self.get(value)));
        values
    }

    /// Maps the parameters or results after `marker` to the first of `values`.
    pub fn set_phis(&mut self, marker: Value, values: &[Value]) {
        for (&value, phi) in values.iter().zip(self.old.phis(marker)) {
            self.set(phi, value);
        }
    }

    /// The instruction at `at`, which has no list, with new operands.
    #[inline]
    pub fn translate(&self, at: Value) -> Inst {
        let old = &self.old[at];
        Inst {
            args: new_operands(self.map, old).0,
            flags: old.flags.without(Flags::DIVERGENT.when(self.folds())),
            ..*old
        }
    }

    /// Copies the instruction at `at`, and the values after it as far as `end`, control flow or any of `effects`.
    /// Returns the next one to visit.
    #[inline(always)]
    pub fn step_until(&mut self, at: Value, effects: Effects, end: Value) -> Value {
        let op = self.old[at].op;
        if op.is_control() || op.has_list() {
            return self.step_structure(at);
        }
        self.step_values(at, effects.and(REGION).and(LIST), end)
    }

    /// The same, for a pass that only control flow concerns.
    #[inline(always)]
    pub fn step_run(&mut self, at: Value) -> Value {
        self.step_until(at, PURE, Value::NONE)
    }

    #[inline(always)]
    fn step_values(&mut self, at: Value, stops: Effects, end: Value) -> Value {
        match self.care {
            Care::Verbatim => self.copy_run::<{ Care::Verbatim as u8 }>(at, stops, end),
            Care::Fold => self.copy_run::<{ Care::Fold as u8 }>(at, stops, end),
            Care::Number => self.copy_run::<{ Care::Number as u8 }>(at, stops, end),
        }
    }

    /// There is one of these for each `Care`, so that the loop has no tests of it.
    #[inline(never)]
    fn copy_run<const CARE: u8>(&mut self, mut at: Value, stops: Effects, end: Value) -> Value {
        let care = [Care::Verbatim, Care::Fold, Care::Number][usize::from(CARE)];
        let old = &self.old.insts[..end.index().min(self.old.len())];
        let mut inst = &self.old[at];
        loop {
            self.copy_with(care, at, inst);
            loop {
                at = at.next();
                let Some(next) = old.get(at.index()) else { return at };
                inst = next;
                if !inst.op.effects().has(stops) {
                    break;
                }
                if inst.op != Op::Nop {
                    return at;
                }
            }
        }
    }

    /// Copies the instruction at `at`, and returns the next one to visit.
    #[inline(always)]
    pub fn step(&mut self, at: Value) -> Value {
        self.step_until(at, PURE, at.next())
    }

    /// Copies a value that has no list.
    #[inline(always)]
    pub fn copy(&mut self, at: Value) {
        self.copy_with(self.care, at, &self.old[at]);
    }

    /// Adds `old`, which stands at `at`, with no more work than its new operands call for.
    #[inline(always)]
    fn copy_with(&mut self, care: Care, at: Value, old: &Inst) {
        let (args, has_unlike_operand) = new_operands(self.map, old);
        if has_unlike_operand || (care != Care::Verbatim && old.may_fold_on(args)) {
            return self.fold_again(at, old, args[0], args[1], args[2]);
        }
        let mut value = self.out.end();
        let (rival, may_repeat) = if care == Care::Number { self.out.enter_if_pure(old, args) } else { (value, false) };
        let copy = self.out.push_copy(old);
        (copy.args, copy.rival) = (args, rival);
        copy.flags = copy.flags.without(Flags::DIVERGENT.when(care != Care::Verbatim));
        if may_repeat {
            value = self.out.settle(value);
        }
        self.map[at.index()] = Successor { change: at.0 ^ value.0, is_unlike: 0 };
    }

    /// An array of the operands would be passed in memory, which slows the callers' loops.
    #[inline(never)]
    fn fold_again(&mut self, at: Value, old: &Inst, a: Value, b: Value, c: Value) {
        let flags = old.flags.without(Flags::DIVERGENT.when(self.folds()));
        let value = self.out.emit(Inst { args: [a, b, c], flags, ..*old });
        self.set_for(at, old, value);
    }

    fn step_structure(&mut self, at: Value) -> Value {
        let inst = &self.old[at];
        match inst.op {
            Op::Block => return self.open(at, &[]),
            Op::If => return self.open(at, &[self.get(inst.condition())]),
            Op::Loop => return self.open(at, &self.get_all(self.old.operands(inst))),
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
        for (n, param) in (0..operands.len()).zip(self.old.phis(at)) {
            self.set(param, opener.phi(n));
            self.carry_flags(param, opener.phi(n));
        }
        next
    }

    /// Closes the copy of the region that ends at `at`, and returns its results.
    pub fn close(&mut self, at: Value) -> Values {
        let end = self.out.end();
        let results = self.out.close();
        if !results.is_empty() && !self.folds() && self.out.def(end).is_some() {
            for (n, result) in self.old.phis(at).enumerate().take(results.len()) {
                self.carry_flags(result, end.phi(n));
            }
        }
        results
    }

    fn carry_flags(&mut self, old: Value, new: Value) {
        self.out.add_flags(new, self.old[old].flags.without(Flags::DIVERGENT.when(self.folds())));
    }
}

#[inline(always)]
fn successor(map: &[Successor], old: Value) -> Successor {
    map[old.index().min(map.len() - 1)]
}

/// And whether any of them is unlike the old one.
#[inline(always)]
fn new_operands(map: &[Successor], old: &Inst) -> ([Value; 3], bool) {
    let [a, b, c] = [successor(map, old.args[0]), successor(map, old.args[1]), successor(map, old.args[2])];
    let args = [Value(old.args[0].0 ^ a.change), Value(old.args[1].0 ^ b.change), Value(old.args[2].0 ^ c.change)];
    (args, (a.is_unlike | b.is_unlike | c.is_unlike) != 0)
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

    /// Whether its operands meet or change their order as they become these.
    #[inline(always)]
    fn may_fold_on(&self, [a, b, c]: [Value; 3]) -> bool {
        let old = self.args;
        ((a < b) != (old[0] < old[1]))
            || (a == b && old[0] != old[1])
            || (b == c && old[1] != old[2])
            || self.op == Op::Copy
    }
}
