//! The front end alone, which runs many times as fast as the whole pipeline.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use std::panic::{catch_unwind, resume_unwind};
use wavejit_compiler::{Dump, Observer};

/// Leaves the compile by unwinding. A real panic is still caught: libFuzzer's hook aborts on it.
struct StopAfterFrontEnd;

impl Observer for StopAfterFrontEnd {
    fn pass_finished(&mut self, name: &'static str, _: &dyn Dump) {
        if name != "parse" && name != "structurize" {
            resume_unwind(Box::new(()));
        }
    }
}

fuzz_target!(|module: &[u8]| drop(catch_unwind(|| wavejit_fuzz::compile(module, &mut StopAfterFrontEnd))));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    wavejit_fuzz::mutate(data, size, max_size, seed)
});
