//! Running x86-64 vertex and fragment code for a rasterizer.

use crate::arguments::{borrow, borrow_mut, hand_out, invalid, release, size_tagged, write_tagged};
use crate::binary::wj_binary;
use crate::layout::wj_root_block;
use crate::runtime::wj_runtime;
use crate::status::{guard, wj_status};
use wavejit_runtime::{ShaderThread, host_abi};

/// What one thread needs to run vertex and fragment code. Only one call at a time may use it.
pub struct wj_shader_thread(ShaderThread);

/// A null buffer is all zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_host_vertex_buffer {
    pub address: u64,
    /// What lies beyond reads as zeros.
    pub bytes: u32,
    pub stride: u32,
}

/// The draw's bases, its index and its view are in the root block.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_vertex_state {
    /// By binding.
    pub buffers: [wj_host_vertex_buffer; 32],
}

/// The arrays have room for `count` rounded up to the binary's `workgroup_size[0]`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_vertex_batch {
    /// Each vertex's index and instance, without the draw's bases.
    pub indices: *const u32,
    pub instances: *const u32,
    /// Takes a `wj_vertex_record`'s dwords for each.
    pub records: *mut u32,
    pub count: u32,
}

/// Transform feedback takes the record's dword at `place` to byte `offset` of each `stride` in a buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_capture {
    pub place: u32,
    pub buffer: u32,
    pub offset: u32,
    pub stride: u32,
}

/// What a vertex shader writes for each vertex. Places count dwords; the position is at 0, which elsewhere means none.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_vertex_record {
    pub struct_size: usize,
    /// It lasts as long as the binary's handle.
    pub captures: *const wj_capture,
    pub capture_count: u32,
    pub dwords: u32,
    pub point_size: u32,
    pub layer: u32,
    pub viewport: u32,
    /// The clip distances, then the cull distances.
    pub distances: u32,
    pub clip_distances: u32,
    pub cull_distances: u32,
}
size_tagged!(wj_vertex_record);

/// One level of an image, from the view's first layer on. It has room for an even number of pixels in each row.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_attachment {
    /// Zero if there is none.
    pub address: u64,
    pub layer_pitch: u64,
    pub sample_pitch: u64,
    pub row_pitch: u32,
    pub rows: u32,
}

/// A `VkStencilOpState`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_stencil_face {
    pub fail_op: u32,
    pub pass_op: u32,
    pub depth_fail_op: u32,
    pub compare_op: u32,
    pub compare_mask: u32,
    pub write_mask: u32,
    pub reference: u32,
}

/// All that fragment code takes at run time. Switches are 0 or 1.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_fragment_state {
    pub colors: [wj_attachment; 8],
    pub depth: wj_attachment,
    pub stencil: wj_attachment,
    pub blend_constants: [f32; 4],
    pub depth_test: u32,
    pub depth_write: u32,
    pub depth_compare_op: u32,
    pub depth_bounds_test: u32,
    pub depth_bounds: [f32; 2],
    pub stencil_test: u32,
    pub front: wj_stencil_face,
    pub back: wj_stencil_face,
}

/// Two by two pixels, numbered row by row, from even coordinates.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_quad {
    pub x: u32,
    pub y: u32,
    /// Bit `4 * sample + pixel`. Bit 31 of a wave's first quad may promise that each second quad lies just right of
    /// the one before it, and that each four have one primitive. Such a wave is faster.
    pub coverage: u32,
    /// An index into the batch's primitives.
    pub primitive: u32,
}

/// An attribute with the values a, b and c at `vertices` is a + i (b - a) + j (c - a). A point's coordinates are i and j.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct wj_primitive {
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

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct wj_fragment_batch {
    /// Whole waves, of `workgroup_size[0] / 4` each. Within one, a place may come again only with no coverage.
    pub quads: *const wj_quad,
    pub primitives: *const wj_primitive,
    pub records: *const u32,
    pub quad_count: u32,
    pub layer: u32,
    pub viewport: u32,
    /// Depths are clamped to this, which lies within 0 to 1.
    pub depth_range: [f32; 2],
    /// The code adds the samples that pass all tests, unless this is `UINT32_MAX`.
    pub samples_passed: u32,
}

/// The structs above are the compiler's, under C's names.
macro_rules! same_layout {
    ($($c:ident = $rust:ident { $($field:ident)+ })+) => {$(
        const _: () = assert!(size_of::<$c>() == size_of::<host_abi::$rust>()
            $(&& std::mem::offset_of!($c, $field) == std::mem::offset_of!(host_abi::$rust, $field))+);
    )+};
}

same_layout! {
    wj_host_vertex_buffer = VertexBuffer { address bytes stride }
    wj_vertex_state = VertexState { buffers }
    wj_vertex_batch = VertexBatch { indices instances records count }
    wj_capture = Capture { place buffer offset stride }
    wj_attachment = Attachment { address layer_pitch sample_pitch row_pitch rows }
    wj_stencil_face = StencilFace { fail_op pass_op depth_fail_op compare_op compare_mask write_mask reference }
    wj_fragment_state = FragmentState {
        colors depth stencil blend_constants depth_test depth_write depth_compare_op depth_bounds_test depth_bounds
        stencil_test front back
    }
    wj_quad = Quad { x y coverage primitive }
    wj_primitive = Primitive { planes planes_dx planes_dy origin linear_scale vertices provoking kind is_front id }
    wj_fragment_batch = FragmentBatch { quads primitives records quad_count layer viewport depth_range samples_passed }
}

/// For a binary whose first stage is x86-64 vertex code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_binary_vertex_record(binary: *const wj_binary, record: *mut wj_vertex_record) -> wj_status {
    guard(|| {
        // SAFETY: the header's contract.
        let own = unsafe { borrow(binary, "binary") }?.0.metadata().record.as_ref();
        let own = own.ok_or_else(|| invalid("the binary is not x86-64 vertex code"))?;
        let found = wj_vertex_record {
            struct_size: 0,
            captures: own.captures.as_ptr().cast(),
            capture_count: own.captures.len() as u32,
            dwords: own.dwords,
            point_size: own.point_size,
            layer: own.layer,
            viewport: own.viewport,
            distances: own.distances,
            clip_distances: own.clip_distances,
            cull_distances: own.cull_distances,
        };
        // SAFETY: the header's contract.
        unsafe { write_tagged(record, found, "record") }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_shader_thread_create(
    runtime: *const wj_runtime,
    thread: *mut *mut wj_shader_thread,
) -> wj_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        hand_out(thread, "thread", || Ok(wj_shader_thread(borrow(runtime, "runtime")?.0.shader_thread())))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_shader_thread_destroy(thread: *mut wj_shader_thread) {
    // SAFETY: the header's contract.
    unsafe { release(thread) }
}

/// Runs the binary's vertex stage on the calling thread. As for `wj_dispatch`, all that it can reach must be valid.
/// The first use of a format and sampler compiles a small routine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_shade_vertices(
    thread: *mut wj_shader_thread,
    binary: *const wj_binary,
    root: *const wj_root_block,
    state: *const wj_vertex_state,
    batch: *const wj_vertex_batch,
) -> wj_status {
    // SAFETY: the header's contract, with the promise above; the layouts are checked to be the same.
    guard(|| unsafe {
        let (thread, binary) = (&mut borrow_mut(thread, "thread")?.0, &borrow(binary, "binary")?.0);
        borrow(root, "root")?;
        thread.shade_vertices(binary, root.cast(), borrow(state.cast(), "state")?, borrow(batch.cast(), "batch")?)
    })
}

/// Likewise for the fragment stage, with its tests and blending. The quads must lie within the attachments, and no
/// other thread may use their pixels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wj_shade_fragments(
    thread: *mut wj_shader_thread,
    binary: *const wj_binary,
    root: *const wj_root_block,
    state: *const wj_fragment_state,
    batch: *mut wj_fragment_batch,
) -> wj_status {
    // SAFETY: the header's contract, with the promise above; the layouts are checked to be the same.
    guard(|| unsafe {
        let (thread, binary) = (&mut borrow_mut(thread, "thread")?.0, &borrow(binary, "binary")?.0);
        borrow(root, "root")?;
        thread.shade_fragments(binary, root.cast(), borrow(state.cast(), "state")?, borrow_mut(batch.cast(), "batch")?)
    })
}
