//! Drops the blocks of a triangle that others hide, before any sample is tested.
//!
//! Each block of a tile has a depth that none of its samples lies behind. It is learnt from the triangles that cover
//! the block wholly, and never read from the attachment, so it starts unknown in each batch. Mostly those are earlier
//! triangles, but all of an opaque draw's are noted before its first is shaded.

use crate::bins::TILE_SIDE;
use crate::cells::{CELL_WIDTH, LANES};
use crate::chunk::Chunk;
use crate::cpu::with_best_instructions;
use crate::large::{BAND_HEIGHT, Piece};
use crate::shapes::Kind;
use crate::waves::BLOCK_SIDE;
use crate::{DepthTest, Nearer, Primitive, Rect, State};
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

    /// Notes what the large triangles of one draw's chunks will hide in a tile, if the draw is opaque.
    pub fn look_ahead(&mut self, chunks: &[Chunk], state: &State, tile: [i32; 2]) {
        let DepthTest { passes: Some(nearer), writes: true, decides_alone: true, is_opaque: true } = state.depth_test
        else {
            return;
        };
        let all_samples = if state.multisampled { 0xf } else { 1 };
        if state.sample_mask & all_samples != all_samples {
            return;
        }
        let corner = tile.map(|at| at * TILE_SIDE);
        for chunk in chunks.iter().filter(|chunk| chunk.shapes.has_blocks && chunk.bins.tiles.contains(tile)) {
            for shape in chunk.bins.shapes(tile).map(|number| &chunk.shapes.list[number]) {
                if let Kind::Large { ref corners, primitive } = shape.kind
                    && shape.has_blocks()
                    && let range = state.depth_range(shape.surface.viewport)
                    && let Some(plane) = Plane::new(&chunk.primitives[primitive as usize], corner, nearer, range, true)
                    && self.admits(nearer, true)
                {
                    with_best_instructions!(simd => self.note(simd, &plane, &Piece::of_whole_blocks(simd, corners, shape.bounds, corner)));
                }
            }
        }
    }

    #[inline(always)]
    fn note<S: Simd>(&mut self, simd: S, plane: &Plane, piece: &Piece<1>) {
        let Rect { min, max } = piece.bounds;
        let (left, mut top) = (min[0] & -BLOCK_SIDE, min[1] & -BLOCK_SIDE);
        while top < max[1] && min[0] < max[0] {
            let [spans] = piece.spans(simd, top);
            for x in (left..max[0]).step_by(CELL_WIDTH as usize) {
                let cells = spans.cells(simd, x);
                for first in [0, BLOCK_SIDE] {
                    self.filter(
                        simd,
                        plane,
                        [(x + first) / BLOCK_SIDE, top / BLOCK_SIDE],
                        (cells & 1 << first).simd_ne(0),
                    );
                }
            }
            top += BAND_HEIGHT;
        }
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
