//! A compute-only Vulkan 1.3 driver on top of wavejit's C ABI. See `docs/driver.md`.
//!
//! `unsafe` lives at four edges: `api` and `handle` face the application, `wj` faces the library,
//! `memory` and `simulator` touch device memory, and `host` asks the system. The rest is safe code.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod api;
mod buffer;
mod command;
mod descriptor;
mod device;
mod error;
#[allow(unsafe_code)]
mod handle;
#[allow(unsafe_code)]
mod host;
mod image;
mod instance;
mod log;
#[allow(unsafe_code)]
mod memory;
mod physical;
mod pipeline;
mod pipeline_cache;
mod query;
mod scheduler;
#[allow(unsafe_code)]
mod simulator;
mod sync;
#[allow(unsafe_code)]
mod wj;
