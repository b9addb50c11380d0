//! Compiles a corpus twice with the compiler's own checks on, and has LLVM examine the AMD code.
//!
//! `cargo run --release -p wavejit-tests --example witness -- FOLDER [TARGET]...`

use std::error::Error;
use std::process::ExitCode;
use wavejit_tests::witness::Witness;
use wavejit_tests::{corpus, harness};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, names) = arguments.split_first().ok_or("usage: witness FOLDER [TARGET]...")?;
    harness::note_panic_places();
    let mut clean = true;
    for target in harness::targets_named(names)? {
        let pipelines = corpus::read(folder, target)?;
        let mut witness = Witness::new(target);
        pipelines.iter().for_each(|pipeline| witness.add(&pipeline.name, pipeline.stages()));
        let findings = witness.findings();
        findings.iter().for_each(|finding| println!("{finding}"));
        println!("{}: {} pipelines, {} findings", target.name(), pipelines.len(), findings.len());
        clean &= findings.is_empty();
    }
    Ok(if clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
