//! The workspace's rows, through which values pass between vectors and one lane's scalars.

use super::Selector;
use super::emit::{Mem, WORKSPACE, imm};
use crate::backend::cpu::x86::isa::{Asm, Width::Dword};
use crate::backend::cpu::x86::workspace::{DATA, ROW};
use crate::codegen::code::Operand;
use crate::ir::{Op, Ty};

impl Selector<'_> {
    /// One lane's value, from a row or two.
    pub(super) fn lane_scalar(&mut self, row: i32, lane: Operand, ty: Ty) -> Operand {
        let low = self.read(Asm::Mov, Dword, Mem::in_row(row, lane));
        let high = if ty == Ty::B64 { self.read(Asm::Mov, Dword, Mem::in_row(row + ROW, lane)) } else { imm(0) };
        self.join_halves(low, high)
    }

    pub(super) fn set_lane_scalar(&mut self, row: i32, lane: Operand, ty: Ty, scalar: Operand) {
        self.with_memory(Asm::Mov, Dword, &[], Mem::in_row(row, lane), &[scalar]);
        if ty == Ty::B64 {
            let high = self.scalar_op(Op::Hi, Ty::B32, [scalar, imm(0), imm(0)]);
            self.with_memory(Asm::Mov, Dword, &[], Mem::in_row(row + ROW, lane), &[high]);
        }
    }

    pub(super) fn read_row(&mut self, row: i32) -> Operand {
        self.read_vector(Asm::Movups, self.geometry.width(), Mem::at(WORKSPACE, row), 4)
    }

    pub(super) fn write_rows(&mut self, data: &[Operand]) {
        data.iter().zip(0..).for_each(|(&dword, n)| self.write_vector(Mem::at(WORKSPACE, DATA + ROW * n), dword));
    }
}
