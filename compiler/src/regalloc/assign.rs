//! Gives each group the first registers that are free over all its ranges.

use super::FileRules;
use super::coalesce::Groups;
use super::liveness::{Liveness, Range, Ranges};
use super::spill::Temporary;
use crate::machine::{Function, Place};
use crate::passes::reset;
use smallvec::SmallVec;
use std::cmp::Reverse;

#[derive(Default)]
pub struct Assignment {
    /// One bit for each point and register. The registers of 64 points lie side by side, since
    /// a search tries many registers at the same points.
    busy: Vec<u64>,
    /// One more than the highest register that the rules allow, or that is required.
    stride: usize,
    allowed: Vec<bool>,
    /// By unit, once `spread` has run; before that only for each group's first unit.
    registers: Vec<u32>,
    used: u32,
}

/// Points at which a register was busy: `bits` of the word at `offset` plus its number.
struct Conflict {
    offset: usize,
    bits: u64,
}

/// Each word that a range touches, with its bits there.
#[inline]
fn words(range: Range) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (range.start as usize / 64, (range.end as usize - 1) / 64);
    (first..last + 1).map(move |word| {
        let low = if word == first { u64::MAX << (range.start % 64) } else { u64::MAX };
        let high = if word == last { u64::MAX >> (63 - (range.end - 1) % 64) } else { u64::MAX };
        (word, low & high)
    })
}

impl Assignment {
    /// Takes the groups in the order of their birth, which packs them tightest. Gives up at the
    /// first that finds no room.
    pub fn in_order<T>(&mut self, code: &Function<T>, rules: &FileRules, groups: &Groups, liveness: &Liveness) -> bool {
        self.start(code, rules);
        let all = || {
            (0..code.registers.len())
                .filter(|&group| code.registers[group].file == rules.file && groups.is_group(group))
        };
        let is_required = |&group: &usize| matches!(groups.places[group], Place::Require(_));
        let mut order = all().filter(is_required).chain(all().filter(|group| !is_required(group)));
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
    ) -> Vec<usize> {
        self.start(code, rules);
        let kept = (2 * round.saturating_sub(2)).min(rules.registers.len());
        let is_homeless = |&&(group, can_spill): &&(usize, bool)| {
            !self.place(code, rules, groups, liveness, group, if can_spill { kept } else { 0 })
        };
        order.iter().filter(is_homeless).map(|entry| entry.0).collect()
    }

    fn start<T>(&mut self, code: &Function<T>, rules: &FileRules) {
        let required = code.registers.iter().filter_map(|register| match register.place {
            Place::Require(first) if register.file == rules.file => {
                Some(usize::from(first) + usize::from(register.count))
            }
            _ => None,
        });
        self.stride =
            rules.registers.iter().map(|&register| usize::from(register) + 1).chain(required).max().unwrap_or(0);
        reset(&mut self.allowed, self.stride, false);
        rules.registers.iter().for_each(|&register| self.allowed[usize::from(register)] = true);
        reset(&mut self.busy, (code.insts.len() / 32 + 1) * self.stride, 0);
        reset(&mut self.registers, code.register_of.len(), 0);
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
        let (word, bits) = words(ranges[0]).next().unwrap_or_default();
        let mut probe = Conflict { offset: word * self.stride + lead, bits };
        let misaligned = rules.alignment(register.count) as usize - 1;
        let mut fits = |&first: &usize| {
            self.busy.get(probe.offset + first).is_some_and(|busy| busy & probe.bits == 0)
                && first & misaligned == 0
                && self.allowed.get(first..first + units.len()).is_some_and(|allowed| !allowed.contains(&false))
                && self.conflict(first, units).map(|conflict| probe = conflict).is_none()
        };
        let mut any = rules.registers[skip..].iter().map(|&first| usize::from(first));
        let found = match groups.places[group] {
            Place::Require(first) => Some(first.into()),
            Place::Prefer(first) if fits(&first.into()) => Some(first.into()),
            _ => any.find(fits),
        };
        let Some(first) = found else { return false };
        for (ranges, register) in units.iter().zip(first..) {
            for &range in ranges {
                words(range).for_each(|(word, bits)| self.busy[word * self.stride + register] |= bits);
            }
        }
        self.registers[register.first_unit as usize] = first as u32;
        self.used = self.used.max((first + units.len()) as u32);
        true
    }

    #[inline(never)]
    fn conflict(&self, first: usize, units: &[Ranges]) -> Option<Conflict> {
        for (unit, ranges) in units.iter().enumerate() {
            for &range in ranges {
                for (word, bits) in words(range) {
                    let offset = word * self.stride + unit;
                    if self.busy[offset + first] & bits != 0 {
                        return Some(Conflict { offset, bits });
                    }
                }
            }
        }
        None
    }

    /// Takes the register back from a group of one unit.
    pub fn release(&mut self, unit: usize, ranges: &Ranges) {
        let register = self.registers[unit] as usize;
        ranges
            .iter()
            .flat_map(|&range| words(range))
            .for_each(|(word, bits)| self.busy[word * self.stride + register] &= !bits);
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
            let row = &self.busy[at as usize / 32 * self.stride..][..self.stride];
            let register = *rules.registers.iter().find(|&&register| {
                (row[usize::from(register)] >> (2 * at % 64)) as u8 & points == 0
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
        registers.resize(code.register_of.len(), 0);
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
    pub fn spread<T>(&mut self, code: &Function<T>, rules: &FileRules, groups: &mut Groups) {
        for register in code.registers.iter().filter(|register| register.file == rules.file) {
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

    pub fn live_across(&self, inst: usize) -> Vec<u8> {
        let row = &self.busy[inst / 32 * self.stride..][..self.stride];
        (0..self.stride)
            .filter(|&register| row[register] >> (2 * inst % 64) & 3 == 3)
            .map(|register| register as u8)
            .collect()
    }
}
