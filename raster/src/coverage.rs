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

/// Takes the quads that are found, by their first pixels.
pub trait Sink {
    fn quad(&mut self, place: [i32; 2], coverage: u32);
    /// Four quads that are covered wholly.
    fn block(&mut self, place: [i32; 2]);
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
pub fn walk<const SAMPLES: usize>([a, b, c]: [[i32; 2]; 3], bounds: Rect, sink: &mut impl Sink) {
    let first = [bounds.min[0] & !1, bounds.min[1] & !1];
    let edges = [Edge::<SAMPLES>::new(a, b, first), Edge::new(b, c, first), Edge::new(c, a, first)];
    let within_quad = from_fn(|n| i32x4::new([0, edges[n].dx, edges[n].dy, edges[n].gain(1, 1)]));
    let walk = Walk { edges, within_quad, bounds, first };
    if (0..2).all(|axis| bounds.max[axis] - first[axis] <= 2 * BLOCK_SIDE) {
        walk.quads(first, bounds.max, sink);
    } else {
        walk.blocks(sink);
    }
}

impl<const SAMPLES: usize> Walk<SAMPLES> {
    fn blocks(&self, sink: &mut impl Sink) {
        let by_edge =
            |value: &dyn Fn(&Edge<SAMPLES>) -> i32| i32x4::new(from_fn(|n| self.edges.get(n).map_or(0, value)));
        let [least, greatest] = [0, 1].map(|end| by_edge(&|edge| edge.extremes(BLOCK_SIDE)[end]));
        let (right, down) = (by_edge(&|edge| edge.dx * BLOCK_SIDE), by_edge(&|edge| edge.dy * BLOCK_SIDE));
        let Rect { min, max } = self.bounds;
        let mut row_gain = i32x4::ZERO;
        for y in (self.first[1]..max[1]).step_by(BLOCK_SIDE as usize) {
            let mut gain = row_gain;
            for x in (self.first[0]..max[0]).step_by(BLOCK_SIDE as usize) {
                let end = [x + BLOCK_SIDE, y + BLOCK_SIDE];
                let is_in_bounds = x >= min[0] && y >= min[1] && end[0] <= max[0] && end[1] <= max[1];
                if is_in_bounds && (least + gain).move_mask() == 0 {
                    sink.block([x, y]);
                } else if (greatest + gain).move_mask() == 0 {
                    self.quads([x, y], [end[0].min(max[0]), end[1].min(max[1])], sink);
                }
                gain += right;
            }
            row_gain += down;
        }
    }

    #[inline(always)]
    fn quads(&self, start: [i32; 2], end: [i32; 2], sink: &mut impl Sink) {
        let Rect { min, max } = self.bounds;
        for y in (start[1]..end[1]).step_by(2) {
            let rows = u32::from(y >= min[1]) * 0x3333 + u32::from(y + 1 < max[1]) * 0xcccc;
            for x in (start[0]..end[0]).step_by(2) {
                let columns = u32::from(x >= min[0]) * 0x5555 + u32::from(x + 1 < max[0]) * 0xaaaa;
                let coverage = self.coverage(x - self.first[0], y - self.first[1]) & rows & columns;
                if coverage != 0 {
                    sink.quad([x, y], coverage);
                }
            }
        }
    }

    #[inline(always)]
    fn coverage(&self, x: i32, y: i32) -> u32 {
        (0..SAMPLES).fold(0, |coverage, sample| {
            let values =
                |n: usize| i32x4::splat(self.edges[n].start[sample] + self.edges[n].gain(x, y)) + self.within_quad[n];
            let outside = (values(0) | values(1) | values(2)).move_mask() as u32;
            coverage | (outside ^ 0xf) << (4 * sample)
        })
    }
}
