//! Proves an allocation right, sharing no analysis with the allocator.
//!
//! Each block runs twice, symbolically: as it was, over units, and as it is, over registers and
//! slots. It starts with every live unit in its home. Each operand must then find the value that
//! its unit has, and the block must end with every live unit in its home again.

use super::{FileRules, Home, is_move};
use crate::codegen::code::{Function, Inst, Opcode, Operand, Path, Role};
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symbol {
    Immediate(u32),
    Written(usize),
    /// Anything will do.
    Undefined,
}

pub fn check<T: Copy>(
    before: &Function<T>,
    after: &Function<T>,
    rules: &FileRules,
    home: impl Fn(usize) -> Home,
) -> Result<(), String> {
    let (live_in, live_out) = live_units(before, rules);
    if let Some(unit) = live_in[0].first() {
        return Err(format!("unit {unit} is read before it is written"));
    }
    for block in 0..before.blocks.len() {
        let mut run = Run { rules, units: HashMap::new(), places: HashMap::new(), symbols: 0 };
        for &unit in &live_in[block] {
            let symbol = if let Home::Constant(bits) = home(unit) { Symbol::Immediate(bits) } else { run.fresh() };
            run.units.insert(unit, symbol);
            run.places.insert(home(unit), symbol);
        }
        let mut old = before.insts[before.block_insts(block)].iter();
        let mut new = after.insts[after.block_insts(block)].iter();
        loop {
            let was = old.find(|inst| !run.move_units(inst, before.operands_of(inst)));
            let is = new.find(|inst| !run.move_places(inst, after.operands_of(inst)));
            match (was, is) {
                (Some(was), Some(is)) => run.execute(before.operands_of(was), after.operands_of(is)),
                (None, None) => break,
                _ => Err("an instruction was lost or added".into()),
            }
            .map_err(|what| format!("block {block}: {what}"))?;
        }
        if let Some(unit) = live_out[block].iter().find(|&&unit| !run.holds(home(unit), unit)) {
            return Err(format!("block {block} ends without unit {unit} in {:?}", home(*unit)));
        }
    }
    Ok(())
}

/// The units that live into and out of each block, by the textbook iteration.
fn live_units<T: Copy>(code: &Function<T>, rules: &FileRules) -> (Vec<BTreeSet<usize>>, Vec<BTreeSet<usize>>) {
    let mut predecessors = vec![Vec::new(); code.blocks.len()];
    for edge in code.edges.iter().filter(|edge| edge.path == rules.path || edge.path == Path::Both) {
        predecessors[edge.to as usize].push(edge.from as usize);
    }
    let mut live_in = vec![BTreeSet::new(); code.blocks.len()];
    let mut live_out = live_in.clone();
    let mut stale: BTreeSet<usize> = (0..code.blocks.len()).collect();
    while let Some(block) = stale.pop_last() {
        let mut live = live_out[block].clone();
        for inst in code.insts[code.block_insts(block)].iter().rev() {
            let operands = || code.operands_of(inst).iter().filter(|operand| operand.file == rules.file);
            for unit in operands().filter(|operand| operand.writes()).flat_map(|operand| operand.units()) {
                live.remove(&unit);
            }
            live.extend(operands().filter(|operand| operand.reads()).flat_map(|operand| operand.units()));
        }
        for &from in &predecessors[block] {
            if !live.is_subset(&live_out[from]) {
                live_out[from].extend(&live);
                stale.insert(from);
            }
        }
        live_in[block] = live;
    }
    (live_in, live_out)
}

struct Run<'a> {
    rules: &'a FileRules<'a>,
    units: HashMap<usize, Symbol>,
    places: HashMap<Home, Symbol>,
    symbols: usize,
}

fn places(operand: Operand) -> impl Iterator<Item = Home> {
    operand.units().map(move |index| match operand.role {
        Role::Immediate => Home::Constant(operand.value),
        Role::Slot => Home::Slot(index as u32),
        _ => Home::Register(index as u32),
    })
}

impl Run<'_> {
    fn fresh(&mut self) -> Symbol {
        self.symbols += 1;
        Symbol::Written(self.symbols)
    }

    fn read(&self, place: Home) -> Option<Symbol> {
        if let Home::Constant(bits) = place { Some(Symbol::Immediate(bits)) } else { self.places.get(&place).copied() }
    }

    fn holds(&self, place: Home, unit: usize) -> bool {
        self.units[&unit] == Symbol::Undefined || Some(self.units[&unit]) == self.read(place)
    }

    /// Runs an instruction of the original, if it computes nothing.
    fn move_units<T>(&mut self, inst: &Inst<T>, operands: &[Operand]) -> bool {
        let is_undefined = matches!(inst.opcode, Opcode::Undefined);
        if is_undefined {
            let units =
                operands.iter().filter(|&&operand| self.rules.manages(operand)).flat_map(|operand| operand.units());
            self.units.extend(units.map(|unit| (unit, Symbol::Undefined)));
        }
        if let (true, &[to, from]) = (self.rules.is_move(&inst.opcode, operands), operands) {
            let value = |n| {
                if from.is_allocated() { self.units[&(from.value as usize + n)] } else { Symbol::Immediate(from.value) }
            };
            let values: Vec<Symbol> = (0..to.count.into()).map(value).collect();
            self.units.extend(to.units().zip(values));
        }
        is_undefined || is_move(&inst.opcode, operands)
    }

    /// Runs an instruction of the outcome, if it computes nothing.
    fn move_places<T>(&mut self, inst: &Inst<T>, operands: &[Operand]) -> bool {
        if let (true, &[to, from]) = (self.rules.is_move(&inst.opcode, operands), operands) {
            let values: Vec<_> = places(Operand { count: to.count, ..from }).map(|place| self.read(place)).collect();
            self.places.extend(places(to).zip(values.into_iter().map(|value| value.unwrap_or(Symbol::Undefined))));
        }
        is_move(&inst.opcode, operands) || matches!(inst.opcode, Opcode::Undefined)
    }

    fn execute(&mut self, before: &[Operand], after: &[Operand]) -> Result<(), String> {
        let pairs = || before.iter().zip(after).filter(|(old, _)| self.rules.manages(**old));
        for (old, &new) in pairs() {
            let mut units = old.units().zip(places(new));
            if let Some((unit, place)) = units.find(|&(unit, place)| old.reads() && !self.holds(place, unit)) {
                return Err(format!("{place:?} does not hold unit {unit}"));
            }
            if new.is_allocated() && new.value % self.rules.alignment(new.count) != 0 {
                return Err(format!("register {} is misaligned", new.value));
            }
            let clashes = |other: &Operand| {
                other.is_allocated() && other.overlaps(new) && (other.writes() || old.role == Role::EarlyDef)
            };
            if old.writes() && after.iter().filter(|other| clashes(other)).count() > 1 {
                return Err(format!("register {} is written over another operand", new.value));
            }
        }
        let written: Vec<_> =
            pairs().filter(|(old, _)| old.writes()).flat_map(|(old, &new)| old.units().zip(places(new))).collect();
        for (unit, place) in written {
            let symbol = self.fresh();
            self.units.insert(unit, symbol);
            self.places.insert(place, symbol);
        }
        Ok(())
    }
}
