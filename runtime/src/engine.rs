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
use wavejit_compiler::{self as compiler, Compiler, Dump, GraphicsRequest, Observer, Part, State};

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
        let result = request
            .stages()
            .try_for_each(|stage| stage.layout.iter().try_for_each(|layout| check_layout(layout, stage.options.target)))
            .and_then(|()| {
                self.with_compiler(observer, |compiler, observer| match &borrowed {
                    Borrowed::Compute(shader) => Ok(vec![compiler.compile_observed(shader, observer)?]),
                    Borrowed::Graphics(pipeline) if request.leaves_samples_open() => {
                        for_any_samples(compiler, pipeline, observer)
                    }
                    Borrowed::Graphics(pipeline) => compiler.compile_graphics(pipeline, observer),
                })
            })
            .and_then(|stages| Binary::of_stages(stages).ok_or_else(|| Error::new(ErrorKind::Internal, "no code")));
        self.tally.count(if result.is_ok() { Event::Compiled } else { Event::Failed });
        result
    }

    pub fn compile_part(&self, part: &Part, state: &State) -> Result<compiler::Binary> {
        self.with_compiler(&mut (), |compiler, _| compiler.compile_part(part, state))
    }

    /// An early way out drops the compiler, whose state is then unknown or whose buffers are in the reserve.
    fn with_compiler<T>(
        &self,
        observer: &mut dyn Observer,
        compile: impl FnOnce(&mut Compiler, &mut dyn Observer) -> compiler::Result<T>,
    ) -> Result<T> {
        contain_panic(|| {
            memory::ensure(0)?;
            let mut supervisor = Supervisor { observer, memory: Watch::start() };
            let mut compiler = self.compilers.take();
            let compiled = with_default_floats(|| compile(&mut compiler, &mut supervisor));
            supervisor.memory.check()?;
            self.compilers.give_back(compiler);
            Ok(compiled?)
        })
    }
}

/// Most fragment code serves any sample count. The rest is compiled for each, since a link must not compile.
fn for_any_samples(
    compiler: &mut Compiler,
    pipeline: &GraphicsRequest,
    observer: &mut dyn Observer,
) -> compiler::Result<Vec<compiler::Binary>> {
    let stages = compiler.compile_graphics(pipeline, observer)?;
    if stages.iter().all(|stage| stage.metadata.only_samples.is_none()) {
        return Ok(stages);
    }
    // One vertex stage must serve all the variants, which need not read the same inputs.
    let (mut stages, alone) = (Vec::new(), State { linked_later: true, ..pipeline.state.clone() });
    if pipeline.vertex.is_some() {
        stages = compiler.compile_graphics(&GraphicsRequest { fragment: None, state: &alone, ..*pipeline }, &mut ())?;
    }
    let is_gpu = pipeline.fragment.is_some_and(|fragment| fragment.options.target.is_gpu());
    for &samples in if is_gpu { &[1, 2, 4, 8][..] } else { &[1, 4] } {
        let state = &State { samples, ..alone.clone() };
        for mut variant in compiler.compile_graphics(&GraphicsRequest { vertex: None, state, ..*pipeline }, &mut ())? {
            variant.metadata.only_samples = Some(samples);
            stages.push(variant);
        }
    }
    Ok(stages)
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
