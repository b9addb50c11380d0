//! What the back ends share.

pub mod code;
pub mod phis;
pub mod prune;
pub mod regalloc;
pub mod regions;
