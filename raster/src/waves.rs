//! Packs a tile's patches into waves.
//!
//! A wave reads and writes whole quads of the attachments, so it may not hold one place twice, and neighbouring
//! triangles nearly always share a quad. So each patch goes to the *stratum* above the last one that has its place.
//! Within a stratum any order will do, and the strata are shaded from the bottom up.
//!
//! A *block* is two by two quads. Those that a large triangle covers wholly stay together, which shaders make use of.

use crate::Quad;
use crate::bins::TILE_SIDE;
use crate::cells::Bits;
use crate::memory::{Allocated, boxed};
use crate::patches::{QUADS_IN_TILE, position};
use fearless_simd::{mask16x16, prelude::*, u8x32, u16x16, u32x4, u32x16};

pub const BLOCK_SIDE: i32 = 4;
pub const MAX_QUADS_PER_WAVE: usize = 16;
const STRATA: usize = 32;
const SIDE_IN_QUADS: usize = TILE_SIDE as usize / 2;
/// A few more than a stratum can hold, so that the strata's first patches are in different sets of the cache.
const STRATUM_ROOM: usize = QUADS_IN_TILE + 8;
/// So many quads are worth a call of the shader.
const ENOUGH_QUADS: usize = 256;
const QUAD_ROOM: usize = 2 * QUADS_IN_TILE;

/// Whole blocks in one row, and what each of their quads is.
#[derive(Clone, Copy)]
pub struct Blocks {
    /// A bit for each.
    pub columns: u16,
    pub row: u16,
    pub contents: u32,
}

/// A patch's position and its contents, or `Blocks`.
type Entry = [u32; 2];

pub struct Waves {
    /// Each has lone patches from its start on, and rows of blocks from its end back.
    strata: Box<[Entry; STRATA * STRATUM_ROOM]>,
    /// By stratum: where its next lone patch goes.
    ends: [u32; STRATA],
    row_counts: [u16; STRATA],
    /// By place: the stratum that its next patch goes to.
    heights: Box<[u8; QUADS_IN_TILE]>,
    quads: Box<[Quad; QUAD_ROOM]>,
}

fn starts() -> [u32; STRATA] {
    std::array::from_fn(|stratum| (stratum * STRATUM_ROOM) as u32)
}

/// The number of a quad within its tile, row by row.
#[inline(always)]
fn place(of: u32) -> usize {
    // The product has the column's five bits just below the row's.
    ((of & position(TILE_SIDE - 2, TILE_SIDE - 2)).wrapping_mul(1 << 21 | 1 << 10) >> 22) as usize
}

impl Waves {
    pub fn new() -> Allocated<Self> {
        Ok(Self {
            strata: boxed([0; 2])?,
            ends: starts(),
            row_counts: [0; _],
            heights: boxed(0)?,
            quads: boxed(Quad::default())?,
        })
    }

    /// Returns how many it took. The rest must wait until it has been drained.
    #[inline(never)]
    pub fn add_patches(&mut self, positions: &[u32], contents: &[u32]) -> usize {
        let (strata, heights) = (&mut *self.strata, &mut *self.heights);
        for (taken, (&position, &contents)) in positions.iter().zip(contents).enumerate() {
            let place = place(position);
            let height = heights[place];
            let Some(end) = self.ends.get_mut(usize::from(height)) else { return taken };
            let at = *end;
            (*end, heights[place], strata[at as usize]) = (at + 1, height + 1, [position, contents]);
        }
        positions.len()
    }

    /// Returns whether it took them.
    #[inline(always)]
    pub fn add_blocks<S: Simd>(&mut self, simd: S, Blocks { columns, row, contents }: Blocks) -> bool {
        let [upper, lower] = &mut self.heights.as_chunks_mut::<SIDE_IN_QUADS>().0.as_chunks_mut().0[usize::from(row)];
        let is_taken = mask16x16::from_bitmask(simd, columns.into());
        let taken: u8x32<S> = is_taken.select(u16x16::splat(simd, !0), u16x16::splat(simd, 0)).bitcast();
        let before = [u8x32::simd_from(simd, *upper), u8x32::simd_from(simd, *lower)];
        let height = (before[0].max(before[1]) & taken).reduce_max();
        let Some(count) = self.row_counts.get_mut(usize::from(height)) else { return false };
        *count += 1;
        self.strata[(usize::from(height) + 1) * STRATUM_ROOM - usize::from(*count)] =
            [u32::from(columns) | u32::from(row) << 16, contents];
        let after = taken & (height + 1);
        (*upper, *lower) = (before[0].max(after).to_array(), before[1].max(after).to_array());
        true
    }

    /// Hands all patches to `shade`, as whole waves. `tile` is its first pixel.
    #[inline(always)]
    pub fn drain<S: Simd>(&mut self, simd: S, tile: [i32; 2], quads_per_wave: usize, mut shade: impl FnMut(&[Quad])) {
        if self.ends[0] == 0 && self.row_counts[0] == 0 {
            return;
        }
        let mut stream = Stream { simd, quads: &mut self.quads, len: 0, quads_per_wave };
        for (number, stratum) in self.strata.as_chunks_mut::<STRATUM_ROOM>().0.iter_mut().enumerate() {
            let (count, rows) = (self.ends[number] as usize - number * STRATUM_ROOM, self.row_counts[number]);
            if count == 0 && rows == 0 {
                break;
            }
            let (lone, rows) = stratum.split_at_mut(STRATUM_ROOM - usize::from(rows));
            let lone = stream.top_up(&mut lone[..count]);
            if lone.is_empty() && rows.is_empty() {
                continue;
            }
            stream.pad();
            if stream.len >= ENOUGH_QUADS {
                shade(stream.take());
            }
            // The blocks come first, so that none is split between waves.
            stream.add_blocks(tile, rows);
            stream.add_lone(lone);
        }
        stream.pad();
        shade(stream.take());
        (self.ends, self.row_counts) = (starts(), [0; _]);
        self.heights.fill(0);
    }
}

/// Quads in the order of shading.
struct Stream<'a, S> {
    simd: S,
    quads: &'a mut [Quad; QUAD_ROOM],
    len: usize,
    /// A power of two.
    quads_per_wave: usize,
}

#[inline(always)]
fn quad([position, contents]: Entry) -> Quad {
    Quad { x: position & 0xffff, y: position >> 16, coverage: contents & 0xffff, primitive: contents >> 16 }
}

impl<S: Simd> Stream<'_, S> {
    #[inline(always)]
    fn last_wave(&self) -> usize {
        self.len & !(self.quads_per_wave - 1)
    }

    /// Fills the last wave with patches whose places it lacks, and returns the others.
    #[inline(always)]
    fn top_up<'p>(&mut self, patches: &'p mut [Entry]) -> &'p [Entry] {
        let (mut taken, mut end) = ([0u32; SIDE_IN_QUADS], patches.len());
        let bit_of = |Quad { x, y, .. }: Quad| (y as usize / 2 % SIDE_IN_QUADS, 1 << (x / 2 % u32::BITS));
        for (row, bit) in self.quads[self.last_wave()..self.len].iter().copied().map(bit_of) {
            taken[row] |= bit;
        }
        for candidate in (0..end).rev() {
            if self.len == self.last_wave() {
                break;
            }
            let (row, bit) = bit_of(quad(patches[candidate]));
            if taken[row] & bit == 0 {
                (self.quads[self.len], self.len, end) = (quad(patches[candidate]), self.len + 1, end - 1);
                patches[candidate] = patches[end];
            }
        }
        &patches[..end]
    }

    #[inline(always)]
    fn pad(&mut self) {
        let (padding, end) = (Quad { coverage: 0, ..self.quads[self.last_wave()] }, self.len + self.quads_per_wave - 1);
        let end = end & !(self.quads_per_wave - 1);
        self.quads[self.len..end].fill(padding);
        self.len = end;
    }

    #[inline(always)]
    fn add_blocks(&mut self, [left, top]: [i32; 2], rows: &[Entry]) {
        let (blocks, mut count) =
            (bytemuck::cast_slice_mut::<_, [u32; 16]>(self.quads[self.len..].as_chunks_mut::<4>().0), 0);
        for &[place, contents] in rows.iter().rev() {
            let Quad { x, y, coverage, primitive } =
                quad([position(left, top + (place >> 16) as i32 * BLOCK_SIDE), contents]);
            let first = u32x16::block_splat(u32x4::simd_from(self.simd, [x, y, coverage, primitive]))
                + u32x16::simd_from(self.simd, [0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 2, 2, 0, 0]);
            for column in Bits((place & 0xffff).into()) {
                let step = u32x4::simd_from(self.simd, [column as u32 * BLOCK_SIDE as u32, 0, 0, 0]);
                (blocks[count], count) = ((first + u32x16::block_splat(step)).to_array(), count + 1);
            }
        }
        if self.quads_per_wave >= 4 {
            let waves = self.quads[self.len..][..4 * count].chunks_exact_mut(self.quads_per_wave);
            waves.for_each(|wave| wave[0].coverage |= Quad::IN_BLOCKS);
        }
        self.len += 4 * count;
    }

    #[inline(always)]
    fn add_lone(&mut self, patches: &[Entry]) {
        let fields: &mut [u32] = bytemuck::cast_slice_mut(&mut self.quads[self.len..]);
        let halves = patches.as_flattened().iter().map(|both| [both & 0xffff, both >> 16]);
        fields.as_chunks_mut().0.iter_mut().zip(halves).for_each(|(fields, halves)| *fields = halves);
        self.len += patches.len();
    }

    #[inline(always)]
    fn take(&mut self) -> &[Quad] {
        &self.quads[..std::mem::take(&mut self.len)]
    }
}
