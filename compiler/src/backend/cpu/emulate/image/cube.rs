//! Seamless cubes: a texel just past a face's edge is on the neighbouring face.

use super::view::View;
use crate::ir::{Builder, Op, Relation, Value};

/// Faces are numbered +X, -X, +Y, -Y, +Z, -Z. By face: the faces that s and t grow toward.
const AXES: [[usize; 2]; 6] = [[5, 3], [4, 3], [0, 4], [0, 5], [0, 3], [1, 3]];

/// An edge's entry is the face beyond it, and these flags.
const ARRIVES_ALONG_T: u32 = 8;
const ARRIVES_AT_FAR_EDGE: u32 = 16;
const RUNS_BACKWARD: u32 = 32;

/// By face, then by the axis that crosses the edge, then near edge before far.
pub fn edges() -> [u32; 24] {
    std::array::from_fn(|index| {
        let (face, axis, far) = (index / 4, index / 2 % 2, index % 2);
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

/// Where x, y and face really are. Past a corner there is no texel, so a neighbour stands in.
pub fn cross_edges(out: &mut Builder, view: &View, size: Value, [x, y, face]: [Value; 3]) -> [Value; 3] {
    let [x_is_out, y_is_out] = [x, y].map(|index| out.unsigned_is(index, Relation::GE, size));
    let is_out = out.binary(Op::Or, x_is_out, y_is_out);
    let cross = |out: &mut Builder| {
        let last = out.binary(Op::ISub, size, 1);
        let (across, along) = (out.select(x_is_out, x, y), out.select(x_is_out, y, x));
        let along = out.clamp_signed(along, 0, last);
        let far_edge = out.choose(x_is_out, 1, 3);
        let minus_near = out.binary(Op::AShr, across, 31);
        let edge = out.binary(Op::IAdd, far_edge, minus_near);
        let first_edge = out.binary(Op::Shl, face, 2);
        let index = out.binary(Op::IAdd, first_edge, edge);
        let entry = view.format.cube_edge(out, index);

        let [along_t, far, backward] =
            [ARRIVES_ALONG_T, ARRIVES_AT_FAR_EDGE, RUNS_BACKWARD].map(|flag| out.has_bits(entry, flag));
        let across = out.choose(far, last, 0);
        let reversed = out.binary(Op::ISub, last, along);
        let along = out.select(backward, reversed, along);
        [out.select(along_t, along, across), out.select(along_t, across, along), out.binary(Op::And, entry, 7)]
    };
    out.if_else(is_out, cross, |_| [x, y, face])
}
