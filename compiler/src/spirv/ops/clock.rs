//! `SPV_KHR_shader_clock`.

use crate::ir::Op;
use crate::spirv::Translator;
use crate::spirv::module::binary::nth;
use crate::spirv::module::types::Scalar;
use crate::spirv::module::values::Computation;
use crate::spirv::refusal::{Result, ensure};
use ::spirv::Scope;

impl Translator<'_> {
    /// The device's clock serves a subgroup too: RDNA3's finer counter wraps after 20 bits, and this one may not.
    pub fn read_clock(&mut self, c: Computation) -> Result<()> {
        let scope = Scope::from_u32(self.constant_u32(nth(c.args, 0)?)?);
        ensure(matches!(scope, Some(Scope::Subgroup | Scope::Device)), "a clock is a subgroup's or the device's")?;
        let (shape, time) = (self.shape(c.ty)?, self.out.op(Op::ReadClock, &[]));
        if shape == Scalar::I64.times(1) {
            return self.define(c, &[time]);
        }
        ensure(shape == Scalar::I32.times(2), "a time is one 64-bit integer, or two of 32 bits")?;
        let halves = [Op::Lo, Op::Hi].map(|half| self.out.op(half, &[time]));
        self.define(c, &halves)
    }
}
