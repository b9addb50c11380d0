//! `hoist`: computes before a loop what would be the same in each of its iterations.
//!
//! Moves only what may run anywhere, so a load is never lifted past what guards it.

use super::{Pass, reset};
use crate::ir::{Body, Op, Value};

#[derive(Default)]
pub struct Hoist {
    /// By value: the loop before which it is computed, if it moves.
    destination: Vec<Value>,
    /// Each loop with a value that moves before it, sorted.
    moves: Vec<(Value, Value)>,
}

impl Hoist {
    /// `budget` caps how many values move out of one loop, since each may hold a register all
    /// through it.
    pub fn run(&mut self, mut pass: Pass, budget: u32) -> bool {
        self.plan(pass.old, budget);
        if self.moves.is_empty() {
            return false;
        }
        self.moves.sort_unstable();
        pass.rewriter().verbatim().run(|rewriter, at| {
            if rewriter.old[at].op == Op::Loop {
                let first = self.moves.partition_point(|entry| entry.0 < at);
                for &(_, value) in self.moves[first..].iter().take_while(|entry| entry.0 == at) {
                    let moved = rewriter.out.emit(rewriter.translate(value));
                    rewriter.set(value, moved);
                }
            }
            if self.destination[at.index()] == Value::NONE { rewriter.step(at) } else { at.next() }
        });
        true
    }

    fn plan(&mut self, body: &Body, budget: u32) {
        reset(&mut self.destination, body.len(), Value::NONE);
        self.moves.clear();
        // The open loops, each with what is left of its budget.
        let mut loops: Vec<(Value, u32)> = Vec::new();
        for (at, inst) in body.iter() {
            match inst.op {
                Op::Loop => loops.push((at, budget)),
                Op::End => drop(loops.pop_if(|open| open.0 == inst.link())),
                _ if loops.is_empty() || inst.op == Op::Tuple || !inst.is_speculable(body) => {}
                _ => {
                    let operands = || body.operands(inst).iter().filter(|operand| !operand.is_constant());
                    let ready = operands().map(|&operand| self.destination[operand.index()].min(operand)).max();
                    let outermost = loops.partition_point(|open| Some(open.0) < ready);
                    let Some((opener, left)) = loops.get_mut(outermost) else { continue };
                    let is_free =
                        matches!(inst.op, Op::Input(_) | Op::Extract | Op::Lo | Op::Hi) || inst.is_argument_load(body);
                    if is_free || *left > 0 {
                        *left -= u32::from(!is_free);
                        self.destination[at.index()] = *opener;
                        self.moves.push((*opener, at));
                    }
                }
            }
        }
    }
}
