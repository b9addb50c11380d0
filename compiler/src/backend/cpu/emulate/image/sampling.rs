//! Filtering and gathering: a loop over one or two levels, around a loop over each one's taps.

use super::sampler::{STEPS, Sampler};
use super::view::{Level, View};
use super::{Texel, cube, decode, has_layers, operands};
use crate::ir::{Builder, Dim, Flags, Float::F32, Inst, Op, Relation, Sign, Value, sample};

/// Keeps a coordinate, in texels, where floats still hold every half.
const FARTHEST: f32 = (1 << 22) as f32;

pub fn sample(out: &mut Builder, dim: Dim, inst: &Inst) -> Value {
    let mut next = operands(inst.args[1]);
    let lookup = Lookup::read(out, dim, inst, &mut next);
    let texel = if inst.imm & sample::GATHER != 0 {
        lookup.gather(out, (inst.imm >> sample::COMPONENT_SHIFT & 3) as usize)
    } else {
        let lod = next(out);
        lookup.filter(out, lod)
    };
    out.tuple(&texel)
}

/// All that a sample needs besides its level of detail.
struct Lookup {
    view: View,
    sampler: Sampler,
    offsets: Value,
    reference: Option<Value>,
    coordinates: [Value; 3],
    /// Of a cube, its first face's.
    layer: Value,
    face: Option<Value>,
    border: Texel,
}

/// The two texels along each axis that a sample lies between.
struct Footprint {
    level: Level,
    indices: [[Value; 2]; 3],
    weights: [[Value; 2]; 3],
}

impl Lookup {
    fn read(out: &mut Builder, dim: Dim, inst: &Inst, next: &mut impl FnMut(&mut Builder) -> Value) -> Self {
        let view = View::read(out, dim, inst.args[0], Flags::NONE);
        let sampler = Sampler::read(out, inst.args[2]);
        let offsets = if inst.imm & sample::OFFSET != 0 { next(out) } else { Value::ZERO };
        let reference = (inst.imm & sample::COMPARE != 0).then(|| {
            let reference = next(out);
            let clamped = out.clamp_float(reference, 0.0, 1.0);
            out.select(view.format.is_unorm, clamped, reference)
        });
        let mut coordinates = [Value::ZERO; 3];
        coordinates[..view.axes].fill_with(|| next(out));

        let (mut layer, mut face) = (Value::ZERO, None);
        if has_layers(dim) {
            let number = next(out);
            let number = out.clamp_float(number, 0.0, FARTHEST);
            let number = out.unary(Op::RoundEven(F32), number);
            layer = out.unary(Op::FToS(F32), number);
        }
        let mut last_layer = view.last_layer;
        if dim == Dim::Cube {
            coordinates[..2].iter_mut().for_each(|coordinate| *coordinate = out.fadd(*coordinate, -1.0));
            face = Some(out.binary(Op::And, layer, 7));
            let cube = out.binary(Op::LShr, layer, 3);
            layer = out.binary(Op::IMul, cube, 6);
            last_layer = out.binary(Op::ISub, last_layer, 5);
        }
        let layer = out.binary(Op::UMin, layer, last_layer);
        let border = sampler.border(out, &view);
        Self { view, sampler, offsets, reference, coordinates, layer, face, border }
    }

    fn gather(&self, out: &mut Builder, component: usize) -> Texel {
        let footprint = self.footprint(out, Value::ZERO, Value::TRUE);
        let count = out.u32(4);
        let [near_left, near_right, far_left, far_right] =
            out.rounds(count, [Value::ZERO; 4], |out, tap, [_, first, second, third]| {
                let position = self.of_tap(out, tap, &footprint.indices);
                [first, second, third, self.texel(out, &footprint.level, position, Value::TRUE)[component]]
            });
        [far_left, far_right, near_right, near_left]
    }

    fn filter(&self, out: &mut Builder, lod: Value) -> Texel {
        let detail = self.sampler.detail(out, &self.view, lod);
        let [magnifying, minifying] = self.sampler.linear_filters(out);
        let may_be_linear = out.binary(Op::Or, magnifying, minifying);
        let tap_count = out.choose(may_be_linear, 1 << self.view.axes, 1);
        let level_weights = [out.fsub(1.0, detail.blend), detail.blend];

        let empty = self.sampler.empty_sum(out);
        out.rounds(detail.level_count, empty, |out, round, sum| {
            let level = out.binary(Op::IAdd, detail.level, round);
            let level = out.binary(Op::UMin, level, self.view.last_level);
            let level_weight = out.pick(&level_weights, round);
            let footprint = self.footprint(out, level, detail.linear);
            out.rounds(tap_count, sum, |out, tap, sum| {
                let position = self.of_tap(out, tap, &footprint.indices);
                let weight = self.weight(out, &footprint, tap, position);
                let weight = out.fmul(weight, level_weight);
                // Unread, an infinite texel cannot spoil the sum.
                let counts = out.float_is(weight, Relation::GT, 0.0);
                let texel = self.texel(out, &footprint.level, position, counts);
                self.sampler.add(out, sum, texel, weight)
            })
        })
    }

    fn footprint(&self, out: &mut Builder, level: Value, linear: Value) -> Footprint {
        let level = self.view.level(out, level);
        let (mut indices, mut weights) = ([[Value::ZERO; 2]; 3], [[Value::ZERO; 2]; 3]);
        let is_unnormalized = self.sampler.is_unnormalized(out);
        // Back to the texel before, with half a step added so that the weights round to nearest.
        let shift = out.choose(linear, 0.5 / STEPS - 0.5, 0.0);
        let steps = out.choose(linear, STEPS, 0.0);
        for axis in 0..self.view.axes {
            let size = level.size[axis];
            let scale = out.unary(Op::SToF(F32), size);
            let scale = out.choose(is_unnormalized, 1.0, scale);
            let place = out.fma(self.coordinates[axis], scale, shift);
            let place = out.clamp_float(place, -FARTHEST, FARTHEST);
            let whole = out.unary(Op::Floor(F32), place);

            let fraction = out.fsub(place, whole);
            let fraction = out.fmul(fraction, steps);
            let fraction = out.unary(Op::Floor(F32), fraction);
            let fraction = out.fmul(fraction, 1.0 / STEPS);
            weights[axis] = [out.fsub(1.0, fraction), fraction];

            let first = out.unary(Op::FToS(F32), whole);
            let offset = out.field(Sign::Signed, self.offsets, 8 * axis as u32, 6);
            let first = out.binary(Op::IAdd, first, offset);
            indices[axis] = if self.face.is_some() {
                // A cube ignores address modes, and only a linear filter may leave the face.
                let (least, last) = (out.choose(linear, -1, 0), out.binary(Op::ISub, size, 1));
                let first = out.clamp_signed(first, least, last);
                [first, out.binary(Op::IAdd, first, 1)]
            } else {
                self.sampler.wrap(out, axis, first, size)
            };
        }
        Footprint { level, indices, weights }
    }

    /// One of each axis's pair: a tap's number has a bit for each axis.
    fn of_tap(&self, out: &mut Builder, tap: Value, pairs: &[[Value; 2]; 3]) -> [Value; 3] {
        let mut chosen = [Value::ZERO; 3];
        for (axis, &[first, second]) in pairs.iter().enumerate().take(self.view.axes) {
            let takes_second = out.has_bits(tap, 1 << axis);
            chosen[axis] = out.select(takes_second, second, first);
        }
        chosen
    }

    fn weight(&self, out: &mut Builder, footprint: &Footprint, tap: Value, position: [Value; 3]) -> Value {
        let factors = self.of_tap(out, tap, &footprint.weights);
        let weight = factors[1..self.view.axes].iter().fold(factors[0], |product, &factor| out.fmul(product, factor));
        if self.face.is_none() {
            return weight;
        }
        // Only three texels meet at a cube's corner. They share the weight of the fourth.
        let size = footprint.level.size[0];
        let [x_part, y_part] = [0, 1].map(|axis| {
            footprint.indices[axis].into_iter().zip(footprint.weights[axis]).fold(
                Value::ZERO,
                |part, (index, weight)| {
                    let is_out = out.unsigned_is(index, Relation::GE, size);
                    out.select(is_out, weight, part)
                },
            )
        });
        let corner = out.fmul(x_part, y_part);
        let shared = out.fma(corner, 1.0 / 3.0, weight);
        let nearer = out.binary(Op::UMin, position[0], position[1]);
        let is_corner = out.unsigned_is(nearer, Relation::GE, size);
        out.choose(is_corner, 0.0, shared)
    }

    /// A tap's texel, or the result of its depth test. Lanes that it is not `wanted` in get the border.
    fn texel(&self, out: &mut Builder, level: &Level, mut position: [Value; 3], wanted: Value) -> Texel {
        let mut layer = self.layer;
        let mut wanted = wanted;
        if let Some(face) = self.face {
            let [x, y, face] = cube::cross_edges(out, &self.view, level.size[0], [position[0], position[1], face]);
            position = [x, y, Value::ZERO];
            layer = out.binary(Op::IAdd, layer, face);
            let exists = out.unsigned_is(layer, Relation::LE, self.view.last_layer);
            wanted = out.binary(Op::And, wanted, exists);
        }
        let address = level.address(out, &self.view, position, layer);
        let reads = out.binary(Op::And, address.inside, wanted);
        let mut texel = out.if_else(reads, |out| decode::read(out, &self.view, address.offset), |_| self.border);
        if let Some(reference) = self.reference {
            let passes = self.sampler.compare(out, reference, texel[0]);
            texel = [out.choose(self.view.format.known, passes, 0.0); 4];
        }
        texel
    }
}
