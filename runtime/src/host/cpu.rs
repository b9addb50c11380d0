//! Which targets this CPU can run.

use crate::{Error, Result, Target};

/// The target of that name. `host` is the best that this CPU can run.
pub fn find_target(name: &str) -> Result<Target> {
    if name == "host" {
        let best = [Target::Avx512, Target::Avx2].into_iter().find(|&target| can_run(target));
        return best.ok_or_else(|| Error::unsupported("no host target: this CPU lacks AVX2 (x86-64-v3)"));
    }
    Target::ALL.iter().copied().find(|target| target.name() == name).ok_or_else(|| {
        let known = Target::ALL.iter().map(|target| target.name()).collect::<Vec<_>>().join(", ");
        Error::invalid(format!("'{name}' is not a target; those are host, {known}"))
    })
}

/// Whether code for the target can be dispatched here: `avx2` needs x86-64-v3, and `avx512` needs x86-64-v4.
#[cfg(target_arch = "x86_64")]
pub fn can_run(target: Target) -> bool {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    match target {
        Target::Avx2 => has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "popcnt"),
        Target::Avx512 => can_run(Target::Avx2) && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
        _ => false,
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn can_run(_: Target) -> bool {
    false
}
