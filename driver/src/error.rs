//! Every outcome other than `VK_SUCCESS`.

use ash::vk;
use std::collections::TryReserveError;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use wavejit::guest::with_default_floats;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: vk::Result,
    /// For the log. Outcomes that programs expect, such as `VK_TIMEOUT`, have none.
    pub message: Option<String>,
}

impl Error {
    #[cold]
    pub fn new(code: vk::Result, message: impl Into<String>) -> Self {
        Self { code, message: Some(message.into()) }
    }

    /// The application broke a rule of Vulkan's, and going on would corrupt its memory.
    #[cold]
    pub fn misuse(message: impl Into<String>) -> Self {
        Self::new(vk::Result::ERROR_UNKNOWN, message)
    }

    #[cold]
    pub fn unsupported(what: &str) -> Self {
        Self::new(vk::Result::ERROR_FEATURE_NOT_PRESENT, format!("this device does not support {what}"))
    }

    /// Unwinds to the nearest `catch`, without running the panic hook.
    pub fn throw(self) -> ! {
        resume_unwind(Box::new(self))
    }

    /// Puts what the error leads to in front of its message.
    pub fn within(self, context: &str) -> Self {
        Self { message: self.message.map(|cause| format!("{context}: {cause}")), ..self }
    }
}

impl From<vk::Result> for Error {
    fn from(code: vk::Result) -> Self {
        Self { code, message: None }
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY.into()
    }
}

/// Keeps `body` and the application apart: its panics become errors, and their floating-point mode does not reach it.
pub fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    with_default_floats(|| catch_unwind(AssertUnwindSafe(body))).unwrap_or_else(|payload| {
        if let Some(thrown) = payload.downcast_ref::<Error>() {
            return Err(thrown.clone());
        }
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::new(vk::Result::ERROR_UNKNOWN, format!("internal error: {}", text.unwrap_or("a panic"))))
    })
}
