//! Runs LLVM's wait and hazard passes over finished code. Whatever they add or tighten, we missed.

use super::{Instruction, Kernel, llvm, machine, mir};
use wavejit_compiler::Target;

/// Each counter: its name, and the instruction, first bit and width of its field.
const COUNTERS: [(&str, &str, u32, u32); 10] = [
    ("vmcnt", "S_WAITCNT", 10, 6),
    ("lgkmcnt", "S_WAITCNT", 4, 6),
    ("expcnt", "S_WAITCNT", 0, 3),
    ("vscnt", "S_WAITCNT_VSCNT", 0, 6),
    ("va_vdst", "S_WAITCNT_DEPCTR", 12, 4),
    ("va_sdst", "S_WAITCNT_DEPCTR", 9, 3),
    ("va_ssrc", "S_WAITCNT_DEPCTR", 8, 1),
    ("vm_vsrc", "S_WAITCNT_DEPCTR", 2, 3),
    ("va_vcc", "S_WAITCNT_DEPCTR", 1, 1),
    ("sa_sdst", "S_WAITCNT_DEPCTR", 0, 1),
];

/// Instructions whose last operand is a wait, and its counter.
const WAITING: [(&str, &str); 2] = [("V_INTERP", "expcnt"), ("LDS_PARAM_LOAD", "va_vdst")];

/// An instruction that is not a wait, and the most that each counter can be when it issues.
struct Step<'a> {
    block: &'a str,
    line: &'a str,
    opcode: &'a str,
    limits: [u32; COUNTERS.len()],
}

fn last_immediate(line: &str) -> u32 {
    let number = line.rsplit([' ', ',']).find_map(|word| word.parse::<i64>().ok());
    number.expect("a wait has an immediate") as u32
}

fn steps(function: &str) -> Vec<Step<'_>> {
    let unlimited = COUNTERS.map(|(.., width)| (1 << width) - 1);
    let (mut steps, mut limits, mut block) = (Vec::new(), unlimited, "");
    for line in function.lines().skip_while(|line| !line.starts_with("body:")).skip(1).map(str::trim) {
        // A label is a step too, since a wait before it does not serve those who jump there.
        let label = line.starts_with("bb.").then_some("a label");
        let Some(opcode) = label.or(line.split(' ').find(|word| word.starts_with(char::is_uppercase))) else {
            continue;
        };
        block = label.map_or(block, |_| line);
        if opcode.starts_with("S_WAITCNT") {
            let value = last_immediate(line);
            for (limit, (.., first, width)) in
                limits.iter_mut().zip(COUNTERS).filter(|(_, counter)| counter.1 == opcode)
            {
                *limit = (value >> first & ((1 << width) - 1)).min(*limit);
            }
        } else if !["S_DELAY_ALU", "S_CLAUSE"].contains(&opcode) && !line.contains("$ttmp0") {
            for (limit, (counter, ..)) in limits.iter_mut().zip(COUNTERS) {
                if WAITING.iter().any(|waiting| opcode.starts_with(waiting.0) && waiting.1 == counter) {
                    *limit = last_immediate(line).min(*limit);
                }
            }
            steps.push(Step { block, line, opcode, limits: std::mem::replace(&mut limits, unlimited) });
        }
    }
    steps
}

fn first_addition(ours: &str, theirs: &str) -> Option<String> {
    let (ours, theirs) = (steps(ours), steps(theirs));
    let addition = |(ours, theirs): (&Step, &Step)| {
        let tighter = (0..COUNTERS.len()).find(|&counter| theirs.limits[counter] < ours.limits[counter]);
        let wanted = match tighter {
            Some(counter) => format!("{}({})", COUNTERS[counter].0, theirs.limits[counter]),
            None if ours.opcode != theirs.opcode => theirs.opcode.into(),
            None => return None,
        };
        let block =
            ours.block.trim_matches(['b', '.', ':']).parse::<usize>().map_or(0, |number| number.saturating_sub(1));
        Some(format!(
            "LLVM adds {wanted} before `{}` in the block at {block:#x}",
            ours.line.split(", implicit").next()?
        ))
    };
    let lengths = || (ours.len() != theirs.len()).then(|| "LLVM changes the number of instructions".into());
    ours.iter().zip(&theirs).find_map(addition).or_else(lengths)
}

pub fn check(kernels: &[Kernel], decoded: &[Vec<Instruction>], target: Target) -> Result<Vec<String>, String> {
    let ours: Vec<String> = decoded
        .iter()
        .enumerate()
        .map(|(index, code)| mir::function(&format!("k{index}"), code, target.default_wave_size()))
        .collect();
    // At -O0 LLVM leaves out its early release of registers, which is only an optimization.
    let arguments = ["-x", "mir", "-O0", "-run-pass=si-insert-waitcnts,post-RA-hazard-rec", "-simplify-mir", "-o", "-"];
    let output = llvm("llc-22", &machine("m", target), &arguments, ours.concat().as_bytes())?;
    let output = String::from_utf8_lossy(&output);
    let theirs: Vec<&str> = output.split("\nname:").skip(1).collect();
    assert_eq!(theirs.len(), kernels.len(), "llc prints every function");
    let describe = |((kernel, ours), theirs): ((&Kernel, &String), &str)| {
        Some(format!("{}: {}", kernel.name, first_addition(ours, theirs)?))
    };
    Ok(kernels.iter().zip(&ours).zip(theirs).filter_map(describe).collect())
}
