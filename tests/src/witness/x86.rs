//! iced-x86 as a witness to x86-64 code: it must read what the listing says, and find only
//! instructions of the target's feature level.

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Formatter, IntelFormatter, MemorySizeOptions};
use wavejit_compiler::Target;

const PADDING: u8 = 0xcc;

fn is_available(feature: CpuidFeature, target: Target) -> bool {
    use CpuidFeature::*;
    match feature {
        INTEL8086 | INTEL186 | INTEL386 | INTEL486 | X64 | CMOV | POPCNT | MULTIBYTENOP | SSE2 | TSC => true,
        AVX | AVX2 | BMI1 | BMI2 | F16C | FMA | LZCNT => true,
        AVX512F | AVX512BW | AVX512DQ | AVX512VL => target == Target::Avx512,
        _ => false,
    }
}

/// A line without its memory sizes, and with each number as the dword that it stands for.
fn words(line: &str) -> Vec<String> {
    let word = |word: &str| match word.split_once("0x").map(|(sign, digits)| (sign, u64::from_str_radix(digits, 16))) {
        Some((sign @ ("" | "-"), Ok(number))) => {
            (if sign == "-" { number.wrapping_neg() } else { number } as u32).to_string()
        }
        _ => word.into(),
    };
    let spaced = line.replace('-', " -").replace([',', '+'], " ").replace('[', " [ ").replace(']', " ] ");
    spaced
        .split_whitespace()
        .filter(|word| !["byte", "word", "dword", "qword", "ptr"].contains(word))
        .map(word)
        .collect()
}

/// The first thing that is wrong with `code`.
pub fn check(code: &[u8], listing: &str, target: Target) -> Result<(), String> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_show_branch_size(false);
    options.set_use_pseudo_ops(false);
    options.set_memory_size_options(MemorySizeOptions::Never);

    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    for line in listing.lines() {
        let (instruction, mut text) = (decoder.decode(), String::new());
        formatter.format(&instruction, &mut text);
        let decoded = format!("{:x}: {text}", instruction.ip());
        if words(&decoded) != words(line) {
            return Err(format!("the listing has `{}`, but iced-x86 reads `{decoded}`", line.trim()));
        }
        if let Some(feature) = instruction.cpuid_features().iter().find(|&&feature| !is_available(feature, target)) {
            return Err(format!("`{decoded}` needs {feature:?}"));
        }
    }
    if code[decoder.position()..].iter().any(|&byte| byte != PADDING) {
        return Err(format!("the listing ends at {:x}, before the code does", decoder.position()));
    }
    Ok(())
}
