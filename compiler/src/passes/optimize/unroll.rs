//! `unroll`: replaces a loop whose trip count is a constant by that many copies of its body.
//!
//! The count is taken while copying, so a loop whose bounds come from an unrolled outer counter
//! unrolls too. Other exits become breaks from a block around the copies.

use crate::analysis::trips::{self, Trips};
use crate::ir::{Body, Care, Flags, Op, Rewriter, Space, Value};
use crate::machine::Machine;
use crate::passes::Context;
use crate::support::{IdMap, List};

/// The most iterations, and instructions in all, that unrolling may make of one loop.
#[derive(Clone, Copy)]
struct Budget {
    repeats: u32,
    size: usize,
}

const NEVER: Budget = Budget { repeats: 0, size: 0 };
const PLAIN: Budget = Budget { repeats: 32, size: 640 };
/// Unrolling lets the loads of many iterations wait together.
const STREAMS: Budget = Budget { repeats: 32, size: 1 << 10 };
/// With a barrier, the workgroup's other waves cannot fill those waits either.
const STREAMS_IN_STEP: Budget = Budget { repeats: 32, size: 6 << 10 };
/// Unrolling lets the array live in registers.
const INDEXES_ARRAY: Budget = Budget { repeats: 64, size: 4 << 10 };
/// Each copy of an exit may have to move all those registers.
const MAX_ARRAY_EXITS: u32 = 3;
const REQUESTED: Budget = Budget { repeats: 1024, size: 48 << 10 };
/// The copies of a loop share this among the inner loops whose counts only they reveal.
const NEST_SIZE: usize = 8 << 10;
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
    has_barrier: bool,
    /// It loads, from a place that its own counter chooses, what nothing writes.
    streams: bool,
    exits: u32,
}

impl Measure {
    /// A copy lacks the test that counts.
    fn copy_size(&self) -> usize {
        self.size.saturating_sub(BRANCH_SIZE)
    }
}

/// A loop that is being unrolled.
struct Active {
    opener: Value,
    /// Counts down.
    trips: Trips,
    /// The most instructions that a loop inside may grow to.
    room: usize,
}

#[derive(Default)]
pub struct Unroll {
    /// Each loop's `end` with its measure, in order.
    measures: List<(Value, Measure)>,
    /// By value: a bit for the depth of each loop whose parameters it is computed from.
    counters: IdMap<Value, u32>,
    active: List<Active>,
    batches_loads: bool,
}

impl Unroll {
    pub fn run(&mut self, mut cx: Context, machine: &Machine) -> bool {
        self.batches_loads = machine.waits_for_loads;
        // Trips are counted with floats rounded to nearest.
        if cx.out.info.truncates != [false; 3] || !self.measure(cx.old) {
            return false;
        }
        self.active.clear();
        cx.rewriter(Care::Number).run(|rewriter, at| self.visit(rewriter, at));
        true
    }

    /// Returns whether any loop will unroll.
    fn measure(&mut self, body: &Body) -> bool {
        if !body.may_have_loops() {
            return false;
        }
        self.measures.clear();
        self.counters.clear();
        let (mut outer, mut measure, mut found) = (List::new(), Measure::default(), false);
        for (at, inst) in body.iter() {
            let counters_of = |value: &Value| self.counters.get(*value).copied().unwrap_or(0);
            let own = 1u32.rotate_left(outer.len() as u32);
            let mut counters = 0;
            measure.exits += u32::from(inst.op == Op::Break && body[inst.link()].op == Op::Loop);
            match inst.op {
                Op::Loop => outer.push(std::mem::take(&mut measure)),
                Op::Param => counters = own | counters_of(&body.operands(&body[inst.link()])[body.phi_place(at).1]),
                Op::End if body[inst.link()].op == Op::Loop => {
                    self.measures.push((at, Measure { indices: measure.indices & own, ..measure }));
                    let trips = self.trips(body, inst.link(), usize::MAX, |value| body.bits(value));
                    found |= trips.is_some();
                    let around: Measure = outer.pop().unwrap_or_default();
                    measure = Measure {
                        size: around.size
                            + trips.map_or(measure.size, |trips| measure.copy_size() * trips.repeats.max(1) as usize),
                        indices: around.indices | measure.indices & !own,
                        keeps_inner_loop: around.keeps_inner_loop || trips.is_none(),
                        has_barrier: around.has_barrier || measure.has_barrier,
                        ..around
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
                    measure.has_barrier |= op == Op::Barrier;
                    measure.streams |= counters & own != 0 && inst.flags.has(Flags::READ_ONLY);
                }
                _ => {}
            }
            self.counters.push(counters);
        }
        found
    }

    fn measure_of(&self, body: &Body, opener: Value) -> Measure {
        self.measures[self.measures.partition_point(|&(end, _)| end < body[opener].link())].1
    }

    fn trips(&self, body: &Body, opener: Value, room: usize, outside: impl Fn(Value) -> Option<u64>) -> Option<Trips> {
        let (flags, measure) = (body[opener].flags, self.measure_of(body, opener));
        let streams = |budget: Budget| if self.batches_loads { budget } else { PLAIN };
        let budget = match () {
            // Nothing moves across a barrier, so such copies would only be longer.
            _ if measure.keeps_inner_loop && measure.has_barrier => NEVER,
            _ if flags.has(Flags::UNROLL) && measure.keeps_inner_loop => Budget { repeats: 16, ..REQUESTED },
            _ if flags.has(Flags::UNROLL) => REQUESTED,
            _ if flags.has(Flags::KEEP) => NEVER,
            _ if measure.indices != 0 && measure.keeps_inner_loop => Budget { repeats: 8, ..PLAIN },
            _ if measure.indices != 0 && measure.exits <= MAX_ARRAY_EXITS => INDEXES_ARRAY,
            _ if measure.keeps_inner_loop => NEVER,
            _ if measure.streams && measure.exits == 1 && measure.has_barrier => streams(STREAMS_IN_STEP),
            _ if measure.streams && measure.exits == 1 => streams(STREAMS),
            _ => PLAIN,
        };
        // A body that runs once is no larger without its loop.
        let affordable = (budget.size.min(room) / measure.size.max(1)).min(budget.repeats as usize).max(1);
        trips::count(body, opener, affordable as u32, outside)
    }

    #[inline]
    fn visit(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let inst = &old[at];
        match (inst.op, self.active.last_mut()) {
            (Op::Loop, _) if rewriter.out.len() < MAX_BODY => {
                let room = self.active.last().map_or(usize::MAX, |outer| outer.room);
                let Some(trips) = self.trips(old, at, room, |value| rewriter.out.bits(rewriter.get(value))) else {
                    return rewriter.step(at);
                };
                let shares = self.measure_of(old, at).keeps_inner_loop && trips.repeats > 1;
                let room = if shares { room.min(NEST_SIZE) / trips.repeats as usize } else { room };
                self.active.push(Active { opener: at, trips, room });
                let block = rewriter.out.open_block();
                rewriter.set(at, block);
                rewriter.set_phis(at, &rewriter.get_all(old.operands(inst)));
                at.next()
            }
            (Op::Break, Some(Active { trips, .. })) if trips.exit == at => {
                if trips.repeats == 0 {
                    rewriter.out.jump(rewriter.get(inst.link()), &rewriter.get_all(old.break_parts(inst).1));
                }
                at.next()
            }
            (Op::Continue, Some(Active { opener, trips, .. })) if *opener == inst.link() => {
                trips.repeats -= 1;
                rewriter.set_phis(*opener, &rewriter.get_all(old.operands(inst)));
                opener.next()
            }
            (Op::End, _) => {
                self.active.pop_if(|active| active.opener == inst.link());
                rewriter.step(at)
            }
            _ => rewriter.step_run(at),
        }
    }
}
