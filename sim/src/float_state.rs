//! Keeps the caller's floating-point state out of the results.

/// Runs `body` rounding to nearest, with denormals and without traps, and then gives the thread its own state back.
#[cfg(target_arch = "x86_64")]
pub fn with_default_floats<R>(body: impl FnOnce() -> R) -> R {
    use std::arch::asm;

    const DEFAULT_MXCSR: u32 = 0x1f80;

    struct Restore(u32);

    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: this is the state that the thread came with.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack)) };
        }
    }

    /// A call keeps the compiler from moving arithmetic across the changes of state.
    #[inline(never)]
    fn call<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    let mut saved = Restore(0);
    // SAFETY: both operands are valid, and the new state is the one that Rust assumes.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut saved.0, in(reg) &DEFAULT_MXCSR, options(nostack)) };
    call(body)
}

#[cfg(not(target_arch = "x86_64"))]
compile_error!("the simulator needs to know how to set this machine's floating-point state");
