//! Drops the blocks of a triangle that earlier ones hide, before any sample is tested.
//!
//! Each block of a tile has a depth that none of its samples lies behind. It is learnt from the triangles that cover
//! the block wholly, and never read from the attachment, so it starts unknown in each batch.

use crate::bins::TILE_SIDE;
use crate::coverage::{BLOCK_SIDE, Blocks, SIDE_IN_BLOCKS};
use crate::edges::signs;
use crate::{DepthTest, Nearer, Primitive};
use bytemuck::cast;
use std::array::from_fn;
use wide::{CmpGt, f32x4};

/// Depths further apart than this differ in any attachment: two steps of 16 bits.
const LEAST_DIFFERENCE: f32 = 2.0 / 65535.0;
/// Bounds the rounding errors of a plane's value, here and in the shader, relative to its terms.
const ROUNDING: f32 = 16.0 * f32::EPSILON;

/// Depths here are negated where the greater is the nearer.
pub struct Occlusion {
    /// `None` while nothing is known.
    nearer: Option<Nearer>,
    farthest: [[f32; SIDE_IN_BLOCKS]; SIDE_IN_BLOCKS],
}

impl Occlusion {
    pub const UNKNOWN: Self = Self { nearer: None, farthest: [[0.0; _]; _] };

    pub fn forget(&mut self) {
        self.nearer = None;
    }

    /// Comes before a draw's triangles.
    pub fn expect(&mut self, test: DepthTest) {
        if test.writes && test.passes != self.nearer {
            self.forget();
        }
    }

    /// False if `filter` would do nothing for a primitive with these whole blocks.
    #[inline(always)]
    pub fn may_matter(&self, whole: &Blocks) -> bool {
        self.nearer.is_some() || whole.0 != [0; _]
    }

    /// Removes what is hidden from a primitive's blocks, and notes what its whole ones will hide.
    pub fn filter(&mut self, test: DepthTest, plane: &Plane, whole: &mut Blocks, crossed: &mut Blocks) {
        if self.nearer.is_none() && test.writes {
            *self = Self { nearer: test.passes, farthest: [[f32::INFINITY; _]; _] };
        }
        if self.nearer != test.passes {
            return;
        }
        let columns: [f32x4; 4] = from_fn(|four| (f32x4::new([0.0, 1.0, 2.0, 3.0]) + 4.0 * four as f32) * plane.dx);
        for (row, farthest) in self.farthest.iter().enumerate() {
            if whole.0[row] | crossed.0[row] == 0 {
                continue;
            }
            let (start, farthest) = (plane.nearest + plane.dy * row as f32, cast::<_, [f32x4; 4]>(*farthest));
            let nearest = |four: usize| (columns[four] + start).fast_min(f32x4::splat(plane.range[1]));
            let hidden = signs(from_fn(|four| cast(nearest(four).cmp_gt(farthest[four]))));
            crossed.0[row] &= !hidden;
            whole.0[row] &= !hidden;
        }
        if test.writes {
            whole.for_each(|column, row| {
                let own = plane.farthest + plane.dx * column as f32 + plane.dy * row as f32;
                let farthest = &mut self.farthest[row][column];
                *farthest = farthest.min(own.max(plane.range[0]) + LEAST_DIFFERENCE);
            });
        }
    }
}

/// A primitive's depths by the block.
pub struct Plane {
    /// In the tile's first block, with room for rounding.
    nearest: f32,
    farthest: f32,
    dx: f32,
    dy: f32,
    /// What depths are clamped to.
    range: [f32; 2],
}

impl Plane {
    /// `None` unless its depths are finite. `tile` is its first pixel.
    pub fn new(primitive: &Primitive, tile: [i32; 2], nearer: Nearer, [least, greatest]: [f32; 2]) -> Option<Self> {
        let (sign, range) = if nearer == Nearer::Less { (1.0, [least, greatest]) } else { (-1.0, [-greatest, -least]) };
        let [start, dx, dy] = [primitive.planes, primitive.planes_dx, primitive.planes_dy].map(|plane| sign * plane[0]);
        let [x, y] = [0, 1].map(|axis| tile[axis] as f32 - primitive.origin[axis]);
        let reach = |slope: f32, distance: f32| slope.abs() * (distance.abs() + TILE_SIDE as f32);
        let (corner, error) = (start + dx * x + dy * y, ROUNDING * (start.abs() + reach(dx, x) + reach(dy, y)));
        let [dx, dy] = [dx, dy].map(|slope| slope * BLOCK_SIDE as f32);
        let nearest = corner + dx.min(0.0) + dy.min(0.0) - error;
        let farthest = corner + dx.max(0.0) + dy.max(0.0) + error;
        let is_tame = error < 1.0 && 0.0 <= least && least <= greatest && greatest <= 1.0;
        is_tame.then_some(Self { nearest, farthest, dx, dy, range })
    }
}
