//! Why a compile was refused.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The module is not valid SPIR-V.
    InvalidModule,
    /// The request contradicts itself or the module: an unknown entry point, a missing binding.
    InvalidRequest,
    /// Valid, but not implemented; another compiler may take it.
    Unsupported,
    /// Past one of the documented limits.
    LimitExceeded,
    /// The system refused memory. The same request may succeed later.
    OutOfMemory,
    /// A fault in the compiler, caught by one of its own checks.
    Internal,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The offset of the SPIR-V instruction at fault, in words.
    pub word: Option<u32>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), word: None }
    }

    /// Names the instruction at fault, unless a more precise one is known.
    pub fn at(mut self, word: u32) -> Self {
        self.word.get_or_insert(word);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.word.map_or(Ok(()), |word| write!(f, " (at word {word})"))
    }
}
