//! Containers, which know nothing of shaders.

mod id_map;
mod list;

pub use id_map::{Id, IdMap};
pub use list::{List, OutOfMemory, catch_out_of_memory};
