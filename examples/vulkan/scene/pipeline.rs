//! The scene's graphics pipeline.

use super::model::SIZE;
use crate::Result;
use crate::gpu::Gpu;
use ash::vk::{self, Format, ShaderStageFlags as Stages};
use std::time::{Duration, Instant};

pub const COLOR_FORMAT: Format = Format::R8G8B8A8_UNORM;
pub const DEPTH_FORMAT: Format = Format::D32_SFLOAT;
pub const SAMPLES: vk::SampleCountFlags = vk::SampleCountFlags::TYPE_4;
pub const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIZE[0], height: SIZE[1] } };

pub struct Pipeline<'a> {
    gpu: &'a Gpu,
    sampler: vk::Sampler,
    set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub handle: vk::Pipeline,
    pub creation_time: Duration,
}

impl<'a> Pipeline<'a> {
    pub fn new(gpu: &'a Gpu, vertex: &[u32], fragment: &[u32]) -> Result<Self> {
        let device = &gpu.device;
        // SAFETY: each call is given complete structures, and the layouts match the shaders.
        unsafe {
            let filter = vk::Filter::LINEAR;
            let sampler =
                [device
                    .create_sampler(&vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter), None)?];
            let paint =
                vk::DescriptorSetLayoutBinding::default().descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER);
            let bindings = [paint.stage_flags(Stages::FRAGMENT).immutable_samplers(&sampler)];
            let pushed = vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
            let sets = [device.create_descriptor_set_layout(&pushed.bindings(&bindings), None)?];
            let camera =
                [vk::PushConstantRange::default().stage_flags(Stages::VERTEX).size(size_of::<glam::Mat4>() as u32)];
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&camera);
            let layout = device.create_pipeline_layout(&layout, None)?;

            let start = Instant::now();
            let module =
                |code: &[u32]| device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None);
            let modules = [module(vertex)?, module(fragment)?];
            let created = create(device, layout, modules);
            let creation_time = start.elapsed();
            modules.into_iter().for_each(|module| device.destroy_shader_module(module, None));
            Ok(Self { gpu, sampler: sampler[0], set_layout: sets[0], layout, handle: created?, creation_time })
        }
    }
}

fn create(
    device: &ash::Device,
    layout: vk::PipelineLayout,
    [vertex, fragment]: [vk::ShaderModule; 2],
) -> Result<vk::Pipeline> {
    let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main");
    let stages = [stage.stage(Stages::VERTEX).module(vertex), stage.stage(Stages::FRAGMENT).module(fragment)];
    let bindings = [vk::VertexInputBindingDescription::default().stride(32)];
    let attributes =
        [(0, Format::R32G32B32_SFLOAT, 0), (1, Format::R32G32B32_SFLOAT, 12), (2, Format::R32G32_SFLOAT, 24)].map(
            |(location, format, offset)| vk::VertexInputAttributeDescription { location, binding: 0, format, offset },
        );
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewports = [vk::Viewport::default().width(SIZE[0] as f32).height(SIZE[1] as f32).max_depth(1.0)];
    let viewports = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[AREA]);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(SAMPLES);
    let tests = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS);
    let opaque = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&opaque);
    let mut formats = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&[COLOR_FORMAT])
        .depth_attachment_format(DEPTH_FORMAT);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewports)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&tests)
        .color_blend_state(&blending)
        .layout(layout)
        .push_next(&mut formats);
    // SAFETY: the structure is complete, and its handles are the caller's live ones.
    let created = unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    Ok(created.map_err(|(_, error)| error)?[0])
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        let device = &self.gpu.device;
        // SAFETY: `Gpu::run` waits for its commands, so nothing uses these.
        unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            device.destroy_sampler(self.sampler, None);
        }
    }
}
