//! A Vulkan 1.3 driver on top of wavejit's C ABI. See `docs/driver.md`.
//!
//! Each folder uses only those above it, and the files beside this one:
//!
//! | folder | holds |
//! |---|---|
//! | `wj` | safe wrappers of the C ABI |
//! | `physical` | what the device says about itself |
//! | `window` | X11 and Wayland |
//! | `object` | what programs create: memory, images, descriptor sets, pipelines |
//! | `execution` | recording commands, and running them |
//! | `api` | the entry points, which turn handles and pointers into those objects |
//!
//! `unsafe` lives at the edges: the application (`api`, `chain`), the library (`wj`), device memory and the system.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod api;
#[allow(unsafe_code)]
mod chain;
mod error;
mod execution;
mod fallible;
#[allow(unsafe_code)]
mod host;
mod log;
mod object;
mod physical;
mod settings;
#[allow(unsafe_code)]
mod window;
#[allow(unsafe_code)]
mod wj;
