//! The built-in inputs of a compute shader.

use super::Translator;
use super::refusal::{Result, unsupported_enumerant};
use crate::ir::{Input, Op, Value};
use ::spirv::BuiltIn;

impl Translator<'_> {
    /// Component `n` of a built-in.
    pub(super) fn built_in(&mut self, built_in: BuiltIn, n: u32) -> Result<Value> {
        use BuiltIn::*;
        let out = &mut *self.out;
        let axis = n.min(2) as u8;
        let size = out.info.workgroup_size[usize::from(axis)];
        Ok(match built_in {
            GlobalInvocationId => {
                let group = out.input(Input::GroupId(axis));
                let terms = [out.op_imm(Op::IMul, group, size.into()), out.input(Input::LocalId(axis))];
                out.op(Op::IAdd, &terms)
            }
            LocalInvocationId => out.input(Input::LocalId(axis)),
            LocalInvocationIndex => out.input(Input::LocalIndex),
            WorkgroupId => out.input(Input::GroupId(axis)),
            NumWorkgroups => out.input(Input::GroupCount(axis)),
            WorkgroupSize => out.u32(size),
            SubgroupLocalInvocationId => out.input(Input::LaneId),
            SubgroupId => out.input(Input::WaveId),
            SubgroupSize => out.u32(out.info.wave_size),
            NumSubgroups => out.u32(out.info.waves()),
            DeviceIndex => Value::ZERO,
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                let mask = self.lane_mask(built_in);
                self.ballot_words(mask)[n.min(3) as usize]
            }
            _ => return Err(unsupported_enumerant("built-in", Some(built_in), built_in as u32)),
        })
    }
}
