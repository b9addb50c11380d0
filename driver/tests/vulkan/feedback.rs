//! Transform feedback, which only native code has.

use crate::harness::*;
use ash::ext::transform_feedback;
use ash::vk::{self, Format, PrimitiveTopology as Topology};
use std::ptr;

const CAPTURED: &str = "layout(location = 0, xfb_buffer = 0, xfb_offset = 4, xfb_stride = 8) out uint number;
    layout(location = 1, xfb_buffer = 1, xfb_offset = 0) out uint square;
    void main() { number = gl_VertexIndex; square = number * number; gl_Position = vec4(2, 2, 0, 1); }";
const UNTOUCHED: u32 = 99;

#[test]
fn whole_primitives_are_captured_counted_resumed_and_drawn_again() {
    validated("host", |gpu| unsafe {
        let functions = transform_feedback::Device::new(&gpu.instance, gpu).fp().clone();
        let plain = "layout(location = 0) out uint color; void main() { color = 1; }";
        let capturing = gpu.graphics(&Recipe { topology: Topology::TRIANGLE_STRIP, ..Recipe::new(CAPTURED, plain) });
        let row = "void main() { gl_Position = vec4((vec2(gl_VertexIndex % 8, gl_VertexIndex / 8) + 0.5) / 4 - 1, 0, 1); gl_PointSize = 1; }";
        let replaying = gpu.graphics(&Recipe { topology: Topology::POINT_LIST, ..Recipe::new(row, plain) });
        let (numbers, squares) = (gpu.buffer(&[UNTOUCHED; 22]), gpu.buffer(&[UNTOUCHED; 20]));
        let counters = gpu.buffer(&[0; 2]);
        let (counter_buffers, counter_offsets) = ([counters.handle; 2], [0, 4]);
        let kind = vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT;
        let pool =
            gpu.create_query_pool(&vk::QueryPoolCreateInfo::default().query_type(kind).query_count(2), None).unwrap();
        gpu.reset_query_pool(pool, 0, 2);

        for (query, first_vertex) in [(0, 0), (1, 10)] {
            gpu.paint(&gpu.canvas(Format::R32_UINT), |commands| {
                gpu.bind(commands, capturing, &[], &[]);
                let buffers = [numbers.handle, squares.handle];
                (functions.cmd_bind_transform_feedback_buffers_ext)(
                    commands,
                    0,
                    2,
                    buffers.as_ptr(),
                    [0, 0].as_ptr(),
                    ptr::null(),
                );
                gpu.cmd_begin_query(commands, pool, query, Default::default());
                (functions.cmd_begin_transform_feedback_ext)(
                    commands,
                    0,
                    2,
                    counter_buffers.as_ptr(),
                    counter_offsets.as_ptr(),
                );
                gpu.cmd_draw(commands, 4, 1, first_vertex, 0);
                (functions.cmd_end_transform_feedback_ext)(
                    commands,
                    0,
                    2,
                    counter_buffers.as_ptr(),
                    counter_offsets.as_ptr(),
                );
                gpu.cmd_end_query(commands, pool, query);
            });
        }
        let order = [0, 1, 2, 1, 3, 2, 10, 11, 12];
        assert_eq!(numbers.read(), [order.map(|number| [UNTOUCHED, number]).as_flattened(), &[UNTOUCHED; 4]].concat());
        assert_eq!(squares.read()[..10], [&order.map(|number| number * number)[..], &[UNTOUCHED]].concat());
        assert_eq!(counters.read(), [72, 36]);
        let mut results = [[0_u32; 2]; 2];
        gpu.get_query_pool_results(pool, 0, &mut results, Default::default()).unwrap();
        assert_eq!(results, [[2, 2], [1, 2]]);

        let pixels = gpu.paint(&gpu.canvas(Format::R32_UINT), |commands| {
            gpu.bind(commands, replaying, &[], &[]);
            (functions.cmd_draw_indirect_byte_count_ext)(commands, 1, 0, counters.handle, 0, 0, 8);
        });
        assert_eq!(pixels, picture(|x, y| u32::from(y * SIDE + x < 9)));
    });
}
