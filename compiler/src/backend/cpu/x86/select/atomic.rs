//! A wave's atomics: which lanes' operations can be done as one, and which go in turn.

use super::address::Address;
use super::emit::{Mem, RAX, RDX, WORKSPACE};
use super::update::combine_of;
use super::{Form, Selector};
use crate::backend::cpu::x86::isa::{Asm, Width::Dword, Width::Qword};
use crate::backend::cpu::x86::workspace::{DATA, OFFSETS, OLD_VALUES, ROW, TRASH};
use crate::ir::{Atomic, Inst, Space, Ty, Value};

impl Selector<'_> {
    pub(super) fn atomic(&mut self, at: Value, inst: &Inst, space: Space, atomic: Atomic) {
        let (ty, dwords) = (inst.ty, inst.ty.dwords());
        let (address, data) = (Address::new(inst, space, 4 * dwords), self.dwords_of(inst.args[2]));
        let is_one_place = self.shape(address.base).is_uniform() && self.shape(address.offset).is_uniform();
        let is_used = self.buffers.uses[at.index()] != 0;
        // Float sums keep their order, since rounding would show another.
        let combine = combine_of(atomic).filter(|_| ty == Ty::B32 && is_one_place && atomic != Atomic::FAdd);
        // One operation does for the whole wave. The lanes then take their turns on a copy of what it found.
        let copy = combine.filter(|_| !is_used || space != Space::Shared).map(|combine| {
            let total = self.reduce(combine, data[0], self.geometry.lanes());
            let (total, copy) = (self.first_lane(total), Mem::at(WORKSPACE, TRASH));
            self.once_for_all_lanes(&address, 4, |this, mem, _| {
                let old = this.update(space, atomic, ty, mem, [total; 2]);
                if is_used {
                    this.with_memory(Asm::Mov, Dword, &[], copy, &[old]);
                }
            });
            copy
        });
        match in_memory_form(atomic) {
            _ if is_used => {}
            _ if copy.is_some() => return,
            Some(asm) if ty == Ty::B32 && space == Space::Shared => {
                return self.update_all_shared(&address, asm, inst.args[2]);
            }
            _ => {}
        }
        self.write_rows(&data);
        (0..dwords as i32).for_each(|n| self.write_vector(Mem::at(WORKSPACE, OLD_VALUES + ROW * n), self.zero));
        self.each_lane(&address, address.bytes, |this, lane, mem, _| {
            let operands =
                [0, data.len() as u32 - dwords].map(|first| this.lane_scalar(DATA + ROW * first as i32, lane, ty));
            let (space, mem) = copy.map_or((space, mem), |copy| (Space::Shared, copy));
            let old = this.update(space, atomic, ty, mem, operands);
            this.set_lane_scalar(OLD_VALUES, lane, ty, old);
        });
        for (form, n) in [Form::Vector, Form::Other].into_iter().zip(0..dwords as i32) {
            let old = self.read_row(OLD_VALUES + ROW * n);
            self.hold(at, form, old);
        }
    }

    fn update_all_shared(&mut self, address: &Address, asm: Asm, value: Value) {
        let data = self.vector(value);
        let common = self.shape(value).is_uniform().then(|| self.scalar(value));
        let place = self.staged_place(address, &[data]);
        match common {
            Some(scalar) => self.plain(Asm::Mov, Dword, &[RDX, scalar]),
            None => self.write_rows(&[data]),
        }
        for lane in 0..self.geometry.lanes() {
            if common.is_none() {
                self.with_memory(Asm::Mov, Dword, &[RDX], Mem::at(WORKSPACE, DATA).offset(4 * lane), &[]);
            }
            self.with_memory(Asm::Movsxd, Qword, &[RAX], Mem::at(WORKSPACE, OFFSETS).offset(4 * lane), &[]);
            self.with_memory(asm, Dword, &[], place.mem.plus(RAX), &[RDX]);
        }
    }
}

fn in_memory_form(atomic: Atomic) -> Option<Asm> {
    match atomic {
        Atomic::Add => Some(Asm::Add),
        Atomic::And => Some(Asm::And),
        Atomic::Or => Some(Asm::Or),
        Atomic::Xor => Some(Asm::Xor),
        _ => None,
    }
}
