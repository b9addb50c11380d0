//! What this build is, and what it can compile for.

use crate::arguments::{c_string, invalid, size_tagged, write, write_tagged};
use crate::status::{guard, wj_status};
use std::ffi::{CString, c_char};
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use wavejit_runtime::guest::Section;
use wavejit_runtime::{Features, FloatControls, IDENTITY, Result, Target, can_run, features, find_target};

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

/// The execution modes of `SPV_KHR_float_controls`.
pub const WJ_FLOAT_DENORM_PRESERVE: u32 = 1;
pub const WJ_FLOAT_DENORM_FLUSH_TO_ZERO: u32 = 2;
pub const WJ_FLOAT_SIGNED_ZERO_INF_NAN_PRESERVE: u32 = 4;
pub const WJ_FLOAT_ROUNDING_MODE_RTE: u32 = 8;
pub const WJ_FLOAT_ROUNDING_MODE_RTZ: u32 = 16;

/// The pointers last as long as the process.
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
    /// SPIR-V's numbers of the capabilities that modules may use, in ascending order.
    pub capabilities: *const u32,
    pub capability_count: usize,
    /// The names of the SPIR-V extensions that they may use.
    pub extensions: *const *const c_char,
    pub extension_count: usize,
    /// `WJ_FLOAT_*`, for floats of 16, 32 and 64 bits.
    pub float_controls: [u32; 3],
    /// A `VkShaderFloatControlsIndependence`. All widths share one rounding mode.
    pub denorm_independence: u32,
}
size_tagged!(wj_target_info since capabilities);

// SAFETY: what it points to never changes, and is never freed.
unsafe impl Send for wj_target_info {}
// SAFETY: likewise.
unsafe impl Sync for wj_target_info {}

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
        let (sizes, lists) = (target.wave_sizes(), Lists::of(target));
        let found = wj_target_info {
            target: target_number(target),
            default_subgroup_size: target.default_wave_size(),
            min_subgroup_size: sizes[0],
            max_subgroup_size: sizes[sizes.len() - 1],
            can_dispatch: can_run(target),
            capabilities: lists.features.capabilities.as_ptr(),
            capability_count: lists.features.capabilities.len(),
            extensions: lists.extension_pointers.as_ptr().cast(),
            extension_count: lists.extensions.len(),
            float_controls: lists.features.float_controls.map(float_flags),
            denorm_independence: if lists.features.independent_denormals { ONLY_32_BITS } else { NO_INDEPENDENCE },
            ..Default::default()
        };
        // SAFETY: the header's contract.
        unsafe { write_tagged(info, found, "info") }
    })
}

const ONLY_32_BITS: u32 = 0;
const NO_INDEPENDENCE: u32 = 2;

fn float_flags(controls: FloatControls) -> u32 {
    u32::from(controls.denorm_preserve) * WJ_FLOAT_DENORM_PRESERVE
        + u32::from(controls.denorm_flush_to_zero) * WJ_FLOAT_DENORM_FLUSH_TO_ZERO
        + u32::from(controls.signed_zero_inf_nan_preserve) * WJ_FLOAT_SIGNED_ZERO_INF_NAN_PRESERVE
        + u32::from(controls.rounding_mode_rte) * WJ_FLOAT_ROUNDING_MODE_RTE
        + u32::from(controls.rounding_mode_rtz) * WJ_FLOAT_ROUNDING_MODE_RTZ
}

/// What a `wj_target_info` points to.
struct Lists {
    features: Features,
    extensions: Vec<CString>,
    /// Never changed: they are atomic only so that threads may share them.
    extension_pointers: Vec<AtomicPtr<c_char>>,
}

impl Lists {
    fn of(target: Target) -> &'static Self {
        static BY_TARGET: [OnceLock<Lists>; Target::ALL.len()] = [const { OnceLock::new() }; Target::ALL.len()];
        let _no_fork = Section::enter();
        BY_TARGET[target as usize].get_or_init(|| {
            let features = features(target);
            let extensions: Vec<_> = features.extensions.iter().flat_map(|&name| CString::new(name)).collect();
            let extension_pointers = extensions.iter().map(|name| name.as_ptr().cast_mut().into()).collect();
            Self { features, extensions, extension_pointers }
        })
    }
}

/// The numbers follow the order of `Target`.
pub(crate) fn target_number(target: Target) -> u32 {
    target as u32 + WJ_TARGET_GFX1100
}

pub(crate) fn numbered_target(number: u32) -> Result<Target> {
    let target = Target::ALL.iter().copied().find(|&target| target_number(target) == number);
    target.ok_or_else(|| invalid(format!("`target` is {number}, which is no WJ_TARGET_*")))
}
