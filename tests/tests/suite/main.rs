//! The quick checks. The examples run the same ones at length.

/// Makes a test of `check(target)` for each target. AVX-512 runs only when asked for, on a CPU that has it.
macro_rules! on_every_target {
    ($($check:ident),+) => {$(
        mod $check {
            use wavejit_compiler::Target;

            #[test]
            fn gfx1100() {
                super::$check(Target::Gfx1100);
            }

            #[test]
            fn gfx1100_wave64() {
                super::$check(Target::Gfx1100Wave64);
            }

            #[test]
            fn avx2() {
                super::$check(Target::Avx2);
            }

            #[test]
            #[ignore = "needs a CPU with AVX-512: run with --include-ignored"]
            fn avx512() {
                super::$check(Target::Avx512);
            }
        }
    )+};
}

mod arguments;
mod arithmetic;
mod bad_input;
mod generator;
mod programs;
mod witness;
mod workgroups;
