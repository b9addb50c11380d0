//! What a graphics pipeline keeps for its draws, and linking its stages.

use super::code::Code;
use super::recipe::Recipe;
use crate::error::{Error, Result};
use crate::object::draw_state::DrawState;
use crate::wj::{Binary, Runtime, Target};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

pub struct Graphics {
    pub recipe: Recipe,
    pub(super) unlinked: Unlinked,
    runtime: Arc<Runtime>,
    target: Target,
    /// By the state that they were linked for.
    linked: Mutex<HashMap<Vec<u32>, Arc<Code>>>,
}

/// Stages that still lack a prolog, an epilog or each other. Two that were compiled together are both in `vertex`.
#[derive(Clone, Default)]
pub struct Unlinked {
    pub vertex: Option<Arc<Binary>>,
    pub fragment: Option<Arc<Binary>>,
}

impl Graphics {
    pub fn new(recipe: Recipe, libraries: &[&Self], runtime: Arc<Runtime>, target: Target) -> Self {
        let unlinked = Unlinked {
            vertex: libraries.iter().find_map(|library| library.unlinked.vertex.clone()),
            fragment: libraries.iter().find_map(|library| library.unlinked.fragment.clone()),
        };
        Self { recipe, unlinked, runtime, target, linked: Mutex::default() }
    }

    /// `set` holds what commands have set.
    pub fn state_with(&self, set: &DrawState) -> DrawState {
        let mut state = self.recipe.state.clone();
        self.recipe.dynamic.iter().for_each(|&piece| state.take(piece, set));
        state
    }

    /// If so, simulated code wants a descriptor for each attribute.
    pub fn fetches_robustly(&self) -> bool {
        self.recipe.vertex.as_ref().is_some_and(|shader| shader.fetches_robustly())
    }

    pub(super) fn link(&self, state: &DrawState) -> Result<Arc<Code>> {
        let vertex =
            self.unlinked.vertex.as_deref().ok_or_else(|| Error::misuse("the pipeline has no vertex shader"))?;
        let fragment = self.unlinked.fragment.as_deref().filter(|_| self.recipe.rasterizes());
        Code::new(self.runtime.link(vertex, fragment, &self.recipe.code_state(state))?.into(), self.target)
    }

    pub(super) fn link_once(&self, state: &DrawState) -> Result<Arc<Code>> {
        let (key, mut linked) = (self.recipe.code_state(state).key(), self.linked.lock());
        if let Some(code) = linked.get(&key) {
            return Ok(code.clone());
        }
        Ok(linked.entry(key).or_insert(self.link(state)?).clone())
    }
}
