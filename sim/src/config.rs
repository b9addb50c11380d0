//! What to run, and how.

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
    /// -1, 0 or 1: the ULPs by which inexact transcendental results are pushed.
    pub transcendental_bias: i32,
    /// Whether to track values that were never written.
    pub check_poison: bool,
    /// Host threads that share the workgroups.
    pub threads: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { step_limit: 1 << 32, wave_order_seed: 0, transcendental_bias: 0, check_poison: true, threads: 1 }
    }
}
