//! The floating-point mode that Rust assumes. Hosts flush denormals, round otherwise, and trap.

use std::hint::black_box;

/// Runs `body` rounding to nearest, keeping denormals and trapping nothing. The caller's mode and its exception
/// flags come back afterwards, after a panic too.
#[inline]
pub fn with_default_floats<T>(body: impl FnOnce() -> T) -> T {
    let _callers = mode::Saved::and_reset();
    // The optimizer knows of no modes, and would move arithmetic across the switch if it saw through this.
    black_box(black_box(body)())
}

#[cfg(target_arch = "x86_64")]
mod mode {
    use std::arch::asm;

    const DEFAULT: u32 = 0x1f80;
    pub const EXCEPTION_FLAGS: u32 = 0x3f;

    pub struct Saved(u32);

    impl Saved {
        #[inline]
        pub fn and_reset() -> Self {
            let saved = read();
            if saved & !EXCEPTION_FLAGS != DEFAULT {
                write(DEFAULT);
            }
            Self(saved)
        }
    }

    impl Drop for Saved {
        #[inline]
        fn drop(&mut self) {
            if read() != self.0 {
                write(self.0);
            }
        }
    }

    #[inline]
    pub fn read() -> u32 {
        let mut mxcsr = 0;
        // SAFETY: it writes these four bytes alone.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut mxcsr, options(nostack, preserves_flags)) };
        mxcsr
    }

    #[inline]
    pub fn write(mxcsr: u32) {
        // SAFETY: the value is Rust's default, or one that this thread had before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &mxcsr, options(nostack)) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod mode {
    use std::ptr;

    /// Room for any system's `fenv_t`.
    pub struct Saved([u64; 8]);

    const FE_DFL_ENV: *const [u64; 8] = ptr::without_provenance(usize::MAX);

    unsafe extern "C" {
        fn fegetenv(environment: *mut [u64; 8]) -> i32;
        fn fesetenv(environment: *const [u64; 8]) -> i32;
    }

    impl Saved {
        pub fn and_reset() -> Self {
            let mut saved = [0; 8];
            // SAFETY: there is room, and the default is the mode that Rust assumes.
            unsafe {
                fegetenv(&mut saved);
                fesetenv(FE_DFL_ENV);
            }
            Self(saved)
        }
    }

    impl Drop for Saved {
        fn drop(&mut self) {
            // SAFETY: this thread had that environment before.
            unsafe { fesetenv(&self.0) };
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::guest::contain_panic;

    #[test]
    fn the_callers_mode_neither_acts_nor_changes() {
        const FLUSHING_TOWARD_ZERO_AND_TRAPPING: u32 = 0xe040;
        let usual = mode::read();
        mode::write(FLUSHING_TOWARD_ZERO_AND_TRAPPING);
        let results = with_default_floats(|| [1.0 / black_box(3f32), black_box(1e-30) * 1e-10, 1.0 / black_box(0.0)]);
        let panicked = contain_panic::<()>(|| with_default_floats(|| panic!("on purpose"))).is_err();
        let after = mode::read();
        mode::write(usual);
        assert_eq!(results.map(f32::to_bits), [0x3eaa_aaab, 0x0001_16c2, 0x7f80_0000]);
        assert_eq!((after, panicked), (FLUSHING_TOWARD_ZERO_AND_TRAPPING, true));
    }
}
