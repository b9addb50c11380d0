//! Atomics. Those of a whole wave on one address are combined, and one lane does them.

use super::Selector;
use crate::Stage;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{Instr, Mnemonic, flag};
use crate::backend::amd::operand::{EXEC, OFF, constant, scalar};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Atomic, Combine, Extent, Inst, Op, Relation, Sign, Space, Ty, Value};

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

fn combination(atomic: Atomic) -> Option<Combine> {
    Some(match atomic {
        Atomic::Add => Combine::IAdd,
        Atomic::SMin => Combine::SMin,
        Atomic::SMax => Combine::SMax,
        Atomic::UMin => Combine::UMin,
        Atomic::UMax => Combine::UMax,
        Atomic::And => Combine::And,
        Atomic::Or => Combine::Or,
        Atomic::Xor => Combine::Xor,
        Atomic::Exchange | Atomic::CompareExchange | Atomic::FAdd | Atomic::FMin | Atomic::FMax => return None,
    })
}

impl Selector<'_> {
    pub(super) fn atomic(&mut self, at: Value, inst: &Inst, space: Space, atomic: Atomic) -> Operand {
        let shares_address = !self.body.is_divergent(inst.base()) && !self.body.is_divergent(inst.offset());
        let has_many_lanes =
            at >= self.alone_until && (self.info.stage != Stage::Compute || self.info.invocations() > 1);
        let Some(combine) = combination(atomic).filter(|_| inst.ty == Ty::B32 && shares_address && has_many_lanes)
        else {
            let data = self.in_vgprs(inst.data());
            return self.lane_atomic(at, inst, space, atomic, data);
        };
        let total = self.total(inst.data(), combine);
        let data = self.copy_to_vgprs(total);
        let old = self.in_first_lane(|selector| selector.lane_atomic(at, inst, space, atomic, data));
        if self.tables.uses[at.index()] == 0 {
            return OFF;
        }
        let (earlier, old) = (self.total_below(inst.data(), combine), self.salu(v_readfirstlane_b32, 1, &[old]));
        let result = self.code.register(File::Vector, 1);
        self.dword_op(combine.op(), result, &[old, earlier]);
        result
    }

    /// Notes a condition that likely leaves one lane, as it does that compares a lane's id with one value.
    pub(super) fn note_election(&mut self, condition: Value, relation: Relation, until: Value) {
        if let Some([a, b, _]) = self.body.args_of(condition, Op::ICmp(Sign::Unsigned, relation))
            && self.body.is_divergent(a) != self.body.is_divergent(b)
        {
            self.alone_until = self.alone_until.max(until);
        }
    }

    fn is_uniform_sum(&self, data: Value, combine: Combine) -> bool {
        combine == Combine::IAdd && !self.body.is_divergent(data) && !self.in_vgpr(data)
    }

    fn total(&mut self, data: Value, combine: Combine) -> Operand {
        if self.is_uniform_sum(data, combine) {
            let lanes = self.salu(self.for_masks(s_bcnt1_i32_b32), 1, &[self.exec()]);
            return self.times(lanes, data);
        }
        if self.body.is_divergent(data) || matches!(combine, Combine::IAdd | Combine::Xor) {
            return self.scan(data, Extent::Reduce, combine, self.info.wave_size);
        }
        self.source(data)
    }

    /// Over the active lanes below each one.
    fn total_below(&mut self, data: Value, combine: Combine) -> Operand {
        if !self.is_uniform_sum(data, combine) {
            return self.scan(data, Extent::Exclusive, combine, self.info.wave_size);
        }
        let halves = [v_mbcnt_lo_u32_b32, v_mbcnt_hi_u32_b32].into_iter().zip(0..self.mask_dwords());
        let lanes = halves.fold(constant(0), |count, (op, half)| self.valu(op, 1, &[scalar(EXEC + half, 1), count]));
        self.times(lanes, data)
    }

    fn times(&mut self, count: Operand, factor: Value) -> Operand {
        if self.body.bits(factor) == Some(1) {
            return count;
        }
        let (product, factor) = (self.code.register(count.file, 1), self.source(factor));
        self.dword_op(Op::IMul, product, &[factor, count]);
        product
    }

    fn in_first_lane(&mut self, work: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let first = self.salu(self.for_masks(s_ctz_i32_b32), 1, &[self.exec()]);
        let only = self.mask_op(s_lshl_b32, &[Operand { count: self.mask_dwords() as u8, ..constant(1) }, first]);
        let saved = self.mask_op(s_and_saveexec_b32, &[only]);
        let result = work(self);
        self.code.copy(self.exec(), saved);
        // What was copied meanwhile is only in that lane.
        self.tables.vector_copies.clear();
        self.tables.shared_pages.clear();
        result
    }

    fn lane_atomic(&mut self, at: Value, inst: &Inst, space: Space, atomic: Atomic, data: Operand) -> Operand {
        let (forms, dwords) = (atomic_forms(atomic), inst.ty.dwords());
        let returns = self.tables.uses[at.index()] != 0;
        if space == Space::Buffer {
            let instr = forms[dwords as usize - 1].with(0);
            return self.in_place_atomic(at, data, instr, |selector, instr, result, data| {
                selector.vector_access(instr, inst, space, result, data)
            });
        }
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
        data: Operand,
        instr: Instr,
        emit: impl FnOnce(&mut Self, Instr, Operand, Operand),
    ) -> Operand {
        if self.tables.uses[at.index()] == 0 {
            emit(self, instr.flagged(flag::EFFECT), OFF, data);
            return OFF;
        }
        let both = self.code.register(File::Vector, data.count.into());
        self.code.copy(both, data);
        emit(self, instr.flagged(flag::EFFECT | flag::GLC), both.with_role(Role::Modify), OFF);
        both.part(0, self.body[at].ty.dwords())
    }
}
