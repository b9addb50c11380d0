//! Shaders, pipelines and descriptor sets.

use super::{Gpu, messages};
use ash::vk::{self, DescriptorType as Type};
use std::io::Cursor;

/// Compiles the rest of a GLSL shader after its `#version`.
pub fn spirv(glsl: &str) -> Vec<u32> {
    ash::util::read_spv(&mut Cursor::new(wavejit_test_tools::glsl(&format!("#version 460\n{glsl}")))).unwrap()
}

pub fn binding(number: u32, kind: Type, count: u32) -> vk::DescriptorSetLayoutBinding<'static> {
    let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(vk::ShaderStageFlags::ALL);
    binding.binding(number).descriptor_type(kind).descriptor_count(count)
}

#[derive(Clone, Copy)]
pub struct Kernel {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub point: vk::PipelineBindPoint,
}

impl Gpu {
    pub fn set_layout(&self, bindings: &[vk::DescriptorSetLayoutBinding]) -> vk::DescriptorSetLayout {
        unsafe {
            self.create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings), None)
        }
        .unwrap()
    }

    /// With all the push constants.
    pub fn pipeline_layout(&self, sets: &[vk::DescriptorSetLayout]) -> vk::PipelineLayout {
        let constants = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(256)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&constants);
        unsafe { self.create_pipeline_layout(&info, None) }.unwrap()
    }

    pub fn pipeline_info(
        &self,
        code: &[u32],
        sets: &[vk::DescriptorSetLayout],
    ) -> vk::ComputePipelineCreateInfo<'static> {
        let module =
            unsafe { self.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }.unwrap();
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
        vk::ComputePipelineCreateInfo::default()
            .stage(stage.module(module).name(c"main"))
            .layout(self.pipeline_layout(sets))
    }

    pub fn build(&self, cache: vk::PipelineCache, info: vk::ComputePipelineCreateInfo) -> Kernel {
        let created = unsafe { self.create_compute_pipelines(cache, &[info], None) };
        Kernel {
            pipeline: created.unwrap_or_else(|(_, error)| panic!("{error}: {}", messages()))[0],
            layout: info.layout,
            point: vk::PipelineBindPoint::COMPUTE,
        }
    }

    pub fn kernel(&self, glsl: &str, sets: &[vk::DescriptorSetLayout]) -> Kernel {
        self.build(vk::PipelineCache::null(), self.pipeline_info(&spirv(glsl), sets))
    }

    /// For one set of any of the tests' layouts.
    pub fn descriptor_pool(&self) -> vk::DescriptorPool {
        let kinds = (0..=Type::INPUT_ATTACHMENT.as_raw()).map(Type::from_raw).chain([Type::INLINE_UNIFORM_BLOCK]);
        let sizes: Vec<_> = kinds.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 256 }).collect();
        let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default().max_inline_uniform_block_bindings(4);
        let flags =
            vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND | vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET;
        let info =
            vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(1).pool_sizes(&sizes).push_next(&mut blocks);
        unsafe { self.create_descriptor_pool(&info, None) }.unwrap()
    }

    pub fn set(&self, layout: vk::DescriptorSetLayout) -> vk::DescriptorSet {
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.descriptor_pool());
        unsafe { self.allocate_descriptor_sets(&info.set_layouts(&[layout])) }.unwrap()[0]
    }

    pub fn write_buffers(&self, set: vk::DescriptorSet, number: u32, kind: Type, buffers: &[vk::DescriptorBufferInfo]) {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(number).descriptor_type(kind);
        unsafe { self.update_descriptor_sets(&[write.buffer_info(buffers)], &[]) };
    }

    pub fn write_image(&self, set: vk::DescriptorSet, number: u32, kind: Type, image: vk::DescriptorImageInfo) {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(number).descriptor_type(kind);
        unsafe { self.update_descriptor_sets(&[write.image_info(&[image])], &[]) };
    }

    /// A layout and a set with one storage buffer in each binding.
    pub fn storage_set(&self, buffers: &[vk::DescriptorBufferInfo]) -> (vk::DescriptorSetLayout, vk::DescriptorSet) {
        let bindings: Vec<_> =
            (0..buffers.len() as u32).map(|number| binding(number, Type::STORAGE_BUFFER, 1)).collect();
        let layout = self.set_layout(&bindings);
        let set = self.set(layout);
        self.write_buffers(set, 0, Type::STORAGE_BUFFER, buffers);
        (layout, set)
    }

    pub fn bind(
        &self,
        commands: vk::CommandBuffer,
        kernel: Kernel,
        sets: &[vk::DescriptorSet],
        dynamic_offsets: &[u32],
    ) {
        let point = kernel.point;
        unsafe {
            self.cmd_bind_pipeline(commands, point, kernel.pipeline);
            if !sets.is_empty() {
                self.cmd_bind_descriptor_sets(commands, point, kernel.layout, 0, sets, dynamic_offsets);
            }
        }
    }

    pub fn push(&self, commands: vk::CommandBuffer, kernel: Kernel, offset: u32, words: &[u32]) {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        unsafe { self.cmd_push_constants(commands, kernel.layout, vk::ShaderStageFlags::ALL, offset, &bytes) };
    }

    pub fn run_one_group(&self, kernel: Kernel, sets: &[vk::DescriptorSet]) {
        self.run(|commands| {
            self.bind(commands, kernel, sets, &[]);
            unsafe { self.cmd_dispatch(commands, 1, 1, 1) };
        });
    }
}
