//! The order of instructions: `sink` and `loads` choose it before selection, and `interleave` after.

mod banks;
mod interleave;
mod loads;
mod sink;

pub use interleave::Interleaver;
pub use loads::Schedule;
