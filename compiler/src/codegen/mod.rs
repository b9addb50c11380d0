//! What the back ends share.

pub mod phis;
pub mod prune;
pub mod regions;
