//! Neighbours across the edges of a cube's faces.

use crate::alu::real::cube;

/// The texel, as x, y and face, that continues a face of `size` texels past one of its edges.
pub fn cross_edge(x: i32, y: i32, face: u32, size: u32) -> [u32; 3] {
    // In half texels from the cube's centre. Folding over the edge puts the texel on the next face, and half a
    // texel back from this one.
    let n = size as i32;
    let [s, t] = [x, y].map(|at| (2 * at + 1 - n).clamp(-n, n) as f32);
    let major = (n - 1) as f32;
    let [dx, dy, dz] = match face {
        0 => [major, -t, -s],
        1 => [-major, -t, s],
        2 => [s, major, t],
        3 => [s, -major, -t],
        4 => [s, -t, major],
        _ => [-s, -t, -major],
    };
    let [face, s, t, _] = cube(dx, dy, dz);
    let [x, y] = [s, t].map(|at| (at as i32 + n - 1) as u32 / 2);
    [x, y, face as u32]
}
