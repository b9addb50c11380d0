//! Back ends for processors, on which a wave is one vector.

mod emulate;
mod image;
pub mod parts;
mod shape;
mod stage;
mod texel;
mod x86;

pub use image::{Levels, RoutineKey};
pub use stage::{Rows, Step};
pub use x86::X86;
