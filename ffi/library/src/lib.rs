//! The libraries for C programs. They are a crate of their own because only they may choose the allocator: a Rust
//! program that links `wavejit-ffi` can have its own.

#[global_allocator]
static ALLOCATOR: ffi::guest::Allocator = ffi::guest::Allocator;
