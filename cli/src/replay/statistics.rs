//! What a driver says of a pipeline's code.

use crate::warm::job::StageStatistics;
use ash::khr::pipeline_executable_properties;
use ash::vk;
use wavejit_runtime::fossilize::stage_name;

pub fn statistics(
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
