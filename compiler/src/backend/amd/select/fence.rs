//! Barriers and fences.
//!
//! GLSL orders memory with a fence and then a barrier. Other waves go on writing until they reach
//! that barrier, so the caches are invalidated after it.

use super::Selector;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::flag;
use crate::backend::amd::operand::OFF;
use crate::ir::{Fenced, Inst, Op, Order, Scope, Value};

impl Selector<'_> {
    pub(super) fn barrier(&mut self) {
        if self.info.waves() == 1 {
            return;
        }
        let reach = *self.fence_reach.get_or_insert_with(|| {
            let scopes = self.body.iter().filter_map(|(_, inst)| match inst.op {
                Op::Fence(scope, Order::Both, Fenced::All) => Some(scope),
                _ => None,
            });
            scopes.max_by_key(|&scope| scope as u8).unwrap_or(Scope::Wave)
        });
        self.emit(s_barrier, &[]);
        self.invalidate(reach);
    }

    pub(super) fn fence(&mut self, at: Value, scope: Scope, order: Order, fenced: Fenced) {
        let is_alone = self.info.waves() == 1;
        // One wave's own accesses stay in order.
        if scope == Scope::Wave || (is_alone && scope == Scope::Workgroup) {
            return;
        }
        // An acquire must first have seen its own load return.
        self.emit(release.with((fenced == Fenced::All).into()).flagged(flag::EFFECT), &[]);
        let barrier_does_it = order == Order::Both && !is_alone && self.barrier_follows(at);
        if order != Order::Release && fenced == Fenced::All && !barrier_does_it {
            self.invalidate(scope);
        }
    }

    fn barrier_follows(&self, fence: Value) -> bool {
        const WINDOW: usize = 8;
        let is_passed = |inst: &&Inst| inst.is_pure() || matches!(inst.op, Op::Nop | Op::Fence(..));
        let mut later = fence.until(self.body.end()).take(WINDOW).map(|at| &self.body[at]);
        later.find(|inst| !is_passed(inst)).is_some_and(|inst| inst.op == Op::Barrier)
    }

    fn invalidate(&mut self, scope: Scope) {
        let caches: &[_] = match scope {
            Scope::Wave => &[],
            Scope::Workgroup => &[gl0_inv],
            Scope::Device => &[gl1_inv, gl0_inv],
        };
        caches.iter().for_each(|op| self.emit(op.with(0).flagged(flag::EFFECT), &[OFF; 5]));
    }
}
