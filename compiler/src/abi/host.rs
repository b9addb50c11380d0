//! What x86-64 vertex and fragment code reads and writes, besides the root block.
//!
//! Either stage is called as
//! `extern "sysv64" fn(root: *const u8, workspace: *mut u8, batch: *mut Batch, state: *const State, waves: u32)`,
//! at `LINKED_ENTRY`. Enumerations are Vulkan's numbers, and switches are 0 or 1.

use crate::state::{MAX_ATTRIBUTES, MAX_COLORS};

/// Code that is entered this far in expects the address of a `FindRoutine` in its workspace's first eight bytes.
pub const LINKED_ENTRY: usize = 7;

/// Gives the routine for an image operation and its descriptors, or null. It is passed its own address.
/// The result points to the code's address, with its `Levels` at `FOUND_LEVELS`.
pub type FindRoutine =
    unsafe extern "C" fn(finder: *mut u8, operation: u32, image: *const u32, sampler: *const u32) -> *const u8;

pub const FOUND_LEVELS: usize = 64;

/// A stage that was linked from a library: programs to call in turn, each with the same `WithRows` as its batch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Steps {
    pub starts: Vec<u32>,
    /// For each wave of the batch. A row has a dword for each lane.
    pub rows: u32,
}

#[repr(C)]
pub struct WithRows<Batch> {
    pub batch: Batch,
    pub rows: *mut u32,
}

/// A null buffer is all zeros.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct VertexBuffer {
    pub address: u64,
    /// What lies beyond reads as zeros.
    pub bytes: u32,
    pub stride: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct VertexState {
    pub buffers: [VertexBuffer; MAX_ATTRIBUTES],
}

/// The arrays have room for `count` rounded up to whole waves.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct VertexBatch {
    /// Each vertex's index and instance, without the draw's bases.
    pub indices: *const u32,
    pub instances: *const u32,
    pub records: *mut u32,
    pub count: u32,
}

/// What a vertex shader writes for each vertex. Places count dwords; the position is at 0, which elsewhere means none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexRecord {
    pub dwords: u32,
    pub point_size: u32,
    pub layer: u32,
    pub viewport: u32,
    /// The clip distances, then the cull distances.
    pub distances: u32,
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub captures: Vec<Capture>,
}

/// Transform feedback takes the record's dword at `place` to byte `offset` of each `stride` in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Capture {
    pub place: u32,
    pub buffer: u32,
    pub offset: u32,
    pub stride: u32,
}

/// One level of an image. It has room for an even number of pixels in each row.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Attachment {
    /// Zero if there is none.
    pub address: u64,
    pub layer_pitch: u64,
    pub sample_pitch: u64,
    pub row_pitch: u32,
    pub rows: u32,
}

/// A `VkStencilOpState`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct StencilFace {
    pub fail_op: u32,
    pub pass_op: u32,
    pub depth_fail_op: u32,
    pub compare_op: u32,
    pub compare_mask: u32,
    pub write_mask: u32,
    pub reference: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FragmentState {
    pub colors: [Attachment; MAX_COLORS],
    pub depth: Attachment,
    pub stencil: Attachment,
    pub blend_constants: [f32; 4],
    pub depth_test: u32,
    pub depth_write: u32,
    pub depth_compare_op: u32,
    pub depth_bounds_test: u32,
    pub depth_bounds: [f32; 2],
    pub stencil_test: u32,
    pub front: StencilFace,
    pub back: StencilFace,
}

/// Two by two pixels, numbered row by row, from even coordinates.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Quad {
    pub x: u32,
    pub y: u32,
    /// Bit `4 * sample + pixel`, and `IN_BLOCKS`.
    pub coverage: u32,
    pub primitive: u32,
}

impl Quad {
    /// A hint, in a wave's first quad: each second quad lies just right of the one before it, and each four have one
    /// primitive.
    pub const IN_BLOCKS: u32 = 1 << 31;
}

/// An attribute with the values a, b and c at `vertices` is a + i (b - a) + j (c - a). A point's coordinates are i and j.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Primitive {
    /// Depth, 1/w, i/w and j/w at `origin`, and what each gains by the pixel.
    pub planes: [f32; 4],
    pub planes_dx: [f32; 4],
    pub planes_dy: [f32; 4],
    pub origin: [f32; 2],
    /// These times i/w and j/w are the weights without perspective.
    pub linear_scale: [f32; 2],
    /// Where the records start, in dwords, in the order of assembly. Points and lines repeat their last.
    pub vertices: [u32; 3],
    /// One of those.
    pub provoking: u32,
    /// 0 for a point, 1 for a line and 2 for a triangle.
    pub kind: u32,
    pub is_front: u32,
    pub id: u32,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FragmentBatch {
    /// Whole waves. Within one, a place may come again only with no coverage.
    pub quads: *const Quad,
    pub primitives: *const Primitive,
    pub records: *const u32,
    pub quad_count: u32,
    pub layer: u32,
    pub viewport: u32,
    /// Depths are clamped to this, which lies within 0 to 1.
    pub depth_range: [f32; 2],
    /// The code adds the samples that pass all tests, unless this is `UNCOUNTED`.
    pub samples_passed: u32,
}

impl FragmentBatch {
    pub const UNCOUNTED: u32 = u32::MAX;

    /// For the first layer and viewport, with depths from 0 to 1.
    pub fn new(quads: &[Quad], primitives: &[Primitive], records: *const u32) -> Self {
        Self {
            quads: quads.as_ptr(),
            primitives: primitives.as_ptr(),
            records,
            quad_count: quads.len() as u32,
            layer: 0,
            viewport: 0,
            depth_range: [0.0, 1.0],
            samples_passed: 0,
        }
    }
}
