//! Irreducible functions: one loop, whose parameter says which block each lane runs next.
//!
//! Every branch goes round the loop, so phis are kept in variables.

use super::walk::Task;
use crate::ir::{Access, Inst, Op, Space, Ty, Value, Values};
use crate::spirv::Translator;
use crate::spirv::refusal::Result;
use crate::support::List;

/// The room that each scalar of a block's phis has in its variable.
const SLOT_BYTES: u32 = 8;

#[derive(Clone, Copy)]
pub struct Dispatch {
    /// The position in the order of the block to run.
    next: Value,
    /// The region that branches leave.
    region: Value,
    /// The variable of the block at position `n` is `variables + n`, with wrapping.
    variables: u32,
}

impl Translator<'_> {
    pub fn start_dispatch(&mut self, function: u32) -> Result<Dispatch> {
        let order = self.plan.functions[function as usize].order.clone();
        let variables = (self.out.info.locals.len() as u32).wrapping_sub(order.start);
        for position in order.clone() {
            let scalars = self.phi_types(self.plan.order[position as usize])?.len() as u32;
            self.new_local(scalars.saturating_mul(SLOT_BYTES))?;
        }
        self.dismiss_lingering_lanes();
        let first = self.out.u32(order.start);
        let opener = self.out.open_loop(&[first]);
        self.variables.forwarding.loops.push(opener);
        let dispatch = Dispatch { next: opener.phi(0), region: self.out.open_block(), variables };
        let entry = self.plan.order[order.start as usize];
        self.walk.tasks.extend([Task::Close, Task::Repeat(entry), Task::Dispatch(dispatch, order.start)]);
        Ok(dispatch)
    }

    fn phi_types(&mut self, block: u32) -> Result<List<Ty>> {
        let mut types = List::new();
        self.for_each_phi(block, |this, phi| {
            types.extend(this.leaves(phi.ty)?.iter().map(|leaf| leaf.scalar.ty()));
            Ok(())
        })?;
        Ok(types)
    }

    /// Translates the block at `position`, for the lanes that are to run it.
    pub fn dispatch(&mut self, dispatch: Dispatch, position: u32) -> Result<()> {
        if position + 1 < self.plan.functions[self.walk.call().function as usize].order.end {
            let here = self.out.u32(position);
            let condition = self.out.equal(dispatch.next, here);
            self.out.open_if(condition);
            self.walk.tasks.extend([Task::Dispatch(dispatch, position + 1), Task::EndGuard]);
        }
        let block = self.plan.order[position as usize];
        let variable = self.out.u32(dispatch.variables.wrapping_add(position));
        let mut values = Values::new();
        for (ty, n) in self.phi_types(block)?.into_iter().zip(0..) {
            let load = Inst::new(Op::Load(slot(ty)), ty, &[variable, Value::ZERO]);
            values.push(self.out.emit(load.with_imm(n * SLOT_BYTES)));
        }
        self.enter(block, values)
    }

    /// A way out of a call that no lane takes. Every block is translated here, even one that uses
    /// what is defined after a call that never returns.
    pub fn feign_return(&mut self, dispatch: Dispatch, call: Value, results: &[Value]) {
        let no_block = self.out.u32(u32::MAX);
        let never = self.out.equal(dispatch.next, no_block);
        self.out.jump_if(never, call, results);
    }

    /// Stores for lanes that do not branch are harmless: any other way to the block stores again.
    pub fn dispatch_to(&mut self, dispatch: Dispatch, condition: Value, block: u32, phi_values: &[Value]) {
        let position = self.plan[block].position;
        let variable = self.out.u32(dispatch.variables.wrapping_add(position));
        for (&value, n) in phi_values.iter().zip(0..) {
            let store = Inst::new(Op::Store(slot(self.out.ty(value))), Ty::Void, &[variable, Value::ZERO, value]);
            self.out.emit(store.with_imm(n * SLOT_BYTES));
        }
        let next = self.out.u32(position);
        self.out.jump_if(condition, dispatch.region, &[next]);
    }
}

fn slot(ty: Ty) -> Access {
    Access::scalar(Space::Local, ty.dwords() as u8 * 4)
}
