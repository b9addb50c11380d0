//! Which samples a triangle covers within a tile: exact, by the top-left rule.
//!
//! The walk goes by blocks of two by two quads, so that a wave's quads are near each other. Most blocks of a large
//! triangle are accepted or rejected whole.

use crate::project::{SUBPIXEL_BITS, SUBPIXELS};
use crate::{Rect, SAMPLE_POSITIONS};
use std::array::from_fn;
use wide::i32x4;

const BLOCK_SIDE: i32 = 4;
/// An edge's value changes by less than this across a tile, so one that is larger may be cut to it.
const FAR: i64 = 1 << 30;

/// A list that takes an item or leaves it with no branch, since which it does is a coin's toss.
pub struct Picked<T, const N: usize> {
    items: Box<[T; N]>,
    len: usize,
}

impl<T: Copy + Default, const N: usize> Default for Picked<T, N> {
    fn default() -> Self {
        Self { items: Box::new([T::default(); N]), len: 0 }
    }
}

impl<T, const N: usize> Picked<T, N> {
    #[inline(always)]
    fn push_if(&mut self, takes: bool, item: T) {
        self.items[self.len % N] = item;
        self.len += usize::from(takes);
    }

    #[inline(always)]
    pub fn items(&self) -> &[T] {
        &self.items[..self.len]
    }
}

/// What one triangle covers of one tile. Places are those of first pixels. Each list has room to spare.
#[derive(Default)]
pub struct Covered {
    /// Four quads each, covered wholly.
    pub blocks: Picked<[i32; 2], 512>,
    /// The others, with their coverage.
    pub quads: Picked<([i32; 2], u32), 2048>,
    crossed_blocks: Picked<[i32; 2], 512>,
}

/// An edge's function, which is negative outside it, in steps of a pixel.
struct Edge<const SAMPLES: usize> {
    /// At each sample of the walk's first pixel.
    start: [i32; SAMPLES],
    dx: i32,
    dy: i32,
}

impl<const SAMPLES: usize> Edge<SAMPLES> {
    #[inline(always)]
    fn new(from: [i32; 2], to: [i32; 2], pixel: [i32; 2]) -> Self {
        let (dx, dy) = (from[1] - to[1], to[0] - from[0]);
        let owns_its_line = (dx > 0) | ((dx == 0) & (dy > 0));
        let start = from_fn(|sample| {
            let within = if SAMPLES == 1 { [0.5; 2] } else { SAMPLE_POSITIONS[sample] };
            let offset = |axis: usize| pixel[axis] * SUBPIXELS + (within[axis] * SUBPIXELS as f32) as i32 - from[axis];
            let exact = i64::from(dx) * i64::from(offset(0)) + i64::from(dy) * i64::from(offset(1));
            // Rounding down keeps the sign, and whole pixels add only multiples of what is dropped.
            ((exact - i64::from(!owns_its_line)) >> SUBPIXEL_BITS).clamp(-FAR, FAR) as i32
        });
        Self { start, dx, dy }
    }

    #[inline(always)]
    fn gain(&self, x: i32, y: i32) -> i32 {
        self.dx * x + self.dy * y
    }

    /// Its least and its greatest value in the first square of this many pixels a side.
    #[inline(always)]
    fn extremes(&self, side: i32) -> [i32; 2] {
        let (least, greatest) =
            self.start.iter().fold((i32::MAX, i32::MIN), |(a, b), &start| (a.min(start), b.max(start)));
        [
            least + (side - 1) * (self.dx.min(0) + self.dy.min(0)),
            greatest + (side - 1) * (self.dx.max(0) + self.dy.max(0)),
        ]
    }
}

struct Walk<const SAMPLES: usize> {
    edges: [Edge<SAMPLES>; 3],
    /// By edge: what each pixel of a quad adds.
    within_quad: [i32x4; 3],
    bounds: Rect,
    first: [i32; 2],
}

/// `bounds` lie within one tile, and the corners go clockwise.
#[inline]
pub fn walk<const SAMPLES: usize>([a, b, c]: [[i32; 2]; 3], bounds: Rect, covered: &mut Covered) {
    (covered.blocks.len, covered.quads.len, covered.crossed_blocks.len) = (0, 0, 0);
    let first = [bounds.min[0] & !1, bounds.min[1] & !1];
    let edges = [Edge::<SAMPLES>::new(a, b, first), Edge::new(b, c, first), Edge::new(c, a, first)];
    let within_quad = from_fn(|n| i32x4::new([0, edges[n].dx, edges[n].dy, edges[n].gain(1, 1)]));
    let walk = Walk { edges, within_quad, bounds, first };
    if (0..2).all(|axis| bounds.max[axis] - first[axis] <= 2 * BLOCK_SIDE) {
        for y in (first[1]..bounds.max[1]).step_by(2) {
            (first[0]..bounds.max[0]).step_by(2).for_each(|x| walk.quad([x, y], &mut covered.quads));
        }
        return;
    }
    walk.sort_blocks(covered);
    for &[x, y] in covered.crossed_blocks.items() {
        for place in [[x, y], [x + 2, y], [x, y + 2], [x + 2, y + 2]] {
            walk.quad(place, &mut covered.quads);
        }
    }
}

impl<const SAMPLES: usize> Walk<SAMPLES> {
    #[inline(always)]
    fn sort_blocks(&self, covered: &mut Covered) {
        let by_edge =
            |value: &dyn Fn(&Edge<SAMPLES>) -> i32| i32x4::new(from_fn(|n| self.edges.get(n).map_or(0, value)));
        let [least, greatest] = [0, 1].map(|end| by_edge(&|edge| edge.extremes(BLOCK_SIDE)[end]));
        let (right, down) = (by_edge(&|edge| edge.dx * BLOCK_SIDE), by_edge(&|edge| edge.dy * BLOCK_SIDE));
        let Rect { min, max } = self.bounds;
        let mut row_gain = i32x4::ZERO;
        for y in (self.first[1]..max[1]).step_by(BLOCK_SIDE as usize) {
            let mut gain = row_gain;
            for x in (self.first[0]..max[0]).step_by(BLOCK_SIDE as usize) {
                let is_in_bounds =
                    (x >= min[0]) & (y >= min[1]) & (x + BLOCK_SIDE <= max[0]) & (y + BLOCK_SIDE <= max[1]);
                let is_whole = is_in_bounds & ((least + gain).move_mask() == 0);
                covered.blocks.push_if(is_whole, [x, y]);
                covered.crossed_blocks.push_if(!is_whole & ((greatest + gain).move_mask() == 0), [x, y]);
                gain += right;
            }
            row_gain += down;
        }
    }

    #[inline(always)]
    fn quad<const N: usize>(&self, [x, y]: [i32; 2], quads: &mut Picked<([i32; 2], u32), N>) {
        let lanes = |axis: usize, pixels: i32x4| {
            (pixels - i32x4::splat(self.bounds.min[axis])) | (i32x4::splat(self.bounds.max[axis] - 1) - pixels)
        };
        let out_of_bounds =
            lanes(0, i32x4::splat(x) + i32x4::new([0, 1, 0, 1])) | lanes(1, i32x4::splat(y) + i32x4::new([0, 0, 1, 1]));
        let coverage = self.coverage(x - self.first[0], y - self.first[1], out_of_bounds);
        quads.push_if(coverage != 0, ([x, y], coverage));
    }

    #[inline(always)]
    fn coverage(&self, x: i32, y: i32, out_of_bounds: i32x4) -> u32 {
        (0..SAMPLES).fold(0, |coverage, sample| {
            let values =
                |n: usize| i32x4::splat(self.edges[n].start[sample] + self.edges[n].gain(x, y)) + self.within_quad[n];
            let outside = (values(0) | values(1) | values(2) | out_of_bounds).move_mask() as u32;
            coverage | (outside ^ 0xf) << (4 * sample)
        })
    }
}
