//! Image operations, as calls of routines.

use super::Selector;
use super::address::Dwords;
use super::emit::{Mem, WORKSPACE};
use super::mask::Lanes;
use crate::backend::cpu::image::{Call, Operation, Row};
use crate::backend::cpu::x86::code::Instr;
use crate::backend::cpu::x86::isa::{Asm, Cond, Width::Dword, Width::Qword};
use crate::backend::cpu::x86::workspace::{ADDRESSES, CALL_ROWS, ROW, place_of};
use crate::codegen::code::{File, Opcode, Operand};
use crate::ir::{HostPointer, Inst, Op, Relation, Sign, Ty, Value};
use smallvec::SmallVec;

pub fn is_call(op: Op) -> bool {
    Call::is_for(op)
}

type Arguments = SmallVec<[(Row, Operand); 8]>;

impl Selector<'_> {
    pub(super) fn image(&mut self, at: Value, inst: &Inst) {
        let Call { mut operation, image, sampler, arguments } = Call::new(self.body, inst);
        let results = if inst.ty == Ty::Void { 0 } else { inst.ty.dwords() as usize };
        operation.wanted = self.read_dwords(at) & ((1 << results) - 1);
        operation.is_paired = self.geometry.parts == 2;
        let arguments: Arguments = arguments.into_iter().map(|(row, value)| (row, self.vector(value))).collect();
        let descriptors = [image, sampler.unwrap_or(image)];
        let results = if descriptors.iter().all(|&descriptor| self.shape(descriptor).is_uniform()) {
            let descriptors = descriptors.map(|descriptor| self.scalar(descriptor));
            self.call(operation, descriptors, &arguments, self.mask.bits, results)
        } else {
            self.call_for_each_descriptor(operation, descriptors, &arguments, results)
        };
        if !results.is_empty() {
            self.hold_dwords(at, &results);
        }
    }

    fn read_dwords(&mut self, tuple: Value) -> u8 {
        let (body, read) = (self.body, &mut self.buffers.read_dwords);
        if read.is_empty() {
            read.resize(body.len(), 0);
            for (_, inst) in body.iter() {
                let is_one = inst.op == Op::Extract && inst.ty == Ty::B32;
                for operand in body.operands(inst).iter().filter(|operand| !operand.is_constant()) {
                    read[operand.index()] |= if is_one { 1 << inst.imm.min(7) } else { u8::MAX };
                }
            }
        }
        read[tuple.index()]
    }

    fn call(
        &mut self,
        operation: Operation,
        descriptors: [Operand; 2],
        arguments: &Arguments,
        mask: Operand,
        results: usize,
    ) -> Dwords {
        let place = |row: Row| Mem::at(WORKSPACE, CALL_ROWS).offset(row.offset());
        arguments.iter().for_each(|&(row, vector)| self.write_vector(place(row), vector));
        let [image, sampler] =
            [HostPointer::Image, HostPointer::Sampler].map(|pointer| Mem::at(WORKSPACE, place_of(pointer)));
        for (mem, width, scalar) in
            [(image, Qword, descriptors[0]), (sampler, Qword, descriptors[1]), (place(Row::Mask), Dword, mask)]
        {
            let scalar = self.in_register(File::Scalar, scalar);
            self.with_memory(Asm::Mov, width, &[], mem, &[scalar]);
        }
        self.program.calls.insert(operation.number(), None);
        self.program.function.push(Opcode::Target(Instr::Call(operation.number())), &[]).reports_live = true;
        (0..results).map(|n| self.read_row(CALL_ROWS + Row::Result(n).offset() as i32)).collect()
    }

    /// Each turn serves the lanes that share the descriptors of the first one left.
    fn call_for_each_descriptor(
        &mut self,
        operation: Operation,
        descriptors: [Value; 2],
        arguments: &Arguments,
        results: usize,
    ) -> Dwords {
        let descriptors = descriptors.map(|descriptor| self.halves(descriptor));
        let merged: Dwords = (0..results).map(|_| self.fresh(File::Vector, false)).collect();
        merged.iter().for_each(|&merged| self.copy_value(merged, self.zero));
        let (pending, next_turn) = (self.copy_of(File::Scalar, self.mask.bits), self.label());
        self.buffers.pruner.carried.push(pending);
        self.enter(next_turn);

        let (lane, mut served) = (self.one(Asm::Tzcnt, Dword, &[pending], None), pending);
        let chosen = descriptors.map(|halves| {
            for (half, row) in halves.into_iter().zip([ADDRESSES, ADDRESSES + ROW]) {
                self.write_vector(Mem::at(WORKSPACE, row), half);
                let first = self.read_splat(Asm::Broadcastd, Mem::in_row(row, lane));
                let agrees = self.integer_compare(Sign::Unsigned, Relation::EQ, half, first);
                let agreeing = self.bits_of(agrees.operand);
                served = self.in_place(Asm::And, Dword, agreeing, Some(served));
            }
            self.lane_scalar(ADDRESSES, lane, Ty::B64)
        });
        let found = self.call(operation, chosen, arguments, served, results);
        let lanes = Lanes::new(self.lanes_from_bits(served));
        merged.iter().zip(found).for_each(|(&merged, found)| self.blend_into(merged, lanes, found, merged));
        self.plain(Asm::Andn, Dword, &[pending.def(), served, pending]);
        self.jump_if(Cond::NOT_EQUAL, next_turn);
        merged
    }
}
