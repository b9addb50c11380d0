//! The simulator against outside witnesses: kernels that clang compiles, and assembly that LLVM encodes.

mod assembly;
mod checks;
mod compiled;
mod fragment;
mod host;
mod images;
mod matrices;
mod scalar_loads;
mod stages;
mod tools;
mod values;
mod vertex;
