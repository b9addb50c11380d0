//! Creates recorded pipelines through any Vulkan driver, so that the driver fills its own cache.
//!
//! This runs only in a worker process. A database can describe what Vulkan forbids, and the driver may then crash.
#![allow(unsafe_code, reason = "it calls Vulkan")]

mod device;
mod marshal;
mod structures;

use crate::warm::job::{Made, Refusal, StageStatistics};
use anyhow::{Context, Result};
use ash::khr::pipeline_executable_properties;
use ash::vk::{self, Handle};
use device::Device;
use marshal::{Marshal, items};
use serde_json::Value;
use std::collections::HashMap;
use std::time::Instant;
use wavejit_runtime::fossilize::{Object, Recording, Tag, stage_name};

pub struct Replayer {
    /// Kept while the pipelines are of one application. It must go before the loader does.
    device: Option<Device>,
    loader: ash::Entry,
}

impl Replayer {
    /// Fails if the driver cannot make any device.
    pub fn new() -> Result<Self> {
        // SAFETY: the system's Vulkan loader is trusted.
        let loader = unsafe { ash::Entry::load() }.context("the Vulkan loader cannot be opened")?;
        Ok(Self { device: Some(Device::open(&loader, &Value::Null)?), loader })
    }

    pub fn replay(&mut self, recording: Recording, with_statistics: bool) -> Result<Made, Refusal> {
        let device = match self.device.take().filter(|device| device.application == recording.application) {
            Some(device) => device,
            None => Device::open(&self.loader, &recording.application)?,
        };
        let device = &*self.device.insert(device);
        let statistics_calls = device.statistics_calls().filter(|_| with_statistics);
        let mut objects = Objects { device, handles: HashMap::new(), made: Vec::new() };
        let mut time = Default::default();
        for (tag, hash, mut object) in recording.objects {
            if let (true, Object::Info(info)) = (tag.is_pipeline(), &mut object) {
                check_stages(device, info)?;
                adjust_flags(info, statistics_calls.is_some());
            }
            let start = Instant::now();
            objects.create(tag, hash, &object)?;
            time = start.elapsed();
        }
        let pipeline = objects.made.last().map(|&(_, handle)| vk::Pipeline::from_raw(handle));
        let stages = statistics_calls.zip(pipeline).map(|(calls, pipeline)| statistics(&calls, pipeline));
        Ok(Made { binary: Vec::new(), time, stages: stages.transpose().map_err(refusal)?.unwrap_or_default() })
    }
}

fn check_stages(device: &Device, pipeline: &Value) -> Result<(), Refusal> {
    for stage in items(&pipeline["stages"]).iter().chain([&pipeline["stage"]]) {
        let bit = stage["stage"].as_u64().unwrap_or(0) as u32;
        if !device.stages.contains(vk::ShaderStageFlags::from_raw(bit)) {
            return Err(Refusal::Skipped(format!("the driver lacks {} shaders", stage_name(bit))));
        }
        let mut sizes = items(&stage["pNext"]).iter().filter_map(|next| next["requiredSubgroupSize"].as_u64());
        if let Some(size) = sizes.find(|&size| !device.subgroup_sizes.contains(&(size as u32))) {
            return Err(Refusal::Skipped(format!("the driver lacks subgroups of {size}")));
        }
    }
    Ok(())
}

/// The pipeline must be compiled, and has no base to derive from.
fn adjust_flags(pipeline: &mut Value, with_statistics: bool) {
    use vk::PipelineCreateFlags as Flags;
    let dropped = Flags::DERIVATIVE | Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED | Flags::EARLY_RETURN_ON_FAILURE;
    let added = if with_statistics { Flags::CAPTURE_STATISTICS_KHR } else { Flags::empty() };
    let adjust = |structure: &mut Value| {
        if let Some(flags) = structure.get_mut("flags") {
            *flags = (flags.as_u64().unwrap_or(0) & !u64::from(dropped.as_raw()) | u64::from(added.as_raw())).into();
        }
    };
    adjust(pipeline);
    let chain = pipeline.get_mut("pNext").and_then(Value::as_array_mut).into_iter().flatten();
    chain
        .filter(|next| next["sType"] == vk::StructureType::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR.as_raw())
        .for_each(adjust);
}

/// What one replay has made.
struct Objects<'a> {
    device: &'a Device,
    handles: HashMap<(Tag, u64), u64>,
    made: Vec<(Tag, u64)>,
}

impl Objects<'_> {
    fn create(&mut self, tag: Tag, hash: u64, object: &Object) -> Result<(), Refusal> {
        let (calls, no_cache) = (&self.device.calls, vk::PipelineCache::null());
        let mut marshal = Marshal::new(&self.handles, &self.device.extensions);
        let only =
            |made: Result<Vec<vk::Pipeline>, (_, vk::Result)>| made.map(|all| all[0].as_raw()).map_err(|(_, why)| why);
        // SAFETY: `marshal` checks each structure's size, and owns it and all that it points to until after the call.
        let handle = unsafe {
            match (tag, object) {
                (_, Object::Spirv(words)) => calls
                    .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)
                    .map(Handle::as_raw),
                (Tag::RenderPass, Object::RenderPass2(info)) => calls
                    .create_render_pass2(&*marshal.pointer(structures::RENDER_PASS_2, info)?, None)
                    .map(Handle::as_raw),
                (Tag::RenderPass, Object::Info(info)) => calls
                    .create_render_pass(&*marshal.pointer(structures::RENDER_PASS, info)?, None)
                    .map(Handle::as_raw),
                (Tag::Sampler, Object::Info(info)) => {
                    calls.create_sampler(&*marshal.pointer(structures::SAMPLER, info)?, None).map(Handle::as_raw)
                }
                (Tag::SetLayout, Object::Info(info)) => {
                    let info = marshal.pointer(structures::SET_LAYOUT, info)?;
                    calls.create_descriptor_set_layout(&*info, None).map(Handle::as_raw)
                }
                (Tag::PipelineLayout, Object::Info(info)) => {
                    let info = marshal.pointer(structures::PIPELINE_LAYOUT, info)?;
                    calls.create_pipeline_layout(&*info, None).map(Handle::as_raw)
                }
                (Tag::ComputePipeline, Object::Info(info)) => {
                    let info = marshal.pointer(structures::COMPUTE_PIPELINE, info)?;
                    only(calls.create_compute_pipelines(no_cache, &[*info], None))
                }
                (Tag::GraphicsPipeline, Object::Info(info)) => {
                    let info = marshal.pointer(structures::GRAPHICS_PIPELINE, info)?;
                    only(calls.create_graphics_pipelines(no_cache, &[*info], None))
                }
                _ => return Err(Refusal::Failed(format!("{} {hash:016x} holds something else", tag.name()))),
            }
        };
        let handle = handle.map_err(refusal)?;
        self.handles.insert((tag, hash), handle);
        self.made.push((tag, handle));
        Ok(())
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        let calls = &self.device.calls;
        for &(tag, handle) in self.made.iter().rev() {
            // SAFETY: the device made the handle as an object of this kind, and what used it has gone.
            unsafe {
                match tag {
                    Tag::Module => calls.destroy_shader_module(Handle::from_raw(handle), None),
                    Tag::RenderPass => calls.destroy_render_pass(Handle::from_raw(handle), None),
                    Tag::Sampler => calls.destroy_sampler(Handle::from_raw(handle), None),
                    Tag::SetLayout => calls.destroy_descriptor_set_layout(Handle::from_raw(handle), None),
                    Tag::PipelineLayout => calls.destroy_pipeline_layout(Handle::from_raw(handle), None),
                    _ => calls.destroy_pipeline(Handle::from_raw(handle), None),
                }
            }
        }
    }
}

fn refusal(result: vk::Result) -> Refusal {
    match result {
        vk::Result::ERROR_FEATURE_NOT_PRESENT | vk::Result::ERROR_FORMAT_NOT_SUPPORTED => {
            Refusal::Skipped(format!("the driver says: {result}"))
        }
        _ => Refusal::Failed(format!("the driver says: {result}")),
    }
}

fn statistics(
    calls: &pipeline_executable_properties::Device,
    pipeline: vk::Pipeline,
) -> Result<Vec<StageStatistics>, vk::Result> {
    use vk::PipelineExecutableStatisticFormatKHR as Format;
    let named_value = |statistic: &vk::PipelineExecutableStatisticKHR| {
        // SAFETY: the format says which member the driver wrote.
        let value = unsafe {
            match statistic.format {
                Format::BOOL32 => statistic.value.b32.to_string(),
                Format::INT64 => statistic.value.i64.to_string(),
                Format::FLOAT64 => statistic.value.f64.to_string(),
                _ => statistic.value.u64.to_string(),
            }
        };
        (statistic.name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(), value)
    };
    // SAFETY: the pipeline is valid, and was created to capture statistics.
    let executables =
        unsafe { calls.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)) }?;
    let of_executable = |(index, executable): (u32, &vk::PipelineExecutablePropertiesKHR)| {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
        // SAFETY: likewise, and it has an executable of this index.
        let values = unsafe { calls.get_pipeline_executable_statistics(&info) }?.iter().map(named_value).collect();
        let bits = (0..u32::BITS).map(|bit| 1 << bit).filter(|bit| executable.stages.as_raw() & bit != 0);
        Ok(StageStatistics { stage: bits.map(stage_name).collect::<Vec<_>>().join(" and "), values })
    };
    (0..).zip(&executables).map(of_executable).collect()
}
