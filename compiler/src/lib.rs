//! The wavejit compiler: SPIR-V in, machine code out. It does no I/O and starts no threads.
//!
//! Each module below uses only those before it.
//!
//! This crate's API serves the other wavejit crates and is not stable; embed `wavejit-runtime`.
#![forbid(unsafe_code)]
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod support;

mod abi;

pub mod ir;

pub mod analysis;

pub mod machine;

pub mod spirv;

pub mod passes;

mod codegen;

mod backend;

mod pipeline;

pub use abi::*;
pub use backend::{Levels, RoutineKey, connect, join, joined_bytes, likely_part, serves};
pub use pipeline::Compiler;

/// A hash of this crate's sources: compilers with the same identity produce the same code.
pub const IDENTITY: [u8; 32] = *include_bytes!(concat!(env!("OUT_DIR"), "/identity"));
