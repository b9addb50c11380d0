//! Times pipeline creation on whichever Vulkan 1.3 driver the loader finds first.

use crate::Shader;
use anyhow::{Context, Result, ensure};
use ash::vk;
use std::ffi::CString;
use std::io::Cursor;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};
use wavejit_runtime::Stage;
use wavejit_runtime::reflection::{DeclaredBinding, EntryPoint};

pub struct Device {
    pub name: String,
    device: ash::Device,
    subgroup_sizes: RangeInclusive<u32>,
    push_constant_bytes: u32,
    instance: ash::Instance,
    _loader: ash::Entry,
}

impl Device {
    /// Every core feature is on, except robustness.
    pub fn open() -> Result<Self> {
        // SAFETY: each call gets complete structures, and handles that the one before made.
        unsafe {
            let loader = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let is_recent = |&device: &vk::PhysicalDevice| {
                instance.get_physical_device_properties(device).api_version >= vk::API_VERSION_1_3
            };
            let physical =
                instance.enumerate_physical_devices()?.into_iter().find(is_recent).context("no Vulkan 1.3 device")?;
            let mut limits = vk::PhysicalDeviceVulkan13Properties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
            instance.get_physical_device_properties2(physical, &mut properties);
            let properties = properties.properties;

            let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut all =
                vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
            instance.get_physical_device_features2(physical, &mut all);
            let core = all.features.robust_buffer_access(false);
            (v11.p_next, v12.p_next, v13.p_next) = Default::default();
            v13.robust_image_access = vk::FALSE;

            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&core);
            let info = info.push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
            Ok(Self {
                name: properties.device_name_as_c_str()?.to_string_lossy().into_owned(),
                device: instance.create_device(physical, &info, None)?,
                subgroup_sizes: limits.min_subgroup_size..=limits.max_subgroup_size,
                push_constant_bytes: properties.limits.max_push_constants_size,
                instance,
                _loader: loader,
            })
        }
    }

    /// The time of `vkCreateShaderModule` and `vkCreateComputePipelines`.
    pub fn time_creation(&self, shader: &Shader) -> Result<Duration> {
        let request = &shader.request;
        let reflection = request.module.reflect(&request.specialization)?;
        let is_wanted = |entry: &&EntryPoint| {
            entry.stage() == Some(Stage::Compute) && request.entry.as_ref().is_none_or(|name| *name == entry.name)
        };
        let entry_point = reflection.entry_points.iter().find(is_wanted).context("no compute entry point")?;
        let code = ash::util::read_spv(&mut Cursor::new(shader.spirv()))?;
        let entry = CString::new(&*entry_point.name)?;
        let constants = &reflection.spec_constants;
        let data: Vec<u8> = request.specialization.iter().flat_map(|value| value.bits.to_le_bytes()).collect();
        let entries = (0..).step_by(8).zip(&request.specialization).filter_map(|(offset, value)| {
            let size = constants.iter().find(|constant| constant.id == value.id)?.number.bits as usize / 8;
            Some(vk::SpecializationMapEntry { constant_id: value.id, offset, size })
        });
        let entries: Vec<_> = entries.collect();
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(&entry);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = request.options.subgroup.required_size {
            ensure!(self.subgroup_sizes.contains(&size), "the device has no subgroup size {size}");
            required.required_subgroup_size = size;
            stage = stage.push_next(&mut required);
        }

        let (layout, sets) = self.create_layout(&entry_point.bindings)?;
        // SAFETY: the structures are complete, and each object is destroyed once, unused.
        unsafe {
            let start = Instant::now();
            let module = self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
            let stage = stage.module(module).specialization_info(&specialization);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let created = self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            let time = start.elapsed();

            created.iter().flatten().for_each(|&pipeline| self.device.destroy_pipeline(pipeline, None));
            self.device.destroy_shader_module(module, None);
            self.device.destroy_pipeline_layout(layout, None);
            sets.into_iter().for_each(|set| self.device.destroy_descriptor_set_layout(set, None));
            Ok(created.map(|_| time).map_err(|(_, error)| error)?)
        }
    }

    fn create_layout(
        &self,
        declared: &[DeclaredBinding],
    ) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSetLayout>)> {
        let compute = vk::ShaderStageFlags::COMPUTE;
        let create_set = |set: u32| {
            let bindings = declared.iter().filter(|declared| declared.set == set).map(|declared| {
                let kind = vk::DescriptorType::from_raw(declared.descriptor_type as i32);
                let binding = vk::DescriptorSetLayoutBinding::default().binding(declared.binding).stage_flags(compute);
                binding.descriptor_type(kind).descriptor_count(declared.count.max(1))
            });
            let mut bindings: Vec<_> = bindings.collect();
            bindings.dedup_by_key(|binding| binding.binding);
            // SAFETY: the structure is complete.
            unsafe {
                self.device.create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )
            }
        };
        let set_count = declared.last().map_or(0, |last| last.set + 1);
        let sets = (0..set_count).map(create_set).collect::<Result<Vec<_>, _>>()?;
        let ranges = [vk::PushConstantRange { stage_flags: compute, offset: 0, size: self.push_constant_bytes }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        // SAFETY: the structure is complete, and the sets are alive.
        Ok((unsafe { self.device.create_pipeline_layout(&info, None) }?, sets))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: the device has no objects left, and no work.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
