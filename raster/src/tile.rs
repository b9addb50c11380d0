//! Shades what a batch covers of one tile.

use crate::bins::TILE_SIDE;
use crate::chunk::Chunk;
use crate::coverage::{self, BLOCK_SIDE, PATCHES, Patch, Patches, Piece, QUADS_IN_TILE};
use crate::cpu::{prefetch, with_best_instructions};
use crate::edges::Edges;
use crate::memory::{Allocated, boxed};
use crate::occlusion::{Occlusion, Plane};
use crate::triangle::{Shape, Triangle};
use crate::waves::{MAX_QUADS_PER_WAVE, Waves};
use crate::{DepthTest, Draw, Fragments, Rect, Shaders, State};

/// So many triangles are fetched together.
const GROUP: usize = 64;
const BAND_ROWS: u32 = 8;

pub struct Buffers {
    patches: Box<[Patch; PATCHES]>,
    waves: Waves,
    occlusion: Occlusion,
    /// The one that `occlusion` is about.
    layer: u16,
}

impl Buffers {
    pub fn new() -> Allocated<Self> {
        Ok(Self { patches: boxed(Patch::default())?, waves: Waves::new()?, occlusion: Occlusion::UNKNOWN, layer: 0 })
    }
}

pub fn shade<S: Shaders>(
    tile: [i32; 2],
    batch: &[Chunk],
    draws: &[Draw<S>],
    scratch: &mut S::Scratch,
    Buffers { patches, waves, occlusion, layer }: &mut Buffers,
) -> Result<(), S::Error> {
    occlusion.forget();
    let announced = &mut 0;
    for chunk in batch.iter().filter(|chunk| chunk.bins.tiles.contains(tile)) {
        let (Draw { shaders, state, .. }, mut result) = (&draws[chunk.span.draw], Ok(()));
        let shade = &mut |fragments: &Fragments| {
            if result.is_ok() {
                result = shaders.shade_fragments(scratch, fragments);
            }
        };
        let expect = &|pixels: Rect, layer: u32| shaders.expect(pixels, layer);
        let corner = tile.map(|at| at * TILE_SIDE);
        Shading { corner, chunk, state, shade, expect, announced, waves, occlusion, layer, viewport: 0 }
            .run(tile, patches);
        result?;
    }
    Ok(())
}

/// One chunk in one tile.
struct Shading<'a> {
    /// The tile's first pixel.
    corner: [i32; 2],
    chunk: &'a Chunk,
    state: &'a State,
    shade: &'a mut dyn FnMut(&Fragments),
    expect: &'a dyn Fn(Rect, u32),
    /// A bit for each of the tile's bands of rows that the shaders have been told to expect.
    announced: &'a mut u32,
    waves: &'a mut Waves,
    occlusion: &'a mut Occlusion,
    layer: &'a mut u16,
    viewport: u16,
}

impl Shading<'_> {
    fn run(&mut self, tile: [i32; 2], room: &mut [Patch; PATCHES]) {
        self.occlusion.expect(self.state.depth_test);
        with_best_instructions(
            #[inline(always)]
            || if self.state.multisampled { self.cover_all::<4>(tile, room) } else { self.cover_all::<1>(tile, room) },
        );
        self.flush();
    }

    #[inline(always)]
    fn cover_all<const SAMPLES: usize>(&mut self, tile: [i32; 2], room: &mut [Patch; PATCHES]) {
        let kept = (0..SAMPLES).filter(|sample| self.state.sample_mask >> sample & 1 != 0);
        let samples = kept.fold(0u32, |bits, sample| bits | 0xf << (4 * sample));
        let (chunk, mut patches) = (self.chunk, Patches { room, len: 0 });
        // Another core may have made the triangles, and each miss would be waited for in turn. So each step fetches
        // for the next, a group at a time.
        let (mut numbers, mut group) = (chunk.bins.triangles(tile), [0; GROUP]);
        let mut count = if samples == 0 { 0 } else { GROUP };
        while count == GROUP {
            count = 0;
            for (place, number) in group.iter_mut().zip(&mut numbers) {
                prefetch(&chunk.triangles[number]);
                (*place, count) = (number as u32, count + 1);
            }
            let triangles = group[..count].iter().map(|&number| &chunk.triangles[number as usize]);
            for triangle in triangles.clone() {
                let primitive = &chunk.primitives[triangle.primitive as usize];
                prefetch(&primitive.planes);
                prefetch(&primitive.vertices);
                self.cover::<SAMPLES>(triangle, samples, &mut patches);
            }
            let middles = chunk.records.get(self.state.record.dwords / 2..).unwrap_or_default();
            for triangle in triangles {
                chunk.primitives[triangle.primitive as usize]
                    .vertices
                    .iter()
                    .for_each(|&start| prefetch(&middles[start as usize]));
            }
        }
        self.pack(&patches.room[..patches.len]);
    }

    /// Tells the shaders of the bands that these bounds are the first to reach.
    #[inline(always)]
    fn announce(&mut self, bounds: &Rect) {
        let (top, bottom) = ((bounds.min[1] - self.corner[1]).max(0), (bounds.max[1] - self.corner[1]).min(TILE_SIDE));
        let bands = (2u32 << ((bottom - 1) as u32 / BAND_ROWS)) - (1 << (top as u32 / BAND_ROWS));
        let mut new = bands & !*self.announced;
        while new != 0 {
            let [x, y] = [self.corner[0], self.corner[1] + (new.trailing_zeros() * BAND_ROWS) as i32];
            (self.expect)(Rect { min: [x, y], max: [x + TILE_SIDE, y + BAND_ROWS as i32] }, (*self.layer).into());
            *self.announced |= bands;
            new &= new - 1;
        }
    }

    #[inline(always)]
    fn cover<const SAMPLES: usize>(&mut self, triangle: &Triangle, samples: u32, patches: &mut Patches) {
        let turns = (*self.layer, self.viewport) != (triangle.layer, triangle.viewport);
        if turns || matches!(triangle.shape, Shape::Large { .. }) || patches.len >= QUADS_IN_TILE {
            self.pack(&patches.room[..std::mem::take(&mut patches.len)]);
        }
        if turns {
            self.turn_to(triangle.layer, triangle.viewport);
        }
        self.announce(&triangle.bounds);
        let piece = Piece::new(triangle, self.corner, samples);
        let (edges, is_cut) = match &triangle.shape {
            Shape::Small(inside) => return piece.cover_square::<SAMPLES>(inside, patches),
            Shape::Large { corners, is_cut } => (Edges::<SAMPLES>::new(corners, self.corner), *is_cut),
        };
        let ([mut whole, mut crossed], test) = (piece.sort_blocks(&edges), self.state.depth_test);
        if let Some(nearer) = test.passes.filter(|_| test.decides_alone && self.occlusion.may_matter(&whole))
            && let primitive = &self.chunk.primitives[triangle.primitive as usize]
            && let Some(plane) = Plane::new(primitive, self.corner, nearer, self.depth_range())
        {
            let writes = test.writes && samples.count_ones() as usize == 4 * SAMPLES;
            self.occlusion.filter(DepthTest { writes, ..test }, &plane, &mut whole, &mut crossed);
        }
        whole.for_each(|column, row| {
            let place = coverage::place_of(column as i32 * BLOCK_SIDE, row as i32 * BLOCK_SIDE);
            while !self.waves.add_block(Patch::new(place, samples, triangle.primitive)) {
                self.flush();
            }
        });
        piece.cover_blocks(&edges, is_cut, &crossed, patches);
    }

    fn pack(&mut self, mut patches: &[Patch]) {
        loop {
            patches = &patches[self.waves.add_quads(patches)..];
            if patches.is_empty() {
                return;
            }
            self.flush();
        }
    }

    #[cold]
    fn turn_to(&mut self, layer: u16, viewport: u16) {
        self.flush();
        if *self.layer != layer {
            self.occlusion.forget();
        }
        (*self.layer, self.viewport) = (layer, viewport);
    }

    fn depth_range(&self) -> [f32; 2] {
        let [near, far] = self.state.viewports[usize::from(self.viewport)].depth;
        if self.state.clamps_depth { [near.min(far), near.max(far)] } else { [0.0, 1.0] }
    }

    #[inline(never)]
    fn flush(&mut self) {
        let fragments = Fragments {
            quads: &[],
            primitives: &self.chunk.primitives,
            records: &self.chunk.records,
            layer: (*self.layer).into(),
            viewport: self.viewport.into(),
            depth_range: self.depth_range(),
        };
        let quads_per_wave = self.state.quads_per_wave.min(MAX_QUADS_PER_WAVE).next_power_of_two();
        self.waves.drain(self.corner, quads_per_wave, |quads| (self.shade)(&Fragments { quads, ..fragments }));
    }
}
