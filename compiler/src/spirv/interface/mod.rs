//! What a shader is given by the pipeline, and what it hands on.

mod built_ins;
mod cells;
mod inputs;
mod interpolation;
mod kills;
mod outputs;

use crate::Stage;
use crate::ir::Value;
use crate::spirv::Translator;
use crate::spirv::refusal::{Result, invalid};
use crate::support::List;

#[derive(Default)]
pub struct Interface {
    /// The scalars of the variables that are laid out so far.
    cells: List<cells::Cell>,
    slopes: Option<interpolation::Slopes>,
    killed: Option<kills::Killed>,
}

impl Interface {
    pub fn clear(&mut self) {
        self.cells.clear();
        (self.slopes, self.killed) = (None, None);
    }
}

impl Translator<'_> {
    /// Emits what comes before the entry point's own code, and opens the region that its returns leave.
    pub fn enter_stage(&mut self) -> Result<Value> {
        if self.out.info.stage == Stage::Compute {
            return Ok(Value::ROOT);
        }
        if self.out.info.stage == Stage::Fragment {
            self.settle_sample_shading()?;
            self.measure_slopes();
            self.prepare_kills()?;
        }
        Ok(self.out.open_block())
    }

    pub fn leave_stage(&mut self) -> Result<()> {
        if self.out.info.stage == Stage::Compute {
            return Ok(());
        }
        self.out.close();
        if self.out.is_reachable() { self.store_outputs() } else { Ok(()) }
    }

    /// Refuses what only a shader of another stage may use.
    pub fn require_stage(&self, stage: Stage, what: impl std::fmt::Display) -> Result<()> {
        if self.out.info.stage == stage {
            return Ok(());
        }
        Err(invalid(format_args!(
            "{what} belongs in a {} shader, and this is a {} shader",
            stage.name(),
            self.out.info.stage.name()
        )))
    }
}
