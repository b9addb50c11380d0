//! Variables, pointers and accesses.

pub mod access;
pub mod atomic;
pub mod bindings;
pub mod forwarding;
pub mod pointer;
pub mod usage;
pub mod variables;
