//! Where in its pixel a fragment shader interpolates, and where the samples lie.

use super::cells::{Place, Traits};
use crate::Stage;
use crate::ir::{Float, Input, Op, Sign, Value, Weights};
use crate::spirv::Translator;
use crate::spirv::module::binary::{nth, take};
use crate::spirv::module::types::Scalar;
use crate::spirv::module::values::{Components, Computation, Def};
use crate::spirv::ops::floats::Mode;
use crate::spirv::refusal::{Result, ensure};
use ::spirv::{BuiltIn, GlslStd450Op as Glsl, StorageClass};

/// What an `InterpolateAt` instruction asks for.
#[derive(Clone, Copy)]
pub enum Position {
    Centroid,
    /// From the pixel's center.
    Offset([Value; 2]),
}

/// Five values that are linear on the screen, at the pixel's center, and their steps along x and y:
/// the pull model, then the weights without perspective.
pub type Slopes = [[Value; 3]; 5];

impl Translator<'_> {
    /// A shader runs for each sample if it lists an input that depends on one, even if that goes unused.
    pub fn settle_sample_shading(&mut self) -> Result<()> {
        let mut wanted = self.state.sample_shading;
        let may_ask = self.module.sample_rate_shading && self.state.samples > 1;
        for &id in if may_ask { self.listed_variables() } else { &[] } {
            let Def::Global(_, index) = self.ids.slot(id).def else { continue };
            let global = self.variables.globals[index as usize];
            if global.class == StorageClass::Input {
                let cells = self.lay_out(&global)?;
                wanted |= self.interface.cells.drain(cells.start as usize..).any(|cell| {
                    cell.traits.sample
                        || matches!(cell.place, Place::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, _))
                });
            }
        }
        self.out.info.graphics.per_sample = wanted && self.state.samples > 1;
        self.out.info.graphics.depends_on_samples |= wanted;
        Ok(())
    }

    /// This is done first, while quads are whole, since `InterpolateAt` may stand in any branch.
    pub fn measure_slopes(&mut self) {
        if self.module.interpolation_functions {
            let linear = |axis: u8| Input::Barycentric(Weights::LinearCenter, axis);
            let inputs = [Input::PullModel(0), Input::PullModel(1), Input::PullModel(2), linear(0), linear(1)];
            self.interface.slopes = Some(inputs.map(|input| {
                let center = self.out.input(input);
                [center, self.out.derivative(center, 0, false), self.out.derivative(center, 1, false)]
            }));
        }
    }

    /// The weights of vertices 1 and 2.
    pub fn weights(&mut self, traits: Traits, position: Option<Position>) -> [Value; 2] {
        use Weights::*;
        let choices = match (position, self.interface.slopes) {
            (Some(Position::Offset(offset)), Some(slopes)) if offset != [Value::ZERO; 2] => {
                return self.weights_at(&slopes, offset, traits.linear);
            }
            (Some(Position::Offset(_)), _) => [Center, LinearCenter],
            _ if self.state.samples == 1 => [Center, LinearCenter],
            (Some(Position::Centroid), _) => [Centroid, LinearCentroid],
            _ if traits.sample || self.state.sample_shading => [Sample, LinearSample],
            _ if traits.centroid => [Centroid, LinearCentroid],
            _ => [Center, LinearCenter],
        };
        [0, 1].map(|axis| self.out.input(Input::Barycentric(choices[usize::from(traits.linear)], axis)))
    }

    /// One component of `BaryCoordKHR`, whatever is drawn.
    pub fn weight_of_vertex(&mut self, vertex: u32, traits: Traits, position: Option<Position>) -> Value {
        let ([i, j], vertex) = (self.weights(traits, position), vertex.min(2) as usize);
        let mut floats = Mode::F32.on(self.out);
        let others = floats.op(Op::FAdd, &[i, j]);
        let weights = [floats.subtract_from(1.0, others), i, j];
        let of_point = [self.out.float(Float::F32, 1.0), Value::ZERO, Value::ZERO][vertex];
        let of_line = [weights[0], others, Value::ZERO][vertex];
        let of_triangle = self.choose_by(Input::FirstVertex, [0, 1, 2].map(|first| weights[(first + vertex) % 3]));
        self.choose_by(Input::PrimitiveKind, [of_point, of_line, of_triangle])
    }

    fn choose_by(&mut self, input: Input, choices: [Value; 3]) -> Value {
        let index = self.out.input(input);
        (0..2).rfold(choices[2], |later, n| {
            let number = self.out.u32(n as u32);
            let is_chosen = self.out.equal(index, number);
            self.out.select(is_chosen, choices[n], later)
        })
    }

    fn weights_at(&mut self, slopes: &Slopes, [x, y]: [Value; 2], linear: bool) -> [Value; 2] {
        let mut floats = Mode::F32.on(self.out);
        let mut moved = |[center, along_x, along_y]: [Value; 3]| {
            let across = floats.multiply_add(along_x, x, center);
            floats.multiply_add(along_y, y, across)
        };
        if linear {
            return [moved(slopes[3]), moved(slopes[4])];
        }
        let [i, j, inverse_w] = [0, 1, 2].map(|n| moved(slopes[n]));
        let w = floats.op(Op::Rcp, &[inverse_w]);
        [floats.multiply(i, w), floats.multiply(j, w)]
    }

    pub fn interpolate_at(&mut self, c: Computation, op: Glsl) -> Result<()> {
        self.require_stage(Stage::Fragment, format_args!("{op:?}"))?;
        ensure(self.interface.slopes.is_some(), "the capability InterpolationFunction is missing")?;
        let position = match op {
            Glsl::InterpolateAtCentroid => Position::Centroid,
            Glsl::InterpolateAtSample => {
                let sample = self.index(nth(c.args, 1)?, Sign::Unsigned)?;
                Position::Offset([0, 1].map(|axis| {
                    let place = self.sample_position(sample, axis);
                    Mode::F32.on(self.out).with(Op::FAdd, place, -0.5)
                }))
            }
            _ => {
                let ([_, id], scalar) = (take(c.args)?, self.operand_shape(c, 1)?.scalar);
                let (offset, mode) = (self.components(id, scalar.times(2))?, self.float_mode(id, scalar)?);
                Position::Offset([0, 1].map(|axis| mode.on(self.out).convert(offset[axis], Float::F32)))
            }
        };
        let pointer = self.pointer(nth(c.args, 0)?)?;
        ensure(
            matches!(self.shape(pointer.pointee)?.scalar, Scalar::F16 | Scalar::F32),
            "only floats are interpolated",
        )?;
        let leaves = self.leaves(pointer.pointee)?;
        let values = leaves.iter().map(|&leaf| self.read_input(&pointer, leaf, Some(position)));
        let values = values.collect::<Result<Components>>()?;
        self.define(c, &values)
    }

    /// One coordinate of a sample within its pixel, by Vulkan's standard locations.
    pub fn sample_position(&mut self, sample: Value, axis: usize) -> Value {
        self.out.info.graphics.depends_on_samples = true;
        // In sixteenths, with the first sample in the lowest digit.
        let table = match self.state.samples {
            2 => [0x4c, 0x4c],
            4 => [0xa2e6, 0xea62],
            8 => [0xfb13_5d79, 0x1f7d_39b5],
            _ => return self.out.float(Float::F32, 0.5),
        };
        let operands = [self.out.u32(table[axis]), self.out.op_imm(Op::Shl, sample, 2)];
        let shifted = self.out.op(Op::LShr, &operands);
        let sixteenths = self.out.op_imm(Op::And, shifted, 0xf);
        let mut floats = Mode::F32.on(self.out);
        let sixteenths = floats.op(Op::UToF, &[sixteenths]);
        floats.with(Op::FMul, sixteenths, 1.0 / 16.0)
    }
}
