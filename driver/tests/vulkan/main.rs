//! The driver as programs see it: through the system's Vulkan loader.

#![allow(clippy::undocumented_unsafe_blocks, reason = "every Vulkan call is unsafe, and each test is a valid program")]

mod conversions;
mod descriptors;
mod device;
mod dispatch;
mod draws;
mod feedback;
mod guest;
mod harness;
mod images;
mod interpolation;
mod libraries;
mod passes;
mod pipelines;
mod sync;
mod tools;
mod transfers;
mod windows;
