//! What an embedder can see: requests, and the binaries that answer them.

mod binary;
pub mod descriptor;
mod error;
mod features;
pub mod format;
pub mod host;
pub mod layout;
mod observer;
mod options;
pub mod reflection;
mod request;
pub mod state;
mod target;

pub use binary::*;
pub use error::{Error, ErrorKind, Result};
pub use features::{Features, FloatControls};
pub use layout::Layout;
pub use observer::{Dump, Observer};
pub use options::{OptionalPass, Options, PassSet, RegisterLimits, Robustness, SubgroupRules};
pub use request::{GraphicsRequest, Request, SpecValue, Stage};
pub use state::State;
pub use target::Target;
