//! What depends on the processor. None of it changes a result.

/// Runs `work`, which must inline, as code for AVX2 and BMI where the processor has them. That takes a third fewer
/// instructions.
#[inline(always)]
#[allow(unsafe_code, reason = "the features are found at run time")]
pub fn with_best_instructions<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has those features.
        return unsafe { with_avx2(work) };
    }
    work()
}

#[inline(always)]
pub fn prefetch<T>(_item: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(_item);
}
