//! Which samples a triangle covers within a tile. Places count from the tile's corner.
//!
//! A *block* is two by two quads. Most blocks of a large triangle are accepted or rejected whole.

use crate::Rect;
use crate::bins::TILE_SIDE;
use crate::edges::Edges;
use crate::square;
use crate::triangle::Triangle;
use std::array::from_fn;

pub const BLOCK_SIDE: i32 = 4;
pub const SIDE_IN_BLOCKS: usize = (TILE_SIDE / BLOCK_SIDE) as usize;
pub const SIDE_IN_QUADS: u32 = TILE_SIDE as u32 / 2;
pub const QUADS_IN_TILE: usize = (SIDE_IN_QUADS * SIDE_IN_QUADS) as usize;
/// How far each of a block's quads is from its first.
pub const QUADS_OF_BLOCK: [u32; 4] = [0, 1, SIDE_IN_QUADS, SIDE_IN_QUADS + 1];

/// How far each of a square's quads is from its first.
const QUADS_OF_SQUARE: [u32; 16] = {
    let (mut quads, mut n) = ([0; 16], 0);
    while n < 16 {
        quads[n] = place_of(square::coordinate(4 * n, 0) as i32, square::coordinate(4 * n, 1) as i32);
        n += 1;
    }
    quads
};

/// What a primitive covers of one quad.
#[derive(Clone, Copy, Default)]
pub struct Patch {
    /// The quad's number, row by row, with its coverage above it.
    quad: u32,
    pub primitive: u32,
}

impl Patch {
    #[inline(always)]
    pub fn new(place: u32, coverage: u32, primitive: u32) -> Self {
        Self { quad: place | coverage << 16, primitive }
    }

    #[inline(always)]
    pub fn place(self) -> u32 {
        self.quad % QUADS_IN_TILE as u32
    }

    #[inline(always)]
    pub fn coverage(self) -> u32 {
        self.quad >> 16
    }
}

/// A list that takes a patch or leaves it with no branch, since which it does is a coin's toss.
pub struct Patches<'a> {
    pub room: &'a mut [Patch; PATCHES],
    pub len: usize,
}

/// Those of one triangle, behind as many again.
pub const PATCHES: usize = 2 * QUADS_IN_TILE;

impl Patches<'_> {
    #[inline(always)]
    fn push_if_covered(&mut self, patch: Patch) {
        self.room[self.len % PATCHES] = patch;
        self.len += usize::from(patch.coverage() != 0);
    }
}

/// A bit for each block, in a word for each row.
#[derive(Clone, Copy, Default)]
pub struct Blocks(pub [u16; SIDE_IN_BLOCKS]);

impl Blocks {
    /// Each one's column and row.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        for (rows, first) in self.0.as_chunks::<4>().0.iter().zip((0..).step_by(4)) {
            let mut bits = rows.iter().rfold(0, |bits, &row| bits << 16 | u64::from(row));
            while bits != 0 {
                let bit = bits.trailing_zeros() as usize;
                visit(bit % SIDE_IN_BLOCKS, first + bit / SIDE_IN_BLOCKS);
                bits &= bits - 1;
            }
        }
    }
}

/// The place of the quad that starts at this pixel.
#[inline(always)]
pub const fn place_of(x: i32, y: i32) -> u32 {
    ((y >> 1) * SIDE_IN_QUADS as i32 + (x >> 1)) as u32
}

/// One triangle in one tile.
pub struct Piece<'a> {
    triangle: &'a Triangle,
    primitive: u32,
    tile: [i32; 2],
    bounds: Rect,
    /// The bits of a quad's coverage that the sample mask leaves.
    samples: u32,
}

impl<'a> Piece<'a> {
    /// `tile` is its first pixel.
    #[inline(always)]
    pub fn new(triangle: &'a Triangle, tile: [i32; 2], samples: u32) -> Self {
        let Rect { min, max } = triangle.bounds;
        let bounds = Rect {
            min: from_fn(|axis| (min[axis] - tile[axis]).max(0)),
            max: from_fn(|axis| (max[axis] - tile[axis]).min(TILE_SIDE)),
        };
        Self { triangle, primitive: triangle.primitive, tile, bounds, samples }
    }

    /// The quad whose pixels start at bit `first` of each sample's.
    #[inline(always)]
    fn patch<const SAMPLES: usize>(&self, place: u32, inside: &[u64; SAMPLES], first: u32) -> Patch {
        let coverage = inside.iter().rfold(0, |coverage, pixels| coverage << 4 | (pixels >> first) as u32 & 0xf);
        Patch::new(place, coverage & self.samples, self.primitive)
    }

    /// `inside` has the triangle's square, by sample.
    #[inline(always)]
    pub fn cover_square<const SAMPLES: usize>(&self, inside: &[u64; 4], patches: &mut Patches) {
        let first = square::corner(&self.triangle.bounds);
        let first @ [x, y] = [first[0] - self.tile[0], first[1] - self.tile[1]];
        let in_tile = square::within(first, &Rect { min: [0; 2], max: [TILE_SIDE; 2] });
        let mut left = inside[..SAMPLES].iter().fold(0, |any, pixels| any | pixels) & in_tile;
        // Few cover more than four quads, so the loop's end is easy to predict.
        loop {
            for _ in 0..4 {
                let bit = (left.trailing_zeros() % u64::BITS) & !3;
                let place = place_of(x, y).wrapping_add(QUADS_OF_SQUARE[bit as usize / 4]) % QUADS_IN_TILE as u32;
                let inside: [u64; SAMPLES] = from_fn(|sample| inside[sample] & left);
                patches.push_if_covered(self.patch(place, &inside, bit));
                left &= !(0xf << bit);
            }
            if left == 0 {
                return;
            }
        }
    }

    /// The blocks that it covers wholly, and the others that it may touch.
    #[inline(always)]
    pub fn sort_blocks<const SAMPLES: usize>(&self, edges: &Edges<SAMPLES>) -> [Blocks; 2] {
        let (Rect { min, max }, [least, greatest]) = (self.bounds, edges.extremes(BLOCK_SIDE));
        let (down, up) =
            (|pixel: i32| pixel >> BLOCK_SIDE.ilog2(), |pixel: i32| (pixel + BLOCK_SIDE - 1) >> BLOCK_SIDE.ilog2());
        let columns = |first: i32, end: i32| (!(u32::MAX << end) & u32::MAX << first) as u16;
        let (inner, outer) = (columns(up(min[0]), down(max[0])), columns(down(min[0]), up(max[0])));
        let (blocks, mut whole, mut crossed) = (edges.row(BLOCK_SIDE), Blocks::default(), Blocks::default());
        for row in down(min[1])..up(max[1]) {
            let inside = |values| blocks.inside(edges.moved(values, 0, row * BLOCK_SIDE));
            let is_inner = (row >= up(min[1])) & (row < down(max[1]));
            let row = row as usize % SIDE_IN_BLOCKS;
            whole.0[row] = inside(least) & if is_inner { inner } else { 0 };
            crossed.0[row] = inside(greatest) & outer & !whole.0[row];
        }
        [whole, crossed]
    }

    /// `is_cut` is as in `Shape::Large`.
    #[inline(always)]
    pub fn cover_blocks<const SAMPLES: usize>(
        &self,
        edges: &Edges<SAMPLES>,
        is_cut: bool,
        blocks: &Blocks,
        patches: &mut Patches,
    ) {
        let pixels = edges.pixels_of_block();
        blocks.for_each(
            #[inline(always)]
            |column, row| {
                let (x, y) = (column as i32 * BLOCK_SIDE, row as i32 * BLOCK_SIDE);
                let in_bounds = if is_cut { square::within([x, y], &self.bounds) } else { u64::MAX };
                let inside: [u64; SAMPLES] =
                    from_fn(|sample| u64::from(pixels.inside(edges.moved(edges.starts[sample], x, y))) & in_bounds);
                for (quad, first) in QUADS_OF_BLOCK.into_iter().zip([0, 4, 8, 12]) {
                    patches.push_if_covered(self.patch(place_of(x, y) + quad, &inside, first));
                }
            },
        );
    }
}
