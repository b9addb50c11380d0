//! Atomics. One thread runs a whole workgroup, so those on shared memory need no lock.

use super::address::Address;
use super::emit::{Mem, RAX, RDX, WORKSPACE, imm};
use super::scalar::width_of;
use super::{Form, Selector};
use crate::ir::{Atomic, Combine, Inst, Op, Space, Ty, Value};
use crate::machine::{File, Operand, Role};
use crate::target::x86::isa::{Asm, Cond, Width::Dword};
use crate::target::x86::workspace::{DATA, OLD_VALUES, ROW, TRASH};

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
            for n in 0..dwords as i32 {
                let half = if n == 0 { old } else { this.scalar_op(Op::Hi, Ty::B32, [old, imm(0), imm(0)]) };
                this.with_memory(Asm::Mov, Dword, &[], Mem::in_row(OLD_VALUES + ROW * n, lane), &[half]);
            }
        });
        for (form, n) in [Form::Vector, Form::Other].into_iter().zip(0..dwords as i32) {
            let old = self.read_row(OLD_VALUES + ROW * n);
            self.hold(at, form, old);
        }
    }

    fn lane_scalar(&mut self, row: i32, lane: Operand, ty: Ty) -> Operand {
        let low = self.read(Asm::Mov, Dword, Mem::in_row(row, lane));
        let high = if ty == Ty::B64 { self.read(Asm::Mov, Dword, Mem::in_row(row + ROW, lane)) } else { imm(0) };
        self.join_halves(low, high)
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
            let mem = self.lane_of(&place, lane);
            self.with_memory(asm, Dword, &[], mem, &[RDX]);
        }
    }

    /// One atomic operation; returns the old value.
    fn update(&mut self, space: Space, atomic: Atomic, ty: Ty, mem: Mem, [data, comparand]: [Operand; 2]) -> Operand {
        let width = width_of(ty);
        if space == Space::Shared {
            let old = self.read(Asm::Mov, width, mem);
            let new = self.updated(atomic, ty, old, [data, comparand]);
            self.with_memory(Asm::Mov, width, &[], mem, &[new]);
            return old;
        }
        match atomic {
            Atomic::Add | Atomic::Exchange => {
                let (asm, old) =
                    (if atomic == Atomic::Add { Asm::LockXadd } else { Asm::Xchg }, self.copy_of(File::Scalar, data));
                self.with_memory(asm, width, &[], mem, &[old.with_role(Role::Modify)]);
                old
            }
            Atomic::CompareExchange => {
                self.plain(Asm::Mov, width, &[RAX, comparand]);
                self.with_memory(Asm::LockCmpxchg, width, &[], mem, &[data]);
                self.one(Asm::Mov, width, &[RAX], None)
            }
            _ => {
                let retry = self.label();
                self.enter(retry);
                let old = self.read(Asm::Mov, width, mem);
                let new = self.updated(atomic, ty, old, [data, comparand]);
                self.plain(Asm::Mov, width, &[RAX, old]);
                self.with_memory(Asm::LockCmpxchg, width, &[], mem, &[new]);
                self.jump_if(Cond::NOT_EQUAL, retry);
                old
            }
        }
    }

    fn updated(&mut self, atomic: Atomic, ty: Ty, old: Operand, [data, comparand]: [Operand; 2]) -> Operand {
        match combine_of(atomic).map(Combine::op) {
            Some(op) if op.float_operands().is_some() => {
                let (old, data) = (self.broadcast(old), self.broadcast(data));
                let new = self.combine(op, old, data);
                self.first_lane(new)
            }
            Some(op) => self.scalar_op(op, ty, [old, data, imm(0)]),
            None if atomic == Atomic::Exchange => data,
            None => {
                self.compare(width_of(ty), old, comparand);
                self.choose(Cond::EQUAL, width_of(ty), data, old)
            }
        }
    }
}

fn combine_of(atomic: Atomic) -> Option<Combine> {
    Some(match atomic {
        Atomic::Add => Combine::IAdd,
        Atomic::SMin => Combine::SMin,
        Atomic::SMax => Combine::SMax,
        Atomic::UMin => Combine::UMin,
        Atomic::UMax => Combine::UMax,
        Atomic::And => Combine::And,
        Atomic::Or => Combine::Or,
        Atomic::Xor => Combine::Xor,
        Atomic::FAdd => Combine::FAdd,
        Atomic::FMin => Combine::FMin,
        Atomic::FMax => Combine::FMax,
        Atomic::Exchange | Atomic::CompareExchange => return None,
    })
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
