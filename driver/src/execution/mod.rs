//! Recording commands, and running them. Recording resolves every handle and checks every bound, so running is simple.

mod bindings;
pub mod command;
mod command_buffer;
mod draw;
mod executor;
mod recorder;
pub mod rendering;
mod scheduler;
#[allow(unsafe_code)]
mod simulator;
pub mod transfer;

pub use command::{Command, Groups};
pub use command_buffer::CommandBuffer;
pub use executor::Executor;
pub use recorder::Recorder;
pub use scheduler::{Batch, FOREVER, Scheduler};
