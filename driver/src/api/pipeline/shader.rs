//! Shader modules, and the stages that name them.

use crate::api::arguments::{Allocator, array, bytes};
use crate::api::guard::{best_effort, create};
use crate::api::handle::{Handle, handles};
use crate::api::owners::Device;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::wj::{Module, Shader, SpecValue};
use ash::vk;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

handles! {
    ShaderModule => Arc<Module>,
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
    create(device, out, |_| read_module(&*info).map(Arc::new))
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

pub unsafe fn read(
    device: &Device,
    stage: &vk::PipelineShaderStageCreateInfo<'_>,
    layout: vk::PipelineLayout,
    pipeline_chain: *const c_void,
) -> Result<Shader> {
    let robustness = find::<vk::PipelineRobustnessCreateInfoEXT<'_>>(stage.p_next).or_else(|| find(pipeline_chain));
    let subgroup = find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>(stage.p_next);
    Ok(Shader {
        stage: stage.stage,
        module: stage
            .module
            .get_optional()
            .map_or_else(|| chained_module(stage).map(Arc::new), |module| Ok(module.clone()))?,
        entry: CStr::from_ptr(stage.p_name).into(),
        bindings: layout.get_optional().map_or_else(Default::default, |layout| layout.bindings.clone()),
        specialization: stage.p_specialization_info.as_ref().map_or(Ok(Vec::new()), |info| specialization(info))?,
        required_subgroup_size: subgroup.map_or(0, |subgroup| subgroup.required_subgroup_size),
        robustness: device.robust_features.robustness(stage.stage, robustness.unwrap_or(&Default::default()))?,
    })
}
