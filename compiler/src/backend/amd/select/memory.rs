//! Loads and stores by the vector unit, and in LDS.

use super::Selector;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, Mnemonic, Segment, flag};
use crate::backend::amd::operand::{OFF, Source, constant};
use crate::codegen::code::{File, Operand};
use crate::ir::{Access, Flags, Inst, Op, Space, Ty, Value};

/// The largest immediate offsets.
pub const MAX_VECTOR_OFFSET: u32 = 4095;
const MAX_SHARED_OFFSET: u32 = 0xffff - 16;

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
            Op::Load(access) if self.is_scalar_load(inst, access) => return self.uniform_load(at, inst, access),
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

    /// A buffer, global or scratch instruction at `inst`'s address.
    pub(super) fn vector_access(
        &mut self,
        mut instr: Instr,
        inst: &Inst,
        space: Space,
        result: Operand,
        data: Operand,
    ) {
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

    pub(super) fn shared(&mut self, mut instr: Instr, inst: &Inst, skip: u32, [result, data, second]: [Operand; 3]) {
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
