//! Pipelines that are linked from libraries, or at the draw.

use crate::harness::*;
use ash::ext::{extended_dynamic_state3, vertex_input_dynamic_state};
use ash::vk::{self, DynamicState as State, Format};

const VERTEX: &str = "layout(location = 1) in vec4 given; layout(location = 3) out vec4 passed;
    void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1); passed = given; }";
const FRAGMENT: &str = "layout(location = 3) in vec4 passed; layout(location = 0) out vec4 color;
    void main() { if (gl_FragCoord.x > 5) discard; color = passed; }";
const COLORS: &[Format] = &[Format::R8G8B8A8_UNORM];

/// Without the layer, the libraries are destroyed as soon as they are linked.
fn with_and_without_libraries(body: impl Fn(&Gpu)) {
    on_each_target(&body);
    unvalidated(&body);
}

#[test]
fn libraries_draw_what_the_whole_pipeline_does() {
    with_and_without_libraries(|gpu| unsafe {
        let bindings = [vk::VertexInputBindingDescription::default().binding(2)];
        let attributes = [vk::VertexInputAttributeDescription {
            location: 1,
            binding: 2,
            format: Format::B8G8R8A8_UNORM,
            offset: 4,
        }];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let input = input.vertex_binding_descriptions(&bindings).vertex_attribute_descriptions(&attributes);
        let colors = gpu.buffer(&[0, 0x4030_2010]);
        for linking in LINKINGS {
            let pipeline = gpu.graphics(&Recipe { input, linking, colors: COLORS, ..Recipe::new(VERTEX, FRAGMENT) });
            let pixels = gpu.paint(&gpu.canvas(COLORS[0]), |commands| {
                gpu.cmd_bind_vertex_buffers(commands, 2, &[colors.handle], &[0]);
                gpu.cover(commands, pipeline, 0.0);
            });
            assert_eq!(pixels, picture(|x, _| if x < 5 { 0x4010_2030 } else { 0 }), "{linking:?}");
        }
    });
}

#[test]
fn shaders_may_read_less_and_write_more_than_their_libraries_expect() {
    let vertex = "layout(location = 2) in vec4 given; layout(location = 0) out float passed;
        void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1); passed = given.z; }";
    let narrow = "layout(location = 0) in float passed; layout(location = 0) out vec2 color;";
    let fragments = [
        format!("{narrow} void main() {{ color = vec2(passed, 1); }}"),
        format!(
            "{narrow} layout(location = 3) out vec3 more; void main() {{ color = vec2(passed, 1); more = vec3(0); }}"
        ),
        format!("{narrow} void main() {{ color = vec2(passed, 1); gl_FragDepth = 0; gl_SampleMask[0] = 1; }}"),
    ];
    on_each_target(|gpu| unsafe {
        let bindings = [0, 1].map(|binding| vk::VertexInputBindingDescription::default().binding(binding));
        let attribute =
            |location, binding| vk::VertexInputAttributeDescription { location, binding, format: COLORS[0], offset: 0 };
        let (read, unread) = (attribute(2, 0), attribute(1, 1));
        let (given, canvas) = (gpu.buffer(&[0x4030_2010]), gpu.canvas(Format::R16G16_UNORM));
        for (fragment, attributes) in fragments.iter().zip([&[read][..], &[read], &[unread, read]]) {
            let input = vk::PipelineVertexInputStateCreateInfo::default();
            let input = input
                .vertex_binding_descriptions(&bindings[..attributes.len()])
                .vertex_attribute_descriptions(attributes);
            let recipe = Recipe {
                input,
                linking: LINKINGS[1],
                colors: &[Format::R16G16_UNORM],
                ..Recipe::new(vertex, fragment)
            };
            let pipeline = gpu.graphics(&recipe);
            let pixels = gpu.paint(&canvas, |commands| {
                gpu.cmd_bind_vertex_buffers(commands, 0, &[given.handle; 2], &[0; 2]);
                gpu.cover(commands, pipeline, 0.0);
            });
            assert_eq!(pixels, picture(|_, _| 0xffff_3030), "{fragment}");
        }
    });
}

#[test]
fn each_draw_has_its_own_vertex_input_and_blending() {
    with_and_without_libraries(|gpu| unsafe {
        let inputs = vertex_input_dynamic_state::Device::new(&gpu.instance, gpu);
        let blending = extended_dynamic_state3::Device::new(&gpu.instance, gpu);
        let dynamic = &[
            State::VERTEX_INPUT_EXT,
            State::COLOR_BLEND_ENABLE_EXT,
            State::COLOR_BLEND_EQUATION_EXT,
            State::COLOR_WRITE_MASK_EXT,
        ];
        let (colors, one) = (gpu.buffer(&[0x4030_2010, 0x0404_0505]), vk::BlendFactor::ONE);
        for linking in LINKINGS {
            let pipeline = gpu.graphics(&Recipe { dynamic, linking, colors: COLORS, ..Recipe::new(VERTEX, FRAGMENT) });
            let pixels = gpu.paint(&gpu.canvas(COLORS[0]), |commands| {
                let draw = |format, offset, blends: bool, mask| {
                    let attribute =
                        vk::VertexInputAttributeDescription2EXT::default().location(1).format(format).offset(offset);
                    inputs.cmd_set_vertex_input(
                        commands,
                        &[vk::VertexInputBindingDescription2EXT::default().divisor(1)],
                        &[attribute],
                    );
                    blending.cmd_set_color_blend_enable(commands, 0, &[blends.into()]);
                    blending.cmd_set_color_write_mask(commands, 0, &[vk::ColorComponentFlags::from_raw(mask)]);
                    gpu.cover(commands, pipeline, 0.0);
                };
                let sum = vk::ColorBlendEquationEXT::default().src_color_blend_factor(one).dst_color_blend_factor(one);
                blending.cmd_set_color_blend_equation(commands, 0, &[sum]);
                gpu.cmd_bind_vertex_buffers(commands, 0, &[colors.handle], &[0]);
                draw(Format::R8G8B8A8_UNORM, 0, false, 0b1111);
                draw(Format::R16G16_UNORM, 4, true, 0b0011);
            });
            assert_eq!(pixels, picture(|x, _| if x < 5 { 0x4030_2415 } else { 0 }), "{linking:?}");
        }
    });
}

#[test]
fn a_linked_pipeline_may_state_any_parts_itself() {
    on_each_target(|gpu| {
        let fragment = "layout(location = 0) out uint color; void main() { color = 7; }";
        for own_parts in (1..15).map(vk::GraphicsPipelineLibraryFlagsEXT::from_raw) {
            let pipeline = gpu.graphics(&Recipe { linking: LINKINGS[1], own_parts, ..Recipe::new(COVER, fragment) });
            let pixels = gpu.paint(&gpu.canvas(Format::R32_UINT), |commands| gpu.cover(commands, pipeline, 0.0));
            assert_eq!(pixels, picture(|_, _| 7), "{own_parts:?}");
        }
    });
}
