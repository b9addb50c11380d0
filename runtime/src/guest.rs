//! The manners of a guest in someone else's process: surviving its forks, leaving its signals to its own threads,
//! and keeping our panics to ourselves.

use crate::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::os::unix::thread::JoinHandleExt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::{io, ptr};

static GENERATION: AtomicU32 = AtomicU32::new(0);
static THREADS_IN_SECTIONS: AtomicU32 = AtomicU32::new(0);
static FORKS_WAITING: AtomicU32 = AtomicU32::new(0);

// These have no destructors, which would outlive `dlclose`.
thread_local! {
    static SECTION_DEPTH: Cell<u32> = const { Cell::new(0) };
    static CONTAINING_PANICS: Cell<bool> = const { Cell::new(false) };
}

/// Must come before the first `Section`.
pub fn watch_forks() {
    static REGISTERED: Once = Once::new();
    // SAFETY: the handlers touch only atomics and a plain thread-local, and libc drops them at `dlclose`.
    REGISTERED.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork_in_parent), Some(after_fork_in_child));
    });
}

/// Differs between a forked child and its parent. Threads and locked files of another generation are not ours.
pub fn generation() -> u32 {
    GENERATION.load(SeqCst)
}

extern "C" fn before_fork() {
    FORKS_WAITING.fetch_add(1, SeqCst);
    while THREADS_IN_SECTIONS.load(SeqCst) > u32::from(SECTION_DEPTH.get() > 0) {
        thread::yield_now();
    }
}

extern "C" fn after_fork_in_parent() {
    FORKS_WAITING.fetch_sub(1, SeqCst);
}

extern "C" fn after_fork_in_child() {
    GENERATION.fetch_add(1, SeqCst);
    THREADS_IN_SECTIONS.store(u32::from(SECTION_DEPTH.get() > 0), SeqCst);
    FORKS_WAITING.store(0, SeqCst);
}

/// Makes `fork` wait, so that no child sees what is done meanwhile half finished. Keep it short.
pub struct Section(PhantomData<*const ()>);

impl Section {
    pub fn enter() -> Self {
        if SECTION_DEPTH.get() == 0 {
            THREADS_IN_SECTIONS.fetch_add(1, SeqCst);
            while FORKS_WAITING.load(SeqCst) != 0 {
                THREADS_IN_SECTIONS.fetch_sub(1, SeqCst);
                while FORKS_WAITING.load(SeqCst) != 0 {
                    thread::yield_now();
                }
                THREADS_IN_SECTIONS.fetch_add(1, SeqCst);
            }
        }
        SECTION_DEPTH.set(SECTION_DEPTH.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        if SECTION_DEPTH.replace(SECTION_DEPTH.get() - 1) == 1 {
            THREADS_IN_SECTIONS.fetch_sub(1, SeqCst);
        }
    }
}

/// A mutex that is never held, or waited for, across a fork.
#[derive(Default)]
pub struct Lock<T>(parking_lot::Mutex<T>);

pub struct Locked<'a, T> {
    value: parking_lot::MutexGuard<'a, T>,
    _section: Section,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    pub fn lock(&self) -> Locked<'_, T> {
        let _section = Section::enter();
        Locked { value: self.0.lock(), _section }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// One of our threads.
pub struct Worker {
    handle: Option<JoinHandle<()>>,
    generation: u32,
}

impl Worker {
    /// The thread takes no signal but its own faults.
    pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let (mut blocked, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: `sigfillset` initializes `blocked` before it is read. A new thread inherits the mask.
        unsafe {
            libc::sigfillset(blocked.as_mut_ptr());
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
                libc::sigdelset(blocked.as_mut_ptr(), fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), previous.as_mut_ptr());
        }
        let handle = thread::Builder::new().name(name.into()).spawn(body);
        // SAFETY: the call above initialized `previous`.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
        Ok(Self { handle: Some(handle?), generation: generation() })
    }
}

/// Waits for the thread to end, unless it is this one or a fork left it behind.
impl Drop for Worker {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        if self.generation != generation() {
            // Even detaching would touch a thread that does not exist here.
            return std::mem::forget(handle);
        }
        // SAFETY: `pthread_self` has no preconditions.
        if handle.as_pthread_t() != unsafe { libc::pthread_self() } {
            let _ = handle.join();
        }
    }
}

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Turns a panic into an error, and prints nothing. Panics elsewhere still reach the hook that was there.
pub fn contain_panic<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOKED: Once = Once::new();
    if !thread::panicking() {
        HOOKED.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !CONTAINING_PANICS.get() {
                    previous(panic);
                }
            }));
        });
    }
    let outer = CONTAINING_PANICS.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    CONTAINING_PANICS.set(outer);
    result.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::new(ErrorKind::Internal, format!("internal error: {}", text.unwrap_or("a panic"))))
    })
}

/// Whether `body` returns true in a forked child, and soon.
#[cfg(test)]
pub fn succeeds_in_a_fork(body: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child runs only `body`, and never returns into the test harness.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(!panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or(false)));
        }
        libc::waitpid(child, &mut status, 0);
        status == 0
    }
}
