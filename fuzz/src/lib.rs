//! What the fuzz targets share. An input is a plain SPIR-V module, so any `.spv` file can seed them.

use wavejit_compiler::{Compiler, ErrorKind, Observer, Request, Target};
use wavejit_tests::damage::damage;
use wavejit_tests::harness::words;
use wavejit_tests::program::{Program, Trial};

/// Panics if the compiler does, or if it blames itself. The header's generator word, which means
/// nothing to the compiler, picks the target and the options.
pub fn compile(module: &[u8], observer: &mut dyn Observer) {
    let seed = module.get(8..12).map_or(0, |generator| words(generator)[0]);
    let options = Trial::from_seed(seed.into(), Target::KINDS[seed as usize % Target::KINDS.len()]).options;
    let request = Request { options, ..Request::new(module, options.target) };
    if let Err(error) = Compiler::default().compile_observed(&request, observer) {
        assert_ne!(error.kind, ErrorKind::Internal, "{error}");
    }
}

/// Mostly edits whole instructions, since few edits of bytes get past the parser.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut module = match seed % 64 {
        0 => Program::generate(seed.into(), 8).emit().0,
        1..16 => return libfuzzer_sys::fuzzer_mutate(data, size, max_size),
        _ => damage(&data[..size], seed.into()),
    };
    if let Some(generator) = module.get_mut(8..12).filter(|_| seed % 16 == 0) {
        generator.copy_from_slice(&(seed / 64).to_le_bytes());
    }
    module.truncate(max_size);
    data[..module.len()].copy_from_slice(&module);
    module.len()
}
