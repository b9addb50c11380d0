//! Render passes and dynamic rendering: subpasses, views, layers, clears and resolves.

use crate::harness::*;
use ash::vk::{self, Format, ImageAspectFlags as Aspect, SampleCountFlags as Samples};

fn color(value: u32) -> vk::ClearValue {
    vk::ClearValue { color: vk::ClearColorValue { uint32: [value; 4] } }
}

#[test]
fn a_subpass_reads_what_the_one_before_drew() {
    on_each_target(|gpu| unsafe {
        let canvases = [(); 2].map(|()| gpu.canvas(Format::R32_UINT));
        let attachment = vk::AttachmentDescription::default().format(Format::R32_UINT).samples(Samples::TYPE_1);
        let attachments = [attachment.load_op(vk::AttachmentLoadOp::CLEAR).final_layout(GENERAL); 2];
        let [first, second] = [0, 1].map(|attachment| [vk::AttachmentReference { attachment, layout: GENERAL }]);
        let subpass = vk::SubpassDescription::default();
        let subpasses =
            [subpass.color_attachments(&first), subpass.input_attachments(&first).color_attachments(&second)];
        let order = [vk::SubpassDependency::default()
            .dst_subpass(1)
            .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
            .dst_stage_mask(vk::PipelineStageFlags::FRAGMENT_SHADER)
            .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
            .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ)];
        let info =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses).dependencies(&order);
        let pass = gpu.create_render_pass(&info, None).unwrap();
        let views = canvases.each_ref().map(|canvas| canvas.view);
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views);
        let framebuffer = gpu.create_framebuffer(&info.width(SIDE).height(SIDE).layers(1), None).unwrap();

        let kind = vk::DescriptorType::INPUT_ATTACHMENT;
        let layout = gpu.set_layout(&[binding(0, kind, 1).stage_flags(vk::ShaderStageFlags::FRAGMENT)]);
        let set = gpu.set(layout);
        gpu.write_image(set, 0, kind, vk::DescriptorImageInfo::default().image_view(views[0]).image_layout(GENERAL));
        let write = "layout(location = 0) out uint color;
            void main() { if (gl_FragCoord.y > 6) discard; color = uint(gl_FragCoord.x); }";
        let read = "layout(input_attachment_index = 0, binding = 0) uniform usubpassInput before;
            layout(location = 0) out uint color;
            void main() { if (gl_FragCoord.y < 1) discard; color = 10 * subpassLoad(before).x; }";
        let write = gpu.graphics(&Recipe { subpass: (pass, 0), ..Recipe::new(COVER, write) });
        let read = gpu.graphics(&Recipe { subpass: (pass, 1), sets: &[layout], ..Recipe::new(COVER, read) });

        let info = vk::CommandBufferAllocateInfo::default().command_pool(gpu.pool).command_buffer_count(1);
        let secondary = gpu.allocate_command_buffers(&info.level(vk::CommandBufferLevel::SECONDARY)).unwrap()[0];
        let inherited = vk::CommandBufferInheritanceInfo::default().render_pass(pass).subpass(1);
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
        gpu.begin_command_buffer(secondary, &begin.inheritance_info(&inherited)).unwrap();
        gpu.bind(secondary, read, &[set], &[]);
        gpu.cover(secondary, read, 0.0);
        gpu.end_command_buffer(secondary).unwrap();

        let clears = [color(9), color(5)];
        let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(WHOLE);
        gpu.run(|commands| {
            gpu.cmd_begin_render_pass(commands, &begin.clear_values(&clears), vk::SubpassContents::INLINE);
            gpu.cover(commands, write, 0.0);
            gpu.cmd_next_subpass(commands, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS);
            gpu.cmd_execute_commands(commands, &[secondary]);
            gpu.cmd_end_render_pass(commands);
        });
        assert_eq!(gpu.pixels(&canvases[1]), picture(|x, y| [5, 10 * x, 90][usize::from(y > 0) + usize::from(y > 5)]));
    });
}

#[test]
fn multiview_clears_and_draws_the_views_of_its_mask() {
    on_each_target(|gpu| unsafe {
        let vertex = "#extension GL_EXT_multiview : require
            void main() { gl_Position = vec4((gl_VertexIndex & 1) * 8 + gl_ViewIndex * 0.25 - 1, (gl_VertexIndex & 2) * 4 - 1, 0, 1); }";
        let fragment = "#extension GL_EXT_multiview : require
            layout(location = 0) out uint color; void main() { color = 10 + gl_ViewIndex; }";
        let pipeline = gpu.graphics(&Recipe { view_mask: 0b1010, ..Recipe::new(vertex, fragment) });
        let canvas = gpu.deep_canvas(Format::R32_UINT, 4, Samples::TYPE_1);
        let colors = [canvas.cleared()];
        gpu.run(|commands| {
            gpu.cmd_clear_color_image(commands, canvas.image.handle, GENERAL, &color(7).color, &[Image::ALL]);
            let info = vk::RenderingInfo::default().color_attachments(&colors).view_mask(0b1010);
            gpu.render(commands, info, || gpu.cover(commands, pipeline, 0.0));
        });
        let layer =
            |view: u32| picture(|x, _| if view.is_multiple_of(2) { 7 } else { u32::from(x >= view) * (10 + view) });
        assert_eq!(gpu.pixels(&canvas), (0..4).flat_map(layer).collect::<Vec<_>>());
    });
}

#[test]
fn a_vertex_chooses_its_layer_and_a_clear_its_rectangle() {
    on_each_target(|gpu| unsafe {
        let vertex = "#extension GL_ARB_shader_viewport_layer_array : require
            void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1); gl_Layer = gl_InstanceIndex; }";
        let pipeline =
            gpu.graphics(&Recipe::new(vertex, "layout(location = 0) out uint color; void main() { color = 3; }"));
        let pixels = gpu.paint(&gpu.deep_canvas(Format::R32_UINT, 3, Samples::TYPE_1), |commands| {
            gpu.bind(commands, pipeline, &[], &[]);
            gpu.cmd_draw(commands, 3, 2, 0, 1);
            let clear = vk::ClearAttachment { aspect_mask: Aspect::COLOR, color_attachment: 0, clear_value: color(8) };
            let rect = vk::Rect2D { offset: vk::Offset2D { x: 1, y: 2 }, extent: vk::Extent2D { width: 3, height: 1 } };
            gpu.cmd_clear_attachments(
                commands,
                &[clear],
                &[vk::ClearRect { rect, base_array_layer: 2, layer_count: 1 }],
            );
        });
        let last = picture(|x, y| if (1..4).contains(&x) && y == 2 { 8 } else { 3 });
        assert_eq!(pixels, [picture(|_, _| 0), picture(|_, _| 3), last].concat());
    });
}

#[test]
fn resolving_averages_colours_and_takes_the_first_depth() {
    on_each_target(|gpu| {
        let fragment = "layout(location = 0) out vec4 color;
            void main() { color = vec4(gl_SampleID == 1); gl_FragDepth = (gl_SampleID + 1) / 8.0; }";
        let tests = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true).depth_write_enable(true);
        let (tests, depth_stencil) = (tests.depth_compare_op(vk::CompareOp::ALWAYS), Format::D32_SFLOAT);
        let means = [
            (Format::R8G8B8A8_UNORM, 0x4040_4040),
            (Format::R8G8B8A8_SRGB, 0x4089_8989),
            (Format::R16G16_SFLOAT, 0x3400_3400),
        ];
        for (format, mean) in means {
            let recipe = Recipe { samples: Samples::TYPE_4, tests, depth_stencil, ..Recipe::new(COVER, fragment) };
            let pipeline = gpu.graphics(&Recipe { colors: &[format], ..recipe });
            let resolved = [format, depth_stencil].map(|format| gpu.canvas(format));
            let resolving = |target: &Canvas, mode| {
                let attachment = gpu.deep_canvas(target.image.format, 1, Samples::TYPE_4).cleared();
                attachment.resolve_mode(mode).resolve_image_view(target.view).resolve_image_layout(GENERAL)
            };
            let colors = [resolving(&resolved[0], vk::ResolveModeFlags::AVERAGE)];
            let depth = resolving(&resolved[1], vk::ResolveModeFlags::SAMPLE_ZERO);
            let info = vk::RenderingInfo::default().color_attachments(&colors).depth_attachment(&depth);
            gpu.run(|commands| gpu.render(commands, info, || gpu.cover(commands, pipeline, 0.0)));
            assert_eq!(gpu.pixels(&resolved[0]), picture(|_, _| mean));
            assert_eq!(gpu.pixels(&resolved[1]), picture(|_, _| 0.125_f32.to_bits()));
        }
    });
}

#[test]
fn a_resumed_rendering_is_not_cleared_again() {
    on_each_target(|gpu| {
        let pipeline =
            gpu.graphics(&Recipe::new(COVER, "layout(location = 0) out uint color; void main() { color = 3; }"));
        let canvas = gpu.canvas(Format::R32_UINT);
        let colors = [canvas.cleared()];
        let info = vk::RenderingInfo::default().color_attachments(&colors).render_area(WHOLE).layer_count(1);
        gpu.run(|commands| unsafe {
            gpu.render(commands, info.flags(vk::RenderingFlags::SUSPENDING), || gpu.cover(commands, pipeline, 0.0));
            gpu.cmd_begin_rendering(commands, &info.flags(vk::RenderingFlags::RESUMING));
            gpu.cmd_end_rendering(commands);
        });
        assert_eq!(gpu.pixels(&canvas), picture(|_, _| 3));
    });
}
