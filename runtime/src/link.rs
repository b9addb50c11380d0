//! Makes a pipeline of libraries, or of shaders whose state was dynamic, with no compile of their bodies.

use crate::codec::Codec;
use crate::engine::Engine;
use crate::guest::{Lock, memory};
use crate::vulkan::PipelineState;
use crate::{Binary, Error, Result, Stage};
use std::collections::HashMap;
use std::sync::Arc;
use wavejit_compiler::{self as compiler, Part, State, connect, join};

/// A game has a few hundred, of a few hundred bytes each.
const MAX_PARTS: usize = 4096;

/// Keeps prologs and epilogs, by all that they depend on. They are too quickly made to be worth a file.
#[derive(Default)]
pub struct Linker(Lock<HashMap<Vec<u8>, Arc<compiler::Binary>>>);

impl Linker {
    pub fn link(
        &self,
        engine: &Engine,
        first: &Binary,
        second: Option<&Binary>,
        given: &PipelineState,
    ) -> Result<Binary> {
        let vertex = first.stage(Stage::Vertex).ok_or_else(|| Error::invalid("the binary has no vertex stage"))?;
        let target = vertex.metadata().target;
        let fragments = match (first.stage(Stage::Fragment), second) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("the vertex stage is linked with a fragment stage already"));
            }
            (None, Some(second)) if second.metadata().stage != Stage::Fragment => {
                return Err(Error::invalid("the second binary is not a fragment stage alone"));
            }
            (own, second) => own.or(second),
        };
        if let Some(other) = fragments.map(|it| it.metadata().target).filter(|other| other.chip() != target.chip()) {
            return Err(Error::invalid(format!("one stage is for {}, the other for {}", target.name(), other.name())));
        }
        memory::ensure([Some(vertex), fragments].into_iter().flatten().map(|stage| stage.bytes().len()).sum())?;

        let mut state = given.derive_complete(target, fragments.is_some())?;
        let inputs = State { attributes: state.attributes.take(), ..State::default() };
        let outputs = State { draws_points: false, multiview: false, ..state };
        let vertex = self.complete(engine, vertex, &inputs)?;
        let mut fragment = match fragments {
            Some(fragments) => self.complete(engine, for_samples(fragments, outputs.samples)?, &outputs)?,
            None if target.is_gpu() => return Ok(Binary::new(vertex)),
            // The epilog of no shader does the depth and stencil tests.
            None => (*self.part(engine, &Part::empty(target, Stage::Fragment), &outputs)?).clone(),
        };
        connect(&vertex.metadata, &mut fragment.metadata);
        Ok(Binary::followed_by(Some(Binary::new(fragment)), vertex))
    }

    fn complete(&self, engine: &Engine, shader: &Binary, state: &State) -> Result<compiler::Binary> {
        let Some(part) = &shader.metadata().missing_part else { return Ok(shader.compiled().clone()) };
        Ok(join(shader.compiled(), &*self.part(engine, part, state)?))
    }

    fn part(&self, engine: &Engine, part: &Part, state: &State) -> Result<Arc<compiler::Binary>> {
        let mut key = Vec::with_capacity(512);
        part.put(&mut key);
        state.put(&mut key);
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let compiled = Arc::new(engine.compile_part(part, state)?);
        let mut parts = self.0.lock();
        if parts.len() == MAX_PARTS {
            parts.clear();
        }
        parts.insert(key, compiled.clone());
        Ok(compiled)
    }
}

fn for_samples(fragments: &Binary, samples: u8) -> Result<&Binary> {
    let found = fragments.stages().find(|variant| variant.metadata().only_samples.is_none_or(|only| only == samples));
    found.ok_or_else(|| Error::invalid(format!("the fragment stage was compiled for other than {samples} samples")))
}
