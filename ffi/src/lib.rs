//! wavejit's C ABI. The comments on its items become `include/wavejit.h`, which opens with the rules for them all.
#![allow(non_camel_case_types, reason = "these are C's names")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for every function")]
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod arguments;

// The header has this order, which the blank lines keep rustfmt from sorting.
mod status;

mod library;

mod runtime;

mod request;

mod reflect;

mod layout;

mod derive;

mod graphics;

mod compile;

mod job;

mod binary;

mod link;

mod dispatch;

mod shade;

mod format;

mod descriptor;

mod database;

pub use binary::*;
pub use compile::*;
pub use database::*;
pub use derive::*;
pub use descriptor::*;
pub use dispatch::*;
pub use format::*;
pub use graphics::*;
pub use job::*;
pub use layout::*;
pub use library::*;
pub use link::*;
pub use reflect::*;
pub use request::*;
pub use runtime::*;
pub use shade::*;
pub use status::*;

/// For Rust code in the same library, which is a guest in the same way.
#[doc(hidden)]
pub use wavejit_runtime::guest;
