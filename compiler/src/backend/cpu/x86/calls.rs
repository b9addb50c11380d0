//! The way from a shader to an image routine.
//!
//! The runtime's finder picks a routine by the descriptors. Without a finder, or if it fails, compute code has a
//! general routine of its own; other code goes on with what the rows hold, and the runtime reports the failure.

use super::assembler::{Arg, Arg::Imm, Arg::Reg, Assembler, Label};
use super::isa::{Asm, Cond, R15, RAX, RBX, RCX, RDI, RDX, RSI, Width::Dword, Width::Qword};
use super::workspace::{FINDER, place_of};
use crate::host::FOUND_LEVELS;
use crate::ir::HostPointer;

/// The finder, a C function, keeps it.
const FALLBACK: u8 = RBX;

#[derive(Clone, Copy)]
pub struct Calls {
    dispatcher: Label,
    nothing: Label,
}

impl Calls {
    pub fn new(out: &mut Assembler) -> Self {
        Self { dispatcher: out.label(), nothing: out.label() }
    }

    /// Every register is free here.
    pub fn call(self, out: &mut Assembler, operation: u32, general: Option<Arg>) {
        out.emit(Asm::Mov, Dword, &[Reg(RSI), Imm(operation as i32)]);
        out.emit(Asm::Lea, Qword, &[Reg(FALLBACK), general.unwrap_or(Arg::Near(self.nothing, 0))]);
        out.call(self.dispatcher);
    }

    /// The call that led here has aligned the stack.
    pub fn dispatcher(self, out: &mut Assembler) {
        let (pointer, falls_back) = (|which| Arg::at(R15, place_of(which)), out.label());
        out.bind(self.dispatcher);
        out.emit(Asm::Mov, Qword, &[Reg(RDI), Arg::at(R15, FINDER)]);
        out.emit(Asm::Test, Qword, &[Reg(RDI), Reg(RDI)]);
        out.jump_if(Cond::EQUAL, falls_back);
        out.emit(Asm::Mov, Qword, &[Reg(RDX), pointer(HostPointer::Image)]);
        out.emit(Asm::Mov, Qword, &[Reg(RCX), pointer(HostPointer::Sampler)]);
        out.emit(Asm::Zeroupper, Dword, &[]);
        out.emit(Asm::CallIndirect, Dword, &[Arg::at(RDI, 0)]);
        out.emit(Asm::Test, Qword, &[Reg(RAX), Reg(RAX)]);
        out.jump_if(Cond::EQUAL, falls_back);
        out.emit(Asm::Lea, Qword, &[Reg(RDX), Arg::at(RAX, FOUND_LEVELS as i32)]);
        out.emit(Asm::Mov, Qword, &[pointer(HostPointer::Levels), Reg(RDX)]);
        out.emit(Asm::JmpIndirect, Dword, &[Arg::at(RAX, 0)]);
        out.bind(falls_back);
        out.emit(Asm::JmpIndirect, Dword, &[Reg(FALLBACK)]);
        out.bind(self.nothing);
        out.emit(Asm::Ret, Dword, &[]);
    }
}
