//! The front door: every way to get a binary, and to run one.

use crate::cache::Caches;
use crate::counters::Tally;
use crate::engine::Engine;
use crate::guest::memory;
use crate::host::Dispatcher;
use crate::layout::Arguments;
use crate::link::{Interface, Linker, Side};
use crate::pool::Pool;
use crate::vulkan::PipelineState;
use crate::{
    Binary, Callback, Config, Counters, Grid, Job, Key, Options, PassSet, Priority, Request, Result, Stage, guest,
};
use std::sync::Arc;
use wavejit_compiler::{Dump, Observer};

/// Compilers, caches and threads. All methods may be called from any thread, and in a forked child.
///
/// Dropping it cancels the jobs that have not started, and waits for those that have, and for its threads.
pub struct Runtime {
    engine: Arc<Engine>,
    pool: Pool,
    linker: Linker,
    dispatcher: Dispatcher,
    disabled: PassSet,
}

/// Text for people to read. Its form is not stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    Assembly,
    /// The IR that the back end starts from.
    Ir,
    /// That IR's control flow, for Graphviz.
    Graph,
}

impl Listing {
    /// The text, if this is the pass that it follows.
    #[doc(hidden)]
    pub fn render(self, pass: &str, result: &dyn Dump) -> Option<String> {
        match self {
            _ if pass != self.pass() => None,
            Self::Graph => result.graph(),
            Self::Assembly | Self::Ir => Some(result.text()),
        }
    }

    fn pass(self) -> &'static str {
        if self == Self::Assembly { "encode" } else { "annotate" }
    }
}

impl Runtime {
    /// Starts no thread, and opens no file but the packs.
    pub fn new(config: Config) -> Self {
        guest::watch_forks();
        let dispatcher = Dispatcher::new(config.dispatch_threads, config.perf_map);
        let (threads, queue_limit, disabled) = (config.compile_threads, config.queue_limit, config.disabled);
        let tally = Arc::new(Tally::default());
        let engine = Arc::new(Engine::new(Caches::new(config, tally.clone()), tally));
        Self {
            pool: Pool::new(engine.clone(), threads, queue_limit),
            engine,
            linker: Linker::default(),
            dispatcher,
            disabled,
        }
    }

    /// Finds the binary in a cache, shares an equal compile in flight, or compiles it on this thread.
    pub fn compile(&self, request: Request) -> Result<Binary> {
        let request = self.resolve(request);
        let Some(key) = self.cache_key(&request) else { return self.engine.compile(&request, &mut ()) };
        self.engine.caches.find_in_memory(&key).map_or_else(|| self.pool.run_here(request, key), Ok)
    }

    /// Compiles on this thread, with no hashing and no cache.
    pub fn compile_direct(&self, request: Request) -> Result<Binary> {
        self.compile_observed(request, &mut ())
    }

    #[doc(hidden)]
    pub fn compile_observed(&self, request: Request, observer: &mut dyn Observer) -> Result<Binary> {
        self.engine.compile(&self.resolve(request), observer)
    }

    /// Like `compile`, but in the background. The callback runs once, before the job counts as finished, on
    /// whichever thread ends it; that may be this one. It does not run if this call fails. A callback may submit
    /// further jobs, whose callbacks then never run inside it.
    pub fn submit(&self, request: Request, priority: Priority, callback: Option<Callback>) -> Result<Job> {
        self.pool.check_open()?;
        memory::ensure(0)?;
        let request = self.resolve(request);
        let key = self.cache_key(&request);
        match key.and_then(|key| self.engine.caches.find_in_memory(&key)) {
            Some(binary) => Ok(Job::finished(binary, callback)),
            None => self.pool.submit(request, key, priority, callback),
        }
    }

    /// Makes a pipeline of stages that were compiled as libraries or with dynamic state, and compiles no shader.
    /// `state` is the whole pipeline's, with the current values of what is dynamic. `fragment` is `None` if `vertex`
    /// has both stages, or if there is no fragment shader.
    pub fn link(&self, vertex: &Binary, fragment: Option<&Binary>, state: &PipelineState) -> Result<Binary> {
        self.linker.link(&self.engine, vertex, fragment, [Side::of_state(state); 2])
    }

    /// Makes the vertex input library of `state`, or for [`Stage::Fragment`] its fragment output library. On a GPU this
    /// compiles the prolog or epilog for a shader with these options and arguments that reads every attribute, or
    /// writes every attachment and no depth.
    pub fn interface(
        &self,
        stage: Stage,
        options: &Options,
        arguments: Option<&Arguments>,
        state: PipelineState,
    ) -> Result<Interface> {
        self.linker.interface(&self.engine, stage, options, arguments, state)
    }

    /// Like `link`, with the state in two libraries. Any shaders will do; for those that the libraries expect, nothing is
    /// compiled or looked up.
    pub fn link_libraries(
        &self,
        input: &Interface,
        vertex: &Binary,
        fragment: Option<&Binary>,
        output: &Interface,
    ) -> Result<Binary> {
        let sides = [Side::of_interface(input, Stage::Vertex)?, Side::of_interface(output, Stage::Fragment)?];
        self.linker.link(&self.engine, vertex, fragment, sides)
    }

    /// Looks in the caches, and never compiles.
    pub fn lookup(&self, request: Request) -> Option<Binary> {
        let request = self.resolve(request);
        self.engine.caches.find(&self.cache_key(&request)?, &request)
    }

    /// Puts what another process has compiled into the caches.
    #[doc(hidden)]
    pub fn store(&self, request: Request, binary: &Binary) {
        let request = self.resolve(request);
        self.engine.caches.store(&request.key(), &request, binary);
    }

    pub(crate) fn resolve(&self, request: Request) -> Request {
        request.resolved(self.disabled)
    }

    pub fn key(&self, request: Request) -> Key {
        self.resolve(request).key()
    }

    /// Compiles the request anew, since binaries keep no text.
    pub fn listing(&self, request: Request, listing: Listing) -> Result<String> {
        let mut texts = self.stage_listings(request, listing)?.into_iter();
        texts.try_fold(String::new(), |mut all, text| {
            all.try_reserve_exact(text.len()).map_err(|_| memory::exhausted())?;
            Ok(all + &text)
        })
    }

    /// The same, with a text for each stage of the binary.
    pub fn stage_listings(&self, request: Request, listing: Listing) -> Result<Vec<String>> {
        // Text cannot grow fallibly, so the code's size must tell how much room to ask for.
        const TEXT_BYTES_PER_CODE_BYTE: usize = 64;
        let code_bytes: usize = self.compile_direct(request.clone())?.stages().map(|stage| stage.bytes().len()).sum();
        let mut listener = Listener { listing, room: code_bytes * TEXT_BYTES_PER_CODE_BYTE, texts: Vec::new() };
        self.compile_observed(request, &mut listener)?;
        Ok(listener.texts)
    }

    /// Runs x86-64 code over a grid of workgroups, and returns when all have ended.
    ///
    /// # Safety
    /// `root` points to a root block (see [`layout::root`](crate::layout::root)) that matches the binary's layout.
    /// All memory that the shader reaches through it is valid, and nothing else uses what the shader writes.
    pub unsafe fn dispatch(&self, binary: &Binary, root: *const u8, grid: Grid) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.dispatcher.dispatch(binary, root, grid) }
    }

    /// For a thread that will run x86-64 vertex and fragment code.
    pub fn shader_thread(&self) -> crate::ShaderThread {
        self.dispatcher.shader_thread()
    }

    /// What dropping does, for an owner whose callbacks may still reach the runtime: from now on, `submit` fails.
    #[doc(hidden)]
    pub fn shut_down(&self) {
        self.pool.shut_down();
    }

    pub fn counters(&self) -> Counters {
        self.engine.tally.read()
    }

    /// With no cache there is no use for a key, and hashing would be a good part of a compile.
    fn cache_key(&self, request: &Request) -> Option<Key> {
        self.engine.caches.any().then(|| request.key())
    }
}

struct Listener {
    listing: Listing,
    room: usize,
    texts: Vec<String>,
}

impl Observer for Listener {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump) {
        if name == self.listing.pass() {
            memory::ensure(self.room).unwrap_or_else(|error| guest::unwind_with(error));
            self.texts.extend(self.listing.render(name, result));
        }
    }
}
