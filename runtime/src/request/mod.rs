//! A request that owns its parts.

mod check;
mod module;
mod recipe;
#[cfg(test)]
mod tests;

pub use check::{check_layout, check_one_chip};
pub use module::Module;

use crate::vulkan::PipelineState;
use crate::{Error, ErrorKind, Layout, Options, PassSet, Result, SpecValue, Stage, Target};
use std::iter;
use wavejit_compiler::{self as compiler, State};

/// Names a binary: a hash of the compiler's identity and of all in the request that can change the code.
pub type Key = [u8; 32];

/// A compute shader, or the stages of a graphics pipeline, and how to compile them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    pub module: Module,
    /// `None` takes the module's only entry point for the stage.
    pub entry: Option<String>,
    /// In any order. If an id comes twice, the last counts.
    pub specialization: Vec<SpecValue>,
    /// `None` packs the bindings that the module declares.
    pub layout: Option<Layout>,
    pub options: Options,
    /// What makes the fields above the first stage of a graphics pipeline.
    graphics: Option<Box<Graphics>>,
}

#[derive(Clone, Debug)]
struct Graphics {
    first_stage: Stage,
    /// The fragment stage that follows a vertex stage.
    next: Option<Request>,
    /// For the recipe, so that another release or target can derive its own.
    given: Option<PipelineState>,
    /// For the key and the compiler.
    state: State,
}

/// A request as the compiler takes it.
#[derive(Debug)]
pub enum Borrowed<'a> {
    Compute(compiler::Request<'a>),
    Graphics(compiler::GraphicsRequest<'a>),
}

impl Request {
    /// A compute shader, or a stage for [`Request::graphics`].
    pub fn new(module: Module, target: Target) -> Self {
        let options = Options::new(target);
        Self { module, entry: None, specialization: Vec::new(), layout: None, options, graphics: None }
    }

    /// Links two stages, or takes one alone. Each keeps its own layout and options, for one machine. With no state,
    /// attributes and attachments have the 32-bit format of their type.
    pub fn graphics(vertex: Option<Self>, fragment: Option<Self>, state: Option<&PipelineState>) -> Result<Self> {
        if vertex.iter().chain(&fragment).any(|stage| stage.graphics.is_some()) {
            return Err(Error::invalid("a stage is a graphics pipeline itself"));
        }
        let never_runs = vertex.is_some() && state.is_some_and(|state| !state.may_rasterize());
        let fragment = fragment.filter(|_| !never_runs);
        let (has_vertex, has_fragment) = (vertex.is_some(), fragment.is_some());
        let (mut first, first_stage, next) = match (vertex, fragment) {
            (Some(vertex), next) => (vertex, Stage::Vertex, next),
            (None, Some(fragment)) => (fragment, Stage::Fragment, None),
            (None, None) => return Err(Error::invalid("a graphics pipeline needs a stage")),
        };
        let target = first.options.target;
        next.iter().try_for_each(|next| check_one_chip(target, next.options.target))?;
        let given = state.cloned();
        let state = match state {
            Some(state) => state.derive(target, has_vertex, has_fragment)?,
            None => State { linked_later: next.is_none(), ..State::default() },
        };
        first.graphics = Some(Box::new(Graphics { first_stage, next, given, state }));
        Ok(first)
    }

    /// The stage that this request's own fields describe.
    pub fn stage(&self) -> Stage {
        self.graphics.as_ref().map_or(Stage::Compute, |graphics| graphics.first_stage)
    }

    /// As it was given.
    pub fn state(&self) -> Option<&PipelineState> {
        self.graphics.as_ref()?.given.as_ref()
    }

    /// This request, and then the fragment stage if it links one.
    pub fn stages(&self) -> impl Iterator<Item = &Self> {
        iter::once(self).chain(self.graphics.as_ref().and_then(|graphics| graphics.next.as_ref()))
    }

    /// The same shaders and state for another target.
    pub fn retargeted(mut self, target: Target) -> Result<Self> {
        self.for_each_stage(|stage| stage.options.target = target);
        let Some(graphics) = self.graphics.take() else { return Ok(self) };
        self.followed_by(graphics.first_stage, graphics.next, graphics.given.as_ref())
    }

    fn followed_by(self, own_stage: Stage, next: Option<Self>, state: Option<&PipelineState>) -> Result<Self> {
        let (vertex, fragment) = if own_stage == Stage::Vertex { (Some(self), next) } else { (None, Some(self)) };
        Self::graphics(vertex, fragment, state)
    }

    /// For all but the target, on which the state depends.
    #[doc(hidden)]
    pub fn for_each_stage(&mut self, mut change: impl FnMut(&mut Self)) {
        change(self);
        self.graphics.iter_mut().flat_map(|graphics| &mut graphics.next).for_each(change);
    }

    /// In the order of their stages.
    pub(crate) fn modules(&self) -> impl Iterator<Item = &Module> {
        self.stages().map(|stage| &stage.module)
    }

    pub(crate) fn modules_mut(&mut self) -> impl Iterator<Item = &mut Module> {
        let next = self.graphics.as_mut().and_then(|graphics| graphics.next.as_mut());
        iter::once(&mut self.module).chain(next.map(|next| &mut next.module))
    }

    /// Whether only a link will tell the fragment stage's sample count.
    pub(crate) fn leaves_samples_open(&self) -> bool {
        let graphics = self.graphics.as_ref().filter(|graphics| graphics.state.needs_epilog);
        graphics.and_then(|graphics| graphics.given.as_ref()).is_some_and(PipelineState::leaves_samples_open)
    }

    /// Whether it can be compiled, and not only looked up.
    pub(crate) fn has_all_modules(&self) -> bool {
        self.modules().all(|module| module.bytes().is_some())
    }

    /// Brings requests that mean the same into one form, with a runtime's own passes turned off as well.
    pub(crate) fn resolved(mut self, disabled: PassSet) -> Self {
        self.for_each_stage(|stage| {
            stage.options.disabled = disabled.iter().fold(stage.options.disabled, PassSet::with);
            if !stage.specialization.is_sorted_by(|a, b| a.id < b.id) {
                stage.specialization.reverse();
                stage.specialization.sort_by_key(|value| value.id);
                stage.specialization.dedup_by_key(|value| value.id);
            }
            if let Some(layout) = &mut stage.layout {
                layout.bindings.sort_by_key(|binding| (binding.set, binding.binding));
            }
        });
        self
    }

    #[doc(hidden)]
    pub fn borrowed(&self) -> Result<Borrowed<'_>> {
        let first = self.borrowed_stage()?;
        let Some(Graphics { first_stage, next, state, .. }) = self.graphics.as_deref() else {
            return Ok(Borrowed::Compute(first));
        };
        let next = next.as_ref().map(Self::borrowed_stage).transpose()?;
        let (vertex, fragment) = if *first_stage == Stage::Vertex { (Some(first), next) } else { (None, Some(first)) };
        Ok(Borrowed::Graphics(compiler::GraphicsRequest { vertex, fragment, state }))
    }

    fn borrowed_stage(&self) -> Result<compiler::Request<'_>> {
        let missing = || Error::new(ErrorKind::NotFound, "no cache has the binary, and the module is only a digest");
        Ok(compiler::Request {
            module: self.module.bytes().ok_or_else(missing)?,
            entry: self.entry.as_deref(),
            specialization: &self.specialization,
            layout: self.layout.as_ref(),
            options: self.options,
        })
    }
}
