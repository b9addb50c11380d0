//! What a graphics pipeline keeps for its draws, and linking its stages.

use super::code::Code;
use super::recipe::{ALL_PARTS, Recipe};
use crate::error::{Error, Result};
use crate::object::draw_state::DrawState;
use crate::wj::{Binary, GraphicsState, Interface, Runtime, Target};
use ash::vk::{GraphicsPipelineLibraryFlagsEXT as Parts, ShaderStageFlags as Stages};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub struct Graphics {
    /// Its libraries' and its own.
    recipes: Vec<Arc<Recipe>>,
    /// What several come to. A link has no need of it.
    merged: OnceLock<Box<Recipe>>,
    pub rasterizes: bool,
    pub(super) links_at_draw: bool,
    /// If not, its own code is only of the parts that it states itself.
    pub(super) compiles_whole: bool,
    pub(super) unlinked: Unlinked,
    runtime: Arc<Runtime>,
    target: Target,
    /// By the state that they were linked for.
    linked: Mutex<HashMap<Vec<u32>, Arc<Code>>>,
}

/// Stages that still lack a prolog, an epilog or each other. Two that were compiled together are both in `vertex`.
#[derive(Default)]
pub struct Unlinked {
    pub vertex: Option<Arc<Binary>>,
    pub fragment: Option<Arc<Binary>>,
    /// Of libraries that have this state without its shader, and none of it dynamic.
    pub input: Option<Arc<Interface>>,
    pub output: Option<Arc<Interface>>,
}

impl Unlinked {
    fn include(&mut self, other: &Self) {
        fn fill<T: Clone>(own: &mut Option<T>, other: &Option<T>) {
            if own.is_none() {
                own.clone_from(other);
            }
        }
        fill(&mut self.vertex, &other.vertex);
        fill(&mut self.fragment, &other.fragment);
        fill(&mut self.input, &other.input);
        fill(&mut self.output, &other.output);
    }
}

impl Graphics {
    pub fn new(libraries: &[&Self], own: Option<Arc<Recipe>>, runtime: Arc<Runtime>, target: Target) -> Self {
        let mut graphics = Self {
            recipes: Vec::with_capacity(ALL_PARTS.as_raw().count_ones() as usize),
            merged: OnceLock::new(),
            rasterizes: own.as_deref().is_none_or(Recipe::rasterizes),
            links_at_draw: own.as_deref().is_some_and(Recipe::links_at_draw),
            compiles_whole: false,
            unlinked: Unlinked::default(),
            runtime,
            target,
            linked: Mutex::default(),
        };
        for library in libraries {
            graphics.recipes.extend_from_slice(&library.recipes);
            graphics.rasterizes &= library.rasterizes;
            graphics.links_at_draw |= library.links_at_draw;
            graphics.unlinked.include(&library.unlinked);
        }
        graphics.recipes.extend(own);
        graphics
    }

    pub fn recipe(&self) -> &Recipe {
        if let [only] = &self.recipes[..] {
            return only;
        }
        self.merged.get_or_init(|| {
            let mut whole = Box::<Recipe>::default();
            self.recipes.iter().for_each(|recipe| whole.include(recipe));
            whole
        })
    }

    /// For a pipeline that needs none of its libraries' code.
    pub fn compile_whole(&mut self) {
        (self.compiles_whole, self.unlinked) = (true, Unlinked::default());
    }

    /// For a library that has this recipe of its own: does now what it can of a later link's work.
    pub fn make_interfaces(&mut self, own: &Recipe, robustness: u32) -> Result<()> {
        let make = |side: Parts, shader: Parts, stage: Stages| {
            let is_alone = own.parts & (side | shader) == side && !self.links_at_draw;
            let make = || self.runtime.interface(self.target, stage, robustness, &own.code_state(&own.state));
            is_alone.then(|| make().map(Arc::new)).transpose()
        };
        let input = make(Parts::VERTEX_INPUT_INTERFACE, Parts::PRE_RASTERIZATION_SHADERS, Stages::VERTEX)?;
        let output = make(Parts::FRAGMENT_OUTPUT_INTERFACE, Parts::FRAGMENT_SHADER, Stages::FRAGMENT)?;
        self.unlinked.include(&Unlinked { input, output, ..Unlinked::default() });
        Ok(())
    }

    /// `set` holds what commands have set.
    pub fn state_with(&self, set: &DrawState) -> DrawState {
        let mut state = self.recipe().state.clone();
        self.recipe().dynamic.iter().for_each(|&piece| state.take(piece, set));
        state
    }

    /// If so, simulated code wants a descriptor for each attribute.
    pub fn fetches_robustly(&self) -> bool {
        self.recipe().vertex.as_ref().is_some_and(|shader| shader.fetches_robustly())
    }

    /// For a pipeline that has none of its prolog's or epilog's state dynamic.
    pub(super) fn link(&self) -> Result<Arc<Code>> {
        let Some((input, output)) = self.unlinked.input.as_ref().zip(self.unlinked.output.as_ref()) else {
            return self.link_for(&self.recipe().code_state(&self.recipe().state));
        };
        let (vertex, fragment) = self.shaders()?;
        Code::of_link(self.runtime.link_libraries(input, vertex, fragment, output)?, self.target)
    }

    pub(super) fn link_once(&self, state: &DrawState) -> Result<Arc<Code>> {
        let state = self.recipe().code_state(state);
        let (key, mut linked) = (state.key(), self.linked.lock());
        if let Some(code) = linked.get(&key) {
            return Ok(code.clone());
        }
        Ok(linked.entry(key).or_insert(self.link_for(&state)?).clone())
    }

    fn link_for(&self, state: &GraphicsState) -> Result<Arc<Code>> {
        let (vertex, fragment) = self.shaders()?;
        Code::of_link(self.runtime.link(vertex, fragment, state)?, self.target)
    }

    fn shaders(&self) -> Result<(&Binary, Option<&Binary>)> {
        let vertex =
            self.unlinked.vertex.as_deref().ok_or_else(|| Error::misuse("the pipeline has no vertex shader"))?;
        Ok((vertex, self.unlinked.fragment.as_deref().filter(|_| self.rasterizes)))
    }
}
