//! Creating a batch of pipelines.

use super::{graphics, shader};
use crate::api::arguments::{Allocator, array, write_all};
use crate::api::guard::on_device;
use crate::api::handle::{Handle, handles};
use crate::api::owners::Device;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::object::pipeline::{Created, Creation, Graphics, Pipeline};
use crate::wj::Request;
use ash::vk::{self, PipelineCreationFeedbackFlags as Feedback};
use std::ffi::c_void;
use std::iter;
use std::sync::Arc;

handles! {
    Pipeline => Arc<Pipeline>,
}

pub trait PipelineInfo {
    fn flags_and_chain(&self) -> (vk::PipelineCreateFlags, *const c_void);
    unsafe fn describe(&self, device: &Device) -> Result<(Request<'_>, Option<Graphics>)>;
}

impl PipelineInfo for vk::ComputePipelineCreateInfo<'_> {
    fn flags_and_chain(&self) -> (vk::PipelineCreateFlags, *const c_void) {
        (self.flags, self.p_next)
    }

    unsafe fn describe(&self, device: &Device) -> Result<(Request<'_>, Option<Graphics>)> {
        let (first, bindings) = (shader::read(device, &self.stage, self.p_next)?, &self.layout.get().bindings);
        Ok((Request { first, fragment: None, state: None, bindings, target: device.physical.target }, None))
    }
}

impl PipelineInfo for vk::GraphicsPipelineCreateInfo<'_> {
    fn flags_and_chain(&self) -> (vk::PipelineCreateFlags, *const c_void) {
        (self.flags, self.p_next)
    }

    unsafe fn describe(&self, device: &Device) -> Result<(Request<'_>, Option<Graphics>)> {
        graphics::describe(device, self).map(|(request, graphics)| (request, Some(graphics)))
    }
}

pub unsafe extern "system" fn compute(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    create_all(device, cache, array(infos, count), out)
}

pub unsafe extern "system" fn graphics(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo<'_>,
    _: Allocator<'_>,
    out: *mut vk::Pipeline,
) -> vk::Result {
    create_all(device, cache, array(infos, count), out)
}

unsafe fn create_all(
    device: vk::Device,
    cache: vk::PipelineCache,
    infos: &[impl PipelineInfo],
    out: *mut vk::Pipeline,
) -> vk::Result {
    write_all(out, iter::repeat_n(vk::Pipeline::null(), infos.len()));
    on_device(device, |device| {
        let creations = infos.iter().enumerate().map(|(index, info)| {
            let ((request, graphics), (flags, _)) = (info.describe(device)?, info.flags_and_chain());
            Creation::start(&device.runtime, cache.get_optional(), request, graphics, flags, index > 0)
        });
        finish_all(device, infos, creations.collect(), out)
    })
}

/// An error outranks `VK_PIPELINE_COMPILE_REQUIRED`, which counts as a success.
unsafe fn finish_all(
    device: &Device,
    infos: &[impl PipelineInfo],
    creations: Vec<Result<Creation<'_>>>,
    out: *mut vk::Pipeline,
) -> Result<()> {
    let mut outcome = vk::Result::SUCCESS;
    for (index, ((flags, chain), creation)) in
        infos.iter().map(PipelineInfo::flags_and_chain).zip(&creations).enumerate()
    {
        let created = creation.as_ref().map_err(Error::clone).and_then(Creation::finish);
        give_feedback(chain, created.as_ref().ok());
        match created {
            Ok(created) => out.add(index).write(Handle::create(created.pipeline)),
            Err(error) => {
                if outcome.as_raw() >= 0 {
                    outcome = error.code;
                }
                device.log().report(&error.within("cannot create a pipeline"));
                if flags.contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                    creations[index..].iter().flatten().for_each(Creation::abandon);
                    break;
                }
            }
        }
    }
    outcome.result().map_err(Error::from)
}

unsafe fn give_feedback(chain: *const c_void, created: Option<&Created>) {
    let Some(out) = find::<vk::PipelineCreationFeedbackCreateInfo<'_>>(chain) else { return };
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
