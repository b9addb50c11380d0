//! The front end: SPIR-V in, IR out.
//!
//! `declarations` scans the module once, specializing its constants and noting where each block
//! lies. `walk` then walks the entry point as `structurize` arranged it, translating a callee
//! again at each call and never visiting what a constant branch rules out. Composites become
//! scalars, and pointers stay records until a shader needs one as a value.
//!
//! Later passes trust the IR, so every operand is checked here. Nothing recurses on the input.

mod control;
mod interface;
pub mod limits;
mod memory;
mod module;
mod ops;
mod reflect;
mod refusal;

pub use module::features::features;
pub use reflect::reflect;

use crate::ir::Builder;
use crate::support::List;
use crate::{Request, State};
use ::spirv::Capability;
use control::{structurize, walk};
use memory::variables;
use module::{binary, declarations, decorations, types, values};
use refusal::{Result, exceeded};

/// A larger module is likely to hold more than one entry point's code.
const MAX_EXPECTED_WORDS: usize = 1 << 16;

/// One worker's front end. It keeps its buffers between shaders.
#[derive(Default)]
pub struct Frontend {
    words: List<u32>,
    ids: values::Ids,
    types: types::Types,
    decorations: decorations::Decorations,
    variables: variables::Variables,
    plan: structurize::Plan,
    walk: walk::Walk,
    interface: interface::Interface,
}

impl Frontend {
    /// How many words and scalars its buffers have room for.
    pub fn footprint(&self) -> usize {
        self.words.capacity() + self.ids.footprint()
    }

    /// Emits the entry point for `out.info.stage` into the root block that `out` has open, and fills
    /// the rest of `out.info`. A compute shader ignores `state`.
    pub fn translate(
        &mut self,
        request: &Request,
        state: &State,
        lacking: &[Capability],
        out: &mut Builder,
        stage_done: &mut dyn FnMut(&'static str),
    ) -> crate::Result<()> {
        self.ids.clear(&self.words);
        let bound = binary::read(request.module, &mut self.words).map_err(|error| *error)?;
        let Self { words, ids, types, decorations, variables, plan, walk, interface } = self;
        out.info.confines_indices = request.options.robustness.confines_indices();
        out.expect(words.len().min(MAX_EXPECTED_WORDS) / 5);
        ids.start(bound, words.len());
        types.clear();
        decorations.clear();
        variables.clear();
        plan.clear();
        walk.clear();
        interface.clear();
        let (module, budget) = (declarations::Module::default(), Budget(limits::WORK));
        let mut translator = Translator {
            words,
            request,
            state,
            lacking,
            out,
            ids,
            types,
            decorations,
            variables,
            plan,
            walk,
            interface,
            module,
            budget,
            word: 0,
        };
        let outcome = translator.scan().and_then(|entry| {
            stage_done("parse");
            translator.translate_entry(entry)
        });
        outcome.map_err(|error| refusal::locate(*error, translator.words, translator.word))
    }
}

/// The state of one translation. Each file adds the methods for its family of instructions.
struct Translator<'a> {
    words: &'a [u32],
    request: &'a Request<'a>,
    state: &'a State,
    /// The capabilities that the machine lacks.
    lacking: &'a [Capability],
    out: &'a mut Builder,
    ids: &'a mut values::Ids,
    types: &'a mut types::Types,
    decorations: &'a mut decorations::Decorations,
    variables: &'a mut variables::Variables,
    plan: &'a mut structurize::Plan,
    walk: &'a mut walk::Walk,
    interface: &'a mut interface::Interface,
    module: declarations::Module,
    budget: Budget,
    /// The instruction that an error would be about.
    word: u32,
}

/// What is left of `limits::WORK`.
struct Budget(u32);

impl Budget {
    #[inline]
    fn spend(&mut self, steps: u32) -> Result<()> {
        let left = self.0.checked_sub(steps);
        self.0 = left.ok_or_else(|| exceeded("steps to inline calls and flatten composites", limits::WORK))?;
        Ok(())
    }
}
