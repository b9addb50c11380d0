//! A *small* triangle lies within 16 by 16 pixels from even coordinates. Such are covered as they are set up, eight at a
//! time, with a lane for each.

use crate::bins::TILE_SIDE;
use crate::cells::{self, CELL_HEIGHT, CELL_WIDTH, Edge, End, Grid, LANES, Spans, sample_offset};
use crate::patches::position;
use crate::project::{SUBPIXEL_BITS, SUBPIXELS};
use crate::{MAX_EXTENT, Rect};
use fearless_simd::{f32x8, i32x8, mask32x8, prelude::*, u32x8};

const SIDE: i32 = 16;
const COLUMNS: usize = (SIDE / CELL_WIDTH) as usize;
/// The corners are less than a pixel outside. An edge's function is twice the area of a triangle within those limits,
/// so it leaves a float seven bits for errors.
const _: () = assert!((SIDE + 2).pow(2) * SUBPIXELS < 1 << (f32::MANTISSA_DIGITS - 7));
/// Adding this rounds a float, and leaves the integer in the sum's low bits.
const ROUNDER: f32 = (1 << 23) as f32;

/// By axis: what to add to the least and the greatest subpixel, to find the first pixel and the one after the last.
#[inline(always)]
pub fn margins(multisampled: bool) -> [i32; 2] {
    let (first, last) = if multisampled { (SUBPIXELS / 8, SUBPIXELS * 7 / 8) } else { (SUBPIXELS / 2, SUBPIXELS / 2) };
    [SUBPIXELS - 1 - last, SUBPIXELS - 1 - first]
}

#[inline(always)]
pub fn fits(bounds: &Rect) -> bool {
    (0..2).all(|axis| bounds.max[axis] - (bounds.min[axis] & !1) <= SIDE)
}

/// How far the cell in a slot is from the triangle's first.
pub const PLACES: [u32; 8] = {
    let (mut places, mut slot) = ([0; 8], 0);
    while slot < places.len() {
        places[slot] = position((slot % COLUMNS) as i32 * CELL_WIDTH, (slot / COLUMNS) as i32 * CELL_HEIGHT);
        slot += 1;
    }
    places
};

pub struct Eight<S: Simd> {
    /// By corner and axis, in subpixels.
    corners: [[i32x8<S>; 2]; 3],
    /// By axis: the pixels that each may cover.
    min: [i32x8<S>; 2],
    max: [i32x8<S>; 2],
    /// Positive if the corners go clockwise. It means nothing unless the triangle is small.
    pub twice_area: i32x8<S>,
}

impl<S: Simd> Eight<S> {
    #[inline(always)]
    pub fn new(corners @ [a, b, c]: [[i32x8<S>; 2]; 3], multisampled: bool) -> Self {
        let ([below, above], mut min, mut max) = (margins(multisampled), a, a);
        for axis in 0..2 {
            min[axis] = (a[axis].min(b[axis]).min(c[axis]) + below) >> SUBPIXEL_BITS;
            max[axis] = (a[axis].max(b[axis]).max(c[axis]) + above) >> SUBPIXEL_BITS;
        }
        Self { corners, min, max, twice_area: (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]) }
    }

    /// Of each one's first cell.
    #[inline(always)]
    pub fn positions(&self) -> [u32; LANES] {
        (self.min[0] & !1 | (self.min[1] & !1) << 16).bitcast::<u32x8<S>>().to_array()
    }

    /// A byte for the first tile that each may touch, by axis, and then for the last.
    #[inline(always)]
    pub fn tiles(&self) -> [u32; LANES] {
        const _: () = assert!(MAX_EXTENT / TILE_SIDE <= 1 << 8);
        let shift = TILE_SIDE.ilog2();
        let first = self.min[0] >> shift | self.min[1] >> shift << 8;
        let last = (self.max[0] - 1) >> shift | (self.max[1] - 1) >> shift << 8;
        (first | last << 16).bitcast::<u32x8<S>>().to_array()
    }

    /// Those that may cover something within the scissor, and those that are small and wholly within it.
    #[inline(always)]
    pub fn sort(&self, simd: S, scissor: Rect) -> [mask32x8<S>; 2] {
        let [mut shows, mut is_small] = [mask32x8::splat(simd, true); 2];
        for axis in 0..2 {
            let (min, max) = (self.min[axis], self.max[axis]);
            shows &= min.max(scissor.min[axis]).simd_lt(max.min(scissor.max[axis]));
            is_small &= min.simd_ge(scissor.min[axis]) & max.simd_le(scissor.max[axis]);
            is_small &= (max - (min & !1)).simd_le(SIDE);
        }
        [shows, is_small]
    }

    /// Fills in the cells of these lanes, which are small and have an area, and gives which are occupied.
    #[inline(always)]
    pub fn cover<const SAMPLES: usize>(&self, simd: S, lanes: mask32x8<S>, grid: &mut Grid<SAMPLES>) -> u64 {
        let (first, zero) = ([self.min[0] & !1, self.min[1] & !1], f32x8::splat(simd, 0.0));
        let (width, turn) = (f32x8::splat(simd, SIDE as f32), self.twice_area >> 31);
        let mut ends = [[[End { start: zero, slope: zero }; 2]; 3]; SAMPLES];
        for (number, next) in [1, 2, 0].into_iter().enumerate() {
            let (from, to) = (self.corners[number], self.corners[next]);
            let (dx, dy) = (((from[1] - to[1]) ^ turn) - turn, ((to[0] - from[0]) ^ turn) - turn);
            // A left or a top edge owns its line. For the others this is -1.
            let exclusion = (dx + dx - (-dy >> 31) - 1) >> 31;
            let at_corner =
                dx * ((first[0] << SUBPIXEL_BITS) - from[0]) + dy * ((first[1] << SUBPIXEL_BITS) - from[1]) + exclusion;
            let edge = Edge::<S, f32x8<S>>::new(simd, dx.to_float(), dy.to_float());
            for (sample, ends) in ends.iter_mut().enumerate() {
                let [x, y] = sample_offset::<SAMPLES>(sample);
                // Rounding down keeps the sign, and whole pixels add only multiples of what is dropped.
                let value: f32x8<S> = ((at_corner + dx * x + dy * y) >> SUBPIXEL_BITS).to_float();
                ends[number] = edge.ends(simd, value + 0.5, [zero, width]);
            }
        }
        grid.clear();
        let (heights, kept) = (self.max[1] - first[1], lanes.select(u32x8::splat(simd, !0), u32x8::splat(simd, 0)));
        let mut top = 0;
        while (lanes & heights.simd_gt(top)).any_true() {
            let mut cells = [[kept; SAMPLES]; COLUMNS];
            for (sample, ends) in ends.iter().enumerate() {
                let spans = four_rows(simd, ends, top);
                for (column, cells) in cells.iter_mut().enumerate() {
                    cells[sample] &= spans.cells(simd, column as i32 * CELL_WIDTH);
                }
            }
            for (column, cells) in cells.into_iter().enumerate() {
                grid.set(simd, (top / CELL_HEIGHT) as usize * COLUMNS + column, cells);
            }
            top += CELL_HEIGHT;
        }
        grid.occupied(simd)
    }
}

#[inline(always)]
fn four_rows<S: Simd>(simd: S, ends: &[[End<f32x8<S>>; 2]; 3], top: i32) -> Spans<S> {
    let (mut bytes, top) = ([u32x8::splat(simd, 0); 2], f32x8::splat(simd, top as f32));
    for row in 0..CELL_HEIGHT as u32 {
        let span = cells::span(simd, ends, top + row as f32, f32x8::splat(simd, SIDE as f32));
        for (bytes, end) in bytes.iter_mut().zip(span) {
            let rounded = (end + ROUNDER).to_bits();
            *bytes |= if row == 0 { rounded & 0xff } else { rounded << (8 * row) };
        }
    }
    Spans { left: bytes[0].bitcast(), right: bytes[1].bitcast() }
}

/// Small triangles that come one at a time, until there are eight.
#[derive(Default)]
pub struct Waiting {
    corners: [[[i32; LANES]; 2]; 3],
    pub len: usize,
}

impl Waiting {
    pub fn push(&mut self, corners: [[i32; 2]; 3]) {
        for (lanes, coordinate) in self.corners.as_flattened_mut().iter_mut().zip(corners.as_flattened()) {
            lanes[self.len] = *coordinate;
        }
        self.len += 1;
    }

    /// With the lanes that hold one.
    #[inline(always)]
    pub fn take<S: Simd>(&mut self, simd: S, multisampled: bool) -> (Eight<S>, mask32x8<S>) {
        let mut corners = [[i32x8::splat(simd, 0); 2]; 3];
        for (vector, lanes) in corners.as_flattened_mut().iter_mut().zip(self.corners.as_flattened()) {
            *vector = i32x8::simd_from(simd, *lanes);
        }
        (Eight::new(corners, multisampled), mask32x8::from_bitmask(simd, (1 << std::mem::take(&mut self.len)) - 1))
    }
}
