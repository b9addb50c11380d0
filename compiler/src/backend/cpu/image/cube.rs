//! Cubes: the face that a direction meets, and the neighbouring face that has the texels just past its edge.

use crate::ir::{Builder, Float::F32, Op, Relation, Value};

/// Faces are numbered +X, -X, +Y, -Y, +Z, -Z. By face: the faces that s and t grow toward.
const AXES: [[usize; 2]; 6] = [[5, 3], [4, 3], [0, 4], [0, 5], [0, 3], [1, 3]];

/// An edge's entry is the face beyond it, and these flags.
const ARRIVES_ALONG_T: u32 = 8;
const ARRIVES_AT_FAR_EDGE: u32 = 16;
const RUNS_BACKWARD: u32 = 32;

/// Those that an axis crosses: by face, and then near before far.
fn edges(axis: usize) -> [u32; 12] {
    std::array::from_fn(|index| {
        let (face, far) = (index / 2, index % 2);
        let beyond = AXES[face][axis] ^ far ^ 1;
        let arrival = usize::from(AXES[beyond][1] / 2 == face / 2);
        let flags = [
            (ARRIVES_ALONG_T, arrival == 1),
            (ARRIVES_AT_FAR_EDGE, AXES[beyond][arrival] == face),
            (RUNS_BACKWARD, AXES[beyond][1 - arrival] != AXES[face][1 - axis]),
        ];
        flags.into_iter().filter(|flag| flag.1).fold(beyond as u32, |entry, flag| entry | flag.0)
    })
}

/// The face past the near or the far edge that an axis crosses, and where two texels that lie along that edge are on it.
/// Past a corner there is no texel, so a neighbour stands in.
pub fn cross_edge(
    out: &mut Builder,
    [size, face]: [Value; 2],
    axis: usize,
    is_far: Value,
    along: [Value; 2],
) -> (Value, [[Value; 3]; 2]) {
    let (first_edge, edge) = (out.binary(Op::Shl, face, 1), out.choose(is_far, 1, 0));
    let (index, last) = (out.binary(Op::Or, first_edge, edge), out.binary(Op::ISub, size, 1));
    let entry = out.look_up(&edges(axis), index);
    let [along_t, far, backward] =
        [ARRIVES_ALONG_T, ARRIVES_AT_FAR_EDGE, RUNS_BACKWARD].map(|flag| out.has_bits(entry, flag));
    let across = out.choose(far, last, 0);
    let positions = along.map(|along| {
        let along = out.clamp_signed(along, 0, last);
        let reversed = out.binary(Op::ISub, last, along);
        let along = out.select(backward, reversed, along);
        [out.select(along_t, along, across), out.select(along_t, across, along), Value::ZERO]
    });
    (out.binary(Op::And, entry, 7), positions)
}

/// The face that a direction meets.
pub struct Face {
    along_z: Value,
    /// Counts only where `along_z` does not.
    along_y: Value,
    /// The sign bit of the direction's largest component.
    sign: Value,
    /// The direction's components across the face, and half the reciprocal of its depth.
    place: [Value; 2],
    half_scale: Value,
}

impl Face {
    pub fn met_by(out: &mut Builder, direction: [Value; 3]) -> Self {
        let [x, y, z] = direction.map(|component| out.unary(Op::FAbs(F32), component));
        let along_y = out.float_is(y, Relation::GE, x);
        let sideways = out.select(along_y, y, x);
        let along_z = out.float_is(z, Relation::GE, sideways);
        let mut face = Self { along_z, along_y, sign: Value::ZERO, place: [Value::ZERO; 2], half_scale: Value::ZERO };
        let major = face.choose(out, direction);
        face.sign = out.binary(Op::And, major, 1u32 << 31);
        let ([s, t, _], depth) = (face.orient(out, direction), out.unary(Op::FAbs(F32), major));
        Self { place: [s, t], half_scale: out.binary(Op::FDiv(F32), 0.5, depth), ..face }
    }

    pub fn number(&self, out: &mut Builder) -> Value {
        let candidates = [0, 2, 4].map(|number| out.u32(number));
        let (positive, is_negative) = (self.choose(out, candidates), out.binary(Op::LShr, self.sign, 31));
        out.binary(Op::Or, positive, is_negative)
    }

    /// From 0 to 1 across the face.
    pub fn coordinates(&self, out: &mut Builder) -> [Value; 3] {
        let [s, t] = self.place.map(|place| out.fma(place, self.half_scale, 0.5));
        [s, t, Value::ZERO]
    }

    /// The quotient rule, for `place / (2 * depth)`.
    pub fn project_gradient(&self, out: &mut Builder, gradient: [Value; 3]) -> [Value; 3] {
        let ([ds, dt, deeper], scale) = (self.orient(out, gradient), out.fmul(self.half_scale, -2.0));
        let shrinking = out.fmul(deeper, scale);
        let [s, t] = [(ds, self.place[0]), (dt, self.place[1])].map(|(step, place)| {
            let net = out.fma(place, shrinking, step);
            out.fmul(net, self.half_scale)
        });
        [s, t, Value::ZERO]
    }

    fn choose(&self, out: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        let sideways = out.select(self.along_y, y, x);
        out.select(self.along_z, z, sideways)
    }

    /// A vector along the face's s and t, and away from the cube's centre.
    fn orient(&self, out: &mut Builder, vector: [Value; 3]) -> [Value; 3] {
        let outward @ [outward_x, _, outward_z] = vector.map(|component| out.binary(Op::Xor, component, self.sign));
        let [inward_z, down] = [outward_z, vector[1]].map(|component| out.unary(Op::FNeg(F32), component));
        [[inward_z, vector[0], outward_x], [down, outward_z, down], outward]
            .map(|candidates| self.choose(out, candidates))
    }
}
