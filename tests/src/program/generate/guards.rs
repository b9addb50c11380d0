//! Loads that fault if they run ahead of their bounds check, or for no lane.

use super::resources::{INPUT, PUSH_CONSTANTS};
use super::{Generator, Scope};
use crate::program::{Expr, Kind, Loop, Stmt};
use crate::scalar::Type;
use spirv::{LoopControl, Op};

impl Generator {
    pub(super) fn guarded_load(&mut self, scope: &Scope, out: &mut Vec<Stmt>) {
        let array = self.pick(&[INPUT, INPUT, INPUT, PUSH_CONSTANTS]);
        let descriptors = self.program.described.len() as u32;
        let picks_descriptor = descriptors > 0 && self.percent(70);
        let count = if picks_descriptor { descriptors } else { self.program.arrays[array].length };
        let only_uniform = self.features.uniform_conditions == 100;
        let uniform = self.percent(70) || only_uniform;
        // SPIR-V allows a constant index past the end only if the array has no length.
        let index = if (picks_descriptor || array == INPUT) && self.percent(40) {
            Expr::uint(self.pick(&[count - 1, count, count + 3, 300, 30_000_000]))
        } else {
            let (var, value) = (self.declare(Type::U32), self.value(Type::U32, scope, uniform, 0));
            out.push(Stmt::Assign(var, value.with_constant(Op::ShiftRightLogical, self.pick(&[4, 4, 24, 30]))));
            self.read(var)
        };
        let load = if picks_descriptor {
            let word = self.value(Type::U32, scope, uniform, 0).with_constant(Op::BitwiseAnd, 3);
            let word = if self.rng.bool() { word } else { Expr::uint(0) };
            Expr { ty: Type::U32, kind: Kind::LoadDescribed, operands: vec![index.clone(), word] }
        } else {
            Expr::load(array, Type::U32, index.clone())
        };
        let first = if self.rng.bool() && !only_uniform { index.with(Op::IAdd, Self::local_index()) } else { index };
        let (limit, body) = (self.unknown_to_compiler(count), vec![self.observe(load, scope)]);
        if self.percent(70) {
            return out.push(Stmt::when(first.compare(Op::ULessThan, limit), body));
        }
        // A loop that may have no trip guards as an `if` does, and what it loads may be invariant.
        let counter = self.declare(Type::U32);
        let enter = Some(self.read(counter).compare(Op::ULessThan, limit));
        let continuing = vec![Stmt::Assign(counter, self.read(counter).with(Op::IAdd, Expr::uint(count.div_ceil(3))))];
        out.push(Stmt::Assign(counter, first));
        out.push(Stmt::Loop(Box::new(Loop { enter, body, continuing, repeat: None, control: LoopControl::NONE })));
    }

    fn unknown_to_compiler(&mut self, value: u32) -> Expr {
        let excess = self.program.arrays[INPUT].length - value;
        Expr::leaf(Type::U32, Kind::Length(INPUT)).with(Op::ISub, Expr::uint(excess))
    }
}
