//! Attachments, graphics pipelines and dynamic rendering.

use super::{Gpu, Image, Kernel, VALIDATION, messages};
use ash::vk::{self, ImageAspectFlags as Aspect, ShaderStageFlags as Stages};
use wavejit_test_tools::glsl_stage;

/// The side of every attachment.
pub const SIDE: u32 = 8;
pub const WHOLE: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIDE, height: SIDE } };
pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
/// Three vertices that cover everything, at the depth in the first push constant.
pub const COVER: &str = "layout(push_constant) uniform P { float depth; };
    void main() { gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, depth, 1); }";
/// Whole, linked fast, and linked with optimization.
pub const LINKINGS: [Option<vk::PipelineCreateFlags>; 3] =
    [None, Some(vk::PipelineCreateFlags::empty()), Some(vk::PipelineCreateFlags::LINK_TIME_OPTIMIZATION_EXT)];

pub struct Canvas {
    pub image: Image,
    pub view: vk::ImageView,
    pub layers: u32,
}

impl Canvas {
    /// Cleared to zeros, or to a depth of 1.
    pub fn cleared(&self) -> vk::RenderingAttachmentInfo<'static> {
        let depth = if self.image.aspects().contains(Aspect::DEPTH) { 1.0 } else { 0.0 };
        let value = vk::ClearValue { color: vk::ClearColorValue { float32: [depth, 0.0, 0.0, 0.0] } };
        let attachment = vk::RenderingAttachmentInfo::default().image_view(self.view).image_layout(GENERAL);
        attachment.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(value)
    }
}

/// A pipeline for one `R32_UINT` attachment, unless its fields are changed.
pub struct Recipe<'a> {
    pub vertex: &'a str,
    pub fragment: Option<&'a str>,
    pub sets: &'a [vk::DescriptorSetLayout],
    pub input: vk::PipelineVertexInputStateCreateInfo<'a>,
    pub topology: vk::PrimitiveTopology,
    pub provoking: vk::ProvokingVertexModeEXT,
    pub samples: vk::SampleCountFlags,
    pub tests: vk::PipelineDepthStencilStateCreateInfo<'a>,
    pub blend: vk::PipelineColorBlendAttachmentState,
    pub dynamic: &'a [vk::DynamicState],
    pub colors: &'a [vk::Format],
    pub depth_stencil: vk::Format,
    pub view_mask: u32,
    pub robustness: Option<vk::PipelineRobustnessCreateInfoEXT<'a>>,
    pub subpass: (vk::RenderPass, u32),
    /// If given, it is linked from libraries of its four parts, with these flags.
    pub linking: Option<vk::PipelineCreateFlags>,
    /// Those that a linked pipeline states itself.
    pub own_parts: vk::GraphicsPipelineLibraryFlagsEXT,
}

impl<'a> Recipe<'a> {
    pub fn new(vertex: &'a str, fragment: &'a str) -> Self {
        Self {
            vertex,
            fragment: Some(fragment),
            sets: &[],
            input: Default::default(),
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            provoking: vk::ProvokingVertexModeEXT::FIRST_VERTEX,
            samples: vk::SampleCountFlags::TYPE_1,
            tests: Default::default(),
            blend: vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA),
            dynamic: &[],
            colors: &[vk::Format::R32_UINT],
            depth_stencil: vk::Format::UNDEFINED,
            view_mask: 0,
            robustness: None,
            subpass: Default::default(),
            linking: None,
            own_parts: Default::default(),
        }
    }
}

/// What a function of each pixel's place gives, row by row.
pub fn picture<T>(pixel: impl Fn(u32, u32) -> T) -> Vec<T> {
    (0..SIDE * SIDE).map(|index| pixel(index % SIDE, index / SIDE)).collect()
}

impl Gpu {
    pub fn canvas(&self, format: vk::Format) -> Canvas {
        self.deep_canvas(format, 1, vk::SampleCountFlags::TYPE_1)
    }

    pub fn deep_canvas(&self, format: vk::Format, layers: u32, samples: vk::SampleCountFlags) -> Canvas {
        use vk::ImageUsageFlags as Usage;
        let is_color = Image::aspects_of(format) == Aspect::COLOR;
        let usage = if is_color { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT };
        let info = Image::info(format, [SIDE, SIDE, 1], 1, layers).samples(samples);
        let image = self.image_of(info.usage(info.usage | usage | Usage::INPUT_ATTACHMENT));
        let kind = if layers > 1 { vk::ImageViewType::TYPE_2D_ARRAY } else { vk::ImageViewType::TYPE_2D };
        Canvas { view: self.view(&image, kind, Image::ALL.aspect_mask(image.aspects())).image_view, image, layers }
    }

    /// Every layer, of a format of four bytes.
    pub fn pixels(&self, canvas: &Canvas) -> Vec<u32> {
        let aspect = canvas.image.aspects() & !Aspect::STENCIL;
        self.download(
            &canvas.image,
            Image::region(Image::layers(0, 0, canvas.layers).aspect_mask(aspect), [SIDE, SIDE, 1]),
        )
    }

    pub fn graphics(&self, recipe: &Recipe) -> Kernel {
        let stage = |flag: Stages, name: &str, source: &str| {
            let code = glsl_stage(name, &format!("#version 460\n{source}"));
            let code = ash::util::read_spv(&mut std::io::Cursor::new(code)).unwrap();
            let module = unsafe { self.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None) };
            vk::PipelineShaderStageCreateInfo::default().stage(flag).module(module.unwrap()).name(c"main")
        };
        let mut stages = vec![stage(Stages::VERTEX, "vert", recipe.vertex)];
        stages.extend(recipe.fragment.map(|source| stage(Stages::FRAGMENT, "frag", source)));
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(recipe.topology);
        let viewports = [vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)];
        let viewports = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[WHOLE]);
        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(recipe.provoking);
        let rasterization =
            vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0).push_next(&mut provoking);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(recipe.samples);
        let blends = vec![recipe.blend; recipe.colors.len()];
        let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(recipe.dynamic);
        let with = |aspect| {
            if Image::aspects_of(recipe.depth_stencil).contains(aspect) {
                recipe.depth_stencil
            } else {
                vk::Format::UNDEFINED
            }
        };
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(recipe.view_mask)
            .color_attachment_formats(recipe.colors)
            .depth_attachment_format(with(Aspect::DEPTH))
            .stencil_attachment_format(with(Aspect::STENCIL));
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&recipe.input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewports)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&recipe.tests)
            .color_blend_state(&blending)
            .dynamic_state(&dynamic)
            .layout(self.pipeline_layout(recipe.sets))
            .render_pass(recipe.subpass.0)
            .subpass(recipe.subpass.1)
            .push_next(&mut rendering);
        let mut robustness = recipe.robustness;
        let info = robustness.as_mut().map_or(info, |robustness| info.push_next(robustness));
        let pipeline =
            recipe.linking.map_or_else(|| self.create(info), |flags| self.link(info, &stages, flags, recipe.own_parts));
        Kernel { pipeline, layout: info.layout, point: vk::PipelineBindPoint::GRAPHICS }
    }

    fn create(&self, info: vk::GraphicsPipelineCreateInfo) -> vk::Pipeline {
        let created = unsafe { self.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        created.unwrap_or_else(|(_, error)| panic!("{error}: {}", messages()))[0]
    }

    fn link(
        &self,
        info: vk::GraphicsPipelineCreateInfo,
        stages: &[vk::PipelineShaderStageCreateInfo],
        flags: vk::PipelineCreateFlags,
        own: vk::GraphicsPipelineLibraryFlagsEXT,
    ) -> vk::Pipeline {
        use vk::{GraphicsPipelineLibraryFlagsEXT as Part, PipelineCreateFlags as Flags};
        let shared = vk::GraphicsPipelineCreateInfo {
            flags: Flags::LIBRARY_KHR | Flags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT,
            p_dynamic_state: info.p_dynamic_state,
            render_pass: info.render_pass,
            subpass: info.subpass,
            ..Default::default()
        };
        let (mut input, mut output) = (shared, shared);
        let [mut vertex, mut fragment] = [&stages[..1], &stages[1..]].map(|own| shared.stages(own).layout(info.layout));
        (input.p_vertex_input_state, input.p_input_assembly_state) =
            (info.p_vertex_input_state, info.p_input_assembly_state);
        (vertex.p_viewport_state, vertex.p_rasterization_state) = (info.p_viewport_state, info.p_rasterization_state);
        (fragment.p_multisample_state, fragment.p_depth_stencil_state) =
            (info.p_multisample_state, info.p_depth_stencil_state);
        (output.p_multisample_state, output.p_color_blend_state) = (info.p_multisample_state, info.p_color_blend_state);
        output.p_next = info.p_next;
        let parts = [
            (Part::VERTEX_INPUT_INTERFACE, input),
            (Part::PRE_RASTERIZATION_SHADERS, vertex),
            (Part::FRAGMENT_SHADER, fragment),
            (Part::FRAGMENT_OUTPUT_INTERFACE, output),
        ];
        let library = |(part, info): (Part, vk::GraphicsPipelineCreateInfo)| {
            self.create(info.push_next(&mut vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part)))
        };
        let libraries: Vec<_> = parts.into_iter().filter(|(part, _)| !own.contains(*part)).map(library).collect();
        let shaders = stages.iter().zip([Part::PRE_RASTERIZATION_SHADERS, Part::FRAGMENT_SHADER]);
        let own_stages: Vec<_> = shaders.filter(|(_, part)| own.contains(*part)).map(|(stage, _)| *stage).collect();
        let mut stated = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(own);
        let rest = if own.is_empty() {
            vk::GraphicsPipelineCreateInfo::default().layout(info.layout)
        } else {
            info.stages(&own_stages).push_next(&mut stated)
        };
        let mut listed = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        let linked = self.create(rest.flags(flags).push_next(&mut listed));
        // Vulkan allows this, but the layer goes on reading what it kept of them.
        if std::env::var_os(VALIDATION.0).is_none() {
            libraries.into_iter().for_each(|library| unsafe { self.destroy_pipeline(library, None) });
        }
        linked
    }

    /// Binds a pipeline with `COVER`, and draws.
    pub fn cover(&self, commands: vk::CommandBuffer, pipeline: Kernel, depth: f32) {
        self.bind(commands, pipeline, &[], &[]);
        self.push(commands, pipeline, 0, &[depth.to_bits()]);
        unsafe { self.cmd_draw(commands, 3, 1, 0, 0) };
    }

    pub fn render(&self, commands: vk::CommandBuffer, info: vk::RenderingInfo, draws: impl FnOnce()) {
        self.barrier(commands);
        unsafe { self.cmd_begin_rendering(commands, &info.render_area(WHOLE).layer_count(info.layer_count.max(1))) };
        draws();
        unsafe { self.cmd_end_rendering(commands) };
    }

    /// Clears a canvas, draws on it, and reads it.
    pub fn paint(&self, canvas: &Canvas, draws: impl FnOnce(vk::CommandBuffer)) -> Vec<u32> {
        let colors = [canvas.cleared()];
        let info = vk::RenderingInfo::default().color_attachments(&colors).layer_count(canvas.layers);
        self.run(|commands| self.render(commands, info, || draws(commands)));
        self.pixels(canvas)
    }
}
