//! What a fragment wave reads of its quads' primitives: 16 bytes for each quad, or for each block if it is in blocks.
//!
//! The way from a quad to its primitive and its vertices is taken anew for each load, in scalar registers. Those loads
//! need not wait for the vector unit, and to keep their results would only spill them.

use super::Selector;
use super::address::Dwords;
use super::emit::{Mem, imm};
use crate::backend::cpu::x86::isa::{Asm, Width, Width::Dword, Width::Qword, Width::Xmm};
use crate::codegen::code::{File, Operand};
use crate::host::{FragmentBatch, Primitive, Quad};
use crate::ir::{Inst, Value};
use std::mem::offset_of;

const QUADS_IN_BLOCK: u32 = 4;

impl Selector<'_> {
    pub(super) fn load_primitive(&mut self, at: Value, inst: &Inst, count: u32) {
        self.load_by_quad(at, inst, count, |_, primitive, n| primitive.offset(inst.imm + 16 * n));
    }

    pub(super) fn load_records(&mut self, at: Value, inst: &Inst) {
        const _: () = assert!(offset_of!(Primitive, provoking) == offset_of!(Primitive, vertices) + 12);
        let records = self.array_of_batch(inst, offset_of!(FragmentBatch, records)).offset(inst.imm);
        self.load_by_quad(at, inst, 4, |this, primitive, vertex| {
            let start = primitive.offset(offset_of!(Primitive, vertices) as u32 + 4 * vertex);
            records.plus_dwords(this.read(Asm::Mov, Dword, start))
        });
    }

    fn array_of_batch(&mut self, inst: &Inst, field: usize) -> Mem {
        let batch = self.scalar(inst.args[0]);
        let batch = self.in_register(File::Scalar, batch);
        Mem::at(self.read(Asm::Mov, Qword, Mem::at(batch, field as i32)), 0)
    }

    /// `place` leads from a primitive to what it has for each result.
    fn load_by_quad(&mut self, at: Value, inst: &Inst, count: u32, place: impl Fn(&mut Self, Mem, u32) -> Mem) {
        let (primitives, quads) =
            (self.array_of_batch(inst, offset_of!(FragmentBatch, primitives)), self.scalar(inst.args[1]));
        let numbers = Mem::at(self.in_register(File::Scalar, quads), offset_of!(Quad, primitive) as i32);
        let primitive = |this: &mut Self, quad: u32| {
            let (number, offset) = (numbers.offset(quad * size_of::<Quad>() as u32), this.register(File::Scalar));
            this.with_memory(Asm::ImulImm, Dword, &[offset.def()], number, &[imm(size_of::<Primitive>() as u32)]);
            primitives.plus(offset)
        };
        let results: Dwords = (0..count).map(|_| self.fresh(File::Vector, false)).collect();
        let (quads_in_part, by_quads, done) = (self.geometry.register_lanes() / 4, self.label(), self.label());
        let in_blocks = self.test(inst.args[2]);
        self.jump_if(in_blocks.negated(), by_quads);

        for part in 0..self.geometry.parts {
            let own = primitive(self, part * quads_in_part / QUADS_IN_BLOCK * QUADS_IN_BLOCK);
            for (&result, n) in results.iter().zip(0..) {
                let (mem, out) = (place(self, own, n), self.part(result, part));
                self.with_memory(Asm::Broadcast128, self.geometry.width(), &[out.def()], mem, &[]);
            }
        }
        self.jump(done);

        self.bind(by_quads);
        for part in 0..self.geometry.parts {
            let outs: Dwords = results.iter().map(|&result| self.part(result, part)).collect();
            let half = |this: &mut Self, half: u32, outs: &[Operand]| {
                let [low, high] = [0, 1].map(|quad| primitive(this, part * quads_in_part + 2 * half + quad));
                for (out, n) in outs.iter().zip(0..) {
                    let low = place(this, low, n);
                    let (low, high) = (this.read(Asm::Movups, Xmm, low), place(this, high, n));
                    this.with_memory(Asm::Insert128, Width::Ymm, &[out.def(), low], high, &[imm(1)]);
                }
            };
            if !self.geometry.evex {
                half(self, 0, &outs);
                continue;
            }
            let halves = [0, 1].map(|n| {
                let registers: Dwords = outs.iter().map(|_| self.register(File::Vector)).collect();
                half(self, n, &registers);
                registers
            });
            for (n, &out) in outs.iter().enumerate() {
                self.one_into(out, Asm::Insert256, Width::Zmm, &[halves[0][n], halves[1][n]], Some(1));
            }
        }
        self.enter(done);
        self.hold_dwords(at, &results);
    }
}
