//! From a direction to a place on one face of a cube.

use super::Floats;
use crate::ir::{Op, Relation, Value};

/// The face of a cube that a direction meets.
#[derive(Clone, Copy)]
pub struct Face {
    along_z: Value,
    /// Counts only where `along_z` does not.
    along_y: Value,
    negative: Value,
    /// The direction's components across the face, and half the reciprocal of its depth.
    pub place: [Value; 2],
    pub half_scale: Value,
}

impl Face {
    pub fn of(floats: &mut Floats, direction: &[Value]) -> Self {
        let [x, y, z] = [0, 1, 2].map(|axis| floats.abs(direction[axis]));
        let sideways = floats.op(Op::FMax, &[x, y]);
        let (along_z, along_y) = (floats.compare(Relation::GE, z, sideways), floats.compare(Relation::GE, y, x));
        let mut face =
            Self { along_z, along_y, negative: Value::NONE, place: [Value::NONE; 2], half_scale: Value::NONE };
        let major = face.choose(floats, [direction[0], direction[1], direction[2]]);
        face.negative = floats.compare_with(Relation::LT, major, 0.0);
        let ([s, t, _], depth) = (face.orient(floats, direction), floats.abs(major));
        let scale = floats.op(Op::Rcp, &[depth]);
        Self { place: [s, t], half_scale: floats.with(Op::FMul, scale, 0.5), ..face }
    }

    fn choose(&self, floats: &mut Floats, [x, y, z]: [Value; 3]) -> Value {
        let sideways = floats.out.select(self.along_y, y, x);
        floats.out.select(self.along_z, z, sideways)
    }

    /// A vector along the face's s and t, and away from the cube's center.
    fn orient(&self, floats: &mut Floats, vector: &[Value]) -> [Value; 3] {
        let [outward_x, outward_y, outward_z] = [0, 1, 2].map(|axis| {
            let negated = floats.negate(vector[axis]);
            floats.out.select(self.negative, negated, vector[axis])
        });
        let (inward_z, down) = (floats.negate(outward_z), floats.negate(vector[1]));
        [[inward_z, vector[0], outward_x], [down, outward_z, down], [outward_x, outward_y, outward_z]]
            .map(|candidates| self.choose(floats, candidates))
    }

    pub fn number(&self, floats: &mut Floats) -> Value {
        let candidates = [0.0, 2.0, 4.0].map(|number| floats.constant(number));
        let positive = self.choose(floats, candidates);
        let negative = floats.with(Op::FAdd, positive, 1.0);
        floats.out.select(self.negative, negative, positive)
    }

    /// The quotient rule, for `place / (2 * depth)`.
    pub fn project_gradient(&self, floats: &mut Floats, gradient: &[Value]) -> [Value; 2] {
        let [ds, dt, deeper] = self.orient(floats, gradient);
        let scale = floats.with(Op::FMul, self.half_scale, 2.0);
        let growth = floats.multiply(deeper, scale);
        [(ds, self.place[0]), (dt, self.place[1])].map(|(step, place)| {
            let inward = floats.negate(place);
            let net = floats.op(Op::Fma, &[inward, growth, step]);
            floats.multiply(net, self.half_scale)
        })
    }
}
