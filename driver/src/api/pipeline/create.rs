//! Creating a batch of pipelines.

use super::{graphics, shader};
use crate::api::arguments::{Allocator, array, write_all};
use crate::api::guard::on_device;
use crate::api::handle::{Handle, handles};
use crate::api::owners::Device;
use crate::chain::find;
use crate::error::{Error, Result};
use crate::object::pipeline::{Compile, Graphics, Pipeline};
use crate::wj::Request;
use ash::vk::{self, PipelineCreationFeedbackFlags as Feedback};
use std::ffi::c_void;
use std::iter;
use std::sync::Arc;
use std::time::Instant;

handles! {
    Pipeline => Arc<Pipeline>,
}

/// A pipeline on its way.
struct Started<'a> {
    compile: Option<Compile<'a>>,
    graphics: Option<Graphics>,
}

pub trait PipelineInfo {
    fn flags_and_chain(&self) -> (vk::PipelineCreateFlags, *const c_void);
    unsafe fn describe(&self, device: &Device) -> Result<(Option<Request>, Option<Graphics>)>;
}

impl PipelineInfo for vk::ComputePipelineCreateInfo<'_> {
    fn flags_and_chain(&self) -> (vk::PipelineCreateFlags, *const c_void) {
        (self.flags, self.p_next)
    }

    unsafe fn describe(&self, device: &Device) -> Result<(Option<Request>, Option<Graphics>)> {
        let first = shader::read(device, &self.stage, self.layout, self.p_next)?;
        Ok((Some(Request { first, fragment: None, state: None, target: device.physical.target }), None))
    }
}

impl PipelineInfo for vk::GraphicsPipelineCreateInfo<'_> {
    fn flags_and_chain(&self) -> (vk::PipelineCreateFlags, *const c_void) {
        (self.flags, self.p_next)
    }

    unsafe fn describe(&self, device: &Device) -> Result<(Option<Request>, Option<Graphics>)> {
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
        let mut in_background = false;
        let started = infos.iter().map(|info| {
            let ((request, graphics), (flags, _)) = (info.describe(device)?, info.flags_and_chain());
            let start = |request: Request| {
                Compile::start(
                    &device.runtime,
                    cache.get_optional(),
                    request,
                    flags,
                    std::mem::replace(&mut in_background, true),
                )
            };
            Ok(Started { compile: request.map(start).transpose()?, graphics })
        });
        finish_all(device, infos, started.collect(), out)
    })
}

/// An error outranks `VK_PIPELINE_COMPILE_REQUIRED`, which counts as a success.
unsafe fn finish_all(
    device: &Device,
    infos: &[impl PipelineInfo],
    started: Vec<Result<Started<'_>>>,
    out: *mut vk::Pipeline,
) -> Result<()> {
    let (mut outcome, mut started) = (vk::Result::SUCCESS, started.into_iter());
    for (index, (flags, chain)) in infos.iter().map(PipelineInfo::flags_and_chain).enumerate() {
        let Some(next) = started.next() else { break };
        let finished = next.and_then(|next| finish(device, next, flags));
        give_feedback(chain, finished.as_ref().map_or_else(|_| Default::default(), |finished| finished.1));
        match finished {
            Ok((pipeline, _)) => out.add(index).write(Handle::create(Arc::new(pipeline))),
            Err(error) => {
                if outcome.as_raw() >= 0 {
                    outcome = error.code;
                }
                device.log().report(&error.within("cannot create a pipeline"));
                if flags.contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE) {
                    started.flatten().filter_map(|rest| rest.compile).for_each(|compile| compile.abandon());
                    break;
                }
            }
        }
    }
    outcome.result().map_err(Error::from)
}

fn finish(
    device: &Device,
    started: Started<'_>,
    flags: vk::PipelineCreateFlags,
) -> Result<(Pipeline, vk::PipelineCreationFeedback)> {
    let compiled = started.compile.map(|compile| compile.finish()).transpose()?;
    let (is_hit, compiling) =
        compiled.as_ref().map(|compiled| (compiled.from_application_cache, compiled.duration)).unwrap_or_default();
    let (start, is_library) = (Instant::now(), flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR));
    let pipeline = Pipeline::new(compiled, started.graphics, is_library, device.physical.target)?;
    let hit = if is_hit { Feedback::APPLICATION_PIPELINE_CACHE_HIT } else { Feedback::empty() };
    let duration = (compiling + start.elapsed()).as_nanos() as u64;
    Ok((pipeline, vk::PipelineCreationFeedback { flags: Feedback::VALID | hit, duration }))
}

unsafe fn give_feedback(chain: *const c_void, feedback: vk::PipelineCreationFeedback) {
    let Some(out) = find::<vk::PipelineCreationFeedbackCreateInfo<'_>>(chain) else { return };
    out.p_pipeline_creation_feedback.write(feedback);
    write_all(
        out.p_pipeline_stage_creation_feedbacks,
        iter::repeat_n(feedback, out.pipeline_stage_creation_feedback_count as usize),
    );
}
