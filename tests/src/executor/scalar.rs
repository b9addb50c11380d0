//! Instructions on general registers, and control flow.

use super::machine::{Flags, Machine, ones, signed, size};
use super::{Fault, unknown};
use iced_x86::{ConditionCode, FlowControl, Instruction, Mnemonic::*, Register};
use std::sync::LazyLock;
use std::time::Instant;

const EXCEPTIONS_MASKED: u32 = 0x1f80;
static START: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn step(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    if inst.condition_code() != ConditionCode::None {
        return conditional(machine, inst);
    }
    match inst.mnemonic() {
        Nop => {}
        Jmp => machine.rip = machine.read(inst, 0)?,
        Call => {
            let target = machine.read(inst, 0)?;
            machine.push(machine.rip)?;
            machine.rip = target;
        }
        Ret => {
            machine.rip = machine.pop()?;
            machine.set(Register::RSP, machine.get(Register::RSP) + inst.stack_pointer_increment() as u64 - 8);
        }
        Push => machine.read(inst, 0).and_then(|value| machine.push(value))?,
        Pop => machine.pop().and_then(|value| machine.write(inst, 0, value))?,
        Mov | Movzx => machine.read(inst, 1).and_then(|value| machine.write(inst, 0, value))?,
        Movsx | Movsxd => {
            let value = signed(machine.read(inst, 1)?, size(inst, 1));
            machine.write(inst, 0, value as u64)?;
        }
        Lea => machine.write(inst, 0, machine.address(inst, 1))?,
        Cdq => machine.set(Register::EDX, (signed(machine.get(Register::EAX), 4) >> 63) as u64),
        Cqo => machine.set(Register::RDX, (signed(machine.get(Register::RAX), 8) >> 63) as u64),
        Div | Idiv => divide(machine, inst)?,
        Xchg | Xadd | Cmpxchg => exchange(machine, inst)?,
        Mfence | Lfence => {}
        Rdtsc => {
            let time = START.elapsed().as_nanos() as u64;
            machine.set(Register::EAX, time & 0xffff_ffff);
            machine.set(Register::EDX, time >> 32);
        }
        Vstmxcsr => machine.write(inst, 0, machine.mxcsr.into())?,
        Vldmxcsr => {
            let value = machine.read(inst, 0)? as u32;
            if value & EXCEPTIONS_MASKED != EXCEPTIONS_MASKED || value > 0xffff {
                return Err(format!("MXCSR {value:#x} can trap"));
            }
            machine.mxcsr = value;
        }
        Vzeroupper => machine.vectors[..16].iter_mut().for_each(|vector| vector.0[16..].fill(0)),
        _ if inst.op_count() == 0 => return unknown(inst),
        _ => arithmetic(machine, inst)?,
    }
    Ok(())
}

/// `jcc`, `setcc` and `cmovcc`.
fn conditional(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    let holds = holds(machine.flags, inst.condition_code()).ok_or("it tests an undefined flag")?;
    if inst.flow_control() == FlowControl::ConditionalBranch {
        machine.rip = if holds { inst.near_branch_target() } else { machine.rip };
        return Ok(());
    }
    if inst.op_count() == 1 {
        return machine.write(inst, 0, holds.into());
    }
    let (old, new) = (machine.read(inst, 0)?, machine.read(inst, 1)?);
    machine.write(inst, 0, if holds { new } else { old })
}

fn holds(Flags { carry, zero, sign, overflow }: Flags, condition: ConditionCode) -> Option<bool> {
    use ConditionCode as Code;
    let tested = match condition {
        Code::o | Code::no => overflow?,
        Code::b | Code::ae => carry?,
        Code::e | Code::ne => zero?,
        Code::be | Code::a => carry? | zero?,
        Code::s | Code::ns => sign?,
        Code::l | Code::ge => sign? != overflow?,
        Code::le | Code::g => zero? | (sign? != overflow?),
        _ => return None,
    };
    Some(tested != matches!(condition, Code::no | Code::ae | Code::ne | Code::a | Code::ns | Code::ge | Code::g))
}

fn flags_of(result: u64, size: usize, carry: bool, overflow: bool) -> Flags {
    let result = signed(result, size);
    Flags { carry: Some(carry), zero: Some(result == 0), sign: Some(result < 0), overflow: Some(overflow) }
}

fn add(a: u64, b: u64, size: usize) -> (u64, Flags) {
    let sum = a.wrapping_add(b) & ones(size);
    (sum, flags_of(sum, size, sum < a, signed((a ^ sum) & (b ^ sum), size) < 0))
}

fn subtract(a: u64, b: u64, size: usize) -> (u64, Flags) {
    let difference = a.wrapping_sub(b);
    (difference, flags_of(difference, size, a < b, signed((a ^ b) & (a ^ difference), size) < 0))
}

/// Computes the first operand from the last one or two.
fn arithmetic(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    let (size, last, old) = (size(inst, 0), inst.op_count() - 1, machine.flags);
    let (a, b) = (machine.read(inst, last.saturating_sub(1))? & ones(size), machine.read(inst, last)? & ones(size));
    let count = b & if size == 8 { 63 } else { 31 };
    let logical = |result: u64| (result, flags_of(result, size, false, false));
    let shifted = |result: u64, carry: u64| match inst.mnemonic() {
        Shl | Shr | Sar if count > 0 => {
            (result, Flags { overflow: None, ..flags_of(result, size, carry & 1 != 0, false) })
        }
        _ => (result, old),
    };
    let counted =
        |count: u32| (count.into(), Flags { carry: Some(b == 0), zero: Some(count == 0), ..Flags::default() });
    let (result, flags) = match inst.mnemonic() {
        Add => add(a, b, size),
        Sub | Cmp => subtract(a, b, size),
        Neg => subtract(0, b, size),
        And | Test => logical(a & b),
        Or => logical(a | b),
        Xor => logical(a ^ b),
        Andn => logical(!a & b),
        Not => (!b, old),
        Imul if last > 0 => (a.wrapping_mul(b), Flags::default()),
        Shl | Shlx => shifted(a << count, (u128::from(a) << count >> (8 * size)) as u64),
        Shr | Shrx => shifted(a >> count, a >> count.saturating_sub(1)),
        Sar | Sarx => shifted((signed(a, size) >> count) as u64, a >> count.saturating_sub(1)),
        Popcnt => logical(b.count_ones().into()),
        Tzcnt => counted(b.trailing_zeros().min(8 * size as u32)),
        Lzcnt => counted(b.leading_zeros() - (64 - 8 * size as u32)),
        Blsr => (b & b.wrapping_sub(1), flags_of(b & b.wrapping_sub(1), size, b == 0, false)),
        _ => return unknown(inst),
    };
    machine.flags = flags;
    if matches!(inst.mnemonic(), Cmp | Test) { Ok(()) } else { machine.write(inst, 0, result) }
}

/// The accumulator and its extension, for an operand of `size` bytes.
fn accumulator(size: usize) -> Result<[Register; 2], Fault> {
    match size {
        4 => Ok([Register::EAX, Register::EDX]),
        8 => Ok([Register::RAX, Register::RDX]),
        _ => Err("the executor has only the 32- and 64-bit forms".into()),
    }
}

fn divide(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    let (size, divisor) = (size(inst, 0), machine.read(inst, 0)?);
    let [low, high] = accumulator(size)?;
    let results = if inst.mnemonic() == Div {
        let dividend = u128::from(machine.get(high)) << (8 * size) | u128::from(machine.get(low));
        let quotient = dividend.checked_div(divisor.into()).filter(|&quotient| quotient <= ones(size).into());
        quotient.map(|quotient| [quotient as u64, (dividend % u128::from(divisor)) as u64])
    } else {
        let dividend = i128::from(signed(machine.get(high), size)) << (8 * size) | i128::from(machine.get(low));
        let divisor = i128::from(signed(divisor, size));
        let quotient =
            dividend.checked_div(divisor).filter(|&quotient| quotient == signed(quotient as u64, size).into());
        quotient.map(|quotient| [quotient as u64, (dividend % divisor) as u64])
    };
    let [quotient, remainder] = results.ok_or("the division traps")?;
    machine.set(low, quotient);
    machine.set(high, remainder);
    machine.flags = Flags::default();
    Ok(())
}

fn exchange(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    let (size, old, mut new) = (size(inst, 0), machine.read(inst, 0)?, machine.read(inst, 1)?);
    if inst.mnemonic() == Cmpxchg {
        let [expected, _] = accumulator(size)?;
        machine.flags = subtract(machine.get(expected), old, size).1;
        let matches = machine.get(expected) == old;
        machine.write(inst, 0, if matches { new } else { old })?;
        if !matches {
            machine.set(expected, old);
        }
        return Ok(());
    }
    if inst.mnemonic() == Xadd {
        (new, machine.flags) = add(old, new, size);
    }
    machine.write(inst, 0, new)?;
    machine.write(inst, 1, old)
}
