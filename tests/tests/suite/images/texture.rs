//! An image of random texels, and what the Vulkan specification says that reading it gives.

use super::formats::Format;
use fastrand::Rng;
use wavejit_runtime::vulkan::{Image, ImageView, Sampler};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// As in GLSL's type names.
    pub name: &'static str,
    view_type: u32,
    pub axes: usize,
    pub layered: bool,
}

impl Shape {
    pub const LINE: Self = Self { name: "1D", view_type: 0, axes: 1, layered: false };
    pub const PLANE: Self = Self { name: "2D", view_type: 1, axes: 2, layered: false };
    pub const VOLUME: Self = Self { name: "3D", view_type: 2, axes: 3, layered: false };
    pub const CUBE: Self = Self { name: "Cube", view_type: 3, axes: 2, layered: false };
    pub const LINES: Self = Self { name: "1DArray", view_type: 4, axes: 1, layered: true };
    pub const PLANES: Self = Self { name: "2DArray", view_type: 5, axes: 2, layered: true };
    pub const CUBES: Self = Self { name: "CubeArray", view_type: 6, axes: 2, layered: true };
    pub const FLAT: [Self; 5] = [Self::LINE, Self::PLANE, Self::VOLUME, Self::LINES, Self::PLANES];

    pub fn is_cube(self) -> bool {
        self.name.starts_with("Cube")
    }

    /// The swizzle that takes its coordinates from a vector of four.
    pub fn coordinates(self) -> &'static str {
        &"xyzw"[..self.axes + usize::from(self.layered) + usize::from(self.is_cube())]
    }
}

#[derive(Clone)]
pub struct Texture {
    pub format: Format,
    pub shape: Shape,
    pub image: Image,
    pub view: ImageView,
    pub sampler: Sampler,
    pub memory: Vec<u8>,
}

/// One of the texels that a filter reads.
pub struct Tap {
    pub weight: f64,
    /// `None` past a cube's corner.
    pub colour: Option<[f64; 4]>,
}

impl Texture {
    /// Odd sizes, rows that outgrow their alignment, and a view of only some levels and layers.
    pub fn random(rng: &mut Rng, format: &Format, shape: Shape) -> Self {
        let width = if shape.is_cube() { rng.u32(1..10) } else { rng.choice([1, 2, 5, 8, 17, 35]).unwrap() };
        let height = if shape.is_cube() {
            width
        } else if shape.axes > 1 {
            rng.u32(1..12)
        } else {
            1
        };
        let layers = (if shape.layered { rng.u32(1..4) } else { 1 }) * if shape.is_cube() { 6 } else { 1 };
        let base_layer = if shape.axes == 3 { 0 } else { rng.u32(..3) };
        let slices = if shape.axes == 3 { rng.u32(1..7) } else { base_layer + layers + rng.u32(..2) };
        let all_levels = width.max(height).ilog2() + 1;
        let image =
            Image { format: format.texel, width, height, slices, levels: rng.u32(1..=all_levels + 2).min(all_levels) };
        let base_level = rng.u32(..image.levels.min(2));
        let levels = (image.levels - base_level - rng.u32(..2)).max(1);
        let (view_type, swizzle) = (shape.view_type, [0; 4]);
        let view = ImageView {
            view_type,
            format: format.texel,
            swizzle,
            base_level,
            levels,
            base_layer,
            layers,
            storage: false,
        };
        let mut memory = vec![0; image.layout(0).unwrap().slice_pitch as usize * slices as usize];
        rng.fill(&mut memory);
        Self { format: format.clone(), shape, image, view, sampler: Sampler::default(), memory }
    }

    /// Replaces the random bits, which may be infinities or NaN, with numbers in [0, 1].
    pub fn tame(&mut self, rng: &mut Rng) {
        for texel in self.memory.chunks_mut(self.format.texel.bytes() as usize) {
            texel.copy_from_slice(&self.format.texel.encode([(); 4].map(|()| rng.f32().to_bits()))[..texel.len()]);
        }
    }

    /// The bounds of x, y and z, with the layer after the last axis.
    pub fn bounds(&self, level: u32) -> [i32; 3] {
        let extent = [self.image.width, self.image.height, self.image.slices];
        let mut bounds = [1; 3];
        for axis in 0..self.shape.axes {
            bounds[axis] = (extent[axis] >> (self.view.base_level + level)).max(1) as i32;
        }
        if self.shape.axes < 3 {
            bounds[self.shape.axes] = self.view.layers as i32;
        }
        bounds
    }

    pub fn offset(&self, at: [i32; 3], level: i32) -> Option<usize> {
        let level = u32::try_from(level).ok().filter(|&level| level < self.view.levels)?;
        at.iter().zip(self.bounds(level)).all(|(at, bound)| (0..bound).contains(at)).then_some(())?;
        let [x, y, slice] = if self.shape.axes == 1 { [at[0], 0, at[1]] } else { at }.map(|at| at as u64);
        let layout = self.image.layout(self.view.base_level + level).unwrap();
        let slice = slice + u64::from(self.view.base_layer);
        Some(
            (layout.offset
                + slice * layout.slice_pitch
                + y * layout.row_pitch
                + x * u64::from(self.format.texel.bytes())) as usize,
        )
    }

    fn fetch_or(&self, at: [i32; 3], level: i32, outside: [f64; 4]) -> [f64; 4] {
        let stored = self.offset(at, level).map(|offset| self.format.decode(&self.memory[offset..]));
        let colour = stored.unwrap_or(self.format.complete(outside));
        std::array::from_fn(|n| {
            [colour[n], 0.0, 1.0, colour[0], colour[1], colour[2], colour[3]][self.view.swizzle[n] as usize]
        })
    }

    pub fn fetch(&self, at: [i32; 3], level: i32) -> [f64; 4] {
        self.fetch_or(at, level, [0.0; 4])
    }

    /// `convert` applies to each texel before it is filtered.
    pub fn sample(
        &self,
        point: [f32; 4],
        lod: f32,
        offset: [i32; 3],
        convert: impl Fn([f64; 4]) -> [f64; 4],
    ) -> [f64; 4] {
        let sampler = &self.sampler;
        let lod = f64::from((lod + sampler.lod_bias).clamp(sampler.min_lod, sampler.max_lod));
        let linear = 1 == if lod <= 0.0 { sampler.mag_filter } else { sampler.min_filter };
        let lod = lod.clamp(0.0, f64::from(self.view.levels - 1));
        let lod = if sampler.mipmap_mode == 1 { lod } else { (lod + 0.5).ceil() - 1.0 };
        let mut weighted = Vec::new();
        for (level, share) in [(lod as u32, 1.0 - lod.fract()), (lod as u32 + 1, lod.fract())] {
            let taps = if share > 0.0 { self.taps(point, level, linear, offset) } else { continue };
            let corner: f64 = taps.iter().filter(|tap| tap.colour.is_none()).map(|tap| tap.weight / 3.0).sum();
            weighted.extend(taps.iter().filter_map(|tap| Some(((tap.weight + corner) * share, convert(tap.colour?)))));
        }
        std::array::from_fn(|n| {
            let counted = weighted.iter().filter(|tap| tap.0 > 0.0);
            match sampler.reduction_mode {
                0 => counted.map(|(weight, colour)| weight * colour[n]).sum(),
                1 => counted.map(|tap| tap.1[n]).fold(f64::NAN, f64::min),
                _ => counted.map(|tap| tap.1[n]).fold(f64::NAN, f64::max),
            }
        })
    }

    /// Tap `n` is the second along each axis whose bit it has.
    pub fn taps(&self, point: [f32; 4], level: u32, linear: bool, offset: [i32; 3]) -> Vec<Tap> {
        let (axes, bounds) = (self.shape.axes, self.bounds(level));
        let mut point = point.map(f64::from);
        let layer_of = |number: f64, count: i32| (number.round_ties_even() as i32).clamp(0, count - 1);
        let mut at = [0; 3];
        if self.shape.is_cube() {
            let (face, [s, t]) = onto_face([point[0], point[1], point[2]]);
            at[2] = layer_of(point[3], bounds[2] / 6) * 6 + face;
            point = [s, t, 0.0, 0.0];
        } else if self.shape.layered {
            at[axes] = layer_of(point[axes], bounds[axes]);
        }
        let tap = |n: usize| {
            let (mut at, mut weight) = (at, 1.0);
            for axis in 0..axes {
                let scale = if self.sampler.unnormalized { 1.0 } else { bounds[axis].into() };
                let place = point[axis] * scale + f64::from(offset[axis]) - if linear { 0.5 } else { 0.0 };
                let (second, fraction) = (n >> axis & 1, if linear { place - place.floor() } else { 0.0 });
                weight *= [1.0 - fraction, fraction][second];
                at[axis] = place.floor() as i32 + second as i32;
                if !self.shape.is_cube() {
                    at[axis] = wrap(self.sampler.address_modes[axis], at[axis], bounds[axis]);
                }
            }
            let at = if self.shape.is_cube() { over_edge(at, bounds[0]) } else { Some(at) };
            let border = [[0.0; 4], [0.0, 0.0, 0.0, 1.0], [1.0; 4]][self.sampler.border_color as usize / 2];
            Tap { weight, colour: at.map(|at| self.fetch_or(at, level as i32, border)) }
        };
        (0..if linear { 1 << axes } else { 1 }).map(tap).collect()
    }
}

fn wrap(mode: u32, index: i32, size: i32) -> i32 {
    let mirror = |n: i32| if n >= 0 { n } else { -(1 + n) };
    match mode {
        0 => index.rem_euclid(size),
        1 => size - 1 - mirror(index.rem_euclid(2 * size) - size),
        2 => index.clamp(0, size - 1),
        3 => index.clamp(-1, size),
        _ => mirror(index).clamp(0, size - 1),
    }
}

fn onto_face([x, y, z]: [f64; 3]) -> (i32, [f64; 2]) {
    let faces = [[x, -z, -y], [-x, z, -y], [y, x, z], [-y, x, -z], [z, x, -y], [-z, -x, -y]];
    let (face, [major, s, t]) = (0..).zip(faces).max_by(|a, b| a.1[0].total_cmp(&b.1[0])).unwrap();
    (face, [s, t].map(|along| 0.5 * along / major + 0.5))
}

/// Finds a texel beyond a face's edge by looking toward its centre.
fn over_edge([x, y, layer]: [i32; 3], size: i32) -> Option<[i32; 3]> {
    let [s, t] = [x, y].map(|index| f64::from(2 * index + 1) / f64::from(size) - 1.0);
    let directions = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
    let (face, place) = onto_face(directions[layer as usize % 6]);
    let [x, y] = place.map(|along| (along * f64::from(size)) as i32);
    (s.abs().min(t.abs()) < 1.0).then_some([x, y, layer / 6 * 6 + face])
}
