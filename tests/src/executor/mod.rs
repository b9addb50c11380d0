//! Runs x86-64 binaries one instruction at a time, so that `avx512` code can be tested on a CPU
//! that has only AVX2.
//!
//! iced-x86 decodes, and the meanings follow Intel's manual. It is stricter than a CPU: every
//! access is checked to the byte, what the caller does not provide starts as garbage, an undefined
//! flag may not be tested, and the calling convention is checked on return.

mod crossing;
mod host;
mod machine;
mod mask;
mod memory;
mod scalar;
mod vector;

pub use memory::Region;

use iced_x86::{Decoder, DecoderOptions, Instruction, Register};
use machine::{GARBAGE, Machine};
use memory::Memory;
use wavejit_compiler::Binary;

/// Why a run stopped.
pub type Fault = String;

/// Above any address that the caller's regions can have.
const CODE: u64 = 0x1_0000_0000_0000;
const WORKSPACE: u64 = 0x2_0000_0000_0040;
const STACK: u64 = 0x3_0000_0000_0000;
const CALLER: u64 = 0x4_0000_0000_0000;
const STACK_BYTES: u64 = 512;

const PRESERVED: [Register; 6] =
    [Register::RBX, Register::RBP, Register::R12, Register::R13, Register::R14, Register::R15];

/// Runs `groups` workgroups along x on `regions`, one of which holds the root block.
pub fn run(binary: &Binary, root: u64, groups: u32, regions: &mut [Region], step_limit: u64) -> Result<(), Fault> {
    let garbage = |start: u64, bytes: usize| Region { start, bytes: vec![GARBAGE; bytes], writable: true };
    let mut own = [
        garbage(WORKSPACE, binary.metadata.workspace_bytes as usize),
        garbage(STACK, STACK_BYTES as usize),
        Region { start: CODE, bytes: binary.bytes.clone(), writable: false },
    ];
    let mut memory = Memory::new(own.iter_mut().chain(regions));
    let mut machine = Machine::new(&mut memory);
    machine.set(Register::RDI, root);
    machine.set(Register::RSI, WORKSPACE);
    // The upper half of a 32-bit argument's register may hold anything.
    for (register, value) in [(Register::RDX, 0), (Register::RCX, 0), (Register::R8, 0), (Register::R9, groups)] {
        machine.set(register, machine.get(register) << 32 | u64::from(value));
    }
    // Image routines follow the constants.
    let bytes = &binary.bytes[..];
    call(&mut machine, Code { bytes, decoded: vec![None; bytes.len()] }, step_limit)
}

fn call(machine: &mut Machine, mut code: Code, step_limit: u64) -> Result<(), Fault> {
    let mut steps = 0..step_limit;
    let callers_state = |machine: &Machine| {
        (PRESERVED.map(|register| machine.get(register)), machine.get(Register::RSP), machine.mxcsr)
    };
    machine.set(Register::RSP, STACK + STACK_BYTES);
    let before = callers_state(machine);
    machine.push(CALLER)?;
    machine.rip = CODE;
    while machine.rip != CALLER {
        steps.next().ok_or("the step limit was reached")?;
        let inst = code.at(machine.rip)?;
        machine.rip = inst.next_ip();
        step(machine, inst).map_err(|fault| format!("at {:#x}, `{inst}`: {fault}", inst.ip() - CODE))?;
    }
    if callers_state(machine) == before {
        Ok(())
    } else {
        Err("the caller's registers or MXCSR were not restored".into())
    }
}

fn step(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    let involves = |class: fn(Register) -> bool| (0..inst.op_count()).any(|n| class(inst.op_register(n)));
    if involves(Register::is_vector_register) {
        vector::step(machine, inst)
    } else if involves(Register::is_k) {
        mask::step(machine, inst)
    } else {
        scalar::step(machine, inst)
    }
}

fn unknown<T>(inst: &Instruction) -> Result<T, Fault> {
    Err(format!("the executor has no meaning for {:?}", inst.mnemonic()))
}

struct Code<'a> {
    bytes: &'a [u8],
    /// By offset.
    decoded: Vec<Option<Box<Instruction>>>,
}

impl Code<'_> {
    fn at(&mut self, address: u64) -> Result<&Instruction, Fault> {
        let offset = address.wrapping_sub(CODE) as usize;
        let slot = self.decoded.get_mut(offset).ok_or_else(|| format!("a jump to {address:#x}, outside the code"))?;
        let decode = || Decoder::with_ip(64, &self.bytes[offset..], address, DecoderOptions::NONE).decode().into();
        let inst = slot.get_or_insert_with(decode);
        if inst.is_invalid() { Err(format!("at {offset:#x}: not an instruction")) } else { Ok(inst) }
    }
}
