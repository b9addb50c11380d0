//! One lane's operands for sampling, and the gradients that a quad implies.

use super::cube;
use crate::inst::{Dim, Lod, Sampling};
use crate::signed;

#[derive(Clone, Copy)]
pub struct Request {
    pub(super) dim: Dim,
    pub(super) sampling: Sampling,
    pub(super) offsets: [i32; 3],
    pub(super) bias: f32,
    pub(super) reference: f32,
    pub(super) gradients: [[f32; 3]; 2],
    pub(super) position: [f32; 3],
    /// For a cube, the face plus eight times the layer.
    pub(super) layer: f32,
    /// The explicit level, or the least one.
    pub(super) lod: f32,
}

impl Request {
    pub fn new(dim: Dim, sampling: Sampling, mut operands: impl Iterator<Item = u32>) -> Self {
        let mut next_if = |present: bool| f32::from_bits(if present { operands.next().unwrap_or(0) } else { 0 });
        let offsets = next_if(sampling.has_offsets).to_bits();
        let (bias, reference) = (next_if(sampling.has_bias), next_if(sampling.compares));
        let has_gradients = sampling.lod == Lod::Gradients;
        let [along_x, along_y, position] = [has_gradients, has_gradients, true]
            .map(|present| [0, 1, 2].map(|axis| next_if(present && axis < dim.axes())));
        Self {
            dim,
            sampling,
            offsets: [0, 8, 16].map(|shift| signed(offsets >> shift, 6)),
            bias,
            reference,
            gradients: [along_x, along_y],
            // A cube's coordinates run from 1 to 2.
            position: if dim == Dim::Cube { [position[0] - 1.0, position[1] - 1.0, 0.0] } else { position },
            layer: next_if(dim.is_layered()),
            lod: next_if(true),
        }
    }

    /// Gives all of a quad the differences between its first lane and the next ones across and down.
    pub fn take_gradients(quad: &mut [Self; 4]) {
        let origin = quad[0];
        let gradients = [&quad[1], &quad[2]].map(|other| {
            let position = match origin.dim {
                Dim::Cube => cube::seen_from(cube::face(origin.layer), other.position, cube::face(other.layer)),
                _ => other.position,
            };
            [0, 1, 2].map(|axis| position[axis] - origin.position[axis])
        });
        quad.iter_mut().for_each(|request| request.gradients = gradients);
    }
}
