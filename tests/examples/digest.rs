//! Prints a digest of the code of every pipeline in a folder, so that two builds can be shown to make the same.
//!
//! `cargo run --release -p wavejit-tests --example digest -- FOLDER [TARGET]... > digests.txt`
//!
//! Each pipeline is compiled as it is and with robust accesses. One digest for each target goes to standard error.

use std::error::Error;
use wavejit_compiler::{Request, Robustness};
use wavejit_tests::{corpus, harness};

/// The code and what a driver must provide for it, or why there is none.
fn digest(mut request: Request, robust: bool) -> String {
    request.options.verify = false;
    request.options.robustness = Robustness { storage_buffers: robust, uniform_buffers: robust, images: robust };
    harness::compile(&request).map_or_else(
        |failure| failure.to_string(),
        |binary| {
            let metadata = &binary.metadata;
            let sizes = [metadata.shared_bytes, metadata.scratch_bytes, metadata.workspace_bytes];
            let numbers = harness::bytes(sizes.into_iter().chain(metadata.rsrc));
            short(blake3::Hasher::new().update(&binary.bytes).update(&numbers))
        },
    )
}

fn short(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..16].into()
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, names) = arguments.split_first().ok_or("usage: digest FOLDER [TARGET]...")?;
    let pipelines = corpus::read(folder.as_ref()).map_err(|error| format!("{folder}: {error}"))?;
    if pipelines.is_empty() {
        return Err(format!("{folder} has no pipelines.jsonl").into());
    }
    harness::note_panic_places();
    for target in harness::targets_named(names)? {
        let mut all = blake3::Hasher::new();
        for pipeline in &pipelines {
            let digests = [false, true].map(|robust| digest(pipeline.request(target), robust)).join(" ");
            all.update(digests.as_bytes());
            println!("{} {} {digests}", target.name(), pipeline.name);
        }
        eprintln!("{}: {} pipelines, {}", target.name(), pipelines.len(), short(&all));
    }
    Ok(())
}
