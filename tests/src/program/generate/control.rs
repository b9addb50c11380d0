//! Random control flow.

use super::{Generator, MAX_DEPTH, Scope};
use crate::program::{Case, Exit, Expr, Loop, Node, Stmt, Var};
use crate::scalar::Type;
use spirv::{LoopControl, Op};

/// Caps the product of nested loops' trip counts.
const MAX_TRIPS: u32 = 64;

impl Generator {
    /// Perhaps adds a control statement.
    pub(super) fn control(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) -> bool {
        let in_construct = scope.exits.len() > 1;
        match self.rng.u32(..24) {
            0..5 => out.push(self.selection(scope)),
            5..9 if scope.trips * 2 <= MAX_TRIPS => self.repetition(scope, out),
            9 | 10 if self.features.switches => out.push(self.switch(scope)),
            11 if !scope.exits.is_empty() => self.conditional_exit(scope, out),
            12..16 if in_construct => self.conditional_exit(scope, out),
            19 => self.guarded_load(scope, out),
            20 | 21 if self.features.descriptor_array => self.guarded_load(scope, out),
            16..19 if self.features.barriers && scope.whole_group => self.exchange(scope, out),
            16..19 | 22 if self.features.derivatives && scope.whole_group => self.derivative(scope, out),
            17 | 23 => return self.discard(scope, out),
            _ => return false,
        }
        true
    }

    fn wants_uniform(&mut self) -> bool {
        self.percent(self.features.uniform_conditions)
    }

    fn selection(&mut self, scope: &Scope) -> Stmt {
        let uniform = self.wants_uniform();
        let (condition, inner) = (self.condition(scope, uniform, 2), scope.nested(!uniform));
        let then = self.arm(&inner);
        let otherwise = if self.rng.bool() { self.arm(&inner) } else { Vec::new() };
        Stmt::If { condition, then, otherwise }
    }

    /// A block that sometimes ends by leaving.
    fn arm(&mut self, scope: &Scope) -> Vec<Stmt> {
        let mut body = self.block(scope);
        if self.percent(if scope.exits.len() > 1 { 25 } else { 5 })
            && let Some(&(exit, _)) = self.rng.choice(&scope.exits)
        {
            self.leave(exit, scope, &mut body);
        }
        body
    }

    fn leave(&mut self, exit: Exit, scope: &Scope, out: &mut Vec<Stmt>) {
        if exit == Exit::Return && self.is_in_main {
            let some: Vec<Var> = (0..3).map(|_| self.pick(&scope.readable)).collect();
            self.store_results(&some, out);
        }
        out.push(Stmt::Exit(exit));
    }

    fn conditional_exit(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        // Returning often would leave little of the program to run.
        let first = usize::from(scope.exits.len() > 1 && self.percent(70));
        let (exit, may_diverge) = self.pick(&scope.exits[first..]);
        let uniform = !may_diverge || self.wants_uniform();
        let mut condition = self.condition(scope, uniform, 1);
        if self.percent(30) {
            condition = self.select_on(condition, uniform, scope, out);
            // Lanes that take this earlier exit learn nothing about the select's condition.
            if self.rng.bool() {
                let other = self.condition(scope, uniform, 0);
                self.exit_if(exit, other, &scope.nested(!uniform), out);
            }
        }
        self.exit_if(exit, condition, &scope.nested(!uniform), out);
    }

    fn exit_if(&mut self, exit: Exit, condition: Expr, scope: &Scope, out: &mut Vec<Stmt>) {
        if exit != Exit::Return && self.percent(40) {
            return out.push(Stmt::ExitIf(exit, condition));
        }
        let mut then = if self.percent(40) { self.block(scope) } else { Vec::new() };
        self.leave(exit, scope, &mut then);
        out.push(Stmt::when(condition, then));
    }

    /// Names an exit's condition and selects on it ahead of the exit, as flattening does.
    fn select_on(&mut self, condition: Expr, uniform: bool, scope: &mut Scope, out: &mut Vec<Stmt>) -> Expr {
        let (named, negated) = (self.declare(Type::Bool), self.rng.bool());
        out.push(Stmt::Assign(named, if negated { condition.inverted() } else { condition }));
        for _ in 0..self.rng.u32(1..=2) {
            let var = self.pick(&scope.writable);
            let mut sides = [self.read(var), self.stored_value(self.type_of(var), scope, false, 1)];
            self.rng.shuffle(&mut sides);
            let [then, otherwise] = sides;
            out.push(Stmt::Assign(var, self.read(named).select(then, otherwise)));
        }
        scope.add(named, uniform);
        if negated { self.read(named).inverted() } else { self.read(named) }
    }

    fn repetition(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let uniform = self.wants_uniform();
        let divergent_continue = !uniform || (self.features.uniform_conditions < 100 && self.percent(20));
        let uniform_bound = uniform || self.rng.bool();
        let (counter, advance, more, trips) = self.counter(scope, uniform_bound, out);

        let mut inner = scope.nested(divergent_continue);
        inner.trips *= trips;
        inner.add(counter, uniform_bound);
        inner.exits.retain(|exit| exit.0 == Exit::Return);
        if self.percent(30) {
            let carried = self.declare(Type::U32);
            out.push(Stmt::Assign(carried, self.value(Type::U32, scope, true, 0)));
            inner.add(carried, !divergent_continue);
            if divergent_continue { &mut inner.writable } else { &mut inner.uniform_writable }.push(carried);
            scope.add(carried, false);
        }
        // Deeper nests can have an unreachable merge block, which a continue construct may not.
        let mut tail = Scope { exits: Vec::new(), depth: inner.depth.max(MAX_DEPTH - 1), ..inner.nested(true) };
        inner.exits.extend((!uniform || !divergent_continue).then_some((Exit::Loop, !uniform)));
        inner.exits.push((Exit::Continue, divergent_continue));

        let control = self.pick(&[LoopControl::NONE, LoopControl::NONE, LoopControl::UNROLL, LoopControl::DONT_UNROLL]);
        let mut result = Loop { enter: None, body: Vec::new(), continuing: Vec::new(), repeat: None, control };
        let mut more = more;
        if self.percent(25) {
            more = more.with(Op::LogicalAnd, self.condition(&inner, uniform, 1));
        }
        let form = self.rng.u32(..8);
        match form {
            0 | 1 => result.enter = Some(more.clone()),
            2 | 3 => result.body.push(Stmt::ExitIf(Exit::Loop, more.clone().inverted())),
            4 => {
                result.body.push(self.assignment(&inner));
                let done = self.select_on(more.clone().inverted(), uniform, &mut inner, &mut result.body);
                let mut leaving = inner.nested(!uniform);
                leaving.exits.retain(|exit| exit.0 == Exit::Return);
                self.exit_if(Exit::Loop, done, &leaving, &mut result.body);
            }
            _ => {}
        }
        if form != 7 {
            let count = self.rng.u32(1..=5);
            self.fill(&mut inner, count, &mut result.body);
        }
        if form == 7 || self.percent(20) {
            self.fill(&mut tail, 2, &mut result.continuing);
        }
        result.continuing.push(advance);
        if form >= 5 {
            let selects = self.percent(30);
            result.repeat =
                Some(if selects { self.select_on(more, false, &mut tail, &mut result.continuing) } else { more });
        }
        out.push(Stmt::Loop(Box::new(result)));
        scope.add(counter, false);
    }

    /// Starts a counter; returns it, its step, the test that goes on, and the most trips.
    fn counter(&mut self, scope: &Scope, uniform: bool, out: &mut Vec<Stmt>) -> (Var, Stmt, Expr, u32) {
        let narrow = self.any_type();
        let ty = if matches!(narrow, Type::Int(_)) && self.percent(30) { narrow } else { Type::U32 };
        let (counter, most) = (self.declare(ty), MAX_TRIPS / scope.trips);
        let (count, trips) = if self.percent(40) {
            let longest = if self.percent(10) { 40 } else { 4 };
            let count = self.rng.u32(..=longest.min(most));
            (self.literal(ty, count.into()), count + 1)
        } else {
            let limit = if most >= 8 && self.percent(25) { 7 } else { 3 };
            (self.value(ty, scope, uniform, 1).with_constant(Op::BitwiseAnd, limit.into()), limit)
        };
        let step = self.pick(&[1, 1, 1, 2, 3]);
        let first = Expr::constant(ty, self.pick(&[0, 0, 0, 1, 5]));
        let mut last = count.with_constant(Op::IMul, step).with(Op::IAdd, first.clone());
        if self.rng.bool() {
            let bound = self.declare(ty);
            out.push(Stmt::Assign(bound, last));
            last = self.read(bound);
        } else {
            // The bound is computed on every trip, so it has to be one that stops the loop anyway.
            last = last.with_constant(spirv::GlslStd450Op::UMin, 125);
        }
        let (start, advance, test, end) = match self.rng.u32(..6) {
            0 => (last, Op::ISub, Op::SGreaterThan, first),
            1 => (first, Op::IAdd, Op::SLessThan, last),
            2 => (first, Op::IAdd, Op::ULessThanEqual, last),
            _ => (first, Op::IAdd, Op::ULessThan, last),
        };
        out.push(Stmt::Assign(counter, start));
        let advance = Stmt::Assign(counter, self.read(counter).with_constant(advance, step));
        (counter, advance, self.read(counter).compare(test, end), trips)
    }

    fn switch(&mut self, scope: &Scope) -> Stmt {
        let uniform = self.wants_uniform();
        let divergent_break = !uniform || (self.features.uniform_conditions < 100 && self.percent(30));
        let ty = match self.any_type() {
            Type::Int(bits) => Type::Int(bits),
            _ => Type::U32,
        };
        let spread = self.pick(&[1, 1, 1, 17, 0x4000_0001_0001_0021]) & ty.mask();
        let choice = self.value(ty, scope, uniform, 1).with_constant(Op::BitwiseAnd, 7);
        let selector = if spread == 1 { choice } else { choice.with_constant(Op::IMul, spread) };
        let mut literals: Vec<u64> = (0..9u64).map(|value| value.wrapping_mul(spread) & ty.mask()).collect();
        self.rng.shuffle(&mut literals);
        let (count, default) = (self.rng.usize(1..=4), self.rng.usize(..6));
        let mut cases: Vec<Case> = Vec::new();
        for index in 0..count {
            let is_default = index == default;
            let literals = literals.split_off(literals.len() + usize::from(is_default) - self.rng.usize(1..=2));
            let fallen_into = cases.last().is_some_and(|case| case.falls_through);
            let mut inner = scope.nested(divergent_break || fallen_into);
            // Lanes that reach one case with different selectors may or may not run it together.
            inner.convergent &= !fallen_into && (uniform || (!is_default && literals.len() == 1));
            inner.exits.retain(|exit| exit.0 != Exit::Switch);
            inner.exits.push((Exit::Switch, divergent_break));
            let body = if self.percent(10) { Vec::new() } else { self.arm(&inner) };
            cases.push(Case { literals, is_default, body, falls_through: index + 1 < count && self.percent(30) });
        }
        Stmt::Switch { selector, cases }
    }

    /// Edges go anywhere, but backwards only while fuel lasts.
    pub(super) fn graph(&mut self, scope: &Scope, out: &mut Vec<Stmt>) {
        const FUEL: u32 = 12;
        let (spent, count) = (self.declare(Type::U32), self.rng.usize(2..=9));
        out.push(Stmt::Assign(spent, Expr::uint(0)));
        let scope = Scope { trips: FUEL, ..scope.nested(true) };
        let mut nodes = Vec::new();
        for index in 0..count {
            let mut body = vec![Stmt::Assign(spent, self.read(spent).with_constant(Op::IAdd, 1))];
            self.straight_line(&mut scope.clone(), &mut body);
            let (uniform, has_fuel) = (self.wants_uniform(), self.read(spent).compare(Op::ULessThan, Expr::uint(FUEL)));
            let onward = self.rng.usize(index + 1..=count.min(index + 3));
            let (selector, successors) = match self.rng.u32(..12) {
                0 if index > 1 => (Expr::uint(0), vec![]),
                1 | 2 => (Expr::uint(0), vec![onward]),
                3 | 4 => {
                    let choice = self.value(Type::U32, &scope, uniform, 1).with_constant(Op::BitwiseAnd, 3);
                    let targets = (0..self.rng.u32(2..=3)).map(|_| self.rng.usize(..=count));
                    (has_fuel.select(choice, Expr::uint(9)), targets.chain([onward]).collect())
                }
                _ => {
                    let condition = self.condition(&scope, uniform, 1).with(Op::LogicalAnd, has_fuel);
                    (condition, vec![self.rng.usize(..=count), onward])
                }
            };
            nodes.push(Node { body, selector, successors });
        }
        self.cost += FUEL * 2;
        out.push(Stmt::Graph(nodes));
    }
}
