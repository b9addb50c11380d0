//! The depth bounds, stencil and depth tests, which on a GPU are fixed-function.

use super::Sample;
use crate::error::Result;
use crate::execution::rendering::Rendering;
use crate::object::draw_state::Fragment;
use crate::wj;
use ash::vk::{CompareOp, StencilOp};

/// Says whether the sample passes, and updates the attachments.
pub fn test(
    state: &Fragment,
    rendering: &Rendering,
    sample: Sample,
    is_front: bool,
    depth: f32,
    exported_stencil: Option<u32>,
) -> Result<bool> {
    let (mut depth_passes, mut texel) = (true, [0; 4]);
    let depths = rendering.depth.as_ref().filter(|_| state.tests_depth || state.tests_bounds);
    let texel = &mut texel[..depths.map_or(0, |depths| depths.texel_bytes as usize)];
    if let Some(depths) = depths {
        let stored = f32::from_bits(sample.load(depths)?[0]);
        if state.tests_bounds && !(state.depth_bounds[0]..=state.depth_bounds[1]).contains(&stored) {
            return Ok(false);
        }
        // The comparison is made at the attachment's precision.
        let mut rounded = [[depth.to_bits(), 0, 0, 0]];
        wj::pack(depths.format, &rounded, texel)?;
        wj::unpack(depths.format, texel, &mut rounded)?;
        depth_passes = !state.tests_depth || compare(state.depth_compare, f32::from_bits(rounded[0][0]), stored);
    }
    if let Some(stencils) = rendering.stencil.as_ref().filter(|_| state.tests_stencil) {
        let (face, stored) = (state.stencil[usize::from(!is_front)], sample.load(stencils)?[0] as u8);
        let (reference, compared, written) =
            (exported_stencil.unwrap_or(face.reference) as u8, face.compare_mask as u8, face.write_mask as u8);
        let passes = compare(face.compare_op, reference & compared, stored & compared);
        let op = match (passes, depth_passes) {
            (false, _) => face.fail_op,
            (true, false) => face.depth_fail_op,
            (true, true) => face.pass_op,
        };
        stencils.write(sample.texel, sample.number, &[update(op, stored, reference) & written | stored & !written]);
        if !passes {
            return Ok(false);
        }
    }
    if let Some(depths) = depths.filter(|_| depth_passes && state.tests_depth && state.writes_depth) {
        depths.write(sample.texel, sample.number, texel);
    }
    Ok(depth_passes)
}

fn compare<T: PartialOrd>(op: CompareOp, new: T, stored: T) -> bool {
    match op {
        CompareOp::NEVER => false,
        CompareOp::LESS => new < stored,
        CompareOp::EQUAL => new == stored,
        CompareOp::LESS_OR_EQUAL => new <= stored,
        CompareOp::GREATER => new > stored,
        CompareOp::NOT_EQUAL => new != stored,
        CompareOp::GREATER_OR_EQUAL => new >= stored,
        _ => true,
    }
}

fn update(op: StencilOp, stored: u8, reference: u8) -> u8 {
    match op {
        StencilOp::ZERO => 0,
        StencilOp::REPLACE => reference,
        StencilOp::INCREMENT_AND_CLAMP => stored.saturating_add(1),
        StencilOp::DECREMENT_AND_CLAMP => stored.saturating_sub(1),
        StencilOp::INVERT => !stored,
        StencilOp::INCREMENT_AND_WRAP => stored.wrapping_add(1),
        StencilOp::DECREMENT_AND_WRAP => stored.wrapping_sub(1),
        _ => stored,
    }
}
