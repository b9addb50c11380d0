//! How the chips of the RDNA3 family differ.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    name: &'static str,
    /// Wave32 VGPRs in a SIMD. They are allocated in 64 blocks.
    vgprs: u32,
    /// A wave32 compute wave with fewer than 16 user and system SGPRs starts with wrong ones.
    pub(crate) needs_16_sgprs: bool,
    /// RDNA3.5 lacks the trans use and mad forwarding hazards, and has that of export priority. It also has
    /// scalar floats, and lets DPP take a scalar second source.
    pub(crate) is_rdna3_5: bool,
}

impl Chip {
    pub const GFX1100: Self = Self::ALL[0];

    const ALL: [Self; 6] = [
        Self { name: "gfx1100", vgprs: 1536, needs_16_sgprs: true, is_rdna3_5: false },
        Self { name: "gfx1101", vgprs: 1536, needs_16_sgprs: false, is_rdna3_5: false },
        Self { name: "gfx1102", vgprs: 1024, needs_16_sgprs: true, is_rdna3_5: false },
        Self { name: "gfx1103", vgprs: 1024, needs_16_sgprs: false, is_rdna3_5: false },
        Self { name: "gfx1150", vgprs: 1024, needs_16_sgprs: false, is_rdna3_5: true },
        Self { name: "gfx1151", vgprs: 1536, needs_16_sgprs: false, is_rdna3_5: true },
    ];

    /// The chip of a target such as `gfx1101` or `gfx1101-wave64`.
    pub fn named(target: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|chip| chip.name == target.strip_suffix("-wave64").unwrap_or(target))
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// How many waves fit in a SIMD's register file. A wave64 VGPR counts twice.
    pub(crate) fn waves_per_simd(self, vgprs: u32) -> u32 {
        self.vgprs / vgprs.next_multiple_of(self.vgprs / 64)
    }
}
