//! What a shader takes of the chip: register budgets, occupancy, and the program registers.

use super::Shader;
use super::arguments::SYSTEM_SGPRS;
use super::chip::Chip;
use super::stage::Plan;
use crate::codegen::regalloc::Usage;
use crate::ir::{Denormals, Info};
use crate::{Error, ErrorKind, Result};

const WAVES_PER_SIMD: u32 = 16;
const SIMDS_PER_WGP: u32 = 4;
const LDS_PER_WGP: u32 = 128 << 10;
const LDS_GRANULE: u32 = 1024;
const MAX_VGPRS: u32 = 256;
const SCRATCH_GRANULE: u32 = 256;
/// A wave's share of scratch is a 15-bit count of granules.
const MAX_SCRATCH: u32 = ((1 << 15) - 1) * SCRATCH_GRANULE;

pub struct Taken {
    pub scalars: Usage,
    pub vectors: Usage,
    /// For one lane.
    pub scratch_bytes: u32,
    /// Without padding.
    pub code_size: u32,
}

fn scale(info: &Info) -> u32 {
    info.wave_size / 32
}

/// The most VGPRs with which a whole workgroup still fits on one WGP.
pub fn vgpr_limit(chip: &Chip, info: &Info) -> u32 {
    let share = chip.vgprs_per_simd / info.waves().div_ceil(SIMDS_PER_WGP);
    (share / chip.vgpr_granule * chip.vgpr_granule / scale(info)).min(MAX_VGPRS)
}

/// In a wave32.
pub fn vgprs_at_full_occupancy(chip: &Chip) -> u32 {
    chip.vgprs_per_simd / WAVES_PER_SIMD
}

pub fn allocated_vgprs(chip: &Chip, info: &Info, used: u32) -> u32 {
    used.max(1).next_multiple_of(chip.vgpr_granule / scale(info))
}

pub fn allocated_lds(info: &Info) -> u32 {
    info.shared_bytes.next_multiple_of(LDS_GRANULE)
}

/// A wave's bytes of scratch memory.
pub fn allocated_scratch(info: &Info, lane_bytes: u32) -> Result<u32> {
    let limit = MAX_SCRATCH / info.wave_size;
    if lane_bytes > limit {
        let message = format!("an invocation needs {lane_bytes} bytes of private memory; the chip has {limit}");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    Ok((lane_bytes * info.wave_size).next_multiple_of(SCRATCH_GRANULE))
}

/// The denormal modes in FLOAT_MODE. Unless the shader says otherwise, `f32` denormals are flushed: the
/// transcendental unit flushes them in any mode, and a test for zero must agree with it.
fn denormal_mode(info: &Info) -> Result<u32> {
    const KEEP: u32 = 3;
    let [half, single, double] = info.denormals;
    let flushes_others = [half, double].contains(&Denormals::Flush);
    if flushes_others && [half, double].contains(&Denormals::Preserve) {
        let message = "16- and 64-bit floats share one denormal mode, so one cannot flush while the other preserves";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok((KEEP * u32::from(single == Denormals::Preserve)) << 4 | (KEEP * u32::from(!flushes_others)) << 6)
}

/// The rounding modes in FLOAT_MODE.
fn rounding_mode(info: &Info) -> Result<u32> {
    const TOWARD_ZERO: u32 = 3;
    let [half, single, double] = info.truncates;
    if half != double {
        let message = "16- and 64-bit floats share one rounding mode, so they cannot have different ones";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok((TOWARD_ZERO * u32::from(single)) | (TOWARD_ZERO * u32::from(half)) << 2)
}

pub fn waves_per_simd(chip: &Chip, info: &Info, vgprs: u32) -> u32 {
    let by_registers = chip.vgprs_per_simd / scale(info) / allocated_vgprs(chip, info, vgprs);
    let lds_per_wave = allocated_lds(info).div_ceil(info.waves()).max(1);
    WAVES_PER_SIMD.min(by_registers).min((LDS_PER_WGP / SIMDS_PER_WGP).div_ceil(lds_per_wave))
}

/// COMPUTE_PGM_RSRC1 to 3, or a graphics stage's RSRC1, 2 and 4.
pub fn program_registers(&Shader { info, plan, inputs, .. }: &Shader, taken: &Taken) -> Result<[u32; 3]> {
    const DX10_CLAMP: u32 = 1 << 21;
    const WGP_MODE: u32 = 1 << 29;
    const COMPUTE_MEM_ORDERED: u32 = 1 << 30;
    const GRAPHICS_MEM_ORDERED: u32 = 1 << 25;
    let (vgprs, user_sgprs) = (taken.vectors.registers, u32::from(inputs.user_sgprs));
    let first =
        (vgprs.max(1).div_ceil(8 / scale(info)) - 1) | (rounding_mode(info)? | denormal_mode(info)?) << 12 | DX10_CLAMP;
    let second = u32::from(taken.scratch_bytes != 0) | (user_sgprs % 32) << 1 | (user_sgprs / 32) << 27;
    let prefetched_lines = taken.code_size.div_ceil(128).min(63);
    Ok(match plan {
        Plan::Compute => {
            let system_sgprs = ((1 << SYSTEM_SGPRS) - 1) << 7;
            let last_axis = info.workgroup_size.iter().rposition(|&size| size > 1).unwrap_or(0) as u32;
            let launch = system_sgprs | last_axis << 11 | (allocated_lds(info) / 512) << 15;
            [first | WGP_MODE | COMPUTE_MEM_ORDERED, second | launch, prefetched_lines << 4]
        }
        Plan::Vertex(vertex) | Plan::Prolog(vertex) => {
            let [for_primitives, for_vertices] = vertex.vgpr_requests();
            [first | GRAPHICS_MEM_ORDERED | for_primitives, second | for_vertices, prefetched_lines << 23]
        }
        Plan::Fragment(_) | Plan::Epilog(_) => {
            let load_provoking_vtx = u32::from(plan.reads_first_vertex()) << 27;
            [first | GRAPHICS_MEM_ORDERED | load_provoking_vtx, second, prefetched_lines << 16]
        }
    })
}
