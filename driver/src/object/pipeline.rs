//! Compute pipelines, and making a batch of them.

use super::pipeline_cache::PipelineCache;
use super::simulated::Simulated;
use crate::error::Result;
use crate::wj::{Binary, Job, Key, Request, Runtime};
use ash::vk::PipelineCreateFlags as Flags;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub struct Pipeline {
    pub binary: Arc<Binary>,
    pub listings: Vec<Listing>,
    /// `None` for native code. Decoding waits for the first dispatch, so that it is no part of a compile.
    simulated: Option<OnceLock<Result<Simulated>>>,
}

pub struct Listing {
    pub name: &'static str,
    pub description: &'static str,
    pub text: String,
}

impl Pipeline {
    pub fn simulated(&self) -> Result<Option<&Simulated>> {
        let decoded =
            self.simulated.as_ref().map(|decoded| decoded.get_or_init(|| Simulated::new(&self.binary)).as_ref());
        decoded.transpose().map_err(Clone::clone)
    }
}

/// A pipeline on its way.
pub struct Creation<'a> {
    runtime: &'a Runtime,
    request: Request<'a>,
    flags: Flags,
    /// The application's cache, and the request's key there.
    cache: Option<(&'a PipelineCache, Key)>,
    source: Source,
    time_spent: Duration,
}

enum Source {
    ApplicationCache(Arc<Binary>),
    Pool(Job),
    ThisThread,
}

pub struct Created {
    pub pipeline: Arc<Pipeline>,
    pub from_application_cache: bool,
    pub duration: Duration,
}

impl<'a> Creation<'a> {
    /// With `in_background`, a pool thread may start on it. A lone pipeline is quicker without that hand-off.
    pub fn start(
        runtime: &'a Runtime,
        cache: Option<&'a PipelineCache>,
        request: Request<'a>,
        flags: Flags,
        in_background: bool,
    ) -> Result<Self> {
        let start = Instant::now();
        let cache = cache.map(|cache| runtime.key(&request).map(|key| (cache, key))).transpose()?;
        let source = match cache.and_then(|(cache, key)| cache.get(&key)) {
            Some(binary) => Source::ApplicationCache(binary),
            None if in_background && !flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) => {
                // The pool's queue may be full.
                runtime.submit(&request).map_or(Source::ThisThread, Source::Pool)
            }
            None => Source::ThisThread,
        };
        Ok(Self { runtime, request, flags, cache, source, time_spent: start.elapsed() })
    }

    pub fn finish(&self) -> Result<Created> {
        let (start, Self { runtime, request, flags, .. }) = (Instant::now(), self);
        let binary = match &self.source {
            Source::ApplicationCache(binary) => binary.clone(),
            Source::Pool(job) => job.wait()?.into(),
            Source::ThisThread if flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) => {
                runtime.lookup(request)?.into()
            }
            Source::ThisThread => runtime.compile(request)?.into(),
        };
        if let Some((cache, key)) = self.cache {
            cache.insert(key, binary.clone());
        }
        let listings =
            if flags.contains(Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR) { self.listings()? } else { Vec::new() };
        Ok(Created {
            pipeline: Arc::new(Pipeline {
                binary,
                listings,
                simulated: request.target.is_simulated().then(OnceLock::new),
            }),
            from_application_cache: matches!(self.source, Source::ApplicationCache(_)),
            duration: self.time_spent + start.elapsed(),
        })
    }

    pub fn abandon(&self) {
        if let Source::Pool(job) = &self.source {
            job.cancel();
        }
    }

    fn listings(&self) -> Result<Vec<Listing>> {
        Ok(vec![
            Listing { name: "IR", description: "What the back end starts from", text: self.runtime.ir(&self.request)? },
            Listing { name: "Assembly", description: "The final code", text: self.runtime.assembly(&self.request)? },
        ])
    }
}
