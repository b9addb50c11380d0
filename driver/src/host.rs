//! What the driver asks of the operating system.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::thread::{self, JoinHandle};
use std::{io, ptr};

/// Nanoseconds of `CLOCK_MONOTONIC`, which is also the device's clock.
pub fn timestamp() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable, and Linux always has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

pub fn memory_bytes() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// `None` if it is unset or empty, and in a set-id process, whose environment comes from a less trusted user.
pub fn variable(name: &CStr) -> Option<String> {
    unsafe extern "C" {
        fn secure_getenv(name: *const c_char) -> *const c_char;
    }
    // SAFETY: the name is a C string, and so is a value, which is copied at once.
    let value = unsafe { secure_getenv(name.as_ptr()).as_ref().map(|first| CStr::from_ptr(first).to_string_lossy()) };
    value.filter(|value| !value.is_empty()).map(String::from)
}

/// Starts a thread that takes no signal but its own faults.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let (mut blocked, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initializes `blocked` before it is read. A new thread inherits the mask.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), previous.as_mut_ptr());
    }
    let thread = thread::Builder::new().name(name.into()).spawn(body);
    // SAFETY: the call above initialized `previous`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    thread
}

/// While this lives, the thread rounds to nearest, keeps denormals and traps nothing, whatever its owner chose.
pub struct DefaultFloatMode {
    previous: u32,
}

impl DefaultFloatMode {
    const MXCSR: u32 = 0x1f80;

    #[inline]
    pub fn enter() -> Self {
        Self { previous: swap_mxcsr(Self::MXCSR) }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        swap_mxcsr(self.previous);
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn swap_mxcsr(wanted: u32) -> u32 {
    let mut previous = 0_u32;
    // SAFETY: both pointers come from references, and `wanted` is the default or was read from the register.
    unsafe {
        std::arch::asm!("stmxcsr [{}]", in(reg) &mut previous, options(nostack, preserves_flags));
        if previous != wanted {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &wanted, options(nostack));
        }
    }
    previous
}

#[cfg(not(target_arch = "x86_64"))]
fn swap_mxcsr(wanted: u32) -> u32 {
    wanted
}
