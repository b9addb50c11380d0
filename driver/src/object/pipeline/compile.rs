//! Finding or compiling a pipeline's code.

use super::cache::PipelineCache;
use crate::error::Result;
use crate::wj::{Binary, Job, Key, Request, Runtime};
use ash::vk::PipelineCreateFlags as Flags;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Code on its way.
pub struct Compile<'a> {
    runtime: &'a Runtime,
    request: Request,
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

pub struct Compiled {
    pub binary: Arc<Binary>,
    pub listings: Vec<[Listing; 2]>,
    pub from_application_cache: bool,
    pub duration: Duration,
}

pub struct Listing {
    pub name: &'static str,
    pub description: &'static str,
    pub text: String,
}

impl<'a> Compile<'a> {
    /// With `in_background`, a pool thread may start on it. A lone pipeline is quicker without that hand-off.
    pub fn start(
        runtime: &'a Runtime,
        cache: Option<&'a PipelineCache>,
        request: Request,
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

    pub fn finish(&self) -> Result<Compiled> {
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
        Ok(Compiled {
            binary,
            listings,
            from_application_cache: matches!(self.source, Source::ApplicationCache(_)),
            duration: self.time_spent + start.elapsed(),
        })
    }

    pub fn abandon(&self) {
        if let Source::Pool(job) = &self.source {
            job.cancel();
        }
    }

    fn listings(&self) -> Result<Vec<[Listing; 2]>> {
        let stages = self.runtime.ir(&self.request)?.into_iter().zip(self.runtime.assembly(&self.request)?);
        let name = |(ir, assembly): (String, String)| {
            [
                Listing { name: "IR", description: "What the back end starts from", text: ir },
                Listing { name: "Assembly", description: "The final code", text: assembly },
            ]
        };
        Ok(stages.map(name).collect())
    }
}
