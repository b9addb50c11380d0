//! Accesses that go one lane at a time: atomics, and those through descriptors that differ.

use super::Selector;
use super::address::{Address, MAX_DISPLACEMENT, UNBOUNDED};
use super::emit::{Mem, RAX, WORKSPACE, imm};
use crate::backend::cpu::x86::isa::{Asm, Cond, Width::Dword, Width::Qword};
use crate::backend::cpu::x86::workspace::{ADDRESSES, OFFSETS, ROW, SHARED};
use crate::codegen::code::{File, Operand};
use crate::ir::Space;

impl Selector<'_> {
    /// A loop over the active lanes, for any access at all. `visit` gets the lane's number and its
    /// memory operand, for each `unit` bytes that are in bounds, with their count so far.
    pub(super) fn each_lane(
        &mut self,
        address: &Address,
        unit: u32,
        mut visit: impl FnMut(&mut Self, Operand, Mem, u32),
    ) {
        let [own_base, own_offset] = [address.base, address.offset].map(|value| !self.shape(value).is_uniform());
        if own_base {
            let [low, high] = self.halves(address.base);
            self.write_vector(Mem::at(WORKSPACE, ADDRESSES), low);
            self.write_vector(Mem::at(WORKSPACE, ADDRESSES + ROW), high);
        }
        if own_offset {
            let offsets = self.vector(address.offset);
            self.write_vector(Mem::at(WORKSPACE, OFFSETS), offsets);
        }
        let common = (!own_base).then(|| self.memory_of(address));
        let common_offset = (!own_offset).then(|| self.scalar(address.offset));
        let (pending, next_lane) = (self.copy_of(File::Scalar, self.mask.bits), self.label());
        self.buffers.pruner.carried.push(pending);
        self.enter(next_lane);

        let lane = self.one(Asm::Tzcnt, Dword, &[pending], None);
        let memory = common.unwrap_or_else(|| {
            let [low, high] =
                [ADDRESSES, ADDRESSES + ROW].map(|row| self.read(Asm::Mov, Dword, Mem::in_row(row, lane)));
            let base = self.join_halves(low, high);
            if address.space == Space::Buffer {
                [0, 1].map(|field| self.descriptor_field(base, field))
            } else {
                [base; 2]
            }
        });
        let offset = common_offset.unwrap_or_else(|| self.read(Asm::Mov, Dword, Mem::in_row(OFFSETS, lane)));
        self.each_unit(address, memory, offset, unit, |this, mem, count| visit(this, lane, mem, count));
        self.plain(Asm::Blsr, Dword, &[pending.def(), pending]);
        self.jump_if(Cond::NOT_EQUAL, next_lane);
    }

    /// As `each_lane`, once, for an address that is uniform.
    pub(super) fn once_for_all_lanes(&mut self, address: &Address, unit: u32, visit: impl FnMut(&mut Self, Mem, u32)) {
        let (memory, offset) = (self.memory_of(address), self.scalar(address.offset));
        self.each_unit(address, memory, offset, unit, visit);
    }

    fn memory_of(&mut self, address: &Address) -> [Operand; 2] {
        if address.space == Space::Shared { [WORKSPACE, UNBOUNDED] } else { self.buffer(address) }
    }

    fn each_unit(
        &mut self,
        address: &Address,
        [base, size]: [Operand; 2],
        offset: Operand,
        unit: u32,
        mut visit: impl FnMut(&mut Self, Mem, u32),
    ) {
        let (mut offset, mut displacement) = (self.in_register(File::Scalar, offset), address.imm);
        if address.space == Space::Shared {
            (offset, displacement) =
                (self.one(Asm::Movsxd, Qword, &[offset], None), displacement.wrapping_add(SHARED as u32));
        } else if displacement >= MAX_DISPLACEMENT {
            (offset, displacement) = (self.in_place(Asm::Add, Qword, imm(displacement), Some(offset)), 0);
        }
        let mem = Mem::at(self.in_register(File::Scalar, base), displacement as i32).plus(offset);
        let (outer, outside) = (self.open_scope(), self.label());
        for count in 0..address.bytes / unit {
            if address.robust {
                self.with_memory(
                    Asm::Lea,
                    Qword,
                    &[RAX],
                    Mem::at(offset, (displacement + (count + 1) * unit) as i32),
                    &[],
                );
                self.compare(Qword, RAX, size);
                self.jump_if(Cond::ABOVE, outside);
            }
            visit(self, mem.offset(count * unit), count);
        }
        self.close_scope(outer);
        if address.robust {
            self.enter(outside);
        }
    }
}
