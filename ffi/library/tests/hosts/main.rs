//! What only a real C process can show. Each host in this folder checks for itself, and must end well and in silence.

mod skeleton;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

/// Cargo builds for a test only the libraries that Rust can link.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    run(Command::new(env!("CARGO"))
        .args(["build", "--workspace", "--quiet", "--profile", profile])
        .current_dir(SOURCE));
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("libwavejit.so")
});

fn run(command: &mut Command) -> std::process::Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    output
}

fn run_host(name: &str) {
    let (folder, hosts) = (tempfile::tempdir().unwrap(), Path::new(SOURCE).join("tests/hosts"));
    let in_folder = |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(&folder);
        command
    };
    std::fs::write(folder.path().join("fill.spv"), wavejit_test_tools::glsl(include_str!("fill.comp"))).unwrap();
    run(in_folder("cc")
        .args(["-Wall", "-Werror", "-o", "host", &format!("-I{SOURCE}/../include"), "-Wl,--as-needed"])
        .args([&hosts.join(name), &*LIBRARY])
        .arg("-ldl"));
    let output = run(in_folder("./host").arg(&*LIBRARY));
    assert!(output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn the_library_survives_fork_dlclose_and_exit() {
    run_host("careless.c");
}

#[test]
fn running_out_of_memory_is_an_error() {
    run_host("starved.c");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn no_call_depends_on_the_floating_point_mode_or_changes_it() {
    run_host("odd_floats.c");
}

#[test]
fn a_set_id_process_takes_no_cache_from_its_environment() {
    run_host("set_id.c");
}

#[test]
fn the_library_exports_what_the_header_declares_and_nothing_else() {
    let symbols = run(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(&*LIBRARY));
    let (symbols, header) = (String::from_utf8(symbols.stdout).unwrap(), include_str!("../../../include/wavejit.h"));
    assert!(symbols.lines().count() > 30);
    assert!(symbols.lines().all(|name| name.starts_with("wj_") && header.contains(&format!("{name}("))), "{symbols}");
}
