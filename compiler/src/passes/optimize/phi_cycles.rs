//! `phi_cycles`: removes all that no effect depends on, dead cycles of parameters and loops that
//! compute nothing included. Before that it finds parameters that never change, and parameters
//! that run in step with another.
//!
//! Keeps: loops that cannot be left. Declines: cycles that differ anywhere, or that agree only
//! through more than `MAX_DEPTH` operations.

use crate::analysis::nest::Nest;
use crate::ir::table::{LIST, REGION};
use crate::ir::{Body, Builder, Care, Op, Rewriter, Successor, Value, Values};
use crate::support::{IdMap, List};

/// How far two parameters' updates are compared.
const MAX_DEPTH: u32 = 4;

#[derive(Default)]
pub struct PhiCycles {
    /// By value: an earlier one that always equals it, or itself.
    same_as: IdMap<Value, Value>,
    found_equal: bool,
    /// By value, with a last entry that stands for all constants.
    live: IdMap<Value, bool>,
    swept_to: Value,
    /// What was not live when the sweep passed it; a loop may still revive it.
    unneeded: List<Value>,
    pending: List<Value>,
}

impl PhiCycles {
    /// Returns whether it built a new body. Where only plain values die, it erases them in place.
    pub fn run(&mut self, old: &mut Body, out: &mut Builder, nest: &mut Nest, map: &mut List<Successor>) -> bool {
        nest.compute(old);
        self.same_as.refill(Value::ROOT.until(old.end()));
        self.found_equal = false;
        self.live.reset(old.len() + 1, false);
        self.live[old.end()] = true;
        // Inner regions end first, and what they show helps those around them.
        for &opener in nest.in_closing_order() {
            if old[opener].op == Op::Loop {
                self.find_equal_parameters(old, opener);
            }
            if self.found_equal {
                self.find_settled_results(old, nest, opener);
            }
        }
        self.mark_live(old, nest);
        let mut changes_structure = self.found_equal;
        for &at in self.unneeded.iter().filter(|&&at| !self.live[at]) {
            match old[at].op {
                Op::Else | Op::End | Op::Continue => {}
                op if op.is_control() => changes_structure = true,
                _ => old.erase(at),
            }
        }
        if !changes_structure {
            return false;
        }
        let care = if self.found_equal { Care::Number } else { Care::Verbatim };
        Rewriter::new(old, out, map, care).run(|rewriter, at| self.sweep(rewriter, at));
        true
    }

    #[inline]
    fn resolve(&self, mut value: Value) -> Value {
        while let Some(&earlier) = self.same_as.get(value).filter(|&&earlier| earlier != value) {
            value = earlier;
        }
        value
    }

    fn equate(&mut self, value: Value, earlier: Value) {
        self.same_as[value] = earlier;
        self.found_equal = true;
    }

    fn find_equal_parameters(&mut self, body: &Body, opener: Value) {
        let mut changing = List::new();
        for (n, (&first, &next)) in body.operands(&body[opener]).iter().zip(body.next_values(opener)).enumerate() {
            let (param, first, next) = (opener.phi(n), self.resolve(first), self.resolve(next));
            if next == param || next == first || next.is_undefined() {
                self.equate(param, first);
            } else {
                changing.push((first, fingerprint(body, next, param, MAX_DEPTH), param, next));
            }
        }
        changing.sort_unstable();
        for pair in changing.windows(2) {
            let [(first, print, param, next), (other_first, other_print, other, other_next)] = [pair[0], pair[1]];
            if (first, print) == (other_first, other_print)
                && in_step(body, [next, other_next], [param, other], MAX_DEPTH)
            {
                self.equate(other, param);
            }
        }
    }

    /// Finds results whose inputs have all turned out to be one value from before the region.
    fn find_settled_results(&mut self, body: &Body, nest: &Nest, opener: Value) {
        for (n, result) in body.phis(body[opener].link()).enumerate() {
            let mut inputs = nest.inputs(body, opener, n).map(|input| self.resolve(input));
            let first = inputs
                .next()
                .filter(|&first| (first < opener || first.is_constant()) && inputs.all(|input| input == first));
            drop(inputs);
            if let Some(first) = first {
                self.equate(result, first);
            }
        }
    }

    /// The sweep will come to what lies before it; anything else has to be queued.
    #[inline(always)]
    fn mark(&mut self, value: Value) {
        if let live @ false = self.live.or_last(value) {
            *live = true;
            if value > self.swept_to {
                self.pending.push(value);
            }
        }
    }

    /// Sweeps backwards.
    fn mark_live(&mut self, body: &Body, nest: &Nest) {
        self.unneeded.resize(body.len(), Value::NONE);
        let mut unneeded = 0;
        self.live[Value::ROOT] = true;
        let mut end = body.end();
        while let Some(at) = self.sweep_values(body, nest, end, &mut unneeded) {
            (self.swept_to, end) = (at, at);
            self.mark_inputs(body, nest, at);
            while let Some(later) = self.pending.pop() {
                self.mark_inputs(body, nest, later);
            }
        }
        self.unneeded.truncate(unneeded);
    }

    /// Goes back from `end` to the next live instruction whose inputs are not just its operands.
    #[inline]
    fn sweep_values(&mut self, body: &Body, nest: &Nest, end: Value, unneeded: &mut usize) -> Option<Value> {
        let (live, found) = (self.live.as_mut_slice(), &mut self.unneeded[..]);
        let last = live.len() - 1;
        for (at, inst) in body.between(Value::ROOT, end).rev() {
            if inst.op == Op::Nop {
                continue;
            }
            if !live[at.index()] && !inst.has_effect() && inst.op != Op::Unreachable {
                found[*unneeded] = at;
                *unneeded += 1;
                continue;
            }
            live[at.index()] = true;
            if inst.op.effects().has(REGION.and(LIST)) {
                return Some(at);
            }
            for input in [nest.parent(at), inst.args[0], inst.args[1], inst.args[2]] {
                live[input.index().min(last)] = true;
            }
        }
        None
    }

    #[inline(always)]
    fn mark_inputs(&mut self, body: &Body, nest: &Nest, at: Value) {
        let inst = &body[at];
        if inst.op.is_control() {
            return self.mark_control_inputs(body, nest, at);
        }
        self.mark(nest.parent(at));
        if inst.op.has_list() {
            body.operands(inst).iter().for_each(|&operand| self.mark(operand));
        } else {
            inst.args.into_iter().for_each(|operand| self.mark(operand));
        }
    }

    fn mark_control_inputs(&mut self, body: &Body, nest: &Nest, at: Value) {
        let inst = &body[at];
        if self.resolve(at) != at {
            return self.mark(self.resolve(at));
        }
        self.mark(nest.parent(at));
        match inst.op {
            Op::Block | Op::Loop | Op::If => {
                nest.breaks(at).for_each(|jump| self.mark(jump));
                if inst.op == Op::If {
                    self.mark(inst.condition());
                }
            }
            Op::Break => self.mark(body.break_parts(inst).0),
            Op::Unreachable => self.mark(body[at.previous()].link()),
            Op::Param => {
                let (opener, n) = body.phi_place(at);
                self.mark(body.operands(&body[opener])[n]);
                self.mark(body.next_values(opener)[n]);
            }
            Op::Result => {
                let (end, n) = body.phi_place(at);
                self.mark(body[end].link());
                nest.inputs(body, body[end].link(), n).for_each(|input| self.mark(input));
            }
            _ => {}
        }
    }

    #[inline]
    fn sweep(&self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let inst = &old[at];
        let is_live = |value: Value| self.live[value] && self.same_as[value] == value;
        let keep = |rewriter: &Rewriter, marker: Value, args: &[Value]| -> Values {
            args.iter()
                .enumerate()
                .filter(|&(n, _)| is_live(marker.phi(n)))
                .map(|(_, &arg)| rewriter.get(arg))
                .collect()
        };
        match inst.op {
            Op::Param | Op::Result if !is_live(at) => rewriter.set(at, rewriter.get(self.resolve(at))),
            Op::Block | Op::Loop | Op::If if !is_live(at) => return inst.link().next(),
            Op::Loop => {
                let opener = rewriter.out.open_loop(&keep(rewriter, at, old.operands(inst)));
                rewriter.out.add_flags(opener, inst.flags);
                rewriter.set(at, opener);
                for (n, param) in old.phis(at).filter(|&param| is_live(param)).enumerate() {
                    rewriter.set(param, opener.phi(n));
                }
            }
            Op::Continue => rewriter.out.repeat(&keep(rewriter, inst.link(), old.operands(inst))),
            Op::Break => {
                let (condition, args) = old.break_parts(inst);
                let args = keep(rewriter, old[inst.link()].link(), args);
                rewriter.out.jump_if(rewriter.get(condition), rewriter.get(inst.link()), &args);
            }
            Op::End => {
                for (result, value) in old.phis(at).filter(|&result| is_live(result)).zip(rewriter.out.close()) {
                    rewriter.set(result, value);
                }
            }
            _ => return rewriter.step_run(at),
        }
        at.next()
    }
}

/// Equal for updates that `in_step` could accept, and seldom otherwise.
fn fingerprint(body: &Body, value: Value, param: Value, depth: u32) -> u64 {
    if value == param {
        return 1;
    }
    match body.def(value).filter(|inst| value > param && inst.op.is_arithmetic() && depth > 0) {
        // A sum, since the operands of a commutative operation may stand in either order.
        Some(inst) => body.operands(inst).iter().fold(0, |sum, &operand| {
            sum.wrapping_add(
                fingerprint(body, operand, param, depth - 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23),
            )
        }),
        None => value.index() as u64 + 2,
    }
}

/// Whether two values are equal whenever two parameters are.
fn in_step(body: &Body, values: [Value; 2], params: [Value; 2], depth: u32) -> bool {
    if values[0] == values[1] || values == params {
        return true;
    }
    let (Some(a), Some(b)) = (body.def(values[0]), body.def(values[1])) else { return false };
    let agree =
        |theirs: [Value; 3]| a.args.into_iter().zip(theirs).all(|(x, y)| in_step(body, [x, y], params, depth - 1));
    let [left, right, last] = b.args;
    depth > 0
        && a.op.is_arithmetic()
        && !a.op.has_list()
        && (a.op, a.ty, a.imm) == (b.op, b.ty, b.imm)
        && (agree(b.args) || (a.op.commutes() && agree([right, left, last])))
}
