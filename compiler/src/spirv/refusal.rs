//! Making errors, out of the way of the code that succeeds.

use crate::{Error, ErrorKind};
use std::fmt::{Debug, Display};

/// The error is boxed so that results come back in registers.
pub(super) type Result<T> = std::result::Result<T, Box<Error>>;

#[cold]
#[inline(never)]
pub(super) fn refuse(kind: ErrorKind, message: impl Display) -> Box<Error> {
    Box::new(Error::new(kind, message.to_string()))
}

#[cold]
pub(super) fn invalid(message: impl Display) -> Box<Error> {
    refuse(ErrorKind::InvalidModule, message)
}

#[cold]
pub(super) fn unsupported(what: impl Display) -> Box<Error> {
    refuse(ErrorKind::Unsupported, format_args!("{what} is not supported"))
}

/// Refuses an enumerant by its name, or by its number if SPIR-V has no name for it.
#[cold]
pub(super) fn unsupported_enumerant(kind: &str, name: Option<impl Debug>, number: u32) -> Box<Error> {
    match name {
        Some(name) => unsupported(format_args!("{kind} {name:?}")),
        None => unsupported(format_args!("unknown {kind} {number}")),
    }
}

#[cold]
pub(super) fn exceeded(what: &str, limit: u32) -> Box<Error> {
    refuse(ErrorKind::LimitExceeded, format_args!("more than {limit} {what}"))
}

#[inline]
pub(super) fn ensure(condition: bool, otherwise: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid(otherwise)) }
}

/// Adds the name and offset of the instruction at `word`.
#[cold]
pub(super) fn locate(mut error: Error, words: &[u32], word: u32) -> Error {
    if let Some(op) = words.get(word as usize).and_then(|first| ::spirv::Op::from_u32(first & 0xffff)) {
        error.message = format!("Op{op:?}: {}", error.message);
    }
    error.at(word)
}
