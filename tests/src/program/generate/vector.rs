//! Work on whole float vectors, a component at a time as a front end leaves it, which a back end may
//! pack two halves to a register.

use super::expression::STORED_BOUND;
use super::{Generator, Scope};
use crate::program::{Expr, Stmt, Var};
use crate::scalar::{Operation, Type};
use spirv::{GlslStd450Op as Glsl, Op};

impl Generator {
    pub(super) fn vectors(&mut self, scope: &mut Scope, out: &mut Vec<Stmt>) {
        let Some(ty) = self.features.vectors else { return };
        let length = self.pick(&[2, 2, 3, 4, 4]);
        scope.vector_array = self.vector_array(ty, length);
        for _ in 0..self.rng.u32(2..=4) {
            let uniform = self.percent(20);
            let values = (0..length).map(|_| self.stored_value(ty, scope, uniform, 1)).collect();
            let vector = self.named(values, out);
            scope.readable.extend(&vector);
            scope.writable.push(self.pick(&vector));
            scope.vectors.push(vector);
        }
    }

    fn named(&mut self, values: Vec<Expr>, out: &mut Vec<Stmt>) -> Vec<Var> {
        let vars: Vec<Var> = values.iter().map(|value| self.declare(value.ty)).collect();
        out.extend(vars.iter().zip(values).map(|(&var, value)| Stmt::Assign(var, value)));
        vars
    }

    fn componentwise(&mut self, operation: Operation, operands: &[Vec<Expr>], out: &mut Vec<Stmt>) -> Vec<Expr> {
        let component = |index: usize| {
            let operands: Vec<Expr> = operands.iter().map(|operand| operand[index].clone()).collect();
            Expr::apply(operation, operands[0].ty, operands)
        };
        let vars = self.named((0..operands[0].len()).map(component).collect(), out);
        vars.into_iter().map(|var| self.read(var)).collect()
    }

    fn vector_index(&mut self, scope: &Scope) -> Expr {
        self.value(Type::U32, scope, false, 1).with_constant(Op::BitwiseAnd, 7)
    }

    fn vector_operand(&mut self, ty: Type, scope: &Scope, out: &mut Vec<Stmt>) -> Vec<Expr> {
        let mut vars = scope.vectors[self.rng.usize(..scope.vectors.len())].clone();
        let (choice, uniform) = (self.rng.u32(..12), self.rng.bool());
        match choice {
            0 => return vars.iter().map(|_| Expr::constant(ty, self.constant_bits(ty))).collect(),
            1 | 2 => {
                let scalar = self.stored_value(ty, scope, uniform, 0);
                vars = self.named(vec![scalar], out).repeat(vars.len());
            }
            3 => self.rng.shuffle(&mut vars),
            4 | 5 => {
                vars.iter_mut().for_each(|var| *var = self.declare(ty));
                out.push(Stmt::Load {
                    array: scope.vector_array,
                    index: self.vector_index(scope),
                    targets: vars.clone(),
                });
            }
            _ => {}
        }
        let values: Vec<Expr> = vars.into_iter().map(|var| self.read(var)).collect();
        match self.rng.u32(..10) {
            0 => self.componentwise(Op::FNegate.into(), &[values], out),
            1 => self.componentwise(Glsl::FAbs.into(), &[values], out),
            _ => values,
        }
    }

    pub(super) fn vector_work(&mut self, scope: &Scope, out: &mut Vec<Stmt>) {
        let target = &scope.vectors[self.rng.usize(..scope.vectors.len())];
        let ty = self.type_of(target[0]);
        let mut operands: Vec<Vec<Expr>> = (0..2).map(|_| self.vector_operand(ty, scope, out)).collect();
        let operation = self.pick::<Operation>(&[Op::FAdd.into(), Op::FSub.into(), Op::FMul.into(), Glsl::Fma.into()]);
        let old: Vec<Expr> = target.iter().map(|&var| self.read(var)).collect();
        operands.extend((operation == Glsl::Fma.into()).then(|| old.clone()));
        let mut value = self.componentwise(operation, &operands, out);
        if operation != Glsl::Fma.into() && self.rng.bool() {
            value = self.componentwise(Op::FAdd.into(), &[value, old], out);
        }
        for (limit, sign) in [(Glsl::FMin, 1.0), (Glsl::FMax, -1.0)] {
            let bound = Expr::constant(ty, ty.encode_float(sign * f64::from(STORED_BOUND)));
            value = self.componentwise(limit.into(), &[value, vec![bound; target.len()]], out);
        }
        if self.percent(20) {
            out.push(Stmt::Store { array: scope.vector_array, index: self.vector_index(scope), values: value.clone() });
        }
        out.extend(target.iter().zip(value).map(|(&var, value)| Stmt::Assign(var, value)));
    }
}
