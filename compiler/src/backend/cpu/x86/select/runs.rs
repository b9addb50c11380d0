//! Loads and stores of the rasterizer's own memory, in which each run of lanes lies end to end: a quad's four dwords
//! of a vertex, or two pixels in a row. All lanes take part, whatever the mask.

use super::Selector;
use super::address::{Dwords, Offsets, Place};
use super::emit::{Mem, WORKSPACE, imm};
use super::load::Piece;
use super::vector::ZERO_BYTE;
use crate::backend::cpu::x86::isa::{Asm, Width::Xmm};
use crate::codegen::code::{File, Operand};
use crate::ir::{Inst, Value};

impl Selector<'_> {
    pub(super) fn load_runs(&mut self, at: Value, inst: &Inst, lanes: u32, bytes: u32) {
        let place = self.place_of_runs(inst);
        let dwords: Dwords = if lanes * bytes == 16 {
            let from = |first: u32| self.by_quads(|this, quad| Piece::Memory(this.lane_of(&place, 4 * quad + first)));
            match (0..4).step_by(lanes as usize).map(from).collect::<Dwords>()[..] {
                [a, b, c, d] => self.transpose([a, b, c, d]).into_iter().collect(),
                [a, b] => [self.low_dwords([a, b]), self.high_dwords([a, b])].into_iter().collect(),
                ref whole => whole.into(),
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
    fn load_two_pairs(&mut self, place: &Place, lane: u32, bytes: u32) -> Operand {
        let (first, both) = (self.lane_of(place, lane), self.register(File::Vector));
        let low = match bytes {
            1 => self.read(Asm::Broadcastw, Xmm, first),
            2 => self.read(Asm::Movd, Xmm, first),
            _ => self.read(Asm::Movq, Xmm, first),
        };
        let second = self.lane_of(place, lane + 2);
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
        let rows: Dwords = rows.iter().map(|&row| self.in_register(File::Vector, self.part(row, 0))).collect();
        let (place, width) = (self.place_of_runs(inst), self.geometry.width());
        for quad in (0..self.geometry.lanes() / 4).rev() {
            if lanes * bytes == 16 {
                for (n, &row) in rows.iter().enumerate().rev() {
                    let mem = self.lane_of(&place, 4 * quad + lanes * n as u32);
                    match quad {
                        0 => self.with_memory(Asm::MovupsStore, Xmm, &[], mem, &[row]),
                        _ => self.with_memory(Asm::Extract128, width, &[], mem, &[row, imm(quad)]),
                    }
                }
                continue;
            }
            let pairs =
                if quad == 0 { rows[0] } else { self.one(Asm::Extract128, width, &[rows[0]], Some(quad as u8)) };
            for pair in [1, 0] {
                let mem = self.lane_of(&place, 4 * quad + 2 * pair);
                match bytes {
                    1 => self.with_memory(Asm::Pextrw, Xmm, &[], mem, &[pairs, imm(4 * pair)]),
                    2 => self.with_memory(Asm::Pextrd, Xmm, &[], mem, &[pairs, imm(2 * pair)]),
                    _ => self.with_memory([Asm::MovqStore, Asm::MovhpsStore][pair as usize], Xmm, &[], mem, &[pairs]),
                }
            }
        }
    }

    /// The offsets get a row of their own, since one set of them serves many accesses.
    fn place_of_runs(&mut self, inst: &Inst) -> Place<'static> {
        let (base, value) = (self.scalar(inst.base()), inst.offset());
        let offsets = self.vector(value);
        let row = self.buffers.run_offsets.get(&value).and_then(|&held| self.visible(held)).unwrap_or_else(|| {
            let row = self.take_workspace(self.geometry.register_bytes(), 1);
            let held = self.outside_loops(value, |this| {
                this.write_vector(Mem::at(WORKSPACE, row as i32), offsets);
                imm(row)
            });
            self.buffers.run_offsets.insert(value, held);
            held.operand
        });
        Place {
            mem: Mem::at(self.in_register(File::Scalar, base), inst.imm as i32),
            offsets: Offsets::Staged(row.value as i32),
        }
    }
}
