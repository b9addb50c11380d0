//! The quick checks. The examples run the same ones at length.

/// Makes a test of `check(target)` for each target. AVX-512 code is emulated on a CPU that lacks it.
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
            fn avx512_native_or_emulated() {
                super::$check(Target::Avx512);
            }
        }
    )+};
}

mod accesses;
mod amd_rules;
mod arguments;
mod arithmetic;
mod bad_input;
mod clock;
mod exact_bits;
mod executor;
mod front_end;
mod generator;
mod graphics;
mod host_stages;
mod images;
mod loops;
mod programs;
mod rewrites;
mod snapshots;
mod stray_indices;
mod trinary;
mod unusual_input;
mod varyings;
mod witness;
mod workgroups;
