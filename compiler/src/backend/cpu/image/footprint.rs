//! The texels that a sample lies between, within one level, and their weights.

use super::detail::{STEP_BITS, STEPS, fraction};
use super::levels::Level;
use super::sampler::Sampler;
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
    indices: [[Value; 2]; 3],
    weights: [[Value; 2]; 3],
    axes: usize,
}

impl Footprint {
    pub fn new(out: &mut Builder, view: &View, sampler: Sampler, point: &Point, level: Value, linear: Value) -> Self {
        let (level, axes, is_cube) = (view.level(out, level), view.operation.dim.axes(), view.operation.dim.is_cube());
        let (indices, weights) = ([[Value::ZERO; 2]; 3], [[Value::ZERO; 2]; 3]);
        let mut footprint = Self { level, may_leave: Value::boolean(is_cube), indices, weights, axes };
        let is_unnormalized = sampler.is_set(out, UNNORMALIZED);
        // Back to the texel before, with half a step added so that the weights round to nearest.
        let shift = out.choose(linear, 0.5 - STEPS / 2.0, 0.0);
        for (axis, size) in level.size.into_iter().enumerate().take(axes) {
            let wrapping = (!is_cube).then(|| sampler.wrapping(out, axis));
            let scale = out.choose(is_unnormalized, 1, size);
            let scale = out.binary(Op::Shl, scale, STEP_BITS);
            let scale = out.unary(Op::SToF(F32), scale);
            let place = out.fma(point.coordinates[axis], scale, shift);
            let bounded = out.clamp_float(place, -FARTHEST, FARTHEST);
            let place = out.select(wrapping.as_ref().map_or(Value::TRUE, |wrapping| wrapping.repeats), place, bounded);
            let place = out.unary(Op::Floor(F32), place);
            let place = out.unary(Op::FToS(F32), place);

            let fraction = fraction(out, place, linear);
            footprint.weights[axis] = [out.fsub(1.0, fraction), fraction];
            let first = out.binary(Op::AShr, place, STEP_BITS);
            let first = out.binary(Op::IAdd, first, point.offsets[axis]);
            footprint.indices[axis] = if let Some(wrapping) = wrapping {
                footprint.may_leave = out.binary(Op::Or, footprint.may_leave, wrapping.has_border);
                wrapping.wrap(out, first, size, view.operation.has_offset)
            } else {
                // A cube ignores address modes, and only a linear filter may leave the face.
                let (least, last) = (out.choose(linear, -1, 0), out.binary(Op::ISub, size, 1));
                let first = out.clamp_signed(first, least, last);
                [first, out.binary(Op::IAdd, first, 1)]
            };
        }
        footprint
    }

    /// Makes its weights add up to `share`.
    pub fn scaled(mut self, out: &mut Builder, share: Value) -> Self {
        if out.bits(share) != Some(1f32.to_bits().into()) {
            let second = out.fmul(self.weights[0][1], share);
            self.weights[0] = [out.fsub(share, second), second];
        }
        self
    }

    pub fn position(&self, out: &mut Builder, tap: Value) -> [Value; 3] {
        self.of_tap(out, tap, &self.indices)
    }

    pub fn weight(&self, out: &mut Builder, tap: Value) -> Value {
        let factors = self.of_tap(out, tap, &self.weights);
        factors[1..self.axes].iter().fold(factors[0], |product, &factor| out.fmul(product, factor))
    }

    /// Only three texels meet at a cube's corner. They share the weight of the fourth.
    pub fn weight_on_cube(&self, out: &mut Builder, tap: Value) -> Value {
        let (weight, position, size) = (self.weight(out, tap), self.position(out, tap), self.level.size[0]);
        let [x_part, y_part] = [0, 1].map(|axis| {
            self.indices[axis].into_iter().zip(self.weights[axis]).fold(Value::ZERO, |part, (index, weight)| {
                let is_out = out.unsigned_is(index, Relation::GE, size);
                out.select(is_out, weight, part)
            })
        });
        let corner = out.fmul(x_part, y_part);
        let shared = out.fma(corner, 1.0 / 3.0, weight);
        let nearer = out.binary(Op::UMin, position[0], position[1]);
        let is_corner = out.unsigned_is(nearer, Relation::GE, size);
        out.choose(is_corner, 0.0, shared)
    }

    /// Whether all taps are in the level, with those of a row side by side.
    pub fn is_in_pairs(&self, out: &mut Builder, view: &View) -> Value {
        let [left, right] = self.indices[0];
        let next = out.binary(Op::IAdd, left, 1);
        let are_adjacent = out.equal(right, next);
        let furthest = self.indices.map(|[first, second]| out.binary(Op::UMax, first, second));
        let is_inside = view.contains(out, &self.level, furthest);
        let is_inside = out.select(self.may_leave, is_inside, Value::TRUE);
        out.binary(Op::And, are_adjacent, is_inside)
    }

    fn of_tap(&self, out: &mut Builder, tap: Value, pairs: &[[Value; 2]; 3]) -> [Value; 3] {
        let mut chosen = [Value::ZERO; 3];
        for (axis, &[first, second]) in pairs.iter().enumerate().take(self.axes) {
            let takes_second = out.has_bits(tap, 1 << axis);
            chosen[axis] = out.select(takes_second, second, first);
        }
        chosen
    }
}
