//! The built-in inputs of every stage.

use crate::Stage;
use crate::ir::{Input, Op, Sign, Slot, Value};
use crate::spirv::Translator;
use crate::spirv::module::declarations::DerivativeGroup;
use crate::spirv::refusal::{Result, unsupported};
use ::spirv::BuiltIn::{self, *};

impl Translator<'_> {
    /// Scalar `n` of a built-in.
    pub fn built_in(&mut self, built_in: BuiltIn, n: u32) -> Result<Value> {
        let stage = self.out.info.stage;
        let value = match (built_in, stage) {
            (SubgroupLocalInvocationId, _) => Some(self.out.input(Input::LaneId)),
            (SubgroupSize, _) => Some(self.out.u32(self.out.info.wave_size)),
            (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, _) => {
                let mask = self.lane_mask(built_in);
                Some(self.ballot_words(mask)[n.min(3) as usize])
            }
            (DeviceIndex, _) => Some(Value::ZERO),
            (_, Stage::Compute) => self.of_compute(built_in, n.min(2) as u8),
            (ViewIndex, _) => Some(if self.state.multiview { self.out.input(Input::ViewIndex) } else { Value::ZERO }),
            (_, Stage::Vertex) => of_vertex(built_in).map(|input| self.out.input(input)),
            (_, Stage::Fragment) => self.of_fragment(built_in, n),
        };
        value.ok_or_else(|| unsupported(format_args!("in a {} shader, built-in {built_in:?}", stage.name())))
    }

    /// Where a built-in is, if it reaches the fragment shader as any varying does.
    pub fn built_in_varying(&self, built_in: BuiltIn, n: u32) -> Option<Slot> {
        match (built_in, n) {
            _ if self.out.info.stage != Stage::Fragment => None,
            (ClipDistance, 0..8) => Some(Slot::CLIP_VARYINGS.plus(n)),
            (CullDistance, 0..8) => Some(Slot::CULL_VARYINGS.plus(n)),
            (ViewportIndex, 0) => Some(Slot::VIEWPORT_VARYING),
            _ => None,
        }
    }

    fn of_compute(&mut self, built_in: BuiltIn, axis: u8) -> Option<Value> {
        let sizes = self.out.info.workgroup_size;
        Some(match built_in {
            GlobalInvocationId => {
                let group = self.out.input(Input::GroupId(axis));
                let terms = [self.out.op_imm(Op::IMul, group, sizes[usize::from(axis)].into()), self.local_id(axis)];
                self.out.op(Op::IAdd, &terms)
            }
            LocalInvocationId => self.local_id(axis),
            LocalInvocationIndex if self.module.derivative_group == Some(DerivativeGroup::Quads) => {
                (0..3).rev().fold(Value::ZERO, |outer, axis| {
                    let terms =
                        [self.out.op_imm(Op::IMul, outer, sizes[usize::from(axis)].into()), self.local_id(axis)];
                    self.out.op(Op::IAdd, &terms)
                })
            }
            LocalInvocationIndex => self.out.input(Input::LocalIndex),
            WorkgroupId => self.out.input(Input::GroupId(axis)),
            NumWorkgroups => self.out.input(Input::GroupCount(axis)),
            WorkgroupSize => self.out.u32(sizes[usize::from(axis)]),
            SubgroupId => self.out.input(Input::WaveId),
            NumSubgroups => self.out.u32(self.out.info.waves()),
            _ => return None,
        })
    }

    /// Lanes run along x, unless each four of them must be a square.
    fn local_id(&mut self, axis: u8) -> Value {
        if self.module.derivative_group != Some(DerivativeGroup::Quads) || axis == 2 {
            return self.out.input(Input::LocalId(axis));
        }
        let out = &mut *self.out;
        let ([width, height, _], lane) = (out.info.workgroup_size.map(u64::from), out.input(Input::LocalIndex));
        let (before, side) = if axis == 0 { (4, width) } else { (2 * width, height) };
        let quads = out.op_imm(Op::UDiv, lane, before);
        let quad = out.op_imm(Op::UMod, quads, side / 2);
        let parts = [out.op_imm(Op::Shl, quad, 1), out.field(Sign::Unsigned, lane, axis.into(), 1)];
        out.op(Op::Or, &parts)
    }

    fn of_fragment(&mut self, built_in: BuiltIn, n: u32) -> Option<Value> {
        let (per_sample, out) = (self.out.info.graphics.per_sample, &mut *self.out);
        Some(match (built_in, n) {
            (FragCoord, 0..4) => out.input(Input::FragCoord(n as u8)),
            (PointCoord, 0..2) => out.input(Input::PointCoord(n as u8)),
            (FrontFacing, 0) => out.input(Input::FrontFacing),
            (PrimitiveId, 0) => out.input(Input::PrimitiveId),
            (Layer, 0) => out.input(Input::Layer),
            (HelperInvocation, 0) => out.op(Op::IsHelper, &[]),
            (SampleId, 0) if per_sample => out.input(Input::SampleId),
            (SampleId, 0) | (SampleMask, 1..) => Value::ZERO,
            (SamplePosition, 0..2) => {
                let sample = self.of_fragment(SampleId, 0)?;
                self.sample_position(sample, n as usize)
            }
            (SampleMask, 0) if per_sample => {
                let operands = [out.u32(1), out.input(Input::SampleId)];
                let masks = [out.op(Op::Shl, &operands), out.input(Input::Coverage)];
                out.op(Op::And, &masks)
            }
            (SampleMask, 0) => out.input(Input::Coverage),
            _ => return None,
        })
    }
}

fn of_vertex(built_in: BuiltIn) -> Option<Input> {
    Some(match built_in {
        VertexIndex => Input::VertexIndex,
        InstanceIndex => Input::InstanceIndex,
        BaseVertex => Input::BaseVertex,
        BaseInstance => Input::BaseInstance,
        DrawIndex => Input::DrawIndex,
        _ => return None,
    })
}
