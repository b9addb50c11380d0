//! Joins registers into groups that will share their place.
//!
//! A group is named after its widest register, whose units come to hold the ranges of all.

use super::FileRules;
use super::liveness::{Liveness, Ranges};
use crate::codegen::code::{Function, Operand, Place};
use crate::support::List;
use std::cmp::Reverse;

#[derive(Default)]
pub struct Groups {
    /// By register: the one that it lies within and at what offset, or itself.
    within: List<(u32, u32)>,
    /// By group.
    pub places: List<Place>,
    /// The registers of the file at hand.
    pub members: List<u32>,
}

impl Groups {
    pub fn coalesce<T: Copy>(&mut self, code: &Function<T>, rules: &FileRules, liveness: &mut Liveness) {
        self.within.clear();
        self.within.extend((0..code.registers.len() as u32).map(|register| (register, 0)));
        self.places.clear();
        self.places.extend(code.registers.iter().map(|register| register.place));
        self.members.reset(code.registers.len(), 0);
        let mut count = 0;
        for (register, index) in code.registers.iter().zip(0..) {
            self.members[count] = index;
            count += usize::from(register.file == rules.file);
        }
        self.members.truncate(count);
        let copies = &mut liveness.copies[rules.file as usize];
        copies.sort_unstable_by_key(|&(depth, at)| u64::from(!depth) << 32 | u64::from(at));
        for &(_, at) in &*copies {
            let operands = code.operands_of(&code.insts[at as usize]);
            self.join(code, rules, &mut liveness.ranges, [operands[0], operands[1]]);
        }
        for &pair in code.ties.iter().filter(|pair| pair[0].file == rules.file) {
            self.join(code, rules, &mut liveness.ranges, pair);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|&register| register as usize).filter(|&register| self.is_group(register))
    }

    #[inline]
    fn is_group(&self, register: usize) -> bool {
        self.within[register].0 as usize == register
    }

    /// A unit's group, and its offset there.
    #[inline]
    pub fn find<T>(&mut self, code: &Function<T>, unit: u32) -> (usize, u32) {
        let register = code.register_of[unit as usize] as usize;
        let (mut group, mut offset) = self.within[register];
        while !self.is_group(group as usize) {
            offset += self.within[group as usize].1;
            group = self.within[group as usize].0;
        }
        self.within[register] = (group, offset);
        (group as usize, offset + unit - code.registers[register].first_unit)
    }

    fn join<T>(&mut self, code: &Function<T>, rules: &FileRules, ranges: &mut [Ranges], pair: [Operand; 2]) {
        let mut sides = pair.map(|operand| self.find(code, operand.value));
        sides.sort_unstable_by_key(|&(group, _)| (Reverse(code.registers[group].count), group));
        let [(outer, outer_offset), (inner, inner_offset)] = sides;
        let (wide, narrow) = (code.registers[outer], code.registers[inner]);
        let Some(offset) = outer_offset.checked_sub(inner_offset) else { return };
        if outer == inner
            || offset + u32::from(narrow.count) > wide.count.into()
            || offset % rules.alignment(narrow.count) != 0
            // An input's register must stay short, since it cannot be spilled.
            || [outer, inner].iter().any(|&group| matches!(self.places[group], Place::Require(_)))
        {
            return;
        }
        let units = || {
            (0..usize::from(narrow.count))
                .map(|n| ((wide.first_unit + offset) as usize + n, narrow.first_unit as usize + n))
        };
        if units().any(|(a, b)| overlap(&ranges[a], &ranges[b])) {
            return;
        }
        for (to, from) in units() {
            let moved = std::mem::take(&mut ranges[from]);
            unite(&mut ranges[to], moved);
        }
        self.within[inner] = (outer as u32, offset);
        let yields = matches!(
            (self.places[outer], self.places[inner]),
            (Place::Anywhere, _) | (Place::InBank(_), Place::Prefer(_) | Place::Unspilled)
        );
        if yields && wide.count == narrow.count {
            self.places[outer] = self.places[inner];
        }
    }
}

fn overlap(a: &Ranges, b: &Ranges) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter().any(|range| {
        many.get(many.partition_point(|other| other.end <= range.start)).is_some_and(|other| other.start < range.end)
    })
}

fn unite(many: &mut Ranges, mut few: Ranges) {
    if many.len() < few.len() {
        std::mem::swap(many, &mut few);
    }
    for range in few {
        let at = many.partition_point(|other| other.end < range.start);
        match many.get_mut(at) {
            Some(other) if other.end == range.start => other.end = range.end,
            Some(other) if other.start == range.end => other.start = range.start,
            _ => many.insert(at, range),
        }
    }
}
