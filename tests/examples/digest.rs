//! Prints a digest of the code of every pipeline in a folder, so that two builds can be shown to make the same.
//!
//! `cargo run --release -p wavejit-tests --example digest -- FOLDER [TARGET]... > digests.txt`
//!
//! Each pipeline is compiled as it is and with robust accesses. One digest for each target goes to standard error.

use std::error::Error;
use wavejit_compiler::{Binary, Robustness};
use wavejit_tests::stages::Stages;
use wavejit_tests::{corpus, harness};

/// The code and what a driver must provide for it, or why there is none.
fn digest(stages: Stages, robust: bool) -> String {
    let robustness = if robust { Robustness::ALL } else { Robustness::default() };
    let binaries =
        match stages.with_options(|options| (options.verify, options.robustness) = (false, robustness)).compile() {
            Ok(binaries) => binaries,
            Err(failure) => return failure.to_string(),
        };
    let mut hasher = blake3::Hasher::new();
    for Binary { bytes, metadata, .. } in binaries {
        let sizes = [metadata.shared_bytes, metadata.scratch_bytes, metadata.workspace_bytes];
        let registers = metadata.registers.iter().map(|register| register.value);
        hasher.update(&bytes).update(&harness::bytes(sizes.into_iter().chain(metadata.rsrc).chain(registers)));
    }
    short(&hasher)
}

fn short(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..16].into()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, names) = arguments.split_first().ok_or("usage: digest FOLDER [TARGET]...")?;
    harness::note_panic_places();
    for target in harness::targets_named(names)? {
        let pipelines = corpus::read(folder, target)?;
        let mut all = blake3::Hasher::new();
        for pipeline in &pipelines {
            let digests = [false, true].map(|robust| digest(pipeline.stages(), robust)).join(" ");
            all.update(digests.as_bytes());
            println!("{} {} {digests}", target.name(), pipeline.name);
        }
        eprintln!("{}: {} pipelines, {}", target.name(), pipelines.len(), short(&all));
    }
    Ok(())
}
