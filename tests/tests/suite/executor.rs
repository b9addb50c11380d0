//! The x86-64 executor itself: against this CPU on `avx2` code, and against Intel's manual on what
//! only AVX-512 has.

use wavejit_compiler::{Binary, Metadata, Statistics, Target};
use wavejit_tests::arithmetic::{conversion_cases, float_cases, integer_cases};
use wavejit_tests::executor::{self, Region};
use wavejit_tests::harness::{self, Job, Machine};
use wavejit_tests::program::{Program, Trial};
use wavejit_tests::tools;

fn assert_agrees_with_the_cpu(title: &str, job: &Job, binary: &Binary) {
    let run =
        |machine| job.execute_on(machine, binary, &harness::simulator_config(), &|addresses| job.describe(addresses));
    let emulated = run(Machine::Emulated).unwrap_or_else(|failure| panic!("{title}: {failure}"));
    assert!(emulated == run(Machine::Native).unwrap(), "{title}");
}

#[test]
fn generated_programs_run_as_on_the_cpu() {
    for seed in 0..200 {
        let trial = Trial::from_seed(seed, Target::Avx2);
        let program = Program::generate(seed, trial.wave_size());
        let job = program.job();
        assert_agrees_with_the_cpu(&format!("seed {seed}"), &job, &job.compile(trial.options_for(&program)).unwrap());
    }
}

/// Bit for bit, even where the specification allows several results.
#[test]
fn arithmetic_runs_as_on_the_cpu() {
    for case in [integer_cases(), float_cases(), conversion_cases()].iter().flatten() {
        for (title, job) in [false, true].map(|uniform| case.job(uniform)) {
            assert_agrees_with_the_cpu(&title, &job, &job.compile(harness::checked(Target::Avx2)).unwrap());
        }
    }
}

/// Runs assembly with `rdi` at the dwords 0 to 15, which `zmm1` holds too, and `k1` = 0x8005.
/// Returns what `zmm0` holds at the end; it starts as nines.
fn run(assembly: &str) -> Result<Vec<u32>, String> {
    let text = format!(
        ".intel_syntax noprefix; mov eax, 9; vpbroadcastd zmm0, eax; vmovups zmm1, [rdi]; mov eax, 0x8005; kmovw k1, eax
        {assembly}; vmovups [rdi], zmm0; ret"
    );
    let object = tools::filter("llvm-mc-22", &["-triple=x86_64", "-filetype=obj"], text.as_bytes()).unwrap();
    let bytes = tools::filter("llvm-objcopy-22", &["-O", "binary", "--only-section=.text", "-", "-"], &object).unwrap();
    let mut metadata = Metadata::new(Target::Avx512);
    (metadata.code_bytes, metadata.workspace_bytes) = (bytes.len() as u32, 64);
    let mut regions = [Region { start: 0x1000, bytes: harness::bytes(0..16), writable: true }];
    executor::run(&Binary { bytes, metadata, statistics: Statistics::default() }, 0x1000, 1, &mut regions, 100)?;
    Ok(harness::words(&regions[0].bytes))
}

#[test]
fn masks_broadcasts_and_wide_moves_follow_the_manual() {
    let masked = |[first, third, last]: [u32; 3], rest: u32| {
        let mut dwords = [rest; 16];
        (dwords[0], dwords[2], dwords[15]) = (first, third, last);
        dwords
    };
    let each = |dword: fn(u32) -> u32| std::array::from_fn(|n| dword(n as u32));
    for (assembly, expected) in [
        ("vpaddd zmm0{k1}, zmm1, zmm1", masked([0, 4, 30], 9)),
        ("vpaddd zmm0{k1}{z}, zmm1, dword ptr [rdi + 12]{1to16}", masked([3, 5, 18], 0)),
        ("vblendmps zmm0{k1}, zmm0, zmm1", masked([0, 2, 15], 9)),
        ("vmovups xmm0{k1}, xmm1", each(|n| [0, 9, 2, 9, 0][n.min(4) as usize])),
        ("vpaddq zmm0{k1}{z}, zmm1, zmm1", each(|n| if matches!(n / 2, 0 | 2) { 2 * n } else { 0 })),
        ("kandnw k2, k1, k1; vmovups zmm0{k2}, [rdi + 4096]", [9; 16]),
        ("vmovups [rdi]{k1}, zmm0; vmovups zmm0, [rdi]", each(|n| if matches!(n, 0 | 2 | 15) { 9 } else { n })),
        ("vpcmpgtd k2{k1}, zmm0, zmm1; kmovw eax, k2; vpbroadcastd zmm0, eax", [5; 16]),
        ("vpaddd zmm31, zmm0, zmm1; vpermd zmm0, zmm31, zmm1", each(|n| (n + 9) % 16)),
        (
            "vpaddd zmm2, zmm0, zmm1; vpermi2d zmm2, zmm1, zmm0; vmovups zmm0, zmm2",
            each(|n| if n < 7 { n + 9 } else { 9 }),
        ),
        ("vpaddd zmm2, zmm1, zmm1; vpermi2w ymm2, ymm1, ymm0; vmovups zmm0, zmm2", each(|n| if n < 8 { n } else { 0 })),
        ("vpshufd zmm0, zmm1, 0x1b", each(|n| n ^ 3)),
        ("vextracti32x4 xmm0, zmm1, 2", each(|n| if n < 4 { n + 8 } else { 0 })),
        ("vinserti32x8 zmm0, zmm0, ymm1, 1", each(|n| n.checked_sub(8).unwrap_or(9))),
        ("vpmovdw ymm0, zmm1", each(|n| if n < 8 { (2 * n + 1) << 16 | (2 * n) } else { 0 })),
        ("vpmovm2q zmm0, k1", each(|n| if matches!(n / 2, 0 | 2) { u32::MAX } else { 0 })),
        ("vcvtdq2ps zmm0, zmm1; vcvtps2ph ymm0, zmm0, 0; vcvtph2ps zmm0, ymm0", each(|n| (n as f32).to_bits())),
    ] {
        assert_eq!(run(assembly), Ok(expected.into()), "{assembly}");
    }
}

#[test]
fn what_a_cpu_would_forgive_or_die_of_is_reported() {
    for (assembly, cause) in [
        ("vmovups zmm0, [rdi + 1]", "may not be read"),
        ("mov byte ptr [rsi + 64], 0", "may not be written"),
        ("mov byte ptr [rip], 0", "may not be written"),
        ("vpermd zmm0{k1}, zmm1, [rdi + 4]", "may not be read"),
        ("xor ebx, ebx", "not restored"),
        ("mov dword ptr [rsi], 0x9fc0; vldmxcsr [rsi]", "not restored"),
        ("xor ecx, ecx; div ecx", "traps"),
        ("imul eax, eax; sete al", "undefined flag"),
        ("vpgatherdd zmm1{k1}, [rdi + zmm1 * 4]", "not an instruction"),
        ("1: jmp 1b", "step limit"),
        ("cpuid", "no meaning"),
    ] {
        let fault = run(assembly).unwrap_err();
        assert!(fault.contains(cause), "{assembly}: {fault}");
    }
}
