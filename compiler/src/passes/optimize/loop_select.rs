//! `loop_select`: where a loop selects on the condition of one of its exits, lanes that take that
//! exit get the select's leave operand, and the code after the test gets its stay operand.
//!
//! Needs: an exit test directly in the loop, which dominates all that follows it there.
//! Keeps: the select, for uses before the test and for exits that come before it.

use crate::ir::{Body, Care, Op, Value, Values};
use crate::passes::Context;
use crate::support::List;

/// Caps the work of pairing one loop's selects with its exits.
const MAX_EXITS: usize = 8;

pub fn run(mut cx: Context) -> bool {
    let decided = if cx.old.may_have_loops() { find(cx.old) } else { List::new() };
    if decided.is_empty() {
        return false;
    }
    cx.rewriter(Care::Number).run(|rewriter, at| {
        let old = rewriter.old;
        if old[at].op != Op::Break {
            return rewriter.step_run(at);
        }
        let first = decided.partition_point(|entry| entry.exit < at);
        let selects = || decided[first..].iter().take_while(|entry| entry.exit == at);
        let (condition, args) = old.break_parts(&old[at]);
        let condition = rewriter.get(condition);
        for entry in selects().filter(|entry| entry.select < at) {
            rewriter.set(entry.select, rewriter.get(entry.leave));
        }
        let args: Values = rewriter.get_all(args);
        rewriter.out.jump_if(condition, rewriter.get(old[at].link()), &args);
        for entry in selects() {
            if entry.select < at {
                rewriter.set(entry.select, rewriter.get(entry.stay));
            } else {
                let [condition, then, _] = old[entry.select].args;
                rewriter.set(condition, Value::boolean(entry.stay == then));
            }
        }
        at.next()
    });
    true
}

/// A select that an exit's test decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Decided {
    exit: Value,
    select: Value,
    leave: Value,
    stay: Value,
}

fn find(body: &Body) -> List<Decided> {
    let mut decided = List::new();
    // The open regions, each with the exits and the selects that stand directly in it.
    let mut open: List<(Value, Values, Values)> = List::new();
    for (at, inst) in body.iter() {
        match (inst.op, open.last_mut()) {
            (Op::Block | Op::Loop | Op::If, _) => open.push((at, Values::new(), Values::new())),
            (Op::Break, Some((opener, exits, _))) if body[*opener].op == Op::Loop && exits.len() < MAX_EXITS => {
                exits.push(at)
            }
            (Op::Select, Some((opener, _, selects))) if body[*opener].op == Op::Loop => selects.push(at),
            (Op::End, _) => {
                let Some((opener, exits, selects)) = open.pop() else { continue };
                for select in selects {
                    let [chosen_by, then, otherwise] = body[select].args;
                    // What is learnt of a condition from before the loop would not hold after it.
                    let usable = |&exit: &Value| select < exit || (opener < chosen_by && chosen_by < exit);
                    decided.extend(exits.iter().copied().filter(usable).find_map(|exit| {
                        let condition = body.break_parts(&body[exit]).0;
                        let [leave, stay] = match () {
                            _ if condition == chosen_by => [then, otherwise],
                            _ if body.are_opposites(condition, chosen_by) => [otherwise, then],
                            _ => return None,
                        };
                        Some(Decided { exit, select, leave, stay })
                    }));
                }
            }
            _ => {}
        }
    }
    decided.sort_unstable();
    decided
}
