//! Building control flow. A region that turns out to be needless dissolves as it closes, and a
//! result that has one value on every path is that value.

use super::{Builder, Flags, Inst, Op, Ty, Value};
use smallvec::SmallVec;
use std::ops::Range;

pub type Values = SmallVec<[Value; 8]>;

/// An open region.
pub(super) struct Frame {
    opener: Value,
    breaks: u32,
    /// Its run of `Builder::results`, from its first break on.
    results: Range<usize>,
}

impl Builder {
    /// False from an unconditional jump to the end of its arm. Nothing may be emitted there;
    /// further jumps are ignored.
    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    /// The opener of the innermost open region.
    pub fn innermost(&self) -> Value {
        self.frames[self.frames.len() - 1].opener
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    pub fn open_block(&mut self) -> Value {
        let opener = self.push(Inst::new(Op::Block, Ty::Void, &[]));
        self.enter(opener)
    }

    /// The caller settles a constant condition itself, by opening a block for the arm that runs.
    pub fn open_if(&mut self, condition: Value) -> Value {
        let opener = self.push(Inst::new(Op::If, Ty::Void, &[condition]));
        self.enter(opener)
    }

    /// The loop's parameters are `opener.phi(n)`.
    pub fn open_loop(&mut self, first_values: &[Value]) -> Value {
        self.body.may_have_loops = true;
        let opener = self.push_list(Inst::new(Op::Loop, Ty::Void, &[]), None, first_values);
        for &value in first_values {
            self.push(Inst::new(Op::Param, self.ty(value), &[]).with_imm(opener.0));
        }
        self.enter(opener)
    }

    fn enter(&mut self, opener: Value) -> Value {
        debug_assert!(self.reachable);
        // Until the region closes, its link finds its frame.
        self.body.insts[opener.index()].imm = self.frames.len() as u32;
        self.frames.push(Frame { opener, breaks: 0, results: 0..0 });
        self.body.markers.push(opener);
        opener
    }

    /// Starts the innermost `if`'s second arm. The first must have ended with a jump.
    pub fn open_else(&mut self) -> Value {
        debug_assert!(!self.reachable);
        let opener = self.innermost();
        self.hide_from(opener);
        let marker = self.push(Inst::new(Op::Else, Ty::Void, &[]).with_imm(opener.0));
        self.body.insts[opener.index()].args[1] = marker;
        self.reachable = true;
        marker
    }

    /// Leaves `target`, which takes `args` as its results.
    pub fn jump(&mut self, target: Value, args: &[Value]) {
        self.jump_if(Value::TRUE, target, args);
    }

    /// Returns the break, unless it can never be taken.
    pub fn jump_if(&mut self, condition: Value, target: Value, args: &[Value]) -> Option<Value> {
        if !self.reachable || self.bits(condition) == Some(0) {
            return None;
        }
        let jump = self.push_list(Inst::new(Op::Break, Ty::Void, &[]).with_imm(target.0), Some(condition), args);
        self.body.markers.push(jump);
        self.reachable = condition != Value::TRUE;

        let frame = &mut self.frames[self.body[target].imm as usize];
        frame.breaks += 1;
        if frame.breaks == 1 {
            frame.results = self.results.len()..self.results.len() + args.len();
            args.iter().for_each(|&arg| self.results.push((self.body.ty(arg), arg)));
            return Some(jump);
        }
        for ((_, only), &arg) in self.results[frame.results.clone()].iter_mut().zip(args) {
            if only.is_undefined() && arg != Value::UNREAD {
                *only = arg;
            } else if *only != arg && !arg.is_undefined() {
                *only = Value::NONE;
            }
        }
        Some(jump)
    }

    /// Takes the innermost region, a loop, round again.
    pub fn repeat(&mut self, next_values: &[Value]) {
        if self.reachable {
            self.push_list(Inst::new(Op::Continue, Ty::Void, &[]).with_imm(self.innermost().0), None, next_values);
            self.reachable = false;
        }
    }

    /// Closes the innermost region, whose last arm must have ended with a jump, and returns its
    /// results. If nothing left it, there are none and what follows is unreachable.
    pub fn close(&mut self) -> Values {
        debug_assert!(!self.reachable);
        let Frame { opener, breaks, results } = self.frames.pop().expect("a region is open");
        let (last, mut values) = (self[self.end().previous()], Values::new());
        if self[opener].op == Op::Loop && last.op != Op::Continue {
            self.straighten(opener);
        }
        let left_at_the_end_only = breaks == 1 && last.op == Op::Break && last.link() == opener;
        if self[opener].op == Op::Block && opener != Value::ROOT && (breaks == 0 || left_at_the_end_only) {
            self.body.erase(opener);
            if left_at_the_end_only {
                self.body.insts.pop();
                self.body.markers.pop();
                self.reachable = true;
            }
            self.results[results].iter().for_each(|&(_, value)| values.push(value));
            return values;
        }

        if opener != Value::ROOT {
            self.hide_from(opener);
        }
        let end = self.push(Inst::new(Op::End, Ty::Void, &[]).with_imm(opener.0));
        self.body.insts[opener.index()].imm = end.0;
        self.body.markers.push(end);
        self.reachable = breaks > 0;
        if !self.reachable && opener != Value::ROOT {
            self.push(Inst::new(Op::Unreachable, Ty::Void, &[]));
        }
        for index in results {
            let (ty, only) = self.results[index];
            let result = self.push(Inst::new(Op::Result, ty, &[]).with_imm(end.0));
            values.push(if only != Value::NONE && self.is_visible(only) { only } else { result });
        }
        values
    }

    /// `if condition { then } else { otherwise }`, for arms that yield as many values as each other.
    pub fn if_else<const N: usize>(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> [Value; N],
        otherwise: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        match self.bits(condition) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let region = self.open_if(condition);
        let values = then(self);
        self.jump(region, &values);
        self.open_else();
        let values = otherwise(self);
        self.jump(region, &values);
        let results = self.close();
        std::array::from_fn(|n| results[n])
    }

    /// `if condition { then }`, for an arm that may end by leaving an outer region.
    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let arm = |out: &mut Self| {
            then(out);
            []
        };
        self.if_else(condition, arm, |_| []);
    }

    /// Turns a loop that never repeats into a block.
    fn straighten(&mut self, opener: Value) {
        let first_values: Values = self.operands(&self[opener]).into();
        for (n, value) in first_values.into_iter().enumerate() {
            self.body.insts[opener.phi(n).index()] = Inst::new(Op::Copy, self.ty(value), &[value]);
        }
        let flags = self[opener].flags.without(Flags::UNROLL | Flags::KEEP);
        self.body.insts[opener.index()] = Inst::new(Op::Block, Ty::Void, &[]).with_flags(flags);
    }

    /// Ends the scope of all that follows `opener`. Inner regions have hidden their own.
    fn hide_from(&mut self, opener: Value) {
        let arm = opener.next().index()..self.len();
        let mut end = arm.end;
        while let Some(inner) = self.ended_arms.pop_if(|inner| inner.start >= arm.start) {
            self.hidden.insert_all(inner.end..end);
            end = inner.start;
        }
        self.hidden.insert_all(arm.start..end);
        self.ended_arms.push(arm);
    }
}
