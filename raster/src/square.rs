//! A *square* is 8 by 8 pixels from even coordinates. A small triangle fits one, and is tested at all its samples as
//! it is set up.
//!
//! The pixels have a bit each: block by block, and within those quad by quad.

use crate::Rect;
use crate::edges::sample_offset;
use crate::project::{SUBPIXEL_BITS, SUBPIXELS};
use bytemuck::cast;
use wide::{CmpGt, i8x16, i16x8, i32x4};

const SIDE: i32 = 8;
/// The corners are less than a pixel outside the square. An edge's value is twice the area of a triangle within those
/// limits, so it fits 16 bits.
const _: () = assert!((SIDE + 2).pow(2) * SUBPIXELS < i16::MAX as i32);

/// By axis, and by a column or row: the pixels before it.
const PIXELS_BEFORE: [[u64; SIDE as usize + 1]; 2] = [pixels_before(0), pixels_before(1)];

/// The column or row of the pixel with this bit.
pub const fn coordinate(bit: usize, axis: usize) -> usize {
    let bits = bit >> axis;
    bits & 1 | bits >> 1 & 2 | bits >> 2 & 4
}

const fn pixels_before(axis: usize) -> [u64; SIDE as usize + 1] {
    let (mut table, mut bit) = ([0; SIDE as usize + 1], 0);
    while bit < 64 {
        let mut after = coordinate(bit, axis) + 1;
        while after < table.len() {
            table[after] |= 1 << bit;
            after += 1;
        }
        bit += 1;
    }
    table
}

/// The first pixel of the square that these bounds start in.
#[inline(always)]
pub fn corner(bounds: &Rect) -> [i32; 2] {
    [bounds.min[0] & !1, bounds.min[1] & !1]
}

/// The pixels of the square at `corner` that are within the bounds.
#[inline(always)]
pub fn within(corner: [i32; 2], bounds: &Rect) -> u64 {
    let before = |axis: usize, end: i32| PIXELS_BEFORE[axis][(end - corner[axis]).clamp(0, SIDE) as usize];
    (before(0, bounds.max[0]) ^ before(0, bounds.min[0])) & (before(1, bounds.max[1]) ^ before(1, bounds.min[1]))
}

#[inline(always)]
pub fn holds(bounds: &Rect) -> bool {
    let [x, y] = corner(bounds);
    (bounds.max[0] - x).max(bounds.max[1] - y) <= SIDE
}

/// By sample, the pixels that a small triangle covers of the square at `first`.
#[inline(always)]
pub fn cover<const SAMPLES: usize>([a, b, c]: [[i32; 2]; 3], is_clockwise: bool, first: [i32; 2]) -> [u64; 4] {
    // A lane for each edge.
    let from = |axis: usize| i32x4::new([a[axis], b[axis], c[axis], c[axis]]);
    let to = |axis: usize| i32x4::new([b[axis], c[axis], a[axis], a[axis]]);
    let turn = i32x4::splat(i32::from(is_clockwise) - 1);
    let (dx, dy) = (((from(1) - to(1)) ^ turn) - turn, ((to(0) - from(0)) ^ turn) - turn);
    // As `owns_its_line`: -1 unless it does.
    let exclusion = (dx + dx - dy.cmp_gt(i32x4::ZERO) - 1) >> 31;
    let mut inside = [0; 4];
    for (sample, inside) in inside.iter_mut().enumerate().take(SAMPLES) {
        let distance =
            |axis: usize| i32x4::splat(first[axis] * SUBPIXELS + sample_offset::<SAMPLES>(sample)[axis]) - from(axis);
        let starts: i32x4 = (dx * distance(0) + dy * distance(1) + exclusion) >> SUBPIXEL_BITS;
        let [starts, dx, dy] = [starts, dx, dy].map(cast::<_, [i16; 8]>);
        let mut outside = [[i16x8::ZERO; 2]; 4];
        for low_half in [0, 2, 4] {
            let [start, dx, dy] = [starts, dx, dy].map(|edges| i16x8::splat(edges[low_half]));
            let upper = start + dx * i16x8::new([0, 1, 0, 1, 2, 3, 2, 3]) + dy * i16x8::new([0, 0, 1, 1, 0, 0, 1, 1]);
            let (lower, right, down) = (upper + (dy << 1), dx << 2, dy << 2);
            for (block, gain) in outside.iter_mut().zip([i16x8::ZERO, right, down, right + down]) {
                *block = [block[0] | (upper + gain), block[1] | (lower + gain)];
            }
        }
        let signs = |block: &[i16x8; 2]| i8x16::from_i16x16_saturate(cast(*block)).move_mask() as u64;
        *inside = !outside.iter().rfold(0, |bits, block| bits << 16 | signs(block));
    }
    inside
}
