//! The Fossilize reader, from the container to the requests. A checksum of 0 is not checked, which lets the fuzzer in.
#![no_main]

use libfuzzer_sys::fuzz_target;
use wavejit_runtime::Target;
use wavejit_runtime::fossilize::{Databases, Source};

fuzz_target!(|database: &[u8]| {
    let mut databases = Databases::default();
    let _ = databases.add(Source::Bytes(database.to_vec()));
    for &id in databases.pipelines() {
        let _ = databases.recordings(id);
        let Ok(pipeline) = databases.pipeline(id) else { continue };
        for target in [Target::Gfx1100, Target::Avx2] {
            for request in pipeline.requests(target).unwrap_or_default() {
                let _ = request.module.reflect(&request.specialization);
            }
        }
    }
});
