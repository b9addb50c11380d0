//! Runs work in a forked process, because wrong x86-64 code can crash or spin where no test can catch it.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

const MAX_MEMORY: u64 = 4 << 30;

/// Returns the text that `work` made, or how its process died.
///
/// # Safety
/// The calling process must have only one thread.
pub unsafe fn isolated(cpu_seconds: u64, work: impl FnOnce() -> String) -> Result<String, ExitStatus> {
    let (mut reader, mut writer) = std::io::pipe().expect("a pipe");
    // SAFETY: with no other thread, no lock can be held in the child.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "cannot fork: {}", std::io::Error::last_os_error());
    if child == 0 {
        for (resource, limit) in
            [(libc::RLIMIT_CPU, cpu_seconds), (libc::RLIMIT_DATA, MAX_MEMORY), (libc::RLIMIT_CORE, 0)]
        {
            // SAFETY: the pointer is to a live value.
            unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) };
        }
        let text = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let sent = text.is_ok_and(|text| writer.write_all(text.as_bytes()).is_ok());
        // SAFETY: ends the child without running the parent's exit handlers.
        unsafe { libc::_exit((!sent).into()) };
    }
    drop(writer);
    let (mut text, mut status) = (String::new(), 0);
    reader.read_to_string(&mut text).expect("the child's text");
    // SAFETY: the pointer is to a live value.
    unsafe { libc::waitpid(child, &mut status, 0) };
    if status == 0 { Ok(text) } else { Err(ExitStatus::from_raw(status)) }
}
