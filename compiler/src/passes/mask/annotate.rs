//! `annotate`: makes the mask explicit. `save_mask` keeps the lanes that enter a divergent region,
//! its `if`, `else` and breaks turn lanes off, and `end_cf` after it turns the saved ones on again:
//! once, outside the region, and so never in a loop's header.
//!
//! It also marks where a wave that has no lane left must jump: over whatever could fault, branch or
//! wait, and over anything long. Uniform regions are left alone.
//!
//! Needs: uniformity, and one exit from each divergent region.

use crate::ir::table::{CONVERGENT, READS, WRITES};
use crate::ir::{Body, Care, Flags, Inst, Op, Value};
use crate::passes::Context;
use crate::support::IdMap;

/// Up to this many instructions are cheaper to run for no lane than to jump over.
const MAX_IDLE_INSTS: u64 = 8;

#[derive(Default)]
pub struct Annotate {
    /// By position: the cost of running all that comes before it for no lane.
    idle_cost: IdMap<Value, u64>,
    /// By opener: whether the mask is set anew, or never used again, before anything follows it.
    mask_is_dead: IdMap<Value, bool>,
}

impl Annotate {
    pub fn run(&mut self, mut cx: Context) -> bool {
        let old = cx.old;
        if !cx.nest.in_closing_order().iter().any(|&region| old[region].is_divergent()) {
            return false;
        }
        self.measure(old);
        self.mask_is_dead.reset(old.len(), false);
        self.mask_is_dead[Value::ROOT] = true;
        let skip =
            |from: Value, to: Value| Flags::SKIP.when(self.idle_cost[to] - self.idle_cost[from] > MAX_IDLE_INSTS);
        cx.rewriter(Care::Verbatim).run(|rewriter, at| {
            let inst = &old[at];
            let is_masked = |condition: Value| old.is_divergent(condition);
            let flags = match inst.op {
                Op::Block | Op::Loop | Op::If => {
                    self.mask_is_dead[at] = inst.is_divergent() || only_leaves(old, inst.link(), &self.mask_is_dead);
                    if inst.is_divergent() {
                        rewriter.out.op(Op::SaveMask, &[]);
                    }
                    if inst.op == Op::If && is_masked(inst.condition()) {
                        skip(at, old.else_of(at))
                    } else {
                        Flags::NONE
                    }
                }
                Op::Else if is_masked(old[inst.link()].condition()) => skip(at, old[inst.link()].link()),
                Op::Break if is_masked(old.break_parts(inst).0) => match &old[inst.link()] {
                    region if region.op == Op::Loop => Flags::SKIP,
                    region if region.op == Op::If && at < old.else_of(inst.link()) => {
                        skip(at, old.else_of(inst.link()))
                    }
                    region => skip(at, region.link()),
                },
                Op::End if old[inst.link()].is_divergent() => {
                    let next = rewriter.step(at);
                    if rewriter.out.is_reachable() && !only_leaves(old, at, &self.mask_is_dead) {
                        rewriter.out.op(Op::EndCf, &[rewriter.get(inst.link()).previous()]);
                    }
                    return next;
                }
                _ => return rewriter.step_run(at),
            };
            let copy = rewriter.out.end();
            let next = rewriter.step(at);
            if flags != Flags::NONE && rewriter.out.def(copy).is_some() {
                rewriter.out.add_flags(copy, flags);
            }
            next
        });
        true
    }

    fn measure(&mut self, body: &Body) {
        let mut cost = 0;
        self.idle_cost.refill(body.iter().map(|(_, inst)| {
            let is_unsafe_when_idle =
                inst.op.effects().has(READS.and(WRITES).and(CONVERGENT)) | (inst.op.is_control() && jumps(body, inst));
            let before = cost;
            cost += u64::from(is_unsafe_when_idle) * (MAX_IDLE_INSTS + 1) + u64::from(!inst.op.is_control());
            before
        }));
    }
}

/// Whether the wave may take a jump here. With no lane, a condition that comes from vector registers is stale.
fn jumps(body: &Body, inst: &Inst) -> bool {
    let condition = match inst.op {
        Op::If => inst.condition(),
        Op::Break => body.break_parts(inst).0,
        op => return op == Op::Loop,
    };
    !condition.is_constant() && !body.is_divergent(condition)
}

/// Whether all that follows an `end` is a bare jump to where the mask does not matter.
fn only_leaves(body: &Body, end: Value, mask_is_dead: &IdMap<Value, bool>) -> bool {
    let next = end.next().until(body.end()).map(|at| &body[at]).find(|inst| inst.op != Op::Nop);
    next.is_some_and(|inst| inst.op == Op::Break && body.operands(inst) == [Value::TRUE] && mask_is_dead[inst.link()])
}
