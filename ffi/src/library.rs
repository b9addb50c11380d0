//! What this build is, and what it can compile for.

use crate::arguments::{c_string, invalid, size_tagged, write, write_tagged};
use crate::status::{guard, wj_status};
use std::ffi::c_char;
use wavejit_runtime::{IDENTITY, Result, Target, can_run, find_target};

/// The version of this header: major << 16 | minor << 8 | patch.
pub const WJ_VERSION: u32 = 0x0000_0100;

/// The size of a key, a module's digest and the compiler's identity.
pub const WJ_HASH_BYTES: usize = 32;

pub const WJ_TARGET_GFX1100: u32 = 1;
pub const WJ_TARGET_GFX1100_WAVE64: u32 = 2;
pub const WJ_TARGET_AVX512: u32 = 3;
pub const WJ_TARGET_AVX2: u32 = 4;
pub const WJ_TARGET_GFX1101: u32 = 5;
pub const WJ_TARGET_GFX1101_WAVE64: u32 = 6;
pub const WJ_TARGET_GFX1102: u32 = 7;
pub const WJ_TARGET_GFX1102_WAVE64: u32 = 8;
pub const WJ_TARGET_GFX1103: u32 = 9;
pub const WJ_TARGET_GFX1103_WAVE64: u32 = 10;
pub const WJ_TARGET_GFX1150: u32 = 11;
pub const WJ_TARGET_GFX1150_WAVE64: u32 = 12;
pub const WJ_TARGET_GFX1151: u32 = 13;
pub const WJ_TARGET_GFX1151_WAVE64: u32 = 14;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_target_info {
    pub struct_size: usize,
    /// A `WJ_TARGET_*`.
    pub target: u32,
    pub default_subgroup_size: u32,
    /// A request may require any power of two from this to the maximum.
    pub min_subgroup_size: u32,
    pub max_subgroup_size: u32,
    /// Whether `wj_dispatch` can run this target's code on this CPU.
    pub can_dispatch: bool,
    pub reserved: [u8; 7],
}
size_tagged!(wj_target_info);

/// The `WJ_VERSION` of the library, which must be at least the header's.
#[unsafe(no_mangle)]
pub extern "C" fn wj_version() -> u32 {
    WJ_VERSION
}

/// Writes `WJ_HASH_BYTES` that differ between any two compilers: the stuff of a `pipelineCacheUUID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_compiler_identity(identity: *mut u8) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { write(identity, &IDENTITY, "identity") })
}

/// Describes a target by its name, such as `gfx1100-wave64`. `host` is the better of `avx512` and `avx2` for this CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_target_query(name: *const c_char, info: *mut wj_target_info) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let name = unsafe { c_string(name) }.ok_or_else(|| invalid("`name` is null"))?;
        let target = find_target(&name.to_string_lossy())?;
        let sizes = target.wave_sizes();
        let found = wj_target_info {
            target: target_number(target),
            default_subgroup_size: target.default_wave_size(),
            min_subgroup_size: sizes[0],
            max_subgroup_size: sizes[sizes.len() - 1],
            can_dispatch: can_run(target),
            ..Default::default()
        };
        // SAFETY: the header's contract.
        unsafe { write_tagged(info, found, "info") }
    })
}

/// The numbers follow the order of `Target`.
pub(crate) fn target_number(target: Target) -> u32 {
    target as u32 + WJ_TARGET_GFX1100
}

pub(crate) fn numbered_target(number: u32) -> Result<Target> {
    let target = Target::ALL.iter().copied().find(|&target| target_number(target) == number);
    target.ok_or_else(|| invalid(format!("`target` is {number}, which is no WJ_TARGET_*")))
}
