//! Shader modules, compute pipelines and pipeline caches.

use super::arguments::{Allocator, array, bytes, objects, write_all};
use super::guard::{best_effort, create, on_device};
use super::handle::{Handle, handles};
use super::owners::Device;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::object::pipeline::{Created, Creation, Pipeline};
use crate::object::pipeline_cache::PipelineCache;
use crate::wj::{Module, Request, SpecValue};
use ash::vk::{self, PipelineCreationFeedbackFlags as Feedback};
use std::ffi::{CStr, c_void};
use std::iter;
use std::sync::Arc;

handles! {
    ShaderModule => Module,
    Pipeline => Arc<Pipeline>,
    PipelineCache => PipelineCache,
}

unsafe fn read_module(info: &vk::ShaderModuleCreateInfo<'_>) -> Result<Module> {
    Module::new(bytes(info.p_code.cast(), info.code_size))
}

pub unsafe extern "system" fn create_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::ShaderModule,
) -> vk::Result {
    create(device, out, |_| read_module(&*info))
}

unsafe fn identify(module: &Module, out: *mut vk::ShaderModuleIdentifierEXT<'_>) -> Result<()> {
    let digest = module.digest()?;
    ((*out).identifier, (*out).identifier_size) = (digest, digest.len() as u32);
    Ok(())
}

pub unsafe extern "system" fn module_identifier(
    device: vk::Device,
    module: vk::ShaderModule,
    out: *mut vk::ShaderModuleIdentifierEXT<'_>,
) {
    best_effort(device, |_| identify(module.get(), out));
}

pub unsafe extern "system" fn code_identifier(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    out: *mut vk::ShaderModuleIdentifierEXT<'_>,
) {
    best_effort(device, |_| identify(&read_module(&*info)?, out));
}

/// The module of a stage that has no handle for it, but its identifier or its code.
unsafe fn chained_module(stage: &vk::PipelineShaderStageCreateInfo<'_>) -> Result<Module> {
    if let Some(info) = find::<vk::ShaderModuleCreateInfo<'_>>(stage.p_next) {
        return read_module(info);
    }
    let named = find::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT<'_>>(stage.p_next);
    let named = named.ok_or_else(|| Error::misuse("the stage has no shader module"))?;
    let digest = array(named.p_identifier, named.identifier_size).try_into();
    Module::from_digest(digest.map_err(|_| vk::Result::PIPELINE_COMPILE_REQUIRED)?)
}

unsafe fn specialization(info: &vk::SpecializationInfo<'_>) -> Result<Vec<SpecValue>> {
    let data = bytes(info.p_data, info.data_size);
    let value = |entry: &vk::SpecializationMapEntry| {
        let (id, value) =
            (entry.constant_id, data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size)));
        let value = value.ok_or_else(|| Error::misuse(format!("specialization constant {id} is outside its data")))?;
        Ok(SpecValue { id, bits: value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) })
    };
    array(info.p_map_entries, info.map_entry_count).iter().map(value).collect()
}

unsafe fn request<'a>(
    device: &Device,
    info: &vk::ComputePipelineCreateInfo<'_>,
    module: &'a Module,
) -> Result<Request<'a>> {
    let stage = &info.stage;
    let robustness = find::<vk::PipelineRobustnessCreateInfoEXT<'_>>(stage.p_next).or_else(|| find(info.p_next));
    let subgroup = find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>(stage.p_next);
    Ok(Request {
        module,
        entry: CStr::from_ptr(stage.p_name),
        specialization: stage.p_specialization_info.as_ref().map_or(Ok(Vec::new()), |info| specialization(info))?,
        bindings: &info.layout.get().bindings,
        target: device.physical.target,
        required_subgroup_size: subgroup.map_or(0, |subgroup| subgroup.required_subgroup_size),
        robustness: device.robust_features.robustness(robustness.unwrap_or(&Default::default()))?,
    })
}

unsafe fn give_feedback(info: &vk::ComputePipelineCreateInfo<'_>, created: Option<&Created>) {
    let Some(out) = find::<vk::PipelineCreationFeedbackCreateInfo<'_>>(info.p_next) else { return };
    let feedback = created.map_or_else(Default::default, |created| {
        let hit =
            if created.from_application_cache { Feedback::APPLICATION_PIPELINE_CACHE_HIT } else { Feedback::empty() };
        vk::PipelineCreationFeedback { flags: Feedback::VALID | hit, duration: created.duration.as_nanos() as u64 }
    });
    out.p_pipeline_creation_feedback.write(feedback);
    write_all(
        out.p_pipeline_stage_creation_feedbacks,
        iter::repeat_n(feedback, out.pipeline_stage_creation_feedback_count as usize),
    );
}

pub unsafe extern "system" fn create_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    let infos = array(infos, count);
    write_all(out, iter::repeat_n(vk::Pipeline::null(), infos.len()));
    on_device(device, |device| {
        let chained = |info: &vk::ComputePipelineCreateInfo<'_>| {
            info.stage.module.get_optional().is_none().then(|| chained_module(&info.stage))
        };
        let chained: Vec<Option<Result<Module>>> = infos.iter().map(chained).collect();
        let start = |index: usize| {
            let info = &infos[index];
            let module = chained[index]
                .as_ref()
                .map_or_else(|| Ok(info.stage.module.get()), |module| module.as_ref().map_err(Error::clone));
            Creation::start(
                &device.runtime,
                cache.get_optional(),
                request(device, info, module?)?,
                info.flags,
                index > 0,
            )
        };
        finish_all(device, infos, (0..infos.len()).map(start).collect(), out)
    })
}

/// An error outranks `VK_PIPELINE_COMPILE_REQUIRED`, which counts as a success.
unsafe fn finish_all(
    device: &Device,
    infos: &[vk::ComputePipelineCreateInfo<'_>],
    creations: Vec<Result<Creation<'_>>>,
    out: *mut vk::Pipeline,
) -> Result<()> {
    let mut outcome = vk::Result::SUCCESS;
    for (index, (info, creation)) in infos.iter().zip(&creations).enumerate() {
        let created = creation.as_ref().map_err(Error::clone).and_then(Creation::finish);
        give_feedback(info, created.as_ref().ok());
        match created {
            Ok(created) => out.add(index).write(Handle::create(created.pipeline)),
            Err(error) => {
                if outcome.as_raw() >= 0 {
                    outcome = error.code;
                }
                device.log().report(&error.within("cannot create a compute pipeline"));
                if info.flags.contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                    creations[index..].iter().flatten().for_each(Creation::abandon);
                    break;
                }
            }
        }
    }
    outcome.result().map_err(Error::from)
}

pub unsafe extern "system" fn create_cache(
    device: vk::Device,
    info: *const vk::PipelineCacheCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::PipelineCache,
) -> vk::Result {
    let data = bytes((*info).p_initial_data, (*info).initial_data_size);
    create(device, out, |device| Ok(PipelineCache::new(device.physical.target, data)))
}

pub unsafe extern "system" fn cache_data(
    device: vk::Device,
    cache: vk::PipelineCache,
    size: *mut usize,
    out: *mut c_void,
) -> vk::Result {
    on_device(device, |_| {
        let (data, is_complete) = cache.get().data(if out.is_null() { usize::MAX } else { *size })?;
        size.write(data.len());
        if !out.is_null() {
            out.cast::<u8>().copy_from_nonoverlapping(data.as_ptr(), data.len());
        }
        if is_complete { Ok(()) } else { Err(vk::Result::INCOMPLETE.into()) }
    })
}

pub unsafe extern "system" fn merge_caches(
    device: vk::Device,
    target: vk::PipelineCache,
    count: u32,
    sources: *const vk::PipelineCache,
) -> vk::Result {
    on_device(device, |_| {
        objects(sources, count).for_each(|source| target.get().merge(source));
        Ok(())
    })
}
