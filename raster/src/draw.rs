//! What to draw.

/// One draw call, with all the fixed-function state that bears on it.
#[derive(Clone, Debug)]
pub struct Draw<'a, S> {
    pub shaders: S,
    pub vertices: Vertices<'a>,
    pub instances: u32,
    pub state: State,
}

/// The vertices of one instance, in order.
#[derive(Clone, Copy, Debug)]
pub enum Vertices<'a> {
    /// Numbered from zero.
    Sequence { count: u32 },
    /// Where `count` passes the end of `indices`, the index is zero. With `restart`, an index of all ones starts anew.
    Indexed { indices: Indices<'a>, count: u32, restart: bool },
}

#[derive(Clone, Copy, Debug)]
pub enum Indices<'a> {
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
}

/// With no geometry stage, the adjacent vertices are only skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    #[default]
    Triangles,
    TriangleStrip,
    TriangleFan,
    LinesWithAdjacency,
    LineStripWithAdjacency,
    TrianglesWithAdjacency,
    TriangleStripWithAdjacency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PolygonMode {
    #[default]
    Fill,
    Line,
    Point,
}

#[derive(Clone, Debug)]
pub struct State {
    pub topology: Topology,
    /// Whether flat values come from a primitive's last vertex, and not its first.
    pub provoking_last: bool,
    pub record: Record,
    /// Whether `Shaders::capture` hears of each primitive.
    pub captures: bool,
    /// Whether primitives end before clipping.
    pub discards: bool,
    /// A primitive that names a viewport beyond these takes the first.
    pub viewports: Vec<Viewport>,
    /// Whether primitives are cut at the near and far planes.
    pub clips_depth: bool,
    /// Whether the near plane is at z = -w, and not at z = 0.
    pub depth_from_minus_one: bool,
    /// Whether `Fragments::depth_range` is the viewport's, and not 0 to 1.
    pub clamps_depth: bool,
    pub depth_bias: Option<DepthBias>,
    pub depth_test: DepthTest,
    pub front_is_clockwise: bool,
    pub culls_front: bool,
    pub culls_back: bool,
    pub polygon_mode: PolygonMode,
    pub line_width: f32,
    /// Four samples at `SAMPLE_POSITIONS`, and not one at the centre.
    pub multisampled: bool,
    pub sample_mask: u32,
    /// How many quads the fragment shader runs at once: see `Fragments::quads`. A power of two, up to 16.
    pub quads_per_wave: usize,
}

impl State {
    /// As `Fragments::depth_range`.
    pub(crate) fn depth_range(&self, viewport: u16) -> [f32; 2] {
        let [near, far] = self.viewports[usize::from(viewport)].depth;
        if self.clamps_depth { [near.min(far), near.max(far)] } else { [0.0, 1.0] }
    }
}

impl Default for State {
    fn default() -> Self {
        Self {
            topology: Topology::default(),
            provoking_last: false,
            record: Record::default(),
            captures: false,
            discards: false,
            viewports: Vec::new(),
            clips_depth: true,
            depth_from_minus_one: false,
            clamps_depth: false,
            depth_bias: None,
            depth_test: DepthTest::default(),
            front_is_clockwise: false,
            culls_front: false,
            culls_back: false,
            polygon_mode: PolygonMode::default(),
            line_width: 1.0,
            multisampled: false,
            sample_mask: u32::MAX,
            quads_per_wave: 1,
        }
    }
}

/// What the vertex shader leaves for each vertex: `dwords` of them, the position first. The other places count dwords
/// from the position too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub dwords: usize,
    pub point_size: Option<usize>,
    pub layer: Option<usize>,
    pub viewport: Option<usize>,
    /// The clip distances start here, and the cull distances follow them.
    pub distances: usize,
    pub clip_distances: usize,
    pub cull_distances: usize,
}

impl Default for Record {
    fn default() -> Self {
        let (point_size, layer, viewport) = (None, None, None);
        Self { dwords: 4, point_size, layer, viewport, distances: 0, clip_distances: 0, cull_distances: 0 }
    }
}

/// Vulkan's viewport, whose height may be negative, and the scissor that goes with it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewport {
    pub origin: [f32; 2],
    pub size: [f32; 2],
    pub depth: [f32; 2],
    pub scissor: Rect,
}

/// The pixels from `min` up to, and without, `max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub min: [i32; 2],
    pub max: [i32; 2],
}

impl Rect {
    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        Self {
            min: [self.min[0].max(other.min[0]), self.min[1].max(other.min[1])],
            max: [self.max[0].min(other.max[0]), self.max[1].min(other.max[1])],
        }
    }

    /// The least rectangle that holds both.
    #[inline]
    pub fn around(self, other: Self) -> Self {
        Self {
            min: [self.min[0].min(other.min[0]), self.min[1].min(other.min[1])],
            max: [self.max[0].max(other.max[0]), self.max[1].max(other.max[1])],
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.min[0] >= self.max[0] || self.min[1] >= self.max[1]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub slope: f32,
    /// Zero is no limit.
    pub clamp: f32,
    /// The bits of a normalized depth attachment; `None` for floats.
    pub depth_bits: Option<u32>,
}

/// What the shaders' depth test does, so that quads which are sure to fail it need not reach them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DepthTest {
    /// `Some` if a sample passes when it is nearer than the stored depth, and fails when it is further.
    pub passes: Option<Nearer>,
    /// Whether a sample that passes may replace the stored depth.
    pub writes: bool,
    /// Whether the test takes the primitive's own depth, nothing else keeps a sample from being written, and one that
    /// fails leaves no trace.
    pub decides_alone: bool,
    /// Whether one that passes leaves no trace either, once a later one of the same draw has passed in its place.
    pub is_opaque: bool,
}

impl Default for DepthTest {
    /// It may do anything.
    fn default() -> Self {
        Self { passes: None, writes: true, decides_alone: false, is_opaque: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nearer {
    Less,
    Greater,
}

/// No fragment falls outside this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub area: Rect,
    pub layers: u32,
}
