//! Cuts a failing program down by trying edits one at a time and keeping those after which it still fails.

use super::{Exit, Expr, Kind, Program, Stmt};
use crate::scalar::Type;

/// Counts the edits that could be made, and makes the one with a given number.
struct Editor {
    skip: usize,
}

impl Editor {
    fn chosen(&mut self) -> bool {
        self.skip = self.skip.wrapping_sub(1);
        self.skip == usize::MAX
    }

    fn program(&mut self, program: &mut Program, expressions: bool) -> bool {
        let used = program.used_functions();
        used.into_iter().any(|index| self.block(&mut program.functions[index].body, expressions))
            || self.settings(program)
    }

    fn settings(&mut self, program: &mut Program) -> bool {
        let variables = program.functions.iter_mut().flat_map(|function| &mut function.variables);
        let mut in_memory: Vec<&mut bool> =
            variables.map(|variable| &mut variable.in_memory).filter(|flag| **flag).collect();
        if !in_memory.is_empty() && self.chosen() {
            in_memory.iter_mut().for_each(|flag| **flag = false);
        } else if program.groups > 1 && self.chosen() {
            program.groups = 1;
        } else if program.redundant_phis && self.chosen() {
            program.redundant_phis = false;
        } else if program.strides_everywhere && self.chosen() {
            program.strides_everywhere = false;
        } else if program.robust && self.chosen() {
            program.robust = false;
        } else {
            return false;
        }
        true
    }

    /// Later statements go first, since they use what earlier ones define.
    fn block(&mut self, block: &mut Vec<Stmt>, expressions: bool) -> bool {
        for index in (0..block.len()).rev() {
            if self.chosen() {
                block.remove(index);
                return true;
            }
            let inner = block[index].blocks().into_iter().find(|_| self.chosen()).cloned();
            if let Some(inner) = inner {
                block.splice(index..=index, inner);
                return true;
            }
            if self.statement(&mut block[index]) {
                return true;
            }
            let (own, blocks) = block[index].parts_mut();
            if blocks.into_iter().any(|inner| self.block(inner, expressions))
                || (expressions && own.into_iter().any(|expr| self.expression(expr)))
            {
                return true;
            }
        }
        false
    }

    fn statement(&mut self, statement: &mut Stmt) -> bool {
        match statement {
            Stmt::Switch { cases, .. } => {
                (0..cases.len()).find(|_| self.chosen()).map(|index| cases.remove(index)).is_some()
            }
            Stmt::Graph(nodes) => nodes.iter_mut().filter(|node| node.successors.len() > 1).any(|node| {
                let only = node.successors.iter().copied().find(|_| self.chosen());
                only.map(|only| node.successors = vec![only]).is_some()
            }),
            _ => false,
        }
    }

    fn expression(&mut self, expr: &mut Expr) -> bool {
        let ty = expr.ty;
        let mut simpler = Vec::new();
        if !matches!(expr.kind, Kind::Constant(_)) {
            simpler.push(Expr::constant(ty, 0));
            simpler.extend((!matches!(ty, Type::Float(_))).then(|| Expr::constant(ty, 1)));
        }
        let lane = Expr::leaf(Type::U32, Kind::Builtin(spirv::BuiltIn::LocalInvocationIndex, None));
        simpler.extend((ty == Type::U32 && !expr.operands.is_empty()).then_some(lane));
        let inside = expr.operands.iter().chain(expr.operands.iter().flat_map(|operand| &operand.operands));
        if let Some(new) = simpler.iter().chain(inside.filter(|operand| operand.ty == ty)).find(|_| self.chosen()) {
            *expr = new.clone();
            return true;
        }
        expr.operands.iter_mut().any(|operand| self.expression(operand))
    }
}

/// Whether every exit has a target that SPIR-V lets it branch to.
fn exits_fit(block: &[Stmt], allowed: &[Exit]) -> bool {
    block.iter().all(|statement| match statement {
        Stmt::Exit(exit) | Stmt::ExitIf(exit, _) => allowed.contains(exit),
        Stmt::Loop(inner) => {
            let returns = allowed.iter().copied().filter(|&exit| exit == Exit::Return);
            let in_body: Vec<Exit> = returns.chain([Exit::Loop, Exit::Continue]).collect();
            exits_fit(&inner.body, &in_body) && exits_fit(&inner.continuing, &[])
        }
        Stmt::Switch { cases, .. } => {
            cases.iter().all(|case| exits_fit(&case.body, &[allowed, &[Exit::Switch]].concat()))
        }
        _ => statement.blocks().into_iter().all(|inner| exits_fit(inner, allowed)),
    })
}

impl Program {
    /// `still_fails` must refuse a program that the reference calls undefined.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&Program) -> bool) -> Self {
        let mut expressions = false;
        loop {
            let (mut edit, mut progress) = (0, false);
            loop {
                let mut candidate = self.clone();
                if !(Editor { skip: edit }).program(&mut candidate, expressions) {
                    break;
                }
                let is_legal = candidate.functions.iter().all(|function| exits_fit(&function.body, &[Exit::Return]));
                if is_legal && still_fails(&candidate) {
                    (self, progress) = (candidate, true);
                } else {
                    edit += 1;
                }
            }
            if expressions && !progress {
                return self;
            }
            expressions = true;
        }
    }
}
