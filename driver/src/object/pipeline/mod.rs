//! Pipelines.

mod cache;
mod creation;
mod finished;
pub mod simulated;

pub use cache::PipelineCache;
pub use creation::{Created, Creation};
pub use finished::{Attribute, Graphics, Pipeline};
