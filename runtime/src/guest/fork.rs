//! Surviving the host's forks: no child sees a lock held, or takes its parent's threads and files for its own.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;

static GENERATION: AtomicU32 = AtomicU32::new(0);
static THREADS_IN_SECTIONS: AtomicU32 = AtomicU32::new(0);
static FORKS_WAITING: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static SECTION_DEPTH: Cell<u32> = const { Cell::new(0) };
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
pub struct Lock<T>(Mutex<T>);

pub struct Locked<'a, T> {
    value: MutexGuard<'a, T>,
    _section: Section,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> Locked<'_, T> {
        let _section = Section::enter();
        Locked { value: self.0.lock().unwrap_or_else(PoisonError::into_inner), _section }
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

/// Whether `body` returns true in a forked child, and soon.
#[cfg(test)]
pub fn succeeds_in_a_fork(body: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child runs only `body`, and never returns into the test harness.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(!std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or(false)));
        }
        libc::waitpid(child, &mut status, 0);
        status == 0
    }
}
