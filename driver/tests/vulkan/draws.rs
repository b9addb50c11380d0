//! The kinds of draw, and what they count.

use crate::harness::*;
use ash::vk::{self, Format, PrimitiveTopology as Topology};

/// Puts a point at (vertex, instance), with a value that tells its draw's parameters.
const POINTS: &str = "layout(location = 0) flat out uint value;
    void main() {
        gl_Position = vec4((vec2(gl_VertexIndex, gl_InstanceIndex) + 0.5) / 4 - 1, 0, 1);
        gl_PointSize = 1;
        value = 1000 + 100 * gl_DrawID + 10 * gl_BaseVertex + gl_BaseInstance;
    }";
const PASS_ON: &str = "layout(location = 0) flat in uint value; layout(location = 0) out uint color;
    void main() { color = value; }";

fn points(gpu: &Gpu) -> Kernel {
    gpu.graphics(&Recipe { topology: Topology::POINT_LIST, ..Recipe::new(POINTS, PASS_ON) })
}

#[test]
fn a_textured_triangle_is_interpolated_and_sampled() {
    on_each_target(|gpu| unsafe {
        let texture = gpu.image(Format::R8G8B8A8_UNORM, [2, 2, 1], 1, 1);
        let texels = [0xff00_00ff, 0xff00_ff00, 0xffff_0000, 0x8040_2010];
        gpu.upload(&texture, Image::region(Image::layers(0, 0, 1), [2, 2, 1]), &texels);
        let sampler = gpu.create_sampler(&Default::default(), None).unwrap();
        let kind = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
        let layout = gpu.set_layout(&[binding(0, kind, 1)]);
        let set = gpu.set(layout);
        gpu.write_image(set, 0, kind, gpu.view(&texture, vk::ImageViewType::TYPE_2D, Image::ALL).sampler(sampler));

        let corners = gpu.buffer(&[0.0, 0.0, 1.0625, 0.0, 0.0, 1.0625].map(f32::to_bits));
        let bindings = [vk::VertexInputBindingDescription::default().stride(8)];
        let attributes = [vk::VertexInputAttributeDescription::default().format(Format::R32G32_SFLOAT)];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let input = input.vertex_binding_descriptions(&bindings).vertex_attribute_descriptions(&attributes);
        let recipe = Recipe::new(
            "layout(location = 0) in vec2 corner; layout(location = 0) out vec2 uv;
            void main() { uv = corner; gl_Position = vec4(corner * 2 - 1, 0, 1); }",
            "layout(binding = 0) uniform sampler2D image; layout(location = 0) in vec2 uv;
            layout(location = 0) out vec4 color; void main() { color = texture(image, uv); }",
        );
        let pipeline = gpu.graphics(&Recipe { input, sets: &[layout], colors: &[texture.format], ..recipe });
        let pixels = gpu.paint(&gpu.canvas(texture.format), |commands| {
            gpu.bind(commands, pipeline, &[set], &[]);
            gpu.cmd_bind_vertex_buffers(commands, 0, &[corners.handle], &[0]);
            gpu.cmd_draw(commands, 3, 1, 0, 0);
        });
        assert_eq!(pixels, picture(|x, y| if x + y < SIDE { texels[(y / 4 * 2 + x / 4) as usize] } else { 0 }));
    });
}

#[test]
fn indirect_draws_read_their_parameters_and_their_count() {
    on_each_target(|gpu| unsafe {
        let pipeline = points(gpu);
        let plain = gpu.buffer(&[2, 1, 0, 0, 99, 1, 2, 5, 1, 99, 8, 1, 0, 7, 99]);
        let indexed = gpu.buffer(&[2, 1, 1, 3, 5]);
        let (count, indices) = (gpu.buffer(&[0, 2]), gpu.buffer(&[0x0004_0000, 0x0000_0001]));
        let pixels = gpu.paint(&gpu.canvas(Format::R32_UINT), |commands| {
            gpu.bind(commands, pipeline, &[], &[]);
            gpu.cmd_draw_indirect_count(commands, plain.handle, 0, count.handle, 4, 3, 20);
            gpu.cmd_bind_index_buffer(commands, indices.handle, 0, vk::IndexType::UINT16);
            gpu.cmd_draw_indexed_indirect(commands, indexed.handle, 0, 1, 20);
        });
        let expected = |x, y| match (x, y) {
            (0 | 1, 0) => 1000,
            (5, 1 | 2) => 1151,
            (4 | 7, 5) => 1035,
            _ => 0,
        };
        assert_eq!(pixels, picture(expected));
    });
}

#[test]
fn robust_fetches_past_a_buffer_read_zeros() {
    on_each_target(|_| unsafe {
        let gpu = Gpu::with_robustness(true);
        let bindings = [vk::VertexInputBindingDescription::default().stride(4)];
        let attributes = [vk::VertexInputAttributeDescription::default().format(Format::R32_UINT)];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let input = input.vertex_binding_descriptions(&bindings).vertex_attribute_descriptions(&attributes);
        let vertex = "layout(location = 0) in uint given; layout(location = 0) flat out uint value;
            void main() { gl_Position = vec4(((gl_VertexIndex & 7) + 0.5) / 4 - 1, -0.875, 0, 1); gl_PointSize = 1; value = given + 1; }";
        let disabled = vk::PipelineRobustnessBufferBehaviorEXT::DISABLED;
        for robustness in [None, Some(vk::PipelineRobustnessCreateInfoEXT::default().storage_buffers(disabled))] {
            let pipeline = gpu.graphics(&Recipe {
                input,
                robustness,
                topology: Topology::POINT_LIST,
                ..Recipe::new(vertex, PASS_ON)
            });
            let (values, indices) = (gpu.buffer(&[10, 20, 30, 40]), gpu.buffer(&[1, 2, 3, 0x4000_0004, 0xffff_fff5]));
            let pixels = gpu.paint(&gpu.canvas(Format::R32_UINT), |commands| {
                gpu.bind(commands, pipeline, &[], &[]);
                gpu.cmd_bind_vertex_buffers2(commands, 0, &[values.handle], &[0], Some(&[14]), None);
                gpu.cmd_bind_index_buffer(commands, indices.handle, 0, vk::IndexType::UINT32);
                gpu.cmd_draw_indexed(commands, 5, 1, 0, 0, 0);
            });
            assert_eq!(pixels[..8], [0, 21, 31, 1, 1, 1, 0, 0]);
        }
    });
}

#[test]
fn an_occlusion_query_counts_the_samples_that_pass() {
    on_each_target(|gpu| unsafe {
        let samples = vk::SampleCountFlags::TYPE_4;
        let tests = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true).depth_write_enable(true);
        let tests = tests.depth_compare_op(vk::CompareOp::LESS);
        let left = "void main() { if (gl_FragCoord.x > 3) discard; }";
        let left = Recipe { tests, samples, colors: &[], depth_stencil: Format::D16_UNORM, ..Recipe::new(COVER, left) };
        let (all, left) = (gpu.graphics(&Recipe { fragment: None, ..left }), gpu.graphics(&left));
        let depth = gpu.deep_canvas(Format::D16_UNORM, 1, samples).cleared();
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(3);
        let pool = gpu.create_query_pool(&info, None).unwrap();
        gpu.run(|commands| {
            gpu.cmd_reset_query_pool(commands, pool, 0, 3);
            gpu.render(commands, vk::RenderingInfo::default().depth_attachment(&depth), || {
                for (query, (pipeline, depth)) in (0..).zip([(left, 0.25), (all, 0.5), (all, 0.75)]) {
                    gpu.cmd_begin_query(commands, pool, query, vk::QueryControlFlags::PRECISE);
                    gpu.cover(commands, pipeline, depth);
                    gpu.cmd_end_query(commands, pool, query);
                }
            });
        });
        let mut results = [[0_u32; 2]; 3];
        gpu.get_query_pool_results(pool, 0, &mut results, vk::QueryResultFlags::WITH_AVAILABILITY).unwrap();
        assert_eq!(results, [[3 * SIDE * 4, 1], [5 * SIDE * 4, 1], [0, 1]]);
    });
}

#[test]
fn dynamic_state_applies_to_later_draws_only() {
    use vk::DynamicState as State;
    on_each_target(|gpu| unsafe {
        let dynamic = [
            State::SCISSOR,
            State::CULL_MODE,
            State::DEPTH_TEST_ENABLE,
            State::DEPTH_WRITE_ENABLE,
            State::DEPTH_COMPARE_OP,
            State::STENCIL_TEST_ENABLE,
            State::STENCIL_OP,
            State::STENCIL_REFERENCE,
        ];
        let face = vk::StencilOpState::default().compare_mask(0xff).write_mask(0xff);
        let tests = vk::PipelineDepthStencilStateCreateInfo::default().front(face).back(face);
        let fragment = "layout(location = 0) out uint color; void main() { color = uint(gl_FragCoord.z * 8 + 0.5); }";
        let depth_stencil = Format::D24_UNORM_S8_UINT;
        let pipeline =
            gpu.graphics(&Recipe { dynamic: &dynamic, tests, depth_stencil, ..Recipe::new(COVER, fragment) });
        let (canvas, depth) = (gpu.canvas(Format::R32_UINT), gpu.canvas(depth_stencil).cleared());
        let colors = [canvas.cleared()];
        let info =
            vk::RenderingInfo::default().color_attachments(&colors).depth_attachment(&depth).stencil_attachment(&depth);
        gpu.run(|commands| {
            gpu.render(commands, info, || {
                let (faces, keep) = (vk::StencilFaceFlags::FRONT_AND_BACK, vk::StencilOp::KEEP);
                let draw = |width, height, depth| {
                    gpu.cmd_set_scissor(commands, 0, &[vk::Extent2D { width, height }.into()]);
                    gpu.cover(commands, pipeline, depth);
                };
                gpu.cmd_set_cull_mode(commands, vk::CullModeFlags::FRONT);
                gpu.cmd_set_depth_test_enable(commands, true);
                gpu.cmd_set_depth_write_enable(commands, true);
                gpu.cmd_set_depth_compare_op(commands, vk::CompareOp::LESS);
                gpu.cmd_set_stencil_test_enable(commands, true);
                gpu.cmd_set_stencil_reference(commands, faces, 7);
                gpu.cmd_set_stencil_op(commands, faces, keep, vk::StencilOp::REPLACE, keep, vk::CompareOp::ALWAYS);
                draw(2, SIDE, 0.25);
                draw(5, SIDE, 0.5);
                gpu.cmd_set_depth_test_enable(commands, false);
                gpu.cmd_set_stencil_op(commands, faces, keep, keep, keep, vk::CompareOp::NOT_EQUAL);
                draw(SIDE, 3, 0.75);
                draw(0, 0, 0.125);
                gpu.cmd_set_cull_mode(commands, vk::CullModeFlags::BACK);
                draw(SIDE, SIDE, 0.875);
            });
        });
        let expected = |x, y| match (x, y) {
            (0..2, _) => 2,
            (2..5, _) => 4,
            (_, 0..3) => 6,
            _ => 0,
        };
        assert_eq!(gpu.pixels(&canvas), picture(expected));
    });
}

#[test]
fn blending_takes_constants_and_works_on_linear_values() {
    on_each_target(|gpu| unsafe {
        let recipe = Recipe::new(COVER, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }");
        let blend = recipe.blend.blend_enable(true).src_color_blend_factor(vk::BlendFactor::CONSTANT_COLOR);
        let blend =
            blend.dst_color_blend_factor(vk::BlendFactor::ONE).src_alpha_blend_factor(vk::BlendFactor::CONSTANT_ALPHA);
        let (colors, dynamic) = (&[Format::B8G8R8A8_SRGB], &[vk::DynamicState::BLEND_CONSTANTS]);
        let pipeline = gpu.graphics(&Recipe { blend, colors, dynamic, ..recipe });
        let pixels = gpu.paint(&gpu.canvas(colors[0]), |commands| {
            gpu.cmd_set_blend_constants(commands, &[0.25, 0.0, 0.75, 0.2]);
            gpu.cover(commands, pipeline, 0.0);
            gpu.cover(commands, pipeline, 0.0);
        });
        assert!(pixels.iter().all(|pixel| matches!(pixel.to_le_bytes(), [255, 0, 187 | 188, 51])), "{pixels:x?}");
    });
}

#[test]
fn wild_vertices_stay_inside_the_scissor() {
    on_each_target(|gpu| unsafe {
        let wild = [0.0, 1.0, -1.0, 1e-40, 1e30, -1e30, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
        let words = (0..4800_usize)
            .map(|n| wild[((n * n * n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) % wild.len()].to_bits());
        let (layout, set) = gpu.storage_set(&[gpu.buffer(&words.collect::<Vec<_>>()).whole()]);
        let vertex = "layout(binding = 0) readonly buffer B { vec4 places[]; };
            void main() { gl_Position = places[gl_VertexIndex]; gl_PointSize = gl_Position.z; }";
        let fragment = "layout(location = 0) out uint color; void main() { color = 1; }";
        for topology in [Topology::POINT_LIST, Topology::LINE_STRIP, Topology::TRIANGLE_STRIP] {
            let dynamic = &[vk::DynamicState::SCISSOR];
            let pipeline =
                gpu.graphics(&Recipe { topology, dynamic, sets: &[layout], ..Recipe::new(vertex, fragment) });
            let pixels = gpu.paint(&gpu.canvas(Format::R32_UINT), |commands| {
                gpu.bind(commands, pipeline, &[set], &[]);
                gpu.cmd_set_scissor(commands, 0, &[vk::Extent2D { width: 5, height: 5 }.into()]);
                gpu.cmd_draw(commands, 1200, 1, 0, 0);
            });
            assert_eq!(pixels, picture(|x, y| if x < 5 && y < 5 { pixels[(y * SIDE + x) as usize] } else { 0 }));
            assert!(pixels.contains(&1));
        }
    });
}
