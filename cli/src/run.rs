//! `wavejit run`.

use crate::options::target_names;
use crate::output::{Protection, replace_file};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const LIBRARY: &str = "libvulkan_wavejit.so";
const MANIFEST: &str = "wavejit_icd.json";

/// Starts a program with wavejit as its only Vulkan driver
#[derive(clap::Args)]
pub struct Arguments {
    /// The device; a GPU is simulated [default: WAVEJIT_TARGET, or host]
    #[arg(long, value_name = "T", value_parser = target_names())]
    target: Option<String>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Returns only if the program cannot be started.
pub fn run(arguments: &Arguments) -> Result<()> {
    let (manifest, program) = (manifest()?, &arguments.command[0]);
    let mut command = Command::new(program);
    // Older loaders know only the second name.
    command.args(&arguments.command[1..]).env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest);
    command.envs(arguments.target.iter().map(|target| ("WAVEJIT_TARGET", target)));
    Err(command.exec()).with_context(|| format!("cannot start {}", program.display()))
}

/// A build has the driver beside this command, and gets its manifest here. An install has its own.
fn manifest() -> Result<PathBuf> {
    let command = env::current_exe().context("cannot find this command's folder")?;
    if !command.with_file_name(LIBRARY).exists() {
        let installed = command.with_file_name("../share/vulkan/icd.d").join(MANIFEST);
        ensure!(
            installed.exists(),
            "the driver is not with {}: use `cargo build` or `packaging/install`",
            command.display()
        );
        return Ok(installed);
    }
    let path = command.with_file_name(MANIFEST);
    let text = include_str!("../../packaging/wavejit_icd.json").replace("../../../lib", ".");
    if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
        // A program that has just been started may be reading it.
        replace_file(&path, Protection::Usual, |out| out.write_all(text.as_bytes()))?;
    }
    Ok(path)
}
