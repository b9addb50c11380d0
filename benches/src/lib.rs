//! What the benchmarks share: the shaders to measure, and ways to compile them from outside.

pub mod abi;
mod bare;

use anyhow::{Result, ensure};
use std::env;
use std::path::{Path, PathBuf};
use wavejit_cli::{Inputs, Item};
use wavejit_runtime::fossilize::Recording;
use wavejit_runtime::{Module, Request, Runtime, Stage, Target, find_target};

/// A compute shader or a graphics pipeline.
pub struct Shader {
    pub name: String,
    pub request: Request,
    /// The same for a Vulkan driver. A stage alone and a cache's graphics entry have none.
    pub recording: Option<Recording>,
}

impl Shader {
    pub fn modules(&self) -> impl Iterator<Item = &[u8]> {
        self.request.stages().filter_map(|stage| stage.module.bytes())
    }
}

/// `WAVEJIT_TARGET`, or gfx1100.
pub fn target() -> Result<Target> {
    Ok(find_target(env::var("WAVEJIT_TARGET").as_deref().unwrap_or("gfx1100"))?)
}

/// Whether `cargo bench` is running us, and not `cargo test`, which only wants to see that we work.
pub fn is_measuring() -> bool {
    env::args().any(|argument| argument == "--bench")
}

/// Each has its stages' GLSL.
const OWN_SHADERS: [(&str, &[(&str, &str)]); 5] = [
    ("small", &[("comp", include_str!("../shaders/small.comp"))]),
    ("typical", &[("comp", include_str!("../shaders/typical.comp"))]),
    ("huge", &[("comp", include_str!("../shaders/huge.comp"))]),
    ("sprite", &[("vert", include_str!("../shaders/sprite.vert")), ("frag", include_str!("../shaders/sprite.frag"))]),
    ("lit", &[("vert", include_str!("../shaders/lit.vert")), ("frag", include_str!("../shaders/lit.frag"))]),
];

/// The first is the smallest compute shader.
pub fn own_shaders(target: Target) -> Result<Vec<Shader>> {
    let shader = |(name, stages): (&str, &[(&str, &str)])| {
        let module =
            |&(stage, glsl): &(&str, &str)| Module::new(wavejit_test_tools::glsl_for("vulkan1.0", stage, glsl));
        let (request, recording) = match &stages.iter().map(module).collect::<Vec<_>>()[..] {
            [vertex, fragment] => bare::graphics(vertex, fragment, target)?,
            modules => {
                let request = Request::new(modules[0].clone(), target);
                (request.clone(), bare::compute(&request)?)
            }
        };
        Ok(Shader { name: name.into(), request, recording: Some(recording) })
    };
    OWN_SHADERS.into_iter().map(shader).collect()
}

/// Every `step`th of what `wavejit warm` would take from these paths. What cannot be read is named and left out.
pub fn read_shaders(inputs: &Inputs, step: usize, target: Target) -> impl Iterator<Item = Shader> {
    let problems = inputs.unreadable.iter().chain(&inputs.databases.bad_entries);
    problems.for_each(|problem| leave_out("an input", problem));
    inputs.items().step_by(step).filter_map(move |item| {
        let read = || -> Result<Shader> {
            let request = inputs.requests(item, Some(target))?.swap_remove(0);
            let recording = match item {
                Item::Pipeline(id) => Some(inputs.databases.recordings(id)?.swap_remove(0)),
                _ => (request.stage() == Stage::Compute).then(|| bare::compute(&request)).transpose()?,
            };
            Ok(Shader { name: inputs.name(item), request, recording })
        };
        read().map_err(|error| leave_out(&inputs.name(item), format_args!("{error:#}"))).ok()
    })
}

pub fn leave_out(name: &str, why: impl std::fmt::Display) {
    eprintln!("{}", wavejit_cli::harmless(&format!("left out {name}: {why}")));
}

/// What compiles of the paths in `WAVEJIT_BENCH_INPUT`, which are as for `wavejit warm`; or else our own shaders.
pub fn chosen_shaders(target: Target) -> Result<Vec<Shader>> {
    let Some(paths) = env::var_os("WAVEJIT_BENCH_INPUT") else { return own_shaders(target) };
    // Cargo runs benchmarks in their own folder, but leaves the shell's in PWD.
    let start = env::var_os("PWD").map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), PathBuf::from);
    let inputs = Inputs::find(&env::split_paths(&paths).map(|path| start.join(path)).collect::<Vec<_>>())?;
    let runtime = Runtime::new(Default::default());
    let compiles = |shader: &Shader| {
        runtime.compile_direct(shader.request.clone()).map_err(|error| leave_out(&shader.name, error)).is_ok()
    };
    let shaders: Vec<_> = read_shaders(&inputs, 1, target).filter(compiles).collect();
    ensure!(!shaders.is_empty(), "nothing in WAVEJIT_BENCH_INPUT compiles for {}", target.name());
    Ok(shaders)
}
