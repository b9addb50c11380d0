//! The texels around a position, and their blend. Weights are exact, where the hardware keeps eight bits.

use smallvec::SmallVec;

use super::{Image, Request, Sampler, Texel, cube};
use crate::bit;
use crate::fault::Result;
use crate::inst::Dim;

/// Reads the texel at an address.
pub type Fetch<'a> = dyn FnMut(u64) -> Result<Texel> + 'a;

/// Texels with their weights.
pub type Taps = SmallVec<[(Texel, f32); 16]>;

/// Collects the taps of one sample.
pub struct Filter<'a, 'b> {
    pub sampler: &'a Sampler,
    pub image: &'a Image,
    pub request: &'a Request,
    pub fetch: &'a mut Fetch<'b>,
    pub taps: Taps,
}

impl Filter<'_, '_> {
    /// Adds the texels around `position` in one level, x varying fastest.
    pub fn add(&mut self, position: [f32; 3], level: u32, level_weight: f32, linear: bool) -> Result {
        let Self { sampler, image, request, .. } = *self;
        let (size, axes) = (image.size(level), request.dim.axes());
        let normalized = !sampler.unnormalized && !request.sampling.unnormalized;
        let shift = match linear {
            true => -0.5,
            false if sampler.truncates => 0.0,
            false => 0.5 / 256.0,
        };
        let scaled = [0, 1, 2].map(|axis| {
            let at = position[axis] * if normalized { size[axis] as f32 } else { 1.0 } + shift;
            // Far out, a texel is smaller than the coordinate's last bit anyway.
            if at.is_nan() { 0.0 } else { at.clamp(-1e9, 1e9) }
        });
        let floors = scaled.map(f32::floor);
        for corner in 0..if linear { 1 << axes } else { 1 } {
            let (mut texel, mut weight) = ([0; 3], level_weight);
            for axis in 0..axes {
                let (step, fraction) = (corner >> axis & 1, scaled[axis] - floors[axis]);
                texel[axis] = floors[axis] as i32 + step + request.offsets[axis];
                if linear {
                    weight *= if step == 1 { fraction } else { 1.0 - fraction };
                }
            }
            let texel = match request.dim {
                Dim::Cube if sampler.seamless => self.cube_texel(texel, level, linear)?,
                _ => self.read(self.place(texel, size), level)?,
            };
            self.taps.push((texel, weight));
        }
        Ok(())
    }

    /// Applies the address modes and picks the layer. `None` is the border.
    fn place(&self, texel: [i32; 3], size: [u32; 3]) -> Option<[u32; 3]> {
        let (Request { dim, layer, .. }, mut place) = (*self.request, [0; 3]);
        for axis in 0..dim.axes() {
            let (at, size) = (texel[axis], size[axis] as i32);
            let mirrored = |at: i32| if at < 0 { -1 - at } else { at };
            place[axis] = match self.sampler.address_modes[axis] {
                _ if (0..size).contains(&at) => at,
                0 => at.rem_euclid(size),
                1 => size - 1 - mirrored(at.rem_euclid(2 * size) - size),
                2 => at.clamp(0, size - 1),
                3 => mirrored(at).min(size - 1),
                6 => return None,
                _ => Some(mirrored(at)).filter(|&at| at < size)?,
            } as u32;
        }
        if dim == Dim::Cube {
            place[2] = cube::first_layer(layer, size[2]) + cube::face(layer);
        } else if dim.is_layered() {
            let layer = if self.sampler.truncates { layer } else { layer.round_ties_even() };
            place[2] = (layer as u32).min(size[2].saturating_sub(1));
        }
        Some(place)
    }

    /// A texel past an edge comes from the next face. At a corner there is none, and the three that meet are averaged.
    fn cube_texel(&mut self, [x, y, _]: [i32; 3], level: u32, linear: bool) -> Result<Texel> {
        let ([size, _, layers], layer) = (self.image.size(level), self.request.layer);
        let (first_layer, face) = (cube::first_layer(layer, layers), cube::face(layer));
        let [inner_x, inner_y] = [x, y].map(|at| at.clamp(0, size as i32 - 1));
        let mut at = |x: i32, y: i32| {
            let is_inside = (x, y) == (inner_x, inner_y);
            let [x, y, face] = if is_inside { [x as u32, y as u32, face] } else { cube::cross_edge(x, y, face, size) };
            self.read(Some([x, y, first_layer + face]), level)
        };
        if !linear {
            at(inner_x, inner_y)
        } else if x == inner_x || y == inner_y {
            at(x, y)
        } else {
            let texels = [at(inner_x, inner_y)?, at(x, inner_y)?, at(inner_x, y)?];
            Ok(Reduction::Blend.apply(&texels.map(|texel| (texel, 1.0 / 3.0))))
        }
    }

    fn read(&mut self, place: Option<[u32; 3]>, level: u32) -> Result<Texel> {
        let stored = match place.and_then(|place| self.image.texel_address(place, level)) {
            Some(address) => (self.fetch)(address)?,
            None => self.border_colour(),
        };
        let texel = self.image.view.select(stored);
        Ok(if self.request.sampling.compares { self.test_depth(f32::from_bits(texel[0])) } else { texel })
    }

    fn border_colour(&self) -> Texel {
        let one_from = |border: u32| if self.sampler.border >= border { self.image.view.format.one() } else { 0 };
        std::array::from_fn(|channel| one_from(if channel == self.image.border_alpha { 1 } else { 2 }))
    }

    fn test_depth(&self, depth: f32) -> Texel {
        let (reference, comparison) = (self.request.reference, self.sampler.comparison);
        let reference = if self.image.view.format.clamps_reference() { reference.clamp(0.0, 1.0) } else { reference };
        let passes = match reference.partial_cmp(&depth) {
            Some(ordering) => bit(comparison, (ordering as i32 + 1) as u32),
            None => comparison & 0b101 == 0b101,
        };
        [f32::from(passes).to_bits(); 4]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Blend,
    Min,
    Max,
}

impl Reduction {
    pub fn apply(self, taps: &[(Texel, f32)]) -> Texel {
        if let [(texel, _)] = taps {
            return *texel;
        }
        [0, 1, 2, 3].map(|channel| {
            let values = taps
                .iter()
                .filter(|(_, weight)| *weight > 0.0)
                .map(|(texel, weight)| (f32::from_bits(texel[channel]), *weight));
            match self {
                Self::Blend => {
                    let (sum, total) = values.fold((0.0, 0.0), |(sum, total), (value, weight)| {
                        (sum + f64::from(value) * f64::from(weight), total + f64::from(weight))
                    });
                    (sum / total) as f32
                }
                Self::Min => values.fold(f32::INFINITY, |least, (value, _)| least.min(value)),
                Self::Max => values.fold(f32::NEG_INFINITY, |most, (value, _)| most.max(value)),
            }
            .to_bits()
        })
    }
}
