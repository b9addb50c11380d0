//! What the library can compile for.

use super::output;
use crate::error::{Error, Result};
use ash::vk;
use std::ffi::CString;
use std::ops::RangeInclusive;
use wavejit::*;

#[derive(Clone, Copy)]
pub struct Target(wj_target_info);

impl Target {
    pub fn named(name: &str) -> Result<Self> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: both pointers come from live values.
        let info = output(|info| unsafe { wj_target_query(name.as_ptr(), info) });
        info.map(Self).map_err(|error: Error| error.within("there is no device for WAVEJIT_TARGET"))
    }

    pub fn id(self) -> u32 {
        self.0.target
    }

    pub fn name(self) -> &'static str {
        match self.0.target {
            WJ_TARGET_GFX1100 => "gfx1100",
            WJ_TARGET_GFX1100_WAVE64 => "gfx1100-wave64",
            WJ_TARGET_AVX512 => "avx512",
            _ => "avx2",
        }
    }

    pub fn is_simulated(self) -> bool {
        !matches!(self.0.target, WJ_TARGET_AVX512 | WJ_TARGET_AVX2)
    }

    pub fn default_subgroup_size(self) -> u32 {
        self.0.default_subgroup_size
    }

    pub fn subgroup_sizes(self) -> RangeInclusive<u32> {
        self.0.min_subgroup_size..=self.0.max_subgroup_size
    }
}

/// Differs between any two compilers.
pub fn compiler_uuid() -> [u8; vk::UUID_SIZE] {
    let mut identity = [0; WJ_HASH_BYTES];
    // SAFETY: `identity` has the room that the header asks for, so the call cannot fail either.
    unsafe { wj_compiler_identity(identity.as_mut_ptr()) };
    std::array::from_fn(|index| identity[index])
}
