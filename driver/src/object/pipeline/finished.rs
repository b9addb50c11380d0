//! A pipeline that is ready to run.

use super::simulated::Simulated;
use crate::error::{Error, Result};
use crate::object::draw_state::DrawState;
use crate::wj::Binary;
use ash::vk;
use std::sync::{Arc, OnceLock};
use wavejit_sim::Chip;

pub struct Pipeline {
    /// The compute or vertex stage.
    pub binary: Arc<Binary>,
    pub fragment: Option<Binary>,
    /// For each stage, if the program asked for them.
    pub listings: Vec<[Listing; 2]>,
    pub(super) graphics: Option<Arc<Graphics>>,
    /// `None` for native code. Decoding waits for the first use, so that it is no part of a compile.
    pub(super) simulated: Option<(Chip, OnceLock<Result<Simulated>>)>,
}

pub struct Listing {
    pub name: &'static str,
    pub description: &'static str,
    pub text: String,
}

/// What a draw needs of a graphics pipeline besides its code.
pub struct Graphics {
    pub state: Arc<DrawState>,
    pub dynamic: Vec<vk::DynamicState>,
    pub attributes: Vec<Attribute>,
    pub fetches_robustly: bool,
}

pub struct Attribute {
    pub location: u32,
    pub binding: u32,
    /// Its offset and its size together.
    pub end: u32,
}

impl Pipeline {
    pub fn stages(&self) -> impl Iterator<Item = (vk::ShaderStageFlags, &Binary)> {
        use vk::ShaderStageFlags as Stages;
        let first = if self.graphics.is_some() { Stages::VERTEX } else { Stages::COMPUTE };
        [(first, &*self.binary)].into_iter().chain(self.fragment.as_ref().map(|binary| (Stages::FRAGMENT, binary)))
    }

    pub fn graphics(&self) -> Result<&Graphics> {
        self.graphics.as_deref().ok_or_else(|| Error::misuse("a compute pipeline cannot draw"))
    }

    pub fn is_simulated(&self) -> bool {
        self.simulated.is_some()
    }

    pub fn simulated(&self) -> Result<Option<&Simulated>> {
        let decode = |chip: Chip| match self.graphics {
            Some(_) => Simulated::graphics(chip, &self.binary, self.fragment.as_ref()),
            None => Simulated::compute(chip, &self.binary),
        };
        self.simulated
            .as_ref()
            .map(|(chip, decoded)| decoded.get_or_init(|| decode(*chip)).as_ref())
            .transpose()
            .map_err(Clone::clone)
    }
}

impl Graphics {
    /// `set` holds what commands have set.
    pub fn state_with(&self, set: &DrawState) -> Arc<DrawState> {
        let mut state = self.state.clone();
        self.dynamic.iter().for_each(|&part| Arc::make_mut(&mut state).take(part, set));
        state
    }
}
