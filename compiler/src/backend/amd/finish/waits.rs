//! Waits for a load just before its register is next touched, and no harder than that needs.
//! An export reads its registers and EXEC late, so only writing them has to wait.

use super::{CODES, Field, Line};
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Format, WRITES_EXEC};
use crate::backend::amd::operand::{EXEC, NULL, scalar};
use crate::support::List;
use smallvec::SmallVec;

const VM: usize = 0;
const LGKM: usize = 1;
/// Counts exports and the loads of fragment inputs.
const EXP: usize = 2;
/// By counter: the count that waits for nothing.
const NO_WAIT: [u32; 3] = [63, 63, 7];

const WHOLE_EXEC: Field = Field { code: EXEC as u16, count: 2, modifiers: 0 };

#[derive(Clone)]
struct Pending {
    registers: Field,
    counter: usize,
    /// The counter's `issued` once this load was.
    number: u32,
    /// A scalar load or an export, which may finish before or after any other.
    unordered: bool,
}

/// A set of registers. Word `n` starts at code `32 * n`, so the words overlap, and each tuple lies within one.
#[derive(Clone, Default)]
struct Owned([u64; CODES / 32]);

impl Owned {
    #[inline(always)]
    fn place(registers: Field) -> (usize, u64) {
        (usize::from(registers.code) % CODES / 32, ((1 << registers.count) - 1) << (registers.code % 32))
    }

    #[inline]
    fn insert(&mut self, registers: Field) {
        let (word, bits) = Self::place(registers);
        self.0[word] |= bits;
        if let Some(next) = self.0.get_mut(word + 1) {
            *next |= bits >> 32;
        }
        if let Some(previous) = self.0.get_mut(word.wrapping_sub(1)) {
            *previous |= bits << 32;
        }
    }

    #[inline(always)]
    fn has_any(&self, registers: Field) -> bool {
        let (word, bits) = Self::place(registers);
        self.0[word] & bits != 0
    }
}

#[derive(Clone, Default)]
pub struct Waits {
    pending: SmallVec<[Pending; 4]>,
    /// Those of `pending`.
    owned: Owned,
    issued: [u32; 3],
    /// Whether a store may be in flight, to memory and to LDS.
    stores: [bool; 2],
}

impl Waits {
    fn later_than(&self, load: &Pending) -> u32 {
        self.issued[load.counter].wrapping_sub(load.number)
    }

    fn add(&mut self, load: Pending) {
        self.owned.insert(load.registers);
        self.pending.push(load);
    }

    /// Returns the count of input loads that `group` is to wait for itself, if it interpolates.
    #[inline]
    pub fn before(&mut self, group: &[Line], lines: &mut List<Line>) -> u32 {
        let may_wait = |line: &Line| {
            line.operands().iter().any(|&operand| self.owned.has_any(operand))
                || line.more_addresses.len != 0
                || line.op().has(WRITES_EXEC)
        };
        if self.pending.is_empty() || !group.iter().any(may_wait) { NO_WAIT[EXP] } else { self.wait_for(group, lines) }
    }

    #[inline(never)]
    fn wait_for(&mut self, group: &[Line], lines: &mut List<Line>) -> u32 {
        let mut counts = NO_WAIT;
        for line in group {
            for (index, &operand) in line.operands().iter().enumerate() {
                self.tighten(&mut counts, operand, index < line.op().results());
            }
            line.more_addresses.iter().for_each(|part| self.tighten(&mut counts, part, false));
            if line.op().has(WRITES_EXEC) {
                self.tighten(&mut counts, WHOLE_EXEC, true);
            }
        }
        if counts == NO_WAIT {
            return NO_WAIT[EXP];
        }
        for counter in [LGKM, EXP] {
            if counts[counter] != NO_WAIT[counter]
                && self.pending.iter().any(|load| load.unordered && load.counter == counter)
            {
                counts[counter] = 0;
            }
        }
        if group[0].op().format() != Format::Vinterp {
            self.wait(counts, lines);
            return NO_WAIT[EXP];
        }
        self.wait([counts[VM], counts[LGKM], NO_WAIT[EXP]], lines);
        self.retire(counts);
        counts[EXP]
    }

    #[inline]
    fn tighten(&self, counts: &mut [u32; 3], touched: Field, is_write: bool) {
        if self.owned.has_any(touched) {
            let is_export = |load: &Pending| load.counter == EXP && load.unordered;
            for load in self
                .pending
                .iter()
                .filter(|load| load.registers.meets(&touched.codes()) && (is_write || !is_export(load)))
            {
                counts[load.counter] = counts[load.counter].min(self.later_than(load)).min(NO_WAIT[load.counter] - 1);
            }
        }
    }

    #[inline]
    pub fn after(&mut self, line: &Line) {
        // A message's answer is counted as a scalar load is.
        let format = if line.op() == s_sendmsg_rtn_b64 { Format::Smem } else { line.op().format() };
        let result = line.operands[0];
        let counter = match format {
            Format::Vmem | Format::Mimg if !matches!(line.op(), gl0_inv | gl1_inv) => VM,
            Format::Ds | Format::Smem => LGKM,
            Format::LdsDirect | Format::Export => EXP,
            _ => return,
        };
        // Stores to memory have a counter of their own.
        if !result.is_off() || counter != VM {
            self.issued[counter] = self.issued[counter].wrapping_add(1);
        }
        let (number, unordered) = (self.issued[counter], matches!(format, Format::Smem | Format::Export));
        let pending = |registers: Field| Pending { registers, counter, number, unordered };
        if format == Format::Export {
            let read = line.operands().iter().copied().filter(|source| !source.is_off()).chain([WHOLE_EXEC]);
            read.for_each(|source| self.add(pending(source)));
        } else if result.is_off() {
            self.stores[counter] = true;
        } else {
            self.add(pending(result));
        }
    }

    #[inline]
    fn wait(&mut self, counts: [u32; 3], lines: &mut List<Line>) {
        if counts != NO_WAIT {
            lines.push(Line::bare(s_waitcnt.with(counts[VM] << 10 | counts[LGKM] << 4 | counts[EXP])));
            self.retire(counts);
        }
    }

    fn retire(&mut self, counts: [u32; 3]) {
        self.stores[LGKM] &= counts[LGKM] != 0;
        let issued = self.issued;
        self.pending.retain(|load| {
            counts[load.counter] == NO_WAIT[load.counter]
                || issued[load.counter].wrapping_sub(load.number) < counts[load.counter]
        });
        self.owned = Owned::default();
        self.pending.iter().for_each(|load| self.owned.insert(load.registers));
    }

    fn count_to_finish(&self, counter: usize, with_stores: bool) -> u32 {
        if with_stores || self.pending.iter().any(|load| load.counter == counter) { 0 } else { NO_WAIT[counter] }
    }

    /// Waits for every load.
    pub fn drain(&mut self, lines: &mut List<Line>) {
        self.wait([VM, LGKM, EXP].map(|counter| self.count_to_finish(counter, false)), lines);
    }

    /// Waits for every access to LDS and, with `all_memory`, for every other too.
    pub fn release(&mut self, all_memory: bool, lines: &mut List<Line>) {
        let memory = if all_memory { self.count_to_finish(VM, false) } else { NO_WAIT[VM] };
        self.wait([memory, self.count_to_finish(LGKM, self.stores[LGKM]), NO_WAIT[EXP]], lines);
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
            let same = |own: &&mut Pending| {
                (own.registers.codes(), own.counter, own.unordered)
                    == (load.registers.codes(), load.counter, load.unordered)
            };
            match self.pending.iter_mut().find(same) {
                Some(own) => own.number = issued.wrapping_sub(issued.wrapping_sub(own.number).min(later)),
                None => self.add(Pending { number: issued.wrapping_sub(later), ..load.clone() }),
            }
        }
    }
}
