//! The environment variables that the driver reads.

use crate::host;

pub fn target() -> String {
    host::variable(c"WAVEJIT_TARGET").unwrap_or_else(|| "host".into())
}

pub fn logs_to_stderr() -> bool {
    host::variable(c"WAVEJIT_LOG").is_some_and(|value| value != "0")
}

pub fn claims_graphics() -> bool {
    host::variable(c"WAVEJIT_CLAIM_GRAPHICS").is_some_and(|value| value != "0")
}
