//! The slow side of a `Guard`: an access done lane by lane, with each dword checked alone.
//!
//! A slow path keeps every register but RAX and RDX. On the stack it finds, and removes, the record's
//! offset, the mask and the buffer's size. RDX has the base, RAX the origin, and a store's data is in the workspace's rows.

use super::assembler::{Arg, Arg::Imm, Arg::Reg, Assembler, Label};
use super::code::SlowPath;
use super::isa::{Asm, Cond, R8, R9, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, Width::Dword, Width::Qword};
use super::workspace::{DATA, OFFSETS, ROW};

const MASK: u8 = RBX;
const LANE: u8 = RCX;
const RECORD: u8 = RSI;
const OFFSET: u8 = RDI;
const ORIGIN: u8 = RBP;
const BOUNCED: u8 = R8;
const SIZE: u8 = R9;
const SAVED: [u8; 7] = [MASK, LANE, RECORD, OFFSET, ORIGIN, BOUNCED, SIZE];

const IMM: Arg = Arg::at(RECORD, 0);
const LEAD: Arg = Arg::at(RECORD, 4);
const PATTERN: Arg = Arg::indexed(RECORD, LANE, 2, 8);
/// What one lane takes in the bounce area when its offset was staged.
pub const STAGED_STRIDE: u32 = 16;

pub fn emit(out: &mut Assembler, slow_path: SlowPath, lanes: u32, constants: Label, bounce: i32) {
    SAVED.iter().for_each(|&register| out.emit(Asm::Push, Dword, &[Reg(register)]));
    let argument = |n: usize| Arg::at(RSP, 8 * (SAVED.len() + 1 + n) as i32);
    out.emit(Asm::Lea, Qword, &[Reg(RECORD), Arg::Near(constants, 0)]);
    out.emit(Asm::Add, Qword, &[Reg(RECORD), argument(0)]);
    out.emit(Asm::Mov, Dword, &[Reg(MASK), argument(1)]);
    out.emit(Asm::Mov, Qword, &[Reg(SIZE), argument(2)]);
    if !slow_path.staged {
        out.emit(Asm::Mov, Dword, &[Reg(ORIGIN), Reg(RAX)]);
    }

    let next_lane = out.label_here();
    out.emit(Asm::Tzcnt, Dword, &[Reg(LANE), Reg(MASK)]);
    if slow_path.staged {
        out.emit(Asm::Mov, Dword, &[Reg(OFFSET), Arg::indexed(R15, LANE, 2, OFFSETS)]);
        out.emit(Asm::ImulImm, Dword, &[Reg(BOUNCED), Reg(LANE), Imm(STAGED_STRIDE as i32)]);
    } else {
        out.emit(Asm::Mov, Dword, &[Reg(BOUNCED), PATTERN]);
        out.emit(Asm::Lea, Dword, &[Reg(OFFSET), Arg::indexed(ORIGIN, BOUNCED, 0, 0)]);
    }
    out.emit(Asm::Mov, Dword, &[Reg(RAX), IMM]);
    out.emit(Asm::Add, Qword, &[Reg(OFFSET), Reg(RAX)]);
    move_lane(out, slow_path, bounce);
    out.emit(Asm::Blsr, Dword, &[Reg(MASK), Reg(MASK)]);
    out.jump_if(Cond::NOT_EQUAL, next_lane);

    for lane in (0..lanes as i32).filter(|_| slow_path.staged) {
        out.emit(Asm::Mov, Dword, &[Arg::at(R15, OFFSETS + 4 * lane), Imm(lane * STAGED_STRIDE as i32)]);
    }
    out.emit(Asm::Movsxd, Qword, &[Reg(RAX), LEAD]);
    out.emit(Asm::Lea, Qword, &[Reg(RDX), Arg::indexed(R15, RAX, 0, bounce)]);
    SAVED.iter().rev().for_each(|&register| out.emit(Asm::Pop, Dword, &[Reg(register)]));
    out.emit(Asm::RetImm, Dword, &[Imm(24)]);
}

fn move_lane(out: &mut Assembler, slow_path: SlowPath, bounce: i32) {
    let unit = slow_path.bytes.min(4);
    let (load, store) = scalar_moves(unit);
    for dword in 0..i32::from(slow_path.bytes / unit) {
        let in_buffer = Arg::indexed(RDX, OFFSET, 0, 4 * dword);
        let (from, to) = if slow_path.stores {
            (Arg::indexed(R15, LANE, 2, DATA + ROW * dword), in_buffer)
        } else {
            (in_buffer, Arg::indexed(R15, BOUNCED, 0, bounce + 4 * dword))
        };
        let outside = out.label();
        out.emit(Asm::Lea, Qword, &[Reg(RAX), Arg::at(OFFSET, 4 * dword + i32::from(unit))]);
        out.emit(Asm::Cmp, Qword, &[Reg(RAX), Reg(SIZE)]);
        if !slow_path.stores {
            out.emit(Asm::Mov, Dword, &[Reg(RAX), Imm(0)]);
        }
        out.jump_if(Cond::ABOVE, outside);
        out.emit(load, Dword, &[Reg(RAX), from]);
        if !slow_path.stores {
            out.bind(outside);
        }
        out.emit(store, Dword, &[to, Reg(RAX)]);
        if slow_path.stores {
            out.bind(outside);
        }
    }
}

/// The instructions that load, zero-extended, and store this many bytes.
pub fn scalar_moves(bytes: u8) -> (Asm, Asm) {
    match bytes {
        1 => (Asm::MovzxByte, Asm::MovByte),
        2 => (Asm::MovzxWord, Asm::MovWord),
        _ => (Asm::Mov, Asm::Mov),
    }
}
