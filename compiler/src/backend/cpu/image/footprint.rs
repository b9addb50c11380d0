//! The texels that a sample lies between, within one level, and their weights.

use super::detail::{STEP_BITS, STEPS, fraction, steps_past};
use super::levels::Level;
use super::sampler::{Sampler, Wrapping};
use super::view::View;
use crate::abi::descriptor::sampler::UNNORMALIZED;
use crate::ir::{Builder, Float::F32, Op, Relation, Value};

/// Keeps a place, in steps, within an integer.
const FARTHEST: f32 = (1 << 30) as f32;

/// Where a sample is taken.
#[derive(Clone, Copy)]
pub struct Point {
    pub coordinates: [Value; 3],
    /// In texels.
    pub offsets: [Value; 3],
}

impl Point {
    /// With each coordinate that repeats in its first period, as a footprint needs it.
    pub fn reduced(mut self, out: &mut Builder, view: &View, sampler: Sampler) -> Self {
        let axes = if view.operation.dim.is_cube() { 0 } else { view.operation.dim.axes() };
        for (axis, coordinate) in self.coordinates.iter_mut().enumerate().take(axes) {
            *coordinate = sampler.wrapping(out, axis).reduce(out, *coordinate);
        }
        self
    }
}

/// Two texels along each axis. A *tap* is one choice of them, and its number has a bit for each axis.
pub struct Footprint {
    pub level: Level,
    /// Whether an index can be outside the level: on the border, or on another face of a cube.
    pub may_leave: Value,
    /// By axis: the first texel before any address mode, and the second's weight in steps.
    pub first: [Value; 3],
    pub steps: [Value; 3],
    weights: [[Value; 2]; 3],
    /// A cube ignores address modes.
    wrappings: [Option<Wrapping>; 3],
    pub linear: Value,
    has_offset: bool,
    axes: usize,
}

impl Footprint {
    pub fn new(out: &mut Builder, view: &View, sampler: Sampler, point: &Point, level: Value, linear: Value) -> Self {
        let (level, axes, is_cube) = (view.level(out, level), view.operation.dim.axes(), view.operation.dim.is_cube());
        let mut footprint = Self {
            level,
            may_leave: Value::boolean(is_cube),
            first: [Value::ZERO; 3],
            steps: [Value::ZERO; 3],
            weights: [[Value::ZERO; 2]; 3],
            wrappings: [0, 1, 2].map(|axis| (!is_cube).then(|| sampler.wrapping(out, axis))),
            linear,
            has_offset: view.operation.has_offset,
            axes,
        };
        let is_unnormalized = sampler.is_set(out, UNNORMALIZED);
        for axis in 0..axes {
            let scale = out.choose(is_unnormalized, 1, level.size[axis]);
            let place = footprint.place(out, axis, point.coordinates[axis], scale);
            footprint.steps[axis] = steps_past(out, place, linear);
            let (fraction, first) = (fraction(out, footprint.steps[axis]), out.binary(Op::AShr, place, STEP_BITS));
            footprint.weights[axis] = [out.fsub(1.0, fraction), fraction];
            footprint.first[axis] = out.binary(Op::IAdd, first, point.offsets[axis]);
            if let Some(wrapping) = footprint.wrappings[axis] {
                footprint.may_leave = out.binary(Op::Or, footprint.may_leave, wrapping.has_border);
            }
        }
        footprint
    }

    /// In steps. A linear filter's counts from the first texel's centre, and is rounded to nearest.
    fn place(&self, out: &mut Builder, axis: usize, coordinate: Value, scale: Value) -> Value {
        let (coordinate, scale) = (out.fmul(coordinate, STEPS), out.unary(Op::SToF(F32), scale));
        let shift = out.choose(self.linear, -STEPS / 2.0, 0.0);
        let place = out.fma(coordinate, scale, shift);
        let bounded = out.clamp_float(place, -FARTHEST, FARTHEST);
        let place = out.select(self.wrappings[axis].map_or(Value::TRUE, |wrapping| wrapping.repeats), place, bounded);
        let [nearest, below] = [Op::RoundEven(F32), Op::Floor(F32)].map(|rounding| out.unary(rounding, place));
        let place = out.select(self.linear, nearest, below);
        out.unary(Op::FToS(F32), place)
    }

    /// Where the two texels really are.
    pub fn indices(&self, out: &mut Builder, axis: usize) -> [Value; 2] {
        let (first, size) = (self.first[axis], self.level.size[axis]);
        if let Some(wrapping) = self.wrappings[axis] {
            return wrapping.wrap(out, first, size, self.has_offset);
        }
        // Only a linear filter may leave a cube's face.
        let (least, last) = (out.choose(self.linear, -1, 0), out.binary(Op::ISub, size, 1));
        let first = out.clamp_signed(first, least, last);
        [first, out.binary(Op::IAdd, first, 1)]
    }

    /// Whether it is known that an axis does nothing but clamp to its edges.
    pub fn only_clamps(&self, axis: usize) -> bool {
        self.wrappings[axis].is_some_and(|mode| [mode.repeats, mode.mirrors, mode.has_border] == [Value::FALSE; 3])
    }

    /// Whether some tap is outside the level, or those of a row may not be side by side.
    pub fn is_apart(&self, out: &mut Builder) -> Value {
        (0..self.axes).fold(Value::FALSE, |is_apart, axis| {
            let last = out.binary(Op::ISub, self.level.size[axis], 1);
            let is_at_edge = out.unsigned_is(self.first[axis], Relation::GE, last);
            let matters = if axis == 0 { Value::TRUE } else { self.may_leave };
            let is_at_edge = out.binary(Op::And, is_at_edge, matters);
            out.binary(Op::Or, is_apart, is_at_edge)
        })
    }

    /// The taps of one that is not apart.
    pub fn taps_in_pairs(&self, out: &mut Builder) -> Taps {
        self.by_axis(out, |out, axis| match axis == 0 || self.may_leave == Value::TRUE {
            true => [self.first[axis], out.binary(Op::IAdd, self.first[axis], 1)],
            false => self.indices(out, axis),
        })
    }

    pub fn taps(&self, out: &mut Builder) -> Taps {
        self.by_axis(out, |out, axis| self.indices(out, axis))
    }

    fn by_axis(&self, out: &mut Builder, pair: impl Fn(&mut Builder, usize) -> [Value; 2]) -> Taps {
        let pairs = [0, 1, 2].map(|axis| if axis < self.axes { pair(out, axis) } else { [Value::ZERO; 2] });
        Taps { pairs, axes: self.axes }
    }

    /// Makes its weights add up to `share`.
    pub fn scaled(mut self, out: &mut Builder, share: Value) -> Self {
        if out.bits(share) != Some(1f32.to_bits().into()) {
            let second = out.fmul(self.weights[0][1], share);
            self.weights[0] = [out.fsub(share, second), second];
        }
        self
    }

    pub fn weight(&self, out: &mut Builder, tap: Value) -> Value {
        let factors = Taps { pairs: self.weights, axes: self.axes }.of(out, tap);
        factors[1..self.axes].iter().fold(factors[0], |product, &factor| out.fmul(product, factor))
    }

    /// Only three texels meet at a cube's corner. They share the weight of the fourth.
    pub fn weight_on_cube(&self, out: &mut Builder, taps: &Taps, tap: Value) -> Value {
        let (weight, size) = (self.weight(out, tap), self.level.size[0]);
        let [x_part, y_part] = [0, 1].map(|axis| {
            taps.pairs[axis].into_iter().zip(self.weights[axis]).fold(Value::ZERO, |part, (index, weight)| {
                let is_out = out.unsigned_is(index, Relation::GE, size);
                out.select(is_out, weight, part)
            })
        });
        let corner = out.fmul(x_part, y_part);
        let shared = out.fma(corner, 1.0 / 3.0, weight);
        let is_corner = self.is_past_corner(out, taps, tap);
        out.choose(is_corner, 0.0, shared)
    }

    /// Of a cube's face.
    pub fn is_past_corner(&self, out: &mut Builder, taps: &Taps, tap: Value) -> Value {
        let [x, y, _] = taps.of(out, tap);
        let nearer = out.binary(Op::UMin, x, y);
        out.unsigned_is(nearer, Relation::GE, self.level.size[0])
    }
}

/// By axis: what the first texel and the second have. That is their index, unless it is said otherwise.
pub struct Taps {
    pub pairs: [[Value; 2]; 3],
    axes: usize,
}

impl Taps {
    pub fn of(&self, out: &mut Builder, tap: Value) -> [Value; 3] {
        let mut chosen = [Value::ZERO; 3];
        for (axis, &[first, second]) in self.pairs.iter().enumerate().take(self.axes) {
            let takes_second = out.has_bits(tap, 1 << axis);
            chosen[axis] = out.select(takes_second, second, first);
        }
        chosen
    }
}
