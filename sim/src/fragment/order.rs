//! The order in which the hardware holds a primitive's vertices.
//!
//! It turns a triangle as it likes, and shares a line's weight between i and j. Only a shader that looks at single
//! vertices can tell, so only such a one is given other orders than the primitive's own.

use super::{FragmentRegisters, Interpolants, Quad};

/// As the ancillary VGPR numbers them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    Point,
    Line,
    #[default]
    Triangle,
}

impl Shape {
    pub const ALL: [Self; 3] = [Self::Point, Self::Line, Self::Triangle];
}

impl FragmentRegisters {
    /// Where among the three the primitive's first vertex is.
    pub(super) fn first_vertex(&self, quad: &Quad) -> usize {
        if quad.shape == Shape::Triangle && self.sees_vertices() { (quad.primitive_id as usize + 1) % 3 } else { 0 }
    }

    pub(super) fn as_held<T>(&self, quad: &Quad, mut of_vertices: [T; 3]) -> [T; 3] {
        of_vertices.rotate_right(self.first_vertex(quad));
        of_vertices
    }

    pub(super) fn weighed_as_held(&self, quad: &Quad, given: Interpolants) -> Interpolants {
        let [perspective, linear] = [given.perspective, given.linear].map(|[i, j]| {
            if quad.shape == Shape::Line && self.sees_vertices() {
                return [(i + j) / 2.0; 2];
            }
            let [_, i, j] = self.as_held(quad, [1.0 - i - j, i, j]);
            [i, j]
        });
        Interpolants { perspective, linear, ..given }
    }
}
