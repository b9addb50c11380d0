//! Sampler descriptors and filtering. Weights are exact, where the hardware keeps eight bits; anisotropy is ignored.

use smallvec::SmallVec;

use super::cube::cross_edge;
use super::{Image, Texel};
use crate::fault::{Result, require};
use crate::inst::{Dim, Lod, Sampling};
use crate::{bit, field, signed};

/// Reads the texel at an address.
type Fetch<'a> = dyn FnMut(u64) -> Result<Texel> + 'a;

/// One lane's operands.
pub struct Request {
    dim: Dim,
    sampling: Sampling,
    offsets: [i32; 3],
    reference: f32,
    gradients: [[f32; 3]; 2],
    position: [f32; 3],
    /// For a cube, the face plus eight times the layer.
    layer: f32,
    /// The level, or with gradients the least level.
    lod: f32,
}

impl Request {
    pub fn new(dim: Dim, sampling: Sampling, operands: &[u32]) -> Self {
        let mut operands = operands.iter().copied();
        let mut next_if = |present: bool| f32::from_bits(if present { operands.next().unwrap_or(0) } else { 0 });
        let offsets = next_if(sampling.has_offsets).to_bits();
        let reference = next_if(sampling.compares);
        let has_gradients = matches!(sampling.lod, Lod::Gradients | Lod::ClampedGradients);
        let [along_x, along_y, position] = [has_gradients, has_gradients, true]
            .map(|present| [0, 1, 2].map(|axis| next_if(present && axis < dim.axes())));
        Self {
            dim,
            sampling,
            offsets: [0, 8, 16].map(|shift| signed(offsets >> shift, 6)),
            reference,
            gradients: [along_x, along_y],
            // A cube's coordinates run from 1 to 2.
            position: if dim == Dim::Cube { position.map(|at| at - 1.0) } else { position },
            layer: next_if(dim.is_layered()),
            lod: next_if(true),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reduction {
    Blend,
    Min,
    Max,
}

pub struct Sampler {
    address_modes: [u32; 3],
    /// Which of less, equal and greater pass the depth test.
    comparison: u32,
    unnormalized: bool,
    seamless: bool,
    reduction: Reduction,
    lod_range: [f32; 2],
    lod_bias: f32,
    linear_when_magnifying: bool,
    linear_when_minifying: bool,
    /// 0 for none, 1 for the nearest level, 2 for linear.
    mip_filter: u32,
    /// 0 for transparent black, 1 for opaque black, 2 for white.
    border: u32,
}

/// Texels with their weights.
type Taps = SmallVec<[(Texel, f32); 16]>;

impl Sampler {
    pub fn new(words: [u32; 4]) -> Result<Self> {
        let (address_modes, border) = ([0, 3, 6].map(|shift| words[0] >> shift & 7), words[3] >> 30);
        let is_supported = border != 3 && !address_modes.iter().any(|mode| matches!(mode, 4 | 5));
        require!(is_supported, Unsupported, "the simulator has no border colour table or half borders");
        Ok(Self {
            address_modes,
            comparison: field(words[0], 14, 12),
            unnormalized: bit(words[0], 15),
            seamless: !bit(words[0], 28),
            reduction: [Reduction::Blend, Reduction::Min, Reduction::Max, Reduction::Blend]
                [field(words[0], 30, 29) as usize],
            lod_range: [field(words[1], 11, 0), field(words[1], 23, 12)].map(|fixed| fixed as f32 / 256.0),
            lod_bias: signed(words[2], 14) as f32 / 256.0,
            linear_when_magnifying: bit(words[2], 20),
            linear_when_minifying: bit(words[2], 22),
            mip_filter: field(words[2], 27, 26),
            border,
        })
    }

    pub fn sample(&self, image: &Image, request: &Request, fetch: &mut Fetch) -> Result<Texel> {
        if image.levels == 0 {
            return Ok(image.view.select([0; 4]));
        }
        let lod = self.lod(image, request);
        let level =
            if self.mip_filter == 0 { 0.0 } else { lod.max(image.min_lod).clamp(0.0, (image.levels - 1) as f32) };
        let nearest_level = (level + 0.5).ceil() as u32 - 1;
        let mut taps = Taps::new();
        if let Some(channel) = request.sampling.gather {
            self.footprint(image, request, (nearest_level, 1.0), true, &mut taps, fetch)?;
            return Ok([2, 3, 1, 0].map(|corner| taps.get(corner).map_or(0, |(texel, _)| texel[channel])));
        }
        let blends = !image.view.format.is_integer();
        let linear = blends && if lod > 0.0 { self.linear_when_minifying } else { self.linear_when_magnifying };
        if blends && self.mip_filter == 2 && level.fract() > 0.0 {
            self.footprint(image, request, (level as u32, 1.0 - level.fract()), linear, &mut taps, fetch)?;
            self.footprint(image, request, (level as u32 + 1, level.fract()), linear, &mut taps, fetch)?;
        } else {
            self.footprint(image, request, (nearest_level, 1.0), linear, &mut taps, fetch)?;
        }
        Ok(reduce(self.reduction, &taps))
    }

    fn lod(&self, image: &Image, request: &Request) -> f32 {
        let length = |gradient: [f32; 3]| {
            gradient.iter().zip(image.size(0)).map(|(step, size)| (step * size as f32).powi(2)).sum::<f32>().sqrt()
        };
        let from_gradients = || length(request.gradients[0]).max(length(request.gradients[1])).log2() + self.lod_bias;
        let lod = match request.sampling.lod {
            Lod::Zero | Lod::Explicit => request.lod + self.lod_bias,
            Lod::Gradients => from_gradients(),
            Lod::ClampedGradients => from_gradients().max(request.lod),
        };
        lod.max(self.lod_range[0]).min(self.lod_range[1])
    }

    /// Adds the texels around the position in one level, x varying fastest.
    fn footprint(
        &self,
        image: &Image,
        request: &Request,
        (level, level_weight): (u32, f32),
        linear: bool,
        taps: &mut Taps,
        fetch: &mut Fetch,
    ) -> Result {
        let (size, axes) = (image.size(level), request.dim.axes());
        let normalized = !self.unnormalized && !request.sampling.unnormalized;
        let scaled = [0, 1, 2].map(|axis| {
            let at = request.position[axis] * if normalized { size[axis] as f32 } else { 1.0 }
                - if linear { 0.5 } else { 0.0 };
            // Far out, a texel is smaller than the coordinate's last bit anyway.
            if at.is_nan() { 0.0 } else { at.clamp(-1e9, 1e9) }
        });
        for corner in 0..if linear { 1 << axes } else { 1 } {
            let (mut position, mut weight) = ([0; 3], level_weight);
            for axis in 0..axes {
                let (step, fraction) = (corner >> axis & 1, scaled[axis] - scaled[axis].floor());
                position[axis] = scaled[axis].floor() as i32 + step + request.offsets[axis];
                if linear {
                    weight *= if step == 1 { fraction } else { 1.0 - fraction };
                }
            }
            let mut read = |place: Option<[u32; 3]>| {
                let texel = place.and_then(|place| image.texel_address(place, level)).map(&mut *fetch).transpose()?;
                Ok(self.test_depth(
                    image,
                    request,
                    image.view.select(texel.unwrap_or_else(|| self.border_colour(image))),
                ))
            };
            let texel = match request.dim {
                Dim::Cube if self.seamless => cube_texel(position, request.layer, size, linear, &mut read)?,
                _ => read(self.place(request, position, size))?,
            };
            taps.push((texel, weight));
        }
        Ok(())
    }

    /// Applies the address modes and picks the layer. `None` is the border.
    fn place(&self, request: &Request, position: [i32; 3], size: [u32; 3]) -> Option<[u32; 3]> {
        let mut place = [0; 3];
        for axis in 0..request.dim.axes() {
            let (at, size) = (position[axis], size[axis] as i32);
            let mirrored = |at: i32| if at < 0 { -1 - at } else { at };
            place[axis] = match self.address_modes[axis] {
                0 => at.rem_euclid(size),
                1 => size - 1 - mirrored(at.rem_euclid(2 * size) - size),
                2 => at.clamp(0, size - 1),
                3 => mirrored(at).min(size - 1),
                6 => Some(at).filter(|at| (0..size).contains(at))?,
                _ => Some(mirrored(at)).filter(|&at| at < size)?,
            } as u32;
        }
        if request.dim == Dim::Cube {
            let (first_face, face) = cube_layer(request.layer, size[2]);
            place[2] = first_face + face;
        } else if request.dim.is_layered() {
            place[2] = (request.layer.round_ties_even() as u32).min(size[2].saturating_sub(1));
        }
        Some(place)
    }

    fn border_colour(&self, image: &Image) -> Texel {
        let one_from = |border: u32| if self.border >= border { image.view.format.one() } else { 0 };
        std::array::from_fn(|channel| one_from(if channel == image.border_alpha { 1 } else { 2 }))
    }

    fn test_depth(&self, image: &Image, request: &Request, texel: Texel) -> Texel {
        if !request.sampling.compares {
            return texel;
        }
        let reference =
            if image.view.format.is_unorm() { request.reference.clamp(0.0, 1.0) } else { request.reference };
        let passes = match reference.partial_cmp(&f32::from_bits(texel[0])) {
            Some(ordering) => bit(self.comparison, (ordering as i32 + 1) as u32),
            None => self.comparison & 0b101 == 0b101,
        };
        [f32::from(passes).to_bits(); 4]
    }
}

/// The first layer of the cube, and the face within it.
fn cube_layer(layer: f32, layers: u32) -> (u32, u32) {
    let layer = layer.round_ties_even() as u32;
    ((layer / 8).min((layers / 6).saturating_sub(1)) * 6, (layer % 8).min(5))
}

/// A texel past an edge comes from the next face. At a corner there is none, and the three that meet are averaged.
fn cube_texel(
    [x, y, _]: [i32; 3],
    layer: f32,
    [size, _, layers]: [u32; 3],
    linear: bool,
    read: &mut dyn FnMut(Option<[u32; 3]>) -> Result<Texel>,
) -> Result<Texel> {
    let (first_face, face) = cube_layer(layer, layers);
    let [inner_x, inner_y] = [x, y].map(|at| at.clamp(0, size as i32 - 1));
    let mut at = |x: i32, y: i32| {
        let [x, y, face] =
            if (x, y) == (inner_x, inner_y) { [x as u32, y as u32, face] } else { cross_edge(x, y, face, size) };
        read(Some([x, y, first_face + face]))
    };
    if !linear {
        at(inner_x, inner_y)
    } else if x == inner_x || y == inner_y {
        at(x, y)
    } else {
        let texels = [at(inner_x, inner_y)?, at(x, inner_y)?, at(inner_x, y)?];
        Ok(reduce(Reduction::Blend, &texels.map(|texel| (texel, 1.0 / 3.0))))
    }
}

fn reduce(reduction: Reduction, taps: &[(Texel, f32)]) -> Texel {
    if let [(texel, _)] = taps {
        return *texel;
    }
    [0, 1, 2, 3].map(|channel| {
        let values = taps
            .iter()
            .filter(|(_, weight)| *weight > 0.0)
            .map(|(texel, weight)| (f32::from_bits(texel[channel]), *weight));
        match reduction {
            Reduction::Blend => {
                let (sum, total) = values.fold((0.0, 0.0), |(sum, total), (value, weight)| {
                    (sum + f64::from(value) * f64::from(weight), total + f64::from(weight))
                });
                (sum / total) as f32
            }
            Reduction::Min => values.fold(f32::INFINITY, |least, (value, _)| least.min(value)),
            Reduction::Max => values.fold(f32::NEG_INFINITY, |most, (value, _)| most.max(value)),
        }
        .to_bits()
    })
}
