//! Drops the blocks of a triangle that earlier ones hide, before any sample is tested.
//!
//! Each block of a tile has a depth that none of its samples lies behind. It is learnt from the triangles that cover
//! the block wholly, and never read from the attachment, so it starts unknown in each batch.

use crate::bins::TILE_SIDE;
use crate::cells::LANES;
use crate::waves::BLOCK_SIDE;
use crate::{DepthTest, Nearer, Primitive};
use fearless_simd::{f32x8, mask32x8, prelude::*};

const SIDE_IN_BLOCKS: usize = (TILE_SIDE / BLOCK_SIDE) as usize;
/// Depths further apart than this differ in any attachment: two steps of 16 bits.
const LEAST_DIFFERENCE: f32 = 2.0 / 65535.0;
/// Bounds the rounding errors of a plane's value, here and in the shader, relative to its terms.
const ROUNDING: f32 = 16.0 * f32::EPSILON;

/// Depths here are negated where the greater is the nearer.
pub struct Occlusion {
    /// `None` while nothing is known.
    nearer: Option<Nearer>,
    /// By column and row. A triangle's last cells may reach past the tile.
    farthest: [[f32; SIDE_IN_BLOCKS + LANES]; SIDE_IN_BLOCKS + 1],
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

    /// Whether `filter` may take a primitive with this test. If nothing is known, that takes one that `hides`.
    #[inline(always)]
    pub fn admits(&mut self, nearer: Nearer, hides: bool) -> bool {
        if self.nearer.is_none() && hides {
            *self = Self { nearer: Some(nearer), farthest: [[f32::INFINITY; _]; _] };
        }
        self.nearer == Some(nearer)
    }

    /// Tells which are hidden of the blocks from this one down, and notes what the whole ones will hide.
    #[inline(always)]
    pub fn filter<S: Simd>(
        &mut self,
        simd: S,
        plane: &Plane,
        [column, row]: [i32; 2],
        is_whole: mask32x8<S>,
    ) -> mask32x8<S> {
        let stored = &mut self.farthest[column as usize][row as usize..][..LANES];
        let (farthest, rows) = (f32x8::from_slice(simd, stored), f32x8::from_fn(simd, |lane| lane as f32) + row as f32);
        let gains = rows * plane.dy + plane.dx * column as f32;
        if plane.hides {
            let own = (gains + plane.farthest).max(plane.range[0]) + LEAST_DIFFERENCE;
            is_whole.select(farthest.min(own), farthest).store_slice(stored);
        }
        (gains + plane.nearest).min(plane.range[1]).simd_gt(farthest)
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
    /// Whether it leaves its depth in all samples of a whole block.
    hides: bool,
}

impl Plane {
    /// `None` unless its depths are finite. `tile` is its first pixel.
    pub fn new(
        primitive: &Primitive,
        tile: [i32; 2],
        nearer: Nearer,
        [least, greatest]: [f32; 2],
        hides: bool,
    ) -> Option<Self> {
        let (sign, range) = if nearer == Nearer::Less { (1.0, [least, greatest]) } else { (-1.0, [-greatest, -least]) };
        let [start, dx, dy] = [primitive.planes, primitive.planes_dx, primitive.planes_dy].map(|plane| sign * plane[0]);
        let [x, y] = [0, 1].map(|axis| tile[axis] as f32 - primitive.origin[axis]);
        let reach = |slope: f32, distance: f32| slope.abs() * (distance.abs() + TILE_SIDE as f32);
        let (corner, error) = (start + dx * x + dy * y, ROUNDING * (start.abs() + reach(dx, x) + reach(dy, y)));
        let [dx, dy] = [dx, dy].map(|slope| slope * BLOCK_SIDE as f32);
        let nearest = corner + dx.min(0.0) + dy.min(0.0) - error;
        let farthest = corner + dx.max(0.0) + dy.max(0.0) + error;
        let is_tame = error < 1.0 && 0.0 <= least && least <= greatest && greatest <= 1.0;
        is_tame.then_some(Self { nearest, farthest, dx, dy, range, hides })
    }
}
