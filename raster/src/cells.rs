//! Coverage by the *cell*, which is 8 by 4 pixels from even coordinates and has a bit for each, row by row.
//!
//! A triangle covers one span of each row. Its ends are found in floats, exactly: an edge's function is an integer at
//! every sample, so with a half added it is never near zero, and the rounding errors are far below a half.

use crate::SAMPLE_POSITIONS;
use crate::project::SUBPIXELS;
use fearless_simd::{SimdFloat, mask32x8, prelude::*, u8x16, u8x32, u32x8, u64x2};

pub const LANES: usize = 8;
pub const CELL_WIDTH: i32 = 8;
pub const CELL_HEIGHT: i32 = 4;

/// Within its pixel, in subpixels.
#[inline(always)]
pub fn sample_offset<const SAMPLES: usize>(sample: usize) -> [i32; 2] {
    let [x, y] = if SAMPLES == 1 { [0.5; 2] } else { SAMPLE_POSITIONS[sample] };
    [(x * SUBPIXELS as f32) as i32, (y * SUBPIXELS as f32) as i32]
}

/// A column that, rounded to nearest, is one end of a span: in the first row, and what it gains by the row.
#[derive(Clone, Copy)]
pub struct End<F> {
    pub start: F,
    pub slope: F,
}

/// Edges whose functions are positive inside, and gain `dx` and `dy` by the pixel.
pub struct Edge<S: Simd, F: SimdFloat<S>> {
    /// A level edge counts as a left one that is nearly so.
    is_left: F::Mask,
    /// Columns for each unit of the function.
    reach: F,
    slope: F,
}

impl<S: Simd, F: SimdFloat<S>> Edge<S, F> {
    #[inline(always)]
    pub fn new(simd: S, dx: F, dy: F) -> Self {
        let (zero, minus_one) = (F::splat(simd, 0u8.into()), F::splat(simd, (-1i8).into()));
        let reach =
            dx.simd_eq(zero).select(F::splat(simd, i8::MIN.into()) * F::splat(simd, 4u8.into()), minus_one / dx);
        Self { is_left: dx.simd_ge(zero), reach, slope: dy * reach }
    }

    /// Its part in the spans' left ends, and in their right ends. On the side that it is not, that is the limit.
    /// `value` is at the first pixel, with its half.
    #[inline(always)]
    pub fn ends(&self, simd: S, value: F, [left, right]: [F; 2]) -> [End<F>; 2] {
        let (zero, half) = (F::splat(simd, 0u8.into()), F::splat(simd, 1u8.into()) / F::splat(simd, 2u8.into()));
        let (start, is_left) = (value * self.reach + half, self.is_left);
        [
            End { start: is_left.select(start, left), slope: is_left.select(self.slope, zero) },
            End { start: is_left.select(right, start), slope: is_left.select(zero, self.slope) },
        ]
    }
}

/// The ends of a row's span, each from 0 to `width`, as a triangle's three edges give them.
#[inline(always)]
pub fn span<S: Simd, F: SimdFloat<S>>(simd: S, [a, b, c]: &[[End<F>; 2]; 3], row: F, width: F) -> [F; 2] {
    #[inline(always)]
    fn at<S: Simd, F: SimdFloat<S>>(end: End<F>, row: F) -> F {
        end.slope.mul_add(row, end.start)
    }
    [
        at(a[0], row).max(at(b[0], row)).max(at(c[0], row)).min(width),
        at(a[1], row).min(at(b[1], row)).min(at(c[1], row)).max(F::splat(simd, 0u8.into())),
    ]
}

/// Each lane has the spans of four rows, a byte for each end.
#[derive(Clone, Copy)]
pub struct Spans<S: Simd> {
    pub left: u8x32<S>,
    pub right: u8x32<S>,
}

impl<S: Simd> Spans<S> {
    #[inline(always)]
    pub fn empty(simd: S) -> Self {
        Self { left: u8x32::splat(simd, 0), right: u8x32::splat(simd, 0) }
    }

    /// Those that start at this column.
    #[inline(always)]
    pub fn cells(&self, simd: S, column: i32) -> u32x8<S> {
        const FROM_COLUMN: [u8; 16] = [0xff, 0xfe, 0xfc, 0xf8, 0xf0, 0xe0, 0xc0, 0x80, 0, 0, 0, 0, 0, 0, 0, 0];
        let table = u8x32::block_splat(u8x16::simd_from(simd, FROM_COLUMN));
        let from_left = table.swizzle_dyn_within_blocks(self.left.saturating_sub(column as u8).min(CELL_WIDTH as u8));
        let from_right = table.swizzle_dyn_within_blocks(self.right.saturating_sub(column as u8).min(CELL_WIDTH as u8));
        (from_left & !from_right).bitcast()
    }
}

/// Eight cells for each lane, by sample.
pub struct Grid<const SAMPLES: usize> {
    masks: [[[u32; LANES]; SAMPLES]; 8],
    /// By lane: a bit for each of its cells that is not empty.
    occupied: [u32; LANES],
}

impl<const SAMPLES: usize> Grid<SAMPLES> {
    pub const EMPTY: Self = Self { masks: [[[0; _]; _]; _], occupied: [0; _] };

    #[inline(always)]
    pub fn clear(&mut self) {
        self.occupied = [0; _];
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, simd: S, slot: usize, cells: [u32x8<S>; SAMPLES]) {
        let mut any = cells[0];
        for (masks, cells) in self.masks[slot % 8].iter_mut().zip(cells) {
            (*masks, any) = (cells.to_array(), any | cells);
        }
        let (before, is_empty): (_, mask32x8<S>) = (u32x8::simd_from(simd, self.occupied), any.simd_eq(0));
        self.occupied = is_empty.select(before, before | 1 << slot).to_array();
    }

    /// Bit `8 * lane + slot`.
    #[inline(always)]
    pub fn occupied<S: Simd>(&self, simd: S) -> u64 {
        let (low, high) = u32x8::simd_from(simd, self.occupied).split();
        let words = low.saturating_narrow(high);
        words.saturating_narrow(words).bitcast::<u64x2<S>>()[0]
    }

    #[inline(always)]
    pub fn masks(&self, lane: usize, slot: usize) -> [u32; SAMPLES] {
        std::array::from_fn(|sample| self.masks[slot % 8][sample][lane % LANES])
    }
}

/// Bit `8 * lane` for each lane that has one of these cells.
#[inline(always)]
pub fn lanes_of(occupied: u64) -> u64 {
    const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    ((((occupied & LOW_BITS) + LOW_BITS) | occupied) & !LOW_BITS) >> 7
}

/// The numbers of the bits that are set, from the lowest up.
pub struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lowest as usize)
    }
}
