//! The Vulkan objects of one recorded pipeline.

use super::marshal::Marshal;
use super::statistics::statistics;
use super::{Device, structures, timed};
use crate::warm::job::StageStatistics;
use crate::workers::Refusal;
use ash::vk::{self, Handle};
use std::collections::HashMap;
use std::time::Duration;
use wavejit_runtime::fossilize::{Object, Tag};

/// What one replay has made.
pub struct Objects<'a> {
    pub device: &'a Device,
    pub(super) handles: HashMap<(Tag, u64), u64>,
    pub(super) made: Vec<(Tag, u64)>,
    /// Of creating the modules and pipelines.
    pub compile_time: Duration,
}

impl Objects<'_> {
    /// The last object of its kind to be made, as the pipeline itself is.
    pub fn last<T: Handle>(&self, tag: Tag) -> Option<T> {
        self.made.iter().rfind(|made| made.0 == tag).map(|&(_, handle)| T::from_raw(handle))
    }

    /// Empty if the driver has none.
    pub(crate) fn statistics(&self) -> Result<Vec<StageStatistics>, Refusal> {
        let pipeline = self.last(Tag::GraphicsPipeline).or(self.last(Tag::ComputePipeline));
        let found = self.device.statistics_calls().zip(pipeline).map(|(calls, pipeline)| statistics(&calls, pipeline));
        found.unwrap_or(Ok(Vec::new())).map_err(refusal)
    }

    pub(super) fn create(&mut self, tag: Tag, hash: u64, object: &Object) -> Result<(), Refusal> {
        let (calls, no_cache, time) = (&self.device.calls, vk::PipelineCache::null(), &mut self.compile_time);
        let mut marshal = Marshal::new(&self.handles, &self.device.extensions);
        let only =
            |made: Result<Vec<vk::Pipeline>, (_, vk::Result)>| made.map(|all| all[0].as_raw()).map_err(|(_, why)| why);
        // SAFETY: `marshal` checks each structure's size, and owns it and all that it points to until after the call.
        let handle = unsafe {
            match (tag, object) {
                (_, Object::Spirv(words)) => {
                    let info = vk::ShaderModuleCreateInfo::default().code(words);
                    timed(time, || calls.create_shader_module(&info, None)).map(Handle::as_raw)
                }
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
                    only(timed(time, || calls.create_compute_pipelines(no_cache, &[*info], None)))
                }
                (Tag::GraphicsPipeline, Object::Info(info)) => {
                    let info = marshal.pointer(structures::GRAPHICS_PIPELINE, info)?;
                    only(timed(time, || calls.create_graphics_pipelines(no_cache, &[*info], None)))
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
