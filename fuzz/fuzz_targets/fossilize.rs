//! The Fossilize reader, from the container to the requests. A checksum of 0 is not checked, which lets the fuzzer in.
#![no_main]

use libfuzzer_sys::fuzz_target;
use wavejit_cli::fossilize::{Databases, Source};
use wavejit_cli::inspect::Words;
use wavejit_runtime::Target;

fuzz_target!(|database: &[u8]| {
    let mut databases = Databases::default();
    let _ = databases.add(Source::Bytes(database.to_vec()));
    for pipeline in 0..databases.compute_pipelines() {
        for request in databases.requests(pipeline, Target::Gfx1100).unwrap_or_default() {
            request.module.bytes().and_then(Words::new).map(|words| words.is_for_other_stages());
        }
    }
});
