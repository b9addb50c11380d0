//! The wavejit compiler: SPIR-V in, machine code out. It does no I/O and starts no threads.
//!
//! This crate's API serves the other wavejit crates and is not stable; embed `wavejit-runtime`.
#![forbid(unsafe_code)]
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod analysis;
mod binary;
mod codegen;
pub mod emulate;
mod error;
pub mod format;
pub mod ir;
pub mod layout;
pub mod machine;
pub mod passes;
mod pipeline;
pub mod regalloc;
mod request;
pub mod spirv;
pub mod state;
pub mod support;
mod target;

pub use binary::{Binary, Metadata, Register, Statistics};
pub use error::{Error, ErrorKind, Result};
pub use layout::Layout;
pub use pipeline::{Compiler, Dump, Observer};
pub use request::{
    GraphicsRequest, Options, PassSet, RegisterLimits, Request, Robustness, SpecValue, Stage, SubgroupRules, Switch,
    Target,
};
pub use state::State;

/// A hash of this crate's sources: compilers with the same identity produce the same code.
pub const IDENTITY: [u8; 32] = *include_bytes!(concat!(env!("OUT_DIR"), "/identity"));
