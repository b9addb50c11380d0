//! Layouts, descriptor pools and descriptor sets.

use super::arguments::{Allocator, array};
use super::guard::{best_effort, create, on_device};
use super::handle::{Handle, Pool, handles};
use crate::chain::{OutChain, find};
use crate::error::Result;
use crate::fallible;
use crate::object::descriptor::{BindingInfo, PipelineLayout, Set, SetLayout};
use ash::vk::{self, DescriptorType as Type};
use std::sync::Arc;

handles! {
    DescriptorSetLayout => Arc<SetLayout>,
    PipelineLayout => PipelineLayout,
    DescriptorPool => Pool<vk::DescriptorSet>,
    DescriptorSet => Arc<Set>,
}

unsafe fn bindings(info: &vk::DescriptorSetLayoutCreateInfo<'_>) -> Result<Vec<BindingInfo>> {
    let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info.p_next);
    let flags = flags.map_or(&[][..], |flags| array(flags.p_binding_flags, flags.binding_count));
    let describe = |(index, binding): (usize, &vk::DescriptorSetLayoutBinding<'_>)| {
        let has_samplers = matches!(binding.descriptor_type, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER)
            && !binding.p_immutable_samplers.is_null();
        let samplers = array(binding.p_immutable_samplers, if has_samplers { binding.descriptor_count } else { 0 });
        Ok(BindingInfo {
            number: binding.binding,
            kind: binding.descriptor_type,
            count: binding.descriptor_count,
            has_variable_count: flags
                .get(index)
                .is_some_and(|flags| flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)),
            immutable_samplers: fallible::collect(samplers.iter().map(|sampler| *sampler.get()))?,
        })
    };
    array(info.p_bindings, info.binding_count).iter().enumerate().map(describe).collect()
}

pub unsafe extern "system" fn create_set_layout(
    device: vk::Device,
    info: *const vk::DescriptorSetLayoutCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::DescriptorSetLayout,
) -> vk::Result {
    create(device, out, |_| SetLayout::new(bindings(&*info)?).map(Arc::new))
}

pub unsafe extern "system" fn set_layout_support(
    device: vk::Device,
    info: *const vk::DescriptorSetLayoutCreateInfo<'_>,
    out: *mut vk::DescriptorSetLayoutSupport<'_>,
) {
    best_effort(device, |_| {
        let layout = bindings(&*info).and_then(SetLayout::new);
        (*out).supported = layout.is_ok().into();
        let max_count = layout.map_or(0, |layout| layout.max_variable_count());
        OutChain::new(out).put(
            vk::DescriptorSetVariableDescriptorCountLayoutSupport::default().max_variable_descriptor_count(max_count),
        );
        Ok(())
    });
}

pub unsafe extern "system" fn create_pipeline_layout(
    device: vk::Device,
    info: *const vk::PipelineLayoutCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::PipelineLayout,
) -> vk::Result {
    let layouts = array((*info).p_set_layouts, (*info).set_layout_count).iter().map(|set| set.get_optional().cloned());
    let is_independent = (*info).flags.contains(vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT);
    create(device, out, |_| PipelineLayout::new(layouts, is_independent))
}

/// Each set has its own memory, so a pool only counts sets.
pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::DescriptorPoolCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::DescriptorPool,
) -> vk::Result {
    create(device, out, |_| Ok(Pool::new((*info).max_sets as usize)))
}

pub unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::DescriptorPool,
    _: vk::DescriptorPoolResetFlags,
) -> vk::Result {
    on_device(device, |_| {
        pool.get().free_all();
        Ok(())
    })
}

pub unsafe extern "system" fn allocate_sets(
    device: vk::Device,
    info: *const vk::DescriptorSetAllocateInfo<'_>,
    out: *mut vk::DescriptorSet,
) -> vk::Result {
    let info = &*info;
    on_device(device, |device| {
        let counts = find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo<'_>>(info.p_next);
        let counts = counts.map_or(&[][..], |counts| array(counts.p_descriptor_counts, counts.descriptor_set_count));
        let layouts = array(info.p_set_layouts, info.descriptor_set_count);
        info.descriptor_pool.get().allocate(info.descriptor_set_count, out, |index| {
            let variable_count = counts.get(index).copied().unwrap_or(0);
            Set::new(layouts[index].get().clone(), variable_count, device.may_be_robust()).map(Arc::new)
        })
    })
}

pub unsafe extern "system" fn free_sets(
    device: vk::Device,
    pool: vk::DescriptorPool,
    count: u32,
    sets: *const vk::DescriptorSet,
) -> vk::Result {
    on_device(device, |_| {
        pool.get().free(array(sets, count));
        Ok(())
    })
}
