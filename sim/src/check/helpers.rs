//! A fragment wave's helper lanes: they must run for derivatives, and must not store.

use crate::exec::{lanes, whole_quads};
use crate::fault::{Result, require, trap};
use crate::inst::{Inst, Op, Reg, RegSet};

#[derive(Default)]
pub struct Helpers {
    /// The lanes that stand for no covered pixel.
    uncovered: u64,
    /// The helpers that have not run yet. No branch of the shader's own can have turned these off.
    idle: u64,
    /// The registers that were written without them.
    stale: RegSet,
}

impl Helpers {
    pub fn new(covered: u64) -> Self {
        Self { uncovered: !covered, idle: whole_quads(covered) & !covered, stale: RegSet::default() }
    }

    #[inline(always)]
    pub fn are_idle(&self) -> bool {
        self.idle != 0
    }

    /// Follows an instruction that ran while some were idle, and left `exec`.
    pub fn follow(&mut self, inst: &Inst, exec: u64) {
        self.idle &= !exec;
        match inst.op {
            Op::Parameter(_) => self.stale.subtract(&inst.uses.written),
            _ => self.stale.add(&inst.uses.written),
        }
    }

    /// The idle lanes of one half of the wave.
    pub fn idle(&self, half: usize) -> u32 {
        (self.idle >> (32 * half)) as u32
    }

    /// Those of them in which `reg` lacks its value.
    pub fn stale(&self, reg: Reg, half: usize) -> u32 {
        if self.stale.contains(reg) { self.idle(half) } else { 0 }
    }

    pub fn check_store(&self, exec: u64) -> Result {
        let helpers = exec & self.uncovered;
        require!(helpers == 0, Helper, "lanes {helpers:#x} write memory, and cover no pixel");
        Ok(())
    }
}

/// Faults if there are `disabled` lanes among those that a derivative reads `reg` from.
pub fn check_derivative(reg: Reg, half: usize, disabled: u32) -> Result {
    match lanes(disabled).next() {
        Some(lane) => trap!(Helper, "it needs {reg} from lane {}, which is disabled", 32 * half + lane),
        None => Ok(()),
    }
}
