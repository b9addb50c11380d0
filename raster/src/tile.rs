//! Shades what a batch covers of one tile.

use crate::bins::TILE_SIDE;
use crate::cells::{Bits, CELL_HEIGHT, CELL_WIDTH, Grid};
use crate::chunk::Chunk;
use crate::cpu::{prefetch, with_best_instructions};
use crate::large::{BAND_HEIGHT, Piece};
use crate::memory::Allocated;
use crate::occlusion::{Occlusion, Plane};
use crate::patches::{Patches, Sieve, position};
use crate::shapes::{Cell, Kind, Shape, Surface};
use crate::waves::{BLOCK_SIDE, Blocks, MAX_QUADS_PER_WAVE, Waves};
use crate::{Draw, Fragments, Rect, Shaders, State};
use fearless_simd::{mask32x8, prelude::*, u32x8};

/// So many shapes are fetched together.
const GROUP: usize = 64;
const ANNOUNCED_ROWS: u32 = 8;

pub struct Buffers {
    patches: Patches,
    waves: Waves,
    occlusion: Occlusion,
    /// Its layer is the one that `occlusion` is about.
    surface: Surface,
}

impl Buffers {
    pub fn new() -> Allocated<Self> {
        let (occlusion, surface) = (Occlusion::UNKNOWN, Surface::default());
        Ok(Self { patches: Patches::new()?, waves: Waves::new()?, occlusion, surface })
    }
}

pub fn shade<S: Shaders>(
    tile: [i32; 2],
    batch: &[Chunk],
    draws: &[Draw<S>],
    scratch: &mut S::Scratch,
    Buffers { patches, waves, occlusion, surface }: &mut Buffers,
) -> Result<(), S::Error> {
    occlusion.forget();
    let announced = &mut 0;
    for chunks in batch.chunk_by(|a, b| a.span.draw == b.span.draw) {
        let Draw { shaders, state, .. } = &draws[chunks[0].span.draw];
        for (number, chunk) in chunks.iter().filter(|chunk| chunk.bins.tiles.contains(tile)).enumerate() {
            if number == 0 {
                occlusion.expect(state.depth_test);
            }
            if number == 0 && state.record.layer.is_none() && surface.layer == 0 {
                occlusion.look_ahead(chunks, state, tile);
            }
            let mut result = Ok(());
            let shade = &mut |fragments: &Fragments| {
                if result.is_ok() {
                    result = shaders.shade_fragments(scratch, fragments);
                }
            };
            let expect = &|pixels: Rect, layer: u32| shaders.expect(pixels, layer);
            surface.viewport = 0;
            let sink = Sink { corner: tile.map(|at| at * TILE_SIDE), chunk, state, shade, waves, surface };
            Shading { sink, expect, announced, patches, occlusion }.run(tile);
            result?;
        }
    }
    Ok(())
}

/// One chunk in one tile.
struct Shading<'a> {
    sink: Sink<'a>,
    expect: &'a dyn Fn(Rect, u32),
    /// A bit for each of the tile's runs of rows that the shaders have been told to expect.
    announced: &'a mut u32,
    patches: &'a mut Patches,
    occlusion: &'a mut Occlusion,
}

/// The way from patches to the shaders.
struct Sink<'a> {
    /// The tile's first pixel.
    corner: [i32; 2],
    chunk: &'a Chunk,
    state: &'a State,
    shade: &'a mut dyn FnMut(&Fragments),
    waves: &'a mut Waves,
    surface: &'a mut Surface,
}

impl Shading<'_> {
    fn run(&mut self, tile: [i32; 2]) {
        match self.sink.state.multisampled {
            true => with_best_instructions!(simd => self.cover_all::<_, 4>(simd, tile)),
            false => with_best_instructions!(simd => self.cover_all::<_, 1>(simd, tile)),
        }
        self.sink.pack(self.patches);
        self.sink.flush();
    }

    #[inline(always)]
    fn cover_all<S: Simd, const SAMPLES: usize>(&mut self, simd: S, tile: [i32; 2]) {
        let Sink { chunk, state, corner, .. } = self.sink;
        let kept = (0..SAMPLES).filter(|sample| state.sample_mask >> sample & 1 != 0);
        let samples = kept.fold(0u32, |bits, sample| bits | 0xf << (4 * sample));
        let (sieve, mut grid) = (Sieve { tile: position(corner[0], corner[1]), samples }, Grid::<SAMPLES>::EMPTY);
        // Another core may have made the shapes, and each miss would be waited for in turn. So each step fetches
        // for the next, a group at a time.
        let (mut numbers, mut group) = (chunk.bins.shapes(tile), [0; GROUP]);
        let mut count = if samples == 0 { 0 } else { GROUP };
        while count == GROUP {
            count = 0;
            for (place, number) in group.iter_mut().zip(&mut numbers) {
                prefetch(&chunk.shapes.list[number].kind);
                prefetch(&chunk.shapes.list[number].surface);
                (*place, count) = (number as u32, count + 1);
            }
            let shapes = group[..count].iter().map(|&number| &chunk.shapes.list[number as usize]);
            for shape in shapes.clone() {
                if let Kind::Cells { start, end } = shape.kind {
                    prefetch(&chunk.shapes.cells[start as usize]);
                    prefetch(&chunk.shapes.cells[end as usize - 1]);
                }
            }
            for shape in shapes.clone() {
                if *self.sink.surface != shape.surface {
                    self.turn_to(shape.surface);
                }
                match shape.kind {
                    Kind::Cells { start, end } => {
                        self.add_cells::<S, SAMPLES>(simd, sieve, &chunk.shapes.cells[start as usize..end as usize])
                    }
                    Kind::Large { ref corners, primitive } => {
                        self.add_large(simd, sieve, shape, corners, primitive, &mut grid)
                    }
                }
            }
            for shape in shapes {
                chunk.prefetch_records(chunk.shapes.first_primitive(shape), state.record.dwords / 2);
            }
        }
    }

    /// Tells the shaders of the rows that nothing has reached before.
    #[inline(always)]
    fn announce(&mut self, [top, bottom]: [i32; 2]) {
        let [left, first] = self.sink.corner;
        let (top, bottom) = ((top - first).clamp(0, TILE_SIDE - 1) as u32, (bottom - first).clamp(1, TILE_SIDE) as u32);
        let runs = (2u32 << ((bottom - 1) / ANNOUNCED_ROWS)) - (1 << (top / ANNOUNCED_ROWS));
        for run in Bits((runs & !*self.announced).into()) {
            let y = first + (run as u32 * ANNOUNCED_ROWS) as i32;
            let pixels = Rect { min: [left, y], max: [left + TILE_SIDE, y + ANNOUNCED_ROWS as i32] };
            (self.expect)(pixels, self.sink.surface.layer.into());
        }
        *self.announced |= runs;
    }

    #[inline(always)]
    fn add_cells<S: Simd, const SAMPLES: usize>(&mut self, simd: S, sieve: Sieve, cells: &[Cell]) {
        let [mut least, mut greatest] = [u32::MAX, 0];
        for cell in cells {
            (least, greatest) = (least.min(cell.position), greatest.max(cell.position));
            if self.patches.is_full() {
                self.sink.pack(self.patches);
            }
            self.sink.chunk.prefetch_primitive(cell.primitive);
            self.patches.add_cell(simd, sieve, cell.position, &cell.masks[..SAMPLES], cell.primitive);
        }
        self.announce([(least >> 16) as i32, (greatest >> 16) as i32 + CELL_HEIGHT]);
    }

    #[inline(always)]
    fn add_large<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        sieve: Sieve,
        shape: &Shape,
        corners: &[[i32; 2]; 3],
        primitive: u32,
        grid: &mut Grid<SAMPLES>,
    ) {
        let (bounds, has_blocks) = (shape.bounds, shape.has_blocks());
        if has_blocks || self.patches.is_full() {
            self.sink.pack(self.patches);
        }
        self.announce([bounds.min[1], bounds.max[1]]);
        self.sink.chunk.prefetch_primitive(primitive);
        let piece = Piece::<SAMPLES>::new(simd, corners, bounds, self.sink.corner);
        let plane = self.depth_plane(primitive, has_blocks, sieve.samples.count_ones() as usize == 4 * SAMPLES);
        let (Rect { min, max }, zero) = (piece.bounds, u32x8::splat(simd, 0));
        let (left, mut top) = (min[0] & -BLOCK_SIDE, min[1] & -BLOCK_SIDE);
        while top < max[1] {
            let (spans, mut whole_columns) = (piece.spans(simd, top), zero);
            grid.clear();
            for slot in 0..(max[0] - left + CELL_WIDTH - 1) / CELL_WIDTH {
                let (x, mut cells) = (left + slot * CELL_WIDTH, [zero; SAMPLES]);
                for (cells, spans) in cells.iter_mut().zip(&spans) {
                    *cells = spans.cells(simd, x);
                }
                if has_blocks || plane.is_some() {
                    whole_columns |= self.take_blocks(simd, &mut cells, [x, top], plane.as_ref(), has_blocks);
                }
                grid.set(simd, slot as usize, cells);
            }
            for bit in Bits(grid.occupied(simd)) {
                let first = position(left + (bit % 8) as i32 * CELL_WIDTH, top + (bit / 8) as i32 * CELL_HEIGHT);
                self.patches.add_cell(simd, sieve, sieve.tile + first, &grid.masks(bit / 8, bit % 8), primitive);
            }
            for lane in Bits(whole_columns.simd_ne(0).to_bitmask()) {
                let (columns, row) = (whole_columns[lane] as u16, (top / BLOCK_SIDE) as u16 + lane as u16);
                while !self
                    .sink
                    .waves
                    .add_blocks(simd, Blocks { columns, row, contents: sieve.samples | primitive << 16 })
                {
                    self.sink.flush();
                }
            }
            top += BAND_HEIGHT;
        }
    }

    /// `None` unless the primitive may be hidden, or is worth noting as hiding others.
    #[inline(always)]
    fn depth_plane(&mut self, primitive: u32, has_blocks: bool, has_all_samples: bool) -> Option<Plane> {
        let Sink { chunk, state, corner, .. } = self.sink;
        let (nearer, hides) = (state.depth_test.passes?, state.depth_test.writes && has_all_samples);
        (state.depth_test.decides_alone && self.occlusion.admits(nearer, hides && has_blocks)).then_some(())?;
        Plane::new(
            &chunk.primitives[primitive as usize],
            corner,
            nearer,
            state.depth_range(self.sink.surface.viewport),
            hides,
        )
    }

    /// Clears the hidden blocks from a column of cells and, if it `keeps` them together, the whole ones.
    /// Returns the latter, as a bit for each of the tile's columns of blocks.
    #[inline(always)]
    fn take_blocks<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        cells: &mut [u32x8<S>; SAMPLES],
        [left, top]: [i32; 2],
        plane: Option<&Plane>,
        keeps: bool,
    ) -> u32x8<S> {
        const FIRST_BLOCK: u32 = 0x0f0f_0f0f;
        let (zero, mut everywhere) = (u32x8::splat(simd, 0), cells[0]);
        for &cells in &cells[1..] {
            everywhere &= cells;
        }
        let (mut columns, mut taken) = (zero, zero);
        for half in 0..2 {
            let (column, pixels) = (left / BLOCK_SIDE + half, FIRST_BLOCK << (half * BLOCK_SIDE));
            let is_whole = (everywhere & pixels).simd_eq(pixels);
            let is_hidden = match plane {
                Some(plane) => self.occlusion.filter(simd, plane, [column, top / BLOCK_SIDE], is_whole),
                None => mask32x8::splat(simd, false),
            };
            let is_kept = is_whole & !is_hidden & mask32x8::splat(simd, keeps);
            columns |= is_kept.select(u32x8::splat(simd, 1 << column), zero);
            taken |= (is_kept | is_hidden).select(u32x8::splat(simd, pixels), zero);
        }
        for cells in cells {
            *cells &= !taken;
        }
        columns
    }

    #[cold]
    fn turn_to(&mut self, surface: Surface) {
        self.sink.pack(self.patches);
        self.sink.flush();
        if self.sink.surface.layer != surface.layer {
            self.occlusion.forget();
        }
        *self.sink.surface = surface;
    }
}

impl Sink<'_> {
    fn pack(&mut self, patches: &mut Patches) {
        let (mut positions, mut contents) = patches.take();
        loop {
            let taken = self.waves.add_patches(positions, contents);
            (positions, contents) = (&positions[taken..], &contents[taken..]);
            if positions.is_empty() {
                return;
            }
            self.flush();
        }
    }

    #[inline(never)]
    fn flush(&mut self) {
        let fragments = Fragments {
            quads: &[],
            primitives: &self.chunk.primitives,
            records: &self.chunk.records,
            layer: self.surface.layer.into(),
            viewport: self.surface.viewport.into(),
            depth_range: self.state.depth_range(self.surface.viewport),
        };
        let quads_per_wave = self.state.quads_per_wave.min(MAX_QUADS_PER_WAVE).next_power_of_two();
        let mut shade = |quads: &[_]| (self.shade)(&Fragments { quads, ..fragments });
        with_best_instructions!(simd => self.waves.drain(simd, self.corner, quads_per_wave, &mut shade))
    }
}
