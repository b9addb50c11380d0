//! Containers, which know nothing of shaders.

mod bits;
mod id_map;
mod list;

pub use bits::{BitSet, members};
pub use id_map::{Id, IdMap};
pub use list::{List, OutOfMemory, catch_out_of_memory};
