//! Random functions, and calls of them.

use super::fragment::Kills;
use super::resources::View;
use super::{Generator, Scope};
use crate::program::{Exit, Expr, Loop, Stmt};
use crate::scalar::Type;
use spirv::{LoopControl, Op};

/// What a caller has to know of a function.
pub struct Callee {
    whole_group: bool,
    convergent: bool,
    kills: Kills,
    cost: u32,
}

impl Generator {
    pub(super) fn callee(&mut self, views: &[View], unstructured: bool) {
        let whole_group = !unstructured && self.needs_whole_groups() && self.percent(30);
        let convergent = whole_group || (!unstructured && self.percent(60));
        let mut scope = self.start_function(views.to_vec(), whole_group, convergent);
        // The graph is called ahead of the derivatives.
        if scope.kills > Kills::Nobody && (unstructured || self.rng.bool()) {
            scope.kills = Kills::Nobody;
        }
        self.function.takes_pointer = self.percent(40);
        self.function.parameters = self.rng.usize(1..=3);
        for index in 0..self.function.parameters {
            let ty = if index == 0 { Type::U32 } else { self.any_type() };
            let parameter = self.declare(ty);
            scope.add(parameter, false);
            scope.writable.push(parameter);
        }
        let mut body = Vec::new();
        self.locals(&mut scope, 2, 30, &mut body);
        let returns_uniform = !scope.uniform.is_empty() && self.percent(30);
        self.function.result = Some(self.pick(if returns_uniform { &scope.uniform } else { &scope.writable }));
        self.budget = self.rng.u32(3..12);
        if unstructured {
            self.graph(&scope, &mut body);
        } else {
            self.table_parameter(&mut scope, &mut body);
            self.local_array(&mut scope, &mut body);
            if !whole_group && self.features.uniform_conditions < 100 && self.percent(25) {
                self.search(&scope, &mut body);
            } else {
                self.fill(&mut scope, u32::MAX, &mut body);
            }
        }
        self.callees.push(Callee { whole_group, convergent, kills: scope.kills, cost: self.cost });
        self.finish_function(body);
    }

    /// A loop left only by returns, all of one value. That is uniform in each trip, yet not for the caller.
    fn search(&mut self, scope: &Scope, out: &mut Vec<Stmt>) {
        const TRIPS: u32 = 4;
        let ty = self.any_type();
        let (counter, found) = (self.declare(Type::U32), self.declare(ty));
        self.function.result = Some(found);
        let mut inner = Scope { trips: TRIPS, ..scope.nested(true) };
        inner.add(counter, true);
        let [even, odd] = [(); 2].map(|()| self.stored_value(ty, &inner, true, 1));
        let value = match ty {
            Type::U32 => even.with(Op::IAdd, self.read(counter)),
            _ => {
                self.read(counter).with_constant(Op::BitwiseAnd, 1).compare(Op::IEqual, Expr::uint(0)).select(even, odd)
            }
        };
        let mut body = vec![Stmt::Assign(found, value)];
        let leave_if = |condition: Expr| Stmt::when(condition, vec![Stmt::Exit(Exit::Return)]);
        for _ in 0..self.rng.u32(1..=3) {
            let key = self.value(Type::U32, &inner, false, 1).with_constant(Op::BitwiseAnd, 7);
            body.push(leave_if(key.compare(Op::IEqual, self.read(counter))));
            let count = self.rng.u32(..3);
            self.fill(&mut inner, count, &mut body);
        }
        body.push(leave_if(self.read(counter).compare(Op::UGreaterThanEqual, Expr::uint(TRIPS - 1))));
        let continuing = vec![Stmt::Assign(counter, self.read(counter).with_constant(Op::IAdd, 1))];
        out.push(Stmt::Assign(counter, Expr::uint(0)));
        out.push(Stmt::Loop(Box::new(Loop {
            enter: None,
            body,
            continuing,
            repeat: None,
            control: LoopControl::NONE,
        })));
    }

    /// Often twice in a row, since what the compiler learns from one call may not hold for the next.
    pub(super) fn call(&mut self, function: usize, scope: &mut Scope, out: &mut Vec<Stmt>) {
        for _ in 0..1 + u32::from(self.percent(30)) {
            self.call_once(function, scope, out);
        }
    }

    fn call_once(&mut self, function: usize, scope: &mut Scope, out: &mut Vec<Stmt>) {
        const MAX_COST: u32 = 1000;
        let Callee { whole_group, convergent, kills, cost } = self.callees[function];
        let allowed = (scope.whole_group || !whole_group) && (scope.convergent || !convergent) && scope.kills >= kills;
        if !allowed || self.cost + cost * scope.trips > MAX_COST {
            return out.push(self.assignment(scope));
        }
        self.cost += cost * scope.trips;
        let callee = &self.program.functions[function];
        let (takes_pointer, returns) = (callee.takes_pointer, callee.variables[callee.result.expect("not main")].ty);
        let by_value = &callee.variables[usize::from(takes_pointer)..callee.parameters];
        let types: Vec<Type> = by_value.iter().map(|parameter| parameter.ty).collect();
        let table = callee.table.map_or(Vec::new(), |array| self.contents(array));
        let (uniform, constants) = (self.percent(30), self.pick(&[0, 0, 50, 100]));
        let argument = |ty: Type| {
            if self.percent(constants) { self.constant(ty) } else { self.stored_value(ty, scope, uniform, 1) }
        };
        let arguments = types.into_iter().map(argument).collect();
        let pointer = self.variable_of(Type::U32, &scope.writable).filter(|_| takes_pointer);
        let result = self.declare(returns);
        out.push(Stmt::Call { function, pointer, arguments, table, result });
        self.keep(result, scope, out);
    }
}
