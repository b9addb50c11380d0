//! From cells to *patches*: what one primitive covers of one quad.

use crate::bins::TILE_SIDE;
use crate::cells::LANES;
use crate::memory::{Allocated, boxed};
use fearless_simd::{prelude::*, u32x8};

pub const QUADS_IN_TILE: usize = (TILE_SIDE * TILE_SIDE / 4) as usize;
/// Those of one triangle, behind as many again, and what a vector writes past them.
const ROOM: usize = 2 * QUADS_IN_TILE + LANES;

/// A pixel's coordinates, in one dword.
#[inline(always)]
pub const fn position(x: i32, y: i32) -> u32 {
    (x | y << 16) as u32
}

/// Those of one tile, in order.
pub struct Patches {
    positions: Box<[u32; ROOM]>,
    /// A quad's coverage, with its primitive above it.
    contents: Box<[u32; ROOM]>,
    len: usize,
}

/// What is kept of each cell.
#[derive(Clone, Copy)]
pub struct Sieve {
    /// The position of the tile's first pixel.
    pub tile: u32,
    /// The bits of a quad's coverage that the sample mask leaves.
    pub samples: u32,
}

impl Patches {
    pub fn new() -> Allocated<Self> {
        Ok(Self { positions: boxed(0)?, contents: boxed(0)?, len: 0 })
    }

    /// Unless it is, a triangle's patches fit.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len >= QUADS_IN_TILE
    }

    #[inline(always)]
    pub fn take(&mut self) -> (&[u32], &[u32]) {
        let len = std::mem::take(&mut self.len);
        (&self.positions[..len], &self.contents[..len])
    }

    /// `masks` are by sample.
    #[inline(always)]
    pub fn add_cell<S: Simd>(&mut self, simd: S, sieve: Sieve, first: u32, masks: &[u32], primitive: u32) {
        const QUADS: [u32; LANES] = {
            let below = position(0, 2);
            [0, 2, 4, 6, below, below + 2, below + 4, below + 6]
        };
        const FIRST_BITS: [u32; LANES] = [0, 2, 4, 6, 16, 18, 20, 22];
        let mut coverage = u32x8::splat(simd, 0);
        for &mask in masks.iter().rev() {
            let rows = u32x8::splat(simd, mask) >> u32x8::simd_from(simd, FIRST_BITS);
            coverage = coverage << 4 | rows & 0b0011 | rows >> 6 & 0b1100;
        }
        let (coverage, positions) = (coverage & sieve.samples, u32x8::simd_from(simd, QUADS) + first);
        let is_in_tile = (positions & position(-TILE_SIDE & 0xffff, -TILE_SIDE)).simd_eq(sieve.tile);
        let (is_kept, len) = (is_in_tile & coverage.simd_ne(0), self.len % (2 * QUADS_IN_TILE));
        positions.compress(is_kept).store_slice(&mut self.positions[len..][..LANES]);
        (coverage | primitive << 16).compress(is_kept).store_slice(&mut self.contents[len..][..LANES]);
        self.len = len + is_kept.to_bitmask().count_ones() as usize;
    }
}
