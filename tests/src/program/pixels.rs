//! What makes a program a fragment shader: its quads, and the vertex shader that feeds them.
//!
//! Its invocations are the quads' pixels in order, helpers included, and `LocalInvocationIndex` stands for that number.

use crate::draw::{Quad, SPAN};
use crate::module::Module;
use crate::scalar::Type;
use spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};

#[derive(Clone, Debug)]
pub struct Pixels {
    pub quads: Vec<Quad>,
    /// The array whose elements are the attachments.
    pub outputs: usize,
}

/// An input, by its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Varying {
    /// An integer that differs between primitives.
    Flat,
    /// A float that is an integer at each pixel's centre.
    Smooth,
}

const FLAT_FACTOR: u32 = 0x9e37_79b1;

/// What the smooth input gains by the pixel, along x and y.
const SLOPES: [u32; 2] = [2, 6];

impl Pixels {
    /// A bit for each invocation that starts as no helper.
    pub fn covered(&self) -> u128 {
        self.quads.iter().rev().fold(0, |mask, quad| mask << 4 | u128::from(quad.coverage))
    }

    pub fn input(&self, varying: Varying, lane: u32) -> u32 {
        let primitive = self.quads[lane as usize / 4].primitive;
        let (x, y) = (lane / 4 * 2 + lane % 2, lane / 2 % 2);
        match varying {
            Varying::Flat => (3 * primitive).wrapping_mul(FLAT_FACTOR),
            Varying::Smooth => primitive + (SLOPES[0] * (2 * x + 1) + SLOPES[1] * (2 * y + 1)) / 2,
        }
    }
}

/// Gives what `Pixels::input` says.
pub fn vertex_shader() -> Vec<u8> {
    let mut module = Module::for_stage(ExecutionModel::Vertex);
    module.begin_main();
    let index = module.builtin(BuiltIn::VertexIndex, None);
    let mut with = |op: Op, value: u32, constant: u32| {
        let constant = module.uint(constant);
        module.apply(op, Type::U32, &[value, constant])
    };
    let (flat, primitive, corner) =
        (with(Op::IMul, index, FLAT_FACTOR), with(Op::UDiv, index, 3), with(Op::UMod, index, 3));
    let (is_second, is_third) = (with(Op::BitwiseAnd, corner, 1), with(Op::ShiftRightLogical, corner, 1));
    let rises = [with(Op::IMul, is_second, SLOPES[0] * SPAN[0]), with(Op::IMul, is_third, SLOPES[1] * SPAN[1])];
    let smooth = rises.into_iter().fold(primitive, |sum, rise| module.apply(Op::IAdd, Type::U32, &[sum, rise]));
    let smooth = module.apply(Op::ConvertUToF, Type::F32, &[smooth]);
    for (varying, ty, value) in [(Varying::Flat, Type::U32, flat), (Varying::Smooth, Type::F32, smooth)] {
        let ty = module.scalar(ty);
        let variable = module.located(StorageClass::Output, ty, varying as u32);
        module.emit(Op::Store, &[variable, value]);
    }
    let ty = module.vector(Type::F32, 4);
    let (variable, position) =
        (module.variable(StorageClass::Output, ty, None), module.value(Op::CompositeConstruct, ty, &[smooth; 4]));
    module.decorate(variable, Decoration::BuiltIn, &[BuiltIn::Position as u32]);
    module.emit(Op::Store, &[variable, position]);
    module.finish_main()
}
