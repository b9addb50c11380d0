//! Discarding a fragment. A terminated lane is demoted, and then leaves like any other.
//!
//! Games take derivatives after `OpKill`, as Direct3D lets them, though Vulkan calls the result
//! undefined. So a killed lane *lingers*: it runs on as a helper, as if its branch had not been taken.
//! The kill may have guarded what follows, so its indices are confined, and it leaves before a loop,
//! a subgroup operation, a physical pointer or a computed descriptor, which may never have been written.

use crate::Stage;
use crate::ir::{Access, Inst, Op, Space, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::refusal::Result;

/// A variable that says whether a lane lingers.
#[derive(Clone, Copy)]
pub struct Killed {
    variable: Value,
    /// No lane lingers before the first kill, nor while the break that dismissed them is in scope.
    dismissed_by: Option<Value>,
}

const FLAG: Access = Access { space: Space::Local, bytes: 4, align: 4 };

impl Translator<'_> {
    pub fn prepare_kills(&mut self) -> Result<()> {
        if self.module.has_kill && self.module.has_derivatives {
            let variable = self.new_local(4)?;
            self.set_killed(variable, Value::FALSE);
            self.interface.killed = Some(Killed { variable, dismissed_by: Some(Value::FALSE) });
        }
        Ok(())
    }

    fn set_killed(&mut self, variable: Value, killed: Value) {
        let store = Inst::new(Op::Store(FLAG), Ty::Void, &[variable, Value::ZERO, killed]);
        self.variables.forwarding.access(self.out, store);
    }

    pub fn demote(&mut self) -> Result<()> {
        self.require_stage(Stage::Fragment, "discarding")?;
        self.out.op(Op::Demote, &[Value::TRUE]);
        Ok(())
    }

    pub fn terminate(&mut self, may_linger: bool) -> Result<()> {
        self.demote()?;
        let killed = self.interface.killed.filter(|_| may_linger && self.variables.forwarding.loops.is_empty());
        if let Some(killed) = killed {
            self.set_killed(killed.variable, Value::TRUE);
            self.interface.killed = Some(Killed { dismissed_by: None, ..killed });
            self.skip_rest_of_arm()?;
        }
        self.out.jump(self.walk.calls[0].region, &[]);
        Ok(())
    }

    #[inline]
    pub fn has_lingering_lanes(&self) -> bool {
        self.interface.killed.is_some_and(|killed| !killed.dismissed_by.is_some_and(|test| self.out.is_visible(test)))
    }

    pub fn dismiss_lingering_lanes(&mut self) {
        let Some(killed) = self.interface.killed.filter(|_| self.has_lingering_lanes()) else { return };
        let lingers = self.out.push(Inst::new(Op::Load(FLAG), Ty::Bool, &[killed.variable, Value::ZERO]));
        self.out.jump_if(lingers, self.walk.calls[0].region, &[]);
        self.interface.killed = Some(Killed { dismissed_by: Some(lingers), ..killed });
    }
}
