//! wavejit for Rust programs: compiles SPIR-V shaders, caches the code and runs it.
//!
//! ```no_run
//! use wavejit_runtime::{Config, Module, Request, Runtime, Target};
//!
//! let runtime = Runtime::new(Config::default().with_environment()?);
//! let module = Module::new(std::fs::read("shader.spv")?);
//! let binary = runtime.compile(Request::new(module, Target::Gfx1100))?;
//! println!("{} bytes of code", binary.metadata().code_bytes);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![cfg_attr(not(test), warn(clippy::print_stdout, clippy::print_stderr))]

mod binary;
mod cache;
mod codec;
mod compilers;
mod config;
mod counters;
mod engine;
mod error;
#[doc(hidden)]
pub mod fossilize;
#[doc(hidden)]
pub mod guest;
mod host;
mod link;
mod pool;
mod portable;
mod request;
mod runtime;
pub mod vulkan;

pub use binary::Binary;
pub use config::{Config, Logger};
pub use counters::Counters;
pub use error::{Error, ErrorKind, Result};
pub use guest::Allocator;
pub use host::{Grid, ShaderThread, can_run, find_target};
pub use link::Interface;
pub use pool::{Callback, Job, Priority};
pub use request::{Key, Module, Request};
pub use runtime::{Listing, Runtime};
pub use wavejit_compiler::host as host_abi;
pub use wavejit_compiler::{
    Features, FloatControls, IDENTITY, Layout, Metadata, Options, PassSet, Register, Robustness, SpecValue, Stage,
    Statistics, Target, layout, reflection,
};

/// What modules for the target may declare.
pub fn features(target: Target) -> Features {
    wavejit_compiler::Compiler::features(target)
}

/// What wavejit's own C ABI, tools and fuzzers need besides. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::cache::format::{entry, pack, record};
    pub use crate::cache::maintain::{self, catalog};
    pub use crate::config::parse_size;
    pub use crate::portable::{decode_request, encode_request};
    pub use crate::request::Borrowed;
    pub use wavejit_compiler::spirv::limits;
    pub use wavejit_compiler::{Compiler, Dump, Observer};
}
