//! Loads, stores and atomics, on every path that the machine has to memory.

use super::Selector;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, Mnemonic, Segment, flag};
use crate::backend::amd::operand::{OFF, Source, constant};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Access, Atomic, Flags, Input, Inst, Op, Space, Ty, Value};

/// The largest immediate offsets.
pub const MAX_VECTOR_OFFSET: u32 = 4095;
const MAX_SCALAR_OFFSET: u32 = (1 << 20) - 64;
const MAX_SHARED_OFFSET: u32 = 0xffff - 16;

/// An atomic's instructions: to buffers or addresses (32 and 64 bits), then to LDS (32 bits
/// without a result and with one, and 64 bits).
pub(super) fn atomic_forms(atomic: Atomic) -> [Mnemonic; 5] {
    match atomic {
        Atomic::Add => [atomic_add_u32, atomic_add_u64, ds_add_u32, ds_add_rtn_u32, ds_add_rtn_u64],
        Atomic::SMin => [atomic_min_i32, atomic_min_i64, ds_min_i32, ds_min_rtn_i32, ds_min_rtn_i64],
        Atomic::SMax => [atomic_max_i32, atomic_max_i64, ds_max_i32, ds_max_rtn_i32, ds_max_rtn_i64],
        Atomic::UMin => [atomic_min_u32, atomic_min_u64, ds_min_u32, ds_min_rtn_u32, ds_min_rtn_u64],
        Atomic::UMax => [atomic_max_u32, atomic_max_u64, ds_max_u32, ds_max_rtn_u32, ds_max_rtn_u64],
        Atomic::And => [atomic_and_b32, atomic_and_b64, ds_and_b32, ds_and_rtn_b32, ds_and_rtn_b64],
        Atomic::Or => [atomic_or_b32, atomic_or_b64, ds_or_b32, ds_or_rtn_b32, ds_or_rtn_b64],
        Atomic::Xor => [atomic_xor_b32, atomic_xor_b64, ds_xor_b32, ds_xor_rtn_b32, ds_xor_rtn_b64],
        Atomic::Exchange => {
            [atomic_swap_b32, atomic_swap_b64, ds_storexchg_rtn_b32, ds_storexchg_rtn_b32, ds_storexchg_rtn_b64]
        }
        Atomic::CompareExchange => {
            [atomic_cmpswap_b32, atomic_cmpswap_b64, ds_cmpstore_rtn_b32, ds_cmpstore_rtn_b32, ds_cmpstore_rtn_b64]
        }
        Atomic::FAdd => [atomic_add_f32, atomic_add_f32, ds_add_f32, ds_add_rtn_f32, ds_add_rtn_f32],
        Atomic::FMin => [atomic_min_f32, atomic_min_f32, ds_min_f32, ds_min_rtn_f32, ds_min_rtn_f32],
        Atomic::FMax => [atomic_max_f32, atomic_max_f32, ds_max_f32, ds_max_rtn_f32, ds_max_rtn_f32],
    }
}

/// Picks from forms for 1, 2, 4, 8, 12 and 16 bytes.
fn by_size(bytes: u8, forms: [Mnemonic; 6]) -> Mnemonic {
    forms[if bytes < 4 { bytes - 1 } else { bytes / 4 + 1 } as usize]
}

pub fn vector_load(bytes: u8) -> Mnemonic {
    by_size(bytes, [load_u8, load_u16, load_b32, load_b64, load_b96, load_b128])
}

pub fn vector_store(bytes: u8) -> Mnemonic {
    by_size(bytes, [store_b8, store_b16, store_b32, store_b64, store_b96, store_b128])
}

impl Selector<'_> {
    pub(super) fn memory(&mut self, at: Value, inst: &Inst) -> Operand {
        let coherent = if inst.flags.has(Flags::COHERENT) { flag::EFFECT } else { 0 };
        match inst.op {
            Op::Load(access) if self.is_scalar_load(inst, access) => return self.uniform_load(inst, access),
            Op::Load(access) => {
                let result = self.code.register(File::Vector, inst.ty.dwords());
                if access.space == Space::Shared {
                    self.shared_access(inst, access, result, coherent);
                } else {
                    let flags = if coherent != 0 { coherent | flag::GLC } else { 0 };
                    self.vector_access(
                        vector_load(access.bytes).with(0).flagged(flags),
                        inst,
                        access.space,
                        result,
                        OFF,
                    );
                }
                return result;
            }
            Op::Store(access) => {
                let (dword, is_high) = self.tables.halves.locate(self.body, inst.args[2]);
                let high = (is_high && access.bytes == 2).then_some(dword);
                let data = self.in_vgprs(high.unwrap_or(inst.args[2]));
                match (access.space, high) {
                    (Space::Shared, None) => self.shared_access(inst, access, data, flag::EFFECT),
                    (Space::Shared, _) => {
                        self.shared(ds_store_b16_d16_hi.with(0).flagged(flag::EFFECT), inst, 0, [OFF, data, OFF])
                    }
                    (space, _) => {
                        let op = if high.is_some() { store_d16_hi_b16 } else { vector_store(access.bytes) };
                        self.vector_access(op.with(0).flagged(flag::EFFECT), inst, space, OFF, data);
                    }
                }
            }
            Op::Atomic(space, atomic) => return self.atomic(at, inst, space, atomic),
            Op::Barrier => self.barrier(),
            Op::Fence(scope, order, fenced) => self.fence(at, scope, order, fenced),
            _ => {}
        }
        OFF
    }

    fn atomic(&mut self, at: Value, inst: &Inst, space: Space, atomic: Atomic) -> Operand {
        let (forms, dwords) = (atomic_forms(atomic), inst.ty.dwords());
        let returns = self.tables.uses[at.index()] != 0;
        if space == Space::Buffer {
            let instr = forms[dwords as usize - 1].with(0);
            return self.in_place_atomic(at, inst, instr, |selector, instr, result, data| {
                selector.vector_access(instr, inst, space, result, data)
            });
        }
        let data = self.in_vgprs(inst.args[2]);
        if space == Space::Shared {
            let op = forms[if dwords == 2 { 4 } else { 2 + usize::from(returns) }];
            let result = if op == forms[2] && op != forms[3] { OFF } else { self.code.register(File::Vector, dwords) };
            let comparand = if atomic == Atomic::CompareExchange { data.part(dwords, dwords) } else { OFF };
            self.shared(op.with(0).flagged(flag::EFFECT), inst, 0, [result, data.part(0, dwords), comparand]);
            return result;
        }
        let (result, flags) = if returns { (self.code.register(File::Vector, dwords), flag::GLC) } else { (OFF, 0) };
        self.vector_access(forms[dwords as usize - 1].with(0).flagged(flags | flag::EFFECT), inst, space, result, data);
        result
    }

    /// Buffer and image atomics return the old value in the register that held their data.
    pub(super) fn in_place_atomic(
        &mut self,
        at: Value,
        inst: &Inst,
        instr: Instr,
        emit: impl FnOnce(&mut Self, Instr, Operand, Operand),
    ) -> Operand {
        let data = self.in_vgprs(inst.args[2]);
        if self.tables.uses[at.index()] == 0 {
            emit(self, instr.flagged(flag::EFFECT), OFF, data);
            return OFF;
        }
        let both = self.code.register(File::Vector, data.count.into());
        self.code.copy(both, data);
        emit(self, instr.flagged(flag::EFFECT | flag::GLC), both.with_role(Role::Modify), OFF);
        both.part(0, inst.ty.dwords())
    }

    fn is_push_constant(&self, inst: &Inst) -> bool {
        inst.is_argument_load(self.body) && self.body[inst.args[0]].op == Op::Input(Input::PushAddress)
    }

    /// The register that already holds the dword which `extract` takes from merged push constants.
    pub(super) fn inline_part(&self, extract: &Inst) -> Option<Operand> {
        let load =
            self.body.def(extract.args[0]).filter(|load| extract.op == Op::Extract && self.is_push_constant(load))?;
        self.inline_push_constant(load.imm.saturating_add(4 * extract.imm))
    }

    fn is_scalar_load(&self, inst: &Inst, access: Access) -> bool {
        let in_dwords = access.bytes >= 4 && access.align >= 4 && inst.imm.is_multiple_of(4);
        let is_descriptor = access.bytes > 16;
        inst.flags.has(Flags::READ_ONLY)
            && (!inst.is_divergent() || is_descriptor)
            && (in_dwords || self.is_push_constant(inst))
    }

    fn uniform_load(&mut self, inst: &Inst, access: Access) -> Operand {
        let [base, offset, _] = inst.args;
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
            let (mut pointer, start) =
                if access.space == Space::Buffer { (self.home(base), 0) } else { self.base_address(base) };
            if pointer.is_vgpr() {
                pointer = self.in_sgprs(base);
            }
            let offset = if offset == Value::ZERO { OFF } else { self.in_sgprs(offset) };
            let start = start.saturating_add(inst.imm & !3).saturating_add(4 * missing.start);
            self.scalar_load(result.part(missing.start, missing.len() as u32), pointer, offset, start);
        }
        self.narrowed(result, inst, access)
    }

    /// The part of a push constant dword that a narrow load means.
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
            _ => &[s_buffer_load_b32, s_buffer_load_b64, s_buffer_load_b128],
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

    /// A buffer, global or scratch instruction at `inst`'s address.
    fn vector_access(&mut self, mut instr: Instr, inst: &Inst, space: Space, result: Operand, data: Operand) {
        let [base, offset, _] = inst.args;
        let (pointer, start) = if space == Space::Global { self.base_address(base) } else { (OFF, 0) };
        let total = start.saturating_add(inst.imm);
        instr.imm = total & MAX_VECTOR_OFFSET;
        let mut address = if offset == Value::ZERO { OFF } else { self.source(offset) };
        // A robust offset must not wrap around, nor sit where the bounds check misses it.
        let is_robust = inst.flags.has(Flags::ROBUST);
        if total != instr.imm {
            let excess = constant(total - instr.imm);
            address = match address {
                OFF => excess,
                _ if is_robust => self.valu(v_add_nc_u32.with(0).flagged(flag::CLAMP), 1, &[excess, address]),
                _ if address.is_vgpr() => self.valu(v_add_nc_u32, 1, &[excess, address]),
                _ => self.salu(s_add_u32, 1, &[excess, address]),
            };
        }
        let or_zero = |address: Operand| if address == OFF { Operand::immediate(0) } else { address };
        let [address, resource, scalar_offset] = match space {
            Space::Buffer if address == OFF => [OFF, self.in_sgprs(base), constant(0)],
            Space::Buffer if address.is_sgpr() && !is_robust => [OFF, self.in_sgprs(base), address],
            Space::Buffer => [self.copy_to_vgprs(address), self.in_sgprs(base), constant(0)],
            Space::Global if !pointer.is_vgpr() => [self.copy_to_vgprs(or_zero(address)), pointer, OFF],
            Space::Global if address == OFF => [pointer, OFF, OFF],
            Space::Global => {
                let sum = self.code.register(File::Vector, 2);
                self.add_wide(Op::IAdd, sum, [pointer.part(0, 1), pointer.part(1, 1)], [address, constant(0)]);
                [sum, OFF, OFF]
            }
            _ if address == OFF || address.is_sgpr() => [OFF, address, OFF],
            _ => [self.copy_to_vgprs(address), OFF, OFF],
        };
        instr.segment = match space {
            Space::Buffer => Segment::Buffer,
            Space::Global => Segment::Global,
            _ => Segment::Scratch,
        };
        self.emit(instr, &[result, address, data, resource, scalar_offset]);
    }

    /// Loads or stores `register` in LDS, in as few pieces as its alignment allows.
    fn shared_access(&mut self, inst: &Inst, access: Access, register: Operand, flags: u8) {
        let is_load = inst.ty != Ty::Void;
        let mut done = 0;
        while done < access.bytes {
            let left = access.bytes - done;
            let align = if done == 0 { access.align } else { access.align.min(1 << done.trailing_zeros()) };
            let paired = match (left, align) {
                (16, 8) => Some((8, [ds_store_2addr_b64, ds_load_2addr_b64])),
                (8.., ..8) => Some((4, [ds_store_2addr_b32, ds_load_2addr_b32])),
                _ => None,
            };
            let bytes = paired.map_or(if left == 12 && align < 16 { 8 } else { left }, |(each, _)| 2 * each);
            let piece = register.part((done / 4).into(), bytes.div_ceil(4).into());
            if let Some((each, forms)) = paired {
                self.shared_pair(
                    forms[usize::from(is_load)].with(0).flagged(flags),
                    inst,
                    done.into(),
                    each.into(),
                    piece,
                );
            } else if is_load {
                let op = by_size(bytes, [ds_load_u8, ds_load_u16, ds_load_b32, ds_load_b64, ds_load_b96, ds_load_b128]);
                self.shared(op.with(0).flagged(flags), inst, done.into(), [piece, OFF, OFF]);
            } else {
                let op = by_size(
                    bytes,
                    [ds_store_b8, ds_store_b16, ds_store_b32, ds_store_b64, ds_store_b96, ds_store_b128],
                );
                self.shared(op.with(0).flagged(flags), inst, done.into(), [OFF, piece, OFF]);
            }
            done += bytes;
        }
    }

    fn shared(&mut self, mut instr: Instr, inst: &Inst, skip: u32, [result, data, second]: [Operand; 3]) {
        let total = inst.imm.wrapping_add(skip);
        instr.imm = if total <= MAX_SHARED_OFFSET { total } else { total % 1024 };
        let address = self.shared_address(inst.args[1], total - instr.imm);
        self.emit(instr, &[result, address, data, OFF, second]);
    }

    /// Two neighbours of `each` bytes. Their offsets have eight bits, and count in that size.
    fn shared_pair(&mut self, mut instr: Instr, inst: &Inst, skip: u32, each: u32, register: Operand) {
        let total = inst.imm.wrapping_add(skip);
        let near =
            if total.is_multiple_of(each) && total % (256 * each) < 255 * each { total % (256 * each) } else { 0 };
        instr.imm = near / each * 0x101 + 0x100;
        let address = self.shared_address(inst.args[1], total - near);
        if inst.ty == Ty::Void {
            self.emit(instr, &[OFF, address, register.part(0, each / 4), OFF, register.part(each / 4, each / 4)]);
        } else {
            self.emit(instr, &[register, address, OFF, OFF, OFF]);
        }
    }

    fn shared_address(&mut self, offset: Value, added: u32) -> Operand {
        if added == 0 {
            return self.in_vgprs(offset);
        }
        let mut recent = self.tables.shared_pages.iter().rev().take(8);
        if let Some(&(.., address)) = recent.find(|page| (page.0, page.1) == (offset, added)) {
            return address;
        }
        let sources = [constant(added), self.source(offset)];
        let address = self.valu(v_add_nc_u32, 1, &sources);
        self.tables.shared_pages.push((offset, added, address));
        address
    }
}
