//! How to run.

use crate::Hazard;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// The most instructions that one group of waves may execute.
    pub step_limit: u64,
    /// With 0, waves take long turns in order. Any other seed gives short turns in a random order.
    pub wave_order_seed: u64,
    /// 0 rounds transcendental results to nearest. -1 and 1 push inexact ones down or up, within 1 ULP.
    pub transcendental_bias: i32,
    /// Also faults on what a shader's own source can cause: reading memory that it never wrote or a lane that is off,
    /// LDS access out of range, and data races. For shaders that are known to do none of that.
    pub check_undefined: bool,
    /// Host threads that share a dispatch's workgroups.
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
            check_undefined: false,
            threads: 1,
            waived_hazards: &[],
        }
    }
}
