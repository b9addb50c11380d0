//! Our threads. They are plain pthreads, since `std::thread` reads a variable and aborts when memory is short.

use super::{contain_panic, generation, memory, with_default_floats};
use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::{io, ptr, thread};

const STACK_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(libc::pthread_t);

impl ThreadId {
    pub fn current() -> Self {
        // SAFETY: `pthread_self` has no preconditions.
        Self(unsafe { libc::pthread_self() })
    }
}

pub struct Worker {
    thread: ThreadId,
    generation: u32,
}

struct Start {
    name: CString,
    body: Box<dyn FnOnce() + Send>,
}

impl Worker {
    /// The thread takes no signal but its own faults, and has the default floating-point mode.
    pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        // glibc aborts if a thread cannot get a loaded library's thread-locals, so the stack must not take the last.
        if !memory::is_available(2 * STACK_BYTES) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let start = Box::into_raw(Box::new(Start { name: CString::new(name)?, body: Box::new(body) }));
        let (mut thread, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each object is initialized before it is read. The thread takes `start` over if it starts.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK_BYTES);
            let error =
                without_signals(|| libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), run, start.cast()));
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            if error != 0 {
                drop(Box::from_raw(start));
                return Err(io::Error::from_raw_os_error(error));
            }
            Ok(Self { thread: ThreadId(thread.assume_init()), generation: generation() })
        }
    }
}

/// Waits for the thread to end, unless it is this one or a fork left it behind.
impl Drop for Worker {
    fn drop(&mut self) {
        if self.generation != generation() {
            return;
        }
        // SAFETY: the thread is of this process, and was neither joined nor detached before.
        unsafe {
            if self.thread == ThreadId::current() {
                libc::pthread_detach(self.thread.0);
            } else {
                libc::pthread_join(self.thread.0, ptr::null_mut());
            }
        }
    }
}

extern "C" fn run(start: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` gave this box to this thread alone.
    let Start { name, body } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    // SAFETY: the name is a C string. One that is too long is refused, which does no harm.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
    // Nobody is there to hear of a panic.
    let _ = contain_panic(|| {
        with_default_floats(body);
        Ok(())
    });
    ptr::null_mut()
}

/// A thread that starts meanwhile inherits the mask.
fn without_signals<T>(body: impl FnOnce() -> T) -> T {
    let (mut blocked, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initializes `blocked` before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), previous.as_mut_ptr());
    }
    let result = body();
    // SAFETY: the call above initialized `previous`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    result
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
