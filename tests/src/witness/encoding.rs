//! Bytes to text and back, by `llvm-mc`.

use super::{Kernel, llvm, machine};
use std::collections::HashSet;
use std::fmt::Write;
use wavejit_compiler::Target;

/// An instruction as LLVM decodes it.
#[derive(Default)]
pub struct Instruction {
    pub offset: usize,
    pub size: usize,
    pub text: String,
    /// LLVM's name for the encoding, such as `V_ADD_F32_e32_gfx11`.
    pub opcode: String,
    /// Each is `Reg:NAME` or `Imm:NUMBER`.
    pub operands: Vec<String>,
}

impl Instruction {
    pub fn writes_exec(&self) -> bool {
        let destination = self.text.split([' ', ',']).nth(1).unwrap_or_default();
        let only_reads = ["s_cmp", "s_bitcmp"].iter().any(|prefix| self.text.starts_with(prefix));
        self.opcode.contains("EXEC_B")
            || self.opcode.contains("CMPX")
            || (destination.starts_with("exec") && !only_reads)
    }
}

pub fn assemble(text: &str, target: Target) -> Result<Vec<u8>, String> {
    let object = llvm("llvm-mc-22", &machine("", target), &["-filetype=obj"], text.as_bytes())?;
    llvm("llvm-objcopy-22", &[], &["-O", "binary", "--only-section=.text", "-", "-"], &object)
}

pub fn decode(kernels: &[Kernel], target: Target) -> Result<Vec<Vec<Instruction>>, String> {
    let mut hex = String::new();
    kernels.iter().flat_map(|kernel| &kernel.code).for_each(|byte| write!(hex, "{byte:#x} ").expect("a string"));
    let output =
        llvm("llvm-mc-22", &machine("", target), &["-disassemble", "-show-encoding", "-show-inst"], hex.as_bytes())?;
    let mut all: Vec<Instruction> = Vec::new();
    for line in String::from_utf8_lossy(&output).lines() {
        let field = |marker: &str| line.split_once(marker).map(|(_, rest)| rest.trim_end_matches('>'));
        if let Some((text, bytes)) = line.split_once("; encoding: ") {
            all.push(Instruction {
                text: text.trim().into(),
                size: bytes.split(',').count(),
                ..Instruction::default()
            });
        } else if let (Some(last), Some(rest)) = (all.last_mut(), field("<MCInst #")) {
            last.opcode = rest.split(' ').nth(1).unwrap_or_default().into();
        } else if let (Some(last), Some(operand)) = (all.last_mut(), field("<MCOperand ")) {
            last.operands.push(operand.into());
        }
    }
    let mut all = all.into_iter();
    let split = |kernel: &Kernel| {
        let (mut own, mut offset) = (Vec::new(), 0);
        while offset < kernel.code.len() {
            let instruction = Instruction { offset, ..all.next().ok_or("error: the code ends inside an instruction")? };
            offset += instruction.size;
            own.push(instruction);
        }
        Ok(own)
    };
    kernels.iter().map(split).collect()
}

/// Assembles one text for each kernel, and finds where each first differs from the kernel's code.
fn first_differences(
    kernels: &[Kernel],
    texts: impl Iterator<Item = String>,
    target: Target,
) -> Result<Vec<Option<usize>>, String> {
    // The room to spare keeps a text that comes out too long from moving the others.
    let mut starts = vec![0];
    let mut source = String::new();
    for (kernel, text) in kernels.iter().zip(texts) {
        starts.push(starts[starts.len() - 1] + kernel.code.len() * 2 + 1024);
        writeln!(source, "{text}\n.org {}", starts[starts.len() - 1]).expect("a string");
    }
    let bytes = assemble(&source, target)?;
    Ok(kernels
        .iter()
        .zip(starts)
        .map(|(kernel, start)| kernel.code.iter().zip(&bytes[start..]).position(|(ours, theirs)| ours != theirs))
        .collect())
}

/// Only the assembler checks the constant bus, literals and register alignment.
pub fn check_round_trip(
    kernels: &[Kernel],
    decoded: &[Vec<Instruction>],
    target: Target,
) -> Result<Vec<String>, String> {
    let texts = decoded.iter().map(|code| code.iter().flat_map(|instruction| [&instruction.text, "\n"]).collect());
    let differences = first_differences(kernels, texts, target)?;
    let describe = |((kernel, code), offset): ((&Kernel, &Vec<Instruction>), Option<usize>)| {
        let instruction = code.iter().rfind(|instruction| Some(instruction.offset) <= offset)?;
        Some(format!(
            "{}: `{}` at {:#x} assembles back to other bytes",
            kernel.name, instruction.text, instruction.offset
        ))
    };
    Ok(kernels.iter().zip(decoded).zip(differences).filter_map(describe).collect())
}

/// The listing says what the compiler meant, so this catches a wrong opcode or field.
pub fn check_listings(kernels: &[Kernel], target: Target) -> Result<Vec<String>, String> {
    let texts = kernels.iter().enumerate().map(|(index, kernel)| with_own_labels(&kernel.listing, index));
    let mut findings = Vec::new();
    for (kernel, offset) in
        kernels.iter().zip(first_differences(kernels, texts, target)?).filter(|pair| pair.1.is_some())
    {
        let code = decode(std::slice::from_ref(kernel), target)?.remove(0);
        let index = code.iter().rposition(|instruction| Some(instruction.offset) <= offset).unwrap_or(0);
        let mut lines = kernel
            .listing
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with(char::is_alphabetic) && !line.ends_with(':'));
        let listed = lines.nth(index).unwrap_or("nothing");
        findings.push(format!("{}: the listing has `{listed}` where the code has `{}`", kernel.name, code[index].text));
    }
    Ok(findings)
}

fn with_own_labels(listing: &str, kernel: usize) -> String {
    let labels: HashSet<&str> = listing.lines().filter_map(|line| line.trim().strip_suffix(':')).collect();
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_' && c != '.';
    let mut text = String::new();
    for piece in listing.split_inclusive(is_separator) {
        if labels.contains(piece.trim_end_matches(is_separator)) {
            write!(text, ".Lkernel{kernel}_").expect("a string");
        }
        text += piece;
    }
    text
}
