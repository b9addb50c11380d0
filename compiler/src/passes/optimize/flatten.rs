//! `flatten`: runs both sides of a small region and selects between their values, and turns an
//! `if` with an arm that only leaves into a conditional break.
//!
//! Declines: anything that can fault, has an effect, or depends on the active lanes. A `demote` is
//! the exception: it takes the conditions around it as its own.

use crate::ir::{Body, Flags, Op, Rewriter, Value, Values};
use crate::passes::Context;
use crate::support::{IdMap, List};

/// How many instructions may run needlessly to save a branch.
const MAX_SPECULATED: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Plan {
    Keep,
    Select,
    /// This arm of an `if` (the first if true) is cheap and ends by leaving an outer region.
    Exit(bool),
}

#[derive(Clone, Copy)]
struct Arm {
    cost: u32,
    /// Breaks inside it that pass its own region's end.
    exits: u32,
}

const EMPTY: Arm = Arm { cost: 0, exits: 0 };

#[derive(Default)]
pub struct Flatten {
    /// By opener.
    plans: IdMap<Value, Plan>,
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
        cx.rewriter().run(|rewriter, at| self.visit(rewriter, at));
        true
    }

    fn plan(&mut self, body: &Body) -> bool {
        self.plans.reset(body.len(), Plan::Keep);
        let mut found = false;
        // For each open region: the arm around it so far, and its own first arm once that ends.
        let mut outer: List<(Value, Arm, Arm)> = List::new();
        let mut arm = EMPTY;
        for (at, inst) in body.iter() {
            match inst.op {
                Op::Block | Op::Loop | Op::If => outer.push((at, std::mem::replace(&mut arm, EMPTY), EMPTY)),
                Op::Else => outer.last_mut().expect("a region is open").2 = std::mem::replace(&mut arm, EMPTY),
                Op::End => {
                    let (opener, around, first) = outer.pop().expect("a region is open");
                    let plan = choose(body, opener, [first, arm]);
                    self.plans[opener] = plan;
                    found |= plan != Plan::Keep;
                    let cost = if plan == Plan::Select { first.cost + arm.cost } else { u32::MAX };
                    arm = Arm { cost: around.cost.saturating_add(cost), ..around };
                }
                Op::Break => arm.exits += u32::from(outer.last().is_some_and(|region| region.0 != inst.link())),
                Op::Nop | Op::Copy | Op::Input(_) | Op::FNeg(_) | Op::FAbs(_) | Op::Extract | Op::Lo | Op::Hi => {}
                Op::Result | Op::Demote => arm.cost = arm.cost.saturating_add(1),
                Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::Exp2(_) | Op::Log2(_) | Op::Sin(_) | Op::Cos(_) => {
                    arm.cost = arm.cost.saturating_add(MAX_SPECULATED * 2 / 3);
                }
                _ => arm.cost = arm.cost.saturating_add(if inst.is_speculable() { 1 } else { u32::MAX }),
            }
        }
        found
    }

    #[inline]
    fn visit(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let inst = &old[at];
        let region = match inst.op {
            Op::Block | Op::If => at,
            Op::Else | Op::End | Op::Break => inst.link(),
            Op::Demote => return self.demote(rewriter, at),
            _ => return rewriter.step(at),
        };
        match (self.plans[region], inst.op) {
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

fn choose(body: &Body, opener: Value, [first, last]: [Arm; 2]) -> Plan {
    let inst = &body[opener];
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
        _ => Plan::Keep,
    }
}
