//! What modules for a target may declare.

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Features {
    /// SPIR-V's numbers, in ascending order.
    pub capabilities: Vec<u32>,
    pub extensions: Vec<&'static str>,
    /// For floats of 16, 32 and 64 bits.
    pub float_controls: [FloatControls; 3],
    /// Whether the denormal mode of 32 bits may differ from that of the other widths.
    pub independent_denormals: bool,
}

/// The execution modes of `SPV_KHR_float_controls` that one width can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatControls {
    pub denorm_preserve: bool,
    pub denorm_flush_to_zero: bool,
    pub signed_zero_inf_nan_preserve: bool,
    pub rounding_mode_rte: bool,
    pub rounding_mode_rtz: bool,
}
