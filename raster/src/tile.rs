//! Shades what one chunk covers of one tile.

use crate::bins::TILE_SIDE;
use crate::chunk::Chunk;
use crate::coverage::{self, Covered};
use crate::waves::Waves;
use crate::{Draw, Fragments, Quad, Rect, Shaders};

#[derive(Default)]
pub struct Buffers {
    waves: Waves,
    covered: Covered,
}

struct Shading<'a, S: Shaders> {
    chunk: &'a Chunk,
    draw: &'a Draw<'a, S>,
    scratch: &'a mut S::Scratch,
    waves: &'a mut Waves,
    /// The bits of a quad's coverage that the sample mask leaves.
    samples: u32,
    layer_and_viewport: (u16, u16),
    result: Result<(), S::Error>,
}

pub fn shade<S: Shaders>(
    tile: [i32; 2],
    chunk: &Chunk,
    draw: &Draw<S>,
    scratch: &mut S::Scratch,
    Buffers { waves, covered }: &mut Buffers,
) -> Result<(), S::Error> {
    let state = &draw.state;
    let kept = (0..if state.multisampled { 4 } else { 1 }).filter(|sample| state.sample_mask >> sample & 1 != 0);
    let samples = kept.fold(0, |bits, sample| bits | 0xf << (4 * sample));
    if samples == 0 {
        return Ok(());
    }
    waves.start(state.quads_per_wave);
    let mut shading = Shading { chunk, draw, scratch, waves, samples, layer_and_viewport: (0, 0), result: Ok(()) };
    let pixels = Rect { min: tile.map(|at| at * TILE_SIDE), max: tile.map(|at| (at + 1) * TILE_SIDE) };
    chunk.bins.triangles(tile).for_each(|number| {
        let triangle = &chunk.triangles[number];
        if shading.layer_and_viewport != (triangle.layer, triangle.viewport) {
            shading.flush();
            shading.layer_and_viewport = (triangle.layer, triangle.viewport);
        }
        #[cfg(target_arch = "x86_64")]
        prefetch(chunk, triangle.primitive, state.record.dwords);
        let bounds = triangle.bounds.intersection(pixels);
        if state.multisampled {
            coverage::walk::<4>(triangle.corners, bounds, covered);
        } else {
            coverage::walk::<1>(triangle.corners, bounds, covered);
        }
        shading.add(covered, triangle.primitive);
    });
    shading.flush();
    shading.result
}

impl<S: Shaders> Shading<'_, S> {
    #[inline(never)]
    fn flush(&mut self) {
        let quads = self.waves.take();
        if quads.is_empty() || self.result.is_err() {
            return;
        }
        let (state, (layer, viewport)) = (&self.draw.state, self.layer_and_viewport);
        let [near, far] = state.viewports[usize::from(viewport)].depth;
        let fragments = Fragments {
            quads,
            primitives: &self.chunk.primitives,
            records: &self.chunk.records,
            layer: layer.into(),
            viewport: viewport.into(),
            depth_range: if state.clamps_depth { [near.min(far), near.max(far)] } else { [0.0, 1.0] },
        };
        self.result = self.draw.shaders.shade_fragments(self.scratch, &fragments);
    }

    #[inline]
    fn make_room(&mut self) {
        if self.waves.is_full() {
            self.flush();
        }
    }

    #[inline(always)]
    fn add(&mut self, covered: &Covered, primitive: u32) {
        let samples = self.samples;
        let quad =
            |x: i32, y: i32, coverage: u32| Quad { x: x as u32, y: y as u32, coverage: coverage & samples, primitive };
        for &[x, y] in covered.blocks.items() {
            self.waves.add_block([quad(x, y, !0), quad(x + 2, y, !0), quad(x, y + 2, !0), quad(x + 2, y + 2, !0)]);
            self.make_room();
        }
        for &([x, y], coverage) in covered.quads.items().iter().filter(|quad| quad.1 & samples != 0) {
            self.waves.add(quad(x, y, coverage));
            self.make_room();
        }
    }
}

/// Another core may have made the primitive and its vertices, and the shader would wait for each in turn.
#[inline(always)]
#[cfg(target_arch = "x86_64")]
fn prefetch(chunk: &Chunk, primitive: u32, record_dwords: usize) {
    let primitive = &chunk.primitives[primitive as usize];
    safe_arch::prefetch_t0(&primitive.planes);
    for start in primitive.vertices {
        safe_arch::prefetch_t0(&chunk.records[start as usize + record_dwords / 2]);
    }
}
