//! The faces of a cube, and neighbours across their edges.

use crate::alu::real::cube;

/// For each face, the directions in which s and t grow, and that in which it looks.
const AXES: [[[f32; 3]; 3]; 6] = [
    [[0.0, 0.0, -1.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]],
    [[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
    [[-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0]],
];

/// The face that a sample's last coordinate names.
pub fn face(coordinate: f32) -> u32 {
    (coordinate.round_ties_even() as u32 % 8).min(5)
}

/// The first layer of the cube that it names, in an image of `layers` faces.
pub fn first_layer(coordinate: f32, layers: u32) -> u32 {
    (coordinate.round_ties_even() as u32 / 8).min((layers / 6).saturating_sub(1)) * 6
}

/// From s, t and the distance along a face's axes to x, y and z.
fn direction(face: u32, along: [f32; 3]) -> [f32; 3] {
    [0, 1, 2].map(|i| AXES[face as usize].iter().zip(along).map(|(axis, length)| axis[i] * length).sum())
}

/// A position on `own_face`, projected on the plane of `face`. Faces run from 0 to 1.
pub fn seen_from(face: u32, position: [f32; 3], own_face: u32) -> [f32; 3] {
    if face == own_face {
        return position;
    }
    let direction = direction(own_face, [position[0] - 0.5, position[1] - 0.5, 0.5]);
    let [s, t, ahead] = AXES[face as usize].map(|axis| axis.iter().zip(direction).map(|(a, b)| a * b).sum::<f32>());
    // What lies behind the face is far away on it.
    let scale = 0.5 / ahead.max(1e-6);
    [s * scale + 0.5, t * scale + 0.5, 0.0]
}

/// The texel, as x, y and face, that continues a face of `size` texels past one of its edges.
pub fn cross_edge(x: i32, y: i32, face: u32, size: u32) -> [u32; 3] {
    // In half texels from the cube's centre. Folding over the edge puts the texel on the next face, and half a
    // texel back from this one.
    let n = size as i32;
    let [s, t] = [x, y].map(|at| (2 * at + 1 - n).clamp(-n, n) as f32);
    let [dx, dy, dz] = direction(face, [s, t, (n - 1) as f32]);
    let [face, s, t, _] = cube(dx, dy, dz);
    let [x, y] = [s, t].map(|at| (at as i32 + n - 1) as u32 / 2);
    [x, y, face as u32]
}
