//! Containers, which know nothing of shaders.

mod list;

pub use list::{List, OutOfMemory, catch_out_of_memory};
