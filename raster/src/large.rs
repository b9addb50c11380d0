//! Which samples any other triangle covers within a tile. Places count from the tile's corner.
//!
//! A *band* is eight rows of cells, with a lane for each.

use crate::Rect;
use crate::bins::TILE_SIDE;
use crate::cells::{self, CELL_HEIGHT, Edge, End, LANES, Spans, sample_offset};
use crate::project::SUBPIXELS;
use crate::waves::BLOCK_SIDE;
use fearless_simd::{f64x4, prelude::*, u8x32, u32x8, u64x4};

pub const BAND_HEIGHT: i32 = LANES as i32 * CELL_HEIGHT;
/// Adding this rounds a double, and leaves the integer in the sum's low bits.
const ROUNDER: f64 = (1u64 << 52) as f64;

/// One triangle in one tile. An edge's function has 48 bits at most, which leaves a double five for errors.
pub struct Piece<const SAMPLES: usize> {
    /// By sample and side, for each edge.
    ends: [[End<[f64; 4]>; 2]; SAMPLES],
    pub bounds: Rect,
}

impl<const SAMPLES: usize> Piece<SAMPLES> {
    /// The corners go clockwise, and `tile` is its first pixel.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, corners: &[[i32; 2]; 3], bounds: Rect, tile: [i32; 2]) -> Self {
        Self::with_reach(simd, corners, bounds, tile, 0)
    }

    /// It covers a sample only if it covers all that lies up to `reach` subpixels from it, along both axes.
    #[inline(always)]
    fn with_reach<S: Simd>(
        simd: S,
        &[a, b, c]: &[[i32; 2]; 3],
        Rect { min, max }: Rect,
        tile: [i32; 2],
        reach: i32,
    ) -> Self {
        let bounds = Rect { min: [min[0] - tile[0], min[1] - tile[1]], max: [max[0] - tile[0], max[1] - tile[1]] };
        let bounds = bounds.intersection(Rect { min: [0; 2], max: [TILE_SIDE; 2] });
        let [mut from, mut to] = [[f64x4::splat(simd, 0.0); 2]; 2];
        for axis in 0..2 {
            let first = f64::from(tile[axis] * SUBPIXELS);
            let [a, b, c] = [f64::from(a[axis]), f64::from(b[axis]), f64::from(c[axis])];
            from[axis] = f64x4::simd_from(simd, [a, b, c, a]) - first;
            to[axis] = f64x4::simd_from(simd, [b, c, a, b]) - first;
        }
        let (dx, dy, half) = (from[1] - to[1], to[0] - from[0], f64x4::splat(simd, 0.5));
        let owns_its_line = dx.simd_gt(0.0) | dx.simd_eq(0.0) & dy.simd_gt(0.0);
        let at_corner = owns_its_line.select(half, -half) - dx * from[0] - dy * from[1];
        let at_corner = if reach == 0 { at_corner } else { at_corner - (dx.abs() + dy.abs()) * f64::from(reach) };
        let edges = Edge::new(simd, dx * f64::from(SUBPIXELS), dy * f64::from(SUBPIXELS));
        let limits = [f64x4::splat(simd, f64::from(bounds.min[0])), f64x4::splat(simd, f64::from(bounds.max[0]))];
        let mut ends = [[End { start: [0.0; 4], slope: [0.0; 4] }; 2]; SAMPLES];
        for (sample, ends) in ends.iter_mut().enumerate() {
            let [x, y] = sample_offset::<SAMPLES>(sample);
            let found = edges.ends(simd, at_corner + dx * f64::from(x) + dy * f64::from(y), limits);
            for (end, End { start, slope }) in ends.iter_mut().zip(found) {
                *end = End { start: start.to_array(), slope: slope.to_array() };
            }
        }
        Self { ends, bounds }
    }

    /// By sample, those of the band that starts at this row.
    #[inline(always)]
    pub fn spans<S: Simd>(&self, simd: S, top: i32) -> [Spans<S>; SAMPLES] {
        let zero = f64x4::splat(simd, 0.0);
        let rows = u8x32::from_fn(simd, |row| row as u8) + top as u8;
        let is_within = rows.simd_ge(self.bounds.min[1] as u8) & rows.simd_lt(self.bounds.max[1] as u8);
        let mut all = [Spans::empty(simd); SAMPLES];
        for (spans, sides) in all.iter_mut().zip(&self.ends) {
            let mut ends = [[End { start: zero, slope: zero }; 2]; 3];
            for (edge, ends) in ends.iter_mut().enumerate() {
                for (end, side) in ends.iter_mut().zip(sides) {
                    *end = End {
                        start: f64x4::splat(simd, side.start[edge]),
                        slope: f64x4::splat(simd, side.slope[edge]),
                    };
                }
            }
            let (upper, lower) = (sixteen_rows(simd, &ends, top), sixteen_rows(simd, &ends, top + BAND_HEIGHT / 2));
            let (left, right): (u32x8<S>, u32x8<S>) = (upper[0].narrow(lower[0]), upper[1].narrow(lower[1]));
            *spans = Spans { left: left.bitcast(), right: is_within.select(right.bitcast(), spans.right) };
        }
        all
    }
}

impl Piece<1> {
    /// It covers the first pixel of a block only if the triangle covers the whole block, for any count of samples.
    #[inline(always)]
    pub fn of_whole_blocks<S: Simd>(simd: S, corners: &[[i32; 2]; 3], bounds: Rect, tile: [i32; 2]) -> Self {
        let (reach, mut moved) = (BLOCK_SIDE * SUBPIXELS / 2, *corners);
        // This takes the block's centre to that of its first pixel.
        moved.as_flattened_mut().iter_mut().for_each(|coordinate| *coordinate -= reach - SUBPIXELS / 2);
        let bounds = Rect { max: [bounds.max[0] - (BLOCK_SIDE - 1), bounds.max[1] - (BLOCK_SIDE - 1)], ..bounds };
        Self::with_reach(simd, &moved, bounds, tile, reach)
    }
}

/// By side, with four in each lane's low dword.
#[inline(always)]
fn sixteen_rows<S: Simd>(simd: S, ends: &[[End<f64x4<S>>; 2]; 3], top: i32) -> [u64x4<S>; 2] {
    let (mut bytes, tops) =
        ([u64x4::splat(simd, 0); 2], f64x4::simd_from(simd, [0.0, 4.0, 8.0, 12.0]) + f64::from(top));
    for row in 0..CELL_HEIGHT as u32 {
        let span = cells::span(simd, ends, tops + f64::from(row), f64x4::splat(simd, f64::from(TILE_SIDE)));
        for (bytes, end) in bytes.iter_mut().zip(span) {
            *bytes |= (end + ROUNDER).to_bits() << (8 * row);
        }
    }
    bytes
}
