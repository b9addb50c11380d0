//! Turns a resolved request into a binary on the calling thread: from a cache, or with a reused compiler.

use crate::cache::Caches;
use crate::compilers::IdleCompilers;
use crate::counters::{Event, Tally};
use crate::guest::memory::{self, Watch};
use crate::guest::{contain_panic, unwind_with, with_default_floats};
use crate::pool::Producer;
use crate::request::{Borrowed, check_layout};
use crate::{Binary, Error, ErrorKind, Key, Request, Result};
use std::sync::Arc;
use wavejit_compiler::{Dump, Observer};

pub struct Engine {
    pub caches: Caches,
    pub tally: Arc<Tally>,
    compilers: IdleCompilers,
}

impl Engine {
    pub fn new(caches: Caches, tally: Arc<Tally>) -> Self {
        Self { caches, tally, compilers: IdleCompilers::default() }
    }

    pub fn compile(&self, request: &Request, observer: &mut dyn Observer) -> Result<Binary> {
        let borrowed = request.borrowed()?;
        // An early way out drops the compiler, whose state is then unknown or whose buffers are in the reserve.
        let result = contain_panic(|| {
            for stage in request.stages() {
                stage.layout.iter().try_for_each(|layout| check_layout(layout, stage.options.target))?;
            }
            memory::ensure(0)?;
            let mut supervisor = Supervisor { observer, memory: Watch::start() };
            let mut compiler = self.compilers.take();
            let compiled = with_default_floats(|| match &borrowed {
                Borrowed::Compute(shader) => compiler.compile_observed(shader, &mut supervisor).map(|code| vec![code]),
                Borrowed::Graphics(pipeline) => compiler.compile_graphics(pipeline, &mut supervisor),
            });
            supervisor.memory.check()?;
            self.compilers.give_back(compiler);
            Binary::of_stages(compiled?).ok_or_else(|| Error::new(ErrorKind::Internal, "no stage has code"))
        });
        self.tally.count(if result.is_ok() { Event::Compiled } else { Event::Failed });
        result
    }
}

/// Stops a compile at the end of the pass in which the system refused it memory, before the reserve runs out too.
struct Supervisor<'a> {
    observer: &'a mut dyn Observer,
    memory: Watch,
}

impl Observer for Supervisor<'_> {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump) {
        self.memory.check().unwrap_or_else(|error| unwind_with(error));
        self.observer.pass_finished(name, result);
    }
}

impl Producer for Engine {
    fn produce(&self, request: &Request, key: Option<&Key>) -> Result<Binary> {
        let Some(key) = key else { return self.compile(request, &mut ()) };
        if let Some(binary) = self.caches.find(key, request) {
            return Ok(binary);
        }
        let binary = self.compile(request, &mut ())?;
        self.caches.store(key, request, &binary);
        Ok(binary)
    }

    fn note_shared(&self) {
        self.tally.count(Event::Shared);
    }
}
