//! What the library can compile for.

use super::output;
use crate::error::{Error, Result};
use ash::vk;
use std::ffi::CString;
use std::ops::RangeInclusive;
use wavejit::*;
use wavejit_sim::Chip;

#[derive(Clone, Copy)]
pub struct Target {
    info: wj_target_info,
    /// What to simulate, unless the code is native.
    pub chip: Option<Chip>,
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
