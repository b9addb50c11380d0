//! wavejit's C ABI. The comments on its items become `include/wavejit.h`, which opens with the rules for them all.
#![allow(non_camel_case_types, reason = "these are C's names")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for every function")]
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod arguments;
mod binary;
mod compile;
mod descriptor;
mod dispatch;
mod job;
mod layout;
mod library;
mod request;
mod runtime;
mod status;

pub use binary::*;
pub use compile::*;
pub use descriptor::*;
pub use dispatch::*;
pub use job::*;
pub use layout::*;
pub use library::*;
pub use request::*;
pub use runtime::*;
pub use status::*;
