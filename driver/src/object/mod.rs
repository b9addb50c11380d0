//! What programs create. Nothing here knows of handles or of commands.

pub mod buffer;
pub mod descriptor;
pub mod image;
#[allow(unsafe_code)]
pub mod memory;
pub mod pipeline;
pub mod pipeline_cache;
pub mod query;
pub mod rows;
pub mod simulated;
pub mod sync;
