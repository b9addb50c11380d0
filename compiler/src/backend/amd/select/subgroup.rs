//! Operations across lanes.
//!
//! Scans and wide shuffles turn every lane on. They work in registers of their own, since any
//! other may hold the value of a lane that is inactive here.

use super::Selector;
use crate::Stage;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::dpp::{ROW_SHIFT_RIGHT, ROW_XOR};
use crate::backend::amd::isa::{Mnemonic, flag};
use crate::backend::amd::operand::{EXEC, NEG, OFF, constant, scalar};
use crate::codegen::code::{File, Operand, Role};
use crate::ir::{Combine, Extent, Factors, Input, Inst, Op, Relation, Value, matrix};

const ROW: u32 = 16;

fn combining(combine: Combine) -> Mnemonic {
    match combine {
        Combine::IAdd => v_add_nc_u32,
        Combine::IMul => v_mul_lo_u32,
        Combine::SMin => v_min_i32,
        Combine::SMax => v_max_i32,
        Combine::UMin => v_min_u32,
        Combine::UMax => v_max_u32,
        Combine::And => v_and_b32,
        Combine::Or => v_or_b32,
        Combine::Xor => v_xor_b32,
        Combine::FAdd => v_add_f32,
        Combine::FMul => v_mul_f32,
        Combine::FMin => v_min_f32,
        Combine::FMax => v_max_f32,
    }
}

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, inst: &Inst) -> Operand {
        let [value, lane, _] = inst.args;
        match inst.op {
            Op::Ballot => {
                let mask = self.source(value);
                self.mask_op(s_and_b32, &[mask, self.exec()])
            }
            Op::MatrixProduct(factors) => self.matrix_product(inst, factors),
            Op::Scan(extent, combine) => self.scan(value, extent, combine, inst.imm.min(self.info.wave_size)),
            _ if !self.body.is_divergent(value) && !self.in_vgpr(value) => self.in_sgprs(value),
            Op::ReadFirst => self.in_sgprs(value),
            Op::QuadSwizzle => self.quad_swizzle(value, inst.imm),
            Op::Shuffle if self.body.is_divergent(lane) => self.shuffle(value, lane),
            _ => {
                let index = match self.body.bits(lane) {
                    Some(index) => constant(index as u32 % self.info.wave_size),
                    None => self.in_sgprs(lane),
                };
                let source = self.in_vgprs(value);
                self.salu(v_readlane_b32, 1, &[source, index])
            }
        }
    }

    /// The two coarse derivatives of a value start from the same lane.
    fn quad_swizzle(&mut self, value: Value, lanes: u32) -> Operand {
        let mut recent = self.tables.swizzles.iter().rev().take(16);
        if let Some(&(.., known)) = recent.find(|swizzle| (swizzle.0, swizzle.1) == (value, lanes)) {
            return known;
        }
        let source = self.in_vgprs(value);
        let result = self.valu(v_mov_b32.across(lanes), 1, &[source]);
        self.tables.swizzles.push((value, lanes, result));
        result
    }

    /// The product is added in place, since its result may overlap the sum only as a whole.
    fn matrix_product(&mut self, inst: &Inst, factors: Factors) -> Operand {
        let op = match factors {
            Factors::F16ToF16 => v_wmma_f16_16x16x16_f16,
            Factors::F16ToF32 => v_wmma_f32_16x16x16_f16,
            Factors::I8ToI32 => v_wmma_i32_16x16x16_iu8,
        };
        let [a, b, addend] = inst.args.map(|tuple| self.in_vgprs(tuple));
        let [a, b] = [(a, matrix::SIGNED_A), (b, matrix::SIGNED_B)]
            .map(|(factor, signed)| Operand { modifiers: if inst.imm & signed != 0 { NEG } else { 0 }, ..factor });
        let sum = self.code.register(File::Vector, addend.count.into());
        self.code.copy(sum, addend);
        let flags = if inst.imm & matrix::SATURATES != 0 { flag::CLAMP } else { 0 };
        self.emit(op.with(0).flagged(flags), &[sum.with_role(Role::Modify), a, b, sum]);
        sum
    }

    /// Each lane's index, plus `first`.
    pub(super) fn lane_index(&mut self, first: Operand) -> Operand {
        let mask = constant(u32::MAX);
        let low = self.valu(v_mbcnt_lo_u32_b32, 1, &[mask, first]);
        if self.info.wave_size == 64 { self.valu(v_mbcnt_hi_u32_b32, 1, &[mask, low]) } else { low }
    }

    /// `k` if `lane` is this lane's own index xor `k`.
    fn xor_distance(&self, lane: Value) -> Option<u32> {
        let (own, distance) = self.body.with_constant(lane, Op::Xor)?;
        let is_row =
            self.info.stage == Stage::Compute && self.info.waves() == 1 && self.info.workgroup_size[1..] == [1, 1];
        let id = if is_row { Input::LocalId(0) } else { Input::LaneId };
        (self.body.def(own)?.op == Op::Input(id)).then_some(distance as u32)
    }

    fn shuffle(&mut self, value: Value, lane: Value) -> Operand {
        let [sum, other] = self.whole_wave;
        let source = self.in_vgprs(value);
        if let Some(distance @ ..ROW) = self.xor_distance(lane) {
            return self.valu(v_mov_b32.across(ROW_XOR + distance), 1, &[source]);
        }
        let index = self.source(lane);
        let address = self.valu(v_lshlrev_b32, 1, &[constant(2), index]);
        let near = self.code.register(File::Vector, 1);
        self.emit(ds_bpermute_b32, &[near, address, source, OFF, OFF]);
        if self.info.wave_size == 32 || matches!(self.xor_distance(lane), Some(..32)) {
            return near;
        }
        // A permute stays within its half of the wave, so do another on the halves exchanged.
        self.emit(v_mov_b32, &[other, address]);
        let saved = self.all_lanes_on(source, 0);
        self.emit(v_cndmask_b32, &[other, constant(0), other, saved]);
        self.emit(v_permlane64_b32, &[sum, sum]);
        self.emit(ds_bpermute_b32, &[sum, other, sum, OFF, OFF]);
        self.code.copy(self.exec(), saved);
        let own = self.lane_index(constant(0));
        let difference = self.valu(v_xor_b32, 1, &[index, own]);
        let crosses = self.new_mask();
        self.valu_into(v_cmp_u32.with(Relation::LE.0.into()), &[crosses], &[constant(32), difference]);
        self.valu(v_cndmask_b32, 1, &[near, sum, crosses])
    }

    /// Turns all lanes on, with `source` in the first whole-wave register for the active ones and `filler` for the others.
    /// Returns the old mask.
    fn all_lanes_on(&mut self, source: Operand, filler: u32) -> Operand {
        let [sum, _] = self.whole_wave;
        self.uses_whole_wave = true;
        self.emit(v_mov_b32, &[sum, source]);
        let saved = self.mask_op(s_or_saveexec_b32, &[self.mask_constant(true)]);
        self.emit(v_cndmask_b32, &[sum, constant(filler), sum, saved]);
        saved
    }

    pub(super) fn scan(&mut self, value: Value, extent: Extent, combine: Combine, cluster: u32) -> Operand {
        let [sum, _] = self.whole_wave;
        let source = self.source(value);
        // Only negative zero leaves every sum as it is.
        let keeps_signs = combine == Combine::FAdd && extent != Extent::Exclusive;
        let saved = self.all_lanes_on(source, if keeps_signs { (-0f32).to_bits() } else { combine.identity() });
        if extent == Extent::Reduce {
            self.reduce(combine, cluster);
        } else {
            if extent == Extent::Exclusive {
                self.shift_up(combine.identity());
            }
            self.prefix(combine);
        }
        self.code.copy(self.exec(), saved);
        if extent == Extent::Reduce && cluster == self.info.wave_size {
            self.salu(v_readlane_b32, 1, &[sum, constant(0)])
        } else {
            self.valu(v_mov_b32, 1, &[sum])
        }
    }

    /// Combines each lane's sum with that of the lane which `control` names, if there is one.
    fn combine_in_row(&mut self, combine: Combine, control: u32) {
        let [sum, other] = self.whole_wave;
        if combine == Combine::IMul {
            self.emit(v_mov_b32, &[other, constant(combine.identity())]);
            self.emit(v_mov_b32.across(control), &[other, sum]);
            self.emit(v_mul_lo_u32, &[sum, other, sum]);
        } else {
            self.emit(combining(combine).across(control), &[sum, sum, sum]);
        }
    }

    fn reduce(&mut self, combine: Combine, cluster: u32) {
        let [sum, other] = self.whole_wave;
        for distance in (0..cluster.ilog2()).map(|step| 1 << step) {
            match distance {
                ..ROW => {
                    self.combine_in_row(combine, ROW_XOR + distance);
                    continue;
                }
                ROW => self.emit(v_permlanex16_b32, &[other, sum, constant(0), constant(0)]),
                _ => self.emit(v_permlane64_b32, &[other, sum]),
            }
            self.emit(combining(combine), &[sum, other, sum]);
        }
    }

    fn prefix(&mut self, combine: Combine) {
        let [sum, other] = self.whole_wave;
        for distance in [1, 2, 4, 8] {
            self.combine_in_row(combine, ROW_SHIFT_RIGHT + distance);
        }
        let set_mask = |selector: &mut Self, halves: [u32; 2]| {
            for (dword, bits) in (0..selector.mask_dwords()).zip(halves) {
                selector.code.copy(scalar(EXEC + dword, 1), Operand::immediate(bits));
            }
        };
        // Odd rows take in the last lane of the row below, then the upper half that of the lower.
        self.emit(v_permlanex16_b32, &[other, sum, constant(u32::MAX), constant(u32::MAX)]);
        set_mask(self, [0xffff_0000; 2]);
        self.emit(combining(combine), &[sum, other, sum]);
        if self.info.wave_size == 64 {
            let lower = self.salu(v_readlane_b32, 1, &[sum, constant(31)]);
            set_mask(self, [0, u32::MAX]);
            self.emit(combining(combine), &[sum, lower, sum]);
        }
    }

    /// Gives each lane the value of the one below it.
    fn shift_up(&mut self, identity: u32) {
        let [sum, other] = self.whole_wave;
        self.emit(v_mov_b32, &[other, constant(identity)]);
        self.emit(v_mov_b32.across(ROW_SHIFT_RIGHT + 1), &[other, sum]);
        for first in (ROW..self.info.wave_size).step_by(ROW as usize) {
            let below = self.salu(v_readlane_b32, 1, &[sum, constant(first - 1)]);
            self.emit(v_writelane_b32, &[other, below, constant(first)]);
        }
        self.emit(v_mov_b32, &[sum, other]);
    }
}
