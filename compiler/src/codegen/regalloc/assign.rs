//! Gives each group the first registers that are free over all its ranges.

use super::FileRules;
use super::busy::{Busy, Points};
use super::coalesce::Groups;
use super::liveness::Liveness;
use super::lives::{Lives, Range};
use super::spill::Temporary;
use crate::codegen::code::{BANKS, Function, Place};
use crate::support::List;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::{ops, slice};

static BY_BANK: [[u8; 256 / BANKS as usize]; BANKS as usize] = {
    let (mut banks, mut register) = ([[0; _]; _], 0);
    while register < 256 {
        banks[register % BANKS as usize][register / BANKS as usize] = register as u8;
        register += 1;
    }
    banks
};

/// The other bank of the same parity.
fn next_best(bank: u8) -> u8 {
    bank ^ 2
}

#[derive(Default)]
pub struct Assignment {
    busy: Busy,
    /// By register.
    allowed: List<bool>,
    /// By unit, once `spread` has run; before that only for each group's own.
    registers: List<u32>,
    /// A bit for each register that some group has.
    taken: [u64; 4],
    used: u32,
}

impl Assignment {
    /// Takes the groups in the order of their birth, which packs them tightest. Gives up at the
    /// first that finds no room.
    #[inline(never)]
    pub fn in_order<T>(&mut self, code: &Function<T>, rules: &FileRules, groups: &Groups, liveness: &Liveness) -> bool {
        let is_required = |group: usize| matches!(groups.places[group], Place::Require(_));
        self.start(code, rules);
        let others = groups.all(rules.file).filter(|&group| !is_required(group));
        for group in groups.required(rules.file).chain(others) {
            if !self.place(code, rules, groups, liveness, group, 0) {
                return false;
            }
        }
        true
    }

    /// Takes the groups in the given order, each with whether it can be spilled, and returns those
    /// that find no room. Each later round keeps more registers for those that cannot.
    #[inline(never)]
    pub fn by_priority<T>(
        &mut self,
        code: &Function<T>,
        rules: &FileRules,
        groups: &Groups,
        liveness: &Liveness,
        order: &[(usize, bool)],
        round: usize,
    ) -> List<usize> {
        self.start(code, rules);
        let kept = (2 * round.saturating_sub(2)).min(rules.registers.len());
        let mut homeless = List::new();
        for &(group, can_spill) in order {
            if !self.place(code, rules, groups, liveness, group, if can_spill { kept } else { 0 }) {
                homeless.push(group);
            }
        }
        homeless
    }

    fn start<T>(&mut self, code: &Function<T>, rules: &FileRules) {
        self.allowed.reset(1 << u8::BITS, false);
        let allowed = &mut self.allowed[..1 << u8::BITS];
        rules.registers.iter().for_each(|&register| allowed[usize::from(register)] = true);
        self.busy.start(code.insts.len());
        self.registers.resize(code.register_of.len() + 1, 0);
        (self.used, self.taken) = Default::default();
    }

    #[inline(always)]
    fn place<T>(
        &mut self,
        code: &Function<T>,
        rules: &FileRules,
        groups: &Groups,
        liveness: &Liveness,
        group: usize,
        skip: usize,
    ) -> bool {
        let (register, place, lives) = (&code.registers[group], groups.places[group], &liveness.lives);
        let (unit, any) = (register.first_unit as usize, &rules.registers[skip..]);
        // Most groups are one unit with one range.
        let range = match lives[unit] {
            [] if register.count == 1 => return true,
            [range] if register.count == 1 => range,
            _ => return self.search(register.units(), place, rules, lives, any),
        };
        let taken = if place != Place::Anywhere
            && let Some(wished) = self.take_wished(place, rules, range)
        {
            wished
        } else if let Some(first) = self.busy.take_first(any, &self.allowed, range) {
            first
        } else {
            return false;
        };
        self.give(unit, taken);
        true
    }

    #[inline(never)]
    fn take_wished(&mut self, place: Place, rules: &FileRules, range: Range) -> Option<u8> {
        let choices: [&[u8]; 2] = match &place {
            Place::Anywhere | Place::Unspilled => return None,
            Place::Prefer(wished) => [slice::from_ref(wished), &[]],
            &Place::InBank(bank) => [bank, next_best(bank)].map(|bank| self.in_bank(bank, 1, rules)),
            &Place::Require(register) => {
                self.busy.set(register.into(), &[range], true);
                return Some(register);
            }
        };
        choices.into_iter().find_map(|registers| self.busy.take_first(registers, &self.allowed, range))
    }

    /// Where in a bank this many units may start.
    #[inline(always)]
    fn in_bank(&self, bank: u8, units: usize, rules: &FileRules) -> &'static [u8] {
        let (used, banks) = (self.used as usize, usize::from(BANKS));
        let end = used.max((used + units + banks - 1).min(rules.plenty as usize));
        &BY_BANK[usize::from(bank)][..(end + banks - usize::from(bank)).saturating_sub(units) / banks]
    }

    #[inline(always)]
    fn give(&mut self, unit: usize, register: u8) {
        self.registers[unit] = register.into();
        self.taken[usize::from(register / 64)] |= 1 << (register % 64);
        self.used = self.used.max(u32::from(register) + 1);
    }

    #[inline(never)]
    fn search(&mut self, units: ops::Range<usize>, place: Place, rules: &FileRules, lives: &Lives, any: &[u8]) -> bool {
        let Some(lead) = units.clone().position(|unit| !lives[unit].is_empty()) else { return true };
        let probe = (lead, Points::ends(lives[units.start + lead][0])[0]);
        let step = rules.alignment(units.len() as u8) as u8;
        let mut search = Search { busy: &self.busy, allowed: &self.allowed, lives, units: units.clone(), probe };
        let wished = match place {
            Place::Require(first) => Some(first.into()),
            Place::Prefer(first) => search.among(&[first], step),
            Place::InBank(bank) => [bank, next_best(bank)]
                .into_iter()
                .find_map(|bank| search.among(self.in_bank(bank, units.len(), rules), 1)),
            Place::Anywhere | Place::Unspilled => None,
        };
        let Some(first) = wished.or_else(|| search.among(any, step)) else { return false };
        for (unit, register) in units.clone().zip(first..) {
            self.busy.set(register, &lives[unit], true);
            self.give(unit, register as u8);
        }
        true
    }

    /// Takes the register back from a group of one unit.
    pub fn release(&mut self, unit: usize, ranges: &[Range]) {
        self.busy.set(self.registers[unit] as usize, ranges, false);
    }

    /// Finds a free register for each of one instruction's temporaries, and tells `found`.
    pub fn find_temporaries(
        &self,
        rules: &FileRules,
        temporaries: &mut [Temporary],
        mut found: impl FnMut(u32, u8),
    ) -> Option<()> {
        temporaries.sort_by_key(|temporary| Reverse(temporary.points));
        let mut taken: SmallVec<[(u8, u8); 8]> = SmallVec::new();
        for &mut Temporary { at, unit, points } in temporaries {
            let register = *rules.registers.iter().find(|&&register| {
                self.busy.is_free(register.into(), Points::of_inst(at as usize, points))
                    && taken.iter().all(|other| other.0 != register || other.1 & points == 0)
            })?;
            taken.push((register, points));
            found(unit, register);
        }
        Some(())
    }

    /// Completes an assignment that has been spread, after spilling. Returns whether there was room.
    pub fn place_temporaries<T>(
        &mut self,
        code: &Function<T>,
        rules: &FileRules,
        temporaries: &mut [Temporary],
    ) -> bool {
        let (mut registers, mut used) = (std::mem::take(&mut self.registers), self.used);
        registers.resize(code.register_of.len() + 1, 0);
        let fits = temporaries.chunk_by_mut(|a, b| a.at == b.at).all(|temporaries| {
            let place = |unit: u32, register: u8| {
                (registers[unit as usize], used) = (register.into(), used.max(u32::from(register) + 1))
            };
            self.find_temporaries(rules, temporaries, place).is_some()
        });
        (self.registers, self.used) = (registers, used);
        fits
    }

    /// Passes each group's registers on to all its units.
    pub fn spread<T>(&mut self, code: &Function<T>, groups: &mut Groups) {
        for member in 0..groups.joined.len() {
            let register = code.registers[groups.joined[member] as usize];
            let (group, offset) = groups.find(code, register.first_unit);
            let first = self.registers[code.registers[group].first_unit as usize] + offset;
            for n in 0..u32::from(register.count) {
                self.registers[(register.first_unit + n) as usize] = first + n;
            }
        }
    }

    #[inline]
    pub fn register_of(&self, unit: usize) -> u32 {
        self.registers[unit]
    }

    pub fn by_unit(&self) -> &[u32] {
        &self.registers
    }

    pub fn registers_used(&self) -> u32 {
        self.used
    }

    pub fn registers_taken(&self) -> u32 {
        self.taken.iter().map(|word| word.count_ones()).sum()
    }

    pub fn live_across(&self, inst: usize) -> List<u8> {
        let is_taken = |register: u32, moment: u8| !self.busy.is_free(register as usize, Points::of_inst(inst, moment));
        let living = (0..self.used).filter(|&register| is_taken(register, 0b01) && is_taken(register, 0b10));
        living.map(|register| register as u8).collect()
    }
}

/// The search for one group's registers.
struct Search<'a> {
    busy: &'a Busy,
    allowed: &'a [bool],
    lives: &'a Lives,
    units: ops::Range<usize>,
    /// A unit and some of its points. Where one register was busy the next is likely to be, which one word then shows.
    probe: (usize, Points),
}

impl Search<'_> {
    /// The first of `firsts` that is a multiple of `step` and has room.
    #[inline(never)]
    fn among(&mut self, firsts: &[u8], step: u8) -> Option<usize> {
        let mut firsts = firsts.iter().filter(|&first| first & (step - 1) == 0).map(|&first| usize::from(first));
        loop {
            let (unit, column) = (self.probe.0, self.busy.column(self.probe.1));
            let first = firsts.find(|first| column.is_free(first + unit))?;
            if self.fits(first) {
                return Some(first);
            }
        }
    }

    #[inline(always)]
    fn fits(&mut self, first: usize) -> bool {
        for (n, unit) in self.units.clone().enumerate() {
            if self.allowed.get(first + n) != Some(&true) {
                return false;
            }
            if let Some(points) = self.lives[unit].iter().find_map(|&range| self.busy.conflict(first + n, range)) {
                self.probe = (n, points);
                return false;
            }
        }
        true
    }
}
