//! Why a call failed.

use std::{fmt, io};
use wavejit_compiler as compiler;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The module is not valid SPIR-V.
    InvalidModule,
    /// An argument is wrong, or contradicts the module.
    InvalidArgument,
    /// Valid, but not implemented; another compiler may take it.
    Unsupported,
    /// Past one of the documented limits.
    LimitExceeded,
    /// A fault in wavejit.
    Internal,
    /// No cache has the binary, and the call may not or cannot compile it.
    NotFound,
    Cancelled,
    /// The queue is full.
    Busy,
    /// Stored data is damaged, or comes from another compiler.
    BadData,
    /// The operating system refused.
    System,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn system(subject: impl fmt::Display, cause: io::Error) -> Self {
        Self::new(ErrorKind::System, format!("{subject}: {cause}"))
    }
}

impl From<compiler::Error> for Error {
    fn from(error: compiler::Error) -> Self {
        let kind = match error.kind {
            compiler::ErrorKind::InvalidModule => ErrorKind::InvalidModule,
            compiler::ErrorKind::InvalidRequest => ErrorKind::InvalidArgument,
            compiler::ErrorKind::Unsupported => ErrorKind::Unsupported,
            compiler::ErrorKind::LimitExceeded => ErrorKind::LimitExceeded,
            compiler::ErrorKind::OutOfMemory => ErrorKind::System,
            compiler::ErrorKind::Internal => ErrorKind::Internal,
        };
        Self::new(kind, error.to_string())
    }
}
