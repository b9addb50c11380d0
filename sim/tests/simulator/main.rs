//! The simulator against outside witnesses: kernels that clang compiles, and assembly that LLVM encodes.

mod assembly;
mod checks;
mod compiled;
mod images;
mod tools;
mod values;
