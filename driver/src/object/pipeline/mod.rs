//! Pipelines.

mod cache;
mod code;
mod compile;
mod finished;
mod graphics;
mod recipe;
pub mod simulated;

pub use cache::PipelineCache;
pub use code::Code;
pub use compile::Compile;
pub use finished::Pipeline;
pub use graphics::Graphics;
pub use recipe::{ALL_PARTS, Formats, Recipe};
