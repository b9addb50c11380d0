//! Blocks, merges and phis.

use super::Emitter;
use crate::module::{Id, OpenPhi, literal};
use crate::program::{Case, Exit, Expr, Kind, Loop, Node, Rounding, Stmt, Var};
use crate::scalar::Type;
use spirv::Op;
use std::collections::BTreeSet;

/// A block not yet written, with the variables' values on each edge into it so far.
pub struct Join {
    label: Id,
    edges: Vec<(Id, Vec<Option<Id>>)>,
}

fn assigned<'a>(statements: impl IntoIterator<Item = &'a Stmt>) -> BTreeSet<Var> {
    let mut vars = BTreeSet::new();
    for statement in statements {
        statement.walk(&mut |inner| match inner {
            Stmt::Assign(var, _) | Stmt::Round(Rounding { var, .. }) => vars.extend([var]),
            Stmt::Load { targets, .. } => vars.extend(targets),
            Stmt::Atomic { result, .. } => vars.extend(result),
            Stmt::Call { pointer, result, .. } => vars.extend(pointer.iter().chain([result])),
            _ => {}
        });
    }
    vars
}

/// Puts each node after those that dominate it, as SPIR-V asks, and leaves out unreachable ones.
fn reverse_postorder(nodes: &[Node]) -> Vec<usize> {
    fn visit(nodes: &[Node], node: usize, seen: &mut [bool], order: &mut Vec<usize>) {
        if node < nodes.len() && !std::mem::replace(&mut seen[node], true) {
            nodes[node].successors.iter().for_each(|&next| visit(nodes, next, seen, order));
            order.insert(0, node);
        }
    }
    let mut order = Vec::new();
    visit(nodes, 0, &mut vec![false; nodes.len()], &mut order);
    order
}

impl Emitter<'_> {
    pub(super) fn terminate(&mut self, op: Op, operands: &[u32]) {
        self.module.emit(op, operands);
        self.open = false;
    }

    fn join(&mut self) -> Join {
        Join { label: self.module.id(), edges: Vec::new() }
    }

    /// Notes an edge from the current block and returns the label to branch to.
    fn edge(&self, join: &mut Join) -> Id {
        let block = self.module.current_block();
        if join.edges.last().is_none_or(|edge| edge.0 != block) {
            join.edges.push((block, self.values.clone()));
        }
        join.label
    }

    fn exit_edge(&mut self, exit: Exit) -> Id {
        let mut exits = std::mem::take(&mut self.exits);
        let target = exits.iter_mut().rfind(|target| target.0 == exit).expect("an exit has a target");
        let label = self.edge(&mut target.1);
        self.exits = exits;
        label
    }

    fn pop_exit(&mut self) -> Join {
        self.exits.pop().expect("pushed by the caller").1
    }

    fn jump(&mut self, join: &mut Join) {
        if self.open {
            let label = self.edge(join);
            self.terminate(Op::Branch, &[label]);
        }
    }

    /// A value that is the same on every edge gets no phi, even if it comes from inside a loop.
    fn start(&mut self, join: Join) {
        self.module.label(join.label);
        self.open = true;
        let Some((_, first)) = join.edges.first() else {
            return self.terminate(Op::Unreachable, &[]);
        };
        for (var, &value) in first.iter().enumerate() {
            let redundant = self.program.redundant_phis && value.is_some() && var % 2 == 0;
            self.values[var] = if redundant || join.edges.iter().any(|edge| edge.1[var] != value) {
                let inputs = join.edges.iter().flat_map(|edge| [self.or_undefined(var, edge.1[var]), edge.0]);
                let inputs: Vec<Id> = inputs.collect();
                Some(self.module.apply(Op::Phi, self.function.variables[var].ty, &inputs))
            } else {
                value
            };
        }
    }

    /// Starts a block some of whose predecessors come later.
    fn start_cycle(&mut self, label: Id, changing: &BTreeSet<Var>, inputs: usize) -> Vec<(Var, OpenPhi)> {
        self.module.label(label);
        self.open = true;
        let in_ssa: Vec<Var> = changing.iter().copied().filter(|&var| !self.in_memory(var)).collect();
        let open = |var: Var| {
            let (value, phi) = self.module.open_phi(self.function.variables[var].ty, inputs);
            self.values[var] = Some(value);
            (var, phi)
        };
        in_ssa.into_iter().map(open).collect()
    }

    fn close_cycle(&mut self, phis: Vec<(Var, OpenPhi)>, join: &Join) {
        for (var, mut phi) in phis {
            for (block, values) in &join.edges {
                let value = self.or_undefined(var, values[var]);
                self.module.add_input(&mut phi, value, *block);
            }
        }
    }

    /// A negated condition swaps the targets, so that both polarities of each branch occur.
    fn condition(&mut self, condition: &Expr) -> impl Fn(Id, Id) -> [u32; 3] + use<> {
        let negated = condition.kind == Kind::Apply(Op::LogicalNot.into());
        let value = self.expression(if negated { &condition.operands[0] } else { condition });
        move |yes, no| if negated { [value, no, yes] } else { [value, yes, no] }
    }

    pub(super) fn selection(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let branch = self.condition(condition);
        let (mut yes, mut no, mut merge) = (self.join(), self.join(), self.join());
        let no_label = self.edge(if otherwise.is_empty() { &mut merge } else { &mut no });
        self.module.emit(Op::SelectionMerge, &[merge.label, 0]);
        self.terminate(Op::BranchConditional, &branch(self.edge(&mut yes), no_label));
        for (join, body) in [(yes, then), (no, otherwise)] {
            if !join.edges.is_empty() {
                self.start(join);
                self.statements(body);
                self.jump(&mut merge);
            }
        }
        self.start(merge);
    }

    pub(super) fn switch(&mut self, selector: &Expr, cases: &[Case]) {
        let value = self.expression(selector);
        let mut merge = self.join();
        let mut starts: Vec<Join> = cases.iter().map(|_| self.join()).collect();
        let default = cases.iter().position(|case| case.is_default);
        let mut operands = vec![value, self.edge(default.map_or(&mut merge, |index| &mut starts[index]))];
        for (case, start) in cases.iter().zip(&mut starts) {
            for &bits in &case.literals {
                operands.extend(literal(selector.ty, bits));
                operands.push(self.edge(start));
            }
        }
        self.module.emit(Op::SelectionMerge, &[merge.label, 0]);
        self.terminate(Op::Switch, &operands);
        self.exits.push((Exit::Switch, merge));
        for case in cases {
            self.start(starts.remove(0));
            self.statements(&case.body);
            match starts.first_mut() {
                Some(next) if case.falls_through => self.jump(next),
                _ if self.open => self.exit(Exit::Switch),
                _ => {}
            }
        }
        let merge = self.pop_exit();
        self.start(merge);
    }

    pub(super) fn repetition(&mut self, inner: &Loop) {
        let (mut header, mut merge) = (self.join(), self.join());
        self.jump(&mut header);
        let phis = self.start_cycle(header.label, &assigned(inner.body.iter().chain(&inner.continuing)), 2);
        let is_one_block = inner.enter.is_none()
            && inner.body.is_empty()
            && inner.continuing.iter().all(|statement| statement.blocks().is_empty());
        let mut continues = true;
        if !is_one_block {
            (merge, continues) = self.loop_body(inner, merge);
        }
        if continues {
            self.statements(&inner.continuing);
        }
        let branch = inner.repeat.as_ref().filter(|_| continues).map(|repeat| self.condition(repeat));
        if is_one_block {
            self.module.emit(Op::LoopMerge, &[merge.label, header.label, inner.control.bits()]);
        }
        match branch {
            Some(branch) => {
                self.terminate(Op::BranchConditional, &branch(self.edge(&mut header), self.edge(&mut merge)))
            }
            None => self.jump(&mut header),
        }
        self.close_cycle(phis, &header);
        self.start(merge);
    }

    /// Ends the header, writes the body and starts the continue target; says whether that is reached.
    fn loop_body(&mut self, inner: &Loop, mut merge: Join) -> (Join, bool) {
        let (mut body, target) = (self.join(), self.join());
        let branch = inner.enter.as_ref().map(|enter| self.condition(enter));
        let in_header = self.values.clone();
        self.module.emit(Op::LoopMerge, &[merge.label, target.label, inner.control.bits()]);
        match branch {
            Some(branch) => self.terminate(Op::BranchConditional, &branch(self.edge(&mut body), self.edge(&mut merge))),
            None => self.jump(&mut body),
        }
        self.exits.extend([(Exit::Loop, merge), (Exit::Continue, target)]);
        self.start(body);
        self.statements(&inner.body);
        if self.open {
            self.exit(Exit::Continue);
        }
        let target = self.pop_exit();
        let continues = !target.edges.is_empty();
        if continues {
            self.start(target);
        } else {
            self.module.label(target.label);
            (self.open, self.values) = (true, in_header);
        }
        (self.pop_exit(), continues)
    }

    pub(super) fn exit(&mut self, exit: Exit) {
        if exit == Exit::Return {
            return self.leave_function();
        }
        let label = self.exit_edge(exit);
        self.terminate(Op::Branch, &[label]);
    }

    pub(super) fn exit_if(&mut self, exit: Exit, condition: &Expr) {
        let branch = self.condition(condition);
        let (target, mut rest) = (self.exit_edge(exit), self.join());
        self.terminate(Op::BranchConditional, &branch(target, self.edge(&mut rest)));
        self.start(rest);
    }

    pub(super) fn graph(&mut self, nodes: &[Node]) {
        let order = reverse_postorder(nodes);
        let changing = assigned(nodes.iter().flat_map(|node| &node.body));
        let mut joins: Vec<Join> = (0..=nodes.len()).map(|_| self.join()).collect();
        self.jump(&mut joins[0]);
        let (before, mut cycles) = (self.values.clone(), Vec::new());
        for &index in &order {
            let sources = order.iter().filter(|&&source| nodes[source].successors.contains(&index)).count();
            let inputs = sources + usize::from(index == 0);
            let (label, edges) = (joins[index].label, joins[index].edges.clone());
            if edges.len() == inputs {
                self.start(Join { label, edges });
            } else {
                self.values.clone_from(&before);
                cycles.push((index, self.start_cycle(label, &changing, inputs)));
            }
            self.statements(&nodes[index].body);
            self.leave_node(&nodes[index], &mut joins);
        }
        cycles.into_iter().for_each(|(index, phis)| self.close_cycle(phis, &joins[index]));
        self.start(joins.swap_remove(nodes.len()));
    }

    fn leave_node(&mut self, node: &Node, joins: &mut [Join]) {
        let labels: Vec<Id> = node.successors.iter().map(|&next| self.edge(&mut joins[next])).collect();
        match labels[..] {
            [] => self.leave_function(),
            [only] => self.terminate(Op::Branch, &[only]),
            [yes, no] if node.selector.ty == Type::Bool => {
                let branch = self.condition(&node.selector);
                self.terminate(Op::BranchConditional, &branch(yes, no));
            }
            [ref cases @ .., default] => {
                let mut operands = vec![self.expression(&node.selector), default];
                operands.extend((0..).zip(cases).flat_map(|(value, &label)| [value, label]));
                self.terminate(Op::Switch, &operands);
            }
        }
    }
}
