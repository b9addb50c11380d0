//! What the benchmarks share: the shaders to measure, and ways to compile them from outside.

pub mod abi;
pub mod vulkan;

use anyhow::{Result, ensure};
use std::path::Path;
use std::{env, fs};
use wavejit_cli::Inputs;
use wavejit_runtime::{Module, Request, Runtime, Target, find_target};

pub struct Shader {
    pub name: String,
    pub request: Request,
}

impl Shader {
    pub fn spirv(&self) -> &[u8] {
        self.request.module.bytes().unwrap_or_default()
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

/// `small`, `typical` or `huge`.
pub fn own_shader(name: &str, target: Target) -> Result<Shader> {
    let source = fs::read_to_string(workspace().join(format!("benches/shaders/{name}.comp")))?;
    let module = Module::new(wavejit_test_tools::glsl_for("vulkan1.0", "comp", &source));
    Ok(Shader { name: name.into(), request: Request::new(module, target) })
}

pub fn own_shaders(target: Target) -> Result<Vec<Shader>> {
    ["small", "typical", "huge"].into_iter().map(|name| own_shader(name, target)).collect()
}

/// What compiles of the paths in `WAVEJIT_BENCH_INPUT`, which are as for `wavejit warm`; or else our own shaders.
pub fn chosen_shaders(target: Target) -> Result<Vec<Shader>> {
    let Some(paths) = env::var_os("WAVEJIT_BENCH_INPUT") else { return own_shaders(target) };
    // Cargo runs benchmarks in their own folder, but leaves the shell's in PWD.
    let start = env::var_os("PWD").map_or(workspace().into(), std::path::PathBuf::from);
    let inputs = Inputs::find(&env::split_paths(&paths).map(|path| start.join(path)).collect::<Vec<_>>())?;
    let (runtime, mut shaders) = (Runtime::new(Default::default()), Vec::new());
    inputs.unreadable.iter().for_each(|problem| eprintln!("left out {problem}"));
    for item in inputs.items() {
        let added = inputs.requests(item, Some(target)).and_then(|requests| {
            requests.into_iter().try_for_each(|request| {
                runtime.compile_direct(request.clone())?;
                shaders.push(Shader { name: inputs.name(item), request });
                Ok(())
            })
        });
        added.unwrap_or_else(|error| eprintln!("left out {}: {error:#}", inputs.name(item)));
    }
    ensure!(!shaders.is_empty(), "nothing in WAVEJIT_BENCH_INPUT compiles for {}", target.name());
    Ok(shaders)
}

fn workspace() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}
