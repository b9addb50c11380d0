//! Other people's programs, for the tests of every crate: glslang, SPIRV-Tools and LLVM.

#[cfg(feature = "fossilize")]
pub mod fossilize;

use std::io::{Seek, Write};
use std::process::{Command, Output};

/// Runs a program with `input` on its standard input.
///
/// # Panics
/// If it is not installed: a check that cannot run must not pass.
pub fn run(program: &str, arguments: &[&str], input: &[u8]) -> Output {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(input).and_then(|()| file.rewind()).expect("room for a temporary file");
    let output = Command::new(program).args(arguments).stdin(file).output();
    output.unwrap_or_else(|error| panic!("cannot run {program}: {error}; scripts/test installs it"))
}

/// The standard output of a program that succeeds, or else all that it said.
pub fn filter(program: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let Output { status, stdout, stderr } = run(program, arguments, input);
    if status.success() { Ok(stdout) } else { Err(String::from_utf8_lossy(&[stderr, stdout].concat()).into()) }
}

/// The standard output of a program that must succeed.
#[track_caller]
pub fn pipe(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    match filter(program, arguments, input) {
        Ok(output) => output,
        Err(log) => panic!(
            "{program}: {log}
{}",
            String::from_utf8_lossy(input)
        ),
    }
}

/// Compiles a compute shader for Vulkan 1.2.
#[track_caller]
pub fn glsl(source: &str) -> Vec<u8> {
    glsl_stage("comp", source)
}

/// Compiles a shader for Vulkan 1.2. The stage is named as its files are: `comp`, `vert` or `frag`.
#[track_caller]
pub fn glsl_stage(stage: &str, source: &str) -> Vec<u8> {
    glsl_for("vulkan1.2", stage, source)
}

/// The environment, such as `vulkan1.0`, sets the version of SPIR-V, and so how buffers and `discard` are written.
#[track_caller]
pub fn glsl_for(environment: &str, stage: &str, source: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let path = file.path().to_string_lossy();
    pipe("glslangValidator", &["--stdin", "-S", stage, "--target-env", environment, "-o", &path], source.as_bytes());
    std::fs::read(&file).expect("glslang's output")
}

#[track_caller]
pub fn assemble(text: &str) -> Vec<u8> {
    pipe("spirv-as", &["--target-env", "spv1.5", "-o", "-", "-"], text.as_bytes())
}

pub fn disassemble(module: &[u8]) -> String {
    filter("spirv-dis", &["--no-header", "-"], module)
        .map_or_else(|log| log, |text| String::from_utf8_lossy(&text).into())
}

pub fn validate(module: &[u8]) -> Result<(), String> {
    filter("spirv-val", &["--target-env", "vulkan1.3", "--scalar-block-layout", "-"], module).map(drop)
}
