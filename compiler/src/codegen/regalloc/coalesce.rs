//! Joins registers into groups that will share their place.
//!
//! A group is named after its widest register, whose units come to hold the ranges of all.

use super::FileRules;
use super::liveness::Liveness;
use super::lives::Lives;
use crate::codegen::code::{File, Function, Operand, Place};
use crate::support::List;
use std::cmp::Reverse;

#[derive(Default)]
pub struct Groups {
    /// By register: the one that it lies within and at what offset, or itself.
    within: List<(u32, u32)>,
    /// By group.
    pub places: List<Place>,
    /// By file: its registers in the order of their birth, and those of them that `Require` a place.
    of_file: [List<u32>; 3],
    required: [List<u32>; 3],
    /// The registers of the file at hand that lie within others.
    pub joined: List<u32>,
}

impl Groups {
    /// Makes each register a group of its own.
    pub fn start<T>(&mut self, code: &Function<T>) {
        self.within.clear();
        self.within.extend((0..code.registers.len() as u32).map(|register| (register, 0)));
        self.places.clear();
        self.places.extend(code.registers.iter().map(|register| register.place));
        self.of_file.iter_mut().chain(&mut self.required).for_each(|registers| registers.clear());
        for (register, index) in code.registers.iter().zip(0..) {
            self.of_file[register.file as usize].push(index);
            if let Place::Require(_) = register.place {
                self.required[register.file as usize].push(index);
            }
        }
    }

    pub fn coalesce<T: Copy>(&mut self, code: &Function<T>, rules: &FileRules, liveness: &mut Liveness) {
        self.joined.clear();
        let copies = &mut liveness.copies[rules.file as usize];
        copies.sort_unstable_by_key(|&(depth, at)| u64::from(!depth) << 32 | u64::from(at));
        for &(_, at) in &*copies {
            let operands = code.operands_of(&code.insts[at as usize]);
            self.join(code, rules, &mut liveness.lives, [operands[0], operands[1]]);
        }
        for &pair in code.ties.iter().filter(|pair| pair[0].file == rules.file) {
            self.join(code, rules, &mut liveness.lives, pair);
        }
    }

    /// A file's groups, in the order of their birth.
    pub fn all(&self, file: File) -> impl Iterator<Item = usize> {
        self.of_file[file as usize]
            .iter()
            .map(|&register| register as usize)
            .filter(|&register| self.is_group(register))
    }

    pub fn required(&self, file: File) -> impl Iterator<Item = usize> {
        self.required[file as usize].iter().map(|&group| group as usize)
    }

    pub fn has_tuples<T>(&self, code: &Function<T>, file: File) -> bool {
        self.all(file).any(|group| code.registers[group].count > 1)
    }

    /// Each unit of a register that has joined another, after its group.
    pub fn joined_units<T>(&mut self, code: &Function<T>) -> List<(usize, usize)> {
        let mut units = List::with_capacity(self.joined.len());
        for member in 0..self.joined.len() {
            let register = code.registers[self.joined[member] as usize];
            let group = self.find(code, register.first_unit).0;
            units.extend(register.units().map(|unit| (group, unit)));
        }
        units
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

    fn join<T>(&mut self, code: &Function<T>, rules: &FileRules, lives: &mut Lives, pair: [Operand; 2]) {
        let mut sides = pair.map(|operand| self.find(code, operand.value));
        let rank = |group: usize| (Reverse(code.registers[group].count), group);
        if rank(sides[1].0) < rank(sides[0].0) {
            sides.reverse();
        }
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
        if units().any(|(a, b)| lives.overlap(a, b)) {
            return;
        }
        units().for_each(|(to, from)| lives.unite(to, from));
        self.joined.push(inner as u32);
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
