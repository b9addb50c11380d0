//! Differences between the pixels of a quad.

use crate::Stage;
use crate::ir::{Float, Op};
use crate::spirv::Translator;
use crate::spirv::module::values::Computation;
use crate::spirv::refusal::{Result, ensure};
use ::spirv::Op as Spv;

impl Translator<'_> {
    pub fn require_quads(&self) -> Result<()> {
        let has_quads = self.out.info.stage == Stage::Fragment || self.module.derivative_group.is_some();
        ensure(has_quads, "only a fragment shader, or a compute shader with a derivative group, has derivatives")
    }

    /// Those that may be either coarse or fine are fine, as OpenGL programs expect.
    pub fn derivative(&mut self, c: Computation) -> Result<()> {
        self.require_quads()?;
        let shape = self.shape(c.ty)?;
        let (mode, fine) = (
            self.float_mode(c.id, shape.scalar)?,
            !matches!(c.op, Spv::DPdxCoarse | Spv::DPdyCoarse | Spv::FwidthCoarse),
        );
        ensure(mode.float != Float::F64, "a double has no derivative")?;
        self.each(c, shape, |out, [value]| {
            mode.on(out).at_least_single([value], |floats, [value]| match c.op {
                Spv::DPdx | Spv::DPdxFine | Spv::DPdxCoarse => floats.out.derivative(value, 0, fine),
                Spv::DPdy | Spv::DPdyFine | Spv::DPdyCoarse => floats.out.derivative(value, 1, fine),
                _ => {
                    let widths = [0, 1].map(|axis| {
                        let step = floats.out.derivative(value, axis, fine);
                        floats.abs(step)
                    });
                    floats.op(Op::FAdd, &widths)
                }
            })
        })
    }
}
