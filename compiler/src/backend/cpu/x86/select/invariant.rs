//! Values that are the same for the whole dispatch. Block 0 computes them, and they live in the workspace.

use super::{Buffers, Selector};
use crate::backend::cpu::x86::code::{Instr, in_memory, tag};
use crate::backend::cpu::x86::isa::{Asm, Width};
use crate::codegen::code::{File, Operand};
use crate::ir::{Inst, Op, Value};

/// Enough for the push constants.
pub const REMEMBERED_ARGUMENTS: usize = 64;

impl Selector<'_> {
    pub(super) fn invariant(&mut self, at: Value, inst: &Inst) {
        if let Some(earlier) = self.earlier_twin(at, inst) {
            self.buffers.first_held[at.index()] = self.buffers.first_held[earlier.index()];
            return;
        }
        let start = self.position();
        self.instruction(at, inst);
        let first = self.buffers.first_held[at.index()] as usize;
        for index in first..self.buffers.held.len() {
            self.buffers.held[index].operand = self.keep_in_workspace(self.buffers.held[index].operand);
        }
        self.defer(start, 0);
    }

    /// Each arm of a branch asks anew for the inputs and the arguments that it needs.
    fn earlier_twin(&mut self, at: Value, inst: &Inst) -> Option<Value> {
        let Buffers { inputs, arguments, first_held, .. } = self.buffers;
        match inst.op {
            Op::Input(_) => {
                let earlier = inputs.iter().copied().find(|&earlier| self.body[earlier].op == inst.op);
                inputs.extend(earlier.is_none().then_some(at));
                earlier
            }
            Op::Load(_) => {
                let earlier = std::mem::replace(&mut arguments[inst.imm as usize / 4 % REMEMBERED_ARGUMENTS], at);
                let place =
                    |load: &Inst| (first_held.get(load.base().index()).ok_or(load.base()), load.offset(), load.imm);
                let load = self.body.def(earlier)?;
                ((load.op, load.ty, place(load)) == (inst.op, inst.ty, place(inst))).then_some(earlier)
            }
            _ => None,
        }
    }

    pub(super) fn once_per_dispatch(&mut self, compute: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let start = self.position();
        let operand = compute(self);
        let kept = self.keep_in_workspace(operand);
        self.defer(start, 0);
        kept
    }

    fn keep_in_workspace(&mut self, operand: Operand) -> Operand {
        if !operand.is_allocated() {
            return operand;
        }
        let parts = self.parts_of(operand);
        let (asm, width, offset) = match operand.file {
            File::Scalar => (Asm::Mov, Width::Qword, self.room_for_scalar()),
            File::Mask => (Asm::KmovStore, Width::Dword, self.room_for_vectors(parts)),
            File::Vector => (Asm::MovupsStore, self.geometry.width(), self.room_for_vectors(parts)),
        };
        let kept = in_memory(tag::WORKSPACE | operand.modifiers & tag::SPLAT, offset);
        for part in 0..parts {
            self.plain(asm, width, &[self.part(kept, part), self.part(operand, part)]);
        }
        kept
    }

    /// Loads an invariant scalar.
    pub(super) fn fetch(&mut self, width: Width, base: Operand, offset: u32) -> Operand {
        let kept = in_memory(tag::WORKSPACE, self.room_for_scalar());
        self.push(Instr::Fetch { width, disp: offset as i32 }, &[kept, base]);
        kept
    }

    /// An invariant scalar in all lanes.
    pub(super) fn spread_invariant(&mut self, scalar: Operand) -> Operand {
        if scalar.modifiers != tag::WORKSPACE {
            return self.broadcast(scalar);
        }
        let offset = self.room_for_vectors(1);
        self.push(Instr::Spread, &[in_memory(tag::WORKSPACE, offset), scalar]);
        in_memory(tag::WORKSPACE | tag::SPLAT, offset)
    }

    fn room_for_scalar(&mut self) -> u32 {
        if self.next_scalar.is_multiple_of(self.geometry.register_bytes()) {
            self.next_scalar = self.room_for_vectors(1);
        }
        self.next_scalar += 8;
        self.next_scalar - 8
    }

    fn room_for_vectors(&mut self, count: u32) -> u32 {
        let offset = self.program.invariants_end.next_multiple_of(self.geometry.register_bytes());
        self.program.invariants_end = offset + count * self.geometry.register_bytes();
        offset
    }
}
