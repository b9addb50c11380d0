//! What sets one RDNA3 chip apart from the others, as LLVM's AMDGPU target and Mesa state it.

use crate::Target;

pub struct Chip {
    name: &'static str,
    /// In wave32 registers; a wave64 register counts twice.
    pub vgprs_per_simd: u32,
    pub vgpr_granule: u32,
    /// It starts a compute wave32 wrongly unless that is given at least 16 SGPRs.
    pub needs_16_sgprs: bool,
    /// A VALU can read a transcendental's result too early.
    pub has_trans_hazard: bool,
    pub needs_export_priority: bool,
}

#[rustfmt::skip]
const CHIPS: [Chip; 6] = [
    //        name       VGPRs granule  16 SGPRs  trans  priority
    Chip::new("gfx1100", 1536, 24,      [true,    true,  false]),
    Chip::new("gfx1101", 1536, 24,      [false,   true,  false]),
    Chip::new("gfx1102", 1024, 16,      [true,    true,  false]),
    Chip::new("gfx1103", 1024, 16,      [false,   true,  false]),
    Chip::new("gfx1150", 1024, 16,      [false,   false, true]),
    Chip::new("gfx1151", 1536, 24,      [false,   false, true]),
];

impl Chip {
    const fn new(name: &'static str, vgprs_per_simd: u32, vgpr_granule: u32, bugs: [bool; 3]) -> Self {
        let [needs_16_sgprs, has_trans_hazard, needs_export_priority] = bugs;
        Self { name, vgprs_per_simd, vgpr_granule, needs_16_sgprs, has_trans_hazard, needs_export_priority }
    }

    pub fn of(target: Target) -> &'static Self {
        CHIPS.iter().find(|chip| chip.name == target.chip()).expect("every GPU target has a row")
    }
}
