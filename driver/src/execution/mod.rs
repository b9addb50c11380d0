//! Recording commands, and running them. Recording resolves every handle and checks every bound, so running is simple.

mod command;
mod executor;
mod recorder;
mod scheduler;
#[allow(unsafe_code)]
mod simulator;
pub mod transfer;

pub use command::{Command, Groups};
pub use executor::Executor;
pub use recorder::{CommandBuffer, Recorder};
pub use scheduler::{Batch, FOREVER, Scheduler};
