//! Kernels in OpenCL C give the same results on the simulator as the same source does on the host.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use object::{Object, ObjectSection, ObjectSymbol};
use wavejit_sim::Hazard::{self, DualScalars, MadForwarding, MaskWrite, TwoPasses};
use wavejit_sim::{Chip, Config, Dispatch, FaultKind, Memory, Program, ProgramInfo};
use wavejit_test_tools::pipe;

use crate::tools::to_words;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/simulator/kernels");
/// As in `portable.h`.
const GROUP_SIZE: usize = 128;
const GROUPS: usize = 32;
const INVOCATIONS: usize = GROUP_SIZE * GROUPS;

/// Three operands for each invocation: edge values of every width, in random places, and plain noise.
static INPUT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut state = 1u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
    };
    let mut edge = |width: u32, fraction: u32| {
        let (top, noise) = ((1u64 << (width - fraction - 1)) - 1, random());
        let exponent =
            [0, 0, 1, top / 2, top / 2 + 1, top / 2 + noise % 12, top - 1, top, noise & top][random() as usize % 9];
        let digits =
            [0, 0, 1, u64::MAX, noise >> 8, noise >> 8, noise % 70, !0 << (fraction - 2)][random() as usize % 8];
        (random() & 1) << (width - 1) | exponent << fraction | digits & ((1 << fraction) - 1)
    };
    let operand = |i: usize| match i / 3 % 4 {
        0 => edge(64, 52),
        1 | 2 => edge(32, 23) << 32 | edge(32, 23),
        _ => (0..4).fold(0, |high, _| high << 16 | edge(16, 10)),
    };
    (0..3 * INVOCATIONS).map(operand).flat_map(u64::to_le_bytes).collect()
});

/// Each kernel's output, by name.
fn on_host(wave_size: u32) -> BTreeMap<String, Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("host").display().to_string();
    let (source, wave) = (format!("{FOLDER}/host.c"), format!("-DWAVE={wave_size}"));
    let flags = ["-w", "-ffp-contract=off", "-fexcess-precision=16", "-fwrapv", "-lm", "-pthread"];
    pipe("clang-19", &[&[&source, &wave, "-o", &program], &flags[..]].concat(), b"");
    let records = pipe(&program, &[], &INPUT);
    let record = |bytes: &[u8]| (String::from_utf8_lossy(&bytes[..64]).trim().to_owned(), bytes[64..].to_vec());
    records.chunks(64 + 8 * INVOCATIONS).map(record).collect()
}

static HOST: [LazyLock<BTreeMap<String, Vec<u8>>>; 2] = [LazyLock::new(|| on_host(32)), LazyLock::new(|| on_host(64))];

struct Kernel {
    name: String,
    bytes: Vec<u8>,
    info: ProgramInfo,
}

/// With `llc_22`, LLVM 22 generates the code, which brings true16 and the newest hazard rules.
fn compile(chip: &str, wave_size: u32, llc_22: bool) -> Vec<Kernel> {
    let (source, wave) = (format!("{FOLDER}/kernels.cl"), format!("-DWAVE={wave_size}"));
    let cpu = format!("-mcpu={chip}");
    let mut arguments = vec!["--target=amdgcn-amd-amdhsa", &cpu, "-nogpulib", "-cl-std=CL2.0", "-O2", "-w"];
    arguments.extend(["-cl-fp32-correctly-rounded-divide-sqrt", "-ffp-contract=off", "-fwrapv", "-fvisibility=hidden"]);
    arguments.extend(["-Xclang", "-target-feature", "-Xclang", "-unaligned-access-mode", &wave, &source, "-c", "-o-"]);
    arguments.extend((wave_size == 64).then_some("-mwavefrontsize64"));
    arguments.extend(llc_22.then_some("-emit-llvm"));
    let mut object = pipe("clang-19", &arguments, b"");
    if llc_22 {
        object = pipe("llc-22", &[&cpu, "-filetype=obj"], &object);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernels.o").display().to_string();
    std::fs::write(&path, object).unwrap();
    let elf = pipe("ld.lld-19", &[&path, "-T", &format!("{FOLDER}/flat.ld"), "-o", "-"], b"");

    let file = object::File::parse(&*elf).unwrap();
    let image = file.section_by_name(".text").unwrap().data().unwrap();
    let kernel = |symbol: object::Symbol| {
        let name = symbol.name().ok()?.strip_suffix(".kd")?.to_owned();
        let descriptor = to_words(&image[symbol.address() as usize..][..64]);
        let entry = (symbol.address() as u32).wrapping_add(descriptor[4]) as usize;
        assert_eq!(descriptor[14] & 0x7f, 8, "{name} wants more than the kernarg pointer");
        let info = ProgramInfo {
            chip: Chip::named(chip).unwrap(),
            wave_size,
            rsrc: [descriptor[12], descriptor[13], descriptor[11]],
            lds_bytes: descriptor[0],
            scratch_bytes_per_lane: descriptor[1],
            workgroup_size: [GROUP_SIZE as u32, 1, 1],
        };
        Some(Kernel { name, bytes: image[entry..].to_vec(), info })
    };
    file.symbols().filter_map(kernel).collect()
}

fn simulate(kernel: &Kernel, bytes: &[u8], config: &Config) -> Result<Vec<u8>, wavejit_sim::Fault> {
    let mut memory = Memory::new();
    let (input, output) = (memory.allocate(&INPUT), memory.allocate(&[0; 8 * INVOCATIONS]));
    let arguments = memory.allocate(&[input.to_le_bytes(), output.to_le_bytes()].concat());
    let user_sgprs = [arguments as u32, (arguments >> 32) as u32];
    let dispatch = Dispatch { user_sgprs: &user_sgprs, base: [0; 3], groups: [GROUPS as u32, 1, 1] };
    wavejit_sim::run(&Program::new(bytes, kernel.info).unwrap(), &dispatch, &memory, config)?;
    Ok(memory.read(output, 8 * INVOCATIONS))
}

/// LLVM lets a 64-bit mad's result overlap the undefined half of an addend, and a compare's mask overlap its scalar
/// source. It gives one half of a VOPD both VCC and a literal. LLVM 19 also lacks half of the mask write rule.
fn compare_with_host(chip: &str, wave_size: u32, llc_22: bool, waived_hazards: &'static [Hazard]) {
    let (kernels, host) = (compile(chip, wave_size, llc_22), &HOST[wave_size as usize / 64]);
    assert_eq!(kernels.len(), host.len());
    let plain = Config { waived_hazards, check_undefined: true, ..Config::default() };
    let shaken = |bias| Config { wave_order_seed: 7, transcendental_bias: bias, threads: 2, ..plain };
    let mut failures = Vec::new();
    for kernel in &kernels {
        let failure =
            [plain, shaken(1), shaken(-1)].iter().find_map(|config| match simulate(kernel, &kernel.bytes, config) {
                Err(fault) => Some(fault.to_string()),
                Ok(output) => {
                    let at = |bytes: &[u8], i: usize| u64::from_le_bytes(bytes.as_chunks().0[i]);
                    let i = (0..INVOCATIONS).find(|&i| at(&output, i) != at(&host[&kernel.name], i))?;
                    let operands = [0, 1, 2].map(|operand| at(&INPUT, 3 * i + operand));
                    let (found, expected) = (at(&output, i), at(&host[&kernel.name], i));
                    Some(format!(
                        "{operands:x?} gave {found:x}, not {expected:x}, with bias {}",
                        config.transcendental_bias
                    ))
                }
            });
        failures.extend(failure.map(|failure| format!("{}: {failure}", kernel.name)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    // The kernels' waits are needed, and the simulator notices when they are gone.
    for kernel in &kernels {
        let program = Program::new(&kernel.bytes, kernel.info).unwrap();
        let mut bytes = kernel.bytes.clone();
        let (offset, _) = program.instructions().find(|&(_, mnemonic)| mnemonic == "s_waitcnt").unwrap();
        bytes[offset as usize..][..4].copy_from_slice(&0xbf80_0000u32.to_le_bytes());
        assert_eq!(simulate(kernel, &bytes, &plain).unwrap_err().kind, FaultKind::Wait, "{}", kernel.name);
    }
}

#[test]
fn clang_19_wave32() {
    compare_with_host("gfx1100", 32, false, &[MadForwarding, DualScalars]);
}

#[test]
fn clang_19_wave64() {
    compare_with_host("gfx1100", 64, false, &[MadForwarding, TwoPasses, MaskWrite]);
}

#[test]
fn llc_22_wave32() {
    compare_with_host("gfx1100", 32, true, &[MadForwarding, DualScalars]);
}

#[test]
fn llc_22_wave64() {
    compare_with_host("gfx1100", 64, true, &[MadForwarding, TwoPasses]);
}

#[test]
fn llc_22_rdna3_5() {
    compare_with_host("gfx1150", 32, true, &[DualScalars]);
}
