//! A triangle's three edge functions within a tile: exact, by the top-left rule, and sixteen places at a time.

use crate::SAMPLE_POSITIONS;
use crate::project::{SUBPIXEL_BITS, SUBPIXELS};
use bytemuck::cast;
use std::array::from_fn;
use wide::{i8x16, i16x8, i32x4};

/// An edge's value changes by less than this across a tile, so one that is larger may be cut to it.
const FAR: i64 = 1 << 30;

/// Each edge's value, which is negative outside it.
pub type Values = [i32; 3];

/// In steps of a pixel, from a first one.
pub struct Edges<const SAMPLES: usize> {
    /// At each sample of the first pixel.
    pub starts: [Values; SAMPLES],
    dx: Values,
    dy: Values,
}

/// What each edge gains at sixteen places.
pub struct Places([[i32x4; 4]; 3]);

impl<const SAMPLES: usize> Edges<SAMPLES> {
    /// The corners go clockwise.
    #[inline(always)]
    pub fn new(corners: &[[i32; 2]; 3], first: [i32; 2]) -> Self {
        let mut edges = Self { starts: [[0; 3]; SAMPLES], dx: [0; 3], dy: [0; 3] };
        for (edge, next) in [1, 2, 0].into_iter().enumerate() {
            let (from, to) = (corners[edge], corners[next]);
            let (dx, dy) = (from[1] - to[1], to[0] - from[0]);
            let gain = |x: i32, y: i32| i64::from(dx) * i64::from(x) + i64::from(dy) * i64::from(y);
            let corner = gain(first[0] * SUBPIXELS - from[0], first[1] * SUBPIXELS - from[1])
                - i64::from(!owns_its_line(dx, dy));
            for (sample, start) in edges.starts.iter_mut().enumerate() {
                let [x, y] = sample_offset::<SAMPLES>(sample);
                let exact = corner + gain(x, y);
                // Rounding down keeps the sign, and whole pixels add only multiples of what is dropped.
                start[edge] = (exact >> SUBPIXEL_BITS).clamp(-FAR, FAR) as i32;
            }
            (edges.dx[edge], edges.dy[edge]) = (dx, dy);
        }
        edges
    }

    #[inline(always)]
    pub fn moved(&self, values: Values, x: i32, y: i32) -> Values {
        from_fn(|edge| values[edge].wrapping_add(self.dx[edge] * x + self.dy[edge] * y))
    }

    /// The least and the greatest values in the first square of this many pixels a side.
    #[inline(always)]
    pub fn extremes(&self, side: i32) -> [Values; 2] {
        let extreme = |pick: fn(i32, i32) -> i32| {
            from_fn(|edge| {
                let start = self.starts.iter().fold(self.starts[0][edge], |so_far, start| pick(so_far, start[edge]));
                start + (side - 1) * (pick(self.dx[edge], 0) + pick(self.dy[edge], 0))
            })
        };
        [extreme(i32::min), extreme(i32::max)]
    }

    /// The pixels of two by two quads, quad by quad.
    #[inline(always)]
    pub fn pixels_of_block(&self) -> Places {
        Places(from_fn(|edge| {
            let (dx, dy) = (i32x4::splat(self.dx[edge]), i32x4::splat(self.dy[edge]));
            let quad = (dx & i32x4::new([0, -1, 0, -1])) + (dy & i32x4::new([0, 0, -1, -1]));
            let (right, down) = (dx + dx, dy + dy);
            [quad, quad + right, quad + down, quad + right + down]
        }))
    }

    /// Pixels of one row, `step` apart.
    #[inline(always)]
    pub fn row(&self, step: i32) -> Places {
        Places(from_fn(|edge| {
            let step = self.dx[edge] * step;
            from_fn(|four| i32x4::new([0, step, 2 * step, 3 * step]) + i32x4::splat(4 * four as i32 * step))
        }))
    }
}

/// Whether an edge with these slopes is a left or a top one.
#[inline(always)]
fn owns_its_line(dx: i32, dy: i32) -> bool {
    2 * dx + i32::from(dy > 0) > 0
}

/// Within its pixel, in subpixels.
#[inline(always)]
pub fn sample_offset<const SAMPLES: usize>(sample: usize) -> [i32; 2] {
    let [x, y] = if SAMPLES == 1 { [0.5; 2] } else { SAMPLE_POSITIONS[sample] };
    [(x * SUBPIXELS as f32) as i32, (y * SUBPIXELS as f32) as i32]
}

impl Places {
    /// A bit for each place that is inside all edges, if they have these values at the first.
    #[inline(always)]
    pub fn inside(&self, values: Values) -> u16 {
        let side = |edge: usize, four: usize| self.0[edge][four] + i32x4::splat(values[edge]);
        !signs(from_fn(|four| side(0, four) | side(1, four) | side(2, four)))
    }
}

#[inline(always)]
pub fn signs([a, b, c, d]: [i32x4; 4]) -> u16 {
    let halves = [i16x8::from_i32x8_saturate(cast([a, b])), i16x8::from_i32x8_saturate(cast([c, d]))];
    i8x16::from_i16x16_saturate(cast(halves)).move_mask() as u16
}
