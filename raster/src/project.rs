//! From clip space to pixels, and which planes a vertex is outside of.

use crate::{MAX_EXTENT, Rect, State, Viewport};
use wide::{CmpGt, CmpLe, CmpLt, f32x4};

pub const SUBPIXEL_BITS: u32 = 8;
pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;

/// Only what leaves these pixels is clipped at the sides. With the widest line around them they span less than 2^15,
/// which bounds an edge's function.
pub const GUARD_BAND: [f32; 2] = [-6144.0, (MAX_EXTENT + 6144) as f32];

/// The planes that a vertex is outside of, a bit each.
pub mod outside {
    /// -x, -y, +x and +y.
    pub const SIDES: u32 = 0xf;
    pub const NEAR: u32 = 1 << 4;
    pub const FAR: u32 = 1 << 5;
    /// Not one plane, so it rejects nothing. It is also set where w is not positive, or anything not finite.
    pub const GUARD_BAND: u32 = 1 << 6;
    pub const FIRST_CLIP_DISTANCE: u32 = 8;
    pub const FIRST_CULL_DISTANCE: u32 = 20;
    pub const MAX_DISTANCES: usize = 12;
    /// What a primitive must be cut at.
    pub const CUTTING: u32 = ((1 << FIRST_CULL_DISTANCE) - 1) & !SIDES;
}

/// A viewport, ready for use.
#[derive(Clone, Copy)]
pub struct Window {
    /// From x/w, y/w, z/w and 1/w to subpixels, depth and 1/w.
    pub scale: f32x4,
    pub offset: f32x4,
    pub scissor: Rect,
    /// The part of `scissor` inside the viewport. It stands for clipping at the sides.
    pub visible: Rect,
}

impl Window {
    pub fn new(&Viewport { origin, size, depth: [near, far], scissor }: &Viewport, state: &State, area: Rect) -> Self {
        let [half_x, half_y] = size.map(|length| length / 2.0);
        let (depth_scale, depth_offset) =
            if state.depth_from_minus_one { ((far - near) / 2.0, (far + near) / 2.0) } else { (far - near, near) };
        let units = f32x4::new([SUBPIXELS as f32, SUBPIXELS as f32, 1.0, 1.0]);
        let first_pixel_from = |edge: fn(f32, f32) -> f32| {
            [0, 1].map(|axis| (edge(origin[axis], origin[axis] + size[axis]) - 0.5).ceil() as i32)
        };
        let scissor = scissor.intersection(area);
        Self {
            scale: f32x4::new([half_x, half_y, depth_scale, 1.0]) * units,
            offset: f32x4::new([origin[0] + half_x, origin[1] + half_y, depth_offset, 0.0]) * units,
            scissor,
            visible: scissor.intersection(Rect { min: first_pixel_from(f32::min), max: first_pixel_from(f32::max) }),
        }
    }

    /// Subpixels, depth and 1/w.
    #[inline]
    pub fn transform(&self, [x, y, z, w]: [f32; 4]) -> f32x4 {
        f32x4::new([x, y, z, 1.0]) / f32x4::splat(w) * self.scale + self.offset
    }
}

/// A place in the window.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Point {
    pub subpixels: [i32; 2],
    pub depth: f32,
    pub inverse_w: f32,
}

impl Point {
    #[inline]
    pub fn snapped(transformed: f32x4) -> Self {
        let [low, high] = GUARD_BAND.map(|pixels| f32x4::splat(pixels * SUBPIXELS as f32));
        let [x, y, ..] = transformed.fast_max(low).fast_min(high).fast_round_int().to_array();
        let [_, _, depth, inverse_w] = transformed.to_array();
        Self { subpixels: [x, y], depth, inverse_w }
    }
}

/// In this order, one load gives what culling needs, and another what planes do.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Projected {
    pub outside: u32,
    pub viewport: u32,
    /// It means nothing outside the guard band.
    pub point: Point,
}

impl Projected {
    #[inline(always)]
    pub fn new(record: &[u32], state: &State, windows: &[Window]) -> Self {
        let named = state.record.viewport.map_or(0, |place| record[place]);
        let viewport = if (named as usize) < windows.len() { named } else { 0 };
        let position @ [x, y, z, w] = position(record);
        let transformed = windows[viewport as usize].transform(position);

        let mut outside = f32x4::new([-x, -y, x, y]).cmp_gt(f32x4::splat(w)).move_mask() as u32;
        if state.clips_depth {
            let near = if state.depth_from_minus_one { -w } else { 0.0 };
            outside |= u32::from(z < near) * outside::NEAR + u32::from(z > w) * outside::FAR;
        }
        let [low, high] = GUARD_BAND.map(|pixels| pixels * SUBPIXELS as f32);
        let is_tame = f32x4::new([low, low, f32::MIN, 0.0]).cmp_lt(transformed)
            & transformed.cmp_le(f32x4::new([high, high, f32::MAX, f32::MAX]));
        outside |= u32::from(!is_tame.all()) * outside::GUARD_BAND;
        if state.record.clip_distances + state.record.cull_distances != 0 {
            let (clip, cull) = record[state.record.distances..].split_at(state.record.clip_distances);
            outside |= negatives(clip) << outside::FIRST_CLIP_DISTANCE;
            outside |= negatives(&cull[..state.record.cull_distances]) << outside::FIRST_CULL_DISTANCE;
        }
        Self { point: Point::snapped(transformed), outside, viewport }
    }
}

#[inline]
pub fn position(record: &[u32]) -> [f32; 4] {
    let &[x, y, z, w] = record.first_chunk().expect("a record starts with a position");
    [f32::from_bits(x), f32::from_bits(y), f32::from_bits(z), f32::from_bits(w)]
}

fn negatives(distances: &[u32]) -> u32 {
    let distances = distances.iter().take(outside::MAX_DISTANCES).map(|&bits| f32::from_bits(bits));
    distances.rfold(0, |bits, distance| bits << 1 | u32::from(distance < 0.0))
}
