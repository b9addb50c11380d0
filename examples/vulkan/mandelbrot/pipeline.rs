//! The shader's pipeline, and one dispatch of it.

use super::picture::View;
use crate::Result;
use crate::gpu::Gpu;
use crate::resources::Buffer;
use ash::vk::{self, DescriptorType, PipelineBindPoint, ShaderStageFlags};
use std::time::{Duration, Instant};

/// As the shader declares it.
const WORKGROUP_SIZE: [u32; 2] = [16, 4];

pub enum Compile {
    IfNeeded,
    Never,
}

pub struct Pipeline<'a> {
    gpu: &'a Gpu,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    handle: vk::Pipeline,
    pub creation_time: Duration,
}

impl<'a> Pipeline<'a> {
    /// `None` if the driver would have had to compile, but was told not to.
    pub fn new(gpu: &'a Gpu, spirv: &[u32], compile: Compile) -> Result<Option<Self>> {
        let device = &gpu.device;
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(DescriptorType::STORAGE_BUFFER)
            .descriptor_count(1)
            .stage_flags(ShaderStageFlags::COMPUTE)];
        let constants =
            [vk::PushConstantRange::default().stage_flags(ShaderStageFlags::COMPUTE).size(size_of::<View>() as u32)];
        let flags = match compile {
            Compile::IfNeeded => vk::PipelineCreateFlags::empty(),
            Compile::Never => vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED,
        };
        // SAFETY: each call is given complete structures, and the layouts match the shader.
        unsafe {
            let set_layout = device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )?;
            let sets = [set_layout];
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&constants);
            let layout = device.create_pipeline_layout(&layout, None)?;

            let start = Instant::now();
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout);
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            let creation_time = start.elapsed();
            device.destroy_shader_module(module, None);
            let handle = created.as_ref().map_or(vk::Pipeline::null(), |handles| handles[0]);
            let pipeline = Self { gpu, set_layout, layout, handle, creation_time };
            match created {
                Ok(_) => Ok(Some(pipeline)),
                Err((_, vk::Result::PIPELINE_COMPILE_REQUIRED)) => Ok(None),
                Err((_, error)) => Err(error.into()),
            }
        }
    }

    /// The steps that each pixel took.
    pub fn draw(&self, view: &View) -> Result<Vec<u32>> {
        let (device, [width, height]) = (&self.gpu.device, view.size);
        let picture = Buffer::new(self.gpu, vk::BufferUsageFlags::STORAGE_BUFFER, &vec![0; (width * height) as usize])?;
        let sizes = [vk::DescriptorPoolSize { ty: DescriptorType::STORAGE_BUFFER, descriptor_count: 1 }];
        let whole_picture = [vk::DescriptorBufferInfo { buffer: picture.handle, offset: 0, range: vk::WHOLE_SIZE }];
        // SAFETY: the shader writes only the picture's pixels, and has ended when the pool is destroyed.
        unsafe {
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let layouts = [self.set_layout];
            let sets = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts),
            )?;
            let write =
                vk::WriteDescriptorSet::default().dst_set(sets[0]).descriptor_type(DescriptorType::STORAGE_BUFFER);
            device.update_descriptor_sets(&[write.buffer_info(&whole_picture)], &[]);
            self.gpu.run(|commands| {
                device.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, self.handle);
                device.cmd_bind_descriptor_sets(commands, PipelineBindPoint::COMPUTE, self.layout, 0, &sets, &[]);
                device.cmd_push_constants(commands, self.layout, ShaderStageFlags::COMPUTE, 0, &view.bytes());
                device.cmd_dispatch(commands, width.div_ceil(WORKGROUP_SIZE[0]), height.div_ceil(WORKGROUP_SIZE[1]), 1);
            })?;
            device.destroy_descriptor_pool(pool, None);
        }
        picture.read()
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        // SAFETY: `draw` waits for its dispatch, so nothing uses these.
        unsafe {
            self.gpu.device.destroy_pipeline(self.handle, None);
            self.gpu.device.destroy_pipeline_layout(self.layout, None);
            self.gpu.device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
