//! The manners of a guest in someone else's process: it depends on none of the host's state, and disturbs none.
//!
//! No thread-local here or elsewhere in the library has a destructor: one would outlive `dlclose`, and glibc aborts
//! when it lacks the memory to register it.

mod allocator;
mod environment;
mod floats;
mod fork;
pub mod memory;
mod panics;
mod threads;

pub use allocator::Allocator;
pub use environment::variable;
pub use floats::with_default_floats;
#[cfg(test)]
pub use fork::succeeds_in_a_fork;
pub use fork::{Lock, Locked, Section, generation, watch_forks};
pub use panics::{contain_panic, unwind_with};
pub use threads::{ThreadId, Worker, cores};
