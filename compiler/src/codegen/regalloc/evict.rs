//! Lets a file without tuples spill in one round, by spilling a few more groups so that every
//! instruction finds registers free for its spilled operands.
//!
//! One walk is enough: where an evicted group is an operand, its own register has become free.

use super::assign::Assignment;
use super::coalesce::Groups;
use super::liveness::Liveness;
use super::spill::{Spiller, Temporary};
use super::{FileRules, names_any};
use crate::codegen::code::{Function, Opcode, Role};
use crate::support::List;
use smallvec::SmallVec;

/// A range of a group that has a register.
#[derive(Clone, Copy)]
struct Tenancy {
    start: u32,
    end: u32,
    /// The group's place in the order of priority.
    rank: usize,
}

pub struct Eviction<'a, T> {
    pub code: &'a Function<T>,
    pub rules: &'a FileRules<'a>,
    pub liveness: &'a Liveness,
    pub spiller: &'a Spiller,
    /// The groups, most deserving first.
    pub order: &'a [(usize, bool)],
}

impl<T: Copy> Eviction<'_, T> {
    /// Adds to `homeless`.
    #[inline(never)]
    pub fn make_room(&self, groups: &mut Groups, assignment: &mut Assignment, homeless: &mut List<usize>) {
        let mut is_homeless = List::filled(self.code.registers.len(), false);
        homeless.iter().for_each(|&group| is_homeless[group] = true);
        let tenancies = self.tenancies(assignment, &is_homeless);
        // By unit, and with room for `names_any`.
        let mut is_spilled = List::filled(self.code.register_of.len() + 1, false);
        let mut members = groups.joined_units(self.code);
        members.sort_unstable();
        let mark = |is_spilled: &mut [bool], group: usize| {
            let own = members[members.partition_point(|member| member.0 < group)..]
                .iter()
                .take_while(|member| member.0 == group);
            own.map(|member| member.1)
                .chain([self.code.registers[group].first_unit as usize])
                .for_each(|unit| is_spilled[unit] = true);
        };
        homeless.iter().for_each(|&group| mark(&mut is_spilled, group));
        for at in 0..self.code.insts.len() {
            if !names_any(self.code.operands_of(&self.code.insts[at]), self.rules, &is_spilled) {
                continue;
            }
            let mut temporaries = self.temporaries(at, groups, &is_homeless);
            while assignment.find_temporaries(self.rules, &mut temporaries, |_, _| {}).is_none() {
                let point = 2 * at as u32;
                let operands = self.code.operands_of(&self.code.insts[at]);
                let passing = tenancies.iter().filter_map(|tenancies| {
                    let tenancy = tenancies[..tenancies.partition_point(|tenancy| tenancy.start <= point)].last()?;
                    let (group, can_spill) = self.order[tenancy.rank];
                    let mut own = operands.iter().filter(|&&operand| self.rules.manages(operand));
                    let is_operand = own.any(|operand| groups.find(self.code, operand.value).0 == group);
                    (tenancy.end > point + 1 && can_spill && !is_homeless[group] && !is_operand).then_some(tenancy.rank)
                });
                let Some(rank) = passing.max() else { return };
                let group = self.order[rank].0;
                let unit = self.code.registers[group].first_unit as usize;
                assignment.release(unit, &self.liveness.lives[unit]);
                is_homeless[group] = true;
                mark(&mut is_spilled, group);
                homeless.push(group);
            }
        }
    }

    /// By register: the ranges that pass some instruction, in order.
    fn tenancies(&self, assignment: &Assignment, is_homeless: &[bool]) -> List<List<Tenancy>> {
        let mut tenancies = List::filled(assignment.registers_used() as usize, List::new());
        for (rank, &(group, _)) in self.order.iter().enumerate().filter(|(_, entry)| !is_homeless[entry.0]) {
            let unit = self.code.registers[group].first_unit as usize;
            for range in
                self.liveness.lives[unit].iter().filter(|range| range.end > range.start.next_multiple_of(2) + 1)
            {
                tenancies[assignment.register_of(unit) as usize].push(Tenancy {
                    start: range.start,
                    end: range.end,
                    rank,
                });
            }
        }
        tenancies.iter_mut().for_each(|tenancies| tenancies.sort_unstable_by_key(|tenancy| tenancy.start));
        tenancies
    }

    /// The registers that spilling will ask for at one instruction, or a few more.
    fn temporaries(&self, at: usize, groups: &mut Groups, is_homeless: &[bool]) -> SmallVec<[Temporary; 4]> {
        let inst = &self.code.insts[at];
        let operands = self.code.operands_of(inst);
        let managed = operands.iter().filter(|&&operand| self.rules.manages(operand));
        let spilled = managed
            .map(|&operand| (operand, groups.find(self.code, operand.value).0))
            .filter(|entry| is_homeless[entry.1]);
        let spilled: SmallVec<[_; 4]> = spilled.collect();
        if spilled.is_empty() || matches!(inst.opcode, Opcode::Undefined) {
            return SmallVec::new();
        }
        if self.rules.is_move(&inst.opcode, operands) {
            let passes_through = match spilled[..] {
                [(_, to), (_, from)] => to != from,
                _ => operands[1].role == Role::Immediate && !self.spiller.is_constant(spilled[0].1),
            };
            return passes_through.then(|| Temporary::new(at, 0, Role::Use)).into_iter().collect();
        }
        let loaded = spilled
            .iter()
            .filter(|(operand, group)| operand.role != Role::UseOrSlot || self.spiller.is_constant(*group));
        loaded.map(|(operand, _)| Temporary::new(at, 0, operand.role)).collect()
    }
}
