//! What sets one RDNA3 chip apart from the others, as LLVM's AMDGPU target and Mesa state it.

pub struct Chip {
    /// In wave32 registers; a wave64 register counts twice.
    pub vgprs_per_simd: u32,
    pub vgpr_granule: u32,
    /// It starts a compute wave32 wrongly unless that is given at least 16 SGPRs.
    pub needs_16_sgprs: bool,
    /// A VALU can read a transcendental's result too early.
    pub has_trans_hazard: bool,
    pub needs_export_priority: bool,
}

impl Chip {
    pub const GFX1100: Self = Self::row(1536, 24, [true, true, false]);

    const fn row(vgprs_per_simd: u32, vgpr_granule: u32, bugs: [bool; 3]) -> Self {
        let [needs_16_sgprs, has_trans_hazard, needs_export_priority] = bugs;
        Self { vgprs_per_simd, vgpr_granule, needs_16_sgprs, has_trans_hazard, needs_export_priority }
    }
}
