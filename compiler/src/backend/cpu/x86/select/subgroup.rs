//! Operations across the lanes of a wave.

use super::mask::Lanes;
use super::{Form, Selector};
use crate::backend::cpu::shape::Kind;
use crate::backend::cpu::x86::code::{number, tag};
use crate::backend::cpu::x86::isa::Asm;
use crate::codegen::code::Operand;
use crate::ir::{Combine, Extent, Inst, Op, Value};

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, at: Value, inst: &Inst) {
        if inst.op == Op::Ballot {
            let condition = self.condition(inst.args[0]);
            let bits = self.active_bits(condition);
            return self.hold(at, Form::Scalar, bits);
        }
        let value = self.vector(inst.args[0]);
        let result = match inst.op {
            Op::Scan(Extent::Reduce, combine) => self.reduce(combine, value, inst.imm),
            Op::Scan(extent, combine) => self.prefix(extent, combine, value),
            Op::QuadSwizzle => self.op_imm(Asm::Pshufd, &[value], inst.imm as u8),
            Op::ReadFirst => self.read_first(value),
            _ => self.shuffle(value, inst.args[1]),
        };
        self.hold(at, Form::Vector, result);
    }

    fn shuffle(&mut self, value: Operand, source: Value) -> Operand {
        let shape = self.shape(source);
        if let Some(origin) = (shape.kind == Kind::Exact).then(|| self.scalar(source)).and_then(number) {
            let pattern = self.shapes.pattern(shape);
            let in_quad =
                |lane: u32| Some(origin.wrapping_add(pattern[lane as usize]) ^ lane & !3).filter(|&place| place < 4);
            if let Some(permuted) = self.permute_quads(value, in_quad) {
                return permuted;
            }
        }
        let sources = self.vector(source);
        self.op(Asm::Permd, &[sources, value])
    }

    /// Moves dwords within each four lanes, if `place` finds each lane's there, and alike in all fours.
    pub(super) fn permute_quads(&mut self, value: Operand, place: impl Fn(u32) -> Option<u32>) -> Option<Operand> {
        const UNCHANGED: u32 = 0xe4;
        let control = (0..4).try_fold(0, |control, lane| Some(control | place(lane)? << (2 * lane)))?;
        let is_alike = (4..self.geometry.lanes()).all(|lane| place(lane) == place(lane % 4));
        is_alike.then(|| if control == UNCHANGED { value } else { self.op_imm(Asm::Pshufd, &[value], control as u8) })
    }

    fn read_first(&mut self, value: Operand) -> Operand {
        let lane = self.first_active_lane();
        let lanes = self.broadcast(lane);
        self.op(Asm::Permd, &[lanes, value])
    }

    /// Every lane of a cluster combines the same pairs, so all get the same rounding.
    pub(super) fn reduce(&mut self, combine: Combine, value: Operand, cluster: u32) -> Operand {
        const SWAP_DWORDS: u8 = 0xb1;
        const SWAP_QWORDS: u8 = 0x4e;
        let identity = self.splat(combine.identity());
        let mut value = self.where_active(value, identity);
        let register_lanes = self.geometry.register_lanes();
        if cluster > register_lanes && self.geometry.parts > 1 {
            let whole = value;
            let in_all_parts = |this: &Self, part: u32| {
                let part = this.part(whole, part);
                Operand { modifiers: part.modifiers | tag::SPLAT, ..part }
            };
            value = (1..self.geometry.parts).fold(in_all_parts(self, 0), |others, part| {
                self.combine(combine.op(), others, in_all_parts(self, part))
            });
        }
        for distance in (0..cluster.min(register_lanes).ilog2()).map(|step| 1 << step).rev() {
            let partner = match distance {
                1 => self.op_imm(Asm::Pshufd, &[value], SWAP_DWORDS),
                2 => self.op_imm(Asm::Pshufd, &[value], SWAP_QWORDS),
                _ => {
                    let partners = self.by_place(|place| place ^ distance);
                    self.op(Asm::Permd, &[partners, value])
                }
            };
            value = self.combine(combine.op(), value, partner);
        }
        value
    }

    fn prefix(&mut self, extent: Extent, combine: Combine, value: Operand) -> Operand {
        let identity = self.splat(combine.identity());
        let mut value = self.where_active(value, identity);
        if extent == Extent::Exclusive {
            value = self.shift_lanes(value, 1, identity);
        }
        for step in 0..self.geometry.lanes().ilog2() {
            let earlier = self.shift_lanes(value, 1 << step, identity);
            value = self.combine(combine.op(), earlier, value);
        }
        value
    }

    fn shift_lanes(&mut self, value: Operand, distance: u32, filler: Operand) -> Operand {
        let sources = self.by_lane(|lane| lane.saturating_sub(distance));
        let (shifted, has_source) =
            (self.op(Asm::Permd, &[sources, value]), self.lanes_from_bits(Operand::immediate(u32::MAX << distance)));
        self.blend(Lanes::new(has_source), shifted, filler)
    }
}
