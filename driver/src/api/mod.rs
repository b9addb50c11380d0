//! The Vulkan entry points. They turn pointers and handles into references, and call safe code.
//!
//! # Safety
//! Every function here has one contract, which is the reason for all its unsafe operations: the
//! application follows the specification's valid usage rules. So each handle is live and of its
//! stated type, each pointer that Vulkan says is read points to as many values as its count says, and
//! each output is writable. A pointer that Vulkan says is ignored may be garbage and is never read.

#![allow(unsafe_op_in_unsafe_fn, reason = "the module's one contract covers every operation")]

mod arguments;
mod buffer;
mod command;
mod debug;
mod descriptor;
mod descriptor_update;
mod device;
mod guard;
mod handle;
mod image;
mod instance;
mod loader;
mod memory;
mod owners;
mod physical;
mod pipeline;
mod query;
mod queue;
mod render_pass;
mod sync;
mod table;
mod window;
