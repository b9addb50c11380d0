//! LLVM on our code, and on planted faults to show that it is looking.

use std::path::Path;
use wavejit_compiler::{Request, Stage, Target};
use wavejit_tests::arithmetic::{conversion_cases, float_cases, integer_cases};
use wavejit_tests::program::{Program, Trial};
use wavejit_tests::witness::{Kernel, Witness, assemble, decode, x86};
use wavejit_tests::{harness, tools};

const GPUS: [Target; 2] = [Target::Gfx1100, Target::Gfx1100Wave64];

fn assert_clean(targets: &[Target], add: impl Fn(&mut Witness, Target)) {
    for &target in targets {
        let mut witness = Witness::new(target);
        add(&mut witness, target);
        let findings = witness.findings();
        assert!(findings.is_empty(), "{} findings on {}:\n{}", findings.len(), target.name(), findings.join("\n"));
    }
}

fn shaders_in(folder: &Path, found: &mut Vec<(String, Vec<u8>)>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            shaders_in(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "comp") {
            found.push((path.display().to_string(), tools::glsl(&std::fs::read_to_string(path).unwrap())));
        }
    }
}

#[test]
fn the_projects_shaders() {
    let mut shaders = Vec::new();
    ["shaders", "../examples", "../benches"].iter().for_each(|folder| shaders_in(Path::new(folder), &mut shaders));
    // The skeleton has this one in order to show its fall-back.
    shaders.retain(|(name, _)| !name.ends_with("trace.comp"));
    assert!(shaders.len() >= 3);
    assert_clean(&Target::KINDS, |witness, target| {
        shaders.iter().for_each(|(name, module)| witness.add(name, &Request::new(module, target)));
    });
}

#[test]
fn generated_programs() {
    assert_clean(&Target::KINDS, |witness, target| {
        for seed in 0..150 {
            let (program, trial) =
                (Program::generate(seed, target.default_wave_size()), Trial::from_seed(seed, target));
            let job = program.job();
            witness.add(&format!("seed {seed}"), &job.request(&job.layout(), trial.options_for(&program)));
        }
    });
}

#[test]
fn generated_programs_on_the_other_chips() {
    let others: Vec<Target> = Target::ALL.iter().copied().filter(|target| !Target::KINDS.contains(target)).collect();
    assert_clean(&others, |witness, target| {
        for seed in 0..25 {
            let trial = Trial::from_seed(seed, target);
            trial.check_seed(Stage::Compute, seed).unwrap_or_else(|failure| panic!("seed {seed}, {trial}: {failure}"));
            trial.with_stages(&trial.program(Stage::Compute, seed), |stages| {
                witness.add(&format!("seed {seed}"), stages)
            });
        }
    });
}

#[test]
fn every_operation() {
    let cases = [integer_cases(), float_cases(), conversion_cases()];
    let modules: Vec<_> = cases.iter().flatten().flat_map(|case| [case.module(false), case.module(true)]).collect();
    assert_clean(&Target::KINDS, |witness, target| {
        modules.iter().for_each(|(name, module)| witness.add(name, &Request::new(module, target)));
    });
}

fn programs_that_write_exec(target: Target, generate: fn(u64, u32) -> Program) -> Vec<u64> {
    let kernel = |seed| {
        let binary = generate(seed, target.default_wave_size()).job().compile(harness::checked(target)).unwrap();
        Kernel {
            name: String::new(),
            code: binary.bytes[..binary.metadata.code_bytes as usize].into(),
            listing: String::new(),
        }
    };
    let decoded = decode(&(0..100).map(kernel).collect::<Vec<_>>(), target).unwrap();
    (0..)
        .zip(decoded)
        .filter(|(_, code)| code.iter().any(|instruction| instruction.writes_exec()))
        .map(|pair| pair.0)
        .collect()
}

#[test]
fn uniform_branches_never_write_exec() {
    for target in GPUS {
        assert_eq!(programs_that_write_exec(target, Program::generate_uniform), [0; 0]);
        assert!(programs_that_write_exec(target, Program::generate).len() > 30);
    }
}

fn findings(code: &str, listing: &str) -> String {
    let mut witness = Witness::new(Target::Gfx1100Wave64);
    witness.add_kernel(Kernel {
        name: "k".into(),
        code: assemble(code, Target::Gfx1100Wave64).unwrap(),
        listing: listing.into(),
    });
    witness.findings().concat()
}

#[test]
fn a_dropped_wait_or_hazard_fix_is_found() {
    // The line with the star is the fix; a semicolon ends a line.
    for (code, missing) in [
        ("s_load_b32 s4, s[0:1], 0; *s_waitcnt lgkmcnt(0); v_mov_b32 v1, s4", "lgkmcnt(0)"),
        (
            "global_load_b32 v1, v0, s[0:1]; global_load_b32 v2, v0, s[0:1]; s_waitcnt vmcnt(1); *s_waitcnt vmcnt(0); v_mov_b32 v3, v2",
            "vmcnt(0)",
        ),
        (
            "global_load_b32 v1, v0, s[0:1]; again:; *s_waitcnt vmcnt(0); global_store_b32 v0, v1, s[0:1]; s_cbranch_scc1 again",
            "vmcnt(0) before `GLOBAL_STORE",
        ),
        (
            "ds_load_b32 v1, v0; s_cbranch_execz skip; s_waitcnt lgkmcnt(0); skip:; *s_waitcnt lgkmcnt(0); v_mov_b32 v1, 0",
            "lgkmcnt(0)",
        ),
        ("v_exp_f32 v1, v0; *s_waitcnt_depctr 0x0fff; v_add_f32 v2, v1, v0", "va_vdst(0)"),
        (
            "v_mov_b32 v1, 0; s_mov_b64 exec, -1; v_mov_b32 v2, 0; *s_waitcnt_depctr 0x0fff; v_add_f32 v3, v1, v2",
            "va_vdst(0)",
        ),
        (
            "v_cndmask_b32 v1, v2, v3, s[4:5]; s_mov_b64 s[4:5], 0; *s_waitcnt_depctr 0xfffe; s_mov_b32 s6, s4",
            "sa_sdst(0)",
        ),
        (
            "v_cndmask_b32 v1, v2, v3, vcc; v_cmp_eq_u32 vcc, v1, v2; *s_waitcnt_depctr 0xfffd; s_mov_b32 s6, vcc_lo",
            "va_vcc(0)",
        ),
        ("v_cmpx_eq_u32 v1, v2; *v_mov_b32 v2, v2; v_permlanex16_b32 v1, v2, s0, s1", "V_MOV_B32"),
        ("lds_param_load v1, attr0.x wait_vdst:15; *s_waitcnt expcnt(0); v_mov_b32 v2, v1", "expcnt(0)"),
        (
            "lds_param_load v1, attr0.x; *s_waitcnt expcnt(0); v_interp_p10_f32 v2, v1, v0, v1 wait_exp:7",
            "expcnt(0) before `$vgpr2 = V_INTERP",
        ),
        ("v_mov_b32 v2, v1; *s_waitcnt_depctr 0x0fff; lds_param_load v1, attr0.x wait_vdst:15", "va_vdst(0)"),
        ("exp mrt0 off, v1, off, off; v_mov_b32 v0, 0; *s_waitcnt expcnt(0); v_mov_b32 v1, 0", "expcnt(0)"),
        ("exp prim v0, off, off, off done; *s_waitcnt expcnt(0); s_wqm_b64 exec, exec", "expcnt(0)"),
        (
            "tbuffer_load_format_x v1, v0, s[4:7], 0 format:[BUF_FMT_8_UNORM] idxen; *s_waitcnt vmcnt(0); exp pos0 v1, v1, v1, v1 done",
            "vmcnt(0)",
        ),
    ] {
        let lines = || code.split("; ").chain(["s_endpgm"]);
        let right = lines().collect::<Vec<_>>().join("\n").replace('*', "");
        let wrong = lines().filter(|line| !line.starts_with('*')).collect::<Vec<_>>().join("\n");
        assert_eq!(findings(&right, &right), "", "{right}");
        let found = findings(&wrong, &wrong);
        assert!(found.contains(&format!("LLVM adds {missing}")), "{wrong}\n{found}");
    }
}

#[test]
fn a_wait_inside_an_instruction_counts() {
    let code = "v_mov_b32 v2, v1\nlds_param_load v1, attr0.x wait_vdst:0\nv_interp_p10_f32 v2, v1, v0, v1 wait_exp:0\ns_endpgm";
    assert_eq!(findings(code, code), "");
}

#[test]
fn a_wrong_encoding_is_found() {
    let found = findings("v_sub_f32 v1, v2, v3\ns_endpgm", "v_add_f32 v1, v2, v3\ns_endpgm");
    assert!(found.contains("the listing has `v_add_f32 v1, v2, v3`"), "{found}");
    // v_fma_f32 v0, s1, s2, s3
    let three_scalars = ".long 0xd6130000, 0x000c0401\ns_endpgm";
    assert!(findings(three_scalars, three_scalars).contains("constant bus"));
}

#[test]
fn a_wrong_x86_encoding_or_feature_is_found() {
    let (ymm, zmm) = ([0xc5, 0xf4, 0x58, 0xc2], [0x62, 0xf1, 0x74, 0x48, 0x58, 0xc2]);
    assert_eq!(x86::check(&ymm, "0: vaddps ymm0, ymm1, ymm2", Target::Avx2), Ok(()));
    assert_eq!(x86::check(&zmm, "0: vaddps zmm0, zmm1, zmm2", Target::Avx512), Ok(()));
    for (code, listing, finding) in [
        (&ymm[..], "0: vaddps ymm0, ymm2, ymm1", "iced-x86 reads"),
        (&zmm[..], "0: vaddps zmm0, zmm1, zmm2", "needs AVX512F"),
        (&ymm[..], "", "before the code does"),
    ] {
        assert!(x86::check(code, listing, Target::Avx2).is_err_and(|found| found.contains(finding)), "{listing}");
    }
}
