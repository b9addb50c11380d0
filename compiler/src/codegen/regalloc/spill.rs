//! Ranks groups by what spilling them would cost, and moves those that found no room to slots.
//!
//! A spilled group lives in its slot throughout. Each instruction that needs it gets a short
//! register of its own, which cannot be spilled in turn. A constant needs no slot.

use super::coalesce::Groups;
use super::liveness::Liveness;
use super::{FileRules, Home, names_any};
use crate::codegen::code::{Function, Inst, Opcode, Operand, Place, Role};
use crate::support::List;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

/// A use counts this many times more for each loop around it, up to `MAX_DEPTH` loops.
const LOOP_FACTOR: u64 = 8;
const MAX_DEPTH: u32 = 6;
/// Groups that cannot be spilled come before it, the widest first.
const FIRST_SPILLABLE_RANK: u64 = 1 << u8::BITS;

#[derive(Clone, Copy, Default)]
struct Cost {
    uses: u64,
    writes: u32,
    /// What some write copied.
    immediate: Option<Operand>,
}

/// A register that holds a spilled operand during one instruction.
#[derive(Clone, Copy)]
pub struct Temporary {
    /// The instruction's position before spilling.
    pub at: u32,
    pub unit: u32,
    /// Bit 0 if it is needed as the instruction reads, bit 1 if as it writes.
    pub points: u8,
}

impl Temporary {
    pub fn new(at: usize, unit: u32, role: Role) -> Self {
        let points = match role {
            Role::Def => 0b10,
            Role::Modify | Role::EarlyDef => 0b11,
            _ => 0b01,
        };
        Self { at: at as u32, unit, points }
    }
}

#[derive(Default)]
pub struct Spiller {
    /// Those of the last round, in order.
    pub temporaries: List<Temporary>,
    /// Registers from this one on are the spiller's own.
    first_temporary: usize,
    /// By unit: the slot or the immediate that stands for it.
    replacements: List<Option<Operand>>,
    /// By unit, with a last entry that is never set: whether it has a replacement.
    is_homeless: List<bool>,
    /// By group.
    costs: List<Cost>,
    slots: u32,
    spilled_units: u32,
}

impl Spiller {
    /// Starts another function.
    pub fn forget(&mut self) {
        self.replacements.clear();
    }

    /// Starts another file.
    pub fn start<T>(&mut self, code: &Function<T>) {
        self.first_temporary = code.registers.len();
        (self.slots, self.spilled_units) = (0, 0);
    }

    pub fn slots(&self) -> u32 {
        self.slots
    }

    pub fn spilled_units(&self) -> u32 {
        self.spilled_units
    }

    pub fn home(&self, unit: usize) -> Option<Home> {
        let replacement = (*self.replacements.get(unit)?)?;
        Some(if replacement.role == Role::Slot {
            Home::Slot(replacement.value)
        } else {
            Home::Constant(replacement.value)
        })
    }

    /// Whether all that a group ever holds is one immediate.
    pub fn is_constant(&self, group: usize) -> bool {
        self.costs[group].immediate.is_some() && self.costs[group].writes == 1
    }

    pub fn can_spill<T>(&self, code: &Function<T>, group: usize) -> bool {
        group < self.first_temporary && !matches!(code.registers[group].place, Place::Require(_) | Place::Unspilled)
    }

    /// The file's groups, most deserving of a register first, each with whether it can be spilled.
    #[inline(never)]
    pub fn by_priority<T: Copy>(
        &mut self,
        code: &Function<T>,
        rules: &FileRules,
        groups: &mut Groups,
        liveness: &Liveness,
    ) -> List<(usize, bool)> {
        self.find_costs(code, rules, groups);
        // A group's rank and its number share one word, which sorts much faster than a pair.
        let group_bits = usize::BITS - code.registers.len().leading_zeros();
        let last_rank = u64::MAX >> group_bits;
        let rank = |group: usize| {
            let register = code.registers[group];
            let (count, ranges) = (u64::from(register.count), liveness.lives.of_all(register.units()));
            match register.place {
                Place::Require(_) => 0,
                _ if !self.can_spill(code, group) => FIRST_SPILLABLE_RANK - count,
                _ => {
                    let length: u64 = ranges.map(|range| u64::from(range.end - range.start)).sum();
                    let worth = (self.costs[group].uses << 20) * count / (length + 16);
                    last_rank.saturating_sub(worth).max(FIRST_SPILLABLE_RANK)
                }
            }
        };
        let mut keys = List::with_capacity(code.registers.len());
        groups.all(rules.file).for_each(|group| keys.push(rank(group) << group_bits | group as u64));
        keys.sort_unstable();
        let order = keys.iter().map(|key| (key & !(u64::MAX << group_bits)) as usize);
        order.map(|group| (group, self.can_spill(code, group))).collect()
    }

    fn find_costs<T: Copy>(&mut self, code: &Function<T>, rules: &FileRules, groups: &mut Groups) {
        // A last entry takes what is no unit, which spares a branch. Those of other files count too, and are not read.
        let (other, mut group_of) = (code.registers.len(), code.register_of.clone());
        groups.joined_units(code).into_iter().for_each(|(group, unit)| group_of[unit] = group as u32);
        group_of.push(other as u32);
        self.costs.reset(other + 1, Cost::default());
        for (index, block) in code.blocks.iter().enumerate() {
            let weight = LOOP_FACTOR.pow(block.depth.min(MAX_DEPTH));
            for inst in &code.insts[code.block_insts(index)] {
                let operands = code.operands_of(inst);
                if let (true, &[to, from]) = (rules.is_move(&inst.opcode, operands), operands) {
                    let mut place = |operand: Operand| rules.manages(operand).then(|| groups.find(code, operand.value));
                    match [place(to), place(from)] {
                        [to, from] if to == from => continue,
                        [Some((group, _)), _] if from.role == Role::Immediate => {
                            self.costs[group].immediate = Some(from)
                        }
                        _ => {}
                    }
                }
                let weight = if matches!(inst.opcode, Opcode::Undefined) { 0 } else { weight };
                for operand in operands {
                    let unit = select_unpredictable(operand.is_allocated(), operand.value as usize, group_of.len() - 1);
                    let cost = &mut self.costs[group_of[unit] as usize];
                    cost.uses += weight << u8::from(operand.role != Role::UseOrSlot);
                    cost.writes += u32::from(operand.writes());
                }
            }
        }
    }

    #[inline(never)]
    pub fn spill<T: Copy>(
        &mut self,
        code: &mut Function<T>,
        rules: &FileRules,
        groups: &mut Groups,
        liveness: &Liveness,
        homeless: &[usize],
    ) {
        let by_group = self.choose_slots(code, rules, liveness, homeless);
        self.replacements.resize(code.register_of.len(), None);
        let joined = groups.joined_units(code).into_iter().map(|(_, unit)| unit);
        for unit in homeless.iter().flat_map(|&group| code.registers[group].units()).chain(joined) {
            let (group, offset) = groups.find(code, unit as u32);
            if let Some(replacement) = by_group[group] {
                self.replacements[unit] = Some(Operand { value: replacement.value + offset, ..replacement });
            }
        }
        self.is_homeless.reset(code.register_of.len() + 1, false);
        self.is_homeless
            .iter_mut()
            .zip(&self.replacements)
            .for_each(|(mark, replacement)| *mark = replacement.is_some());
        let is_spilled =
            |operand: &Operand| operand.file == rules.file && self.replacements[operand.value as usize].is_some();
        code.ties.retain(|pair| !pair.iter().any(is_spilled));

        self.temporaries.clear();
        // Each mention takes about one copy. Growing past a guess would double the largest list there is.
        let mentions = code.operands.iter().filter(|&operand| names_any(&[*operand], rules, &self.is_homeless));
        let copies: usize = mentions.map(|operand| usize::from(operand.reads()) + usize::from(operand.writes())).sum();
        let room = List::with_capacity(code.insts.len() + copies);
        let old = std::mem::replace(&mut code.insts, room);
        for block in 0..code.blocks.len() {
            let end = code.blocks.get(block + 1).map_or(old.len(), |next| next.first_inst as usize);
            let start = std::mem::replace(&mut code.blocks[block].first_inst, code.insts.len() as u32);
            for (at, inst) in (start as usize..).zip(&old[start as usize..end]) {
                if names_any(code.operands_of(inst), rules, &self.is_homeless) {
                    self.rewrite(code, rules, at, *inst);
                } else {
                    code.insts.push_from(inst);
                }
            }
        }
    }

    /// By group: its first slot, or its immediate. Groups whose lives do not meet share slots.
    fn choose_slots<T>(
        &mut self,
        code: &Function<T>,
        rules: &FileRules,
        liveness: &Liveness,
        homeless: &[usize],
    ) -> List<Option<Operand>> {
        let mut by_group = List::filled(code.registers.len(), None);
        let mut lives = List::new();
        for &group in homeless {
            let (register, cost) = (code.registers[group], self.costs[group]);
            by_group[group] = cost.immediate.filter(|_| self.is_constant(group) && register.count == 1);
            if by_group[group].is_none() {
                let ranges = liveness.lives.of_all(register.units());
                let (start, end) =
                    ranges.fold((u32::MAX, 0), |(start, end), range| (start.min(range.start), end.max(range.end)));
                lives.push((register.count, start, end, group));
                self.spilled_units += u32::from(register.count);
            }
        }
        lives.sort_unstable();
        for same_width in lives.chunk_by(|a, b| a.0 == b.0) {
            let mut taken = BinaryHeap::new();
            for &(count, start, end, group) in same_width {
                let first = match taken.peek() {
                    // The gap keeps a slot from being read and refilled around one instruction.
                    Some(&Reverse((free_from, first))) if free_from < start => {
                        taken.pop();
                        first
                    }
                    _ => {
                        self.slots += u32::from(count);
                        self.slots - u32::from(count)
                    }
                };
                taken.push(Reverse((end, first)));
                by_group[group] =
                    Some(Operand { role: Role::Slot, file: rules.file, count, modifiers: 0, value: first });
            }
        }
        by_group
    }

    fn replacement(&self, rules: &FileRules, operand: Operand) -> Option<Operand> {
        let first = (*self.replacements.get(operand.value as usize).filter(|_| rules.manages(operand))?)?;
        Some(Operand { count: operand.count, ..first })
    }

    #[inline(never)]
    fn rewrite<T: Copy>(&mut self, code: &mut Function<T>, rules: &FileRules, at: usize, inst: Inst<T>) {
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(code.operands_of(&inst));
        if matches!(inst.opcode, Opcode::Undefined) {
            operands.retain(|operand| self.replacement(rules, *operand).is_none());
            code.push(Opcode::Undefined, &operands);
        } else if rules.is_move(&inst.opcode, &operands) {
            let [to, from] =
                [operands[0], operands[1]].map(|operand| self.replacement(rules, operand).unwrap_or(operand));
            if to.is_allocated() || from.is_allocated() {
                if to.role != Role::Immediate {
                    code.copy(to, from);
                }
            } else if to.role == Role::Slot && to != from {
                let temporary = code.register(rules.file, to.count.into());
                self.temporaries.push(Temporary::new(at, temporary.value, Role::Use));
                code.copy(temporary, from);
                code.copy(to, temporary);
            }
        } else {
            self.rewrite_operands(code, rules, at, inst, &operands);
        }
    }

    fn rewrite_operands<T: Copy>(
        &mut self,
        code: &mut Function<T>,
        rules: &FileRules,
        at: usize,
        inst: Inst<T>,
        operands: &[Operand],
    ) {
        let mut loaded: SmallVec<[(Operand, Operand); 4]> = SmallVec::new();
        let mut stores: SmallVec<[(Operand, Operand); 2]> = SmallVec::new();
        for (index, &operand) in inst.operands().zip(operands) {
            let Some(home) = self.replacement(rules, operand) else { continue };
            if operand.role == Role::UseOrSlot && home.role == Role::Slot {
                code.operands[index] = Operand { modifiers: operand.modifiers, ..home };
                continue;
            }
            let earlier = loaded.iter().find(|entry| operand.reads() && entry.0 == home).map(|entry| entry.1);
            let temporary = earlier.unwrap_or_else(|| code.register(rules.file, operand.count.into()));
            let need = Temporary::new(at, temporary.value, operand.role);
            match self.temporaries.iter_mut().rev().take(operands.len()).find(|other| other.unit == need.unit) {
                Some(other) => other.points |= need.points,
                None => self.temporaries.push(need),
            }
            if operand.reads() && earlier.is_none() {
                code.copy(temporary, home);
                loaded.push((home, temporary));
            }
            if operand.writes() {
                stores.push((home, temporary));
            }
            code.operands[index].value = temporary.value;
        }
        code.insts.push(inst);
        stores.into_iter().for_each(|(home, temporary)| code.copy(home, temporary));
    }
}
