//! The whole pipeline, with the verifier and the allocation checker on.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|module: &[u8]| wavejit_fuzz::compile(module, &mut ()));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    wavejit_fuzz::mutate(data, size, max_size, seed)
});
