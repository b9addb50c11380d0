//! Gives each group the first registers that are free over all its ranges.

use super::FileRules;
use super::busy::{Busy, Points};
use super::coalesce::Groups;
use super::liveness::{Liveness, Ranges};
use super::spill::Temporary;
use crate::codegen::code::{BANKS, Function, Place};
use crate::support::List;
use smallvec::SmallVec;
use std::cmp::Reverse;

#[derive(Default)]
pub struct Assignment {
    busy: Busy,
    /// By register.
    allowed: List<bool>,
    /// By unit, once `spread` has run; before that only for each group's first unit.
    registers: List<u32>,
    used: u32,
}

impl Assignment {
    /// Takes the groups in the order of their birth, which packs them tightest. Gives up at the
    /// first that finds no room.
    pub fn in_order<T>(&mut self, code: &Function<T>, rules: &FileRules, groups: &Groups, liveness: &Liveness) -> bool {
        let is_required = |&group: &usize| matches!(groups.places[group], Place::Require(_));
        self.start(code, rules);
        let required = groups.members.iter().map(|&register| register as usize).filter(is_required);
        let mut order = required.chain(groups.all().filter(|group| !is_required(group)));
        order.all(|group| self.place(code, rules, groups, liveness, group, 0))
    }

    /// Takes the groups in the given order, each with whether it can be spilled, and returns those
    /// that find no room. Each later round keeps more registers for those that cannot.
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
        let is_homeless = |&&(group, can_spill): &&(usize, bool)| {
            !self.place(code, rules, groups, liveness, group, if can_spill { kept } else { 0 })
        };
        order.iter().filter(is_homeless).map(|entry| entry.0).collect()
    }

    fn start<T>(&mut self, code: &Function<T>, rules: &FileRules) {
        self.allowed.reset(1 << u8::BITS, false);
        rules.registers.iter().for_each(|&register| self.allowed[usize::from(register)] = true);
        self.busy.start(code.insts.len());
        self.registers.resize(code.register_of.len() + 1, 0);
        self.used = 0;
    }

    #[inline]
    fn place<T>(
        &mut self,
        code: &Function<T>,
        rules: &FileRules,
        groups: &Groups,
        liveness: &Liveness,
        group: usize,
        skip: usize,
    ) -> bool {
        let register = code.registers[group];
        let units = &liveness.ranges[register.first_unit as usize..][..register.count.into()];
        let Some((lead, ranges)) = units.iter().enumerate().find(|(_, ranges)| !ranges.is_empty()) else { return true };
        // Where one register was busy the next is likely to be, which one word then shows.
        let mut probe = (lead, Points::ends(ranges[0])[0]);
        let misaligned = rules.alignment(register.count) as usize - 1;
        let mut fits = |&first: &usize| {
            self.busy.is_free(first + probe.0, probe.1)
                && first & misaligned == 0
                && self.allowed.get(first..first + units.len()).is_some_and(|allowed| !allowed.contains(&false))
                && self.conflict(first, units).map(|conflict| probe = conflict).is_none()
        };
        let mut any = rules.registers[skip..].iter().map(|&first| usize::from(first));
        let found = match groups.places[group] {
            Place::Require(first) => Some(first.into()),
            Place::Prefer(first) if fits(&first.into()) => Some(first.into()),
            Place::InBank(bank) => {
                let end = self.used.max((self.used + u32::from(register.count + BANKS - 1)).min(rules.plenty)) as usize;
                let mut firsts = |first: u8, step: u8| {
                    (first.into()..(end + 1).saturating_sub(units.len())).step_by(step.into()).find(&mut fits)
                };
                firsts(bank, BANKS).or_else(|| firsts(bank ^ 2, BANKS)).or_else(|| any.find(fits))
            }
            _ => any.find(fits),
        };
        let Some(first) = found else { return false };
        units.iter().zip(first..).for_each(|(ranges, register)| self.busy.set(register, ranges, true));
        self.registers[register.first_unit as usize] = first as u32;
        self.used = self.used.max((first + units.len()) as u32);
        true
    }

    /// The first unit whose register is taken, and where.
    #[inline]
    fn conflict(&self, first: usize, units: &[Ranges]) -> Option<(usize, Points)> {
        units.iter().enumerate().find_map(|(unit, ranges)| {
            Some((unit, ranges.iter().find_map(|&range| self.busy.conflict(first + unit, range))?))
        })
    }

    /// Takes the register back from a group of one unit.
    pub fn release(&mut self, unit: usize, ranges: &Ranges) {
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
        for member in 0..groups.members.len() {
            let register = code.registers[groups.members[member] as usize];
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

    pub fn registers_used(&self) -> u32 {
        self.used
    }

    pub fn live_across(&self, inst: usize) -> List<u8> {
        let is_taken = |register: u32, moment: u8| !self.busy.is_free(register as usize, Points::of_inst(inst, moment));
        let living = (0..self.used).filter(|&register| is_taken(register, 0b01) && is_taken(register, 0b10));
        living.map(|register| register as u8).collect()
    }
}
