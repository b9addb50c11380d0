//! The environment variables that the driver reads. A set-id process sees none of them.

use wavejit::guest;

pub fn target() -> String {
    variable("WAVEJIT_TARGET").unwrap_or_else(|| "host".into())
}

pub fn logs_to_stderr() -> bool {
    variable("WAVEJIT_LOG").is_some_and(|value| value != "0")
}

fn variable(name: &str) -> Option<String> {
    guest::variable(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
