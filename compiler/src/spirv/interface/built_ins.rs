//! The built-in inputs of a compute shader.

use crate::ir::{Input, Op, Value};
use crate::spirv::Translator;
use crate::spirv::memory::pointer::{Pointer, Root};
use crate::spirv::module::types::TypeId;
use crate::spirv::refusal::{Result, ensure, invalid, unsupported_enumerant};
use ::spirv::BuiltIn;

impl Translator<'_> {
    /// An input variable is one built-in, or a block of them.
    pub fn input_pointer(&mut self, id: u32, pointee: TypeId, built_in: Option<u32>) -> Result<Pointer> {
        let first = self.variables.inputs.len() as u32;
        let whole = self.types.members(pointee).is_empty().then_some((built_in, pointee));
        for (number, ty) in self.types.members(pointee).iter().map(|member| (member.built_in, member.ty)).chain(whole) {
            let number = number.ok_or_else(|| invalid(format_args!("input %{id} is not a built-in")))?;
            let built_in = BuiltIn::from_u32(number);
            let built_in = built_in.ok_or_else(|| unsupported_enumerant("built-in", built_in, number))?;
            let ty = &self.types[ty];
            ensure(
                ty.scalar == Some(crate::spirv::Scalar::I32) && ty.scalars <= 4,
                "a built-in is made of 32-bit integers",
            )?;
            self.variables.inputs.extend((0..ty.scalars).map(|n| (built_in, n)));
        }
        Ok(Pointer::new(Root::Input { first, end: self.variables.inputs.len() as u32 }, Value::ZERO, pointee))
    }

    /// The scalar at `offset` bytes past this one of `Variables::inputs`.
    pub fn read_input(&mut self, first: u32, end: u32, offset: Value) -> Result<Value> {
        let mut value = Value::undefined(crate::ir::Ty::B32);
        for index in (first..end).take((self.out.max(offset) / 4) as usize + 1) {
            let (built_in, n) = self.variables.inputs[index as usize];
            let (candidate, distance) = (self.built_in(built_in, n)?, self.out.u32((index - first) * 4));
            let chosen = self.out.equal(offset, distance);
            value = self.out.select(chosen, candidate, value);
        }
        Ok(value)
    }

    /// Component `n` of a built-in.
    pub fn built_in(&mut self, built_in: BuiltIn, n: u32) -> Result<Value> {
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
