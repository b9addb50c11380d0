//! What depends on the processor. None of it changes a result.

/// Runs some code, all of which must inline, with a token for AVX2 where the processor has it.
macro_rules! with_best_instructions {
    ($simd:pat => $work:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let level = fearless_simd::Level::new();
        #[cfg(target_arch = "x86_64")]
        let result = match (level.as_avx2(), level.as_sse2()) {
            (Some(avx2), _) => $crate::cpu::run(avx2, #[inline(always)] |$simd| $work),
            (_, sse2) => $crate::cpu::run(sse2.expect("x86-64 has it"), #[inline(always)] |$simd| $work),
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work);
        result
    }};
}
pub(crate) use with_best_instructions;

#[inline(always)]
pub fn run<S: fearless_simd::Simd, R>(simd: S, work: impl FnOnce(S) -> R) -> R {
    simd.vectorize(
        #[inline(always)]
        || work(simd),
    )
}

#[inline(always)]
pub fn prefetch<T>(_item: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(_item);
}
