//! Reading, saving and loading compiled code.

use crate::arguments::{borrow, c_array, hand_out, invalid, items, release, size_tagged, write, write_tagged};
use crate::library::target_number;
use crate::request::{numbered_stage, stage_number};
use crate::status::{guard, wj_status};
use std::ffi::{c_char, c_void};
use wavejit_runtime::{Binary, Error, ErrorKind, Register, Statistics};

/// A compiled shader or graphics pipeline. It never changes. Queries describe its first stage.
pub struct wj_binary(pub(crate) Binary);

/// One of an AMD GPU's context registers.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct wj_register {
    /// In bytes, as AMD's register reference gives it.
    pub address: u32,
    pub value: u32,
}
const _: () = assert!(size_of::<wj_register>() == size_of::<Register>());

/// The fragment shader must run for each sample.
pub const WJ_BINARY_PER_SAMPLE: u32 = 1;
/// This stage or the next lacks a prolog or an epilog, and cannot run before `wj_link`.
pub const WJ_BINARY_NEEDS_LINK: u32 = 2;
/// x86-64 fragment code tests and writes depth before the shader runs. A quad that is sure to fail may be left out,
/// unless it would change the stencil.
pub const WJ_BINARY_TESTS_EARLY: u32 = 4;
/// Besides, a sample that passes replaces what the code writes, and has no other effect. So a quad that a later one of the
/// same draw will hide may be left out too, unless samples are counted.
pub const WJ_BINARY_OPAQUE: u32 = 8;

/// The pointers last as long as the handle.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_binary_info {
    pub struct_size: usize,
    /// Position-independent code, entered at its first byte, and then its constant tables. On a GPU, upload both
    /// together to an address aligned to 256.
    pub code: *const u8,
    /// gfx1100 with a root block: its address goes in s[0:1], and these of its dwords go in s2, s3 and on. A
    /// vertex wave takes it in s[8:9], its descriptor table's address in s[10:11], and these from s12.
    pub root_copies: *const u16,
    pub root_copy_count: u32,
    pub code_bytes: u32,
    pub constant_bytes: u32,
    /// A `WJ_TARGET_*`.
    pub target: u32,
    pub subgroup_size: u32,
    pub workgroup_size: [u32; 3],
    /// Workgroup memory (LDS).
    pub shared_bytes: u32,
    /// Private memory and spills, per lane.
    pub scratch_bytes: u32,
    /// gfx1100: COMPUTE_PGM_RSRC1 to 3, or the stage's SPI_SHADER_PGM_RSRC1, 2 and 4.
    pub rsrc: [u32; 3],
    pub statistic_count: u32,
    /// gfx1100: the SGPR of the workgroup id's x, which y, z and TG_SIZE follow. It is RSRC2's USER_SGPR, which in
    /// wave32 can be more than the layout's `user_sgprs`: the chip needs 16 SGPRs to start a wave32 correctly.
    pub workgroup_id_sgpr: u32,
    /// A `WJ_STAGE_*`.
    pub stage: u32,
    /// gfx1100, vertex and fragment: the other registers that a driver must program for this code.
    pub registers: *const wj_register,
    pub register_count: u32,
    /// `WJ_BINARY_*`.
    pub flags: u32,
}

/// A static count, with RADV's name and meaning.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_statistic {
    pub struct_size: usize,
    pub value: u64,
    pub name: [c_char; 64],
    pub description: [c_char; 256],
}
size_tagged!(wj_binary_info since workgroup_id_sgpr, wj_statistic);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_query(binary: *const wj_binary, info: *mut wj_binary_info) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let binary = &unsafe { borrow(binary, "binary") }?.0;
        let metadata = binary.metadata();
        let found = wj_binary_info {
            struct_size: 0,
            code: binary.try_bytes()?.as_ptr(),
            root_copies: metadata.root_copies.as_ptr(),
            root_copy_count: metadata.root_copies.len() as u32,
            code_bytes: metadata.code_bytes,
            constant_bytes: metadata.constant_bytes,
            target: target_number(metadata.target),
            subgroup_size: metadata.wave_size,
            workgroup_size: metadata.workgroup_size,
            shared_bytes: metadata.shared_bytes,
            scratch_bytes: metadata.scratch_bytes,
            rsrc: metadata.rsrc,
            workgroup_id_sgpr: metadata.rsrc[1] >> 1 & 0x1f,
            stage: stage_number(metadata.stage),
            registers: metadata.registers.as_ptr().cast(),
            register_count: metadata.registers.len() as u32,
            flags: u32::from(metadata.per_sample) * WJ_BINARY_PER_SAMPLE
                + u32::from(binary.needs_link()) * WJ_BINARY_NEEDS_LINK
                + u32::from(metadata.tests_early) * WJ_BINARY_TESTS_EARLY
                + u32::from(metadata.is_opaque) * WJ_BINARY_OPAQUE,
            statistic_count: Statistics::NAMES.len() as u32,
        };
        // SAFETY: the header's contract.
        unsafe { write_tagged(info, found, "info") }
    })
}

/// Makes a handle to the binary's `WJ_STAGE_*`, without copying the code, or gives `WJ_NOT_FOUND`. On x86-64, a
/// pipeline with no fragment shader still has a fragment stage, which tests depth and stencil.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_stage(
    binary: *const wj_binary,
    stage: u32,
    found: *mut *mut wj_binary,
) -> wj_status {
    let find = || {
        let stage = numbered_stage(stage)?;
        let missing = || Error::new(ErrorKind::NotFound, format!("the binary has no {} stage", stage.name()));
        // SAFETY: the header's contract.
        unsafe { borrow(binary, "binary") }?.0.stage(stage).cloned().map(wj_binary).ok_or_else(missing)
    };
    // SAFETY: the header's contract.
    guard(|| unsafe { hand_out(found, "found", find) })
}

/// `index` is below the binary's `statistic_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_statistic(
    binary: *const wj_binary,
    index: u32,
    statistic: *mut wj_statistic,
) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let values = unsafe { borrow(binary, "binary") }?.0.statistics().iter();
        let found = Statistics::NAMES.iter().zip(values).nth(index as usize);
        let ((name, description), (_, value)) =
            found.ok_or_else(|| invalid(format!("there is no statistic {index}")))?;
        let found = wj_statistic { struct_size: 0, value, name: c_array(name), description: c_array(description) };
        // SAFETY: the header's contract.
        unsafe { write_tagged(statistic, found, "statistic") }
    })
}

/// Sets `*bytes` to the size of the serialized binary. Unless `data` is null, `*bytes` must first be the room
/// there, and enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_serialize(
    binary: *const wj_binary,
    data: *mut c_void,
    bytes: *mut usize,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let serialized = borrow(binary, "binary")?.0.try_serialize()?;
        let room = if data.is_null() { None } else { Some(*borrow(bytes, "bytes")?) };
        write(bytes, &[serialized.len()], "bytes")?;
        match room {
            None => Ok(()),
            Some(room) if room >= serialized.len() => write(data, &serialized, "data"),
            Some(room) => Err(invalid(format!("the binary needs {} bytes, not {room}", serialized.len()))),
        }
    })
}

/// Gives `WJ_BAD_DATA` for data that is damaged or from another compiler. The checksum is no signature: the data
/// holds code, so it must come from where code may.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_load(data: *const c_void, bytes: usize, binary: *mut *mut wj_binary) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        hand_out(binary, "binary", || Binary::deserialize(items(data.cast(), bytes, "data")?).map(wj_binary))
    })
}

/// Makes another handle to the same binary, without copying the code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_share(binary: *const wj_binary, shared: *mut *mut wj_binary) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { hand_out(shared, "shared", || Ok(wj_binary(borrow(binary, "binary")?.0.clone()))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_release(binary: *mut wj_binary) {
    // SAFETY: the header's contract.
    unsafe { release(binary) }
}
