//! The counters of outstanding memory operations, and the registers that those operations own.

use std::collections::VecDeque;

use super::Space;
use crate::fault::{Result, trap};
use crate::inst::{Counts, Inst, Reg, RegSet, Returns, Target, Unit};

/// A counter has six bits. The hardware stalls instead of overflowing, so older operations have finished.
const MAX_OUTSTANDING: usize = 63;

struct Pending<'a> {
    inst: &'a Inst,
    /// The cycle in which it finishes.
    done: u64,
}

/// Operations that finish in order.
#[derive(Default)]
struct Queue<'a> {
    pending: VecDeque<Pending<'a>>,
    finished: u64,
}

#[derive(Clone, Copy)]
enum Counter {
    Loads,
    Stores,
    Lds,
    Scalar,
    Parameters,
    Pixels,
    Positions,
    Primitives,
}

/// The kinds that share `expcnt`.
const EXPORTS: [Counter; 4] = [Counter::Parameters, Counter::Pixels, Counter::Positions, Counter::Primitives];

#[derive(Clone, Copy)]
pub enum Use {
    Read,
    /// By an instruction of this unit.
    Write(Unit),
}

#[derive(Default)]
pub struct Waits<'a> {
    queues: [Queue<'a>; 8],
    busy: RegSet,
    /// Two pending operations may own one register.
    overlapping: bool,
    /// MEM_ORDERED is off, so sampled and plain loads can overtake each other.
    unordered: bool,
}

impl<'a> Waits<'a> {
    pub fn reset(&mut self, loads_return_in_order: bool) {
        for queue in &mut self.queues {
            queue.pending.clear();
            queue.finished = 0;
        }
        (self.busy, self.overlapping, self.unordered) = (RegSet::default(), false, !loads_return_in_order);
    }

    #[inline(always)]
    pub fn check(&mut self, inst: &Inst) -> Result {
        if self.busy.intersects(&inst.uses.all) { self.check_overlap(inst) } else { Ok(()) }
    }

    #[cold]
    fn check_overlap(&mut self, inst: &Inst) -> Result {
        inst.uses.reads.iter().try_for_each(|&reg| self.check_register(reg, Use::Read))?;
        self.overlapping = true;
        inst.uses.writes.iter().try_for_each(|&reg| self.check_register(reg, Use::Write(inst.unit)))
    }

    pub fn check_register(&self, reg: Reg, how: Use) -> Result {
        let pending = self.queues.iter().flat_map(|queue| &queue.pending).map(|pending| pending.inst);
        for &Inst { mnemonic, offset, unit, .. } in pending.filter(|owner| owner.held().contains(reg)) {
            let (verb, state) = match (how, unit) {
                (Use::Read, Unit::Export(_)) => continue,
                // Loads of one kind return in order, so the later one may overwrite the earlier.
                (Use::Write(later), Unit::Vmem(_) | Unit::Lds) if later == unit => continue,
                (Use::Read, _) => ("reads", "is still loading"),
                (Use::Write(_), Unit::Export(_)) => ("overwrites", "has yet to read"),
                (Use::Write(_), _) => ("overwrites", "is still loading"),
            };
            return trap!(Wait, "it {verb} {reg}, which {mnemonic} at {offset:#x} {state}");
        }
        Ok(())
    }

    /// Counts a memory instruction that will finish in cycle `done`. Returns the cycle that it has to wait for.
    #[inline(always)]
    pub fn issue(&mut self, inst: &'a Inst, done: u64) -> u64 {
        let counter = match inst.unit {
            Unit::Smem => Counter::Scalar,
            Unit::Lds => Counter::Lds,
            Unit::Vmem(Returns::Nothing) => Counter::Stores,
            Unit::Parameter => Counter::Parameters,
            Unit::Export(Target::Position(_)) => Counter::Positions,
            Unit::Export(Target::Primitive) => Counter::Primitives,
            Unit::Export(_) => Counter::Pixels,
            _ => Counter::Loads,
        };
        self.busy.add(inst.held());
        self.queues[counter as usize].pending.push_back(Pending { inst, done });
        self.finish(counter, MAX_OUTSTANDING)
    }

    /// Finishes what the counts prove finished, and returns the cycle in which the last of that does.
    #[inline(always)]
    pub fn wait(&mut self, counts: Counts) -> u64 {
        let mut done = 0;
        if let Some(count) = counts.vm.filter(|&count| count == 0 || !self.unordered || self.loads_are_alike()) {
            done = self.finish(Counter::Loads, count);
        }
        if let Some(count) = counts.vs {
            done = done.max(self.finish(Counter::Stores, count));
        }
        // Where kinds share a counter, any one of them may be all that is left. Scalar loads keep no order at all.
        if let Some(count) = counts.lgkm {
            done = done.max(self.finish(Counter::Lds, count));
            done = done.max(self.finish(Counter::Scalar, if count == 0 { 0 } else { MAX_OUTSTANDING }));
        }
        if let Some(count) = counts.exp {
            done = EXPORTS.into_iter().fold(done, |done, kind| done.max(self.finish(kind, count)));
        }
        done
    }

    fn queue(&self, counter: Counter) -> &Queue<'a> {
        &self.queues[counter as usize]
    }

    fn loads_are_alike(&self) -> bool {
        let loads = &self.queue(Counter::Loads).pending;
        loads.iter().all(|load| load.inst.unit == loads[0].inst.unit)
    }

    #[inline(always)]
    fn finish(&mut self, counter: Counter, remaining: usize) -> u64 {
        let queue = &mut self.queues[counter as usize];
        let mut done = 0;
        while queue.pending.len() > remaining
            && let Some(oldest) = queue.pending.pop_front()
        {
            self.busy.subtract(oldest.inst.held());
            queue.finished += 1;
            done = done.max(oldest.done);
        }
        if self.overlapping && done != 0 {
            self.queues.iter().flat_map(|queue| &queue.pending).for_each(|pending| self.busy.add(pending.inst.held()));
            self.overlapping = !self.busy.is_empty();
        }
        done
    }

    /// Among the operations counted like stores to `space`: how many have finished, and how many were issued.
    pub fn progress(&self, space: Space) -> (u64, u64) {
        let queue = self.queue(if space == Space::Lds { Counter::Lds } else { Counter::Stores });
        (queue.finished, queue.finished + queue.pending.len() as u64)
    }

    pub fn pending_stores(&self) -> impl Iterator<Item = &'a Inst> {
        self.queue(Counter::Stores).pending.iter().map(|pending| pending.inst)
    }
}
