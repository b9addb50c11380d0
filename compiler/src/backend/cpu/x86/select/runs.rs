//! Loads and stores of attachments, in which each run of lanes lies end to end: two pixels in a row of a quad, or four
//! in a row of a *strip*, which is two quads side by side. All lanes take part, whatever the mask.

use super::Selector;
use super::address::Dwords;
use super::emit::{Mem, imm};
use super::extract::Extractor;
use super::load::Piece;
use super::vector::ZERO_BYTE;
use crate::backend::cpu::shape::MAX_LANES;
use crate::backend::cpu::x86::isa::{Asm, Width::Xmm};
use crate::codegen::code::{File, Operand};
use crate::ir::{Inst, Value};

const STRIP_LANES: u32 = 8;
/// Turns a strip's two rows into its two quads, and back.
const SWAP_MIDDLE_QWORDS: u8 = 0b11_01_10_00;

/// By the first lane of each run.
pub type Scalars = [Operand; MAX_LANES];

struct Runs {
    mem: Mem,
    offsets: Scalars,
}

impl Runs {
    fn of(&self, lane: u32) -> Mem {
        self.mem.plus(self.offsets[lane as usize])
    }
}

impl Selector<'_> {
    pub(super) fn load_runs(&mut self, at: Value, inst: &Inst, lanes: u32, bytes: u32) {
        let place = self.place_of_runs(inst, lanes);
        let dwords: Dwords = if lanes * bytes == 16 {
            let from = |first: u32| self.by_quads(|_, quad| Piece::Memory(place.of(4 * quad + first)));
            match (0..4).step_by(lanes as usize).map(from).collect::<Dwords>()[..] {
                [a, b, c, d] => self.transpose([a, b, c, d]).into_iter().collect(),
                [a, b] => [self.low_dwords([a, b]), self.high_dwords([a, b])].into_iter().collect(),
                _ => unreachable!("a run has one lane or two"),
            }
        } else {
            let mut pairs = self.by_quads(|this, quad| Piece::Register(this.load_two_pairs(&place, 4 * quad, bytes)));
            if bytes < 4 {
                let bytes = bytes as u8;
                let spread = self.byte_control(|lane, byte| {
                    if byte < bytes { lane % 4 / 2 * 8 + lane % 2 * bytes + byte } else { ZERO_BYTE }
                });
                pairs = self.op(Asm::Pshufb, &[pairs, spread]);
            }
            [pairs].into_iter().collect()
        };
        self.hold_dwords(at, &dwords);
    }

    /// Each pair at the start of a qword.
    fn load_two_pairs(&mut self, place: &Runs, lane: u32, bytes: u32) -> Operand {
        let (first, both) = (place.of(lane), self.register(File::Vector));
        let low = match bytes {
            1 => self.read(Asm::Broadcastw, Xmm, first),
            2 => self.read(Asm::Movd, Xmm, first),
            _ => self.read(Asm::Movq, Xmm, first),
        };
        let second = place.of(lane + 2);
        match bytes {
            1 => self.with_memory(Asm::Pinsrw, Xmm, &[both.def(), low], second, &[imm(4)]),
            2 => self.with_memory(Asm::Pinsrd, Xmm, &[both.def(), low], second, &[imm(2)]),
            _ => self.with_memory(Asm::Movhps, Xmm, &[both.def(), low], second, &[]),
        }
        both
    }

    /// From the last run to the first, so that where two are in one place the earlier stays.
    pub(super) fn store_runs(&mut self, inst: &Inst, lanes: u32, bytes: u32) {
        let data = self.dwords_of(inst.args[2]);
        let mut rows = self.interleave(&data);
        if bytes < 4 {
            let bytes = bytes as u8;
            let packing = self.byte_control(|place, byte| place % 4 / 2 * 8 + byte / bytes % 2 * 4 + byte % bytes);
            rows[0] = self.op(Asm::Pshufb, &[rows[0], packing]);
        }
        let (place, width) = (self.place_of_runs(inst, lanes), self.geometry.width());
        for first in (0..self.geometry.lanes()).step_by(4).rev() {
            let (part, quad) = (first / self.geometry.register_lanes(), first % self.geometry.register_lanes() / 4);
            let rows: Dwords = rows.iter().map(|&row| self.in_register(File::Vector, self.part(row, part))).collect();
            if lanes * bytes == 16 {
                for (n, &row) in rows.iter().enumerate().rev() {
                    self.store_quarter(place.of(first + lanes * n as u32), row, quad);
                }
                continue;
            }
            let pairs =
                if quad == 0 { rows[0] } else { self.one(Asm::Extract128, width, &[rows[0]], Some(quad as u8)) };
            for pair in [1, 0] {
                let mem = place.of(first + 2 * pair);
                match bytes {
                    1 => self.with_memory(Asm::Pextrw, Xmm, &[], mem, &[pairs, imm(4 * pair)]),
                    2 => self.with_memory(Asm::Pextrd, Xmm, &[], mem, &[pairs, imm(2 * pair)]),
                    _ => self.with_memory([Asm::MovqStore, Asm::MovhpsStore][pair as usize], Xmm, &[], mem, &[pairs]),
                }
            }
        }
    }

    pub(super) fn load_strips(&mut self, at: Value, inst: &Inst) {
        let place = self.place_of_runs(inst, STRIP_LANES);
        let rows = self.by_quads(|_, row| Piece::Memory(place.of(row_of_strip(row))));
        let quads = self.op_imm(Asm::Permq, &[rows], SWAP_MIDDLE_QWORDS);
        self.hold_dwords(at, &[quads]);
    }

    /// In the order of `store_runs`.
    pub(super) fn store_strips(&mut self, inst: &Inst) {
        let quads = self.vector(inst.args[2]);
        let (rows, place) =
            (self.op_imm(Asm::Permq, &[quads], SWAP_MIDDLE_QWORDS), self.place_of_runs(inst, STRIP_LANES));
        let rows_in_part = self.geometry.register_lanes() / 4;
        for row in (0..self.geometry.lanes() / 4).rev() {
            self.store_quarter(place.of(row_of_strip(row)), self.part(rows, row / rows_in_part), row % rows_in_part);
        }
    }

    /// Stores some 16 bytes of a register.
    fn store_quarter(&mut self, mem: Mem, register: Operand, quarter: u32) {
        match quarter {
            0 => self.with_memory(Asm::MovupsStore, Xmm, &[], mem, &[register]),
            _ => self.with_memory(Asm::Extract128, self.geometry.width(), &[], mem, &[register, imm(quarter)]),
        }
    }

    /// Each run's memory operand. One set of offsets serves many accesses, so it is made scalars once.
    fn place_of_runs(&mut self, inst: &Inst, lanes: u32) -> Runs {
        let (base, value) = (self.scalar(inst.base()), inst.offset());
        let mem = Mem::at(self.in_register(File::Scalar, base), inst.imm as i32);
        if let Some(&(scope, offsets)) = self.buffers.run_offsets.get(&(value, lanes))
            && self.buffers.open_scopes[scope as usize]
        {
            return Runs { mem, offsets };
        }
        let (extractor, mut offsets) = (Extractor::new(self.vector(value), false), [imm(0); MAX_LANES]);
        let starts_run =
            |&lane: &u32| if lanes == STRIP_LANES { matches!(lane % lanes, 0 | 2) } else { lane % lanes == 0 };
        for lane in (0..self.geometry.lanes()).filter(starts_run) {
            offsets[lane as usize] = self.extract_lane(&extractor, lane);
        }
        self.buffers.run_offsets.insert((value, lanes), (self.scope, offsets));
        Runs { mem, offsets }
    }
}

/// The first lane of one of the wave's rows of strips.
fn row_of_strip(row: u32) -> u32 {
    row / 2 * STRIP_LANES + row % 2 * 2
}
