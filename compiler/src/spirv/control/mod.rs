//! Blocks, branches and calls, which become regions.

pub mod calls;
pub mod dispatch_loop;
pub mod phis;
pub mod structurize;
pub mod walk;
