//! The counters of outstanding memory operations, and the registers that those operations own.

use std::collections::VecDeque;

use super::Space;
use crate::fault::{Result, trap};
use crate::inst::{Counts, Inst, Reg, RegSet, Returns, Unit};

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
}

#[derive(Default)]
pub struct Waits<'a> {
    queues: [Queue<'a>; 4],
    busy: RegSet,
    /// Two pending loads may own one register.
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
        inst.uses.reads.iter().try_for_each(|&reg| self.check_register(reg, "reads", None))?;
        // Loads of one kind return in order, so the later one may overwrite the earlier.
        let excused = matches!(inst.unit, Unit::Vmem(_)).then_some(inst.unit);
        self.overlapping = true;
        inst.uses.writes.iter().try_for_each(|&reg| self.check_register(reg, "overwrites", excused))
    }

    pub fn check_register(&self, reg: Reg, verb: &str, excused: Option<Unit>) -> Result {
        let mut pending = self.queues.iter().flat_map(|queue| &queue.pending).map(|pending| pending.inst);
        match pending.find(|owner| owner.uses.writes.contains(&reg) && Some(owner.unit) != excused) {
            Some(owner) => {
                trap!(Wait, "it {verb} {reg}, which {} at {:#x} is still loading", owner.mnemonic, owner.offset)
            }
            None => Ok(()),
        }
    }

    /// Counts a memory instruction that will finish in cycle `done`. Returns the cycle that it has to wait for.
    #[inline(always)]
    pub fn issue(&mut self, inst: &'a Inst, done: u64) -> u64 {
        let counter = match inst.unit {
            Unit::Smem => Counter::Scalar,
            Unit::Lds => Counter::Lds,
            Unit::Vmem(Returns::Nothing) => Counter::Stores,
            _ => Counter::Loads,
        };
        self.busy.add(&inst.uses.written);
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
        // Scalar loads return in any order, and share their counter with LDS.
        if let Some(count) = counts.lgkm.filter(|&count| count == 0 || self.queue(Counter::Scalar).pending.is_empty()) {
            done = done.max(self.finish(Counter::Scalar, 0)).max(self.finish(Counter::Lds, count));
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
            self.busy.subtract(&oldest.inst.uses.written);
            queue.finished += 1;
            done = done.max(oldest.done);
        }
        if self.overlapping && matches!(counter, Counter::Loads) {
            queue.pending.iter().for_each(|load| self.busy.add(&load.inst.uses.written));
            self.overlapping = !queue.pending.is_empty();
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
