//! `unroll`: replaces a loop whose trip count is a constant by that many copies of its body.
//!
//! The count is taken while copying, so a loop whose bounds come from an unrolled outer counter
//! unrolls too. Other exits become breaks from a block around the copies.

use crate::analysis::trips::{self, Trips};
use crate::ir::{Body, Flags, Op, Rewriter, Space, Value};
use crate::passes::Context;
use crate::support::{IdMap, List};

/// The most iterations, and instructions in all, that unrolling may make of one loop.
#[derive(Clone, Copy)]
struct Budget {
    repeats: u32,
    size: usize,
}

const PLAIN: Budget = Budget { repeats: 32, size: 640 };
/// Unrolling lets the array live in registers.
const INDEXES_ARRAY: Budget = Budget { repeats: 64, size: 8 << 10 };
const REQUESTED: Budget = Budget { repeats: 1024, size: 48 << 10 };
/// What a branch counts as; its masks and jumps come later.
const BRANCH_SIZE: usize = 12;
/// No loop unrolls once the shader is this long.
const MAX_BODY: usize = 128 << 10;

#[derive(Clone, Copy, Default)]
struct Measure {
    /// Instructions in one iteration, once inner loops have unrolled.
    size: usize,
    /// The loops on whose parameters the index into some array depends, as in `Unroll::counters`.
    indices: u32,
    keeps_inner_loop: bool,
}

#[derive(Default)]
pub struct Unroll {
    /// By loop.
    measures: IdMap<Value, Measure>,
    /// By value: a bit for the depth of each loop whose parameters it is computed from.
    counters: IdMap<Value, u32>,
    /// The loops being unrolled, with the repeats that remain.
    active: List<(Value, Trips)>,
}

impl Unroll {
    pub fn run(&mut self, mut cx: Context) -> bool {
        // Trips are counted with floats rounded to nearest.
        if cx.out.info.truncates != [false; 3] || !self.measure(cx.old) {
            return false;
        }
        self.active.clear();
        cx.rewriter().run(|rewriter, at| self.visit(rewriter, at));
        true
    }

    /// Returns whether any loop will unroll.
    fn measure(&mut self, body: &Body) -> bool {
        if !body.may_have_loops() {
            return false;
        }
        self.measures.reset(body.len(), Measure::default());
        self.counters.clear();
        let (mut outer, mut measure, mut found) = (List::new(), Measure::default(), false);
        for (at, inst) in body.iter() {
            let counters_of = |value: &Value| self.counters.get(*value).copied().unwrap_or(0);
            let own = 1u32.rotate_left(outer.len() as u32);
            let mut counters = 0;
            match inst.op {
                Op::Loop => outer.push(std::mem::take(&mut measure)),
                Op::Param => counters = own | counters_of(&body.operands(&body[inst.link()])[body.phi_place(at).1]),
                Op::End if body[inst.link()].op == Op::Loop => {
                    self.measures[inst.link()] = Measure { indices: measure.indices & own, ..measure };
                    let trips = self.trips(body, inst.link(), |value| body.bits(value));
                    found |= trips.is_some();
                    let around: Measure = outer.pop().unwrap_or_default();
                    measure = Measure {
                        size: around.size + measure.size * trips.map_or(1, |trips| trips.repeats.max(1) as usize),
                        indices: around.indices | measure.indices & !own,
                        keeps_inner_loop: around.keeps_inner_loop || trips.is_none(),
                    };
                }
                _ if inst.space() == Some(Space::Local) => {
                    measure.indices |= counters_of(&inst.offset());
                }
                Op::If | Op::Break if inst.op == Op::If || !body.break_parts(inst).0.is_constant() => {
                    measure.size += BRANCH_SIZE
                }
                op if !op.is_control() => {
                    counters = inst.args.iter().fold(0, |all, operand| all | counters_of(operand));
                    measure.size += 1;
                }
                _ => {}
            }
            self.counters.push(counters);
        }
        found
    }

    fn trips(&self, body: &Body, opener: Value, outside: impl Fn(Value) -> Option<u64>) -> Option<Trips> {
        let (flags, measure) = (body[opener].flags, self.measures[opener]);
        let budget = match () {
            _ if flags.has(Flags::UNROLL) && measure.keeps_inner_loop => Budget { repeats: PLAIN.repeats, ..REQUESTED },
            _ if flags.has(Flags::UNROLL) => REQUESTED,
            _ if flags.has(Flags::KEEP) => Budget { repeats: 0, size: 0 },
            _ if measure.indices != 0 && measure.keeps_inner_loop => Budget { repeats: 8, ..PLAIN },
            _ if measure.indices != 0 => INDEXES_ARRAY,
            _ if measure.keeps_inner_loop => Budget { repeats: 0, size: 0 },
            _ => PLAIN,
        };
        // A body that runs once is no larger without its loop.
        let affordable = (budget.size / measure.size.max(1)).min(budget.repeats as usize).max(1);
        trips::count(body, opener, affordable as u32, outside)
    }

    #[inline]
    fn visit(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let inst = &old[at];
        match (inst.op, self.active.last_mut()) {
            (Op::Loop, _) if rewriter.out.len() < MAX_BODY => {
                let Some(trips) = self.trips(old, at, |value| rewriter.out.bits(rewriter.get(value))) else {
                    return rewriter.step(at);
                };
                self.active.push((at, trips));
                let block = rewriter.out.open_block();
                rewriter.set(at, block);
                rewriter.set_phis(at, &rewriter.get_all(old.operands(inst)));
                at.next()
            }
            (Op::Break, Some((_, trips))) if trips.exit == at => {
                if trips.repeats == 0 {
                    rewriter.out.jump(rewriter.get(inst.link()), &rewriter.get_all(old.break_parts(inst).1));
                }
                at.next()
            }
            (Op::Continue, Some((opener, trips))) if *opener == inst.link() => {
                trips.repeats -= 1;
                rewriter.set_phis(*opener, &rewriter.get_all(old.operands(inst)));
                opener.next()
            }
            (Op::End, _) => {
                self.active.pop_if(|active| active.0 == inst.link());
                rewriter.step(at)
            }
            _ => rewriter.step(at),
        }
    }
}
