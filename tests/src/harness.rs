//! Compiles a module and runs it on buffers: gfx1100 code on the simulator, x86-64 code on this CPU
//! or, where that lacks AVX-512, in the executor.

use crate::executor::{self, Region};
use crate::native::{self, Guarded};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use wavejit_compiler::layout::{Binding, BindingKind, descriptor, root};
use wavejit_compiler::{Binary, Compiler, Dump, Layout, Observer, Options, Request, SpecValue, Stage, Target};
use wavejit_runtime::{Grid, Runtime};
use wavejit_sim::{Chip, Config, Dispatch, Memory, ProgramInfo, Report};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("refused: {0}")]
    Refused(#[from] wavejit_compiler::Error),
    #[error("panic{0}")]
    Panic(String),
    #[error("simulator: {0}")]
    Simulator(String),
    #[error("executor: {0}")]
    Executor(String),
    #[error("wrong result\n{0}")]
    Wrong(String),
}

/// A module and one dispatch of it.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub module: Vec<u8>,
    pub specialization: Vec<SpecValue>,
    /// The bindings of set 0, from 0 on.
    pub buffers: Vec<Vec<u8>>,
    /// The buffers that are also the elements of one more binding, with which the set ends.
    pub arrayed: Vec<usize>,
    pub push_constants: Vec<u8>,
    /// Workgroups along x.
    pub groups: u32,
}

pub fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// A target's options with every check on, whatever the build.
pub fn checked(target: Target) -> Options {
    Options { verify: true, ..Options::new(target) }
}

/// Ends a runaway loop in about a second.
pub fn simulator_config() -> Config {
    Config { step_limit: 10_000_000, check_undefined: true, ..Config::default() }
}

pub fn can_run(target: Target) -> bool {
    target.is_gpu() || is_x86_feature_detected!("avx2")
}

/// What runs a binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    Simulated,
    Emulated,
    Native,
}

impl Machine {
    /// The most real one here.
    pub fn of(target: Target) -> Self {
        match target {
            _ if target.is_gpu() => Self::Simulated,
            Target::Avx512 if !is_x86_feature_detected!("avx512vl") => Self::Emulated,
            _ => Self::Native,
        }
    }
}

/// Makes the dwords of set 0 from the addresses of a job's buffers.
pub type Describe<'a> = &'a dyn Fn(&[u64]) -> Vec<u32>;

/// A tool's command line, which may start with a stage.
pub fn stage_and_arguments() -> (Stage, Vec<String>) {
    let mut arguments = std::env::args().skip(1).peekable();
    let named = [Stage::Vertex, Stage::Fragment].into_iter().find(|stage| arguments.next_if_eq(stage.name()).is_some());
    (named.unwrap_or(Stage::Compute), arguments.collect())
}

/// No names mean one target of each kind.
pub fn targets_named(names: &[String]) -> Result<Vec<Target>, String> {
    let find = |name: &String| {
        Target::ALL.iter().copied().find(|target| target.name() == name).ok_or(format!("no target is called {name}"))
    };
    if names.is_empty() { Ok(Target::KINDS.into()) } else { names.iter().map(find).collect() }
}

thread_local! {
    static COMPILER: Cell<Option<Compiler>> = const { Cell::new(None) };
    /// While the compiler runs: the place of its panic, once it has one.
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Puts the place of a panic in the compiler into its `Failure`, in place of printing it.
pub fn note_panic_places() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| match PANIC_PLACE.take() {
        Some(_) => PANIC_PLACE.set(info.location().map(|place| format!(" in {} line {}", place.file(), place.line()))),
        None => print(info),
    }));
}

/// Compiles with this thread's compiler, so that whatever one shader leaves in it meets the next.
pub fn with_compiler<T>(compile: impl FnOnce(&mut Compiler) -> wavejit_compiler::Result<T>) -> Result<T, Failure> {
    let mut compiler = COMPILER.take().unwrap_or_default();
    PANIC_PLACE.set(Some(String::new()));
    let result = catch_unwind(AssertUnwindSafe(|| compile(&mut compiler)));
    let place = PANIC_PLACE.take().unwrap_or_default();
    let result = result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Failure::Panic(format!("{place}: {}", text.unwrap_or_default()))
    })?;
    COMPILER.set(Some(compiler));
    Ok(result?)
}

pub fn compile_observed(request: &Request, observer: &mut dyn Observer) -> Result<Binary, Failure> {
    with_compiler(|compiler| compiler.compile_observed(request, observer))
}

pub fn compile(request: &Request) -> Result<Binary, Failure> {
    compile_observed(request, &mut ())
}

/// Keeps the text that one pass leaves.
pub struct DumpAfter<'a> {
    pub pass: &'a str,
    pub text: String,
}

impl Observer for DumpAfter<'_> {
    fn pass_finished(&mut self, name: &'static str, result: &dyn Dump) {
        if name == self.pass {
            self.text = result.text();
        }
    }
}

pub fn compile_with_listing(request: &Request) -> Result<(Binary, String), Failure> {
    let mut listing = DumpAfter { pass: "encode", text: String::new() };
    Ok((compile_observed(request, &mut listing)?, listing.text))
}

pub fn buffer_descriptor(address: u64, size: usize) -> [u32; 4] {
    wavejit_runtime::vulkan::buffer_descriptor(address, size as u64)
}

pub fn chip(target: Target) -> Chip {
    Chip::named(target.name()).expect("the simulator has every GPU target")
}

pub fn simulate(
    binary: &Binary,
    user_sgprs: &[u32],
    groups: [u32; 3],
    memory: &Memory,
    config: &Config,
) -> Result<Report, Failure> {
    let metadata = &binary.metadata;
    let info = ProgramInfo {
        chip: chip(metadata.target),
        wave_size: metadata.wave_size,
        rsrc: metadata.rsrc,
        lds_bytes: metadata.shared_bytes,
        scratch_bytes_per_lane: metadata.scratch_bytes,
        workgroup_size: metadata.workgroup_size,
    };
    let program =
        wavejit_sim::Program::new(&binary.bytes, info).map_err(|error| Failure::Simulator(error.to_string()))?;
    let report = wavejit_sim::run(&program, &Dispatch { user_sgprs, base: [0; 3], groups }, memory, config);
    report.map_err(|fault| Failure::Simulator(fault.to_string()))
}

impl Job {
    pub fn layout(&self) -> Layout {
        let binding = |binding: u32| Binding {
            set: 0,
            binding,
            kind: BindingKind::Descriptors,
            count: 1,
            offset: binding * descriptor::BUFFER,
            stride: descriptor::BUFFER,
            sampler_offset: 0,
        };
        let array = Binding { count: self.arrayed.len() as u32, ..binding(self.buffers.len() as u32) };
        let bindings = (0..array.binding).map(binding).chain((array.count > 0).then_some(array)).collect();
        Layout { bindings, arguments: None }
    }

    pub fn request<'a>(&'a self, layout: &'a Layout, options: Options) -> Request<'a> {
        Request {
            module: &self.module,
            entry: None,
            specialization: &self.specialization,
            layout: Some(layout),
            options,
        }
    }

    pub fn compile(&self, options: Options) -> Result<Binary, Failure> {
        compile(&self.request(&self.layout(), options))
    }

    /// Returns the buffers as the dispatch left them.
    pub fn run(&self, options: Options) -> Result<Vec<Vec<u8>>, Failure> {
        self.execute(&self.compile(options)?, &simulator_config())
    }

    pub fn execute(&self, binary: &Binary, config: &Config) -> Result<Vec<Vec<u8>>, Failure> {
        self.execute_on(Machine::of(binary.metadata.target), binary, config, &|addresses| self.describe(addresses))
    }

    pub fn execute_on(
        &self,
        machine: Machine,
        binary: &Binary,
        config: &Config,
        describe: Describe,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        match machine {
            Machine::Simulated => self.simulate(binary, config, describe).map(|run| run.0),
            Machine::Emulated => self.emulate(binary, config, describe),
            Machine::Native => Ok(self.run_natively(binary, describe)),
        }
    }

    /// Raw buffer descriptors for the first of the buffers, which are at these addresses.
    pub fn describe(&self, addresses: &[u64]) -> Vec<u32> {
        let buffers = (0..addresses.len().min(self.buffers.len())).chain(self.arrayed.iter().copied());
        buffers.flat_map(|index| buffer_descriptor(addresses[index], self.buffers[index].len())).collect()
    }

    /// Places the buffers, their set and the root block, in that order; returns every address and the root block.
    pub(crate) fn place(&self, describe: Describe, mut allocate: impl FnMut(&[u8]) -> u64) -> (Vec<u64>, Vec<u8>) {
        let mut addresses: Vec<u64> = self.buffers.iter().map(|buffer| allocate(buffer)).collect();
        let set = allocate(&bytes(describe(&addresses)));
        let mut block = vec![0; root::DYNAMIC_DESCRIPTORS as usize];
        for (offset, contents) in [
            (root::SET_ADDRESSES, &set.to_le_bytes()[..]),
            (root::GROUP_COUNTS, &bytes([self.groups, 1, 1])),
            (root::PUSH_CONSTANTS, &self.push_constants),
        ] {
            block[offset as usize..][..contents.len()].copy_from_slice(contents);
        }
        addresses.extend([set, allocate(&block)]);
        (addresses, block)
    }

    pub fn simulate(
        &self,
        binary: &Binary,
        config: &Config,
        describe: Describe,
    ) -> Result<(Vec<Vec<u8>>, Report), Failure> {
        let mut memory = Memory::new();
        let (addresses, block) = self.place(describe, |contents| memory.allocate(contents));
        let (pointer, dwords) = (words(&addresses[addresses.len() - 1].to_le_bytes()), words(&block));
        let copies = binary.metadata.root_copies.iter().map(|&dword| dwords[usize::from(dword)]);
        let report = simulate(
            binary,
            &pointer.into_iter().chain(copies).collect::<Vec<_>>(),
            [self.groups, 1, 1],
            &memory,
            config,
        )?;
        Ok((
            addresses.iter().zip(&self.buffers).map(|(&address, buffer)| memory.read(address, buffer.len())).collect(),
            report,
        ))
    }

    fn emulate(&self, binary: &Binary, config: &Config, describe: Describe) -> Result<Vec<Vec<u8>>, Failure> {
        let mut regions = Vec::new();
        let (addresses, _) = self.place(describe, |contents| {
            // Far apart, and each across a carry into the high half of its address.
            let (start, writable) = (((regions.len() as u64 + 1) << 40) - 256, regions.len() < self.buffers.len());
            regions.push_mut(Region { start, bytes: contents.into(), writable }).start
        });
        // A step here does less than a step of a wave on the GPU.
        let step_limit = config.step_limit.saturating_mul(4);
        executor::run(binary, addresses[addresses.len() - 1], self.groups, &mut regions, step_limit)
            .map_err(Failure::Executor)?;
        Ok(regions.into_iter().take(self.buffers.len()).map(|region| region.bytes).collect())
    }

    /// Compiles and dispatches for this CPU as an embedder would.
    pub fn run_in(&self, runtime: &Runtime, options: Options) -> wavejit_runtime::Result<Vec<Vec<u8>>> {
        let mut request =
            wavejit_runtime::Request::new(wavejit_runtime::Module::new(self.module.clone()), options.target);
        (request.specialization, request.layout, request.options) =
            (self.specialization.clone(), Some(self.layout()), options);
        let (binary, grid) = (runtime.compile(request)?, Grid { base: [0; 3], count: [self.groups, 1, 1] });
        // SAFETY: a job has the buffers that its shader uses.
        let (outcome, buffers) = self.in_host_memory(&|addresses| self.describe(addresses), |root| unsafe {
            runtime.dispatch(&binary, root as *const u8, grid)
        });
        outcome.map(|()| buffers)
    }

    /// Gives `dispatch` the root block's address; returns its result and the buffers.
    fn in_host_memory<T>(&self, describe: Describe, dispatch: impl FnOnce(u64) -> T) -> (T, Vec<Vec<u8>>) {
        let mut placed = Vec::new();
        let (addresses, _) = self.place(describe, |contents| placed.push_mut(Guarded::new(contents, 16)).address());
        let result = dispatch(addresses[addresses.len() - 1]);
        (result, placed[..self.buffers.len()].iter().map(|buffer| buffer.contents().into()).collect())
    }

    fn run_natively(&self, binary: &Binary, describe: Describe) -> Vec<Vec<u8>> {
        let target = binary.metadata.target;
        assert!(
            can_run(target) && Machine::of(target) == Machine::Native,
            "this CPU cannot run {} code",
            target.name()
        );
        // SAFETY: the CPU was checked, and a job has the buffers that its shader uses.
        self.in_host_memory(describe, |root| unsafe { native::dispatch(binary, root, self.groups) }).1
    }
}
