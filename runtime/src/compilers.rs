//! The compilers that wait for their next shader, with their buffers.
//!
//! A compiler keeps buffers as large as its hardest shader needed, which a module's size does not tell: calls are
//! inlined and loops unrolled. Time does, for filling memory takes time. So the idle compilers share a budget for their
//! longest compiles, and the rest are let go; after a long compile, growing new buffers costs little in comparison.

use crate::guest::Lock;
use std::time::{Duration, Instant};
use wavejit_compiler::Compiler;

/// A compile fills about half a megabyte in a millisecond.
const BUDGET: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct IdleCompilers(Lock<Vec<Used>>);

#[derive(Default)]
struct Used {
    compiler: Box<Compiler>,
    longest_compile: Duration,
}

impl IdleCompilers {
    /// Lends the compiler used last, whose buffers are still in the CPU's cache. It is dropped if `body` unwinds, or
    /// returns what `may_keep` refuses.
    pub fn lend<T>(&self, body: impl FnOnce(&mut Compiler) -> T, may_keep: impl FnOnce(&T) -> bool) -> T {
        let idle = self.0.lock().pop();
        let (mut used, start) = (idle.unwrap_or_default(), Instant::now());
        let result = body(&mut used.compiler);
        used.longest_compile = used.longest_compile.max(start.elapsed());
        if may_keep(&result) {
            self.keep(used);
        }
        result
    }

    fn keep(&self, used: Used) {
        let mut idle = self.0.lock();
        if idle.iter().chain([&used]).map(|used| used.longest_compile).sum::<Duration>() <= BUDGET {
            idle.push(used);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_compilers_share_one_budget() {
        let compilers = IdleCompilers::default();
        let kept = [BUDGET * 2, BUDGET / 2, BUDGET / 4, BUDGET / 2, BUDGET / 4].map(|longest_compile| {
            compilers.keep(Used { longest_compile, ..Used::default() });
            compilers.0.lock().len()
        });
        assert_eq!(kept, [0, 1, 2, 2, 3]);
    }
}
