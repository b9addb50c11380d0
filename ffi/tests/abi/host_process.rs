//! What only a real C process can show.

use super::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn shared_library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libwavejit.so")
}

#[test]
fn the_library_survives_fork_dlclose_and_exit_in_silence() {
    let (folder, source) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")));
    fs::write(folder.path().join("fill.spv"), spirv(FILL)).unwrap();
    let mut build = Command::new("cc");
    build
        .args(["-Wall", "-Werror", "-o", "host", "-I"])
        .arg(source.join("include"))
        .arg(source.join("tests/abi/host.c"));
    assert!(build.arg("-ldl").current_dir(&folder).status().unwrap().success());
    let run = Command::new(folder.path().join("host")).arg(shared_library()).current_dir(&folder).output().unwrap();
    assert!(run.status.success() && run.stdout.is_empty() && run.stderr.is_empty(), "{run:?}");
}

#[test]
fn the_library_exports_what_the_header_declares_and_nothing_else() {
    let symbols = Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(shared_library()).output().unwrap();
    let (symbols, header) = (String::from_utf8(symbols.stdout).unwrap(), include_str!("../../include/wavejit.h"));
    assert!(symbols.lines().count() > 30);
    assert!(symbols.lines().all(|name| name.starts_with("wj_") && header.contains(&format!("{name}("))), "{symbols}");
}
