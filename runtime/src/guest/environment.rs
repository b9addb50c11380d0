//! Whose word the environment is.

use std::env;
use std::ffi::OsString;

/// An environment variable, unless the process is set-id or has gained capabilities: its environment then belongs to
/// a less trusted user, and could name a cache whose code we would run.
pub fn variable(name: &str) -> Option<OsString> {
    // SAFETY: `getauxval` has no preconditions.
    let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    if is_privileged { None } else { env::var_os(name) }
}
