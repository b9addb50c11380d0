//! What the library can compile for.

use super::output;
use crate::error::{Error, Result};
use ash::vk;
use std::ffi::CString;
use std::ops::RangeInclusive;
use std::slice;
use wavejit::*;
use wavejit_sim::Chip;

#[derive(Clone, Copy)]
pub struct Target {
    info: wj_target_info,
    /// What to simulate, unless the code is native.
    pub chip: Option<Chip>,
}

// SAFETY: the lists that the description points to never change, and are never freed.
unsafe impl Send for Target {}
// SAFETY: likewise.
unsafe impl Sync for Target {}

/// The modes that one width of float can have.
pub struct FloatControls {
    pub keeps_specials: bool,
    pub keeps_denormals: bool,
    pub flushes_denormals: bool,
    pub rounds_to_even: bool,
    pub rounds_to_zero: bool,
}

impl Target {
    pub fn named(name: &str) -> Result<Self> {
        let chip = Chip::named(name);
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: both pointers come from live values.
        let info = output(|info| unsafe { wj_target_query(name.as_ptr(), info) });
        info.map(|info| Self { info, chip })
            .map_err(|error: Error| error.within("there is no device for WAVEJIT_TARGET"))
    }

    pub fn id(self) -> u32 {
        self.info.target
    }

    pub fn name(self) -> String {
        match self.chip {
            Some(chip) if self.default_subgroup_size() == 64 => format!("{}-wave64", chip.name()),
            Some(chip) => chip.name().into(),
            None if self.id() == WJ_TARGET_AVX512 => "avx512".into(),
            None => "avx2".into(),
        }
    }

    pub fn is_simulated(self) -> bool {
        self.chip.is_some()
    }

    pub fn has(self, capability: spirv::Capability) -> bool {
        // SAFETY: the header gives the list's length.
        unsafe { slice::from_raw_parts(self.info.capabilities, self.info.capability_count) }
            .contains(&(capability as u32))
    }

    /// For 16, 32 and 64 bits.
    pub fn float_controls(self) -> [FloatControls; 3] {
        self.info.float_controls.map(|modes| FloatControls {
            keeps_specials: modes & WJ_FLOAT_SIGNED_ZERO_INF_NAN_PRESERVE != 0,
            keeps_denormals: modes & WJ_FLOAT_DENORM_PRESERVE != 0,
            flushes_denormals: modes & WJ_FLOAT_DENORM_FLUSH_TO_ZERO != 0,
            rounds_to_even: modes & WJ_FLOAT_ROUNDING_MODE_RTE != 0,
            rounds_to_zero: modes & WJ_FLOAT_ROUNDING_MODE_RTZ != 0,
        })
    }

    pub fn denormal_independence(self) -> vk::ShaderFloatControlsIndependence {
        vk::ShaderFloatControlsIndependence::from_raw(self.info.denorm_independence as i32)
    }

    pub fn default_subgroup_size(self) -> u32 {
        self.info.default_subgroup_size
    }

    pub fn subgroup_sizes(self) -> RangeInclusive<u32> {
        self.info.min_subgroup_size..=self.info.max_subgroup_size
    }
}

/// Differs between any two compilers.
pub fn compiler_uuid() -> [u8; vk::UUID_SIZE] {
    let mut identity = [0; WJ_HASH_BYTES];
    // SAFETY: `identity` has the room that the header asks for, so the call cannot fail either.
    unsafe { wj_compiler_identity(identity.as_mut_ptr()) };
    std::array::from_fn(|index| identity[index])
}
