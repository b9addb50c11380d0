//! One atomic operation on one place. One thread runs a whole workgroup, so those on shared memory need no lock.

use super::Selector;
use super::emit::{Mem, RAX, imm};
use super::scalar::width_of;
use crate::backend::cpu::x86::isa::{Asm, Cond};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Atomic, Combine, Space, Ty};

impl Selector<'_> {
    /// One atomic operation; returns the old value.
    pub(super) fn update(
        &mut self,
        space: Space,
        atomic: Atomic,
        ty: Ty,
        mem: Mem,
        [data, comparand]: [Operand; 2],
    ) -> Operand {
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

pub fn combine_of(atomic: Atomic) -> Option<Combine> {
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
