//! `unswitch`: moves a uniform, loop-invariant `if` outside its loop by copying the loop. A
//! switch is a row of `if`s, of which each run moves one.
//!
//! Needs: uniformity, and `hoist` to have computed the condition before the loop.
//! Keeps: every reconvergence point. Declines: loops with a barrier or an inner loop.

use crate::ir::{Body, Care, Op, Value};
use crate::passes::Context;
use crate::support::List;

/// Caps growth: both copies hold all of the loop that lies outside the `if`.
const MAX_COPIED_INSTS: usize = 40;
/// How often the pass may run on one shader.
pub const MAX_ROUNDS: usize = 3;

pub fn run(mut cx: Context) -> bool {
    let plans = if cx.old.may_have_loops() { find(cx.old) } else { List::new() };
    if plans.is_empty() {
        return false;
    }
    // While a loop is being copied: the `if` around the copies and its condition.
    let mut outer: Option<(Value, Value)> = None;
    cx.rewriter(Care::Number).run(|rewriter, at| {
        let inst = &rewriter.old[at];
        let opener = match inst.op {
            Op::Loop => at,
            Op::End => inst.link(),
            _ => return rewriter.step_run(at),
        };
        let Ok(plan) = plans.binary_search_by_key(&opener, |plan| plan.0) else { return rewriter.step(at) };
        let condition = plans[plan].1;
        match outer {
            None if inst.op == Op::End || rewriter.get(condition).is_constant() => return rewriter.step(at),
            None => {
                outer = Some((rewriter.out.open_if(rewriter.get(condition)), rewriter.get(condition)));
                rewriter.set(condition, Value::TRUE);
            }
            Some((region, copied_condition)) => {
                let results = rewriter.close(at);
                rewriter.out.jump(region, &results);
                if rewriter.get(condition) == Value::FALSE {
                    let results = rewriter.out.close();
                    rewriter.set_phis(at, &results);
                    rewriter.set(condition, copied_condition);
                    outer = None;
                    return at.next();
                }
                rewriter.out.open_else();
                rewriter.set(condition, Value::FALSE);
            }
        }
        rewriter.step(opener)
    });
    true
}

/// Each loop to copy, in order, with the condition to copy it on.
fn find(body: &Body) -> List<(Value, Value)> {
    let mut plans = List::new();
    // The innermost loop, until something rules it out, and its first suitable condition.
    let mut candidate: Option<(Value, Option<Value>)> = None;
    for (at, inst) in body.iter() {
        match (inst.op, &mut candidate) {
            (Op::Loop, _) => candidate = Some((at, None)),
            (Op::Barrier, _) => candidate = None,
            (Op::If, Some((opener, found @ None))) => {
                let condition = inst.condition();
                let copied = (body[*opener].link().index() - opener.index()) - (inst.link().index() - at.index());
                if condition < *opener && !body.is_divergent(condition) && copied <= MAX_COPIED_INSTS {
                    *found = Some(condition);
                }
            }
            (Op::End, &mut Some((opener, found))) if opener == inst.link() => {
                plans.extend(found.map(|condition| (opener, condition)));
                candidate = None;
            }
            _ => {}
        }
    }
    plans
}
