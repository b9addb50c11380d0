//! Loads by the scalar unit, of memory that the dispatch does not write.

use super::Selector;
use crate::backend::amd::isa::Mnemonic;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::operand::{OFF, Source, constant};
use crate::codegen::code::{File, Operand};
use crate::ir::{Access, Flags, Input, Inst, Op, Space, Value};

const MAX_SCALAR_OFFSET: u32 = (1 << 20) - 64;
const MAX_DWORDS: u32 = 16;
/// How many changed descriptors a block remembers; each may hold four SGPRs.
const MAX_PATCHED: usize = 3;

impl Selector<'_> {
    fn is_push_constant(&self, inst: &Inst) -> bool {
        inst.is_argument_load(self.body) && self.body[inst.args[0]].op == Op::Input(Input::PushAddress)
    }

    /// The register that already holds the dword which `extract` takes from merged push constants.
    pub(super) fn inline_part(&self, extract: &Inst) -> Option<Operand> {
        let load =
            self.body.def(extract.args[0]).filter(|load| extract.op == Op::Extract && self.is_push_constant(load))?;
        self.inline_push_constant(load.imm.saturating_add(4 * extract.imm))
    }

    pub(super) fn is_scalar_load(&self, inst: &Inst, access: Access) -> bool {
        let in_dwords = access.bytes >= 4 && access.align >= 4 && inst.imm.is_multiple_of(4);
        // The dword around it may pass the buffer's end, where a robust load must give zero.
        let is_part_of_dword = access.bytes < 4 && access.space == Space::Buffer && !inst.flags.has(Flags::ROBUST);
        let is_descriptor = access.bytes > 16;
        inst.flags.has(Flags::READ_ONLY)
            && (!inst.is_divergent() || is_descriptor)
            && (in_dwords || is_part_of_dword || self.is_push_constant(inst))
    }

    pub(super) fn uniform_load(&mut self, at: Value, inst: &Inst, access: Access) -> Operand {
        match access.space {
            Space::Buffer if access.bytes < 4 => self.narrow_buffer_load(inst, access),
            Space::Buffer => self.buffer_load(at, inst),
            _ => self.global_load(inst, access),
        }
    }

    /// Takes in the loads that come next and read close by. What lies between them is loaded too,
    /// which the buffer's bounds make harmless.
    fn buffer_load(&mut self, at: Value, first: &Inst) -> Operand {
        if self.home(at) != OFF {
            return self.home(at);
        }
        let (body, upcoming) = (self.body, self.upcoming);
        let place = |load: Value| {
            let (inst, dwords) = (&body[load], body[load].ty.dwords());
            let is_alike =
                matches!(inst.op, Op::Load(access) if access.bytes >= 4 && self.is_scalar_load(inst, access));
            let start = inst.imm.checked_sub(first.imm).filter(|_| is_alike && inst.args == first.args)? / 4;
            (start + dwords <= MAX_DWORDS && start.is_multiple_of(dwords.min(2))).then_some(start..start + dwords)
        };
        let (mut used, mut end) = (first.ty.dwords(), first.ty.dwords());
        let (mut joined, mut dwords) = (0, end.next_power_of_two());
        for (range, count) in upcoming.iter().take(MAX_DWORDS as usize).map_while(|&load| place(load)).zip(1..) {
            (used, end) = (used + range.len() as u32, end.max(range.end));
            if end.next_power_of_two() <= 2 * used {
                (joined, dwords) = (count, end.next_power_of_two());
            }
        }
        let (whole, descriptor) = (self.code.register(File::Scalar, dwords), self.in_sgprs(first.base()));
        let offset = self.scalar_offset(first);
        self.scalar_load(whole, descriptor, offset, first.imm);
        for &load in &upcoming[..joined] {
            self.tables.homes[load] = whole.part((body[load].imm - first.imm) / 4, body[load].ty.dwords());
        }
        whole.part(0, first.ty.dwords())
    }

    fn scalar_offset(&mut self, load: &Inst) -> Operand {
        if load.offset() == Value::ZERO { OFF } else { self.in_sgprs(load.offset()) }
    }

    /// Loads the whole aligned dword, which lies in the same page. The buffer may end inside it, so its size
    /// grows by three.
    fn narrow_buffer_load(&mut self, inst: &Inst, access: Access) -> Operand {
        let descriptor = self.patched(inst.base(), &[(2, s_min_u32, !3), (2, s_add_u32, 3)]);
        let (dword, offset) = (self.code.register(File::Scalar, 1), self.scalar_offset(inst));
        if self.body.low_zeros(inst.offset()) >= 2 {
            self.scalar_load(dword, descriptor, offset, inst.imm & !3);
            return self.narrowed(dword, inst, access);
        }
        let byte = match inst.imm % 4 {
            0 => offset,
            rest => self.salu(s_add_u32, 1, &[offset, constant(rest)]),
        };
        let aligned = self.salu(s_and_b32, 1, &[byte, constant(!3)]);
        self.scalar_load(dword, descriptor, aligned, inst.imm & !3);
        let bit = self.salu(s_lshl_b32, 1, &[byte, constant(3)]);
        let shifted = self.salu(s_lshr_b32, 1, &[dword, bit]);
        self.salu(s_and_b32, 1, &[shifted, constant((1 << (8 * access.bytes)) - 1)])
    }

    /// A copy of a descriptor of four dwords, with changes: each a dword, an operation and its constant.
    pub(super) fn patched(&mut self, value: Value, changes: &[(usize, Mnemonic, u32)]) -> Operand {
        if let Some(known) = self.tables.patched.iter().rev().take(MAX_PATCHED).find(|known| known.0 == value) {
            return known.1;
        }
        let (descriptor, copy) = (self.in_sgprs(value), self.code.register(File::Scalar, 4));
        let mut dwords = [0, 1, 2, 3].map(|n| descriptor.part(n, 1));
        for &(n, op, bits) in changes {
            dwords[n] = self.salu(op, 1, &[dwords[n], constant(bits)]);
        }
        dwords.into_iter().zip(0..).for_each(|(dword, n)| self.code.copy(copy.part(n, 1), dword));
        self.tables.patched.push((value, copy));
        copy
    }

    fn global_load(&mut self, inst: &Inst, access: Access) -> Operand {
        let base = inst.base();
        let result = self.code.register(File::Scalar, inst.ty.dwords());
        // The dwords, from the first to the last, that are not in registers already.
        let mut missing = 0..u32::from(result.count);
        if self.is_push_constant(inst) {
            let inline =
                |selector: &Self, dword: u32| selector.inline_push_constant(inst.imm.saturating_add(4 * dword));
            let mut others = missing.clone().filter(|&dword| inline(self, dword).is_none());
            missing = others.next().map_or(0..0, |first| first..others.next_back().unwrap_or(first) + 1);
            if missing.is_empty() && result.count == 1 {
                return self.narrowed(inline(self, 0).unwrap_or(OFF), inst, access);
            }
            // With no pointer, the dwords in a gap are an error only if something reads them.
            if self.inputs.push_constants.is_none() {
                missing = 0..0;
            }
            for dword in (0..result.count.into()).filter(|dword| !missing.contains(dword)) {
                let source = inline(self, dword).unwrap_or_else(|| self.missing("the push constants", 1));
                self.code.copy(result.part(dword, 1), source);
            }
        }
        if !missing.is_empty() {
            let (mut pointer, start) = self.base_address(base);
            if pointer.is_vgpr() {
                pointer = self.in_sgprs(base);
            }
            let offset = self.scalar_offset(inst);
            let start = start.saturating_add(inst.imm & !3).saturating_add(4 * missing.start);
            self.scalar_load(result.part(missing.start, missing.len() as u32), pointer, offset, start);
        }
        self.narrowed(result, inst, access)
    }

    /// The part of a dword that a narrow load means.
    fn narrowed(&mut self, dword: Operand, inst: &Inst, access: Access) -> Operand {
        if access.bytes >= 4 {
            return dword;
        }
        self.salu(s_bfe_u32, 1, &[dword, constant(u32::from(access.bytes) << 19 | (inst.imm % 4) << 3)])
    }

    /// Fills `result` from behind a pointer or a buffer descriptor, in pieces of a power of two.
    pub(super) fn scalar_load(&mut self, result: Operand, pointer: Operand, mut offset: Operand, mut start: u32) {
        if start > MAX_SCALAR_OFFSET {
            offset = self.salu(s_add_u32, 1, &[if offset == OFF { constant(0) } else { offset }, constant(start)]);
            start = 0;
        }
        let forms: &[Mnemonic] = match pointer.count {
            2 => &[s_load_b32, s_load_b64, s_load_b128, s_load_b256, s_load_b512],
            _ => &[s_buffer_load_b32, s_buffer_load_b64, s_buffer_load_b128, s_buffer_load_b256, s_buffer_load_b512],
        };
        let first_unit = self.code.registers[self.code.register_of[result.value as usize] as usize].first_unit;
        let mut done = 0;
        while done < result.count.into() {
            let log = (u32::from(result.count) - done).ilog2();
            let piece = result.part(done, 1 << log);
            let is_aligned = (piece.value - first_unit).is_multiple_of(1 << log.min(2));
            let target = if is_aligned { piece } else { self.code.register(File::Scalar, 1 << log) };
            self.emit(forms[log as usize].with(start + 4 * done), &[target, OFF, OFF, pointer, offset]);
            if !is_aligned {
                self.copy_units(piece, target);
            }
            done += 1 << log;
        }
    }
}
