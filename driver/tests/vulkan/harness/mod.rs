//! Runs each test in processes of its own, because the driver is chosen and set up by the environment.
//! A process ends with its test, so tests need not destroy what they create.

mod compositor;
mod drawing;
mod gpu;
mod resources;
mod servers;
mod shaders;

pub use compositor::Compositor;
pub use drawing::*;
pub use gpu::{Gpu, LOADER, instance, messages};
pub use resources::{Buffer, Image};
pub use servers::XWindow;
pub use shaders::{Kernel, binding, spirv};

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

const IN_CHILD: &str = "WAVEJIT_TEST_CHILD";
pub const TARGETS: [&str; 3] = ["host", "gfx1100", "gfx1100-wave64"];

pub const VALIDATION: (&str, &str) = ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");

pub type Variables<'a> = &'a [(&'a str, &'a str)];

/// Cargo builds for a test only the libraries that Rust can link.
pub fn library() -> &'static Path {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
        let build =
            Command::new(env!("CARGO")).args(["build", "--workspace", "--quiet", "--profile", profile]).status();
        assert!(build.unwrap().success());
        env::current_exe().unwrap().ancestors().nth(2).unwrap().join("libvulkan_wavejit.so")
    });
    &LIBRARY
}

/// A program that sees only our driver, with caches off unless `variables` say otherwise.
pub fn command(program: impl AsRef<Path>, folder: &Path, variables: Variables) -> Command {
    let manifest = folder.join("icd.json");
    let icd = format!(r#"{{"library_path": {:?}, "api_version": "1.3.0"}}"#, library());
    fs::write(&manifest, format!(r#"{{"file_format_version": "1.0.1", "ICD": {icd}}}"#)).unwrap();
    let mut command = Command::new(program.as_ref());
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"WAVEJIT_")) {
        command.env_remove(name);
    }
    command.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest).env("XDG_RUNTIME_DIR", folder);
    command.env("NODEVICE_SELECT", "1").env("XDG_CACHE_HOME", folder).env("WAVEJIT_CACHE", "off");
    command.envs(variables.iter().copied());
    command
}

/// Runs `body` in a child process, and returns what that wrote to stderr.
pub fn stderr_of(variables: Variables, body: impl FnOnce()) -> String {
    if env::var_os(IN_CHILD).is_some() {
        body();
        // A status of its own shows that the child did find and finish the test.
        std::process::exit(42);
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = command(env::current_exe().unwrap(), folder.path(), variables);
    let output =
        child.env(IN_CHILD, "1").args(["--exact", "--nocapture", thread::current().name().unwrap()]).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(42), "with {variables:?}: {}\n{stderr}", output.status);
    stderr
}

pub fn with(variables: Variables, body: impl FnOnce(&Gpu)) {
    assert_eq!(stderr_of(variables, || body(&Gpu::open())), "", "the driver printed unasked");
}

/// Under the validation layer, which must have nothing to say.
pub fn validated(target: &str, body: impl FnOnce(&Gpu)) {
    with(&[("WAVEJIT_TARGET", target), VALIDATION], |gpu| {
        body(gpu);
        assert!(messages().lines().all(|message| message.starts_with("INFO")), "{}", messages());
    });
}

/// For what does not depend on the target.
pub fn on_one_target(body: impl FnOnce(&Gpu)) {
    validated("gfx1100", body);
}

pub fn on_each_target(body: impl Fn(&Gpu)) {
    TARGETS.iter().for_each(|target| validated(target, &body));
}

/// For a test that breaks a rule, or makes a call fail, on purpose.
pub fn unvalidated(body: impl FnOnce(&Gpu)) {
    with(&[("WAVEJIT_TARGET", "gfx1100")], body);
}
