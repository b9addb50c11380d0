//! Passes that decide which lanes run each instruction.

pub mod annotate;
pub mod merge_exits;
pub mod waterfall;
pub mod whole_quads;
