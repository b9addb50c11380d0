//! Has RADV compile a pipeline.

use ash::vk;

use super::Radv;
use super::binaries::CAPTURE_DATA;
use crate::Result;
use crate::pipeline::{Color, Pipeline};
use crate::record::Record;

impl Radv {
    pub fn compile(&self, pipeline: &Pipeline) -> Result<Vec<Record>> {
        let sets = [self.set_layout(&pipeline.resources)?];
        let ranges = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size: 128 }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        // SAFETY: the structures are valid.
        let layout = unsafe { self.device.create_pipeline_layout(&info, None) }?;

        let created = match &pipeline.modules[..] {
            [vertex, fragment] => {
                let stages = [
                    self.stage(vk::ShaderStageFlags::VERTEX, vertex)?,
                    self.stage(vk::ShaderStageFlags::FRAGMENT, fragment)?,
                ];
                self.graphics(pipeline, &stages, layout)
            }
            modules => {
                let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(CAPTURE_DATA);
                let stage = self.stage(vk::ShaderStageFlags::COMPUTE, &modules[0])?;
                let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout).push_next(&mut flags);
                // SAFETY: the structures are valid.
                unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }
            }
        };
        self.records(created.map_err(|(_, error)| error)?[0])
    }

    fn stage(&self, stage: vk::ShaderStageFlags, module: &[u8]) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let words = wavejit_tests::harness::words(module);
        // SAFETY: glslang made the module.
        let module =
            unsafe { self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None) }?;
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
    }

    fn graphics(
        &self,
        pipeline: &Pipeline,
        stages: &[vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
    ) -> std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
        let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
        for (attribute, binding) in pipeline.attributes.iter().zip(0..) {
            let input_rate = vk::VertexInputRate::from_raw(attribute.per_instance.into());
            bindings.push(vk::VertexInputBindingDescription { binding, stride: attribute.stride, input_rate });
            attributes.push(vk::VertexInputAttributeDescription {
                location: binding,
                binding,
                format: attribute.format,
                offset: 0,
            });
        }
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(pipeline.topology);
        let viewports = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(pipeline.samples()))
            .alpha_to_coverage_enable(pipeline.alpha_to_coverage);
        let tests = vk::PipelineDepthStencilStateCreateInfo::default().depth_test_enable(true).depth_write_enable(true);
        let blends = Vec::from_iter(pipeline.colors.iter().map(blend));
        let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let formats = Vec::from_iter(pipeline.colors.iter().map(|color| color.format));
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(Pipeline::DEPTH_STENCIL)
            .stencil_attachment_format(Pipeline::DEPTH_STENCIL);
        let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(CAPTURE_DATA);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewports)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&tests)
            .color_blend_state(&blending)
            .dynamic_state(&dynamic)
            .layout(layout)
            .push_next(&mut rendering)
            .push_next(&mut flags);
        // SAFETY: the structures are valid.
        unsafe { self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
    }
}

fn blend(color: &Color) -> vk::PipelineColorBlendAttachmentState {
    let (source, destination) = (color.blend.unwrap_or_default(), vk::BlendFactor::ONE);
    vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)
        .blend_enable(color.blend.is_some())
        .src_color_blend_factor(source)
        .src_alpha_blend_factor(source)
        .dst_color_blend_factor(destination)
        .dst_alpha_blend_factor(destination)
}
