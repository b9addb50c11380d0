//! Back ends for processors, on which a wave is one vector.

mod emulate;
mod shape;
mod x86;

pub use x86::X86;
