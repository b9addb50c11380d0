//! LLVM as a witness to AMD code: it must read what we meant, and find no wait or hazard fix to add.
//! iced-x86 does the like for x86-64 code.

mod encoding;
mod mir;
mod waits;
pub mod x86;

use crate::stages::Stages;
use wavejit_compiler::{Binary, Target};

pub use encoding::{Instruction, assemble, decode};

const CODE_END: [u8; 4] = 0xbf9f_0000u32.to_le_bytes();

/// Starting LLVM costs as much as checking thousands of instructions, so kernels go in batches.
const BATCH_BYTES: usize = 400_000;

pub struct Kernel {
    pub name: String,
    /// Without the padding at its end.
    pub code: Vec<u8>,
    pub listing: String,
}

/// Gathers shaders for one target, and what is wrong with each.
pub struct Witness {
    target: Target,
    batch: Vec<Kernel>,
    findings: Vec<String>,
}

impl Witness {
    pub fn new(target: Target) -> Self {
        Self { target, batch: Vec::new(), findings: Vec::new() }
    }

    /// Compiles twice, once with the compiler's own checks, and queues AMD code for LLVM.
    pub fn add<'a>(&mut self, name: &str, stages: impl Into<Stages<'a>>) {
        let (stages, target) = (stages.into(), self.target);
        let with = |verify: bool| stages.with_options(|options| (options.target, options.verify) = (target, verify));
        let compiled = match with(true).compile_with_listings() {
            Ok(compiled) => compiled,
            Err(failure) => return self.findings.push(format!("{name}: {failure}")),
        };
        if !with(false).compile().is_ok_and(|again| again.iter().eq(compiled.iter().map(|stage| &stage.0))) {
            self.findings.push(format!("{name}: a second compile gives other bytes"));
        }
        for (binary, listing) in compiled {
            self.add_binary(&format!("{name} ({})", binary.metadata.stage.name()), &binary, listing);
        }
    }

    fn add_binary(&mut self, name: &str, binary: &Binary, listing: String) {
        if self.target.is_gpu() {
            let mut code = &binary.bytes[..binary.metadata.code_bytes as usize];
            while let Some(rest) = code.strip_suffix(&CODE_END) {
                code = rest;
            }
            self.add_kernel(Kernel { name: name.into(), code: code.into(), listing });
        } else if let Err(fault) =
            x86::check(&binary.bytes[..binary.metadata.code_bytes as usize], &listing, self.target)
        {
            self.findings.push(format!("{name}: {fault}"));
        }
    }

    pub fn add_kernel(&mut self, kernel: Kernel) {
        self.batch.push(kernel);
        if self.batch.iter().map(|kernel| kernel.code.len()).sum::<usize>() > BATCH_BYTES {
            self.flush();
        }
    }

    /// One line for each fault.
    pub fn findings(mut self) -> Vec<String> {
        self.flush();
        self.findings
    }

    fn flush(&mut self) {
        let (batch, target) = (std::mem::take(&mut self.batch), self.target);
        self.examine(&batch, &|kernels| encoding::check_listings(kernels, target));
        self.examine(&batch, &|kernels| {
            let decoded = encoding::decode(kernels, target)?;
            let mut findings = encoding::check_round_trip(kernels, &decoded, target)?;
            findings.extend(waits::check(kernels, &decoded, target)?);
            Ok(findings)
        });
    }

    /// When LLVM refuses a whole batch, halves it to find the first kernel at fault.
    fn examine(&mut self, kernels: &[Kernel], check: &Check) -> bool {
        if kernels.is_empty() {
            return true;
        }
        match (check(kernels), kernels) {
            (Ok(findings), _) => self.findings.extend(findings),
            (Err(log), [only]) => {
                let lines: Vec<&str> = log
                    .lines()
                    .filter(|line| line.starts_with(['*', '-', '<', ' ']) || line.contains("error"))
                    .collect();
                let first = lines
                    .iter()
                    .position(|line| line.contains("error") || line.contains("warning") || line.starts_with("***"));
                let excerpt: Vec<&str> = lines.into_iter().skip(first.unwrap_or(0)).take(4).collect();
                self.findings.push(format!(
                    "{}: LLVM refuses it, so the rest of its batch is unchecked: {}",
                    only.name,
                    excerpt.join("\n")
                ));
                return false;
            }
            _ => {
                let (first, second) = kernels.split_at(kernels.len() / 2);
                return self.examine(first, check) && self.examine(second, check);
            }
        }
        true
    }
}

/// Findings about single kernels, or LLVM's complaint about the batch.
type Check<'a> = dyn Fn(&[Kernel]) -> Result<Vec<String>, String> + 'a;

fn machine(prefix: &str, target: Target) -> [String; 3] {
    [
        format!("-{prefix}triple=amdgcn-amd-amdhsa"),
        format!("-mcpu={}", target.chip()),
        format!("-mattr=+wavefrontsize{}", target.default_wave_size()),
    ]
}

/// Runs an LLVM tool. Some complaints are only warnings, so any counts as a refusal.
fn llvm(tool: &str, machine: &[String], arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let arguments: Vec<&str> = machine.iter().map(String::as_str).chain(arguments.iter().copied()).collect();
    let output = crate::tools::run(tool, &arguments, input);
    if output.status.success() && output.stderr.is_empty() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
