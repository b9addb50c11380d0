//! Modules, and requests to compile them.

use crate::arguments::{borrow, c_string, hand_out, invalid, items, known_flags, release, size_tagged, tagged, write};
use crate::graphics::{read_state, wj_pipeline_state};
use crate::layout::{read_layout, wj_layout};
use crate::library::numbered_target;
use crate::status::{guard, wj_status};
use std::ffi::{CStr, c_char, c_void};
use wavejit_runtime::guest::memory;
use wavejit_runtime::{Error, ErrorKind, Module, Options, Request, Result, Robustness, SpecValue, Stage};

/// A SPIR-V binary, or only its digest.
pub struct wj_module(pub(crate) Module);

pub const WJ_STAGE_COMPUTE: u32 = 0;
pub const WJ_STAGE_VERTEX: u32 = 1;
pub const WJ_STAGE_FRAGMENT: u32 = 2;

/// Accesses of these classes are safe out of bounds, with robustness2's results, null descriptors included.
pub const WJ_ROBUST_STORAGE_BUFFERS: u32 = 1;
pub const WJ_ROBUST_UNIFORM_BUFFERS: u32 = 2;
pub const WJ_ROBUST_IMAGES: u32 = 4;

/// Vulkan's two subgroup flags. Every binary keeps both promises, so they change neither code nor key.
pub const WJ_REQUEST_ALLOW_VARYING_SUBGROUP_SIZE: u32 = 1;
pub const WJ_REQUEST_REQUIRE_FULL_SUBGROUPS: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_spec_value {
    pub id: u32,
    /// The constant's bytes, as a little-endian number extended with zeros.
    pub bits: u64,
}

/// A compute shader, or the first stage of a graphics pipeline. A pipeline has one key, one job and one binary.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_request {
    pub struct_size: usize,
    pub module: *const wj_module,
    /// Null takes the module's only entry point for the stage.
    pub entry: *const c_char,
    /// In any order. Ids that the module lacks are ignored.
    pub specialization: *const wj_spec_value,
    pub specialization_count: usize,
    /// Null packs the bindings that the module declares, in ascending order, behind a `wj_root_block`.
    pub layout: *const wj_layout,
    /// A `WJ_TARGET_*`.
    pub target: u32,
    /// A `WJ_STAGE_*`.
    pub stage: u32,
    /// 0 is the target's default.
    pub required_subgroup_size: u32,
    /// `WJ_ROBUST_*`.
    pub robustness: u32,
    /// `WJ_REQUEST_*`.
    pub flags: u32,
    pub reserved: u32,
    /// For a vertex stage: the fragment stage to link it with, if there is one. That has its own layout, subgroup
    /// size and so on, and neither `next_stage` nor `state`.
    pub next_stage: *const wj_request,
    /// For graphics. With null, attributes and attachments have the 32-bit format of their type.
    pub state: *const wj_pipeline_state,
    /// Optional passes to turn off, separated by commas, as in `WAVEJIT_DISABLE`. May be null.
    pub disabled_passes: *const c_char,
}
size_tagged!(wj_request since next_stage);

/// Copies a SPIR-V binary of either byte order. It is hashed and checked only when that is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_module_create(
    spirv: *const c_void,
    bytes: usize,
    module: *mut *mut wj_module,
) -> wj_status {
    let copy = || {
        // SAFETY: the header's contract.
        let spirv = unsafe { items(spirv.cast::<u8>(), bytes, "spirv") }?;
        Ok(wj_module(Module::new(memory::copied(spirv)?)))
    };
    // SAFETY: the header's contract.
    guard(|| unsafe { hand_out(module, "module", copy) })
}

/// Stands for the module with these `WJ_HASH_BYTES`. Its requests have the same keys, and end in `WJ_NOT_FOUND`
/// where they would need a compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_module_from_digest(digest: *const u8, module: *mut *mut wj_module) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        hand_out(module, "module", || Ok(wj_module(Module::from_digest(*borrow(digest.cast(), "digest")?))))
    })
}

/// Writes `WJ_HASH_BYTES`: the BLAKE3 hash of the SPIR-V, in this release and all later ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_module_digest(module: *const wj_module, digest: *mut u8) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { write(digest, &borrow(module, "module")?.0.digest(), "digest") })
}

/// Jobs that use the module keep it alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_module_release(module: *mut wj_module) {
    // SAFETY: the header's contract.
    unsafe { release(module) }
}

/// By `WJ_STAGE_*`.
const STAGES: [Stage; 3] = [Stage::Compute, Stage::Vertex, Stage::Fragment];

pub(crate) fn numbered_stage(number: u32) -> Result<Stage> {
    let unsupported = || Error::new(ErrorKind::Unsupported, format!("stage {number} is not supported"));
    STAGES.get(number as usize).copied().ok_or_else(unsupported)
}

pub(crate) fn stage_number(stage: Stage) -> u32 {
    STAGES.iter().take_while(|&&other| other != stage).count() as u32
}

pub(crate) fn robustness_flags(robust: Robustness) -> u32 {
    u32::from(robust.storage_buffers) * WJ_ROBUST_STORAGE_BUFFERS
        + u32::from(robust.uniform_buffers) * WJ_ROBUST_UNIFORM_BUFFERS
        + u32::from(robust.images) * WJ_ROBUST_IMAGES
}

pub(crate) unsafe fn read_request(request: *const wj_request) -> Result<Request> {
    // SAFETY: the header's contract.
    unsafe {
        let given = tagged(request, "request")?;
        let (stage, first) = (numbered_stage(given.stage)?, read_stage(&given)?);
        let state = (!given.state.is_null()).then(|| read_state(given.state)).transpose()?;
        let next = (!given.next_stage.is_null()).then(|| read_next_stage(given.next_stage)).transpose()?;
        match (stage, next, &state) {
            (Stage::Vertex, next, _) => Request::graphics(Some(first), next, state.as_ref()),
            (_, Some(_), _) => Err(invalid(format!("a {} stage can have no `next_stage`", stage.name()))),
            (Stage::Fragment, ..) => Request::graphics(None, Some(first), state.as_ref()),
            (.., Some(_)) => Err(invalid("a compute stage can have no `state`")),
            _ => Ok(first),
        }
    }
}

unsafe fn read_next_stage(request: *const wj_request) -> Result<Request> {
    // SAFETY: the header's contract.
    let given = unsafe { tagged(request, "next_stage") }?;
    if numbered_stage(given.stage)? != Stage::Fragment || !given.next_stage.is_null() || !given.state.is_null() {
        return Err(invalid("`next_stage` must be a fragment stage, with no `next_stage` or `state` of its own"));
    }
    // SAFETY: likewise.
    unsafe { read_stage(&given) }
}

unsafe fn read_stage(given: &wj_request) -> Result<Request> {
    // SAFETY: the header's contract.
    let (module, entry, specialization, layout, options) = unsafe {
        let specialization = items(given.specialization, given.specialization_count, "specialization")?;
        let layout = (!given.layout.is_null()).then(|| read_layout(given.layout));
        (
            borrow(given.module, "module")?,
            c_string(given.entry),
            specialization,
            layout.transpose()?,
            read_options(given)?,
        )
    };

    // For the copy, for sorting it, and for the bytes that make its key.
    let binding_bytes = layout.as_ref().map_or(0, |layout| size_of_val(&layout.bindings[..]));
    memory::ensure(4 * (size_of_val(specialization) + binding_bytes + entry.map_or(0, CStr::count_bytes)))?;
    let mut request = Request::new(module.0.clone(), options.target);
    let entry = entry.map(|entry| entry.to_str().map_err(|_| invalid("`entry` is not UTF-8")));
    request.entry = entry.transpose()?.map(str::to_owned);
    request.specialization = specialization.iter().map(|&wj_spec_value { id, bits }| SpecValue { id, bits }).collect();
    (request.layout, request.options) = (layout, options);
    Ok(request)
}

pub(crate) unsafe fn read_options(given: &wj_request) -> Result<Options> {
    known_flags(given.flags, WJ_REQUEST_ALLOW_VARYING_SUBGROUP_SIZE | WJ_REQUEST_REQUIRE_FULL_SUBGROUPS, "flags")?;
    known_flags(
        given.robustness,
        WJ_ROBUST_STORAGE_BUFFERS | WJ_ROBUST_UNIFORM_BUFFERS | WJ_ROBUST_IMAGES,
        "robustness",
    )?;
    known_flags(given.reserved, 0, "reserved")?;
    let mut options = Options::new(numbered_target(given.target)?);
    // SAFETY: the header's contract.
    let disabled = unsafe { c_string(given.disabled_passes) };
    options.disabled = disabled.map_or(Ok(Default::default()), |names| names.to_string_lossy().parse())?;
    options.subgroup.required_size = Some(given.required_subgroup_size).filter(|&size| size != 0);
    options.robustness.storage_buffers = given.robustness & WJ_ROBUST_STORAGE_BUFFERS != 0;
    options.robustness.uniform_buffers = given.robustness & WJ_ROBUST_UNIFORM_BUFFERS != 0;
    options.robustness.images = given.robustness & WJ_ROBUST_IMAGES != 0;
    Ok(options)
}
