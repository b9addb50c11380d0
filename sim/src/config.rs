//! What to run, and how.

use crate::Hazard;

/// One launch of a program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch<'a> {
    /// Values for s0 and on. User SGPRs that RSRC2 counts beyond these start as poison.
    pub user_sgprs: &'a [u32],
    /// The id of the first workgroup.
    pub base: [u32; 3],
    /// Workgroups along each axis.
    pub groups: [u32; 3],
}

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The most instructions that one workgroup may execute.
    pub step_limit: u64,
    /// With 0, waves take long turns in order. Any other seed gives short turns in a random order.
    pub wave_order_seed: u64,
    /// 0 rounds transcendental results to nearest. -1 and 1 push inexact ones down or up, within 1 ULP.
    pub transcendental_bias: i32,
    /// Whether to fault on what a sloppy shader also causes: use of values that were never written, LDS access
    /// out of range, and reading global memory that another wave did not release or, with a scalar load, that
    /// the workgroup has written.
    pub check_poison: bool,
    /// Host threads that share the workgroups.
    pub threads: usize,
    /// Rules to waive, for code from compilers that do not follow them.
    pub waived_hazards: &'static [Hazard],
}

impl Default for Config {
    fn default() -> Self {
        Self {
            step_limit: 1 << 32,
            wave_order_seed: 0,
            transcendental_bias: 0,
            check_poison: true,
            threads: 1,
            waived_hazards: &[],
        }
    }
}
