//! `VK_KHR_pipeline_executable_properties`. Each stage is an executable.

use crate::api::arguments::enumerate_with;
use crate::api::guard::on_device;
use crate::api::handle::Handle;
use crate::chain::put;
use crate::error::{Error, Result};
use crate::physical::c_text;
use crate::wj::Binary;
use ash::vk;

pub unsafe extern "system" fn properties(
    device: vk::Device,
    info: *const vk::PipelineInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutablePropertiesKHR<'_>,
) -> vk::Result {
    on_device(device, |device| {
        let describe = |binary: &Binary| {
            let stages = binary.stage()?;
            let name = match stages {
                vk::ShaderStageFlags::VERTEX => "Vertex Shader",
                vk::ShaderStageFlags::FRAGMENT => "Fragment Shader",
                _ => "Compute Shader",
            };
            Ok(vk::PipelineExecutablePropertiesKHR {
                stages,
                name: c_text(name),
                description: c_text(&format!("Machine code for {}", device.physical.target.name())),
                subgroup_size: binary.info()?.subgroup_size,
                ..Default::default()
            })
        };
        let executables: Vec<_> = stages((*info).pipeline).map(describe).collect::<Result<_>>()?;
        enumerate_with(&executables, count, out, |&executable, out| put(out, executable)).result().map_err(Error::from)
    })
}

unsafe fn stages<'a>(pipeline: vk::Pipeline) -> impl Iterator<Item = &'a Binary> {
    pipeline.get().code.iter().flat_map(|code| code.stages())
}

unsafe fn stage<'a>(info: &vk::PipelineExecutableInfoKHR<'a>) -> Result<&'a Binary> {
    let stage = stages(info.pipeline).nth(info.executable_index as usize);
    stage.ok_or_else(|| Error::misuse(format!("the pipeline has no executable {}", info.executable_index)))
}

pub unsafe extern "system" fn statistics(
    device: vk::Device,
    info: *const vk::PipelineExecutableInfoKHR<'_>,
    count: *mut u32,
    out: *mut vk::PipelineExecutableStatisticKHR<'_>,
) -> vk::Result {
    on_device(device, |_| {
        let listed = enumerate_with(&stage(&*info)?.statistics()?, count, out, |statistic, out| {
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
        let listings = (*info).pipeline.get().listings.get((*info).executable_index as usize);
        let listed = enumerate_with(listings.map_or(&[][..], |listings| listings), count, out, |listing, out| {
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
