//! Creates recorded pipelines through any Vulkan driver, so that the driver fills its own cache.
//!
//! This runs only in a worker process. A database can describe what Vulkan forbids, and the driver may then crash.
#![allow(unsafe_code, reason = "it calls Vulkan")]

mod device;
mod marshal;
mod objects;
mod statistics;
mod structures;

pub use device::Device;
pub use objects::Objects;

use crate::workers::Refusal;
use anyhow::{Context, Result, ensure};
use ash::vk;
use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;
use wavejit_runtime::fossilize::{Object, Recording, items, stage_name};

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

    pub fn device(&self) -> Option<&Device> {
        self.device.as_ref()
    }

    pub fn replay(&mut self, recording: Recording, with_statistics: bool) -> Result<Objects<'_>, Refusal> {
        let device = match self.device.take().filter(|device| device.application == recording.application) {
            Some(device) => device,
            None => Device::open(&self.loader, &recording.application)?,
        };
        let device = &*self.device.insert(device);
        let mut objects = Objects { device, handles: HashMap::new(), made: Vec::new(), compile_time: Duration::ZERO };
        for (tag, hash, mut object) in recording.objects {
            if let (true, Object::Info(info)) = (tag.is_pipeline(), &mut object) {
                check_stages(device, info)?;
                adjust_flags(info, with_statistics && device.statistics_calls().is_some());
            }
            objects.create(tag, hash, &object)?;
        }
        Ok(objects)
    }
}

/// Makes this the loader's only driver, under no overlay or recorder.
pub fn loader_variables(manifest: &Path) -> Result<Vec<(&'static str, OsString)>> {
    // The loader would take a folder, or a name with a colon, for a list, and choose among its drivers.
    let (name, path) = (manifest.display(), std::path::absolute(manifest)?);
    ensure!(manifest.metadata().with_context(|| name.to_string())?.is_file(), "{name}: a driver's manifest is a file");
    let manifest = path.into_os_string();
    ensure!(!manifest.as_encoded_bytes().contains(&b':'), "{name}: the Vulkan loader takes no path with a colon");
    let no_layers = ("VK_LOADER_LAYERS_DISABLE", "~implicit~".into());
    Ok(vec![("VK_DRIVER_FILES", manifest.clone()), ("VK_ICD_FILENAMES", manifest), no_layers])
}

/// Adds the CPU time that all threads of this process take meanwhile, since drivers compile on their own.
pub fn timed<T>(total: &mut Duration, body: impl FnOnce() -> T) -> T {
    let start = clock_gettime(ClockId::ProcessCPUTime);
    let result = body();
    *total += Duration::try_from(clock_gettime(ClockId::ProcessCPUTime) - start).unwrap_or_default();
    result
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
