//! Packs a tile's patches into waves.
//!
//! A wave reads and writes whole quads of the attachments, so it may not hold one place twice, and neighbouring
//! triangles nearly always share a quad. So each patch goes to the *stratum* above the last one that has its place.
//! Within a stratum any order will do, and the strata are shaded from the bottom up.

use crate::Quad;
use crate::coverage::{Patch, QUADS_IN_TILE, QUADS_OF_BLOCK, SIDE_IN_QUADS};
use crate::memory::{Allocated, boxed};

const STRATA: usize = 32;
pub const MAX_QUADS_PER_WAVE: usize = 16;
/// A few more than a stratum can hold, so that the strata's first patches are in different sets of the cache.
const STRATUM_ROOM: usize = QUADS_IN_TILE + 8;
/// So many quads are worth a call of the shader.
const ENOUGH_QUADS: usize = 512;
const QUAD_ROOM: usize = 2 * QUADS_IN_TILE;

pub struct Waves {
    /// Each has lone quads from its start on, and whole blocks from its end back.
    strata: Box<[[Patch; STRATUM_ROOM]; STRATA]>,
    quad_counts: [u32; STRATA],
    block_counts: [u16; STRATA],
    /// By place: the stratum that its next patch goes to.
    heights: Box<[u8; QUADS_IN_TILE]>,
    quads: Box<[Quad; QUAD_ROOM]>,
}

impl Waves {
    pub fn new() -> Allocated<Self> {
        Ok(Self {
            strata: boxed([Patch::default(); _])?,
            quad_counts: [0; _],
            block_counts: [0; _],
            heights: boxed(0)?,
            quads: boxed(Quad::default())?,
        })
    }

    /// Returns how many it took. The rest must wait until it has been drained.
    pub fn add_quads(&mut self, patches: &[Patch]) -> usize {
        for (taken, patch) in patches.iter().enumerate() {
            let height = &mut self.heights[patch.place() as usize];
            let Some(count) = self.quad_counts.get_mut(usize::from(*height)) else { return taken };
            self.strata[usize::from(*height)][*count as usize % QUADS_IN_TILE] = *patch;
            (*count, *height) = (*count + 1, *height + 1);
        }
        patches.len()
    }

    /// Keeps together the block that starts with this patch. Returns whether it took it.
    #[inline(always)]
    pub fn add_block(&mut self, first: Patch) -> bool {
        let places = QUADS_OF_BLOCK.map(|quad| (first.place() + quad) as usize % QUADS_IN_TILE);
        let height = places.iter().fold(0, |height, &place| self.heights[place].max(height));
        let Some(count) = self.block_counts.get_mut(usize::from(height)) else { return false };
        *count += 1;
        self.strata[usize::from(height)][STRATUM_ROOM - usize::from(*count)] = first;
        places.into_iter().for_each(|place| self.heights[place] = height + 1);
        true
    }

    /// Hands all patches to `shade`, as whole waves. `tile` is its first pixel.
    pub fn drain(&mut self, tile: [i32; 2], quads_per_wave: usize, mut shade: impl FnMut(&[Quad])) {
        if self.quad_counts[0] == 0 && self.block_counts[0] == 0 {
            return;
        }
        let mut stream = Stream { quads: &mut self.quads, len: 0, tile: tile.map(|at| at as u32), quads_per_wave };
        for ((stratum, quads), blocks) in self.strata.iter_mut().zip(self.quad_counts).zip(self.block_counts) {
            let (lone, blocks) = stratum.split_at_mut(STRATUM_ROOM - usize::from(blocks));
            let lone = stream.top_up(&mut lone[..quads as usize]);
            if quads == 0 && blocks.is_empty() {
                break;
            } else if lone.is_empty() && blocks.is_empty() {
                continue;
            }
            stream.pad();
            if stream.len >= ENOUGH_QUADS {
                shade(stream.take());
            }
            stream.extend(lone, blocks);
        }
        stream.pad();
        shade(stream.take());
        (self.quad_counts, self.block_counts) = ([0; _], [0; _]);
        self.heights.fill(0);
    }
}

/// Quads in the order of shading.
struct Stream<'a> {
    quads: &'a mut [Quad; QUAD_ROOM],
    len: usize,
    tile: [u32; 2],
    /// A power of two.
    quads_per_wave: usize,
}

impl Stream<'_> {
    #[inline(always)]
    fn quad(tile: [u32; 2], patch: &Patch) -> Quad {
        let [column, row] = [patch.place() % SIDE_IN_QUADS, patch.place() / SIDE_IN_QUADS];
        Quad { x: tile[0] + 2 * column, y: tile[1] + 2 * row, coverage: patch.coverage(), primitive: patch.primitive }
    }

    fn last_wave(&self) -> usize {
        self.len & !(self.quads_per_wave - 1)
    }

    /// Fills the last wave with patches whose places it lacks, and returns the others.
    fn top_up<'p>(&mut self, patches: &'p mut [Patch]) -> &'p [Patch] {
        let (first, mut end) = (self.last_wave(), patches.len());
        for candidate in (0..end).rev() {
            if self.len == self.last_wave() {
                break;
            }
            let quad = Self::quad(self.tile, &patches[candidate]);
            if self.quads[first..self.len].iter().all(|other| (other.x, other.y) != (quad.x, quad.y)) {
                (self.quads[self.len], self.len, end) = (quad, self.len + 1, end - 1);
                patches[candidate] = patches[end];
            }
        }
        &patches[..end]
    }

    fn pad(&mut self) {
        let (padding, end) = (Quad { coverage: 0, ..self.quads[self.last_wave()] }, self.len + self.quads_per_wave - 1);
        let end = end & !(self.quads_per_wave - 1);
        self.quads[self.len..end].fill(padding);
        self.len = end;
    }

    /// The blocks come first, so that none is split between waves.
    fn extend(&mut self, lone: &[Patch], blocks: &[Patch]) {
        let (of_blocks, others) = self.quads[self.len..].split_at_mut(4 * blocks.len());
        for (quads, block) in of_blocks.as_chunks_mut().0.iter_mut().zip(blocks.iter().rev()) {
            let first @ Quad { x, y, .. } = Self::quad(self.tile, block);
            *quads =
                [first, Quad { x: x + 2, ..first }, Quad { y: y + 2, ..first }, Quad { x: x + 2, y: y + 2, ..first }];
        }
        if self.quads_per_wave >= 4 {
            of_blocks.chunks_exact_mut(self.quads_per_wave).for_each(|wave| wave[0].coverage |= Quad::IN_BLOCKS);
        }
        others.iter_mut().zip(lone).for_each(|(quad, patch)| *quad = Self::quad(self.tile, patch));
        self.len += 4 * blocks.len() + lone.len();
    }

    fn take(&mut self) -> &[Quad] {
        &self.quads[..std::mem::take(&mut self.len)]
    }
}
