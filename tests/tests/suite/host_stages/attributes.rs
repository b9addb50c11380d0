use super::canvas::{self, RUNTIME};
use wavejit_runtime::host_abi::{VertexBatch, VertexBuffer, VertexState};
use wavejit_runtime::vulkan::{VertexAttribute, VertexBinding};
use wavejit_runtime::{Module, Request};
use wavejit_tests::native::Guarded;
use wavejit_tests::tools::glsl_stage;

#[test]
fn attributes_of_any_size_and_alignment_end_with_their_buffer() {
    let source = "#version 450\nlayout(location = 0) in vec4 given; void main() { gl_Position = given; }";
    let shader = Module::new(glsl_stage("vert", source));
    let cases: [(u32, &[u8], [f32; 4]); 6] = [
        (10, &[0x80], [-1.0, 0.0, 0.0, 1.0]),
        (23, &[255, 0, 51], [1.0, 0.0, 0.2, 1.0]),
        (32, &[1, 2, 3], [3.0, 2.0, 1.0, 1.0]),
        (67, &[0xff, 0x07, 0xe0, 0xbf], [-1.0, 1.0, -2.0, -2.0]),
        (90, &[0, 0x3c, 0, 0xc0, 0, 0x38], [1.0, -2.0, 0.5, 1.0]),
        (106, &[0, 0, 0x80, 0x3f, 0, 0, 0, 0x40, 0, 0, 0x40, 0x40], [1.0, 2.0, 3.0, 1.0]),
    ];
    for (target, (format, element, expected)) in
        canvas::targets().into_iter().flat_map(|target| cases.map(|case| (target, case)))
    {
        let mut state = canvas::triangles(1);
        state.vertex_bindings = vec![VertexBinding { binding: 2, input_rate: 0, divisor: 1 }];
        state.vertex_attributes = vec![VertexAttribute { location: 0, binding: 2, format, offset: 1 }];
        let request = Request::graphics(Some(Request::new(shader.clone(), target)), None, Some(&state));
        let binary = RUNTIME.compile(request.unwrap()).unwrap();
        let stride = element.len() as u32 + 1;
        let mut buffer = Guarded::new(&[&[0xee], element].concat().repeat(3), 1);
        let mut state = VertexState::default();
        state.buffers[2] = VertexBuffer { address: buffer.address(), bytes: 3 * stride, stride };

        // The last would wrap round to the buffer's start. What follows it is padding.
        let mut indices = [u32::MAX; 32];
        indices[..4].copy_from_slice(&[2, 0, 3, (1u64 << 32).div_ceil(stride.into()) as u32]);
        let dwords = binary.metadata().record.as_ref().unwrap().dwords as usize;
        let (mut records, instances, root) = (vec![0u32; 32 * dwords], [0; 32], [0u64; 64]);
        let batch = VertexBatch {
            indices: indices.as_ptr(),
            instances: instances.as_ptr(),
            records: records.as_mut_ptr(),
            count: 4,
        };
        // SAFETY: the arrays hold a whole wave, and the shader has no descriptors.
        unsafe { RUNTIME.shader_thread().shade_vertices(&binary, root.as_ptr().cast(), &state, &batch) }.unwrap();
        let position = |vertex: usize| [0, 1, 2, 3].map(|n| f32::from_bits(records[vertex * dwords + n]));
        assert_eq!([position(0), position(1)], [expected; 2], "{target:?} {format}");
        assert_eq!([&position(2)[..3], &position(3)[..3]], [[0.0; 3]; 2], "{target:?} {format}");
    }
}
