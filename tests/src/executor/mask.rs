//! Instructions on the `k` registers, in their 16-bit forms.

use super::machine::{Flags, Machine};
use super::{Fault, unknown};
use iced_x86::{Instruction, Mnemonic::*};

pub fn step(machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
    let last = inst.op_count() - 1;
    let b = machine.read(inst, last)? as u16;
    if inst.mnemonic() == Kmovw {
        return machine.write(inst, 0, b.into());
    }
    let a = machine.read(inst, last - 1)? as u16;
    let mut test = |zero: bool, carry: bool| {
        machine.flags = Flags { carry: Some(carry), zero: Some(zero), sign: Some(false), overflow: Some(false) };
        Ok(())
    };
    let result = match inst.mnemonic() {
        Kortestw => return test(a | b == 0, a | b == u16::MAX),
        Ktestw => return test(a & b == 0, !a & b == 0),
        Kandw => a & b,
        Kandnw => !a & b,
        Korw => a | b,
        Kxorw => a ^ b,
        Kxnorw => !(a ^ b),
        Knotw => !b,
        Kshiftlw => a.unbounded_shl(b.into()),
        Kshiftrw => a.unbounded_shr(b.into()),
        Kunpckbw => a << 8 | b & 0xff,
        _ => return unknown(inst),
    };
    machine.write(inst, 0, result.into())
}
