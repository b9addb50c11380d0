//! Descriptor sets, and the layouts of sets and pipelines.

mod layout;
mod set;

pub use layout::{BindingInfo, PipelineLayout, SetLayout};
pub use set::{Set, Slot};
