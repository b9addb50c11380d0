//! `flatten`: runs both sides of a small region and selects between their values, and turns an
//! `if` with an arm that only leaves into a conditional break. It also starts a block no sooner than its
//! first break needs it: a loop's test then stays uniform, though lanes part at a `continue` after it.
//!
//! Declines: anything that can fault, has an effect, or depends on the active lanes. A `demote` is
//! the exception: it takes the conditions around it as its own.

use crate::ir::table::HANDS_OVER;
use crate::ir::{Body, Care, Flags, Op, Rewriter, Value, Values};
use crate::passes::Context;
use crate::support::{IdMap, List};
use std::cmp::Reverse;

/// How many instructions may run needlessly to save a branch.
const MAX_SPECULATED: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Plan {
    Keep,
    Select,
    /// This arm of an `if` (the first if true) is cheap and ends by leaving an outer region.
    Exit(bool),
    /// A block that opens further on.
    Late,
}

#[derive(Clone, Copy)]
struct Arm {
    cost: u32,
    /// Breaks inside it that pass its own region's end.
    exits: u32,
}

const EMPTY: Arm = Arm { cost: 0, exits: 0 };

/// A region that `plan` is inside.
struct Open {
    opener: Value,
    /// The arm around it so far, and its own first arm once that ends.
    around: Arm,
    first: Arm,
    /// The first break or region directly in it by which lanes leave it: for its own end, and for an outer one.
    first_own_exit: Value,
    first_far_exit: Value,
    /// The outermost region that a break inside it leaves.
    reach: Value,
}

#[derive(Default)]
pub struct Flatten {
    /// By opener.
    plans: IdMap<Value, Plan>,
    open: List<Open>,
    /// Where each late block opens, and that block; the last first.
    late_starts: List<(Value, Value)>,
    /// The breaks of the open `Plan::Select` regions: old target, new condition and arguments.
    breaks: List<(Value, Value, Values)>,
    /// What holds here within the flattened regions: old region, new condition and its value.
    path: List<(Value, Value, bool)>,
}

impl Flatten {
    pub fn run(&mut self, mut cx: Context) -> bool {
        if !self.plan(cx.old) {
            return false;
        }
        self.breaks.clear();
        self.path.clear();
        cx.rewriter(Care::Number).run(|rewriter, at| self.visit(rewriter, at));
        true
    }

    fn plan(&mut self, body: &Body) -> bool {
        self.plans.reset(body.len(), Plan::Keep);
        self.late_starts.clear();
        let (mut found, mut arm) = (false, EMPTY);
        for (at, inst) in body.iter() {
            match inst.op {
                Op::Block | Op::Loop | Op::If => self.open.push(Open {
                    opener: at,
                    around: std::mem::replace(&mut arm, EMPTY),
                    first: EMPTY,
                    first_own_exit: Value::NONE,
                    first_far_exit: Value::NONE,
                    reach: at,
                }),
                Op::Else => self.open.last_mut().expect("a region is open").first = std::mem::replace(&mut arm, EMPTY),
                Op::End => {
                    let region = self.open.pop().expect("a region is open");
                    let plan = choose(body, &region, arm);
                    self.plans[region.opener] = plan;
                    self.late_starts.extend((plan == Plan::Late).then_some((region.first_own_exit, region.opener)));
                    self.note_reach(region.opener, region.reach);
                    found |= plan != Plan::Keep;
                    let cost = if plan == Plan::Select { region.first.cost + arm.cost } else { u32::MAX };
                    arm = Arm { cost: region.around.cost.saturating_add(cost), ..region.around };
                }
                Op::Break => arm.exits += u32::from(self.note_break(at, inst.link())),
                Op::Nop | Op::Copy | Op::Input(_) | Op::FNeg(_) | Op::FAbs(_) | Op::Extract | Op::Lo | Op::Hi => {}
                Op::Result | Op::Demote => arm.cost = arm.cost.saturating_add(1),
                Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::Exp2(_) | Op::Log2(_) | Op::Sin(_) | Op::Cos(_) => {
                    arm.cost = arm.cost.saturating_add(MAX_SPECULATED * 2 / 3);
                }
                _ => arm.cost = arm.cost.saturating_add(if inst.is_speculable() { 1 } else { u32::MAX }),
            }
        }
        self.late_starts.sort_unstable_by_key(|&start| Reverse(start));
        found
    }

    /// Returns whether it passes the end of its own region.
    fn note_break(&mut self, at: Value, target: Value) -> bool {
        self.note_reach(at, target);
        let depth = self.open.partition_point(|region| region.opener < target);
        let inner = self.open.get(depth + 1).map(|region| region.opener);
        self.open[depth].first_own_exit = self.open[depth].first_own_exit.min(inner.unwrap_or(at));
        inner.is_some()
    }

    /// Lanes get from `at` to the end of `target`.
    fn note_reach(&mut self, at: Value, target: Value) {
        if let Some(region) = self.open.last_mut().filter(|region| target < region.opener) {
            (region.first_far_exit, region.reach) = (region.first_far_exit.min(at), region.reach.min(target));
        }
    }

    #[inline]
    fn visit(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let inst = &old[at];
        let region = match inst.op {
            Op::Block | Op::If | Op::Loop => at,
            Op::Else | Op::End | Op::Break => inst.link(),
            Op::Demote => return self.demote(rewriter, at),
            _ => return rewriter.step_until(at, HANDS_OVER, Value::NONE),
        };
        // One whose start was skipped is in code that cannot be reached.
        while let Some((start, block)) = self.late_starts.pop_if(|late| late.0 <= at) {
            if start == at {
                rewriter.open(block, &[]);
            }
        }
        match (self.plans[region], inst.op) {
            (Plan::Late, Op::Block) => {}
            (Plan::Late, Op::End) if rewriter.get(region) == Value::NONE => {}
            (Plan::Select, Op::Break) => {
                let (condition, args) = old.break_parts(inst);
                self.breaks.push((region, rewriter.get(condition), rewriter.get_all(args)));
                self.path.push((region, rewriter.get(condition), false));
            }
            (Plan::Select, Op::If) => self.path.push((region, rewriter.get(inst.condition()), true)),
            (Plan::Select, Op::Else) => {
                let values = self.select_breaks(rewriter, region);
                self.breaks.push((region, rewriter.get(old[region].condition()), values));
                self.path.push((region, rewriter.get(old[region].condition()), false));
            }
            (Plan::Select, Op::End) => {
                let values = self.select_breaks(rewriter, region);
                rewriter.set_phis(at, &values);
            }
            (Plan::Select, _) => {}
            (Plan::Exit(first), Op::If) => {
                let middle = old.else_of(at);
                let (start, end) = if first { (at, middle) } else { (middle, inst.link()) };
                let (mut next, condition) = (start.next(), rewriter.get(inst.condition()));
                self.path.push((at, condition, first));
                while next < end.previous() {
                    next = self.visit(rewriter, next);
                }
                self.path.pop();
                let condition = if first { condition } else { rewriter.out.not(condition) };
                let args = rewriter.get_all(old.break_parts(&old[next]).1);
                rewriter.out.jump_if(condition, rewriter.get(old[next].link()), &args);
                if !rewriter.out.is_reachable() {
                    return inst.link().next();
                }
                // What remains is an `if` on a constant.
                return rewriter.open(at, &[Value::boolean(!first)]);
            }
            _ => return rewriter.step(at),
        }
        at.next()
    }

    fn demote(&self, rewriter: &mut Rewriter, at: Value) -> Value {
        let own = rewriter.get(rewriter.old[at].condition());
        let out = &mut *rewriter.out;
        let condition = self.path.iter().fold(own, |others, &(_, condition, holds)| {
            let condition = if holds { condition } else { out.not(condition) };
            out.op(Op::And, &[others, condition])
        });
        out.op(Op::Demote, &[condition]);
        at.next()
    }

    /// Ends an arm, and gives the arguments of the first of its breaks whose condition holds.
    fn select_breaks(&mut self, rewriter: &mut Rewriter, region: Value) -> Values {
        while self.path.pop_if(|step| step.0 == region).is_some() {}
        let mut values = self.breaks.pop().expect("an arm ends with a break").2;
        while let Some((_, condition, args)) = self.breaks.pop_if(|jump| jump.0 == region) {
            for (value, arg) in values.iter_mut().zip(args) {
                *value = rewriter.out.select(condition, arg, *value);
            }
        }
        values
    }
}

fn choose(body: &Body, region: &Open, last: Arm) -> Plan {
    let (opener, first, inst) = (region.opener, region.first, &body[region.opener]);
    let cheap = |cost: u32| cost <= if inst.flags.has(Flags::KEEP) { 0 } else { MAX_SPECULATED };
    if opener == Value::ROOT || inst.op == Op::Loop {
        return Plan::Keep;
    }
    if first.exits + last.exits == 0 && cheap(first.cost.saturating_add(last.cost)) {
        return Plan::Select;
    }
    let only_leaves = |arm: Arm, start: Value, end: Value| {
        let is_break = |at: Value| body[at].op == Op::Break && body[at].link() <= opener;
        arm.exits == 1
            && cheap(arm.cost.saturating_mul(3))
            && !start.until(end.previous()).any(is_break)
            && body[end.previous()].link() != opener
    };
    match inst.op {
        Op::If if only_leaves(first, opener, body.else_of(opener)) => Plan::Exit(true),
        Op::If if only_leaves(last, body.else_of(opener), inst.link()) => Plan::Exit(false),
        Op::Block if region.first_far_exit < region.first_own_exit && region.first_own_exit != Value::NONE => {
            Plan::Late
        }
        _ => Plan::Keep,
    }
}
