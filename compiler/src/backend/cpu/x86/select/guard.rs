//! The tests that divert an access whose straight code would leave its buffer, or store for an inactive lane.

use super::Selector;
use super::address::{Address, MAX_DISPLACEMENT, MAX_SPAN, Spread, UNBOUNDED};
use super::emit::{Mem, RDX, WORKSPACE, imm};
use crate::backend::cpu::shape::{Kind, MAX_LANES};
use crate::backend::cpu::x86::code::{BlockLabel, Fallback, Guard, Instr, SlowPath, number};
use crate::backend::cpu::x86::isa::{Asm, Cond, Width::Dword, Width::Qword};
use crate::backend::cpu::x86::slow_path::STAGED_STRIDE;
use crate::backend::cpu::x86::workspace::SHARED;
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Op, Relation, Sign, Space};
use smallvec::SmallVec;

impl Selector<'_> {
    /// The memory operand of the lowest lane. `data` is empty for a load. In shared memory, a
    /// store's caller deals with inactive lanes. With `otherwise`, the block must next branch there.
    pub(super) fn spread_place(
        &mut self,
        address: &Address,
        spread: &Spread,
        origin: Operand,
        data: &[Operand],
        otherwise: Option<BlockLabel>,
    ) -> Mem {
        let origin = self.origin_op(Op::IAdd, origin, imm(spread.lowest));
        if address.space == Space::Shared {
            let is_positive =
                self.shape(address.offset).kind == Kind::Exact && self.body.is_non_negative(address.offset);
            let origin = match number(origin) {
                Some(_) => origin,
                None if is_positive => self.in_register(File::Scalar, origin),
                None => self.one(Asm::Movsxd, Qword, &[origin], None),
            };
            return Mem::at(WORKSPACE, SHARED).offset(address.imm).plus(origin);
        }
        let [base, size] = self.buffer(address);
        let has_idle_lanes = !self.mask_is_full() && (!data.is_empty() || spread.span != address.bytes);
        // Inactive lanes may load whatever lies inside the buffer.
        let stores_all_lanes = !data.is_empty() && !self.takes_mask(address, spread);
        let checks_mask = has_idle_lanes && (stores_all_lanes || address.space == Space::Global);
        let checks_bounds = address.robust || (has_idle_lanes && !checks_mask);
        let is_small = number(origin).is_some_and(|origin| origin < MAX_DISPLACEMENT - MAX_SPAN);
        let origin = if is_small { origin } else { self.in_register(File::Scalar, origin) };
        if !checks_bounds && !checks_mask {
            return Mem::at(self.in_register(File::Scalar, base), address.imm as i32).plus(origin);
        }
        let (reach, size) = (Some(address.imm + spread.span), if checks_bounds { size } else { UNBOUNDED });
        let fallback = otherwise.map(Fallback::Block).unwrap_or_else(|| {
            let record = [address.imm, spread.span].into_iter().chain(spread.offsets).take(2 + spread.lanes);
            self.slow_path(address, false, data, record, spread.span)
        });
        let data = if otherwise.is_some() { &[] } else { data };
        self.guard(Guard { fallback, reach, checks_mask }, [base, size], origin, data);
        Mem::at(RDX, -(spread.span as i32))
    }

    fn slow_path(
        &mut self,
        address: &Address,
        staged: bool,
        data: &[Operand],
        record: impl IntoIterator<Item = u32>,
        bounce_bytes: u32,
    ) -> Fallback {
        self.program.bounce_bytes = self.program.bounce_bytes.max(bounce_bytes);
        let slow_path = SlowPath { stores: !data.is_empty(), staged, bytes: address.bytes as u8 };
        Fallback::SlowPath(slow_path, self.program.constants.record(record))
    }

    fn guard(&mut self, guard: Guard, [base, size]: [Operand; 2], tested: Operand, data: &[Operand]) {
        let needs_mask = guard.checks_mask || matches!(guard.fallback, Fallback::SlowPath(..));
        let mask = if needs_mask { self.mask.bits } else { imm(0) };
        let mut operands: SmallVec<[Operand; 12]> =
            SmallVec::from_slice(&[size.with_role(Role::UseOrSlot), mask, base, tested]);
        for &dword in data {
            for part in 0..self.geometry.parts {
                operands.push(self.in_register(File::Vector, self.part(dword, part)));
            }
        }
        self.push(Instr::Guard(self.program.guards.len() as u32), &operands);
        self.program.guards.push(guard);
    }

    /// With a guard if the access is robust. `data` is empty for a load.
    pub(super) fn base_in_rdx(
        &mut self,
        address: &Address,
        [base, size]: [Operand; 2],
        offsets: Operand,
        data: &[Operand],
    ) {
        if !address.robust {
            return self.plain(Asm::Mov, Qword, &[RDX, base.with_role(Role::UseOrSlot)]);
        }
        let limit = self.limit(address, size);
        let outside = self.integer_compare(Sign::Unsigned, Relation::GE, offsets, limit);
        let outside = self.bits_of(outside.operand);
        let record = [address.imm, address.imm.wrapping_neg()];
        let fallback = self.slow_path(address, true, data, record, MAX_LANES as u32 * STAGED_STRIDE);
        let vectors = if data.is_empty() { &[offsets.with_role(Role::Modify)] } else { data };
        self.guard(Guard { fallback, reach: None, checks_mask: false }, [base, size], outside, vectors);
    }

    /// The first offset at which the access would leave its buffer, in all lanes.
    fn limit(&mut self, address: &Address, size: Operand) -> Operand {
        let reach = address.imm + address.bytes;
        let compute = |this: &mut Self| {
            let limit = this.in_place(Asm::Sub, Dword, size, Some(imm(reach - 1)));
            let limit = this.choose(Cond::BELOW, Dword, imm(0), limit);
            this.broadcast(limit)
        };
        if size.is_allocated() {
            return compute(self);
        }
        let limit =
            self.buffers.limits.get(&(size.value, reach)).copied().unwrap_or_else(|| self.once_per_dispatch(compute));
        self.buffers.limits.insert((size.value, reach), limit);
        limit
    }
}
