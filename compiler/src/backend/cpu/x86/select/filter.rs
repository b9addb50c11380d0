//! Bilinear filtering of texels of four bytes. Each register of a pair is done on its own, so that few are in use.

use super::Selector;
use super::emit::{Mem, imm};
use super::extract::Extractor;
use crate::backend::cpu::x86::code::tag;
use crate::backend::cpu::x86::isa::{Asm, Width, Width::Xmm};
use crate::codegen::code::{File, Operand};
use crate::ir::{Inst, Value};
use smallvec::SmallVec;

/// `vpmaddubsw` takes one operand as signed, and the weights need all 8 bits.
const BYTE_SIGNS: u32 = 0x8080_8080;

impl Selector<'_> {
    pub(super) fn filter_texels(&mut self, at: Value, inst: &Inst) {
        let texels = self.dwords_of(inst.args[0]);
        self.filter(at, inst.args[1], |this, part| {
            let by_channel = [0, 1, 2, 3].map(|tap| this.transpose_bytes(this.alone(texels[tap], part)));
            this.transpose(by_channel).map(|by_tap| this.transpose_bytes(by_tap))
        });
    }

    pub(super) fn filter_at(&mut self, at: Value, inst: &Inst) {
        let (base, offsets) = (self.scalar(inst.args[0]), self.dwords_of(inst.args[1]));
        let mem = Mem::at(self.in_register(File::Scalar, base), 0);
        let offsets: SmallVec<[_; 4]> = offsets.into_iter().map(|offsets| Extractor::new(offsets, true)).collect();
        self.filter(at, inst.args[2], |this, part| {
            let quads = this.geometry.register_lanes() / 4;
            let by_lane = this.join_quads(|this, quad| {
                [0, 1, 2, 3].map(|lane| this.load_taps(mem, &offsets, 4 * (part * quads + quad) + lane))
            });
            let by_channel = by_lane.map(|taps| this.transpose_bytes(this.alone(taps, 0)));
            this.transpose(by_channel)
        });
    }

    /// One lane's four texels.
    fn load_taps(&mut self, base: Mem, offsets: &[Extractor], lane: u32) -> Operand {
        let (is_in_pairs, first) = (offsets.len() == 2, base.plus(self.extract_lane(&offsets[0], lane)));
        let first = self.read(if is_in_pairs { Asm::Movq } else { Asm::Movd }, Xmm, first);
        offsets[1..].iter().zip(1..).fold(first, |earlier, (offsets, tap)| {
            let (mem, more) = (base.plus(self.extract_lane(offsets, lane)), self.register(File::Vector));
            match is_in_pairs {
                true => self.with_memory(Asm::Movhps, Xmm, &[more.def(), earlier], mem, &[]),
                false => self.with_memory(Asm::Pinsrd, Xmm, &[more.def(), earlier], mem, &[imm(tap)]),
            }
            more
        })
    }

    /// `taps` gives one part: for each channel, a register with each lane's four values of it.
    fn filter(&mut self, at: Value, weights: Value, mut taps: impl FnMut(&mut Self, u32) -> [Operand; 4]) {
        let (weights, sums) = (self.dwords_of(weights), [(); 4].map(|()| self.fresh(File::Vector, false)));
        for part in 0..self.geometry.parts {
            let channels = taps(self, part);
            let [across, down] = [0, 1].map(|axis| self.alone(weights[axis], part));
            for (sum, channel) in sums.into_iter().zip(channels) {
                let signed = self.op_splat(Asm::Pxor, channel, BYTE_SIGNS);
                let rows = self.op(Asm::Pmaddubsw, &[across, signed]);
                self.lanewise_into(self.alone(sum, part), Asm::Pmaddwd, &[rows, down], None);
            }
        }
        self.hold_dwords(at, &sums);
    }

    /// Registers, from the 16 bytes that each has for each of its quads.
    fn join_quads(&mut self, mut quad: impl FnMut(&mut Self, u32) -> [Operand; 4]) -> [Operand; 4] {
        let mut half = |this: &mut Self, half: u32| {
            let [low, high] = [0, 1].map(|n| quad(this, 2 * half + n));
            [0, 1, 2, 3].map(|n| this.one(Asm::Insert128, Width::Ymm, &[low[n], high[n]], Some(1)))
        };
        let low = half(self, 0);
        if !self.geometry.evex {
            return low;
        }
        let high = half(self, 1);
        [0, 1, 2, 3].map(|n| self.one(Asm::Insert256, Width::Zmm, &[low[n], high[n]], Some(1)))
    }

    /// One part, as a value that takes one instruction.
    fn alone(&self, vector: Operand, part: u32) -> Operand {
        let part = self.part(vector, part);
        Operand { modifiers: part.modifiers | tag::SPLAT, ..part }
    }

    /// Within each four dwords.
    fn transpose_bytes(&mut self, vector: Operand) -> Operand {
        let control = self.byte_control(|place, byte| 4 * byte + place % 4);
        self.op(Asm::Pshufb, &[vector, control])
    }
}
