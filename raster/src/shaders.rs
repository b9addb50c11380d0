//! What the rasterizer asks of the programmable stages, and what it tells them.

use crate::Rect;
use bytemuck::{Pod, Zeroable};
use std::collections::TryReserveError;

/// Vulkan's standard places of four samples, in pixels from a pixel's top left corner.
pub const SAMPLE_POSITIONS: [[f32; 2]; 4] = [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]];

/// `Shaders::shade_vertices` gets a multiple of this many ids and records.
pub const VERTEX_PADDING: usize = 32;

/// One draw's shaders. They are called from several threads at once, but never for the same pixels.
pub trait Shaders: Sync {
    /// What one thread keeps between calls.
    type Scratch: Default + Send;
    /// It also tells of the rasterizer's own want of memory.
    type Error: Send + From<TryReserveError>;

    /// Fills in a `Record` for each vertex.
    fn shade_vertices(
        &self,
        scratch: &mut Self::Scratch,
        ids: &VertexIds,
        records: &mut [u32],
    ) -> Result<(), Self::Error>;

    /// Shades, tests and blends the quads, in their order.
    fn shade_fragments(&self, scratch: &mut Self::Scratch, fragments: &Fragments) -> Result<(), Self::Error>;

    /// A hint that some of these pixels are about to be shaded. They may reach past the target.
    fn expect(&self, _pixels: Rect, _layer: u32) {}

    /// Transform feedback: the records of each primitive's vertices, in the order of drawing, before clipping.
    fn capture(&self, _records: &[&[u32]]) {}
}

/// Each vertex's index and instance, without the draw's bases. Those from `count` on are padding.
#[derive(Clone, Copy, Debug)]
pub struct VertexIds<'a> {
    pub indices: &'a [u32],
    pub instances: &'a [u32],
    pub count: usize,
}

/// Quads of one draw, layer and viewport.
#[derive(Clone, Copy, Debug)]
pub struct Fragments<'a> {
    /// Whole waves of `State::quads_per_wave`. No two covered quads of a wave are in the same place. A wave that is
    /// not full ends with copies of its first quad that cover nothing.
    pub quads: &'a [Quad],
    pub primitives: &'a [Primitive],
    pub records: &'a [u32],
    pub layer: u32,
    pub viewport: u32,
    /// The least and the greatest depth that a fragment may have. The shaders clamp to them.
    pub depth_range: [f32; 2],
}

/// Two by two pixels, numbered row by row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Quad {
    /// The first pixel. Both are even.
    pub x: u32,
    pub y: u32,
    /// Bit `4 * sample + pixel`, and `IN_BLOCKS`.
    pub coverage: u32,
    /// An index into `Fragments::primitives`.
    pub primitive: u32,
}

impl Quad {
    /// In a wave's first quad: each second quad lies just right of the one before it, and each four have one primitive.
    pub const IN_BLOCKS: u32 = 1 << 31;

    /// Its coverage alone.
    pub fn samples(&self) -> u32 {
        self.coverage & !Self::IN_BLOCKS
    }
}

/// What a point, a line or a triangle gives its fragments.
///
/// An attribute with the values a, b and c at `vertices` is a + i (b - a) + j (c - a). Clipping changes only the planes,
/// so the vertices are always ones that the shader made. For a point, i and j are its coordinates s and t.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Primitive {
    /// Depth (with its bias), 1/w, i/w and j/w at `origin`, and what each gains by the pixel.
    pub planes: [f32; 4],
    pub planes_dx: [f32; 4],
    pub planes_dy: [f32; 4],
    /// In pixels.
    pub origin: [f32; 2],
    /// These times i/w and j/w are the weights without perspective.
    pub linear_scale: [f32; 2],
    /// Where the records start, in dwords, in the order of assembly. Points and lines repeat their last.
    pub vertices: [u32; 3],
    /// One of those.
    pub provoking: u32,
    /// 0 for a point, 1 for a line and 2 for a triangle.
    pub kind: u32,
    /// 1 or 0.
    pub is_front: u32,
    /// How many of its instance's primitives came before.
    pub id: u32,
}

/// A primitive's planes at one place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interpolants {
    pub depth: f32,
    pub inverse_w: f32,
    /// i and j.
    pub perspective: [f32; 2],
    pub linear: [f32; 2],
}

impl Primitive {
    /// The place is in pixels: the centre of the first is (0.5, 0.5).
    pub fn at(&self, [x, y]: [f32; 2]) -> Interpolants {
        let (dx, dy) = (x - self.origin[0], y - self.origin[1]);
        let [depth, inverse_w, i, j] =
            [0, 1, 2, 3].map(|n| self.planes_dy[n].mul_add(dy, self.planes_dx[n].mul_add(dx, self.planes[n])));
        let linear = [i * self.linear_scale[0], j * self.linear_scale[1]];
        Interpolants { depth, inverse_w, perspective: [i / inverse_w, j / inverse_w], linear }
    }
}
