//! The code around a shader: the calling convention, and the loops over workgroups and waves.
//!
//! Without barriers, waves run one after another. With them, the frames form a ring: a wave that
//! reaches a barrier or its end notes where to go on, and jumps to where the next one noted.

use super::assembler::{Arg, Arg::Imm, Arg::Reg, Assembler, Label};
use super::code::Convention;
use super::frame::Frames;
use super::isa::{Asm, Cond, R8, R9, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI, Width::Dword, Width::Qword};
use super::workspace::{CALLER_MXCSR, FINDER, GROUP_END, GROUP_ID, RESUME, ROOT, WAVE_ID, WAVES_LEFT, place_of};
use crate::host::LINKED_ENTRY;
use crate::ir::HostPointer;

const CALLEE_SAVED: [u8; 6] = [RBX, RBP, 12, 13, R14, R15];
/// All exceptions masked, rounding to nearest.
const MXCSR: i32 = 0x1f80;
const FLUSH_DENORMALS: i32 = 0x8040;

pub struct Entry<'a> {
    pub convention: Convention,
    pub frames: &'a Frames,
    pub waves: u32,
    pub flushes_denormals: bool,
    pub next_group: Label,
    pub wave: Label,
}

impl Entry<'_> {
    /// What precedes the invariants.
    pub fn prologue(&self, out: &mut Assembler) {
        if self.convention == Convention::Routine {
            out.emit(Asm::Push, Dword, &[Reg(R14)]);
            return self.first_frame(out);
        }
        out.emit(Asm::Mov, Qword, &[Arg::at(RSI, 0), Imm(0)]);
        debug_assert_eq!(out.bytes().len(), LINKED_ENTRY);
        CALLEE_SAVED.iter().for_each(|&register| out.emit(Asm::Push, Dword, &[Reg(register)]));
        out.emit(Asm::Mov, Qword, &[Reg(R15), Reg(RSI)]);
        out.emit(Asm::Mov, Qword, &[Arg::at(R15, ROOT), Reg(RDI)]);
        out.emit(Asm::Mov, Qword, &[Reg(RAX), Arg::at(R15, 0)]);
        out.emit(Asm::Mov, Qword, &[Arg::at(R15, FINDER), Reg(RAX)]);
        if self.convention == Convention::Stage {
            out.emit(Asm::Mov, Qword, &[Arg::at(R15, place_of(HostPointer::Batch)), Reg(RDX)]);
            out.emit(Asm::Mov, Qword, &[Arg::at(R15, place_of(HostPointer::State)), Reg(RCX)]);
            out.emit(Asm::Mov, Dword, &[Reg(R9), Reg(R8)]);
            out.emit(Asm::Xor, Dword, &[Reg(RDX), Reg(RDX)]);
        }
        out.emit(Asm::Add, Dword, &[Reg(R9), Reg(RDX)]);
        for (register, place) in [RDX, RCX, R8].into_iter().zip(GROUP_ID).chain([(R9, GROUP_END)]) {
            out.emit(Asm::Mov, Dword, &[Reg(RAX), Reg(register)]);
            out.emit(Asm::Mov, Qword, &[Arg::at(R15, place), Reg(RAX)]);
        }
        let (callers, own) = (Arg::at(R15, CALLER_MXCSR), Arg::at(R15, CALLER_MXCSR + 4));
        out.emit(Asm::Stmxcsr, Dword, &[callers]);
        out.emit(Asm::Mov, Dword, &[own, Imm(MXCSR | if self.flushes_denormals { FLUSH_DENORMALS } else { 0 })]);
        out.emit(Asm::Ldmxcsr, Dword, &[own]);
        self.first_frame(out);
    }

    fn first_frame(&self, out: &mut Assembler) {
        out.emit(Asm::Lea, Qword, &[Reg(R14), Arg::at(R15, self.frames.first as i32)]);
    }

    /// Between the invariants and a wave's first instruction.
    pub fn start_group(&self, out: &mut Assembler) {
        out.bind(self.next_group);
        if self.frames.count == 1 {
            return out.emit(Asm::Mov, Qword, &[Arg::at(R14, WAVE_ID), Imm(0)]);
        }
        out.emit(Asm::Mov, Dword, &[Arg::at(R15, WAVES_LEFT), Imm(self.waves as i32)]);
        out.emit(
            Asm::Lea,
            Qword,
            &[Reg(R14), Arg::at(R15, (self.frames.first + self.waves * self.frames.stride) as i32)],
        );
        out.emit(Asm::Lea, Qword, &[Reg(RDX), Arg::Near(self.wave, 0)]);
        out.emit(Asm::Mov, Dword, &[Reg(RAX), Imm(self.waves as i32)]);
        let each_frame = out.label_here();
        out.emit(Asm::Sub, Qword, &[Reg(R14), Imm(self.frames.stride as i32)]);
        out.emit(Asm::Sub, Dword, &[Reg(RAX), Imm(1)]);
        out.emit(Asm::Mov, Qword, &[Arg::at(R14, WAVE_ID), Reg(RAX)]);
        out.emit(Asm::Mov, Qword, &[Arg::at(R14, RESUME), Reg(RDX)]);
        out.jump_if(Cond::NOT_EQUAL, each_frame);
    }

    /// Runs the other waves, and comes back to what follows.
    pub fn barrier(&self, out: &mut Assembler) {
        let resume = out.label();
        note_resume(out, resume);
        self.next_wave(out);
        out.bind(resume);
    }

    /// Two jumps are easier to predict than one: the first tends to go where this wave came from,
    /// and the second past the barrier.
    fn next_wave(&self, out: &mut Assembler) {
        let wraps = out.label();
        out.emit(Asm::Cmp, Dword, &[Arg::at(R14, WAVE_ID), Imm(self.waves as i32 - 1)]);
        out.jump_if(Cond::EQUAL, wraps);
        out.emit(Asm::Add, Qword, &[Reg(R14), Imm(self.frames.stride as i32)]);
        out.emit(Asm::JmpIndirect, Dword, &[Arg::at(R14, RESUME)]);
        out.bind(wraps);
        self.first_frame(out);
        out.emit(Asm::JmpIndirect, Dword, &[Arg::at(R14, RESUME)]);
    }

    /// What follows a wave's last instruction.
    pub fn end_wave(&self, out: &mut Assembler) {
        if self.convention == Convention::Routine {
            out.emit(Asm::Pop, Dword, &[Reg(R14)]);
            return out.emit(Asm::Ret, Dword, &[]);
        }
        if self.frames.count > 1 {
            // A wave that has ended passes its turn, so the others' barriers do not wait for it.
            let (passes, all_ended) = (out.label(), out.label());
            note_resume(out, passes);
            out.emit(Asm::Sub, Dword, &[Arg::at(R15, WAVES_LEFT), Imm(1)]);
            out.jump_if(Cond::EQUAL, all_ended);
            out.bind(passes);
            self.next_wave(out);
            out.bind(all_ended);
        } else if self.waves > 1 {
            count_up(out, Arg::at(R14, WAVE_ID), Imm(self.waves as i32), self.wave);
        }
        count_up(out, Arg::at(R15, GROUP_ID[0]), Arg::at(R15, GROUP_END), self.next_group);
        out.emit(Asm::Ldmxcsr, Dword, &[Arg::at(R15, CALLER_MXCSR)]);
        out.emit(Asm::Zeroupper, Dword, &[]);
        CALLEE_SAVED.iter().rev().for_each(|&register| out.emit(Asm::Pop, Dword, &[Reg(register)]));
        out.emit(Asm::Ret, Dword, &[]);
    }
}

fn note_resume(out: &mut Assembler, label: Label) {
    out.emit(Asm::Lea, Qword, &[Reg(RAX), Arg::Near(label, 0)]);
    out.emit(Asm::Mov, Qword, &[Arg::at(R14, RESUME), Reg(RAX)]);
}

/// Adds one to a counter, and goes round again unless it has reached `end`.
fn count_up(out: &mut Assembler, counter: Arg, end: Arg, again: Label) {
    out.emit(Asm::Mov, Qword, &[Reg(RAX), counter]);
    out.emit(Asm::Add, Dword, &[Reg(RAX), Imm(1)]);
    out.emit(Asm::Mov, Qword, &[counter, Reg(RAX)]);
    out.emit(Asm::Cmp, Dword, &[Reg(RAX), end]);
    out.jump_if(Cond::NOT_EQUAL, again);
}
