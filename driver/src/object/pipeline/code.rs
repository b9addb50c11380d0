//! A pipeline's compiled stages.

use super::simulated::Simulated;
use crate::error::Result;
use crate::wj::{Binary, Target};
use ash::vk::ShaderStageFlags as Stages;
use std::sync::{Arc, OnceLock};
use wavejit_sim::Chip;

pub struct Code {
    /// The compute or vertex stage, or a library's only one.
    pub first: Arc<Binary>,
    pub fragment: Option<Binary>,
    /// `None` for native code. Decoding waits for the first use, so that it is no part of a compile.
    simulated: Option<(Chip, OnceLock<Result<Simulated>>)>,
}

impl Code {
    pub fn new(first: Arc<Binary>, target: Target) -> Result<Arc<Self>> {
        let fragment = if first.stage()? == Stages::VERTEX { first.fragment_stage()? } else { None };
        Ok(Self::of_stages(first, fragment, target))
    }

    pub fn of_link(linked: Binary, target: Target) -> Result<Arc<Self>> {
        let fragment = linked.fragment_stage()?;
        Ok(Self::of_stages(linked.into(), fragment, target))
    }

    fn of_stages(first: Arc<Binary>, fragment: Option<Binary>, target: Target) -> Arc<Self> {
        Arc::new(Self { first, fragment, simulated: target.chip.map(|chip| (chip, OnceLock::new())) })
    }

    pub fn stages(&self) -> impl Iterator<Item = &Binary> {
        [&*self.first].into_iter().chain(&self.fragment)
    }

    pub fn is_simulated(&self) -> bool {
        self.simulated.is_some()
    }

    pub fn simulated(&self) -> Result<Option<&Simulated>> {
        let decode = |chip: Chip| match self.first.stage()? {
            Stages::COMPUTE => Simulated::compute(chip, &self.first),
            _ => Simulated::graphics(chip, &self.first, self.fragment.as_ref()),
        };
        let decoded = self.simulated.as_ref().map(|(chip, decoded)| decoded.get_or_init(|| decode(*chip)).as_ref());
        decoded.transpose().map_err(Clone::clone)
    }
}
