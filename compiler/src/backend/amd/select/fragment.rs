//! How a fragment wave starts, reads its inputs and loses lanes.
//!
//! EXEC holds the lanes that run, which may be whole quads; `live` holds those that count.

use super::Selector;
use crate::backend::amd::isa::Mnemonic::*;
use crate::backend::amd::isa::{dpp, flag};
use crate::backend::amd::operand::{M0, OFF, constant, scalar};
use crate::backend::amd::stage::colors::null_target;
use crate::backend::amd::stage::fragment::{Fragment, Given};
use crate::backend::amd::stage::{Epilog, Plan};
use crate::codegen::code::{File, Operand, Place};
use crate::ir::{Input, Op, Relation, Slot, Value, Weights};
use smallvec::SmallVec;

/// How many inputs are loaded side by side, and how far ahead they are sought.
const BATCH: usize = 4;
const WINDOW: usize = 12;

#[derive(Clone, Copy)]
enum Blend {
    Vertex(u8),
    Weights([Operand; 2]),
}

/// An input's number times four plus its component, and where its value comes from.
type Read = (u32, Blend);

impl<'a> Selector<'a> {
    pub(super) fn fragment_shader(&mut self, plan: &Fragment) {
        let (given, graphics) = (self.enter().vgprs, &self.info.graphics);
        self.live = self.code.register(File::Scalar, self.mask_dwords());
        self.code.copy(self.live, self.exec());
        if graphics.needs_quads {
            self.salu_into(self.for_masks(s_wqm_b32), self.exec(), &[self.exec()]);
        }
        if plan.input_count() != 0 {
            self.code.copy(scalar(M0, 1), self.primitive_mask());
        }
        self.take_lane_inputs(&given);
        self.select_all();
        // The hardware drops what uncovered lanes export. With no output to wait for, lanes may have left.
        if graphics.kills || self.tables.outputs.is_empty() {
            self.code.copy(self.exec(), self.live);
        }
        match &plan.exports {
            Some(exports) => self.export_fragment(exports),
            None => self.hand_over(Epilog::slots_of(graphics), SmallVec::new(), 0),
        }
    }

    fn fragment_plan(&self) -> &'a Fragment {
        let Plan::Fragment(plan) = self.plan else { unreachable!("only a fragment shader has such operations") };
        plan
    }

    /// The SGPR that tells where the inputs of the wave's primitives are.
    fn primitive_mask(&self) -> Operand {
        self.arguments[usize::from(self.inputs.user_sgprs)]
    }

    fn given(&self, given: Given, index: u8) -> Operand {
        self.lane_inputs[self.fragment_plan().first_vgpr(given) as usize + usize::from(index)]
    }

    pub(super) fn fragment_input(&mut self, input: Input) -> Operand {
        let plan = self.fragment_plan();
        match input {
            Input::Barycentric(weights, axis) => self.weight(weights, axis),
            Input::PullModel(axis) => self.given(Given::PULL_MODEL, axis),
            Input::FragCoord(3) => self.valu(v_rcp_f32, 1, &[self.given(Given::position(3), 0)]),
            Input::FragCoord(axis) => self.given(Given::position(axis), 0),
            Input::FrontFacing => {
                let (front, side) = (self.new_mask(), self.given(Given::FRONT_FACE, 0));
                self.valu_into(v_cmp_f32.with(Relation::LT.0.into()), &[front], &[constant(0), side]);
                front
            }
            Input::PrimitiveKind => self.valu(v_and_b32, 1, &[constant(3), self.given(Given::ANCILLARY, 0)]),
            Input::FirstVertex => self.first_vertex(),
            Input::SampleId => self.valu(v_bfe_u32, 1, &[self.given(Given::ANCILLARY, 0), constant(8), constant(4)]),
            Input::Layer => self.valu(v_bfe_u32, 1, &[self.given(Given::ANCILLARY, 0), constant(16), constant(13)]),
            Input::Coverage => self.given(Given::COVERAGE, 0),
            Input::PointCoord(axis) => {
                let weights = [0, 1].map(|axis| self.weight(Weights::Center, axis));
                self.read_inputs(&[(4 * plan.point_coord_input() + u32::from(axis), Blend::Weights(weights))])[0]
            }
            Input::PrimitiveId => self.read_inputs(&[(4 * plan.primitive_id_input(), Blend::Vertex(0))])[0],
            _ => unreachable!("{input:?} is no input of a fragment shader"),
        }
    }

    fn first_vertex(&mut self) -> Operand {
        let (of_quads, lane) = (self.arguments[usize::from(self.inputs.user_sgprs) + 1], self.lane_index(constant(0)));
        let quad = self.valu(v_lshrrev_b32, 1, &[constant(2), lane]);
        let offset = self.valu(v_lshlrev_b32, 1, &[constant(1), quad]);
        self.valu(v_bfe_u32, 1, &[of_quads, offset, constant(2)])
    }

    /// A wave whose pixels are all wholly covered is given no centroid if it has the center.
    fn weight(&mut self, weights: Weights, axis: u8) -> Operand {
        let own = self.given(Given::weights(weights), axis);
        let center = match weights {
            Weights::Centroid => Given::weights(Weights::Center),
            Weights::LinearCentroid => Given::weights(Weights::LinearCenter),
            _ => return own,
        };
        if !self.fragment_plan().has(center) {
            return own;
        }
        let is_covered = self.new_mask();
        self.valu_into(v_cmp_i32.with(Relation::LT.0.into()), &[is_covered], &[self.primitive_mask(), constant(0)]);
        self.valu(v_cndmask_b32, 1, &[own, self.given(center, axis), is_covered])
    }

    /// Selects the input at `at`, together with those that follow it closely.
    pub(super) fn varying_input(&mut self, at: Value) -> Operand {
        if self.home(at) != OFF {
            return self.home(at);
        }
        let body = self.body;
        let is_ready = |value: &Value| value.is_constant() || self.home(*value) != OFF;
        let batch: SmallVec<[Value; BATCH]> = (std::iter::once(at).chain(self.upcoming.iter().copied()).take(WINDOW))
            .take_while(|&next| body[next].is_pure() || body[next].op == Op::Nop)
            .filter(|&next| body[next].op.reads_slot() && self.home(next) == OFF)
            .filter(|&next| self.tables.uses[next.index()] != 0 && body.operands(&body[next]).iter().all(is_ready))
            .take(if self.parted_in.is_none() { BATCH } else { self.whole_wave.len() })
            .collect();
        let read = |&value: &Value| {
            let (inst, slot) = (&body[value], Slot(body[value].imm));
            let number = self.fragment_plan().varyings.number(inst.op, slot).expect("`link` lists every input");
            let blend = match inst.op {
                Op::Interpolate => Blend::Weights([0, 1].map(|axis| self.in_vgprs(inst.args[axis]))),
                Op::LoadVertex(vertex) => Blend::Vertex(vertex),
                _ => Blend::Vertex(0),
            };
            (4 * number + slot.component(), blend)
        };
        let reads: SmallVec<[Read; BATCH]> = batch.iter().map(read).collect();
        for (&value, result) in batch.iter().zip(self.read_inputs(&reads)) {
            self.tables.homes[value] = result;
        }
        self.home(at)
    }

    /// Each load fills three lanes of every quad that has one on, whatever EXEC says of them. So its
    /// register cannot be spilled, nor hold the value of a lane that waits elsewhere.
    fn read_inputs(&mut self, reads: &[Read]) -> [Operand; BATCH] {
        let (mut vertices, mut results) = ([OFF; BATCH], [OFF; BATCH]);
        for (n, &(input, _)) in reads.iter().enumerate() {
            vertices[n] =
                if self.parted_in.is_none() { self.placed(File::Vector, Place::Unspilled) } else { self.whole_wave[n] };
            self.uses_whole_wave |= self.parted_in.is_some();
            self.emit(lds_param_load.with(input), &[vertices[n]]);
        }
        for (n, &(_, blend)) in reads.iter().enumerate() {
            results[n] = match blend {
                Blend::Weights([i, _]) => self.valu(v_interp_p10_f32, 1, &[vertices[n], i, vertices[n]]),
                Blend::Vertex(vertex) => self.valu(v_mov_b32.across(dpp::quad([vertex.into(); 4])), 1, &[vertices[n]]),
            };
        }
        for (n, &(_, blend)) in reads.iter().enumerate() {
            if let Blend::Weights([_, j]) = blend {
                results[n] = self.valu(v_interp_p2_f32, 1, &[vertices[n], j, results[n]]);
            }
        }
        results
    }

    pub(super) fn is_helper(&mut self) -> Operand {
        self.mask_op(s_not_b32, &[self.live])
    }

    pub(super) fn demote(&mut self, condition: Value) {
        let (mask, all_lanes_are_here) = (self.source(condition), self.parted_in.is_none());
        let demoted = match condition {
            _ if all_lanes_are_here => mask,
            Value::TRUE => self.exec(),
            _ => self.mask_op(s_and_b32, &[mask, self.exec()]),
        };
        self.salu_into(self.for_masks(s_and_not1_b32), self.live, &[self.live, demoted]);
        self.emit(exit_unless_scc.with(null_target(&self.info.graphics)).flagged(flag::EFFECT), &[]);
        // Lanes that help no other can rest, if no saved mask will wake them again.
        if all_lanes_are_here && self.divergent_depth == 0 {
            let op = if self.info.graphics.needs_quads { s_wqm_b32 } else { s_mov_b32 };
            self.salu_into(self.for_masks(op), self.exec(), &[self.live]);
        }
    }
}
