//! `VK_KHR_pipeline_executable_properties`. A pipeline has one executable.

use super::arguments::enumerate_with;
use super::guard::on_device;
use super::handle::Handle;
use crate::chain::put;
use crate::error::Error;
use crate::physical::c_text;
use ash::vk;

pub unsafe extern "system" fn properties(
    device: vk::Device,
    info: *const vk::PipelineInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutablePropertiesKHR<'_>,
) -> vk::Result {
    on_device(device, |device| {
        let executable = vk::PipelineExecutablePropertiesKHR {
            stages: vk::ShaderStageFlags::COMPUTE,
            name: c_text("Compute Shader"),
            description: c_text(&format!("Machine code for {}", device.physical.target.name())),
            subgroup_size: (*info).pipeline.get().binary.info()?.subgroup_size,
            ..Default::default()
        };
        enumerate_with(&[executable], count, out, |&executable, out| put(out, executable)).result().map_err(Error::from)
    })
}

pub unsafe extern "system" fn statistics(
    device: vk::Device,
    info: *const vk::PipelineExecutableInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutableStatisticKHR<'_>,
) -> vk::Result {
    on_device(device, |_| {
        let listed = enumerate_with(&(*info).pipeline.get().binary.statistics()?, count, out, |statistic, out| {
            (*out).name = [0; vk::MAX_DESCRIPTION_SIZE];
            (&mut (*out).name)[..statistic.name.len()].copy_from_slice(&statistic.name);
            (*out).description = statistic.description;
            (*out).format = vk::PipelineExecutableStatisticFormatKHR::UINT64;
            (*out).value.u64 = statistic.value;
        });
        listed.result().map_err(Error::from)
    })
}

pub unsafe extern "system" fn representations(
    device: vk::Device,
    info: *const vk::PipelineExecutableInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutableInternalRepresentationKHR<'_>,
) -> vk::Result {
    on_device(device, |_| {
        let mut is_cut = false;
        let listed = enumerate_with(&(*info).pipeline.get().listings, count, out, |listing, out| {
            ((*out).name, (*out).description, (*out).is_text) =
                (c_text(listing.name), c_text(listing.description), vk::TRUE);
            let (data, whole) = ((*out).p_data.cast::<u8>(), listing.text.len() + 1);
            let size = if data.is_null() { whole } else { whole.min((*out).data_size) };
            (*out).data_size = size;
            is_cut |= size < whole;
            if !data.is_null() && size > 0 {
                data.copy_from_nonoverlapping(listing.text.as_ptr(), size - 1);
                data.add(size - 1).write(0);
            }
        });
        if is_cut { vk::Result::INCOMPLETE } else { listed }.result().map_err(Error::from)
    })
}
