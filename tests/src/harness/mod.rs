//! Compiles a module and runs it on buffers: gfx1100 code on the simulator, x86-64 code on this CPU
//! or, where that lacks AVX-512, in the executor.

mod compile;
mod job;

pub use compile::{DumpAfter, compile, compile_observed, compile_with_listing, note_panic_places, with_compiler};
pub use job::{Describe, Job};

use wavejit_compiler::{Binary, Metadata, Options, Stage, Target};
use wavejit_sim::{Chip, Config, Dispatch, Memory, ProgramError, ProgramInfo, Report};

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

pub fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// A target's options with every check on, whatever the build.
pub fn checked(target: Target) -> Options {
    Options::new(target).with_verify(true)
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

pub fn buffer_descriptor(address: u64, size: usize) -> [u32; 4] {
    wavejit_runtime::vulkan::buffer_descriptor(address, size as u64)
}

pub fn chip(target: Target) -> Chip {
    Chip::named(target.name()).expect("the simulator has every GPU target")
}

pub fn compute_program(bytes: &[u8], metadata: &Metadata) -> Result<wavejit_sim::Program, ProgramError> {
    let info = ProgramInfo {
        chip: chip(metadata.target),
        wave_size: metadata.wave_size,
        rsrc: metadata.rsrc,
        lds_bytes: metadata.shared_bytes,
        scratch_bytes_per_lane: metadata.scratch_bytes,
        workgroup_size: metadata.workgroup_size,
    };
    wavejit_sim::Program::new(bytes, info)
}

pub fn simulate(
    binary: &Binary,
    user_sgprs: &[u32],
    groups: [u32; 3],
    memory: &Memory,
    config: &Config,
) -> Result<Report, Failure> {
    let program =
        compute_program(&binary.bytes, &binary.metadata).map_err(|error| Failure::Simulator(error.to_string()))?;
    let report = wavejit_sim::run(&program, &Dispatch { user_sgprs, base: [0; 3], groups }, memory, config);
    report.map_err(|fault| Failure::Simulator(fault.to_string()))
}
