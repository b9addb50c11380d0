//! What the fuzz targets share. An input is a plain SPIR-V module of any stage, so any `.spv` file can seed them.

use wavejit_compiler::{Compiler, ErrorKind, Observer, Request, State, Target};
use wavejit_tests::damage::damage;
use wavejit_tests::harness::words;
use wavejit_tests::program::{Program, Trial, vertex_shader};
use wavejit_tests::stages::Stages;

/// The bit of the seed that gives a fragment shader a vertex shader to link with.
const LINKED: u32 = 1 << 2;

/// Panics if the compiler does, or if it blames itself. The header's generator word, which means
/// nothing to the compiler, picks the target and the options.
pub fn compile(module: &[u8], observer: &mut dyn Observer) {
    let seed = module.get(8..12).map_or(0, |generator| words(generator)[0]);
    let options = Trial::from_seed(seed.into(), Target::KINDS[seed as usize % Target::KINDS.len()]).options;
    let (request, state) = (Request { options, ..Request::new(module, options.target) }, State::default());
    let (mut stages, vertex) = (Stages::alone(request, &state), vertex_shader());
    if let Stages::Graphics(graphics) = &mut stages {
        graphics.vertex = graphics.vertex.or((seed & LINKED != 0).then_some(Request { module: &vertex, ..request }));
    }
    if let Err(error) = stages.compile_on(&mut Compiler::default(), observer) {
        assert_ne!(error.kind, ErrorKind::Internal, "{error}");
    }
}

/// Mostly edits whole instructions, since few edits of bytes get past the parser.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut module = match seed % 64 {
        0 => Program::generate(seed.into(), 8).emit().0,
        1 => Program::generate_fragment(seed.into()).emit().0,
        2..16 => return libfuzzer_sys::fuzzer_mutate(data, size, max_size),
        _ => damage(&data[..size], seed.into()),
    };
    if let Some(generator) = module.get_mut(8..12).filter(|_| seed % 16 == 0) {
        generator.copy_from_slice(&(seed / 64).to_le_bytes());
    }
    module.truncate(max_size);
    data[..module.len()].copy_from_slice(&module);
    module.len()
}
