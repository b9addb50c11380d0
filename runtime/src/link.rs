//! Makes a pipeline of libraries, or of shaders whose state was dynamic, with no compile of their bodies.

use crate::binary::Pieces;
use crate::codec::Codec;
use crate::engine::Engine;
use crate::guest::{Lock, memory};
use crate::layout::Arguments;
use crate::request::check_one_chip;
use crate::vulkan::PipelineState;
use crate::{Binary, Error, Options, Result, Stage};
use std::collections::HashMap;
use std::sync::Arc;
use wavejit_compiler::{self as compiler, Part, State, connect, likely_part, serves};

/// A game has a few hundred, of a few hundred bytes each.
const MAX_PARTS: usize = 4096;

/// A vertex input or fragment output library: its state, and on a GPU its prolog or epilog.
#[derive(Debug)]
pub struct Interface {
    stage: Stage,
    given: PipelineState,
    likely: Option<Made>,
}

#[derive(Debug)]
struct Made {
    part: Part,
    code: Arc<compiler::Binary>,
}

/// What a link is told of the state before the vertex shader, or after the fragment shader.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    given: &'a PipelineState,
    likely: Option<&'a Made>,
}

impl<'a> Side<'a> {
    pub fn of_state(given: &'a PipelineState) -> Self {
        Self { given, likely: None }
    }

    pub fn of_interface(interface: &'a Interface, stage: Stage) -> Result<Self> {
        if interface.stage != stage {
            return Err(Error::invalid(format!("the {} stage is given the other stage's interface", stage.name())));
        }
        Ok(Self { given: &interface.given, likely: interface.likely.as_ref() })
    }
}

/// Keeps prologs and epilogs, by all that they depend on. They are too quickly made to be worth a file.
#[derive(Default)]
pub struct Linker(Lock<HashMap<Vec<u8>, Arc<compiler::Binary>>>);

impl Linker {
    pub fn interface(
        &self,
        engine: &Engine,
        stage: Stage,
        options: &Options,
        arguments: Option<&Arguments>,
        given: PipelineState,
    ) -> Result<Interface> {
        if stage == Stage::Compute {
            return Err(Error::invalid("a compute stage has no interface library"));
        }
        let state = given.derive_side(stage, options.target, true)?;
        let make = |part: Part| self.part(engine, &part, &state).map(|code| Made { part, code });
        Ok(Interface { stage, given, likely: likely_part(stage, options, arguments, &state)?.map(make).transpose()? })
    }

    pub fn link(
        &self,
        engine: &Engine,
        first: &Binary,
        second: Option<&Binary>,
        [input, output]: [Side; 2],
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
        fragments.iter().try_for_each(|fragment| check_one_chip(target, fragment.metadata().target))?;
        memory::ensure(0)?;

        let vertex = self.pieces(engine, vertex, input)?;
        let linked = vertex.describe();
        let fragment = match fragments {
            Some(fragments) => {
                let pieces = self.pieces(engine, for_samples(fragments, output.given.samples.max(1))?, output)?;
                let mut fragment = pieces.describe();
                connect(&linked.metadata, &mut fragment.metadata);
                Some(Binary::new(fragment, Some(pieces), None))
            }
            None if target.is_gpu() => None,
            // The epilog of no shader does the depth and stencil tests.
            None => {
                let state = output.given.derive_side(Stage::Fragment, target, false)?;
                let tests = self.part(engine, &Part::empty(target, Stage::Fragment), &state)?;
                Some(Binary::new((*tests).clone(), None, None))
            }
        };
        Ok(Binary::new(linked, Some(vertex), fragment))
    }

    fn pieces(&self, engine: &Engine, shader: &Binary, side: Side) -> Result<Pieces> {
        let find = |part: &Part| match side.likely.filter(|likely| serves(&likely.part, part)) {
            Some(likely) => Ok(likely.code.clone()),
            None => self.part(engine, part, &side.given.derive_side(part.stage, part.target, true)?),
        };
        Ok(Pieces::new(shader, shader.metadata().missing_part.as_ref().map(find).transpose()?))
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

fn for_samples(fragments: &Binary, samples: u32) -> Result<&Binary> {
    let found = fragments
        .stages()
        .find(|variant| variant.metadata().only_samples.is_none_or(|only| u32::from(only) == samples));
    found.ok_or_else(|| Error::invalid(format!("the fragment stage was compiled for other than {samples} samples")))
}
