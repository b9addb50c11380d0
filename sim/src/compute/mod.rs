//! The compute stage.

mod dispatch;
mod program;

pub use dispatch::{Dispatch, run};
pub use program::{Program, ProgramInfo};
