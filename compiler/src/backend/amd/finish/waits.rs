//! Waits for a load just before its register is next touched, and no harder than that needs.

use super::{Line, REGISTERS, meet, registers};
use crate::backend::amd::isa::Format;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::operand::{NULL, OFF, scalar};
use crate::support::List;
use smallvec::SmallVec;
use std::ops::Range;

/// A count of this or more waits for nothing.
const NO_WAIT: u32 = 63;
const VM: usize = 0;
const LGKM: usize = 1;

#[derive(Clone)]
struct Pending {
    registers: Range<usize>,
    counter: usize,
    /// The counter's `issued` once this load was.
    number: u32,
    /// A scalar load, which may return before or after any other.
    unordered: bool,
}

#[derive(Clone, Default)]
pub struct Waits {
    pending: SmallVec<[Pending; 4]>,
    /// One bit for each register in `pending`.
    owned: [u64; REGISTERS / 64],
    issued: [u32; 2],
    /// Whether a store may be in flight, to memory and to LDS.
    stores: [bool; 2],
}

impl Waits {
    fn later_than(&self, load: &Pending) -> u32 {
        self.issued[load.counter].wrapping_sub(load.number)
    }

    fn add(&mut self, load: Pending) {
        load.registers.clone().for_each(|register| self.owned[register / 64] |= 1 << (register % 64));
        self.pending.push(load);
    }

    #[inline]
    pub fn before(&mut self, group: &[Line], lines: &mut List<Line>) {
        if self.pending.is_empty() {
            return;
        }
        let mut counts = [NO_WAIT; 2];
        for touched in group.iter().flat_map(Line::operands).map(|&operand| registers(operand)) {
            if touched.clone().any(|register| self.owned[register / 64] >> (register % 64) & 1 != 0) {
                for load in self.pending.iter().filter(|load| meet(&load.registers, &touched)) {
                    counts[load.counter] = counts[load.counter].min(self.later_than(load)).min(NO_WAIT - 1);
                }
            }
        }
        if counts[LGKM] != NO_WAIT && self.pending.iter().any(|load| load.unordered) {
            counts[LGKM] = 0;
        }
        self.wait(counts, lines);
    }

    #[inline]
    pub fn after(&mut self, line: &Line) {
        let format = line.op().format();
        let counter = match format {
            Format::Vmem | Format::Mimg if !matches!(line.op(), gl0_inv | gl1_inv) => VM,
            Format::Ds | Format::Smem => LGKM,
            _ => return,
        };
        let result = line.operands[0];
        self.stores[counter] |= result == OFF;
        // Stores to memory have a counter of their own.
        if result != OFF || counter == LGKM {
            self.issued[counter] = self.issued[counter].wrapping_add(1);
        }
        if result != OFF {
            self.add(Pending {
                registers: registers(result),
                counter,
                number: self.issued[counter],
                unordered: format == Format::Smem,
            });
        }
    }

    #[inline]
    fn wait(&mut self, counts: [u32; 2], lines: &mut List<Line>) {
        if counts == [NO_WAIT; 2] {
            return;
        }
        lines.push(Line::new(s_waitcnt.with(counts[VM] << 10 | counts[LGKM] << 4 | 7), &[]));
        self.stores[LGKM] &= counts[LGKM] != 0;
        let issued = self.issued;
        self.pending.retain(|load| {
            counts[load.counter] == NO_WAIT || issued[load.counter].wrapping_sub(load.number) < counts[load.counter]
        });
        self.owned.fill(0);
        for register in self.pending.iter().flat_map(|load| load.registers.clone()) {
            self.owned[register / 64] |= 1 << (register % 64);
        }
    }

    fn count_to_finish(&self, counter: usize, with_stores: bool) -> u32 {
        if with_stores || self.pending.iter().any(|load| load.counter == counter) { 0 } else { NO_WAIT }
    }

    /// Waits for every load.
    pub fn drain(&mut self, lines: &mut List<Line>) {
        self.wait([VM, LGKM].map(|counter| self.count_to_finish(counter, false)), lines);
    }

    /// Waits for every access to LDS and, with `all_memory`, for every other too.
    pub fn release(&mut self, all_memory: bool, lines: &mut List<Line>) {
        let memory = if all_memory { self.count_to_finish(VM, false) } else { NO_WAIT };
        self.wait([memory, self.count_to_finish(LGKM, self.stores[LGKM])], lines);
        if all_memory && std::mem::take(&mut self.stores[VM]) {
            lines.push(Line::new(s_waitcnt_vscnt, &[scalar(NULL, 1)]));
        }
    }

    /// For a loop's header, which a store further down may precede.
    pub fn assume_stores(&mut self) {
        self.stores = [true; 2];
    }

    pub fn merge(&mut self, other: &Self) {
        self.stores = [VM, LGKM].map(|counter| self.stores[counter] || other.stores[counter]);
        for load in &other.pending {
            let (later, issued) = (other.later_than(load), self.issued[load.counter]);
            let same = |own: &&mut Pending| (&own.registers, own.counter) == (&load.registers, load.counter);
            match self.pending.iter_mut().find(same) {
                Some(own) => own.number = issued.wrapping_sub(issued.wrapping_sub(own.number).min(later)),
                None => self.add(Pending { number: issued.wrapping_sub(later), ..load.clone() }),
            }
        }
    }
}
