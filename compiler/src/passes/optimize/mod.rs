//! Passes that make the code shorter or faster.

pub mod flatten;
pub mod hoist;
pub mod loop_select;
pub mod merge_memory;
pub mod phi_cycles;
pub mod promote;
pub mod unroll;
pub mod unswitch;
