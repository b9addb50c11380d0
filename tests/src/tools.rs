//! Other people's programs: glslang, SPIRV-Tools and LLVM.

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
    output.unwrap_or_else(|error| panic!("cannot run {program}: {error}; the README says what to install"))
}

/// The standard output of a program that succeeds, or else all that it said.
pub fn filter(program: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let Output { status, stdout, stderr } = run(program, arguments, input);
    if status.success() { Ok(stdout) } else { Err(String::from_utf8_lossy(&[stderr, stdout].concat()).into()) }
}

/// Compiles a compute shader for Vulkan 1.2.
pub fn glsl(source: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let path = file.path().to_string_lossy();
    let arguments = ["--stdin", "-S", "comp", "--target-env", "vulkan1.2", "-o", &path];
    filter("glslangValidator", &arguments, source.as_bytes()).unwrap_or_else(|log| panic!("{log}"));
    std::fs::read(&file).expect("glslang's output")
}

pub fn assemble(text: &str) -> Vec<u8> {
    filter("spirv-as", &["--target-env", "spv1.5", "-o", "-", "-"], text.as_bytes())
        .unwrap_or_else(|log| panic!("{log}"))
}

pub fn disassemble(module: &[u8]) -> String {
    filter("spirv-dis", &["--no-header", "-"], module)
        .map_or_else(|log| log, |text| String::from_utf8_lossy(&text).into())
}

pub fn validate(module: &[u8]) -> Result<(), String> {
    filter("spirv-val", &["--target-env", "vulkan1.3", "-"], module).map(drop)
}
