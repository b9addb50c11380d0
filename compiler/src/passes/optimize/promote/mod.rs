//! `promote`: turns local variables, and values recalled from outside their scope, into
//! parameters and results.
//!
//! A variable with a computed index waits for unrolling. The last run leaves none: it makes each a
//! constant table, a row of selects, or scratch memory.

mod slots;
mod variables;

use crate::ir::{Access, Body, Builder, Care, Flags, Input, Inst, Op, Relation, Rewriter, Sign, Space, Successor};
use crate::ir::{Ty, Value, Values};
use crate::support::List;
use slots::Slots;
use variables::{Home, Index, Variables};

#[derive(Default)]
pub struct Promote {
    variables: Variables,
    slots: Slots,
    /// By slot: its value at the instruction being copied.
    current: List<Value>,
    /// For each open `if`, the values that its second arm starts from.
    saved: List<Value>,
    /// How many of `Variables::recalled` have been passed.
    next_recalled: usize,
}

impl Promote {
    /// `last` gives the size in bytes up to which an indexed variable stays in registers. Returns whether it built a
    /// new body: stores that nothing reads are erased in place, and the front end often leaves no others.
    pub fn run(&mut self, old: &mut Body, out: &mut Builder, map: &mut List<Successor>, last: Option<u32>) -> bool {
        if !self.variables.place(old, &mut out.info, last) {
            return false;
        }
        self.slots.compute(old, &self.variables, &mut out.info.scratch_bytes);
        self.current.clear();
        self.current.extend(self.slots.types().map(Value::undefined));
        self.saved.clear();
        self.next_recalled = 0;
        Rewriter::new(old, out, map, Care::Number).run(|rewriter, at| self.visit(rewriter, at));
        true
    }

    #[inline]
    fn visit(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let inst = &old[at];
        let with_slots = |mut values: Values, slots: &mut dyn Iterator<Item = usize>| {
            values.extend(slots.map(|slot| self.current[slot]));
            values
        };
        match inst.op {
            _ if inst.space() == Some(Space::Local) => {
                let value = self.access(rewriter, at);
                rewriter.set(at, value);
            }
            Op::Recall => {
                let slot = self.variables.slot_of_value(inst.value());
                let value = slot.map_or(inst.value(), |slot| self.read(rewriter.out, slot));
                rewriter.set(at, value);
            }
            Op::If => {
                self.saved.extend(self.slots.assigned(at).map(|slot| self.current[slot]));
                return rewriter.step(at);
            }
            Op::Else => {
                for slot in self.slots.assigned(inst.link()).rev() {
                    self.current[slot] = self.saved[self.saved.len() - 1];
                    self.saved.pop();
                }
                self.saved.extend(self.slots.assigned(inst.link()).map(|slot| self.current[slot]));
                return rewriter.step(at);
            }
            Op::Loop => {
                let own = old.operands(inst);
                rewriter.open(at, &with_slots(rewriter.get_all(own), &mut self.slots.parameters(at)));
                for (n, slot) in self.slots.parameters(at).enumerate() {
                    self.current[slot] = rewriter.get(at).phi(own.len() + n);
                }
            }
            Op::Continue => {
                let own = rewriter.get_all(old.operands(inst));
                rewriter.out.repeat(&with_slots(own, &mut self.slots.parameters(inst.link())));
            }
            Op::Break => {
                let own = rewriter.get_all(old.operands(inst));
                let operands = with_slots(own, &mut self.slots.results(old, inst.link()));
                rewriter.out.jump_if(operands[0], rewriter.get(inst.link()), &operands[1..]);
            }
            Op::End => {
                let opener = inst.link();
                let results = rewriter.close(at);
                rewriter.set_phis(at, &results);
                for (slot, &result) in self.slots.results(old, opener).rev().zip(results.iter().rev()) {
                    self.current[slot] = result;
                }
                if old[opener].op == Op::If {
                    let outer = self.saved.len() - self.slots.assigned(opener).count();
                    self.saved.truncate(outer);
                }
            }
            Op::Block => return rewriter.step(at),
            _ => {
                while self.variables.recalled.get(self.next_recalled).is_some_and(|&value| value < at) {
                    self.next_recalled += 1;
                }
                match self.variables.recalled.get(self.next_recalled).copied().unwrap_or(Value::NONE) {
                    next if next == at => drop(rewriter.step(at)),
                    next => return rewriter.step_until(at, variables::EFFECTS, next),
                }
            }
        }
        if let Some(slot) = self.variables.slot_of_value(at) {
            let value = rewriter.get(at);
            self.write(rewriter.out, slot, value);
        }
        at.next()
    }

    fn access(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = &rewriter.old[at];
        // Most accesses name one slot.
        if old.offset() == Value::ZERO
            && let Some(slot) = self.variables.slots_of_access(rewriter.old, old).next()
        {
            if old.ty == self.slots.ty(slot) {
                return self.read(rewriter.out, slot);
            }
            if old.ty == Ty::Void && rewriter.old.ty(old.data()) == self.slots.ty(slot) {
                let data = rewriter.get(old.data());
                self.write(rewriter.out, slot, data);
            }
            // An index that is out of bounds may meet a scalar of another type.
            return Value::undefined(old.ty);
        }
        let inst = rewriter.translate(at);
        let [_, offset, data] = inst.args;
        let is_load = matches!(inst.op, Op::Load(_));
        let out = &mut *rewriter.out;
        let ty = if is_load { inst.ty } else { out.ty(data) };
        let (space, start, base) = match self.variables.home(rewriter.old, &inst) {
            Home::Local | Home::Unread => return out.emit(inst),
            Home::Table(_) if !is_load => return Value::NONE,
            Home::Table(start) => (Space::Global, start, out.input(Input::TableAddress)),
            Home::Scratch(start) => (Space::Scratch, start, Value::ZERO),
            Home::Slots(_) => return self.access_slots(rewriter, at, &inst, ty),
        };

        // An index out of bounds may give any value, but must not reach memory that is not ours.
        let bytes = ty.dwords() * 4;
        let Some(room) = self.variables.size(rewriter.old, &inst).checked_sub(inst.imm.saturating_add(bytes)) else {
            return Value::undefined(ty);
        };
        // An aligned limit is the same for all scalars of an element, whose accesses can then join.
        let limit = room & u32::MAX << out.low_zeros(offset).min(31);
        let offset = out.op_imm(Op::UMin, offset, limit.into());
        let place = Place { space, base, offset, imm: start + inst.imm };
        if is_load { place.load(out, ty) } else { place.store(out, data) }
    }

    #[inline]
    fn read(&self, out: &mut Builder, slot: usize) -> Value {
        self.slots.scratch(slot).map_or(self.current[slot], |imm| Place::scratch(imm).load(out, self.slots.ty(slot)))
    }

    #[inline]
    fn write(&mut self, out: &mut Builder, slot: usize, value: Value) {
        match self.slots.scratch(slot) {
            Some(imm) => drop(Place::scratch(imm).store(out, value)),
            None => self.current[slot] = value,
        }
    }

    /// An access through a computed index, to a variable whose scalars have one type. `inst` is the
    /// one at `at`, with its new operands.
    fn access_slots(&mut self, rewriter: &mut Rewriter, at: Value, inst: &Inst, ty: Ty) -> Value {
        let old = rewriter.old;
        let Index { value, step, .. } = Index::of(old, old[at].offset());
        let (index, places) = (rewriter.get(value), self.variables.slots_of_access(old, &old[at]));
        let out = &mut *rewriter.out;
        if inst.ty != Ty::Void {
            let mut choices: Values = places.map(|slot| self.read(out, slot)).collect();
            // Each bit of the index halves the choices.
            let mut bit = u64::from(step);
            while choices.len() > 1 {
                let masked = out.op_imm(Op::And, index, bit);
                let is_even = out.equal(masked, Value::ZERO);
                choices = choices.chunks(2).map(|pair| out.select(is_even, pair[0], pair[pair.len() - 1])).collect();
                bit *= 2;
            }
            return choices.pop().unwrap_or(Value::undefined(ty));
        }
        for (slot, n) in places.zip(0..) {
            let own = out.u32(n * step);
            let chosen = out.equal(index, own);
            let before = self.read(out, slot);
            let after = out.select(chosen, inst.data(), before);
            self.write(out, slot, after);
        }
        Value::NONE
    }
}

/// Memory that holds a variable's scalar, in whole dwords.
struct Place {
    space: Space,
    base: Value,
    offset: Value,
    imm: u32,
}

impl Place {
    fn scratch(imm: u32) -> Self {
        Self { space: Space::Scratch, base: Value::ZERO, offset: Value::ZERO, imm }
    }

    fn access(&self, ty: Ty) -> Access {
        Access { space: self.space, bytes: ty.dwords() as u8 * 4, align: 4 }
    }

    fn load(&self, out: &mut Builder, ty: Ty) -> Value {
        let load =
            Inst::new(Op::Load(self.access(ty)), if ty == Ty::Bool { Ty::B32 } else { ty }, &[self.base, self.offset]);
        let loaded = out.emit(load.with_imm(self.imm).with_flags(Flags::READ_ONLY.when(self.space == Space::Global)));
        if ty == Ty::Bool { out.compare(Sign::Unsigned, Relation::NE, loaded, Value::ZERO) } else { loaded }
    }

    fn store(&self, out: &mut Builder, value: Value) -> Value {
        let (ty, one) = (out.ty(value), out.u32(1));
        let data = if ty == Ty::Bool { out.select(value, one, Value::ZERO) } else { value };
        out.emit(Inst::new(Op::Store(self.access(ty)), Ty::Void, &[self.base, self.offset, data]).with_imm(self.imm))
    }
}
